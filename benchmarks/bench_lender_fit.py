"""One logistic fit with standard errors, against glum and statsmodels. Needs `uv pip install glum`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor

from benchmarks.harness import Result, compare
from tree.controls import control_terms
from tree.gaps import adjusted_gaps
from tree.logistic import fit_logistic
from tree.simulations import BLACK, simulate_market


def with_glum(outcome, table):
    model = GeneralizedLinearRegressor(family="binomial", alpha=0, drop_first=True).fit(table, outcome)
    covariance = model.covariance_matrix(table, outcome, robust=False, expected_information=True, dispersion=1)
    return model.coef_, np.sqrt(np.diag(covariance))[1:]


def with_statsmodels(outcome, matrix):
    fit = sm.Logit(outcome, matrix, check_rank=False).fit(disp=False)
    return fit.params[1:], fit.bse[1:]


def with_ours(outcome, numbers, codes=None):
    fit = fit_logistic(outcome, numbers, codes)
    return fit.coefficients, fit.errors


def agree(ours, theirs):
    """Firth's penalty moves an estimate by a small part of its error."""
    count = len(ours[0])
    estimates, errors = theirs[0][:count], theirs[1][:count]
    return (abs(ours[0] - estimates) < 0.1 * errors).all() and np.allclose(ours[1], errors, rtol=0.01)


def numeric(rows: int, order: str, target: float) -> Result:
    random = np.random.default_rng(0)
    numbers = np.asarray(random.normal(size=(30, rows)).T, order=order)
    outcome = (random.logistic(size=rows) < numbers @ random.normal(0, 0.2, 30) - 1.7).astype(float)
    matrix = sm.add_constant(numbers)
    return compare(
        f"Fit {rows:,} rows by 30 numeric terms, stored by {'column' if order == 'F' else 'row'}",
        lambda: with_ours(outcome, numbers),
        {"glum": lambda: with_glum(outcome, numbers), "statsmodels": lambda: with_statsmodels(outcome, matrix)},
        agree=agree,
        target=target,
        repeats=2,
    )


def lending(rows: int) -> Result:
    controls = ["income", "debt_to_income", "loan_type", "purpose", "lien", "occupancy"]
    market = simulate_market(1, rows, odds_ratio=1.8).filter(pl.col("group") != "Free Form Text Only")
    numbers, codes = control_terms(market, controls)
    others = [group for group in market["group"].unique().sort() if group not in ("White", BLACK)]
    table = pd.DataFrame({"group": pd.Categorical(market["group"].to_list(), ["White", BLACK, *others])})
    table = table.assign(slope=numbers[:, 0], **{name: pd.Categorical(codes[:, n]) for n, name in enumerate(controls)})
    outcome = (market["action"] == 3).to_numpy().astype(float)
    terms = 1 + sum(table[name].nunique() - 1 for name in ("group", *controls))

    def ours():
        black = adjusted_gaps(market, controls=controls).filter(group=BLACK)
        return black["odds_ratio"].log().to_numpy(), black["log_error"].to_numpy()

    return compare(
        f"adjusted_gaps, {rows:,} rows by {terms} terms",
        ours,
        {"glum": lambda: with_glum(outcome, table)},
        agree=agree,
        note="Ours includes coding the controls; glum is given them as categories",
    )


def run() -> Iterator[Result]:
    yield numeric(1_000_000, "F", 2)
    yield numeric(1_000_000, "C", 2)
    yield numeric(20_000, "F", 2)
    yield lending(1_000_000)
