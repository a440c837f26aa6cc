"""The lender screens other than the adjusted gap, on synthetic records."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

import tree
from benchmarks import plain_audit, plain_gaps, screen_peers
from benchmarks.gap_checks import FIT_NOTE, one_thread, same_gaps
from benchmarks.harness import Result, compare
from benchmarks.inputs import browser_file
from benchmarks.screen_peers import BLACK
from tree.controls import control_terms, default_controls
from tree.market import lender_identity
from tree.outcomes import REASON_COLUMNS
from tree.simulations import simulate_market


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
    return list(tree.pricing_gaps(loans, controls=controls).filter(group=BLACK).select("gap", "low").row(0))


def pairs(loans: pl.DataFrame, *, with_peer: bool) -> Result:
    """One lender is the hardest case: everyone could match anyone."""
    same, factors = ["purpose", "loan_type", "lien", "occupancy"], ["income", "amount", "loan_to_value"]
    rows = loans.filter(pl.col("action") <= 3, pl.col("group").is_in(["White", BLACK]), pl.col("income") > 0)
    rows = rows.select("action", "group", *same, *factors).drop_nulls()

    def ours() -> list[int]:
        summary = tree.matched_pairs(rows).summary
        return [*summary["pairs"], summary["reversed_pairs"][1]]

    peers = {"SciPy's k-d tree": partial(screen_peers.pair_counts, rows.to_pandas(), same)} if with_peer else {}
    return compare(f"matched_pairs, {len(rows):,} decisions of one lender", ours, peers, repeats=3)


def counted(loans: pl.DataFrame) -> Iterator[Result]:
    places = ["lender", "action", "metro", "county", "loan_type", "purpose", "tract_minority_percent"]
    table = loans[*places, "group", *REASON_COLUMNS].to_pandas()
    timed, size = partial(compare, repeats=3), f"{len(loans):,} rows"
    yield timed(
        f"redlining for each of {loans['lender'].n_unique():,} lenders, {size}",
        lambda: tree.redlining(loans[places]).drop_nulls("peer_share"),
        {"pandas": partial(screen_peers.peer_shares, table)},
        agree=lambda ours, theirs: np.allclose(ours["peer_share"], theirs[ours["lender"].to_list()]),
        note="The peer gives no intervals.",
    )
    yield timed(
        f"mantel_haenszel, {size}",
        lambda: tree.mantel_haenszel(loans).filter(group=BLACK).select("odds_ratio", "low").row(0),
        {"pandas and statsmodels": lambda: screen_peers.pooled_odds_ratios(table)[BLACK]},
        agree=np.allclose,
    )
    yield timed(
        f"denial_reasons, {size}",
        lambda: tree.denial_reasons(loans).filter(group=BLACK, reason="Collateral")["share", "low", "high"].row(0),
        {"pandas and statsmodels": lambda: screen_peers.reason_shares(table).loc[(BLACK, "Collateral")]},
        agree=np.allclose,
    )


def by_hand(peer: Callable[..., pd.DataFrame], table: pd.DataFrame) -> dict[str, Callable[[], object]]:
    """Whether BLAS's threads help depends on the size, so both are timed."""
    return {"pandas and NumPy": partial(peer, table), "the same with one BLAS thread": one_thread(peer, table)}


def fitted(loans: pl.DataFrame) -> Iterator[Result]:
    table, size = loans.to_pandas(), f"{len(loans):,} rows of {loans['lender'].n_unique():,} lenders"
    timed = partial(compare, repeats=2, note=FIT_NOTE)
    yield timed(
        f"withdrawal_gaps, {size}",
        lambda: tree.withdrawal_gaps(loans),
        by_hand(plain_gaps.withdrawals, table),
        agree=partial(same_gaps, keys=["outcome"]),
    )
    lender = lender_identity(2)[0]
    yield timed(
        f"peer_gaps, {size}",
        lambda: tree.peer_gaps(loans, lender),
        {"pandas and NumPy": one_thread(plain_gaps.peer_gaps, table, lender)},
        agree=partial(same_gaps, also={"peer_odds_ratio": 0.01, "peer_low": 0.01}),
    )


