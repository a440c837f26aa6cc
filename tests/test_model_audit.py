"""The model audit on public data, and through the command."""

import json
import pickle
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

from tree.alternatives import find_alternatives
from tree.approvals import approval_rates
from tree.bias import bias_test
from tree.classifier import TreeClassifier
from tree.drawing import draw_tree, to_dot
from tree.errors import InputError
from tree.explanation import explain
from tree.flips import flip_test, founding_shares
from tree.importing import from_sklearn
from tree.loans import Bank, Loan
from tree.predictors import Node
from tree.proxies import find_proxies
from tree.reader import ZippedCSVReader
from tree.records import read_hmda
from tree.regions import bias_regions
from tree.splits import Legend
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
    assert rates.filter(group=BLACK)["impact_ratio_high"].item() < 0.4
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


def learnt(kind, table, approved):
    """A tree of this kind, and the `predict` of the model that it came from."""
    learner = TreeClassifier(max_depth=4, favourable=1) if kind == "ours" else DecisionTreeClassifier(max_depth=4)
    learner.fit(table, approved)
    return learner.root_ if kind == "ours" else from_sklearn(learner, favourable=1), learner.predict


@pytest.mark.parametrize(("kind", "dummies"), [("ours", False), ("ours", True), ("imported", True)])
@pytest.mark.parametrize("name", ["race", "segment"])
def test_saved_trees_have_the_regions_that_enumeration_finds(kind, dummies, name, tmp_path):
    races, incomes = ["White", "Black", "Asian"], [0.1, 0.2, 0.3, 2.0**24, 2.0**24 + 2, np.nan]
    world = pd.DataFrame(product(incomes, ["buy", "mend", "let"], races), columns=["score", "use", name])
    world, random, verdicts = pd.get_dummies(world) if dummies else world, np.random.default_rng(0), set()
    for size in [4, 8, 40, 100] * 2:
        tree, predict = learnt(kind, world.sample(size, replace=True, random_state=random), np.arange(size) % 2)
        save_tree(tree, tmp_path / "tree.json")
        answers = predict(world).reshape(-1, len(races))
        matters = np.repeat(np.ptp(answers, axis=1), len(races))
        regions = bias_regions(load_tree(tmp_path / "tree.json"), "race")
        assert (sum(region.contains(world) for region in regions) == matters).all()
        for pair in (region.pair for region in regions):
            assert [tree.predict(applicant) for applicant in pair] == [True, False]
            assert all(sum(one.get(f"{name}_{race}") or 0 for race in races) <= 1 for one in pair)
        verdicts.add(bool(regions))
    assert True in verdicts


@pytest.mark.parametrize("kind", ["ours", "imported"])
def test_dummies_that_training_saw_together_are_not_taken_for_alternatives(kind):
    table = pd.DataFrame(list(product([False, True], repeat=2)) * 5, columns=["race_Black", "race_Hispanic"])
    tree, _ = learnt(kind, table, 1 - table.all(axis=1))
    assert bias_regions(tree, "race")[0].pair[1] == {"race_Black": 1, "race_Hispanic": 1}


def test_every_real_applicant_is_someone_whom_the_proof_considers(data):
    columns, legend = ["group", "race", "applicant_race", "sex", "applicant_sex"], Legend(favourable=True)
    for path in ("hmda/browser_2021_ca_ny.zip", "course/loans.zip"):
        records = read_hmda(data / path, columns)
        for field, names in (("race", columns[:3]), ("sex", columns[3:])):
            for applicant in records.select(names).unique().drop_nulls().rows():
                tree, approve = (Node("class", answer, legend=legend) for answer in (0, 1))
                for name, label in zip(names, applicant, strict=True):
                    tree = Node(name, None, tree, approve, categories=[label], legend=legend)
                assert bias_regions(tree, field), applicant


def test_race_is_found_in_the_ethnicity_column_of_compas(data):
    compas = read_table(data / "fairness/compas.csv")
    model = TreeClassifier(max_depth=2, favourable=True).fit(compas[["ethnicity"]], compas["ethnicity"] == "Caucasian")
    assert bias_regions(model, "race")[0].approved == ("Caucasian",)


