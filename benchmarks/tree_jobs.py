"""One tree-training job, timed beside its peers."""

import lightgbm
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Result, compare
from tree.classifier import TreeClassifier


def fit_beside(peer: str, job: str, table: tuple, depth: int | None, target: float = 2, repeats: int = 3) -> Result:
    """From frame to fitted tree. The trees must be as accurate as each other on the first of their rows."""
    X, y = table

    def one_lightgbm_tree():
        # Starting from 0 at a learning rate of 1, its one tree is a regression on the labels: Gini, on binned values.
        settings = {"objective": "l2", "learning_rate": 1, "boost_from_average": False, "min_data_in_leaf": 1}
        settings |= {"max_depth": depth, "num_leaves": 2**depth, "force_col_wise": True, "verbose": -1}
        return lightgbm.train(settings, lightgbm.Dataset(X, y), num_boost_round=1, keep_training_booster=True)

    def accuracy(model) -> float:
        return ((model.predict(X[:200_000]) > 0.5) == y[:200_000]).mean()

    peers = {
        "scikit-learn": lambda: DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y),
        "LightGBM": one_lightgbm_tree,
    }
    TreeClassifier(max_depth=1).fit(X[:100], y[:100])  # Loads the compiled loops, which are timed in `start`
    return compare(
        job,
        lambda: TreeClassifier(max_depth=depth).fit(X, y),
        {peer: peers[peer]},
        agree=lambda ours, theirs: abs(accuracy(ours) - accuracy(theirs)) < 0.005,
        target=target,
        repeats=repeats,
        note=f"The input is {X.memory_usage().sum() / 2**20:,.0f} MB." if len(X) > 100_000 else "",
    )
