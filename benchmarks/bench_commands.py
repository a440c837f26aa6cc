"""Each command from a cold start on a small input, with compiled code cached, and general tables of two shapes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import DATA, SHARED, Result, compare, fairtree
from tree import read_table

LOANS, MODEL = SHARED / "course" / "loans.zip", SHARED / "course" / "trees.zip" / "good.csv"
BIOS = SHARED / "text" / "bios_28_occupations.csv"
COMMANDS = {
    "--help": [],
    "sample": [DATA / "cold.csv", "--rows", 100],
    "rates": [LOANS],
    "convert": [LOANS, "-o", DATA / "cold.parquet"],
    "scan": [LOANS],
    "train": [
        SHARED / "training" / "salaries_final.csv",
        "--target",
        "Target",
        "--favourable",
        ">50K",
        "-o",
        DATA / "cold.json",
    ],
    "check": [MODEL],
    "alternatives": [LOANS, "--model", MODEL],
    "audit": [LOANS, "--model", MODEL, "-o", DATA / "cold.html"],
    "demo": ["-o", DATA / "cold.html"],
    "text": [BIOS],
}


def run() -> Iterator[Result]:
    for name, arguments in COMMANDS.items():
        job = fairtree(name, *arguments)
        job()  # Fills Numba's cache
        yield compare(f"fairtree {name}, on a small input", job, repeats=2)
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
