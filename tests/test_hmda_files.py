"""Real HMDA files, as published and as people save them."""

import codecs
import csv
import gzip
import io
import os
import pty
import select
import signal
import subprocess
import sys
import zipfile
from collections import Counter

import pandas as pd
import polars as pl
import pytest

from tree import InputError, convert, denial_rates, layouts, read_hmda

BROWSER_FILES = ["browser_2021_ca_ny.zip", "browser_2024_cook_county.csv", "browser_2024_one_lender.csv"]


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("data_browser", layouts.DATA_BROWSER),
        ("snapshot_lar", layouts.SNAPSHOT),
        ("combined_mlar", layouts.MODIFIED_LAR),
    ],
)
def test_column_orders_are_the_official_ones(data, name, fields):
    assert (data / "hmda" / "headers" / f"{name}.csv").read_text().strip() == ",".join(fields)


def test_derived_columns_match_the_published_ones(data, tmp_path):
    published = pd.concat(as_text(data / "hmda" / name) for name in BROWSER_FILES)
    names = ["derived_race", "derived_ethnicity", "derived_sex"]
    published.drop(columns=names).to_csv(tmp_path / "underived.csv", index=False)
    derived = read_hmda(tmp_path / "underived.csv", ["race", "ethnicity", "sex"])
    assert derived.height == 50_209
    assert derived.rows() == list(published[names].itertuples(index=False, name=None))


@pytest.mark.parametrize("name", BROWSER_FILES)
def test_values_agree_with_pandas(data, name):
    raw, loans = as_text(data / "hmda" / name), read_hmda(data / "hmda" / name)
    for column, field, unit in [
        ("amount", "loan_amount", 1),
        ("income", "income", 1000),
        ("loan_to_value", "loan_to_value_ratio", 1),
        ("rate_spread", "rate_spread", 1),
    ]:
        expected = unit * pd.to_numeric(raw[field], errors="coerce").to_numpy()
        assert loans[column].to_numpy() == pytest.approx(expected, nan_ok=True)
    assert loans["tract"].fill_null("NA").to_list() == raw["census_tract"].tolist()
    ratio = pl.when("debt_to_income_exempt").then(pl.lit("Exempt")).otherwise(pl.col("debt_to_income").cast(pl.String))
    assert loans.select(ratio.fill_null("NA")).to_series().to_list() == raw["debt_to_income_ratio"].tolist()


@pytest.mark.parametrize(
    ("name", "rows", "year"),
    [
        ("ffiec_2013_mock.csv", 10, 2013),
        ("labels_2017_resaved.csv", 1000, 2017),
        ("modified_lar_2022.txt", 99, 2022),
        ("filings/bom_2018.txt", 10, 2018),
        ("filings/utf16.txt", 10, 2018),
        ("filings/clean_2020.txt", 1000, 2020),
        ("filings/clean_2025.txt", 100, 2025),
    ],
)
def test_other_layouts(data, name, rows, year):
    assert Counter(read_hmda(data / "hmda" / name)["year"]) == {year: rows}


def test_a_filing_has_scores_and_keeps_its_ids_back(data):
    path = data / "hmda" / "filings" / "clean_2020.txt"
    scores = [int(line.split("|")[61]) for line in path.read_text().splitlines()[1:]]
    loans = read_hmda(path)
    assert loans["credit_score"].to_list() == [score if score < 1000 else None for score in scores]
    assert "loan_id" not in loans.columns


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("filings/extra_field.txt", "row 2 has 111 fields where 110 were expected"),
        ("filings/letters_for_numbers.txt", "has 'A', 'XXXX' and '10'"),
        ("lenders/transmittal_2020.csv", "no known HMDA layout"),
    ],
)
def test_refusals(data, name, message):
    with pytest.raises(InputError, match=message):
        read_hmda(data / "hmda" / name)


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


