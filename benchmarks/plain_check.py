"""A plain NumPy script that looks for an approving and a denying leaf whose boxes overlap in all but race or sex."""

import json
import sys

import numpy as np

RACES = ["White", "Asian", "Black or African American", "any other"]


def leaf_boxes(nodes: list[tuple], fields: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The corners, races (as bits) and answer of each leaf. Nodes are (field, threshold, categories), parents first."""
    places = {field: place for place, field in enumerate(fields)}
    waiting, leaves = [([-np.inf] * len(fields), [np.inf] * len(fields), 15)], []
    for field, threshold, categories in nodes:
        low, high, races = waiting.pop()
        if field == "class":
            leaves.append((low, high, races, threshold))
        elif field not in places:  # A protected one
            yes = sum(1 << RACES.index(race) for race in categories) if categories else 1
            waiting += (low, high, races & ~yes), (low, high, races & yes)
        else:
            above, below, at = low.copy(), high.copy(), places[field]
            above[at], below[at] = max(low[at], threshold), min(high[at], threshold)
            waiting += (above, high, races), (low, below, races)
    return tuple(map(np.array, zip(*leaves, strict=True)))


def overlaps(nodes: list[tuple], protected: set[str], most: int) -> list[tuple[str, dict, dict]]:
    """The first boxes in words, each with an approved and a denied applicant. They are not merged."""
    fields = sorted({field for field, _, _ in nodes} - {"class", *protected})
    low, high, races, answers = leaf_boxes(nodes, fields)
    parted = (races > 0) & (races < 15)  # A leaf that takes every race overlaps no other
    approving, denying = np.flatnonzero(parted & (answers == 1)), np.flatnonzero(parted & (answers == 0))
    denied_low, denied_high, found = low[denying].T.copy(), high[denying].T.copy(), []
    for leaf in approving:
        starts, ends = np.maximum(low[leaf, :, None], denied_low), np.minimum(high[leaf, :, None], denied_high)
        for other in np.flatnonzero((starts < ends).all(axis=0)):
            sides = list(zip(fields, starts[:, other].tolist(), ends[:, other].tolist(), strict=True))
            words = ", ".join(f"{a:g} < {field} <= {b:g}" for field, a, b in sides if (a, b) != (-np.inf, np.inf))
            point = {field: min(end, 1e9) for field, _, end in sides}
            pair = (point | {"race": RACES[int(races[at]).bit_length() - 1]} for at in (leaf, denying[other]))
            found.append((words, *pair))
            if len(found) == most:
                return found
    return found


def read_nodes(path: str) -> list[tuple]:
    if path.endswith(".json"):
        with open(path) as file:
            columns = json.load(file)["nodes"]
        return list(zip(columns["field"], columns["threshold"], columns["categories"], strict=True))
    import pandas as pd

    rows, nodes, waiting = pd.read_csv(path).to_numpy().tolist(), [], [0]
    while waiting:
        field, threshold, left, right = rows[waiting.pop()]
        nodes.append((field, threshold, None))
        waiting += [right, left] if field != "class" else []
    return nodes


if __name__ == "__main__":
    tree = read_nodes(sys.argv[1])
    for trait, names in (("race", {"race", *RACES}), ("sex", {"sex", "Male", "Female"})):
        boxes = overlaps(tree, names, 10) if any(field in names for field, _, _ in tree) else []
        print("FAIL" if boxes else "PASS", trait, *(words for words, _, _ in boxes))
