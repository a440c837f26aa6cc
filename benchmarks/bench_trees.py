"""Training and prediction on lending-like rows."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import compare
from benchmarks.tree_data import lending_like
from benchmarks.tree_jobs import fit_beside
from tree.importing import from_sklearn


def run():
    X, y = large = lending_like(2_000_000)
    yield fit_beside("scikit-learn", "Train to depth 8 on 2 million lending-like rows", large, 8, target=30, repeats=5)
    yield fit_beside(
        "LightGBM", "Train to depth 8 on 2 million lending-like rows, beside one binned tree", large, 8, 3, repeats=5
    )
    for depth in (3, 8, None):
        job = f"Train {f'to depth {depth}' if depth else 'with no depth limit'} on 1,000 rows"
        yield fit_beside("scikit-learn", job, lending_like(1_000), depth, repeats=15)
    for depth, rows in [(8, 2_000_000), (None, 2_000_000), (8, 100_000), (8, 1_000)]:
        theirs = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X[:100_000], y[:100_000])
        ours, table = from_sklearn(theirs), X[:rows]
        yield compare(
            f"predict_many on {rows:,} rows, with {theirs.tree_.node_count:,} nodes",
            lambda ours=ours, table=table: ours.predict_many(table),
            {"scikit-learn": lambda theirs=theirs, table=table: theirs.predict(table)},
            agree=np.array_equal,
            target=3,
            repeats=7,
        )
