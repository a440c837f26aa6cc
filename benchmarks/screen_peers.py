"""The pandas, SciPy and statsmodels code that an analyst would write for the lender screens."""

import numpy as np
import pandas as pd
import polars as pl
from scipy.spatial import KDTree
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportion_confint

from benchmarks.plain_gaps import cfpb_tests

BLACK = "Black or African American"


def pair_counts(loans: pd.DataFrame, same: list[str]) -> list[int]:
    """Pairs within the reference group, forward and reversed. Each box of matches is a ball in the maximum norm."""
    money = np.log(loans[["income", "amount"]].to_numpy()) * [-1, 1] / np.log(1.25)
    risks = np.column_stack([money, loans["loan_to_value"] / 10, 10 * loans.groupby(same, dropna=False).ngroup()])
    denied, white = (loans["action"] == 3).to_numpy(), (loans["group"] == "White").to_numpy()
    counts = []
    for asking, pool in ((white, white), (~white, white), (white, ~white)):
        points = risks[pool & ~denied]
        boxes = KDTree(points).query_ball_point(risks[asking & denied] + 0.5, 0.5 + 1e-9, p=np.inf, workers=-1)
        distance = points.sum(axis=1)
        counts.append(sum(len(np.argsort(distance[box])[:3]) for box in boxes))
    return counts


def peer_shares(loans: pd.DataFrame) -> pd.Series:
    """Each lender's peers' share of applications in minority tracts, weighted to its own markets."""
    rows = loans[loans["action"] <= 5]
    percent, keys = rows["tract_minority_percent"], ["place", "loan_type", "purpose"]
    rows = rows.assign(place=rows["metro"].fillna(rows["county"]), located=percent.notna(), minority=percent > 50)
    sums = {"size": ("located", "size"), "located": ("located", "sum"), "minority": ("minority", "sum")}
    cells = rows.groupby([*keys, "lender"], observed=True).agg(**sums).reset_index()
    totals = []
    for _, market in cells.groupby(keys, observed=True):
        market = market.sort_values("size")
        size, counts = market["size"].to_numpy(), market[["located", "minority"]].to_numpy()
        running = np.vstack([[0, 0], counts.cumsum(axis=0)])
        around = running[size.searchsorted(2 * size, "right")] - running[size.searchsorted(size / 2)] - counts
        totals.append(market.assign(peers=around[:, 0], peer_minority=around[:, 1]))
    compared = pd.concat(totals).query("located > 0 and peers > 0")
    compared["expected"] = compared["located"] * compared["peer_minority"] / compared["peers"]
    lenders = compared.groupby("lender")[["expected", "located"]].sum()
    return lenders["expected"] / lenders["located"]


def pooled_odds_ratios(loans: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """Each group's Mantel-Haenszel odds ratio and the low end of its interval."""
    rows = loans[loans["action"] <= 3]
    lenders, names = rows["lender"].factorize()
    groups, ratios = list(rows["group"].cat.categories), {}
    cells = (2 * rows["group"].cat.codes.astype(int) + (rows["action"] != 3)) * len(names) + lenders
    cube = np.bincount(cells, minlength=2 * len(groups) * len(names)).reshape(len(groups), 2, -1).astype(float)
    for place, group in enumerate(groups):
        tables = cube[[place, groups.index("White")]]
        if group != "White" and tables[0].any():
            pooled = StratifiedTable(tables[..., tables.any(axis=(0, 1))])
            ratios[group] = pooled.oddsratio_pooled, pooled.oddsratio_pooled_confint()[0]
    return ratios


def reason_shares(loans: pd.DataFrame) -> pd.DataFrame:
    """The share of each group's denials that cite each reason, with its interval."""
    denied = loans[loans["action"] == 3]
    slots = denied.filter(like="denial_reason")
    reasons = slots.iloc[:, 0].cat.categories
    cites = pd.DataFrame({reason: (slots == reason).any(axis=1) for reason in reasons}).groupby(denied["group"])
    cited, sizes = cites.sum().stack(), cites.count().stack()
    low, high = proportion_confint(cited, sizes, method="wilson")
    return pd.DataFrame({"share": cited / sizes, "low": low, "high": high})


def pandas_population(loans: pd.DataFrame) -> tuple[float, list[int]]:
    """The amount lent in the CFPB's population, and the rows that each step took from each group."""
    alive, groups, removed = np.ones(len(loans), bool), loans["group"].cat.codes.to_numpy(), []
    for test in cfpb_tests(loans):
        removed += list(np.bincount(groups[alive & ~test.to_numpy()]))
        alive &= test.to_numpy()
    return loans[alive]["amount"].sum(), sorted(filter(None, removed))


def polars_population(loans: pl.DataFrame) -> tuple[float, list[int]]:
    flags = ["business_purpose", "reverse_mortgage", "interest_only", "negative_amortization", "balloon"]
    tests = [
        pl.col("action") <= 3,
        pl.col("occupancy").eq_missing("Principal residence"),
        pl.col("dwelling").eq_missing("Site-built"),
        *((pl.col(flag) == "No").fill_null(True) for flag in flags),
        pl.col("lien").eq_missing("First lien") | pl.col("open_end").eq_missing("Yes"),
    ]
    failed = loans.select("group", step=pl.coalesce(pl.when(~test).then(step) for step, test in enumerate(tests)))
    removed = failed.drop_nulls("step").group_by("step", "group").len()["len"]
    return loans.filter(failed["step"].is_null())["amount"].sum(), sorted(removed)
