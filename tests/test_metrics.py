"""Group metrics against the R package, fairlearn and scikit-learn, and on the inputs that trip such libraries."""

import json
import pickle
import subprocess
import sys

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import fisher_exact
from sklearn import metrics as sklearn
from statsmodels.stats.proportion import confint_proportions_2indep

from tree import parity
from tree.classes import class_metrics
from tree.classifier import TreeClassifier
from tree.errors import InputError
from tree.evaluation import held_out_rows, score_predictions
from tree.metrics import group_metrics
from tree.tables import read_table


def column(name, **arguments):
    return group_metrics(**arguments).by_group[name].to_list()


def tick_labels(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_missing_group_is_a_row_in_every_table_and_plot():
    table = {"decision": [1, 0, 1, 1, 0], "group": ["a", "a", "b", "b", None]}
    found = group_metrics(table, y_true="decision", y_pred="decision", score="decision", groups="group")
    view = parity.prop_parity(table, group="group", probs="decision")
    classes = class_metrics(table, y_true="decision", y_pred="decision", groups="group")
    assert found.by_group.select("group", "selection_rate").rows() == [("a", 0.5), ("b", 1), (None, 0)]
    assert found.difference() == 0.5  # Between known groups
    for result in (found.gaps, found.calibration(), view.metric, classes.by_group, classes.gaps):
        assert result["group"].has_nulls()
    for result in (found, view, classes):
        assert "(missing)" in repr(result) and "(missing)" in result._repr_html_()
    for figure in (found.plot(), view.plot_metric()):
        assert tick_labels(figure)[-1].startswith("(missing)")
    for figure in (found.plot_scores(), view.plot_density(), view.plot_roc(), classes.plot()):
        assert figure.legends[0].get_texts()[-1].get_text().startswith("(missing)")


def test_undefined_rate_makes_the_gap_undefined():
    found = group_metrics(y_true=[1, 1, 0, 0, 0, 0], y_pred=[1, 1, 0, 0, 0, 0], groups=list("aaabbb"))
    assert found.by_group.select("tpr", "tpr_low", "mcc", "equalized_odds_gap").row(1) == (None,) * 4
    assert set(found.gaps.filter(metric="tpr", group="b").drop("metric", "group").row(0)) == {None}
    assert found.difference("tpr") is None and found.difference("equalized_odds") is None


@pytest.mark.parametrize("reference", [None, "a"])
def test_zero_is_not_undefined(reference):
    found = group_metrics(y_pred=[1] * 11 + [0] * 29, groups=["a"] * 20 + ["b"] * 20, reference=reference)
    assert found.by_group.select("impact_ratio", "below_four_fifths").rows() == [(1, False), (0, True)]
    assert found.ratio() == 0


DECLARED = pd.Series(pd.Categorical(["a", "b"], categories=["a", "b", "c"]))


@pytest.mark.parametrize("groups", [DECLARED, pa.array(DECLARED), pl.Series(["a", "b"], dtype=pl.Enum(list("abc")))])
def test_empty_group_is_listed(groups):
    found = group_metrics(y_true=[1, 0], score=[0.9, 0.2], groups=groups)
    assert found.by_group.select("group", "n", "selection_rate", "auc", "impact_ratio").row(2) == ("c", 0, *[None] * 3)
    assert found.difference() == 1


def test_numbered_categories_are_listed_too():
    assert column("n", y_pred=[1], groups=pd.Categorical([2], categories=[3, 2])) == [0, 1]


def test_other_labels_need_the_favourable_one():
    arguments = {"y_pred": ["yes", "yes", "no", "no"], "groups": list("aabb")}
    assert group_metrics(**arguments, positive="yes").difference() == 1
    with pytest.raises(InputError, match="say which is positive"):
        group_metrics(**arguments)


@pytest.mark.parametrize("order", [["BAD", "GOOD"], ["GOOD", "BAD"]])
def test_high_scores_predict_the_stated_label(order):
    outcome = pd.Categorical(["BAD", "BAD", "GOOD", "GOOD"], categories=order)
    table = {"outcome": outcome, "risk": [0.9, 0.8, 0.3, 0.1], "group": list("aaaa")}
    for function in (parity.roc_parity, parity.acc_parity):
        assert function(table, outcome="outcome", probs="risk", group="group", positive="BAD").metric["value"][0] == 1
        with pytest.raises(InputError, match="say which is positive"):
            function(table, outcome="outcome", probs="risk", group="group")


def test_scores_as_decisions_point_to_the_cutoff():
    arguments = {"y_pred": [0.9, 0.8, 0.1, 0.2], "groups": list("aabb")}
    with pytest.raises(InputError, match="cutoff"):
        group_metrics(**arguments)
    assert column("selection_rate", **arguments, cutoff=0.5) == [1, 0]


@pytest.mark.parametrize("source", ["y_pred", "score"])
def test_missing_decision_is_never_a_denial(source):
    found = group_metrics(**{source: [1, 1, 1, np.nan]}, groups=list("aabb"))
    assert found.by_group.select("n", "missing", "selection_rate").row(1) == (1, 1, 1)


def test_tiny_group_has_a_wide_interval():
    ends = group_metrics(y_pred=[1] * 3, groups=list("aaa")).by_group["selection_rate_low", "selection_rate_high"]
    assert ends.row(0) == pytest.approx((0.4385, 1), abs=1e-4)


def test_exactly_four_fifths_is_not_below_it():
    for weights in (None, [0.1] * 9):
        found = group_metrics(y_pred=[1, 1, 1, 0, 0, 1, 1, 1, 0], groups=list("aaaaabbbb"), weights=weights)
        assert found.by_group["below_four_fifths"].to_list() == [False, False]
        assert weights or found.by_group["impact_ratio"][0] == found.ratio() == 0.8


def test_a_tiny_lucky_group_does_not_set_the_bar():
    found = group_metrics(y_pred=[1, 0] * 100 + [1] * 3, groups=["a"] * 100 + ["b"] * 100 + ["c"] * 3)
    assert found.impact_reference == "a" and not found.by_group["below_four_fifths"].any()


def test_gaps_do_not_cancel():
    found = group_metrics(y_true=[1, 1, 0, 0] * 2, y_pred=[1, 0, 1, 0, 1, 1, 0, 0], groups=list("aaaabbbb"))
    assert found.by_group["equalized_odds_gap"][1] == found.difference("equalized_odds") == 0.5


def test_reversed_score_has_an_auc_of_zero():
    assert column("auc", y_true=[1, 0, 1, 0], score=[0.9, 0.1, 0.1, 0.9], groups=list("aabb")) == [1, 0]


def test_everyone_above_the_cutoff():
    table = {"score": [0.8, 0.9], "group": ["a", "a"]}
    assert parity.prop_parity(table, probs="score", group="group", cutoff=0.5).metric["value"][0] == 1


@pytest.mark.parametrize("as_frame", [False, True])
def test_different_pandas_indexes_are_refused(as_frame):
    groups = pd.Series(["a", "b"], index=[1, 0])
    with pytest.raises(InputError, match="different pandas indexes"):
        group_metrics(y_pred=pd.Series([1, 0]), groups=groups.to_frame() if as_frame else groups)


def test_group_columns_may_share_a_name_with_ours():
    found = group_metrics(y_pred=[1, 0], groups={"n": ["x", "x"], "group": ["p", "q"]})
    assert found.by_group.select("group", "group_n", "group_group", "n").row(0) == ("x / p", "x", "p", 1)


def test_pandas_works_without_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from tree.frames import as_frame
values = {"str": "a", "string": "a", "category": "a", "object": "a", "Int64": 1, "boolean": True, "Float64": 0.5}
table = pd.DataFrame({dtype: pd.Series([value, None], dtype=dtype) for dtype, value in values.items()})
assert as_frame(table).rows() == [tuple(values.values()), (None,) * 7]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_all_thirteen_calls_match_the_r_package(data):
    compas = pd.read_csv(data / "fairness" / "compas.csv")
    compas["Two_yr_Recidivism_01"] = (compas["Two_yr_Recidivism"] == "yes").astype(int)
    calls = json.loads((data / "fairness" / "r-fairness.json").read_text())["calls"]
    assert len(calls) == 13
    for call in calls:
        found = getattr(parity, call["function"])(compas, **call["args"])
        for name, expected in zip(["value", "ratio", "n"], call["Metric"].values(), strict=True):
            assert dict(found.metric["group", name].rows()) == pytest.approx(expected, rel=0, abs=1e-12)
        assert found.metric["group"][0] == call["args"]["base"]
        bars, density, *roc = found.plot().axes + [None] * ("preds" in call["args"])
        assert len(bars.patches) == 6 and len(roc) == (call["function"] == "roc_parity")
        assert "preds" in call["args"] or len(density.lines) == 6 + ("cutoff" in call["args"])


def test_the_whole_story_on_credit_screening(data):
    """Clean, split, train, evaluate, compare. The names `race` and `gender` were invented for teaching."""
    loans = read_table(data / "training" / "japan_credit.csv")
    assert len(loans) == 690 and len(loans.drop_nulls()) == 690 - 37
    held_out = held_out_rows((loans["outcome"] == "+").cast(int).to_numpy(), 0.5)
    features, test = loans.drop("outcome", "race", "gender"), loans.filter(held_out)
    model = TreeClassifier(max_depth=3, favourable="+").fit(
        features.filter(~held_out), loans["outcome"].filter(~held_out)
    )
    decisions, chances = model.predict(features.filter(held_out)), model.predict_proba(features.filter(held_out))
    test = test.with_columns(decision=decisions, chance=chances[:, list(model.classes_).index("+")])
    evaluation = score_predictions(y_true=test["outcome"], y_pred=decisions, positive="+")
    assert evaluation.accuracy > 0.8
    for group in ("gender", "race"):
        found = group_metrics(test, y_true="outcome", y_pred="decision", score="chance", groups=group, positive="+")
        assert found.by_group["n"].sum() == len(test) and found.by_group["group"].has_nulls()
        assert found.overall["accuracy", "tpr"].row(0) == (evaluation.accuracy, evaluation.recall)
        assert found.overall["auc"][0] > 0.8
        view = parity.prop_parity(test, outcome="outcome", preds="decision", group=group, positive="+").metric
        by_hand = test.group_by(group).agg((pl.col("decision") == "+").mean())
        assert dict(view["group", "value"].rows()) == pytest.approx(dict(by_hand.rows()))
        # Base rates and error rates fix the rest, so with unequal base rates, equal errors mean unequal precision.
        large = found.by_group.filter(pl.col("n") >= 25)
        base, tpr, fpr, precision = large["base_rate", "tpr", "fpr", "precision"].to_numpy().T
        assert precision == pytest.approx(base * tpr / (base * tpr + (1 - base) * fpr))
    tpr, fpr = found.overall["tpr", "fpr"].row(0)
    selection = base * tpr + (1 - base) * fpr
    assert np.ptp(selection) > 0.1 and np.ptp(base * tpr / selection) > 0.1


def random_book(seed, size=500):
    random = np.random.default_rng(seed)
    score = random.random(size).round(seed + 1)
    weights = [None, random.integers(0, 5, size), random.lognormal(size=size)][seed % 3]
    groups = pd.DataFrame({"race": random.choice(list("xyz"), size), "sex": random.integers(0, 2, size)})
    return random.binomial(1, score), (score >= 0.4).astype(int), score, groups, weights


@pytest.mark.parametrize("seed", range(3))
def test_values_match_fairlearn_and_scikit_learn(seed):
    actual, predicted, score, groups, weights = random_book(seed)
    found = group_metrics(y_true=actual, y_pred=predicted, score=score, groups=groups, weights=weights)
    of_decisions = {
        "selection_rate": fairlearn.selection_rate,
        "tpr": fairlearn.true_positive_rate,
        "fpr": fairlearn.false_positive_rate,
        "fnr": fairlearn.false_negative_rate,
        "specificity": fairlearn.true_negative_rate,
        "precision": sklearn.precision_score,
        "npv": lambda *columns, **weight: sklearn.precision_score(*columns, **weight, pos_label=0),
        "accuracy": sklearn.accuracy_score,
        "mcc": sklearn.matthews_corrcoef,
    }
    of_scores = {"auc": sklearn.roc_auc_score, "brier": sklearn.brier_score_loss}
    for measures, guesses in [(of_decisions, predicted), (of_scores, score)]:
        weighted = {name: {"sample_weight": weights} for name in measures}
        peer = fairlearn.MetricFrame(
            metrics=measures, y_true=actual, y_pred=guesses, sensitive_features=groups, sample_params=weighted
        )
        for name in measures:
            ours = [*found.by_group[name], found.overall[name][0], found.difference(name), found.ratio(name)]
            theirs = [*peer.by_group[name], peer.overall[name], peer.difference()[name], peer.ratio()[name]]
            assert ours == pytest.approx(theirs, abs=1e-12), name
    odds = fairlearn.equalized_odds_difference(actual, predicted, sensitive_features=groups, sample_weight=weights)
    assert found.difference("equalized_odds") == pytest.approx(odds, abs=1e-12)


def test_gap_intervals_and_tests_match_statsmodels_and_scipy():
    actual, predicted, _, groups, _ = random_book(0)
    found = group_metrics(y_true=actual, y_pred=predicted, groups=groups["race"], reference="z", confidence=0.9)
    (tp, fn), _, (reference_tp, reference_fn) = found.by_group.select("tp", "fn").rows()
    gap = found.gaps.filter(metric="tpr", group="x").row(0, named=True)
    for ours, theirs in [("difference", "diff"), ("ratio", "ratio")]:
        counts = tp, tp + fn, reference_tp, reference_tp + reference_fn
        expected = confint_proportions_2indep(*counts, method="score", compare=theirs, alpha=0.1)
        assert (gap[f"{ours}_low"], gap[f"{ours}_high"]) == pytest.approx(expected, abs=1e-3)
    assert gap["p_value"] == pytest.approx(fisher_exact([[tp, fn], [reference_tp, reference_fn]]).pvalue)


def test_whole_weights_repeat_rows_and_sampling_weights_have_no_scale():
    actual, _, score, groups, weights = random_book(1)
    book = pl.DataFrame({"actual": actual, "score": score, "race": groups["race"].to_list()})

    def table(rows, **options):
        found = group_metrics(rows, y_true="actual", score="score", groups="race", **options)
        return found.by_group.select("^.*_(low|high)$", "p_value", "auc_error").to_numpy()

    np.testing.assert_allclose(table(book, weights=weights), table(book[np.arange(500).repeat(weights)]), atol=1e-9)
    np.testing.assert_allclose(table(book, weights=[0.37] * 500), table(book), atol=1e-9)
    sampled = table(book, weights=weights * 1000, weighting="sampling")
    np.testing.assert_allclose(table(book, weights=weights / 7), sampled, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_class_counts_match_scikit_learn(seed):
    _, _, _, groups, weights = random_book(seed)
    actual, predicted = np.random.default_rng(seed).choice(list("pqrstuv"), (2, 500))
    found = class_metrics(y_true=actual, y_pred=predicted, groups=groups["race"], weights=weights)
    for race in "xyz":
        rows = groups["race"] == race
        own = None if weights is None else weights[rows]
        expected = sklearn.multilabel_confusion_matrix(actual[rows], predicted[rows], sample_weight=own)
        np.testing.assert_allclose(found.by_group.filter(group=race)["tn", "fp", "fn", "tp"], expected.reshape(-1, 4))
    recall = sklearn.recall_score(actual, predicted, average=None, sample_weight=weights)
    assert found.by_class["accuracy"].to_list() == pytest.approx(recall)
    assert found.accuracy == pytest.approx(sklearn.accuracy_score(actual, predicted, sample_weight=weights))


def test_classes_count_rows_that_lack_a_label():
    found = class_metrics(y_true=["a", "a", None, "b"], y_pred=["a", "c", "a", None], groups=list("xxxy"))
    assert found.overall.select("n", "missing", "accuracy").row(0) == (2, 2, 0.5)
    assert found.by_class["accuracy"].to_list() == [0.5, None, None]
    assert found.by_group.filter(pl.col("class") == "a")["missing"].to_list() == [1, 1]


def test_every_small_table_gives_ordered_intervals_and_no_nan():
    random = np.random.default_rng(0)
    for size in [1, 2, 3, 5, 8, 13] * 6:
        actual, score, groups = (random.choice(values, size) for values in ([0, 1, None], [0, 0.5, 1], [1, 2, None]))
        weights = random.choice([0.5, 40], size) if random.random() < 0.5 else None
        found = group_metrics(y_true=actual, score=score, groups=groups, weights=weights)
        assert found.by_group["rows" if weights is not None else "n"].sum() == size and repr(found)
        for table in (found.by_group, found.gaps, found.widest, found.overall, found.calibration()):
            assert not any(values.is_nan().any() for values in table if values.dtype.is_float())
            for name in (name.removesuffix("_low") for name in table.columns if name.endswith("_low")):
                assert (table[f"{name}_low"] <= table[name] + 1e-9).all(), name
                assert (table[name] <= table[f"{name}_high"] + 1e-9).all(), name


def test_command_prints_saves_and_plots(fairtree, data, tmp_path):
    arguments = ["metrics", data / "fairness" / "compas.csv", "--outcome", "Two_yr_Recidivism", "--group", "ethnicity"]
    files = ["--json", "m.json", "--plot", "m.png", "--score-plot", "s.svg"]
    done = fairtree(*arguments, "--score", "probability", "--positive", "yes", "--reference", "Caucasian", *files)
    assert done.returncode == 0 and "41.5% (39.1% to 44.0%)" in done.stdout
    saved = json.loads((tmp_path / "m.json").read_text())
    assert saved["by_group"][0]["fpr"] == pytest.approx(0.4154557463672391)
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG") and "<svg" in (tmp_path / "s.svg").read_text()
    unsure = fairtree(*arguments, "--decision", "predicted")
    assert unsure.returncode == 2 and "--positive yes" in unsure.stderr


def test_command_takes_intersections_and_classes(fairtree, tmp_path):
    (tmp_path / "jobs.csv").write_text("job,guess,race,sex\na,a,x,f\nb,c,x,m\nc,c,x,m\n")
    options = ["--outcome", "job", "--decision", "guess", "--group", "race", "--group", "sex", "--reference", "x / f"]
    assert fairtree("metrics", "jobs.csv", "--classes", *options, "--json", "m.json").returncode == 0
    saved = json.loads((tmp_path / "m.json").read_text())
    assert (saved["reference"], [row["accuracy"] for row in saved["by_class"]]) == ("x / f", [1, 0, 1])


def test_a_result_can_be_sent_to_another_process():
    found = group_metrics(y_true=[1, 0, 1, 0], score=[0.9, 0.2, 0.4, 0.3], groups=list("aabb"))
    copy = pickle.loads(pickle.dumps(found))
    assert copy.difference("tpr") == 1
    assert copy.widest.equals(found.widest)
