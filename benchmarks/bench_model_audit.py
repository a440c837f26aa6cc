"""The flip test, approval rates, proxies and alternatives, beside the plain code that they replace."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks import plain_alternatives, tree_peers
from benchmarks.harness import DATA, SHARED, Process, compare, fairtree
from benchmarks.tree_data import with_race
from tree import approval_rates, find_alternatives, find_proxies, flip_test, from_sklearn

PEER = "pandas and scikit-learn"
ONE_MODEL = "The peer is ExponentiatedGradient, which gives one lottery of trees where we give a frontier."


def jobs(name, model, learner, table, race):
    dummies = [column for column in table if column.startswith("race_")]
    fields = [column for column in table if column not in dummies]
    labelled = table.assign(race=race)
    options = {"repeats": 3 if len(table) > 10_000 else 15}
    yield compare(
        f"flip_test of {name}",
        lambda: flip_test(model, table, "race", favourable=1).affected,
        {PEER: partial(tree_peers.flips, learner, table, dummies)},
        **options,
    )
    yield compare(
        f"approval_rates of {name}",
        lambda: dict(approval_rates(model, labelled, favourable=1).select("race", "rate").rows()),
        {PEER: partial(tree_peers.rates, learner, table, race)},
        agree=lambda ours, theirs: np.allclose([ours[group] for group in theirs], list(theirs.values())),
        note="The peer gives no ratios or intervals.",
        **options,
    )
    yield compare(
        f"find_proxies of {name}",
        lambda: find_proxies(model, labelled, favourable=1).flagged[0],
        {PEER: partial(tree_peers.proxies, learner, table, race, fields)},
        note="Both name the planted proxy. The peer gives no intervals or splits.",
        **options,
    )


def as_good(frontier, accuracy, ratio):
    """Whether one of our trees is as accurate and as fair as the peer's model, within the noise of held-out rows."""
    return any(row["accuracy"] > accuracy - 0.02 and row["impact_ratio"] > min(ratio, 1) - 0.05 for row in frontier)


def at_defaults(root, book):
    ours, held_out = partial(find_alternatives, root, book, outcome="repaid"), np.zeros(len(book), bool)
    found, race = ours(), book["race"].cat
    held_out[found.held_out_rows] = True
    problem = book[found.features].to_numpy(np.float32), book["repaid"].to_numpy(), race.codes.to_numpy(), held_out
    return compare(
        f"find_alternatives at its defaults, {len(book):,} rows",
        ours,
        {"fairlearn": partial(plain_alternatives.fair_lottery, *problem, 6, race.categories.get_loc("White"))},
        agree=lambda ours, theirs: as_good(ours.frontier.to_dicts(), *theirs),
        repeats=2,
        note=f"Both search 60% of the rows, and at most 50,000. {ONE_MODEL}",
    )


def command():
    loans, saved = SHARED / "course" / "loans.zip", DATA / "alternatives.json"
    ours = fairtree("alternatives", loans, "--model", SHARED / "course" / "trees.zip" / "good.csv", "--json", saved)
    ours()  # Fills Numba's cache

    def same_applications(_, printed):
        """The peer does not hold the approval rate still, which buys accuracy, so only the ratios are compared."""
        found, (applications, _, ratio) = json.loads(saved.read_text()), map(float, printed.split())
        return found["searched"] + found["held_out"] == applications and as_good(found["frontier"], 0, ratio)

    return compare(
        "fairtree alternatives, 23,580 records, whole process",
        ours,
        {"fairlearn script": Process(Path(plain_alternatives.__file__).read_text(), loans)},
        agree=same_applications,
        repeats=2,
        note=ONE_MODEL,
    )


def run():
    table, race, approved = with_race(2_000_000)
    learner = DecisionTreeClassifier(max_depth=8, random_state=0).fit(table[:50_000], approved[:50_000])
    root = from_sklearn(learner, favourable=1)
    for rows in (1_000, 200_000, 2_000_000):
        yield from jobs(f"a tree, {rows:,} rows", root, learner, table[:rows], race[:rows])
    yield from jobs("a scikit-learn model, 200,000 rows", learner, learner, table[:200_000], race[:200_000])
    for rows in (5_000, 50_000, 500_000):
        yield at_defaults(root, table[:rows].assign(race=race[:rows], repaid=approved[:rows]))
    yield command()
