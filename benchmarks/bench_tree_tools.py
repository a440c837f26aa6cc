"""Importing, saving, explaining and drawing trees, at sizes ten times apart."""

import io
import re
from functools import partial

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier, export_graphviz, plot_tree

from benchmarks import tree_peers
from benchmarks.harness import DATA, compare
from benchmarks.tree_data import lending_like
from tree import explain, from_sklearn, load_tree, save_tree, to_dot


def as_png(figure) -> int:
    """Render a figure, and count the nodes in it."""
    figure.savefig(io.BytesIO(), format="png", dpi=100)
    return sum(bool(re.search(r"\b(n|samples) = ", text.get_text())) for text in figure.axes[0].texts)


def plotted(model, size) -> Figure:
    figure = FigureCanvasAgg(Figure(figsize=size)).figure
    plot_tree(model, feature_names=model.feature_names_in_, filled=True, fontsize=8, ax=figure.add_subplot())
    return figure


def through_file(root):
    save_tree(root, DATA / "ours.json")
    return load_tree(DATA / "ours.json")


def counted(node) -> int:
    return 1 + sum(counted(child) for child in node.values() if isinstance(child, dict))


def jobs(model, table):
    root, plain, size = from_sklearn(model, favourable=1), tree_peers.nested(model), f"{model.tree_.node_count:,} nodes"
    rows, one = table[:500].to_dict("records"), table[7:8]

    def same_answers(ours, theirs):
        return ours.predict_many(table[:500]).tolist() == [tree_peers.nested_answer(theirs, row) for row in rows]

    yield compare(
        f"from_sklearn, {size}",
        partial(from_sklearn, model, favourable=1),
        {"nested dicts": partial(tree_peers.nested, model)},
        agree=same_answers,
        note="Ours keeps columns, which audits read, and makes the nodes below the root when they are first asked for.",
    )
    yield compare(
        f"from_sklearn, and a visit to every node, {size}",
        lambda: sum(1 for _ in from_sklearn(model, favourable=1).walk()),
        {"nested dicts": lambda: counted(tree_peers.nested(model))},
    )
    yield compare(
        f"save_tree and load_tree, {size}",
        partial(through_file, root),
        {"json of nested dicts": partial(tree_peers.through_json, plain, DATA / "theirs.json")},
        agree=same_answers,
        note="The peer checks nothing that it loads. Pickle is quicker than both, but runs the file's code.",
    )
    yield compare(
        f"explain one decision, {size}",
        partial(explain, root, one),
        {"scikit-learn": partial(tree_peers.decision_path, model, one)},
        agree=lambda ours, theirs: ours.path["field"].to_list() == [fact.split()[0] for fact in theirs],
        repeats=15,
        note="The peer gives the path, and no reasons.",
    )
    yield compare(
        f"to_dot, {size}",
        lambda: to_dot(root).count("->"),
        {"scikit-learn": lambda: export_graphviz(model, feature_names=table.columns, filled=True).count("->")},
        repeats=3,
    )


def run():
    table, approved = lending_like(50_000)
    for leaves in (32, 500, 5_000):
        yield from jobs(DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(table, approved), table)
    for depth in (2, 5):
        model = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(table, approved)
        root = from_sklearn(model, favourable=1)
        size = root.plot().get_size_inches()
        yield compare(
            f"Draw {model.tree_.node_count} nodes as a PNG",
            lambda root=root: as_png(root.plot()),
            {"scikit-learn": lambda model=model, size=size: as_png(plotted(model, size))},
            repeats=3,
        )
