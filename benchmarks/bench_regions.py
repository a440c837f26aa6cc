"""The verdict and the first 100 regions of trees with 10,000 nodes, which should take under a second.

No installable library lists regions, so the peer is NumPy code that overlaps the boxes of a tree's leaves.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks import plain_check, tree_peers
from benchmarks.harness import DATA, SHARED, Process, compare, fairtree
from benchmarks.tree_data import with_race
from tree.importing import from_sklearn
from tree.predictors import Node
from tree.regions import bias_regions
from tree.splits import Legend
from tree.storage import load_tree, save_tree

LEGEND = Legend(favourable=True)
RACES = ["White", "Asian", "Black or African American"]


def leaf(answer):
    return Node("class", int(answer), legend=LEGEND)


def grown(random, splits, box, race_share):
    """A random tree whose every numeric split can be reached."""
    if not splits:
        return leaf(random.integers(2))
    on_left = random.binomial(splits - 1, 0.5)
    if random.random() < race_share:
        sides = (grown(random, size, box, race_share) for size in (on_left, splits - 1 - on_left))
        return Node("race", None, *sides, categories=[RACES[random.integers(3)]], legend=LEGEND)
    field = f"x{random.integers(len(box))}"
    (low, high), cut = box[field], random.uniform(*box[field])
    left = grown(random, on_left, box | {field: (low, cut)}, race_share)
    right = grown(random, splits - 1 - on_left, box | {field: (cut, high)}, race_share)
    return Node(field, cut, left, right, legend=LEGEND)


def grid(answers, fields, starts=(0, 0)):
    """A tree that looks up a table of answers, asking about its rows before its columns."""
    axis = 0 if len(answers) > 1 else 1
    if answers.size == 1:
        return leaf(answers.item())
    half = answers.shape[axis] // 2
    later = tuple(start + half * (at == axis) for at, start in enumerate(starts))
    left, right = np.split(answers, [half], axis)
    return Node(fields[axis], later[axis], grid(left, fields, starts), grid(right, fields, later), legend=LEGEND)


def by_race(left, right):
    return Node("race", None, left, right, categories=["White"], legend=LEGEND)


def trees():
    random, box = np.random.default_rng(0), {f"x{number}": (0, 1000) for number in range(20)}
    yield "race scattered among 20 fields", grown(random, 5000, box, 0.05), True
    yield "unrelated halves", by_race(grown(random, 2500, box, 0), grown(random, 2500, box, 0)), True
    answers = random.integers(2, size=(50, 50))
    yield "equal halves that ask in different orders", by_race(grid(answers, "xy"), grid(answers.T, "yx")), False
    chain = by_race(leaf(1), leaf(0))
    for level in range(5000):
        chain = Node("x", -level, leaf(level % 2), chain, legend=LEGEND)
    yield "one chain", chain, True


def beside_numpy(leaves, most):
    table, _, approved = with_race(50_000)
    table = table.drop(columns=["race_Black", "race_Asian"])
    model = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(table, approved)
    root = from_sklearn(model, favourable=1)

    def ours():
        root.field = root.field
        return bias_regions(root, "race")[:most]

    def same_applicants(regions, boxes):
        """A corner of each of the peer's boxes must lie in some region."""
        corners = np.minimum([high for _, high in boxes], 1e9).astype(np.float32)
        corners = np.where(corners > [high for _, high in boxes], np.nextafter(corners, -np.inf), corners)
        points = pd.DataFrame(corners, columns=table.columns[:-1]).assign(race_White=False)
        return bool(regions) and bias_regions(root, "race").changes(points, to="White").all()

    return compare(
        f"bias_regions, a trained tree of {model.tree_.node_count:,} nodes: {f'the first {most}' if most else 'all'}",
        ours,
        {"NumPy": partial(tree_peers.overlapping_leaves, model, "race_White", most or 10**9)},
        agree=same_applicants,
        repeats=3,
        note="The peer neither merges its boxes nor follows missing values.",
    )


def beside_script(name, root, biased):
    def ours():
        root.field = root.field  # An edit, so that the flat form is not remembered
        return [(str(region), region.pair) for region in bias_regions(root, "race")[:100]]

    def theirs():
        nodes, waiting = [], [root]
        while waiting:
            node = waiting.pop()
            nodes.append((node.field, node.threshold, node.categories))
            waiting += (node.right, node.left) if node.left else ()
        return plain_check.overlaps(nodes, {"race"}, 100)

    def same_applicants(regions, boxes):
        """Both give the planted verdict, and the regions hold each of the peer's pairs."""
        found = bias_regions(root, "race")
        inside = (found.changes([approved], to=denied["race"]).all() for _, approved, denied in boxes[::10])
        return bool(regions) == bool(boxes) == biased and all(inside)

    note = "The target is one second. The peer neither checks the tree nor merges its boxes."
    return compare(f"bias_regions, 10,000 nodes: {name}", ours, {"NumPy": theirs}, agree=same_applicants, note=note)


def whole_process(name, path, peer):
    def verdicts(printed):
        return re.findall(r"^(PASS|FAIL) (\w+)", printed, re.MULTILINE)

    return compare(
        f"fairtree check, {name}, whole process",
        fairtree("check", path),
        {peer: Process(Path(plain_check.__file__).read_text(), path)},
        agree=lambda ours, theirs: verdicts(ours) == verdicts(theirs) != [],
        repeats=3,
    )


def run():
    for leaves, most in ((500, 100), (5_000, 100), (500, None), (5_000, None)):
        yield beside_numpy(leaves, most)
    for name, root, biased in trees():
        yield beside_script(name, root, biased)
        if not biased:
            save_tree(root, DATA / "equal_halves.json")
    yield whole_process("10,000 nodes", DATA / "equal_halves.json", "NumPy script")
    save_tree(load_tree(SHARED / "course" / "trees.zip" / "good.csv"), DATA / "good.csv")
    yield whole_process("61 nodes", DATA / "good.csv", "pandas script")
