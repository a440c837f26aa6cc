"""The model audit on public data, and through the command."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

from tree.alternatives import find_alternatives
from tree.approvals import approval_rates
from tree.bias import bias_test
from tree.classifier import TreeClassifier
from tree.errors import InputError
from tree.flips import flip_test, founding_shares
from tree.importing import from_sklearn
from tree.loans import Bank, Loan
from tree.predictors import Node
from tree.proxies import find_proxies
from tree.reader import ZippedCSVReader
from tree.records import read_hmda
from tree.regions import bias_regions
from tree.storage import load_tree, save_tree
from tree.tables import read_table

BLACK = "Black or African American"


@pytest.fixture(scope="module")
def records(data):
    return read_hmda(data / "course/loans.zip")


@pytest.fixture(scope="module")
def bank(data):
    return Bank(None, ZippedCSVReader(data / "course/loans.zip"))


@pytest.fixture(scope="module")
def salaries(data):
    return read_table(data / "training/salaries_final.csv")


def course_tree(data, name):
    return load_tree(data / "course/trees.zip" / name)


def as_black(loan):
    return Loan(loan.amount, loan.purpose, BLACK, loan.sex, loan.income, loan.decision)


def test_flips_agree_with_a_loop_over_the_raw_rows(data, bank, records):
    tree, rows = course_tree(data, "race_biased.csv"), ZippedCSVReader(data / "course/loans.zip").rows()
    decided = [(loan, row) for loan, row in zip(bank.loans(), rows, strict=True) if row["action_taken"] in "123"]
    usable = [loan for loan, row in decided if row["applicant_income_000s"] and row["loan_amount_000s"]]
    pairs = [(tree.predict(loan), tree.predict(as_black(loan))) for loan in usable]
    flips = flip_test(tree, data / "course/loans.zip", "race")
    black = flips.by_value.filter(value=BLACK).row(0, named=True)
    assert (black["to_denied"], black["to_approved"]) == (pairs.count((True, False)), pairs.count((False, True)))
    assert (flips.applicants, flips.set_aside) == (len(usable), len(decided) - len(usable))
    assert flips.applicants + flips.set_aside + flips.undecided == records.height
    assert round(black["share"], 3) == 0.427


@pytest.mark.parametrize(
    ("name", "field", "value"), [("race_biased.csv", "race", BLACK), ("sex_biased.csv", "sex", "Female")]
)
def test_the_founding_figure_is_bias_tests(data, bank, records, name, field, value):
    tree = course_tree(data, name)
    assert founding_shares(tree, records, field, [value])[0] == pytest.approx(bias_test(bank, tree, field, value))


def test_regions_single_out_the_loans_that_bias_test_sees_change(data, bank):
    tree, loans = course_tree(data, "race_biased.csv"), list(bank.loans())
    changed = [tree.predict(loan) != tree.predict(as_black(loan)) for loan in loans]
    regions = bias_regions(tree, "race", loans)
    assert regions.changes(loans, to=BLACK).tolist() == changed
    assert (sum(changed), len(changed)) == (9697, 23580)
    sizes = [region.applicants for region in regions]
    assert sizes == sorted(sizes, reverse=True)
    assert len(regions) < 32  # Fewer than the tree has leaves
    assert not any(bias_regions(course_tree(data, "good.csv"), field) for field in ("race", "sex"))


def test_redlining_passes_the_flip_test_and_is_caught(records):
    tree = Node("tract_minority_percent", 50, Node("class", 1), Node("class", 0))
    assert flip_test(tree, records, "race").affected == 0
    rates = dict(approval_rates(tree, records, by="applicant_race").select("applicant_race", "rate").rows())
    assert (rates[BLACK], rates["White"]) == pytest.approx((0.44, 0.87), abs=0.02)
    coin = np.random.default_rng(0).random(records.height)
    with_coin = Node("coin", 0.2, Node("class", 0), tree)
    proxies = find_proxies(with_coin, records.with_columns(coin=coin))
    assert proxies.flagged == ["tract_minority_percent"]
    assert proxies.splits["rule"][0] == "tract_minority_percent <= 50"


def test_redlining_is_blind_but_unequal_in_2021(data):
    path = data / "hmda/browser_2021_ca_ny.zip"
    tree = Node("tract_minority_percent", 50, Node("class", 1), Node("class", 0))
    assert not bias_regions(tree, "race")
    assert flip_test(tree, path, "race").affected == 0
    decided = read_hmda(path).filter(pl.col("action") <= 3)
    counted = dict(decided.group_by("group").agg((pl.col("tract_minority_percent") <= 50).mean()).rows())
    rates = approval_rates(tree, path)
    assert dict(rates.select("group", "rate").rows()) == pytest.approx(counted)
    assert (counted[BLACK], counted["White"]) == pytest.approx((0.244, 0.702), abs=0.001)
    assert rates.filter(group=BLACK)["ratio_high"].item() < 0.4
    proxies = find_proxies(tree, path)
    assert proxies.flagged == ["tract_minority_percent"]
    assert proxies.fields.filter(group=BLACK)["share"].item() == pytest.approx(1, abs=0.02)


def test_applicants_can_be_a_file_a_bank_or_its_loans(data):
    tree, path = course_tree(data, "race_biased.csv"), data / "course/mini.zip"
    bank = Bank(None, ZippedCSVReader(path))
    changed = sum(tree.predict(loan) != tree.predict(as_black(loan)) for loan in bank.loans())
    assert changed > 0
    for loans in (bank, bank.loans(), list(bank.loans())):
        assert flip_test(tree, loans, "race", [BLACK]).affected == changed
    assert bias_regions(tree, "race", bank.loans()).applicants == 60
    assert bias_regions(tree, "race", path).applicants == (read_hmda(path)["action"] <= 3).sum()


@pytest.mark.parametrize("names", [("race_1_White", "race_2_Asian"), ("loan_applicant_race", "income"), ("x0", "x1")])
def test_no_name_for_race_yields_a_false_proof(names):
    learner = DecisionTreeClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 1, 1, 0])
    tree = from_sklearn(learner, names, favourable=1)
    if names[0] == "x0":
        with pytest.raises(InputError, match="no names"):
            bias_regions(tree, "race")
    else:
        assert [tree.predict(applicant) for applicant in bias_regions(tree, "race")[0].pair] == [1, 0]


def test_an_imported_tree_has_the_regions_that_its_flips_show(salaries):
    inputs = salaries.select("Age", "Race", "Sex", "Relationship").to_dummies(["Race", "Sex", "Relationship"])
    learner = DecisionTreeClassifier(max_depth=7, random_state=0).fit(inputs, salaries["Target"])
    regions = bias_regions(from_sklearn(learner, favourable=">50K"), "race", inputs, dummies=["Relationship"])
    flips = flip_test(learner, inputs, "race", favourable=">50K")
    for value, flipped in flips.by_value.select("value", "flipped").rows():
        assert regions.changes(inputs, to=value).sum() == flipped
    assert flips.affected > 0


def test_a_tree_taught_denials_is_not_read_upside_down(records):
    decided = records.filter(pl.col("action") <= 3)
    fields, denied = decided.select("income", "group"), decided["action"] == 3
    taught_denials = TreeClassifier(max_depth=6, favourable=False, class_weight="balanced").fit(fields, denied)
    rates = approval_rates(taught_denials, decided)
    assert rates["approved"].sum() == (~taught_denials.predict(fields)).sum()
    assert flip_test(taught_denials, decided, "race", [BLACK]).by_value["to_denied"][0] > 0  # Reached through `group`


@pytest.mark.parametrize("native", [False, True])
def test_xgboost_models_are_audited_like_any_other(salaries, native):
    xgboost = pytest.importorskip("xgboost")
    table = salaries[:4000].select("Age", "Sex", "Relationship").to_pandas()
    table = table.astype({"Sex": "category", "Relationship": "category"})
    rich = (table["Age"] > np.where(table["Sex"] == "Male", 30, 50)).to_numpy()
    model = xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1).fit(table, rich)
    model, options = (model.get_booster(), {"cutoff": 0.5}) if native else (model, {})
    assert flip_test(model, table, "sex", favourable=1, **options).affected == table["Age"].between(31, 50).sum()
    assert "Relationship" not in find_proxies(model, table, "sex", favourable=1, **options).flagged


def test_salaries_have_a_fairer_tree_at_little_cost(salaries):
    features = ["Age", "Education", "Occupation", "Relationship"]
    current = TreeClassifier(max_depth=4, favourable=">50K").fit(salaries[features], salaries["Target"])
    found = find_alternatives(current, salaries, by="Sex", outcome="Target", features=features)
    unseen = salaries[found.held_out_rows]
    approved, female = found.best.predict_many(unseen), (unseen["Sex"] == "Female").to_numpy()
    before, after = found.frontier.row(0, named=True), found.frontier.filter("recommended").row(0, named=True)
    assert after["impact_ratio"] == pytest.approx(approved[female].mean() / approved[~female].mean())
    assert after["accuracy"] == pytest.approx((approved == (unseen["Target"] == ">50K").to_numpy()).mean())
    assert after["impact_ratio"] > before["impact_ratio"] + 0.25
    assert after["accuracy"] > before["accuracy"] - 0.015
    assert abs(after["approval_rate"] - before["approval_rate"]) < 0.03


def test_check_tells_a_pass_from_a_finding_from_bad_input(data, fairtree, tmp_path):
    trees = data / "course/trees.zip"
    assert fairtree("check", trees / "good.csv").returncode == 0
    failed = fairtree("check", trees / "sex_biased.csv", "--data", data / "course/mini.zip", "--plot", "regions.png")
    assert (failed.returncode, "FAIL sex" in failed.stdout, "PASS race" in failed.stdout) == (1, True, True)
    assert (tmp_path / "regions.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "cycle.csv").write_text("field,threshold,left,right\nWhite,0.5,0,0\n")
    assert fairtree("check", "cycle.csv").returncode == 2


def test_alternatives_saves_trees_for_any_table(data, fairtree, salaries, tmp_path):
    fields = salaries.select("Education", "Relationship", "Sex")
    save_tree(
        TreeClassifier(max_depth=3, favourable=">50K").fit(fields, salaries["Target"]).root_, tmp_path / "model.json"
    )
    arguments = ["--model", "model.json", "--by", "sex", "--outcome", "target", "-o", "fairer", "--json", "found.json"]
    assert fairtree("alternatives", data / "training/salaries_final.csv", *arguments).returncode == 0
    found = json.loads((tmp_path / "found.json").read_text())
    assert "Sex" not in found["features"]
    assert not bias_regions(load_tree(tmp_path / f"fairer/alternative_{found['recommended']}.json"), "sex")
