"""Time our code beside its peers in one run, and check that the answers agree."""

import gc
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"  # Generated inputs, kept between runs and out of git
SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
SLOW_SECONDS = 4  # A call that takes this long is timed once
LEAST_SECONDS = 1  # Quick jobs are repeated for this long


@dataclass(frozen=True)
class Result:
    """One job's timings. The ratio is the fastest peer's time over ours."""

    job: str
    seconds: float
    first_seconds: float  # The first call, with imports and any compilation
    megabytes: float | None  # Peak memory: of the whole process for a `Process`, otherwise what the call added
    peers: dict[str, float]
    target: float  # The ratio that we aim for
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return min(self.peers.values()) / self.seconds if self.peers else None


class Process:
    """A job that is Python code in a new process, so that start-up is timed too. Calling it gives what it printed."""

    def __init__(self, code: str, *arguments: object) -> None:
        report = "import atexit, sys; atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()))\n"
        self.command = [sys.executable, "-c", report + code, *map(str, arguments)]
        self.megabytes: float | None = None

    def __call__(self) -> str:
        done = subprocess.run(self.command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        self.megabytes = _megabytes(done.stderr, "VmHWM")
        return done.stdout


def fairtree(*arguments: object) -> Process:
    """The command, as a job."""
    return Process("from tree.cli import main; main()", *arguments)


def _megabytes(status: str, key: str) -> float:
    return int(re.findall(rf"{key}:\s+(\d+) kB", status)[-1]) / 1024


def _timed(job: Callable[[], Any]) -> tuple[Any, float]:
    gc.collect()
    start = time.perf_counter()
    answer = job()
    return answer, time.perf_counter() - start


def compare(
    job: str,
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any]] | None = None,
    *,
    agree: Callable[[Any, Any], bool] = lambda ours, theirs: ours == theirs,
    target: float = 2,
    repeats: int = 5,
    note: str = "",
) -> Result:
    """The best time of each side, in at least `repeats` calls. A peer that does not `agree` with us stops the run."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak memory
    before = _megabytes(Path("/proc/self/status").read_text(), "VmRSS")
    answer, first = _timed(ours)
    added = _megabytes(Path("/proc/self/status").read_text(), "VmHWM") - before
    times = {ours: [first]}
    for name, peer in (peers or {}).items():
        theirs, seconds = _timed(peer)
        if not agree(answer, theirs):
            raise AssertionError(f"{job}: {name} gives {theirs}, and we give {answer}")
        times[peer] = [seconds]
    # The sides take turns, so that a busy spell, or an engine that is still warming up, favours neither.
    quick, rounds, start = [side for side in times if times[side][0] < SLOW_SECONDS], 1, time.perf_counter()
    while quick and (rounds < repeats or (repeats > 1 and time.perf_counter() - start < LEAST_SECONDS)):
        for side in quick:
            times[side].append(_timed(side)[1])
        rounds += 1
    best = {name: min(times[peer]) for name, peer in (peers or {}).items()}
    return Result(job, min(times[ours]), first, getattr(ours, "megabytes", max(added, 0)), best, target, note)
