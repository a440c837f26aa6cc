"""The `explore` command, and how smoothly its page drags."""

import shutil
import statistics
from dataclasses import replace

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.bench_thresholds import NAMES, applicants
from benchmarks.harness import DATA, Process, Result, compare, fairtree

RECORD_FRAMES = """() => {
    window.frames_ms = [];
    const tick = (before) => requestAnimationFrame((now) => { frames_ms.push(now - before); tick(now); });
    requestAnimationFrame(tick);
}"""


def drag(page_file):
    """The time between frames while the mouse drags all six cut-offs together."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(page_file.resolve().as_uri())
        page.get_by_label("Move together").check()
        page.get_by_role("slider").first.hover()
        chart = page.locator(".ftx-chart").first.bounding_box()
        page.mouse.down()
        page.evaluate(RECORD_FRAMES)
        for share in (0.05, 0.95):
            page.mouse.move(chart["x"] + share * chart["width"], chart["y"] + 10, steps=100)
        frames = [milliseconds / 1000 for milliseconds in page.evaluate("frames_ms")]
    note = f"Median of {len(frames)} frames; 95% took at most {1000 * np.quantile(frames, 0.95):.0f} ms"
    return Result(
        "One frame of dragging on the page of 1,000,000 scores", statistics.median(frames), frames[0], 0, {}, 2, note
    )


def run():
    page = DATA / "explorer.html"
    for size in (1_000, 1_000_000):
        people, table = applicants(size), DATA / f"scores_{size}.csv"
        pl.DataFrame(people).select("score", "repaid", group=pl.Series(NAMES[people["groups"]])).write_csv(table)
        result = compare(
            f"fairtree explore as a whole process, {size:,} scores in 6 groups",
            fairtree("explore", table, "--output", page),
            {"pandas and scikit-learn": Process("from benchmarks.plain_thresholds import main; main()", table)},
            # The two profits that the peer finds exactly
            agree=lambda printed, profits: all(f" {float(one):,.0f} " in printed for one in profits.split()[:2]),
            repeats=2,
        )
        note = f"The page is {page.stat().st_size / 1000:.0f} kB. The peer writes none, and leaves out equalized odds."
        yield replace(result, note=note)
    yield drag(page)
