"""Training until every leaf is pure."""

from benchmarks.tree_data import lending_like
from benchmarks.tree_jobs import fit_beside


def run():
    yield fit_beside(
        "scikit-learn", "Train with no depth limit on 2 million lending-like rows", lending_like(2_000_000), None, 3, 2
    )