SAVED_AS = {
    "bom.csv": lambda rows: codecs.BOM_UTF8 + written(rows).encode(),
    "utf16.txt": lambda rows: written(rows, delimiter="\t").encode("utf-16"),
    "cp1252.csv": lambda rows: written([*row, "Doña Ana’s"] for row in rows).encode("cp1252"),
    "mac.csv": lambda rows: written(rows, lineterminator="\r").encode(),
    "quoted.csv": lambda rows: written(rows, quoting=csv.QUOTE_ALL).encode(),
    "german.csv": lambda rows: written(
        ([cell.replace(".", ",") for cell in row] for row in rows), delimiter=";"
    ).encode(),
    "header.csv": lambda rows: written(
        [[f" {name.upper().replace('_', ' ')} " for name in rows[0]], *rows[1:]]
    ).encode(),
    "title.csv": lambda rows: written([["HMDA, 2024", *[""] * (len(rows[0]) - 1)], [], *rows]).encode(),
    "blanks.csv": lambda rows: written([*rows[:9], [], [""] * len(rows[0]), *rows[9:], [], []]).encode(),
    "reversed.csv": lambda rows: written(row[::-1] for row in rows).encode(),
    "pandas.csv": lambda rows: pd.read_csv(io.StringIO(written(rows))).to_csv().encode(),
    "packed.csv.gz": lambda rows: gzip.compress(written(rows).encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", ["browser_2024_cook_county.csv", "labels_2017_resaved.csv"])
def test_a_resaved_file_gives_the_clean_result(data, tmp_path, name, form):
    clean = data / "hmda" / name
    (tmp_path / form).write_bytes(SAVED_AS[form](list(csv.reader(clean.read_text().splitlines()))))
    assert read_hmda(tmp_path / form).to_dicts() == [pytest.approx(row) for row in read_hmda(clean).to_dicts()]


def test_retyped_workbook_and_parquet_give_the_clean_result(data, tmp_path):
    clean = data / "hmda" / "browser_2024_one_lender.csv"
    retyped = pd.read_csv(clean)  # Codes become floats, and counties lose their zeros
    retyped.to_parquet(tmp_path / "loans.parquet")
    retyped.to_excel(tmp_path / "loans.xlsx", startrow=2, index=False)
    for source in (tmp_path / "loans.parquet", tmp_path / "loans.xlsx", retyped):
        assert read_hmda(source).equals(read_hmda(clean))


def test_mixed_files_add_up_and_convert(data, tmp_path):
    paths = [
        data / "course" / "mini.zip",
        *(data / "hmda" / name for name in ("ffiec_2013_mock.csv", BROWSER_FILES[2])),
    ]
    assert convert(paths, tmp_path / "all.parquet") == 60 + 10 + 1442
    assert read_hmda(tmp_path / "all.parquet").equals(read_hmda(paths))
    apart = pl.concat(denial_rates(path, by=["year", "sex"]) for path in paths).sort("year", "sex")
    assert denial_rates(paths, by=["year", "sex"]).equals(apart)


def test_a_converted_table_of_format_1_still_opens(tmp_path):
    stored = {"action": [3], "amount": [205000.0], "sex": pl.Series(["Female"], dtype=pl.Enum(["Female"]))}
    about = '{"version": 1, "sources": [["a.csv", 100]], "filers": {}}'
    pl.DataFrame(stored).write_parquet(tmp_path / "old.parquet", metadata={"fairtree": about})
    assert read_hmda(tmp_path / "old.parquet", list(stored)).rows() == [(3, 205000, "Female")]


def test_a_failed_conversion_leaves_the_old_file(data, fairtree, tmp_path):
    (tmp_path / "loans.parquet").write_text("old")
    done = fairtree("convert", data / "hmda" / "filings" / "extra_field.txt", "-o", "loans.parquet")
    assert (done.returncode, "row 2" in done.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"loans.parquet": "old"}


def test_a_long_job_shows_progress_and_stops_cleanly(data, tmp_path):
    with zipfile.ZipFile(data / "hmda" / BROWSER_FILES[0]) as archive:
        source = archive.extract(archive.namelist()[0], tmp_path / "in")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", "from tree.cli import main; main()", "convert", *[source] * 100, "-o", "x.parquet"]
    job = subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509 (a background shell ignores it)
    )
    shown = b""
    while job.poll() is None:
        waiting = b"Reading loans" not in shown
        shown += os.read(screen, 65536) if select.select([screen], [], [], 0.1)[0] else b""
        if waiting and b"Reading loans" in shown:
            job.send_signal(signal.SIGINT)
    assert (job.returncode, b"Traceback" in shown) == (130, False)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("name", BROWSER_FILES[1:])
def test_the_compiled_route_gives_every_column_as_the_plain_one_does(data, monkeypatch, name):
    monkeypatch.setattr("tree.batches._scan_pays", lambda *_: False)
    plain = read_hmda(data / "hmda" / name)
    monkeypatch.setattr("tree.batches._scan_pays", lambda *_: True)
    monkeypatch.setattr("tree.batches.TextSheet.piece_size", 50_000)
    assert plain["interest_rate"].n_unique() > 20
    assert read_hmda(data / "hmda" / name).equals(plain)
