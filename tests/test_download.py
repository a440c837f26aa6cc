"""Downloads, against a server on this machine that behaves as the CFPB documents. Every call names that server."""

import hashlib
import io
import json
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from zipfile import ZipFile

import polars as pl
import pytest

from tree.download import download_hmda
from tree.errors import InputError
from tree.lenders import lender_names
from tree.records import read_hmda
from tree.sample import sample_names, write_sample

VIEW = "/v2/data-browser-api/view"
AREAS = {"states": "state_code", "counties": "county_code", "msamds": "derived_msa-md"}
SECOND = "SYNTHETIC00000000002"


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def send(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def stream(self, body, *, finish=True):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(body), body) + b"0\r\n\r\n" * finish)
        self.close_connection = True

    def refuse(self, kind, message):
        self.send(400, json.dumps({"errorType": kind, "message": message}).encode())

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query = {key: value.split(",") for key, value in parse_qsl(address.query)}
        server.seen.append(address.path)
        if faults := server.faults.get(address.path):
            return faults.pop(0)(self)
        if address.path in server.files:
            return self.send(200, server.files[address.path])
        if address.path not in (f"{VIEW}/csv", f"{VIEW}/filers"):
            return self.send(404, b"NoSuchKey")
        if not 2018 <= int(query["years"][0]) <= 2025:
            return self.send(400, b"must provide years in the range of 2018-2025")
        places = {column: query[key] for key, column in {**AREAS, "leis": "lei"}.items() if key in query}
        rows = server.loans.filter(True, *(pl.col(column).is_in(values) for column, values in places.items()))
        if address.path.endswith("filers"):
            counts = rows["lei"].value_counts().rows()
            filers = [{"lei": lei, "name": sample_names()[lei], "count": n, "period": 2023} for lei, n in counts]
            return self.send(200, json.dumps({"institutions": filers}).encode())
        if not places or len(query.keys() & AREAS) > 1:
            return self.refuse("provide-only-msamds-or-states-or-counties-or-leis", "Provide one kind of area")
        if "actions_taken" not in query:
            return self.refuse("provide-atleast-one-filter-criteria", "Provide at least one filter")
        body = rows.filter(pl.col("action_taken").is_in(query["actions_taken"])).write_csv().encode()
        if query.get("states") == ["WI"]:  # A query that the service has cached
            server.files["/stored.csv"] = body
            return self.send(301, Location="/stored.csv")
        return self.stream(body)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    old = write_sample(folder / "old.zip", 300, layout="labels", year=2015).read_bytes()
    files = {
        "/static-data/snapshot/2023/2023_public_lar_csv.zip": write_sample(
            folder / "new.zip", 600, layout="snapshot"
        ).read_bytes(),
        "/hmda-historic-loan-data/hmda_2015_wi_all-records_labels.zip": old,
        "/hmda-historic-loan-data/hmda_2015_nationwide_all-records_labels.zip": old,
    }
    return pl.read_csv(write_sample(folder / "loans.csv", 600), infer_schema=False), files


