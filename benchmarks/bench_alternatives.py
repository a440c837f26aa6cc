"""The frontier of fairer trees, beside fairlearn's reductions and pystreed's optimal fair trees.

Everyone searches the same 60% of the rows, with the same fields and depth and any approval rate, and is scored on the
other 40%. fairlearn's frontier is ExponentiatedGradient at as many bounds as we have targets, plus GridSearch.
ExponentiatedGradient's trees are a lottery, and are scored by their expected decisions. pystreed is run at depth 3
only, on up to eight cuts of each number, and is not timed.

We bound the ratio of approval rates and the peers bound their difference, so every tree is scored by both gaps.
"""

import time
import warnings
from dataclasses import replace
from hashlib import sha256

import numpy as np
import polars as pl
from fairlearn.reductions import DemographicParity, ExponentiatedGradient, GridSearch
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import DATA, SHARED, compare
from tree.alternatives import find_alternatives
from tree.classifier import TreeClassifier
from tree.controls import default_controls
from tree.hmda import BANDS
from tree.predict import approves
from tree.predictors import Node
from tree.records import read_hmda
from tree.tables import read_table

SPLITS = {"compas": 20}  # So small a table is at the mercy of one split
EQUAL_GAP = 0.005  # Gaps this close count as equal; their standard errors are 0.006 to 0.02


def tables():
    """Each table's name, fields, good outcomes and disadvantaged group."""
    compas = read_table(SHARED / "fairness/compas.csv")
    compas = compas.filter(pl.col("ethnicity").is_in(["Caucasian", "African_American"]))
    fields = compas.select("Number_of_Priors", "Age_Above_FourtyFive", "Age_Below_TwentyFive", "Misdemeanor")
    yield "compas", fields, compas["Two_yr_Recidivism"] == "no", compas["ethnicity"] != "Caucasian"
    adult = read_table(SHARED / "training/salaries_final.csv")
    fields = adult.select("Age", "Education", "Occupation", "Relationship")
    yield "salaries", fields, adult["Target"] == ">50K", adult["Sex"] == "Female"
    # Asian applicants are the one large group that this file's lenders approve less often than White applicants.
    hmda = read_hmda(SHARED / "hmda/browser_2021_ca_ny.zip")
    hmda = hmda.filter(pl.col("action") <= 3, pl.col("group").is_in(["White", "Asian"]))
    yield "HMDA 2021", hmda.select(default_controls(hmda.columns)), hmda["action"] != 3, hmda["group"] == "Asian"


def as_matrix(fields):
    """Bands in order, dummies for other labels, and missing values below all others."""
    fields = fields.with_columns(pl.col(name).to_physical() for name in fields.columns if name in BANDS)
    labels = [column.name for column in fields if not column.dtype.is_numeric()]
    return fields.to_dummies(labels).cast(pl.Float32).fill_null(-1e9).to_numpy()


def optimal_fair_trees(matrix, good, group, kept, gap):
    problem = sha256(b"".join(np.asarray(part).tobytes() for part in (matrix, good, group, kept, gap)))
    path = DATA / f"pystreed_{problem.hexdigest()[:16]}.npy"  # It can take minutes
    if not path.exists():
        from pystreed import STreeDGroupFairnessClassifier

        levels = np.arange(8) / 8
        cuts = [np.unique(np.quantile(column[~kept], levels, method="lower")) for column in matrix.T]
        flags = [column <= cut for column, own in zip(matrix.T, cuts, strict=True) for cut in own if cut < column.max()]
        binary, decisions = np.column_stack([group, *flags]).astype(int), []
        for share in (0.75, 0.5, 0.25):
            solver = STreeDGroupFairnessClassifier(max_depth=3, discrimination_limit=share * gap, time_limit=900)
            decisions.append(solver.fit(binary[~kept], good[~kept].astype(int)).predict(binary[kept]))
        np.save(path, np.array(decisions, dtype=float))
    return list(np.load(path))


def by_ratio(rates):
    return 1 - min(rates) / max(rates) if max(rates) else 0


GAPS = {"ratio": by_ratio, "difference": np.ptp}


def margins(ours, theirs, good, group, measure):
    """For each of their unbeaten trees: our best accuracy at no larger a gap, less theirs, and its standard error."""

    def gap(decisions):
        return measure([decisions[~group].mean(), decisions[group].mean()])

    def right(decisions):
        return np.where(good, decisions, 1 - decisions)

    found, best = [], 0
    for peer in sorted(theirs, key=gap):
        if right(peer).mean() > best:
            best = right(peer).mean()
            allowed = [tree for tree in ours if gap(tree) <= gap(peer) + EQUAL_GAP]
            if allowed:
                difference = right(max(allowed, key=lambda tree: right(tree).mean())) - right(peer)
                found.append((difference.mean(), difference.std() / np.sqrt(len(good))))
            else:
                found.append((np.nan, np.nan))
    return np.array(found)


