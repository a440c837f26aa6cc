"""Downloading synthetic records from a server on this machine, and finding a lender's name.

With no network to wait for, this shows the most that our hashing and checking can cost.
"""

import filecmp
import hashlib
import json
import os
import shutil
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import httpx
import pandas as pd
import polars as pl

from benchmarks.harness import compare
from benchmarks.inputs import browser_file
from tree.download import addresses, download_hmda
from tree.lenders import find_lender, lender_names

ROWS = 100_000
NAMES = {f"SYNTHETIC{number:011}": f"Synthetic Bank of Town{number}, N.A." for number in range(5000)}  # A year's worth
FILERS = json.dumps({"institutions": [{"lei": lei, "name": name} for lei, name in NAMES.items()]}).encode()


class Service(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = FILERS if "/filers?" in self.path else self.server.records
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve(path, ports):
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.records = path.read_bytes()
        ports.put(server.server_port)
        server.serve_forever()


@contextmanager
def service(path):
    """The server's address. It has a process of its own, so that it does not hold the interpreter that is timed."""
    context = get_context("spawn")
    ports = context.Queue()
    process = context.Process(target=serve, args=(path, ports))
    process.start()
    try:
        yield f"http://127.0.0.1:{ports.get(timeout=60)}"
    finally:
        process.terminate()
        process.join()


def by_urllib(url, path):
    with urlopen(url) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file, 1 << 20)
    return path


def by_httpx(url, path):
    with httpx.stream("GET", url) as response, path.open("wb") as file:
        file.writelines(response.iter_bytes())
    return path


def checked(save, wanted, path):
    """The whole job by hand: the records, their hash, their number in each year, and the lenders' names."""
    filers = json.loads(save(wanted.filers, path.with_suffix(".json")).read_bytes())["institutions"]
    pl.DataFrame(filers).write_csv(path.with_suffix(".lenders.csv"))
    with save(wanted.records, path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return path, digest, pl.scan_csv(path).group_by("activity_year").len().collect().rows()


def downloads(server, folder):
    wanted, theirs = addresses(2023, states="WI", server=server), folder / "theirs.csv"
    ours = partial(download_hmda, 2023, states="WI", server=server, output=folder / "ours.csv")
    savers = {"urllib": by_urllib, "httpx": by_httpx}

    def same_bytes(saved, path):
        return filecmp.cmp(saved.path, path, shallow=False)

    yield compare(
        f"download_hmda, {ROWS:,} rows, hashed and counted",
        ours,
        {f"{name} and Polars": partial(checked, save, wanted, theirs) for name, save in savers.items()},
        agree=lambda saved, peer: (
            same_bytes(saved, peer[0]) and peer[1:] == (saved.receipt.sha256, [(2023, saved.rows)])
        ),
    )
    yield compare(
        f"download_hmda, {ROWS:,} rows, against a bare copy",
        ours,
        {name: partial(save, wanted.records, theirs) for name, save in savers.items()},
        agree=same_bytes,
        note="The peer only saves the bytes. We also hash them, read every row and fetch the names.",
    )


def lookups(records):
    """`records` is a download, with its list of names beside it."""
    read = partial(pd.read_csv, records.with_suffix(".lenders.csv"), index_col="lei")
    yield compare(
        f"lender_names, {len(NAMES):,} lenders",
        lambda: lender_names(records),
        {"pandas": lambda: read()["name"].to_dict()},
        repeats=20,
    )
    column, text = read()["name"], "bank of town4711"
    yield compare(
        f"find_lender among {len(NAMES):,} names",
        lambda: find_lender(text, NAMES),
        {"pandas": lambda: column.index[column.str.contains(text, case=False, regex=False)].item()},
        repeats=20,
        note="The peer looks for the exact phrase. We ignore punctuation and the order of words.",
    )


def run():
    os.environ["no_proxy"] = "127.0.0.1"
    with TemporaryDirectory() as folder, service(browser_file(ROWS, ".csv")) as server:
        yield from downloads(server, Path(folder))
        yield from lookups(Path(folder, "ours.csv"))