@pytest.fixture
def service(published, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.loans, server.files, server.faults, server.seen = published[0], dict(published[1]), {}, []
        server.url, server.done = f"http://127.0.0.1:{server.server_port}", threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.fixture
def download(service, tmp_path, monkeypatch):
    """`download_hmda`, aimed at the local server. Its waits are listed, and not waited."""

    def run(year=2023, **options):
        return download_hmda(year, server=service.url, **{"output": tmp_path, **options})

    run.waits = []
    monkeypatch.setattr("tree.fetch.sleep", run.waits.append)
    return run


def cut_off(handler):
    handler.stream(handler.server.loans.head(50).write_csv().encode(), finish=False)


def stall(handler):
    cut_off(handler)
    handler.server.done.wait(30)


def test_command_saves_records_names_and_receipt(service, fairtree, tmp_path):
    done = fairtree("download", "--year", 2023, "--state", "WI", "--server", service.url)
    expected = service.loans.filter(state_code="WI")
    assert f"Saved {len(expected)} records to hmda_2023_WI.csv" in done.stdout, done.stderr
    assert len(list(tmp_path.iterdir())) == 3
    saved = tmp_path / "hmda_2023_WI.csv"
    assert saved.read_text() == expected.write_csv()
    receipt = json.loads((tmp_path / "hmda_2023_WI.source.json").read_text())
    assert receipt["sha256"] == hashlib.sha256(saved.read_bytes()).hexdigest()
    assert receipt["url"].startswith(f"{service.url}{VIEW}/csv?years=2023&states=WI")
    assert receipt["final_url"] == f"{service.url}/stored.csv"
    assert (datetime.now(UTC) - datetime.fromisoformat(receipt["date"])).days == 0
    assert lender_names(saved)[SECOND] == lender_names(tmp_path)[SECOND] == "Synthetic Lender 2"
    assert len(read_hmda(tmp_path)) == len(expected)


@pytest.mark.parametrize(
    ("options", "column", "values"),
    [
        ({"states": ["il", "GA"]}, "state_code", ["IL", "GA"]),
        ({"counties": "6001"}, "county_code", ["06001"]),
        ({"metros": "95500"}, "derived_msa-md", ["95500"]),
        ({"lenders": SECOND.lower()}, "lei", [SECOND]),
        ({"lenders": "synthetic lender 2"}, "lei", [SECOND]),
    ],
)
def test_each_kind_of_request(service, download, options, column, values):
    expected = service.loans.filter(pl.col(column).is_in(values))
    assert download(**options).path.read_text() == expected.write_csv()


def test_lender_within_a_state(service, download):
    assert download(states="TX", lenders=SECOND).rows == len(service.loans.filter(state_code="TX", lei=SECOND))


def test_zips(download):
    national, state = download(nationwide=True), download(2015, states="WI")
    assert (national.path.name, national.rows) == ("hmda_2023_nationwide.zip", 600)
    assert lender_names(national.path)[SECOND] == "Synthetic Lender 2"
    assert (state.path.name, state.rows, state.names_path) == ("hmda_2015_WI.zip", 300, None)
    assert download(2015, nationwide=True).rows == 300


def test_names_for_2017_come_from_its_transmittal_sheet(service, download, tmp_path_factory):
    loans = write_sample(tmp_path_factory.mktemp("2017") / "loans.zip", 50, layout="labels")
    with ZipFile(sheet := io.BytesIO(), "w") as archive:
        archive.writestr("ts.csv", "respondent_id,agency_code,respondent_name\nSYNTH00001,9,Synthetic Lender 1\n")
    service.files["/hmda-historic-loan-data/hmda_2017_wi_all-records_labels.zip"] = loans.read_bytes()
    service.files["/static-data/snapshot/2017/2017_public_ts_csv.zip"] = sheet.getvalue()
    saved = download(2017, states="WI").path
    assert lender_names(saved) == {"9-SYNTH00001": "Synthetic Lender 1"}
    assert "9-SYNTH00001" in read_hmda(saved)["lender"]


def test_passing_faults_are_retried(service, download):
    service.faults[f"{VIEW}/csv"] = [
        lambda handler: handler.send(500, b"Query failed"),
        cut_off,
        lambda handler: handler.send(429, Retry_After=86400),
    ]
    assert download(states="IL").path.read_text() == service.loans.filter(state_code="IL").write_csv()
    assert download.waits == [1, 2, 60]


@pytest.mark.parametrize(
    ("fault", "message", "tries"),
    [
        (cut_off, "the connection failed", 2),
        (stall, "sent nothing for 1 seconds", 2),
        (lambda handler: handler.send(500, b"Query\x1b[2J failed"), r"500 Internal Server Error: Query \[2J failed", 2),
        (lambda handler: handler.refuse("invalid-states", "Bad state"), r"Bad state \(invalid-states\)", 1),
        (lambda handler: handler.send(403, b"Access Denied"), "Access Denied\nYou can try that address", 1),
        (lambda handler: handler.send(301, Location=handler.path), "redirects", 21),
        (lambda handler: handler.send(200, b"<html>Down for maintenance</html>"), "did not give HMDA records", 1),
        (lambda handler: handler.send(200), "did not give HMDA records", 1),
        (lambda handler: handler.send(200, handler.server.loans.write_csv().encode()[:-90]), "fields where 99", 1),
        (lambda handler: handler.send(200, handler.server.loans.clear().write_csv().encode()), "has no records", 1),
    ],
)
def test_a_failure_leaves_the_old_file_alone(service, download, tmp_path, fault, message, tries):
    old = tmp_path / "loans.csv"
    old.write_text("an earlier download")
    service.faults[f"{VIEW}/csv"] = [fault] * 30
    with pytest.raises(InputError, match=message):
        download(states="IL", output=old, retries=1, timeout=1 if fault is stall else 30)
    assert service.seen.count(f"{VIEW}/csv") == tries
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "an earlier download"


def test_wrong_year_and_damaged_zip(service, download, tmp_path):
    with pytest.raises(InputError, match="gave records of 2023, not 2022"):
        download(2022, states="IL")
    name = "/hmda-historic-loan-data/hmda_2015_wi_all-records_labels.zip"
    service.files[name] = service.files[name][:3000] + b"damage" + service.files[name][3006:]
    with pytest.raises(InputError, match="did not give HMDA records"):
        download(2015, states="WI")
    assert not list(tmp_path.iterdir())


def test_names_are_needed_only_to_choose_by_name(service, download):
    with pytest.raises(InputError, match=r"'synthetic' fits \d+ lenders"):
        download(lenders="synthetic")
    service.faults[f"{VIEW}/filers"] = [lambda handler: handler.send(200, b"[]")] * 2
    saved = download(states="IL")
    assert saved.rows and saved.names_path is None and "did not give a list of filers" in saved.names_problem
    with pytest.raises(InputError, match="did not give a list of filers"):
        download(lenders="Synthetic Lender 2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say which records"),
        ({"states": "XX"}, "postal code"),
        ({"states": "WI", "nationwide": True}, "choose one of"),
        ({"states": "WI", "year": 2006}, "start in 2007"),
        ({"states": "WI", "retries": -1}, "from 0 to 10"),
        ({"states": "WI", "output": "no such folder"}, "a folder that exists"),
    ],
)
def test_a_bad_request_is_never_sent(service, download, options, message):
    with pytest.raises(InputError, match=message):
        download(**options)
    assert not service.seen


def test_command_shows_the_services_own_words(service, fairtree):
    service.faults[f"{VIEW}/csv"] = [lambda handler: handler.send(400, b"must provide years in the range")]
    done = fairtree("download", "--year", 2023, "--county", "55001", "--server", service.url)
    assert done.returncode == 2
    assert "must provide years in the range" in done.stderr


def test_interrupt_leaves_nothing(service, tmp_path):
    service.faults[f"{VIEW}/csv"] = [stall]
    arguments = ["download", "--year", "2023", "--state", "IL", "--server", service.url]
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); from tree.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", start, *arguments], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.02)
        assert not (tmp_path / "hmda_2023_IL.csv").exists()
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())
