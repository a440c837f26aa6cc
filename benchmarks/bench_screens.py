"""Matched pairs, pricing and redlining on synthetic records."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm

from benchmarks.harness import Result, compare
from benchmarks.inputs import browser_file
from tree.controls import control_terms, default_controls
from tree.pairs import matched_pairs, pair_columns
from tree.pricing import pricing_gaps
from tree.records import available_columns, read_hmda
from tree.tracts import redlining

BLACK = "Black or African American"


def statsmodels_gap(loans: pl.DataFrame, controls: list[str]) -> list[float]:
    """The same regression, with the lenders' means taken out first so that they need no columns."""
    loans = loans.filter(pl.col("rate_spread").is_not_null(), action=1)
    numbers, codes = control_terms(loans, controls)
    levels = [column[:, None] == np.unique(column)[1:] for column in codes.T]
    others = [group for group in loans["group"].unique() if group not in (BLACK, "White")]
    groups = [(loans["group"] == group).to_numpy() for group in (BLACK, *others)]
    table = pd.DataFrame(np.column_stack([loans["rate_spread"].to_numpy(), *groups, numbers, *levels]))
    table = (table - table.groupby(loans["lender"].rank("dense").to_numpy()).transform("mean")).to_numpy()
    fit = sm.OLS(table[:, 0], table[:, 1:]).fit(cov_type="HC1")
    return [fit.params[0], fit.conf_int()[0, 0]]


def our_gap(loans: pl.DataFrame, controls: list[str]) -> list[float]:
    return list(pricing_gaps(loans, controls=controls).filter(group=BLACK).select("gap", "low").row(0))


def run() -> Iterator[Result]:
    path = browser_file(2_000_000, ".zip")
    columns = pair_columns(available_columns(path))
    loans = read_hmda(path, [*columns, "action", "group", "rate_spread", "metro", "county", "tract_minority_percent"])
    one_lender = loans.with_columns(lender=pl.lit("SYNTHETIC"))  # The hardest case: everyone could match anyone
    for rows in (20_000, 200_000, 2_000_000):
        yield compare(f"matched_pairs, {rows:,} rows of one lender", lambda n=rows: matched_pairs(one_lender[:n]))
    controls = default_controls(columns)
    for rows in (20_000, 1_000_000):
        yield compare(
            f"pricing_gaps for the rate spread, {rows:,} rows",
            lambda n=rows: our_gap(loans[:n], controls),
            {"statsmodels": lambda n=rows: statsmodels_gap(loans[:n], controls)},
            agree=lambda ours, theirs: abs(ours[0] - theirs[0]) < 1e-6 and abs(ours[1] - theirs[1]) < 0.005,
            target=2,
            note="The peer's errors are HC1, which are cheaper than our HC3.",
        )
    yield compare("redlining for each of 2,000 lenders, 2,000,000 rows", lambda: redlining(loans))