def test_a_saved_tree_remembers_the_labels_that_it_never_asks_about(tmp_path):
    table = pl.DataFrame({"kind": ["White", "Black"] * 10})
    model = TreeClassifier(favourable=True).fit(table, table["kind"] == "White")
    save_tree(model, tmp_path / "tree.json")
    loaded = load_tree(tmp_path / "tree.json")
    assert loaded == model.root_
    assert loaded.legend.labels == {"kind": ("Black", "White")}
    (region,) = bias_regions(loaded, "race")
    assert {applicant["kind"] for applicant in region.pair} == {"White", "Black"}


@pytest.mark.parametrize(
    "tool", [to_dot, draw_tree, partial(explain, applicant={}), partial(bias_regions, field="sex")]
)
def test_tree_tools_point_a_scikit_learn_model_to_the_importer(tool):
    with pytest.raises(InputError, match="from_sklearn"):
        tool(DecisionTreeClassifier().fit([[0], [1]], [0, 1]))


@pytest.mark.filterwarnings("error")
def test_a_model_fitted_on_an_array_is_audited_by_race_unless_told_otherwise():
    table = pd.DataFrame({"income": np.arange(400) // 2, "debt": 1.0, "race": ["White", "Black"] * 200})
    table["income"] += 100 * (table["race"] == "White")
    learner = DecisionTreeClassifier().fit(table[["income", "debt"]].to_numpy(), table["income"] >= 150)
    options = {"favourable": True, "reads": ["income", "debt"]}
    assert approval_rates(learner, table, **options).select("race", "rate").rows() == [("White", 0.75), ("Black", 0.25)]
    assert find_proxies(learner, table, **options).flagged == ["income"]
    found = find_alternatives(learner, table.assign(repaid=np.arange(400) % 3 > 0), outcome="repaid", **options)
    assert found.by_group["group"].unique().to_list() == ["Black"]
    with pytest.raises(InputError, match="reads="):
        approval_rates(learner, table, favourable=True)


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
    assert ("but age" in found.verdict) == ("Age" in [node.field for node, _ in found.best.walk()])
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


def test_check_is_told_what_a_coded_column_holds(fairtree, tmp_path):
    table = pl.DataFrame({"demo": [1, 2] * 10})
    save_tree(TreeClassifier(favourable=True).fit(table, table["demo"] == 1), tmp_path / "model.json")
    untold = fairtree("check", "model.json")
    assert (untold.returncode, "not stated by demo" in untold.stdout, "--protected" in untold.stderr) == (0, True, True)
    told = fairtree("check", "model.json", "--protected", "demo=race")
    assert (told.returncode, "FAIL race" in told.stdout, "PASS sex" in told.stdout) == (1, True, True)
    assert "FAIL demo" in fairtree("check", "model.json", "--protected", "demo").stdout
    cleared = fairtree("check", "model.json", "--protected", "demo=none")
    assert (cleared.returncode, "provided" in cleared.stdout, cleared.stderr) == (0, False, "")
    assert fairtree("check", "model.json", "--protected", "demos").returncode == 2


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


def test_a_trained_tree_knows_a_dummy_by_its_unread_siblings():
    other = np.arange(60) % 3 == 0
    table = pl.DataFrame({"seg_Other": other, "seg_White": np.arange(60) % 3 == 1, "seg_Black": np.arange(60) % 3 == 2})
    root = TreeClassifier(favourable=False).fit(table.cast(pl.Int8), other).root_
    assert (root.field, root.node_count(), len(bias_regions(root, "race"))) == ("seg_Other", 3, 1)


def test_a_region_survives_pickling():
    region = bias_regions(Node("White", 0.5, Node("class", 0), Node("class", 1)), "race")[0]
    copied = pickle.loads(pickle.dumps(region))
    assert (str(copied), copied.pair) == (str(region), region.pair)
