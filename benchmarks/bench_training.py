"""The steps around training: splits by hand, held-out scores, HMDA's features, four-column trees and the command."""

import csv
import json
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from benchmarks import tree_peers
from benchmarks.harness import DATA, SHARED, Process, compare, fairtree
from benchmarks.inputs import course_zip
from benchmarks.tree_data import lending_like
from tree import TreeClassifier, best_split, build_tree, evaluate, gini_score, hmda_training, save_tree, split
from tree.predictors import Node

TRAIN = """
import pickle, sys
import pandas as pd
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, export_text
table = pd.read_csv(sys.argv[1], index_col=0)
X, y = pd.get_dummies(table.drop(columns="Target")), table["Target"].to_numpy() == ">50K"
X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
model = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y)
predicted = model.predict(X_test)
pickle.dump(model, open(sys.argv[2], "wb"))
print(export_text(model, feature_names=X.columns), classification_report(y_test, predicted))
print((predicted == y_test).mean())
"""
COURSE_COLUMNS = ["loan_amount_000s", "applicant_income_000s", "loan_purpose", "loan_type", "action_taken"]


def by_hand(table):
    size, sides = f"{len(table):,} rows", tree_peers.split("credit_score", 700, table)
    yield compare(
        f"split, {size}",
        partial(split, "credit_score", 700, table),
        {"pandas": partial(tree_peers.split, "credit_score", 700, table)},
        agree=lambda ours, theirs: all(map(pd.DataFrame.equals, ours, theirs)),
    )
    peers = {"NumPy": partial(tree_peers.gini_score, *sides)}
    yield compare(f"gini_score, {size}", partial(gini_score, *sides), peers, agree=np.allclose)
    yield compare(
        f"best_split, {size}",
        partial(best_split, table, "credit_score"),
        {"scikit-learn": partial(tree_peers.best_split, table, "credit_score")},
        agree=lambda ours, theirs: np.isclose(ours["gain"], theirs["gain"]),
    )


def scoring(table, approved):
    return compare(
        f"evaluate a tree of depth 6, {len(table):,} rows",
        lambda: evaluate(TreeClassifier(max_depth=6), table, approved).accuracy,
        {"scikit-learn": partial(tree_peers.held_out_accuracy, DecisionTreeClassifier(max_depth=6), table, approved)},
        agree=lambda ours, theirs: abs(ours - theirs) < 3 / np.sqrt(len(table)),  # They hold out different rows
        repeats=2,
    )


def features(path):
    def ours():
        found = hmda_training(path, features=["amount", "income", "purpose", "loan_type"])
        return found.features["amount"].sum() / 1000, (found.decision == "deny").sum()

    def with_polars():
        with zipfile.ZipFile(path) as archive:
            rows = pl.read_csv(archive.read("loans.csv"), columns=COURSE_COLUMNS).filter(pl.col("action_taken") <= 3)
        return rows["loan_amount_000s"].sum(), (rows["action_taken"] == 3).sum()

    return compare("hmda_training, a zip of 200,000 records", ours, {"Polars": with_polars}, repeats=3)


def four_columns(depth):
    def full(low, high):
        middle = (low + high) // 2
        return (
            Node("amount", middle + 0.5, full(low, middle), full(middle, high))
            if middle > low
            else Node("class", low % 2)
        )

    save_tree(full(0, 2**depth), DATA / "full.csv")
    rows, amounts = (
        list(csv.DictReader((DATA / "full.csv").read_text().splitlines())),
        [{"amount": n} for n in range(99)],
    )
    return compare(
        f"build_tree, {len(rows):,} nodes",
        partial(build_tree, rows),
        {"nested dicts": partial(tree_peers.nested_rows, rows)},
        agree=lambda ours, theirs: all(ours.predict(one) == tree_peers.nested_answer(theirs, one) for one in amounts),
        note="The peer checks nothing: not for cycles, bad numbers or children out of range.",
    )


def command():
    table, scores = SHARED / "training" / "salaries_final.csv", DATA / "scores.json"
    ours = fairtree(
        "train", table, "--target", "Target", "--favourable", ">50K", "-o", DATA / "t.json", "--json", scores
    )
    ours()  # Fills Numba's cache

    def as_accurate(_, printed):
        return abs(json.loads(scores.read_text())["held_out"]["accuracy"] - float(printed.split()[-1])) < 0.02

    peers = {"scikit-learn script": Process(TRAIN, table, DATA / "t.pickle")}
    return compare("fairtree train, 32,561 rows, whole process", ours, peers, agree=as_accurate, repeats=2)


def run():
    table, approved = lending_like(100_000)
    for rows in (100, 100_000):
        yield from by_hand(table[:rows].assign(label=approved[:rows]))
    for rows in (1_000, 100_000):
        yield scoring(table[:rows], approved[:rows])
    yield features(course_zip(200_000))
    yield from map(four_columns, (5, 12))
    yield command()
