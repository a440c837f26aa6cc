"""Reading the 99-column layout: synthetic rows at 2 million, and a real file of 45,767."""

from collections.abc import Iterator

import pandas as pd
import polars as pl

from benchmarks.count_jobs import time_denial_rates
from benchmarks.count_peers import polars_convert
from benchmarks.harness import DATA, SHARED, Result, compare
from benchmarks.inputs import browser_file
from tree import convert, denial_rates, read_hmda


def run() -> Iterator[Result]:
    zipped, text = browser_file(2_000_000, ".zip"), browser_file(2_000_000, ".csv")
    real = SHARED / "hmda" / "browser_2021_ca_ny.zip"
    for job, path in [
        ("zip of 2 million 99-column rows", zipped),
        ("plain CSV of 2 million 99-column rows", text),
        ("real zip of 45,767 rows", real),
    ]:
        yield time_denial_rates(job, path, "race", "derived_race")
    parquet = DATA / "browser_2000000.parquet"
    yield compare(
        "convert, zip of 2 million rows",
        lambda: convert(zipped, parquet),
        {"Polars": lambda: polars_convert(zipped, DATA / "raw.parquet")},
        repeats=2,
        note="Polars saves the raw codes, and neither decodes nor checks them.",
    )
    yield compare(
        "denial_rates, 2 million converted rows",
        lambda: denial_rates(parquet).rows(),
        {"the zip": lambda: denial_rates(zipped).rows()},
        target=10,
    )
    yield compare(
        "read_hmda, every column of 2 million rows of CSV",
        lambda: read_hmda(text)["amount"].sum(),
        {
            "Polars": lambda: pl.read_csv(text, infer_schema=False)["loan_amount"].cast(pl.Float64).sum(),
            "pandas": lambda: pd.read_csv(text, engine="pyarrow")["loan_amount"].sum(),
        },
        repeats=2,
        note="The peers load the raw codes, and neither decode nor check them.",
    )