def in_words(peer, by_split):
    """The mean lead and its 95% margin: across splits if there are several, otherwise across held-out rows."""
    leads, errors = np.array([np.nanmean(found, axis=0) for found in by_split]).T
    error = leads.std(ddof=1) / np.sqrt(len(leads)) if len(leads) > 1 else errors[0]
    missed = np.isnan(np.vstack(by_split)[:, 0])
    beyond = f" ({missed.sum()} of its {len(missed)} trees have a smaller gap than any of ours)" * int(missed.any())
    return f"{peer} {100 * leads.mean():+.1f} ± {196 * error:.1f}{beyond}"


def contest(fields, good, group, depth, seed):
    """Our job and fairlearn's on one split, and a function that compares what they found."""
    good, group, matrix = good.to_numpy(), group.to_numpy(), as_matrix(fields)
    table = fields.with_columns(good=good, side=np.where(group, "group", "reference"))
    settings = {"outcome": "good", "positive": True, "reference": "reference", "features": fields.columns, "seed": seed}
    kept = np.zeros(len(good), bool)
    kept[find_alternatives(Node("class", 1), table, "side", max_depth=1, **settings).held_out_rows] = True
    current = TreeClassifier(max_depth=depth, favourable=True).fit(fields.filter(~kept), good[~kept]).root_
    approved = approves(current, fields)
    gap = approved[~kept & ~group].mean() - approved[~kept & group].mean()
    answers, seconds = {}, {}

    def ours():
        return find_alternatives(current, table, "side", max_depth=depth, rate_tolerance=None, **settings)

    def fairlearn():
        learner, training = DecisionTreeClassifier(max_depth=depth, random_state=0), (matrix[~kept], good[~kept])
        # Its bound is on each group's distance from the overall rate.
        bounds = np.linspace(0.02, 1, 12) * gap * max(group.mean(), 1 - group.mean())
        lotteries = [ExponentiatedGradient(learner, DemographicParity(difference_bound=bound)) for bound in bounds]
        fitted = [lottery.fit(*training, sensitive_features=group[~kept]) for lottery in lotteries]
        answers["ExponentiatedGradient"] = [lottery._pmf_predict(matrix[kept])[:, 1] for lottery in fitted]
        start = time.perf_counter()
        grid = GridSearch(learner, DemographicParity(), grid_size=41, grid_limit=1.0)
        grid.fit(*training, sensitive_features=group[~kept])
        answers["GridSearch"] = [tree.predict(matrix[kept]) * 1.0 for tree in grid.predictors_]
        seconds["GridSearch"] = time.perf_counter() - start

    if depth == 3:
        answers["pystreed"] = optimal_fair_trees(matrix, good, group, kept, gap)
    trees = [approves(tree, fields.filter(kept)) * 1.0 for tree in ours().trees.values()]

    def leads():
        return {
            (gap, peer): margins(trees, theirs, good[kept], group[kept], measure)
            for gap, measure in GAPS.items()
            for peer, theirs in answers.items()
        }

    return ours, fairlearn, leads, seconds


def frontier(name, fields, good, group, depth):
    contests = [contest(fields, good, group, depth, seed) for seed in range(SPLITS.get(name, 1))]
    (ours, fairlearn, _, seconds), pooled = contests[0], {}
    for _, untimed, _, _ in contests[1:]:
        untimed()

    def within_noise(*_):
        by_split = [leads() for _, _, leads, _ in contests]
        pooled.update({key: [split[key] for split in by_split] for key in by_split[0]})
        means = [np.nanmean(np.vstack(found), axis=0) for found in pooled.values()]
        return all(lead > -1.96 * error for lead, error in means)  # The noise of one held-out sample

    job = f"find_alternatives, {name}, depth {depth}"
    result = compare(job, ours, {"fairlearn": fairlearn}, agree=within_noise, target=10, repeats=3)
    notes = [f"Lead in held-out accuracy, in points, over {len(contests)} split{'s' * (len(contests) > 1)}."]
    for gap in GAPS:
        leads = ", ".join(in_words(peer, found) for (measure, peer), found in pooled.items() if measure == gap)
        notes.append(f"At an equal {gap}: {leads}.")
    return replace(result, note=" ".join([*notes, f"GridSearch alone takes {seconds['GridSearch']:.2g} s."]))


def run(depth=3):
    warnings.simplefilter("ignore")
    for table in tables():
        yield frontier(*table, depth)
