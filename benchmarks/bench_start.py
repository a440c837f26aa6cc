"""What compiling costs, once after installing."""

from tempfile import TemporaryDirectory

from benchmarks.harness import DATA, Process, compare

OWN_CACHE = "import os, sys; os.environ['NUMBA_CACHE_DIR'] = sys.argv.pop(1)\n"
JOBS = {
    "Import and train a first tree": ["from tree import TreeClassifier; TreeClassifier().fit([[1], [2]], [0, 1])"],
    "fairtree demo": ["from tree.cli import main; main()", "demo", "-o", DATA / "report.html"],
}


def run():
    for job, (code, *arguments) in JOBS.items():
        with TemporaryDirectory() as cache:
            process = Process(OWN_CACHE + code, cache, *arguments)
            yield compare(f"{job}, just after installing", process, repeats=1, note="Paid once.")
            yield compare(f"{job}, with the compiled code cached", process, repeats=2)
