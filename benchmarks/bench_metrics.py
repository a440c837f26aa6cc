"""Group metrics from pandas with text labels, on synthetic decisions. The aequitas peer is installed separately."""

from collections.abc import Iterator
from functools import partial

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import polars as pl
from aequitas.group import Group
from sklearn.metrics import accuracy_score, multilabel_confusion_matrix, precision_score, roc_auc_score

from benchmarks.harness import DATA, Process, Result, compare, fairtree
from tree.classes import class_metrics
from tree.metrics import group_metrics

RACES = ["White", "Hispanic or Latino", "Black or African American", "Asian", "Joint", "American Indian"]
FAIRLEARN_MEASURES = {
    "selection_rate": fairlearn.selection_rate,
    "tpr": fairlearn.true_positive_rate,
    "fpr": fairlearn.false_positive_rate,
    "precision": precision_score,
    "accuracy": accuracy_score,
}
AEQUITAS_SCRIPT = """
import sys, pandas
from aequitas.group import Group
table = pandas.read_csv(sys.argv[1], usecols=["race", "approved", "repaid"], engine="pyarrow").astype({"race": object})
found, _ = Group().get_crosstabs(table, attr_cols=["race"], score_col="approved", label_col="repaid")
print(*(f"{rate:.1%}" for rate in found["tpr"]))
"""


def applicants(rows: int, groups: int = 6, dtype: object = "str") -> pd.DataFrame:
    random = np.random.default_rng(0)
    names = np.array(RACES if groups == 6 else [f"County {number:04}" for number in range(groups)], dtype=object)
    shares = 1 / np.arange(1, groups + 1) ** (1 if groups == 6 else 0.3)
    group = random.choice(groups, rows, p=shares / shares.sum())
    chance = random.beta(3, 2 + 0.05 * (group % 6))
    columns = {"chance": chance, "repaid": random.binomial(1, chance), "approved": (chance >= 0.5).astype(int)}
    return pd.DataFrame({"race": pd.Series(names[group], dtype=dtype)} | columns)


def ours(table: pd.DataFrame, gaps: bool = False) -> np.ndarray:
    found = group_metrics(y_true=table["repaid"], y_pred=table["approved"], groups=table["race"])
    if gaps:
        return found.gaps.filter(pl.col("metric").is_in(["tpr", "fpr"]))["value"].to_numpy().reshape(2, -1).T
    return found.by_group.select("tpr", "fpr").to_numpy()


def aequitas(table: pd.DataFrame) -> np.ndarray:
    found, _ = Group().get_crosstabs(table, attr_cols=["race"], score_col="approved", label_col="repaid")
    return found.sort_values("attribute_value")[["tpr", "fpr"]].to_numpy()


def metric_frame(table: pd.DataFrame) -> np.ndarray:
    columns = {"y_true": table["repaid"], "y_pred": table["approved"], "sensitive_features": table["race"]}
    return fairlearn.MetricFrame(metrics=FAIRLEARN_MEASURES, **columns).by_group[["tpr", "fpr"]].to_numpy()


def close(one: object, other: object) -> bool:
    return np.allclose(one, other, rtol=0, atol=1e-12, equal_nan=True)


def tables() -> Iterator[Result]:
    for job, shape, target, gaps_target in [
        ("1 million rows, 6 groups", (1_000_000,), 3, 3),
        ("1 million rows, 6 groups as Python objects", (1_000_000, 6, object), 3, None),
        ("10 million rows, 6 groups", (10_000_000,), 3, None),
        ("1 million rows, 5,000 groups", (1_000_000, 5000), 2, 2),
        ("100 rows", (100,), 2, 2),
    ]:
        # aequitas takes only object columns, and is twice as fast when equal labels are one object, as here.
        as_objects = applicants(*shape[:2], dtype=object)
        table = as_objects if object in shape else as_objects.astype({"race": "str"})
        repeats = {100: 30, 10_000_000: 2}.get(len(table), 5)
        timed = partial(compare, peers={"aequitas": partial(aequitas, as_objects)}, agree=close, repeats=repeats)
        note = "Ours is `by_group`, with its intervals and test; the peer computes none."
        yield timed(f"group_metrics, {job}", partial(ours, table), target=target, note=note)
        if gaps_target:
            note = "Ours adds a difference, a ratio, two intervals and a test for each measure; the peer is unchanged."
            yield timed(f"group_metrics and gaps, {job}", partial(ours, table, True), target=gaps_target, note=note)


def auc_loop(table: pd.DataFrame) -> list[float]:
    return [roc_auc_score(rows["repaid"], rows["chance"]) for _, rows in table.groupby("race")]


def classes(table: pd.DataFrame, size: str) -> Result:
    random = np.random.default_rng(0)
    job = random.integers(0, 28, len(table))
    jobs = table.assign(job=job, guess=np.where(table["approved"], job, random.integers(0, 28, len(table))))

    def matrices() -> np.ndarray:
        groups = jobs.groupby("race")
        by_race = [multilabel_confusion_matrix(rows["job"], rows["guess"], labels=range(28)) for _, rows in groups]
        return np.stack(by_race, axis=1).reshape(-1, 4)

    return compare(
        f"class_metrics, 28 classes, {size}",
        lambda: class_metrics(jobs, y_true="job", y_pred="guess", groups="race").by_group["tn", "fp", "fn", "tp"],
        {"scikit-learn": matrices},
        agree=close,
    )


def run() -> Iterator[Result]:
    yield from tables()
    table = applicants(1_000_000)
    yield compare(
        "group_metrics and gaps, 1 million rows, 6 groups, against fairlearn",
        partial(ours, table, True),
        {"fairlearn": partial(metric_frame, applicants(1_000_000, dtype=object))},
        agree=close,
        target=300,
    )
    yield compare(
        "AUC by group, 1 million rows, 6 groups",
        lambda: group_metrics(table, y_true="repaid", score="chance", groups="race").by_group["auc"].to_numpy(),
        {"scikit-learn": partial(auc_loop, table)},
        agree=close,
        repeats=5,
        note="Ours includes DeLong intervals, calibration and the rest of the table.",
    )
    for rows in (table, table[:1000]):
        yield classes(rows, f"{len(rows):,} rows, 6 groups")
    for rows in (1_000, 1_000_000):
        path = DATA / f"scored_{rows}.csv"
        if not path.exists():
            applicants(rows).to_csv(path, index=False)
        yield compare(
            f"fairtree metrics as a whole process, {rows:,} rows",
            fairtree("metrics", path, "--outcome", "repaid", "--decision", "approved", "--group", "race"),
            {"pandas and aequitas": Process(AEQUITAS_SCRIPT, path)},
            agree=lambda printed, rates: all(f"{rate} (" in printed for rate in rates.split()),
            repeats=2,
        )
