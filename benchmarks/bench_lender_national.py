"""`fairtree scan` and `audit` on a synthetic national year and a tenth of one. The larger scan must fit in 8 GB."""

from collections.abc import Iterator

from benchmarks.harness import DATA, Result, compare, fairtree
from benchmarks.inputs import browser_file


def run() -> Iterator[Result]:
    for command, *options in (["scan"], ["audit", "-o", DATA / "report.html"]):
        for rows in (2_700_000, 27_000_000):
            job = f"fairtree {command}, zip of {rows:,} 99-column rows from 2,000 lenders"
            yield compare(job, fairtree(command, browser_file(rows, ".zip"), *options), repeats=1)
