"""Each strategy beside fairlearn's ThresholdOptimizer and a search along ROC curves, on distinct synthetic scores.

fairlearn cannot aim for profit, so both aim for the most correct decisions. It draws lots on a grid of rates where we
are exact, so the answers agree if the shares correct are within 0.1 of a percentage point.
"""

import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.dummy import DummyRegressor

from benchmarks.harness import compare
from benchmarks.plain_thresholds import profits
from tree.strategies import STRATEGIES
from tree.thresholds import choose_thresholds
from tree.tradeoffs import compare_strategies

NAMES = np.array(["Asian", "Black", "Hispanic or Latino", "Joint", "Other", "White"])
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


def beside_curves(job, people, strategies, ours, note=""):
    """Profits agree if ours, being exact, are at most 3% above those that the peer finds on its grid."""
    table = pd.DataFrame(people).rename(columns={"groups": "group"})
    return compare(
        f"{job}, against ROC curves",
        ours,
        {"scikit-learn": lambda: profits(table, strategies)},
        agree=lambda ours, theirs: all(
            -1e-9 <= one / other - 1 <= 0.03 for one, other in zip(ours, theirs, strict=True)
        ),
        repeats={2000: 10, 10_000_000: 1}.get(len(table), 3),
        note=note,
    )


def run():
    people = applicants(1_000_000)
    for name, strategy in STRATEGIES.items():
        yield beside_fairlearn(f"{strategy.title}, 1 million scores in 6 groups", people, name, target=50)
    named = people | {"groups": NAMES[people["groups"]]}
    yield beside_fairlearn("Equalized odds, 2,000 scores in 3 groups", applicants(2000, 3), "equalized_odds", 2, 0.02)
    for job, crowd, strategy, tolerance in [
        ("Max profit, 1 million scores", people, "max_profit", 0),
        ("Group unaware, 1 million scores", people, "group_unaware", 0),
        ("Group unaware, 1 million scores, groups as NumPy text", named, "group_unaware", 0),
        ("Demographic parity, 1 million scores, tolerance 0.0001", people, "demographic_parity", 0.0001),
        ("Demographic parity, 1 million scores in 500 groups", applicants(1_000_000, 500), "demographic_parity", 0.001),
        ("Demographic parity, 10 million scores", applicants(10_000_000), "demographic_parity", 0.0001),
    ]:
        settings = crowd | {"strategy": strategy, "tolerance": tolerance}
        yield beside_curves(job, crowd, [strategy], lambda settings=settings: [choose_thresholds(**settings).profit])
    for crowd, tolerance in ((people, 0.0001), (applicants(2000, 3), 0.003)):
        yield beside_curves(
            f"compare_strategies, {len(crowd['score']):,} scores",
            crowd,
            list(STRATEGIES)[:4],
            lambda crowd=crowd, tolerance=tolerance: compare_strategies(**crowd, tolerance=tolerance).table["profit"][
                :4
            ],
            note="The peer leaves out equalized odds.",
        )
