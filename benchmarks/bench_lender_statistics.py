"""The lender audit's simulations, at a larger size. Each note is a finding, and a broken promise stops the run."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl
from scipy.stats import binomtest

from benchmarks.harness import SHARED, Result, compare
from tree.gaps import adjusted_gaps
from tree.hmda import DECIDED
from tree.records import read_hmda
from tree.simulations import BLACK, coverage, shuffled_scans, simulate_market


def finding(job: str, simulation: Callable[[], str]) -> Result:
    notes = []
    return replace(compare(job, lambda: notes.append(simulation()), repeats=1), note=notes[0])


def planted(lenders: int, size: int, odds_ratio: float, base_rate: float) -> Result:
    def simulation() -> str:
        found = coverage(simulate_market(lenders, size, odds_ratio=odds_ratio, base_rate=base_rate, seed=1), odds_ratio)
        assert 0.93 <= found["odds_ratio"] <= 0.97, found
        template = "Estimate {estimate:.2f}. Coverage at {estimates:,} lenders: odds ratio {odds_ratio:.1%}"
        return (template + ", points {points:.1%}, ratio {ratio:.1%}").format(**found)

    return finding(
        f"Planted odds ratio {odds_ratio}, {size:,} decisions a lender, base rate {100 * base_rate:g}%", simulation
    )


def innocent(runs: int) -> str:
    raw = adjusted = 0
    for seed in range(runs):
        black = adjusted_gaps(simulate_market(100, 200, sorting=2, seed=seed)).filter(group=BLACK).row(0, named=True)
        raw += black["raw_odds_ratio_low"] > 1
        adjusted += not black["low"] < 1 < black["high"]
    assert binomtest(adjusted, runs, 0.05, alternative="greater").pvalue > 0.05
    return f"A gap is found in {raw} of {runs} markets raw, and in {adjusted} adjusted"


def shuffled(market: pl.DataFrame, scans: int) -> str:
    alarms = shuffled_scans(market.filter(pl.col("action").is_in(DECIDED)), scans)
    assert binomtest(alarms, scans, 0.05, alternative="greater").pvalue > 0.05
    return f"{alarms} of {scans} scans flag anyone"


def run() -> Iterator[Result]:
    for lenders, size in ((4000, 300), (3000, 1000), (1500, 4000)):
        yield planted(lenders, size, 2, 0.08)
    yield planted(3000, 1000, 1, 0.08)
    yield planted(3000, 1000, 2, 0.015)
    yield finding("A gap caused by income and the mix of lenders", lambda: innocent(200))
    yield finding("Race shuffled, 300 synthetic lenders", lambda: shuffled(simulate_market(300, 400), 100))
    rare = simulate_market(100, 1000, base_rate=0.015)
    yield finding("Race shuffled, 100 synthetic lenders that rarely deny", lambda: shuffled(rare, 200))
    for name, path in (("2021", "hmda/browser_2021_ca_ny.zip"), ("2017", "course/loans.zip")):
        records = read_hmda(SHARED / path)
        yield finding(f"Race shuffled, public {name} records", lambda records=records: shuffled(records, 200))
