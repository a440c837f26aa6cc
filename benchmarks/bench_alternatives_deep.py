"""The frontier of fairer trees again, at depth 6."""

from benchmarks import bench_alternatives


def run():
    return bench_alternatives.run(depth=6)
