"""Run benchmarks and keep their figures: `python -m benchmarks [TOPIC ...]`, on Linux.

A topic is a file `bench_TOPIC.py` whose `run()` yields `Result`s. Its figures go to `results/TOPIC.json`.
"""

import json
import subprocess
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.harness import DATA

HERE = Path(__file__).parent


def run_topic(topic: str) -> None:
    results = []
    for result in import_module(f"benchmarks.bench_{topic}").run():
        peers = "".join(f", {name} {seconds:.3g} s" for name, seconds in result.peers.items())
        ratio = f": {result.ratio:.3g}x (target {result.target})" if result.peers else ""
        print(
            f"{result.job}: {result.seconds:.3g} s, {result.megabytes:.0f} MB{peers}{ratio} {result.note}", flush=True
        )
        results.append(asdict(result))
    rounded = json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.4g}"))
    (HERE / "results" / f"{topic}.json").write_text(json.dumps(rounded, indent=1) + "\n")


def main(topics: list[str]) -> None:
    DATA.mkdir(exist_ok=True)
    if len(topics) == 1:
        return run_topic(*topics)
    for topic in topics or sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")):
        # A process for each, or a limit on threads that one topic's peer leaves behind would slow another's.
        subprocess.run([sys.executable, "-m", "benchmarks", topic], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
