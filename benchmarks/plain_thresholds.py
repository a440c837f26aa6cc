"""Cut-offs as an analyst would find them with scikit-learn's ROC curves. Equal rates are sought on a grid."""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

GRID = np.linspace(0, 1, 1001)


def curve(rows):
    """The approval rate, true positive rate and profit at each cut-off."""
    repayers = rows["repaid"].sum()
    fpr, tpr, _ = roc_curve(rows["repaid"], rows["score"], drop_intermediate=False)
    repaid, defaulted = tpr * repayers, fpr * (len(rows) - repayers)
    return (repaid + defaulted) / len(rows), tpr, 300 * repaid - 700 * defaulted


def profits(table, strategies):
    """The best profit under each strategy."""
    curves = [curve(rows) for _, rows in table.groupby("group")] if strategies != ["group_unaware"] else []

    def equal(rate):
        return sum(own[2][np.searchsorted(own[rate], GRID - 1e-12)] for own in curves).max()

    solvers = {
        "max_profit": lambda: sum(profit.max() for *_, profit in curves),
        "group_unaware": lambda: curve(table)[2].max(),
        "demographic_parity": lambda: equal(0),
        "equal_opportunity": lambda: equal(1),
    }
    return [solvers[name]() for name in strategies]


def main():
    table = pd.read_csv(sys.argv[1], engine="pyarrow")
    print(*profits(table, ["max_profit", "group_unaware", "demographic_parity", "equal_opportunity"]))
