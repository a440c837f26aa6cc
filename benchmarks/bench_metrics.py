"""Group metrics from pandas with text labels, on synthetic decisions. The aequitas peer is installed separately."""

from collections.abc import Iterator
from functools import partial

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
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


def ours(table: pd.DataFrame) -> np.ndarray:
    found = group_metrics(y_true=table["repaid"], y_pred=table["approved"], groups=table["race"])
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
    note = "Ours includes every interval and test; the peer computes none."
    for job, shape, peer, target in [
        ("1 million rows, 6 groups", (1_000_000,), aequitas, 3),
        ("1 million rows, 6 groups, against fairlearn", (1_000_000,), metric_frame, 300),
        ("1 million rows, 6 groups as Python objects", (1_000_000, 6, object), aequitas, 3),
        ("10 million rows, 6 groups", (10_000_000,), aequitas, 3),
        ("1 million rows, 5,000 groups", (1_000_000, 5000), aequitas, 2),
        ("100 rows", (100,), aequitas, 1),
    ]:
        table = applicants(*shape)
        # aequitas takes only object columns, and is twice as fast when equal labels are one object, as here.
        as_objects = applicants(*shape[:2], dtype=object)
        peers = {"aequitas" if peer is aequitas else "fairlearn": partial(peer, as_objects)}
        repeats = 7 if len(table) <= 1_000_000 and len(shape) != 2 else 2
        yield compare(
            f"group_metrics, {job}", partial(ours, table), peers, agree=close, target=target, repeats=repeats, note=note
        )


def run() -> Iterator[Result]:
    yield from tables()
    table = applicants(1_000_000)
    yield compare(
        "AUC by group, 1 million rows, 6 groups",
        lambda: group_metrics(table, y_true="repaid", score="chance", groups="race").by_group["auc"].to_numpy(),
        {"scikit-learn": lambda: [roc_auc_score(rows["repaid"], rows["chance"]) for _, rows in table.groupby("race")]},
        agree=close,
        target=2,
        repeats=5,
        note="Ours includes DeLong intervals, calibration and the rest of the table.",
    )
    random = np.random.default_rng(0)
    job = random.integers(0, 28, len(table))
    jobs = table.assign(job=job, guess=np.where(table["approved"], job, random.integers(0, 28, len(table))))

    def matrices() -> np.ndarray:
        by_race = [multilabel_confusion_matrix(rows["job"], rows["guess"]) for _, rows in jobs.groupby("race")]
        return np.stack(by_race, axis=1).reshape(-1, 4)

    yield compare(
        "class_metrics, 1 million rows, 28 classes, 6 groups",
        lambda: class_metrics(jobs, y_true="job", y_pred="guess", groups="race").by_group["tn", "fp", "fn", "tp"],
        {"scikit-learn": matrices},
        agree=close,
        target=2,
    )
    for rows in (1_000, 1_000_000):
        path = DATA / f"scored_{rows}.csv"
        if not path.exists():
            applicants(rows).to_csv(path, index=False)
        yield compare(
            f"fairtree metrics as a whole process, {rows:,} rows",
            fairtree("metrics", path, "--outcome", "repaid", "--decision", "approved", "--group", "race"),
            {"pandas and aequitas": Process(AEQUITAS_SCRIPT, path)},
            agree=lambda printed, rates: all(f"{rate} (" in printed for rate in rates.split()),
            target=2,
            repeats=2,
        )
