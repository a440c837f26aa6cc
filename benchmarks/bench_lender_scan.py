"""A scan of many lenders, against a statsmodels loop over the same models."""

import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

from benchmarks.harness import Result, compare
from benchmarks.inputs import browser_file
from tree.cases import encode
from tree.controls import default_controls
from tree.gaps import IS_DENIED
from tree.hmda import DECIDED
from tree.records import read_hmda
from tree.scan import scan_lenders
from tree.simulations import BLACK, simulate_market


def statsmodels_loop(market: pl.DataFrame, lenders: set[str]) -> dict[str, tuple[float, float]]:
    """Each lender's log odds ratio for Black applicants and its error, from our terms."""
    rows = market.filter(pl.col("action").is_in(DECIDED))
    labels, cases = encode(rows, IS_DENIED, "group", None, default_controls(rows.columns))
    black, estimates = labels.index_of(BLACK), {}
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):  # More threads slow these small fits
        for lender, positions in rows.with_row_index().group_by("lender").agg("index").rows():
            if lender not in lenders:
                continue
            own = cases.take(np.array(positions))
            indicators = [codes == code for codes in own.codes[:-1] for code in np.unique(codes)[1:]]
            indicators += [own.codes[-1] == code for code in np.unique(own.codes[-1])[1:] if code != black]
            matrix = np.column_stack([own.codes[-1] == black, np.ones(len(positions)), *own.numbers, *indicators])
            try:
                fit = sm.Logit(own.denied, matrix, check_rank=False).fit(disp=False)
                estimates[lender] = fit.params[0], fit.bse[0]
            except (np.linalg.LinAlgError, ValueError):
                pass  # Separation or a redundant term: it has no answer
    return estimates


def agree(scan: pl.DataFrame, theirs: dict[str, tuple[float, float]]) -> bool:
    """Where a gap is well measured, Firth's penalty moves it by a part of its error."""
    measured = scan.filter(pl.col("log_error") < 0.3, group=BLACK).select("lender", pl.col("odds_ratio").log()).rows()
    shifts = [abs(ours - theirs[lender][0]) / theirs[lender][1] for lender, ours in measured if lender in theirs]
    return len(shifts) >= 5 and np.nanmedian(shifts) < 0.2 and np.nanmax(shifts) < 1


def side_by_side(job: str, market: pl.DataFrame, target: float) -> Result:
    fitted = set(scan_lenders(market).drop_nulls("p_value")["lender"])
    return compare(
        job,
        lambda: scan_lenders(market),
        {"statsmodels": lambda: statsmodels_loop(market, fitted)},
        agree=agree,
        target=target,
        note=f"Both fit {len(fitted):,} lenders; ours also compares peers",
    )


def run() -> Iterator[Result]:
    market = simulate_market(2000, 1000, odds_ratio=1.8)
    yield side_by_side("Scan 2,000 lenders of equal size, 2,000,000 decisions", market, 10)
    market = read_hmda(browser_file(2_000_000, ".zip"))
    yield side_by_side("Scan 2,000 lenders of unequal size, 2,000,000 records", market, 10)
    yield side_by_side("Scan 20 lenders, 40,000 decisions", simulate_market(20, 2000, odds_ratio=1.8), 2)
