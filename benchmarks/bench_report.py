"""The whole audit as a new process, from reading the files to writing the page."""

from collections.abc import Iterator

from benchmarks.harness import DATA, SHARED, Result, compare, fairtree
from benchmarks.inputs import browser_file


def run() -> Iterator[Result]:
    course, page = SHARED / "course", ("-o", DATA / "report.html")
    jobs = {
        "fairtree demo": ["demo"],
        "fairtree audit, one lender's 1,442 rows": ["audit", SHARED / "hmda" / "browser_2024_one_lender.csv"],
        "fairtree audit, 23,580 course rows": ["audit", course / "loans.zip"],
        "fairtree audit --model, the same rows": [
            *("audit", course / "loans.zip", "--model", course / "trees.zip" / "race_biased.csv")
        ],
        "fairtree audit --lender, the largest in a zip of 2,000,000 rows": [
            *("audit", browser_file(2_000_000, ".zip"), "--lender", "SYNTHETIC00000000001")
        ],
    }
    for job, arguments in jobs.items():
        yield compare(job, fairtree(*arguments, *page), repeats=2)
