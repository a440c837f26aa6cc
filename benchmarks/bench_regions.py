"""The verdict and the first 100 regions of trees with 10,000 nodes, which should take under a second.

No installable peer lists regions. The flip test and the proxies are timed on a million synthetic records.
"""

import numpy as np

from benchmarks.harness import DATA, compare, fairtree
from tree.flips import flip_test
from tree.predictors import Node
from tree.proxies import find_proxies
from tree.regions import bias_regions
from tree.sample import sample_hmda
from tree.splits import Legend
from tree.storage import save_tree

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


def run():
    for name, root, biased in trees():

        def first_hundred(root=root, biased=biased):
            root.field = root.field  # An edit, so that the flat form is not remembered
            regions = bias_regions(root, "race")
            assert bool(regions) == biased
            return [(str(region), region.pair) for region in regions[:100]]

        yield compare(f"bias_regions, 10,000 nodes: {name}", first_hundred, note="The target is one second.")
        if not biased:
            save_tree(root, DATA / "equal_halves.json")
    yield compare("fairtree check, 10,000 nodes, whole process", fairtree("check", DATA / "equal_halves.json"))

    records, deny, approve = sample_hmda(1_000_000), Node("class", 0), Node("class", 1)
    root = Node("White", 0.5, Node("income", 80, deny, approve), Node("amount", 400, approve, deny))
    yield compare("flip_test, five races, 1 million records", lambda: flip_test(root, records, "race"))
    yield compare("find_proxies, 1 million records", lambda: find_proxies(root, records))
