"""A synthetic national year, and a tenth of one, through the command. Generating the input takes a few minutes."""

from collections.abc import Iterator

from benchmarks.count_jobs import time_convert_command, time_rates_command
from benchmarks.count_peers import with_duckdb, with_polars, with_pyarrow, with_pyarrow_batches
from benchmarks.harness import DATA, Result, compare, fairtree
from benchmarks.inputs import browser_file


def run() -> Iterator[Result]:
    tenth, year = browser_file(2_700_000, ".zip"), browser_file(27_000_000, ".zip")
    peers = {"PyArrow": with_pyarrow, "Polars": with_polars}
    yield time_rates_command("zip of 2,700,000 99-column rows", tenth, "derived_race", peers, 2)
    peers = {"PyArrow": with_pyarrow_batches}
    yield time_rates_command("zip of 27,000,000 99-column rows", year, "derived_race", peers, 1)
    yield time_convert_command("2,700,000 rows", tenth, 1)
    converted = DATA / "national.parquet"
    note = "For its growth: the peer above holds the inflated file in memory."
    yield compare("fairtree convert, 27,000,000 rows", fairtree("convert", year, "-o", converted), note=note)
    peers = {"Polars": with_polars, "DuckDB": with_duckdb}
    yield time_rates_command("27,000,000 converted rows", converted, "race", peers, 3)
