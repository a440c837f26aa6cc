"""The plain scikit-learn, pandas and NumPy code that an analyst would write where no library does the job."""

import json

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier


def nested(model) -> dict:
    """A scikit-learn tree as nested dicts, which can be read, edited and saved without pickle."""
    tree, names = model.tree_, model.feature_names_in_.tolist()
    columns = (tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.missing_go_to_left)
    left, right, feature, threshold, missing_left = (column.tolist() for column in columns)
    counts = (tree.value[:, 0] * tree.weighted_n_node_samples[:, None]).round().tolist()

    def branch(at):
        if left[at] < 0:
            return {"class": counts[at].index(max(counts[at])), "counts": counts[at]}
        question = {"field": names[feature[at]], "threshold": threshold[at], "missing_left": missing_left[at]}
        return question | {"counts": counts[at], "left": branch(left[at]), "right": branch(right[at])}

    return branch(0)


def nested_answer(node: dict, row: dict) -> int:
    while "class" not in node:
        node = node["left" if np.float32(row[node["field"]]) <= node["threshold"] else "right"]
    return node["class"]


def nested_rows(rows: list[dict], at: int = 0) -> dict:
    """The rows of a four-column file as nested dicts."""
    row = rows[at]
    if row["field"] == "class":
        return {"class": int(row["threshold"])}
    sides = {side: nested_rows(rows, int(row[side])) for side in ("left", "right")}
    return {"field": row["field"], "threshold": float(row["threshold"]), **sides}


def split(column: str, value: float, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    at_or_below = table[column] <= value
    return table[at_or_below], table[~at_or_below]


def gini_score(left: pd.DataFrame, right: pd.DataFrame) -> tuple[float, float, float]:
    ginis = [1 - ((np.unique(side["label"], return_counts=True)[1] / len(side)) ** 2).sum() for side in (left, right)]
    return *ginis, np.average(ginis, weights=[len(left), len(right)])


def best_split(table: pd.DataFrame, column: str) -> dict:
    """The split of a scikit-learn stump."""
    stump = DecisionTreeClassifier(max_depth=1).fit(table[[column]].to_numpy(), table["label"].to_numpy()).tree_
    gain = np.average(stump.impurity[1:], weights=stump.n_node_samples[1:])
    return {"gain": gain, "groups": split(column, stump.threshold[0], table)}


def held_out_accuracy(model, table: pd.DataFrame, labels: np.ndarray) -> float:
    taught, tested, answers, truth = train_test_split(table, labels, stratify=labels, random_state=0)
    matrix = confusion_matrix(truth, model.fit(taught, answers).predict(tested))
    return matrix.trace() / matrix.sum()


def through_json(node: dict, path) -> dict:
    path.write_text(json.dumps(node))
    return json.loads(path.read_text())


def decision_path(model, row: pd.DataFrame) -> list[str]:
    """The questions put to one applicant, as in scikit-learn's own example."""
    tree, names, values = model.tree_, model.feature_names_in_, row.to_numpy()[0]
    return [
        f"{names[field]} is {values[field]}, {'at most' if values[field] <= cut else 'above'} {cut}"
        for at in model.decision_path(row).indices[:-1]
        for field, cut in [(tree.feature[at], tree.threshold[at])]
    ]


def leaf_boxes(model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lower and upper corner of each leaf's box, and its answer."""
    tree, width = model.tree_, model.n_features_in_
    left, right, feature, threshold = tree.children_left, tree.children_right, tree.feature, tree.threshold
    low, high = np.full((tree.node_count, width), -np.inf), np.full((tree.node_count, width), np.inf)
    for at in np.flatnonzero(left >= 0):
        low[left[at]] = low[right[at]] = low[at]
        high[left[at]] = high[right[at]] = high[at]
        high[left[at], feature[at]] = low[right[at], feature[at]] = threshold[at]
    return low[left < 0], high[left < 0], tree.value[left < 0, 0].argmax(axis=1)


def overlapping_leaves(model, protected: str, most: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Boxes in which an approving and a denying leaf overlap in every column but one. They are not merged."""
    low, high, answers = leaf_boxes(model)
    others = model.feature_names_in_ != protected
    low, high, found = low[:, others], high[:, others], []
    denied_low, denied_high = low[answers == 0], high[answers == 0]
    for one_low, one_high in zip(low[answers == 1], high[answers == 1], strict=True):
        starts, ends = np.maximum(one_low, denied_low), np.minimum(one_high, denied_high)
        meet = (starts < ends).all(axis=1)
        found += zip(starts[meet], ends[meet], strict=True)
        if len(found) >= most:
            break
    return found[:most]


def flips(model, table: pd.DataFrame, dummies: list[str]) -> int:
    """How many decisions change under some race."""
    before, changed = model.predict(table), np.zeros(len(table), bool)
    for race in dummies:
        changed |= model.predict(table.assign(**{name: name == race for name in dummies})) != before
    return int(changed.sum())


def rates(model, table: pd.DataFrame, groups: pd.Series) -> dict:
    """Each group's approval rate, without intervals."""
    return pd.Series(model.predict(table), table.index).groupby(groups, observed=True).mean().to_dict()


def proxies(model, table: pd.DataFrame, groups: pd.Series, fields: list[str], most: int = 20_000) -> str:
    """The field with the largest product of a held-out AUC and the approvals won by taking White applicants' values."""
    sample = {name: rows.sample(min(most, len(rows)), random_state=0) for name, rows in table.groupby(groups)}
    reference, random, strength = sample.pop("White"), np.random.default_rng(0), {}
    for name, own in sample.items():
        both, in_group = pd.concat([own, reference]), np.arange(len(own) + len(reference)) < len(own)
        before = model.predict(own).mean()
        for field in fields:
            values = both[[field]].to_numpy()
            guess = DecisionTreeClassifier(max_leaf_nodes=20, random_state=0).fit(values[::2], in_group[::2])
            auc = roc_auc_score(in_group[1::2], guess.predict_proba(values[1::2])[:, 1])
            gain = model.predict(own.assign(**{field: random.choice(reference[field], len(own))})).mean() - before
            strength[name, field] = max(auc - 0.5, 0) * gain
    return max(strength, key=strength.get)[1]
