"""Counting inside DuckDB, Dask and Spark, and on a Dask cluster, all on this machine's loopback, on synthetic rows.

The peer is the engine's own group-by, written by hand, and then the rates and Wilson intervals in pandas. Both sides
spend most of their time in the same query, so neither can be much the quicker. Fetching the rows is timed too.
"""

import os
from collections.abc import Iterator
from functools import cache, partial
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
from distributed import Client, LocalCluster
from pyspark.sql import SparkSession
from statsmodels.stats.proportion import proportion_confint

from benchmarks.harness import DATA, Result, compare
from benchmarks.inputs import browser_file
from tree import class_metrics, denial_rates, group_metrics, scan_lenders
from tree.simulations import simulate_market

RACES = ["Asian", "Black or African American", "Hispanic or Latino", "Joint", "White"]
LARGE, SMALL = 4_000_000, 1000
close = partial(np.allclose, rtol=0, atol=1e-9, equal_nan=True)


@cache
def applications(rows: int) -> str:
    """A folder of four Parquet files."""
    folder, random = DATA / f"applications_{rows}", np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for part in range(4):
        draw = partial(random.integers, size=rows // 4)
        columns = {"group": pl.Series(RACES).gather(draw(5)), "action": draw(1, 9), "repaid": draw(2)}
        columns |= {"approved": draw(2), "grade": draw(28), "guess": draw(28)}
        pl.DataFrame(columns).write_parquet(folder / f"{part}.parquet")
    return str(folder)


def rate(counts: pd.DataFrame, by: list[str], hit: pd.Series, among: pd.Series) -> np.ndarray:
    sums = counts[by].assign(hits=counts["n"] * (hit & among), total=counts["n"] * among).groupby(by).sum()
    hits, total = sums.to_numpy(float).T
    return np.array([hits / total, *proportion_confint(hits, total, method="wilson")]).T


def group_rates(counts: pd.DataFrame) -> np.ndarray:
    repaid, approved = counts["repaid"] == 1, counts["approved"] == 1
    everyone = counts["n"] > 0
    cells = [(approved, repaid), (approved, ~repaid), (approved, everyone), (repaid, approved)]
    return np.hstack([rate(counts, ["group"], hit, among) for hit, among in cells])


def class_rates(counts: pd.DataFrame) -> np.ndarray:
    return rate(counts, ["grade", "group"], counts["grade"] == counts["guess"], counts["n"] > 0)


def denials(counts: pd.DataFrame) -> np.ndarray:
    return rate(counts, ["group"], counts["action"] == 3, counts["action"] <= 3)


def our_groups(frame: object) -> pl.DataFrame:
    found = group_metrics(frame, groups="group", y_true="repaid", y_pred="approved")
    return found.by_group.select("^tpr.*$", "^fpr.*$", "^selection_rate.*$", "^precision.*$")


def our_classes(frame: object) -> pl.DataFrame:
    return class_metrics(frame, groups="group", y_true="grade", y_pred="guess").by_group.select("^accuracy.*$")


def our_denials(source: object, **options: object) -> pl.DataFrame:
    return denial_rates(source, **options).sort(pl.nth(0).cast(pl.String))["rate", "low", "high"]


JOBS = {  # Ours, the columns to count by, and the peer's arithmetic
    "group_metrics": (our_groups, ["group", "repaid", "approved"], group_rates),
    "class_metrics": (our_classes, ["group", "grade", "guess"], class_rates),
    "denial_rates": (our_denials, ["group", "action"], denials),
}


def pandas_counts(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return rows.groupby(by).size().rename("n").reset_index()


def dask_counts(frame: dd.DataFrame, by: list[str]) -> pd.DataFrame:
    return frame[by].groupby(by).size().compute().rename("n").reset_index()


def frames(engine: str, load, count, fetch) -> Iterator[Result]:
    for name, rows in [("group_metrics", SMALL), *((name, LARGE) for name in JOBS)]:
        (ours, by, arithmetic), frame = JOBS[name], load(applications(rows))
        peers = {f"{engine}'s group-by": lambda: arithmetic(count(frame, by))}  # noqa: B023 (called in this turn)
        if name == "group_metrics":
            peers["fetching the rows"] = lambda: arithmetic(pandas_counts(fetch(frame, by), by))  # noqa: B023
        count(frame, by)  # Warms the engine up for both sides
        job = f"{name} in {engine}, {rows:,} rows"
        yield compare(job, partial(ours, frame), peers, agree=close, repeats=3)


def cluster(client: Client) -> Iterator[Result]:
    """Eight files that hold the same rows."""
    paths = [DATA / f"cluster_{part}.csv" for part in range(8)]
    for path in paths:
        if not path.exists():
            path.hardlink_to(browser_file(100_000, ".csv"))

    def by_dask() -> np.ndarray:
        names = {"derived_race": "group", "action_taken": "action"}
        frame = dd.read_csv(list(map(str, paths)), usecols=list(names)).rename(columns=names)
        with client.as_current():
            return denials(dask_counts(frame, ["group", "action"]))

    ours = partial(our_denials, paths, by="race", client=client)
    job = "denial_rates on a Dask cluster of two, 8 files of 100,000 records"
    yield compare(job, ours, {"dask.dataframe": by_dask}, agree=close, repeats=2)
    market = simulate_market(500, 1000, odds_ratio=1.8)
    yield compare(
        "scan_lenders on a Dask cluster of two, 500 lenders of 1,000 decisions",
        lambda: scan_lenders(market, client=client)["odds_ratio"],
        {"no cluster": lambda: scan_lenders(market)["odds_ratio"]},
        agree=close,
        repeats=2,
        note="Both have the same cores, so this is the cost of sending the work out.",
    )


def run() -> Iterator[Result]:
    yield from frames(
        "DuckDB",
        lambda folder: duckdb.read_parquet(f"{folder}/*.parquet"),
        lambda frame, by: frame.aggregate(", ".join(f'"{name}"' for name in by) + ", count(*) as n").df(),
        lambda frame, by: frame.select(*map(duckdb.ColumnExpression, by)).to_arrow_table().to_pandas(),
    )
    yield from frames("Dask", dd.read_parquet, dask_counts, lambda frame, by: frame[by].compute())
    with TemporaryDirectory() as scratch:
        loopback = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": scratch}
        loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as workers,
            Client(workers, set_as_default=False) as client,
        ):
            yield from cluster(client)
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.master": "local[*]",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": scratch,
            "spark.sql.execution.arrow.pyspark.enabled": "true",
        }
        with SparkSession.builder.config(map=settings).getOrCreate() as spark:
            yield from frames(
                "Spark",
                spark.read.parquet,
                lambda frame, by: frame.groupBy(by).count().withColumnRenamed("count", "n").toPandas(),
                lambda frame, by: frame.select(by).toPandas(),
            )
