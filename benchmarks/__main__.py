"""Run benchmarks and keep their figures: `python -m benchmarks [TOPIC ...]`, on Linux.

A topic is a file `bench_TOPIC.py` whose `run()` yields `Result`s. Its figures go to `results/TOPIC.json`.
"""

import json
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.harness import DATA

HERE = Path(__file__).parent


def main(topics: list[str]) -> None:
    DATA.mkdir(exist_ok=True)
    for topic in topics or sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")):
        results = []
        for result in import_module(f"benchmarks.bench_{topic}").run():
            peers = "".join(f", {name} {seconds:.3g} s" for name, seconds in result.peers.items())
            ratio = f": {result.ratio:.3g}x (target {result.target})" if result.peers else ""
            print(f"{result.job}: {result.seconds:.3g} s, {result.megabytes:.0f} MB{peers}{ratio} {result.note}")
            results.append(asdict(result))
        rounded = json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.4g}"))
        (HERE / "results").mkdir(exist_ok=True)
        (HERE / "results" / f"{topic}.json").write_text(json.dumps(rounded, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
