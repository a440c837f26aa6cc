"""Each strategy beside fairlearn's ThresholdOptimizer, on a million distinct synthetic scores in six groups.

fairlearn cannot aim for profit, so both aim for the most correct decisions. It draws lots on a grid of rates where we
are exact, so the answers agree if the shares correct are within 0.1 of a percentage point.
"""

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.dummy import DummyRegressor

from benchmarks.harness import compare
from tree.strategies import STRATEGIES
from tree.thresholds import choose_thresholds

PEER_SETTINGS = {
    "max_profit": {"constraints": "demographic_parity", "tol": 1.0},  # A constraint that cannot bind
    "group_unaware": {"constraints": "demographic_parity"},  # With everyone in one group
    "demographic_parity": {"constraints": "demographic_parity", "tol": 0.01},
    "equal_opportunity": {"constraints": "true_positive_rate_parity", "tol": 0.01},
    "equalized_odds": {"constraints": "equalized_odds"},
}


class Scores(DummyRegressor):
    """A model that only hands over the scores."""

    def predict(self, X):
        return X[:, 0]


def applicants(size, group_count=6):
    random = np.random.default_rng(0)
    groups, repaid = random.integers(0, group_count, size), random.random(size) < 0.6
    score = 1 / (1 + np.exp(groups / group_count - random.normal(size=size) - repaid * (1 + groups / group_count)))
    return {"score": score, "repaid": repaid.astype(int), "groups": groups}


def beside_fairlearn(job, people, strategy, target, closeness=0.001):
    table, repaid = people["score"][:, None], people["repaid"]
    groups = np.zeros(len(repaid), int) if strategy == "group_unaware" else people["groups"]
    settings = PEER_SETTINGS[strategy]
    peer = ThresholdOptimizer(estimator=Scores().fit(table, repaid), prefit=True, predict_method="predict", **settings)

    def agree(correct, fitted):
        decisions = fitted.predict(table, sensitive_features=groups, random_state=0)
        return abs(correct - (decisions == repaid).mean()) < closeness

    return compare(
        job,
        lambda: choose_thresholds(**people, strategy=strategy, objective="accuracy").correct,
        {"fairlearn": lambda: peer.fit(table, repaid, sensitive_features=groups)},
        agree=agree,
        target=target,
    )


def run():
    people = applicants(1_000_000)
    for name, strategy in STRATEGIES.items():
        yield beside_fairlearn(f"{strategy.title}, 1 million scores in 6 groups", people, name, target=50)
