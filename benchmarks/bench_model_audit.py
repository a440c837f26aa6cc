"""The flip test, approval rates and proxies, beside the pandas and scikit-learn code that they replace."""

from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks import tree_peers
from benchmarks.harness import compare
from benchmarks.tree_data import with_race
from tree import approval_rates, find_alternatives, find_proxies, flip_test, from_sklearn

PEER = "pandas and scikit-learn"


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


def run():
    table, race, approved = with_race(2_000_000)
    learner = DecisionTreeClassifier(max_depth=8, random_state=0).fit(table[:50_000], approved[:50_000])
    root = from_sklearn(learner, favourable=1)
    for rows in (1_000, 200_000, 2_000_000):
        yield from jobs(f"a tree, {rows:,} rows", root, learner, table[:rows], race[:rows])
    yield from jobs("a scikit-learn model, 200,000 rows", learner, learner, table[:200_000], race[:200_000])
    for rows in (5_000, 50_000, 500_000):
        book = table[:rows].assign(race=race[:rows], repaid=approved[:rows])
        yield compare(
            f"find_alternatives at its defaults, {rows:,} rows",
            partial(find_alternatives, root, book, outcome="repaid"),
            repeats=2,
            note="It searches 60% of the rows, and at most 50,000.",
        )
