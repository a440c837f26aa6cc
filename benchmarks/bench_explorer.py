"""Cut-offs on other shapes of input, the `explore` command, and how smoothly its page drags."""

import shutil
import statistics

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.bench_thresholds import applicants, beside_fairlearn
from benchmarks.harness import DATA, Result, compare, fairtree
from tree.thresholds import choose_thresholds

NAMES = np.array(["Asian", "Black", "Hispanic or Latino", "Joint", "Other", "White"])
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
    return Result("One frame of dragging on that page", statistics.median(frames), frames[0], 0, {}, None, note)


def run():
    people = applicants(1_000_000)
    named = people | {"groups": NAMES[people["groups"]]}
    yield beside_fairlearn("Group unaware, 1 million scores, groups as NumPy text", named, "group_unaware", 50)
    yield beside_fairlearn(
        "Equalized odds, 2,000 scores in 3 groups", applicants(2000, 3), "equalized_odds", 2, closeness=0.02
    )
    for job, crowd, tolerance in [
        ("1 million scores, tolerance 0", people, 0),
        ("1 million scores in 500 groups", applicants(1_000_000, 500), 0.01),
        ("10 million scores in 6 groups", applicants(10_000_000), 0.01),
    ]:
        settings = crowd | {"strategy": "demographic_parity", "tolerance": tolerance}
        yield compare(f"Demographic parity, {job}", lambda settings=settings: choose_thresholds(**settings).profit)
    table, page = DATA / "scores.csv", DATA / "explorer.html"
    pl.DataFrame({"score": people["score"], "repaid": people["repaid"], "group": NAMES[people["groups"]]}).write_csv(
        table
    )
    yield compare("fairtree explore, the built-in example", fairtree("explore", "--output", page))
    result = compare(
        "fairtree explore, a CSV of 1 million scores in 6 groups", fairtree("explore", table, "--output", page)
    )
    yield Result(**vars(result) | {"note": f"The page is {page.stat().st_size / 1000:.0f} kB"})
    yield drag(page)
