"""Training where no value repeats, so that nothing can be counted and every node must sort."""

from benchmarks.tree_data import distinct_floats
from benchmarks.tree_jobs import fit_beside


def run():
    yield fit_beside(
        "scikit-learn", "Train to depth 8 on 2 million all-distinct rows", distinct_floats(2_000_000), 8, 3
    )
    yield fit_beside(
        "scikit-learn", "Train with no depth limit on 500,000 all-distinct rows", distinct_floats(500_000), None, 3, 2
    )
