"""Counting and converting beside the peers, in this process and as whole processes."""

import re
from ast import literal_eval
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.count_peers import LIBRARIES, Tally, polars_convert
from benchmarks.harness import DATA, Process, Result, compare, fairtree
from tree import denial_rates


def _script(function: Callable, *arguments: object) -> Process:
    name = function.__name__
    return Process(f"import sys; from {function.__module__} import {name}; print({name}(*sys.argv[1:]))", *arguments)


def _printed(table: str) -> Tally:
    rows = re.findall(r"^(\S.*?)  +([\d,]+) +([\d,]+) ", table, flags=re.MULTILINE)
    return {group: (int(decided.replace(",", "")), int(denied.replace(",", ""))) for group, decided, denied in rows}


def time_denial_rates(job: str, path: Path, by: str, heading: str, **options: float) -> Result:
    def ours() -> Tally:
        return {group: (decided, denied) for group, decided, denied, *_ in denial_rates(path, by).rows()}

    peers = {name: partial(count, str(path), heading) for name, count in LIBRARIES.items()}
    return compare(f"denial_rates, {job}", ours, peers, **options)


def time_rates_command(job: str, path: Path, heading: str, peers: dict[str, Callable], repeats: int) -> Result:
    return compare(
        f"fairtree rates, {job}",
        fairtree("rates", path, "--by", "race"),
        {name: _script(count, path, heading) for name, count in peers.items()},
        agree=lambda ours, theirs: _printed(ours) == literal_eval(theirs),
        repeats=repeats,
        note="The peers only count.",
    )


def time_convert_command(job: str, path: Path, repeats: int) -> Result:
    return compare(
        f"fairtree convert, {job}",
        fairtree("convert", path, "-o", DATA / "converted.parquet"),
        {"Polars": _script(polars_convert, path, DATA / "raw.parquet")},
        agree=lambda ours, rows: ours.startswith(f"Wrote {int(rows):,} "),
        repeats=repeats,
        note="Polars saves the raw codes, and neither decodes nor checks them.",
    )
