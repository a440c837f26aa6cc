"""The eleven parity functions, beside the table that an analyst would make with pandas, on synthetic scores."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import matthews_corrcoef
from statsmodels.stats.proportion import proportion_confint

from benchmarks.bench_metrics import applicants, auc_loop, close
from benchmarks.harness import Result, compare
from tree import parity

RATES = {  # From each applicant's decision and outcome: whether they are a hit, and whether they are counted
    parity.dem_parity: lambda approved, repaid: (approved, None),
    parity.prop_parity: lambda approved, repaid: (approved, None),
    parity.equal_odds: lambda approved, repaid: (approved, repaid()),
    parity.pred_rate_parity: lambda approved, repaid: (repaid(), approved),
    parity.acc_parity: lambda approved, repaid: (approved == repaid(), None),
    parity.fnr_parity: lambda approved, repaid: (~approved, repaid()),
    parity.fpr_parity: lambda approved, repaid: (approved, ~repaid()),
    parity.npv_parity: lambda approved, repaid: (~repaid(), ~approved),
    parity.spec_parity: lambda approved, repaid: (~approved, ~repaid()),
}


def rates_by_hand(table: pd.DataFrame, function: Callable) -> np.ndarray:
    """The rate, its ends and its ratio, with White first."""
    hits, among = RATES[function](table["chance"] >= 0.5, lambda: table["repaid"] == 1)
    hits, race = (hits, table["race"]) if among is None else (hits[among], table["race"][among])
    counts = hits.groupby(race).agg(["sum", "size"])
    count, total = counts.loc[["White", *counts.index.drop("White")]].to_numpy().T
    ends = np.array([count / total, *proportion_confint(count, total, method="wilson")])
    ends *= total if function is parity.dem_parity else 1
    return np.array([*ends, ends[0] / ends[0, 0]]).T


def mcc_loop(table: pd.DataFrame) -> list[float]:
    return [matthews_corrcoef(rows["repaid"], rows["chance"] >= 0.5) for _, rows in table.groupby("race")]


def timed(table: pd.DataFrame) -> Iterator[Result]:
    size = f"{len(table):,} rows, 6 groups"

    def ours(function: Callable) -> np.ndarray:
        found = function(table, outcome="repaid", group="race", probs="chance").metric
        return found["value", "low", "high", "ratio"] if function in RATES else found.sort("group")["value"]

    for function in RATES:
        yield compare(
            f"{function.__name__}, {size}",
            partial(ours, function),
            {"pandas and statsmodels": partial(rates_by_hand, table, function)},
            agree=partial(np.allclose, rtol=1e-12),
            repeats=10,
        )
    for function, loop in ((parity.mcc_parity, mcc_loop), (parity.roc_parity, auc_loop)):
        peers = {"scikit-learn": partial(loop, table)}
        yield compare(f"{function.__name__}, {size}", partial(ours, function), peers, agree=close, repeats=3)


def run() -> Iterator[Result]:
    for rows in (1_000_000, 1000):
        yield from timed(applicants(rows))
