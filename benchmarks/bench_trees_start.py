"""What the first tree costs: once to compile after installing, and then in each new process."""

from tempfile import TemporaryDirectory

from benchmarks.harness import Process, compare

FIRST_TREE = """
import os, sys
os.environ["NUMBA_CACHE_DIR"] = sys.argv[1]
from tree.classifier import TreeClassifier
print(TreeClassifier().fit([[1], [2]], [0, 1]).predict([[2]]))
"""


def run():
    with TemporaryDirectory() as cache:
        yield compare(
            "Import, compile and train a first tree", Process(FIRST_TREE, cache), repeats=1, note="Paid once."
        )
        yield compare("Import and train a first tree, with the compiled code cached", Process(FIRST_TREE, cache))
