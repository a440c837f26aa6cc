"""The whole scan and the whole audit, from reading the files to writing the results, beside an analyst's script."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import tree
from benchmarks import plain_audit
from benchmarks.gap_checks import FIT_NOTE, one_thread, paired, same_gaps
from benchmarks.harness import DATA, SHARED, Process, Result, compare, fairtree
from benchmarks.inputs import browser_file

ONE_LENDER, FORTY = SHARED / "hmda" / "browser_2024_one_lender.csv", SHARED / "hmda" / "browser_2021_ca_ny.zip"
PAGE, NUMBERS, RANKING = DATA / "report.html", DATA / "report.json", DATA / "ranking.csv"
PLAIN_PAGE, PLAIN_NUMBERS, PLAIN_RANKING = (DATA / f"plain_{path.name}" for path in (PAGE, NUMBERS, RANKING))
AUDIT_NOTE = (
    "The script makes the rates, gaps, robustness, prices, withdrawals, reasons and ranking, and their plots. It "
    "leaves out peers, redlining, matched pairs, gaps in points, the account of removed rows and every sentence."
)


def script(name: str, *paths: Path) -> Process:
    """One BLAS thread is the quicker on matrices as narrow as these."""
    start = "import os, sys; os.environ['OPENBLAS_NUM_THREADS'] = '1'; from benchmarks import plain_audit; "
    return Process(f"{start}plain_audit.{name}(*sys.argv[1:])", *paths)


def same_ranking(*_: object) -> bool:
    return same_gaps(pl.read_csv(RANKING), pd.read_csv(PLAIN_RANKING), ["lender"])


def same_report(*_: object) -> bool:
    sections, theirs = json.loads(NUMBERS.read_text())["sections"], json.loads(PLAIN_NUMBERS.read_text())

    def sides(key: str, *tables: str) -> tuple[pl.DataFrame, pd.DataFrame]:
        rows = [row for table in tables for row in sections[key][table]]
        named = {(row["by"], row["group"]) for row in rows if row["named"]}
        ours = pl.DataFrame([row for row in rows if row["named"]], infer_schema_length=None, strict=False)
        plain = [row for row in theirs[key] if (row["by"], json.dumps(row["group"]).strip('"')) in named]
        return ours, pd.DataFrame(plain)

    rates = paired(*sides("rates", "rates"), ["by", "group"], "rate")
    prices = paired(*sides("pricing", *plain_audit.PRICES), ["by", "group", "measure"], "gap")
    return (
        all(np.allclose(rates[name], rates[f"{name}_peer"], atol=1e-6) for name in ("rate", "low", "high"))
        and (abs(prices["gap"] - prices["gap_peer"]) < 0.01 * prices["error"]).all()
        and same_gaps(*sides("gaps", "gaps"), ["by"])
        and same_gaps(*sides("robustness", "steps", "other_steps"), ["by", "step"])
        and same_gaps(*sides("withdrawals", "withdrawn", "incomplete"), ["by", "outcome"])
    )


def scans() -> Iterator[Result]:
    files = {"one lender's 1,442 rows": ONE_LENDER, "45,767 rows of 40 lenders": FORTY}
    for size, path in {**files, "400,000 rows of 2,000 lenders": browser_file(400_000, ".csv")}.items():
        yield compare(
            f"fairtree scan, {size}",
            fairtree("scan", path, "-o", RANKING),
            {"a pandas and NumPy script": script("scan", path, PLAIN_RANKING)},
            agree=same_ranking,
            repeats=2,
            note=f"{FIT_NOTE} It leaves out peers and gaps in points.",
        )


def audits() -> Iterator[Result]:
    def in_python() -> None:
        report = tree.audit(ONE_LENDER)
        report.save(PAGE)
        report.save(NUMBERS)

    timed, peer = (
        partial(compare, agree=same_report, repeats=2, note=AUDIT_NOTE),
        "a pandas, NumPy and matplotlib script",
    )
    for size, path in {"one lender's 1,442 rows": ONE_LENDER, "45,767 rows of 40 lenders": FORTY}.items():
        ours = fairtree("audit", path, "-o", PAGE, "--json", NUMBERS)
        yield timed(f"fairtree audit, {size}", ours, {peer: script("audit", path, PLAIN_PAGE, PLAIN_NUMBERS)})
    plain = one_thread(plain_audit.audit, ONE_LENDER, PLAIN_PAGE, PLAIN_NUMBERS)
    yield timed("audit() and its page, one lender's 1,442 rows", in_python, {peer: plain}, repeats=3)


def run() -> Iterator[Result]:
    course = SHARED / "course"
    alone = {
        "fairtree demo": ["demo"],
        "fairtree audit --model, 23,580 course rows": [
            *("audit", course / "loans.zip", "--model", course / "trees.zip" / "race_biased.csv")
        ],
        "fairtree audit --lender, the largest in a zip of 2,000,000 rows": [
            *("audit", browser_file(2_000_000, ".zip"), "--lender", "SYNTHETIC00000000001")
        ],
    }
    fairtree("demo", "-o", PAGE)()  # Fills Numba's cache
    yield from scans()
    yield from audits()
    for job, arguments in alone.items():
        yield compare(job, fairtree(*arguments, "-o", PAGE), repeats=2, note="Its parts have peers in other rows.")
