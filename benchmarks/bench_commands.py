"""The data commands from a cold start on a small input, and general tables of two shapes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.count_jobs import time_convert_command, time_rates_command
from benchmarks.count_peers import LIBRARIES, with_csv
from benchmarks.harness import DATA, SHARED, Result, compare, fairtree
from tree import read_table


def run() -> Iterator[Result]:
    real = SHARED / "hmda" / "browser_2021_ca_ny.zip"
    yield time_rates_command("real zip of 45,767 rows", real, "derived_race", LIBRARIES | {"csv": with_csv}, 3)
    yield time_convert_command("real zip of 45,767 rows", real, 3)
    yield compare("fairtree --help", fairtree("--help"))
    for rows in (100, 100_000):
        job = fairtree("sample", DATA / "cold.csv", "--rows", rows)
        yield compare(
            f"fairtree sample, {rows:,} rows", job, repeats=2, note="Nothing else writes synthetic HMDA files."
        )
    for rows, columns in ((1_000_000, 10), (50_000, 200)):
        path = DATA / f"table_{rows}_{columns}.csv"
        pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(3)).write_csv(path)
        yield compare(
            f"read_table, {rows:,} rows of {columns} numbers",
            lambda path=path: read_table(path)["column_0"].sum(),
            {
                "Polars": lambda path=path: pl.read_csv(path)["column_0"].sum(),
                "pandas": lambda path=path: pd.read_csv(path, engine="pyarrow")["column_0"].sum(),
            },
            agree=np.isclose,
            note="The peers do not check each row's width, or look for decimal commas and identifiers.",
        )
