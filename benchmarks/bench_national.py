"""A synthetic national year, and a tenth of one, through the command. Generating the input takes a few minutes."""

from collections.abc import Iterator

from benchmarks.harness import DATA, Result, compare, fairtree
from benchmarks.inputs import browser_file


def run() -> Iterator[Result]:
    for rows in (2_700_000, 27_000_000):
        yield compare(f"fairtree rates, zip of {rows:,} 99-column rows", fairtree("rates", browser_file(rows, ".zip")))
    convert = fairtree("convert", browser_file(27_000_000, ".zip"), "-o", DATA / "national.parquet")
    yield compare("fairtree convert, 27,000,000 rows", convert)
    yield compare("fairtree rates on the converted file", fairtree("rates", DATA / "national.parquet"))
