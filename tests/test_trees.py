"""Trained trees on public data, against scikit-learn's conventions, and through the command."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from tree.bias import bias_test
from tree.classifier import TreeClassifier
from tree.command_train import train
from tree.drawing import draw_tree, plot_importances, to_dot
from tree.errors import InputError
from tree.explanation import explain
from tree.features import hmda_training
from tree.importing import from_sklearn
from tree.inputs import lacks_value
from tree.loans import Bank
from tree.predict import approves
from tree.reader import ZippedCSVReader
from tree.records import read_hmda
from tree.storage import load_tree, save_tree
from tree.tables import read_table


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_the_estimator():
    check_estimator(TreeClassifier())


def test_it_ends_a_pipeline():
    X, y = np.arange(20.0).reshape(10, 2), np.arange(10) > 3
    assert make_pipeline(StandardScaler(), TreeClassifier()).fit(X, y).predict([[6.9, 0], [7.1, 0]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "scikit_learn"),
    [
        ({"max_depth": 12}, 0.820),
        ({"max_depth": 3}, 0.808),
        ({"max_depth": 12, "min_samples_split": 300, "min_samples_leaf": 150}, 0.823),
    ],
)
def test_salaries_score_as_well_as_with_dummies(data, options, scikit_learn):
    table = read_table(data / "training/salaries_final.csv")
    scores = cross_val_score(TreeClassifier(**options), table.drop("Target"), table["Target"], cv=StratifiedKFold(4))
    print(scores.mean())
    assert scores.mean() >= scikit_learn - 0.005


@pytest.mark.parametrize("read", [read_table, pd.read_csv])  # pandas leaves the question marks in
def test_japanese_credit(data, read):
    table = read(data / "training/japan_credit.csv")
    *features, target = table.columns
    splits = StratifiedShuffleSplit(30, test_size=0.25, random_state=0)
    scores = cross_val_score(
        TreeClassifier(max_depth=3), table[features], table[target], cv=splits, error_score="raise"
    )
    print(scores.mean())
    assert scores.mean() >= 0.83


def test_a_trained_tree_survives_a_file(data, tmp_path):
    training = hmda_training(data / "hmda/browser_2021_ca_ny.zip")
    model = TreeClassifier(max_depth=9, class_weight="balanced").fit(training.features, training.decision)
    save_tree(model.root_, tmp_path / "tree.json")
    loaded = load_tree(tmp_path / "tree.json")
    assert loaded == model.root_
    expected = model.predict(training.features)
    assert (loaded.predict_many(training.features) == expected).all()
    assert [loaded.predict(row) for row in training.features.head(500).to_dicts()] == list(expected[:500] == "approve")


def test_course_trees_decide_the_table_as_they_decide_loans(data, tmp_path):
    loans = list(Bank(None, ZippedCSVReader(data / "course/loans.zip")).loans())[::20]
    table = read_hmda(data / "course/loans.zip").gather_every(20)
    for name in ZippedCSVReader(data / "course/trees.zip").paths:
        root = load_tree(data / "course/trees.zip" / name)
        kept = ~lacks_value(root, table)
        assert (root.predict_many(table.filter(kept)) == np.array([root.predict(loan) for loan in loans])[kept]).all()
        save_tree(root, tmp_path / name)
        assert load_tree(tmp_path / name) == root


def test_a_tree_trained_in_dollars_is_audited_through_loans(data):
    table = read_hmda(data / "course/mini.zip", ["income", "applicant_race"]).fill_null(0)
    denied = (pl.col("applicant_race") != "White") | (pl.col("income") < 60_000)
    root = TreeClassifier(favourable=False).fit(table, table.select(denied).to_series()).root_
    approved = approves(root, table)
    assert 0 < approved.mean() < 1
    flipped = approves(root, table.with_columns(applicant_race=pl.lit("White")))
    bank = Bank(None, ZippedCSVReader(data / "course/mini.zip"))
    assert [root.predict(loan) for loan in bank.loans()] == approved.tolist()
    assert bias_test(bank, root, "race", "White") == (approved != flipped).mean() > 0


@pytest.mark.parametrize("decimals", [1, 12])
def test_training_needs_less_than_twice_the_input(decimals):
    random = np.random.default_rng(0)
    X = random.normal(size=(400_000, 10)).round(decimals)
    y = X[:, 0] > random.normal(size=len(X))
    TreeClassifier().fit(X[:9], y[:9])
    tracemalloc.start()
    TreeClassifier(max_depth=3, n_jobs=16).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


def test_loading_a_tree_imports_nothing_heavy(data):
    code = "import sys; from tree.storage import load_tree; load_tree(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, data / "course/trees.zip/good.csv"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"polars", "numba", "scipy", "matplotlib", "sklearn"} & set(modules)


def test_the_command_on_a_plain_table(data, fairtree, tmp_path):
    outputs = ["-o", "tree.json", "--plot", "tree.svg", "--dot", "tree.dot", "--json", "scores.json"]
    done = fairtree("train", data / "training/japan_credit.csv", "--target", "Outcome", "--favourable", "-", *outputs)
    assert done.returncode == 0, done.stderr
    assert load_tree(tmp_path / "tree.json").legend.favourable == "-"
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["rows"] + scores["held_out"]["n"] == 690
    assert f"Accuracy {scores['held_out']['accuracy']:.1%}" in done.stdout
    assert "<svg" in (tmp_path / "tree.svg").read_text() and "digraph" in (tmp_path / "tree.dot").read_text()


def test_the_command_keeps_leaks_out_of_hmda(data, tmp_path, capsys):
    train(data / "hmda/browser_2021_ca_ny.zip", target="action_taken", json=tmp_path / "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())
    fields = {row["field"] for row in scores["importances"]}
    assert "debt_to_income" in fields and not fields & {"race", "sex", "age", "interest_rate", "denial_reason_1"}
    assert scores["held_out"]["baseline"] < scores["held_out"]["accuracy"] < 0.97
    assert "is missing in" in capsys.readouterr().out  # One lender leaves values blank on its denials


def test_the_command_refuses_a_file_without_denials(data):
    with pytest.raises(InputError, match="nothing to learn"):
        train(data / "hmda/browser_2024_cook_county.csv")


def test_a_sorted_tree_file_is_refused(data, tmp_path):
    rows = list(ZippedCSVReader(data / "course/trees.zip").rows("race_biased.csv"))
    pl.DataFrame(rows[::-1]).write_csv(tmp_path / "reversed.csv")
    with pytest.raises(InputError, match="does not lead to rows 1, 2, .* and 52 more"):
        load_tree(tmp_path / "reversed.csv")


def test_a_classifier_is_drawn_and_explained_as_its_tree():
    table = pd.DataFrame({"score": [500, 700]})
    model = TreeClassifier().fit(table, ["deny", "approve"])
    assert to_dot(model) == model.root_.to_dot()
    assert "≤ 600" in [text.get_text() for text in draw_tree(model).axes[0].texts]
    assert explain(model, next(table.itertuples())).reasons == ["Score is 500, which is at most 600."]
    with pytest.raises(InputError, match="takes a TreeClassifier"):
        plot_importances(model.root_)


def test_one_dummied_column_needs_no_list():
    table = pd.DataFrame({"race": ["White", "Asian"]})
    model = DecisionTreeClassifier().fit(pd.get_dummies(table), [1, 0])
    assert from_sklearn(model, dummies="race").predict_many(table).tolist() == [1, 0]


def test_counts_found_by_subtraction_give_the_same_tree():
    """Weights of 1 change nothing, except that every node is then counted in full."""
    random, rows = np.random.default_rng(0), 60_000
    table = pl.DataFrame(
        {name: random.integers(size, size=rows) for name, size in zip("abcd", (2, 9, 40, 900), strict=True)}
    )
    labels = np.where(
        table["a"] * table["b"] > 6, 0, (table["c"] + table["d"] // 30 + random.integers(25, size=rows)) // 30
    )
    table = table.with_columns(pl.col("b").cast(pl.String), c=pl.when(pl.col("c") != 7).then("c"))
    plain, weighted = (
        TreeClassifier(max_depth=9).fit(table, labels, weights).flat_ for weights in (None, np.ones(rows))
    )
    for name in ("feature", "threshold", "missing_left", "set_members", "counts"):
        np.testing.assert_array_equal(getattr(plain, name), getattr(weighted, name))
