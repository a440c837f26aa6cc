"""The founding interface and denial rates, on the 51-column course rows."""

import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pyarrow.csv

from benchmarks import plain_bias
from benchmarks.count_jobs import time_denial_rates
from benchmarks.harness import SHARED, Process, Result, compare
from benchmarks.inputs import course_zip
from tree import Bank, ZippedCSVReader, bias_test, build_tree, get_bank_names

LOANS, TREES = SHARED / "course" / "loans.zip", SHARED / "course" / "trees.zip"
EXAMPLE = """
import sys
from tree import *
tree = build_tree(list(ZippedCSVReader(sys.argv[2]).rows("race_biased.csv")))
print(bias_test(Bank(None, ZippedCSVReader(sys.argv[1])), tree, "race", "Black or African American"))
"""


def agencies(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        options = pyarrow.csv.ConvertOptions(include_columns=["agency_abbr"])
        tables = [pyarrow.csv.read_csv(archive.open(name), convert_options=options) for name in archive.namelist()]
    return sorted(pyarrow.concat_tables(tables)[0].unique().to_pylist())


def run() -> Iterator[Result]:
    large, tree = course_zip(2_000_000), build_tree(list(ZippedCSVReader(TREES).rows("race_biased.csv")))
    yield compare(
        "bias_test as a whole process, 23,580 loans",
        Process(EXAMPLE, LOANS, TREES),
        {"csv.DictReader": Process(Path(plain_bias.__file__).read_text(), LOANS, TREES)},
        repeats=7,
    )
    yield time_denial_rates("zip of 2 million 51-column rows", large, "applicant_race", "applicant_race_name_1")
    yield compare(
        "bias_test, zip of 2 million 51-column rows",
        lambda: bias_test(Bank(None, ZippedCSVReader(large)), tree, "race", "Black or African American"),
        {"csv.DictReader": lambda: plain_bias.flip_share(large, TREES)},
        target=20,
    )
    for path, size in ((LOANS, "23,580"), (large, "2 million")):
        yield compare(
            f"get_bank_names, {size} rows",
            lambda path=path: get_bank_names(ZippedCSVReader(path)),
            {"PyArrow": partial(agencies, path)},
            repeats=2,
        )
    yield from loops("with the compiled scan that large files get")
    with patch("tree.batches._scan_pays", return_value=False):
        yield from loops("without the scan, as in a small job")


def loops(route: str) -> Iterator[Result]:
    yield compare(
        f"A loop over rows(), 23,580 rows, {route}",
        lambda: sum(row["action_taken"] == "3" for row in ZippedCSVReader(LOANS).rows()),
        {"csv.DictReader": lambda: sum(row["action_taken"] == "3" for row in plain_bias.rows(LOANS))},
    )
    yield compare(
        f"A loop over loans(), 23,580 loans, {route}",
        lambda: sum(loan.amount for loan in Bank(None, ZippedCSVReader(LOANS)).loans()),
        {"csv.DictReader": lambda: sum(int(float(row["loan_amount_000s"] or 0)) for row in plain_bias.rows(LOANS))},
    )