def same_steps(ours: pl.DataFrame, theirs: pd.DataFrame) -> bool:
    """The peer takes each tiny stratum's denial rate at its word, which shrinks its ratio of rates within counties."""
    county = "+ within each county"
    rest = ours.remove(step=county), theirs[theirs["step"] != county]
    return same_gaps(ours, theirs, ["step"], {"score_gap": 0.02}) and same_gaps(
        *rest, ["step"], {"ratio": 0.05, "e_value": 0.2}
    )


def robust(loans: pl.DataFrame) -> Result:
    return compare(
        f"robustness and unseen_factor, {len(loans):,} rows of {loans['lender'].n_unique():,} lenders",
        lambda: tree.unseen_factor(tree.robustness(loans)),
        by_hand(plain_gaps.robustness, loans.to_pandas()),
        agree=same_steps,
        repeats=2,
        note=FIT_NOTE,
    )


def selected(loans: pl.DataFrame) -> Result:
    def ours() -> tuple[float, list[int]]:
        found = tree.select(loans, tree.Selection(population="cfpb"))
        return found.rows["amount"].sum(), sorted(found.removed_by_group["removed"])

    return compare(
        f"select the CFPB's population, {len(loans):,} rows of {loans.width} columns",
        ours,
        {
            "pandas": partial(screen_peers.pandas_population, loans.to_pandas()),
            "Polars": partial(screen_peers.polars_population, loans),
        },
        repeats=3,
        note="Each side counts the rows that each step takes from each group.",
    )


def funnel(market: pl.DataFrame) -> Result:
    scan = tree.scan_lenders(market)

    def drawn(plot: Callable[..., Figure], table: object) -> np.ndarray:
        figure = plot(table, BLACK)
        figure.savefig(BytesIO(), format="png", dpi=150)
        return np.vstack([dots.get_offsets() for dots in figure.axes[0].collections if type(dots) is PathCollection])

    return compare(
        f"funnel_plot of {market['lender'].n_unique():,} lenders, saved as PNG",
        partial(drawn, tree.funnel_plot, scan),
        {"matplotlib": partial(drawn, plain_audit.funnel, scan.to_pandas())},
        agree=np.allclose,
        note="Nearly all of either side's time is matplotlib's drawing.",
    )


def run() -> Iterator[Result]:
    loans = tree.read_hmda(browser_file(2_000_000, ".zip"))
    for rows in (20_000, 200_000, 2_000_000):
        yield pairs(loans[:rows], with_peer=rows <= 200_000)  # The peer lists whole boxes, and grows as the square
    controls = default_controls(loans.columns)
    spreads = loans["action", "lender", "group", "rate_spread", *controls]
    for rows in (20_000, 1_000_000):
        yield compare(
            f"pricing_gaps for the rate spread, {rows:,} rows",
            lambda n=rows: our_gap(spreads[:n], controls),
            {"statsmodels": lambda n=rows: statsmodels_gap(spreads[:n], controls)},
            agree=lambda ours, theirs: abs(ours[0] - theirs[0]) < 1e-6 and abs(ours[1] - theirs[1]) < 0.005,
            note="The peer's errors are HC1, which are cheaper than our HC3.",
        )
    for rows in (20_000, 2_000_000):
        yield from counted(loans[:rows])
    few = tree.sample_hmda(10_000, seed=0, lenders=10)
    for small_or_large in (few, loans[:500_000]):
        yield from fitted(small_or_large)
    yield from map(robust, (few, loans[:100_000]))
    yield from map(selected, (few, loans[:1_000_000]))
    yield from (funnel(simulate_market(lenders, 500, odds_ratio=1.3)) for lenders in (20, 2000))
