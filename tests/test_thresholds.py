"""The optimiser on the published populations and beside fairlearn, and `fairtree explore`."""

import json

import numpy as np
import polars as pl
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.dummy import DummyRegressor

from tree.simulated import simulated_applicants
from tree.thresholds import choose_thresholds


@pytest.mark.parametrize(("population", "name"), [("blue-orange", "blue-orange"), ("single", "single-population")])
def test_simulated_applicants_are_the_published_ones(data, population, name):
    published = pl.read_csv(data / "fairness" / f"{name}.csv").cast({"repaid": pl.Boolean})
    assert sorted(simulated_applicants(population).rows()) == sorted(published.rows())


def test_command_on_the_published_file(data, fairtree, tmp_path):
    done = fairtree("explore", data / "fairness" / "blue-orange.csv", "--json", "out.json", "--plot", "curve.png")
    saved = json.loads((tmp_path / "out.json").read_text())
    assert saved["tolerance"] == 0
    assert [row["profit"] for row in saved["strategies"][:4]] == [32_400, 25_600, 30_800, 30_400]
    assert [row["cutoff"] for row in saved["by_group"][:8]] == [61, 50, 55, 55, 60, 52, 59, 53]
    assert "32,400" in done.stdout and "US credit" in done.stdout
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_command_with_weights_and_a_column_of_defaults(fairtree, tmp_path):
    (tmp_path / "book.csv").write_text("Score;Default;People\n0,2;1;5\n0,6;1;1\n0,6;0;4\n0,9;0;2\n")
    options = ["--repaid", "default", "--positive", "0", "--weights", "people", "--gain", "1", "--loss", "2"]
    done = fairtree("explore", "book.csv", *options, "--json", "out.json")
    best = json.loads((tmp_path / "out.json").read_text())["by_group"][0]
    assert (best["n"], best["cutoff"], best["profit"]) == (12, 0.6, 6 * 1 - 1 * 2)
    assert "no column named group" in done.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [("score,repaid\n1,yes\n2,no\n", "say which is positive"), ("scores,repaid\n1,1\n", "Did you mean 'scores'")],
)
def test_command_refuses_by_name(fairtree, tmp_path, text, message):
    (tmp_path / "book.csv").write_text(text)
    done = fairtree("explore", "book.csv")
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "explorer.html").exists()


class Scores(DummyRegressor):
    def predict(self, X):
        return X[:, 0]


def test_equalized_odds_agrees_with_fairlearn():
    """fairlearn tries a grid of false positive rates, so it can come close to the optimum but not pass it."""
    random = np.random.default_rng(0)
    groups, repaid = random.integers(0, 3, 2000), random.random(2000) < 0.6
    score = (random.normal(size=2000) + repaid * (1 + groups / 2))[:, None]
    model = Scores().fit(score, repaid)
    peer = ThresholdOptimizer(estimator=model, constraints="equalized_odds", prefit=True, predict_method="predict")
    chance = peer.fit(score, repaid, sensitive_features=groups)._pmf_predict(score, sensitive_features=groups)[:, 1]
    ours = choose_thresholds(
        score=score[:, 0], repaid=repaid, groups=groups, strategy="equalized_odds", objective="accuracy"
    )
    assert -1e-12 <= ours.correct - np.where(repaid, chance, 1 - chance).mean() < 1e-3
