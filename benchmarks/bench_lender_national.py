"""`fairtree scan` on a synthetic national year and a tenth of one. The larger must fit in 8 GB."""

from collections.abc import Iterator

from benchmarks.harness import Result, compare, fairtree
from benchmarks.inputs import browser_file


def run() -> Iterator[Result]:
    for rows in (2_700_000, 27_000_000):
        job = f"fairtree scan, zip of {rows:,} 99-column rows from 2,000 lenders"
        yield compare(job, fairtree("scan", browser_file(rows, ".zip")), repeats=1)
