"""The report on public records, through the command, and in a browser."""

import hashlib
import json
import re
import shlex
from contextlib import nullcontext

import polars as pl
import pytest

from tree.criteria import Selection
from tree.records import read_hmda
from tree.report import audit
from tree.sample import sample_hmda, write_sample

BLACK = "Black or African American"
MARKUP_NAME = '<img src=x onerror="document.title=1"> & $5$ Bank'


@pytest.fixture(scope="module")
def market(data):
    return read_hmda(data / "hmda/browser_2021_ca_ny.zip")


@pytest.fixture(scope="module")
def page_path(tmp_path_factory):
    """A synthetic lender's report. Its name looks like markup."""
    folder, lender = tmp_path_factory.mktemp("page"), "SYNTHETIC00000000002"
    pl.DataFrame({"lei": [lender], "name": [MARKUP_NAME]}).write_csv(folder / "names.csv")
    loans = write_sample(folder / "loans.csv", 15_000, lenders=6)
    audit(loans, lender=lender, selection=Selection(names=folder / "names.csv")).save(folder / "report.html")
    return folder / "report.html"


def test_course_data_with_a_model(fairtree, data, tmp_path):
    loans, model = data / "course/loans.zip", data / "course/trees.zip/race_biased.csv"
    done = fairtree("audit", loans, "--model", model, "-o", "report.html", "--json", "report.json")
    assert done.returncode == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    for known in ("387 of 1,983", "1,504 of 14,597", "42.7%", "0.4112"):
        assert known in page and known in done.stdout
    assert hashlib.sha256(loans.read_bytes()).hexdigest() in page
    assert "synthetic" not in page.lower()
    rates = json.loads((tmp_path / "report.json").read_text())["sections"]["rates"]["own_entries"]
    assert [row["rate"] for row in rates if row["group"] == BLACK] == [387 / 1983]


def test_the_printed_command_gives_the_same_page(fairtree, data, tmp_path):
    names = data / "hmda/lenders"
    options = ["--lender", "nexbank", "--names", names, "--state", "CA", "--population", "cfpb", "--controls", "none"]
    fairtree("audit", data / "hmda/browser_2021_ca_ny.zip", *options, "-o", "first.html", "--json", "first.json")
    numbers = json.loads((tmp_path / "first.json").read_text())
    assert numbers["title"] == "NEXBANK" and numbers["sections"]["gaps"]["controls"] == []
    fairtree(*shlex.split(numbers["sections"]["rerun"]["command"])[1:])
    assert (tmp_path / "report.html").read_bytes() == (tmp_path / "first.html").read_bytes()


def test_a_field_that_is_missing_on_denials_is_on_the_first_page(market):
    report = audit(market, lender=market["lender"].mode()[0])
    assert "loan-to-value ratio is missing on 2,477 of 5,192 denials and 9 of 10,258 approvals" in report.summary()[-1]
    assert [section.key for section in report.sections if section.reason] == []
    steps, removed = (report["population"].tables[key] for key in ("steps", "removed"))
    assert removed["removed"].sum() + steps["remaining"][-1] == market.height


def test_the_smallest_lenders_get_an_estimate_or_a_reason(market):
    for lender in market["lender"].value_counts().sort("count", "lender")["lender"][:12:3]:
        gaps = audit(market, lender=lender)["gaps"]
        assert gaps.reason or gaps.findings


@pytest.mark.parametrize(
    ("name", "section", "reason"),
    [
        ("browser_2024_cook_county.csv", "gaps", "no denials among 3,000"),
        ("browser_2024_one_lender.csv", "peers", "no other lender"),
        ("modified_lar_2022.txt", "rates", "no denials among 99"),
        ("labels_2017_resaved.csv", "pricing", "too few report a price"),
        ("ffiec_2013_mock.csv", "lenders", "No lender has enough decisions"),
        ("filings/clean_2025.txt", "gaps", "no decisions to compare"),
        ("filings/bom_2018.txt", "pairs", "needs the income"),
    ],
)
def test_a_section_that_the_file_cannot_support_says_why(data, name, section, reason):
    report = audit(data / "hmda" / name)
    assert reason in report[section].reason
    text = re.sub(r"<[^>]*>", " ", report.html())
    assert reason in text and not re.search(r"\b(nan|null|None(?! given| of))\b", text)


def test_an_extract_may_lack_any_one_column():
    loans = sample_hmda(1500, lenders=3)
    for name in ("lender", "year", "group", "income", "amount", "purpose", "tract_minority_percent", "rate_spread"):
        lender = None if name == "lender" else "SYNTHETIC00000000001"
        assert audit(loans.drop(name), lender=lender)["gaps"].findings


def test_a_filing_keeps_its_ids_and_addresses_out_of_the_report(fairtree, tmp_path):
    filing = write_sample(tmp_path / "filing.txt", 3000, layout="filing")
    rows = [line.split("|") for line in filing.read_text().splitlines()[1:]]
    done = fairtree("audit", filing, "--json", "report.json", "--pairs", "pairs.csv")
    public = done.stdout + "".join((tmp_path / name).read_text("utf-8") for name in ("report.html", "report.json"))
    listed = (tmp_path / "pairs.csv").read_text("utf-8")
    assert not any(row[2] in public or row[12] in public + listed for row in rows)
    pairs = pl.read_csv(tmp_path / "pairs.csv", infer_schema_length=None)
    assert pairs.height and pairs["denied_loan_id"].to_list() == [rows[row - 1][2] for row in pairs["denied_row"]]
    assert (pairs["approved_credit_score"] <= pairs["denied_credit_score"]).all()
    assert "Synthetic data" in done.stdout


def test_bad_input_leaves_the_old_report(fairtree, data, tmp_path):
    (tmp_path / "report.html").write_text("old")
    (tmp_path / "cut.zip").write_bytes((data / "course/mini.zip").read_bytes()[:900])
    done = fairtree("audit", "cut.zip")
    assert done.returncode == 2 and "cut.zip" in done.stderr
    assert (tmp_path / "report.html").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_is_offline_fits_the_screen_and_keeps_names_as_text(browser, page_path, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(page_path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page_path.as_uri()]
    assert page.title() == page.inner_text("h1") == f"{MARKUP_NAME} (synthetic data)"
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    # The planted gap's dot lies right of the line at 1, and the axis lines up with the plot.
    row = page.locator("#summary-forest tr", has_text=BLACK)
    dot, line = (row.locator(part).bounding_box() for part in ("circle:not(.ring)", ".parity"))
    one = page.locator("#summary-forest .scale text").get_by_text("1", exact=True).bounding_box()
    assert line["x"] + 10 < dot["x"] < width and abs(one["x"] + one["width"] / 2 - line["x"]) < 2


def test_printing_opens_folded_tables_and_cuts_none_off(browser, page_path):
    page = browser.new_page(viewport={"width": 688, "height": 1000})  # A4 within its margins
    page.goto(page_path.as_uri())
    visible = "[...document.querySelectorAll('details table')].map(table => table.checkVisibility())"
    assert set(page.evaluate(visible)) == {False}
    page.emulate_media(media="print")
    assert set(page.evaluate(visible)) == {True}
    assert page.evaluate("document.documentElement.scrollWidth") <= 688


def test_the_progress_bar_moves_in_small_steps(monkeypatch):
    amounts = []
    monkeypatch.setattr("tree.report.progress", lambda *_, **__: nullcontext(amounts.append))
    audit(sample_hmda(3000, lenders=3))
    assert max(amounts) < 0.06 and 0.9 < sum(amounts) <= 1
