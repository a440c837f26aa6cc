"""The shape of the project: its public names, and the order of its notebooks."""

import ast
import json
import re
from pathlib import Path

import pytest

import tree
from tree.cli import COMMANDS

NOTEBOOKS = sorted((Path(__file__).parents[1] / "nbs").glob("[0-9]*.ipynb"), key=lambda path: path.name)
FOUNDING = ["00_reader", "01_loan_bank", "02_predictors", "03_build_tree", "04_bias"]


def cells(path):
    return ["".join(cell["source"]) for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]]


def module_of(path):
    found = re.search(r"^#\| default_exp (\w+)", "\n".join(cells(path)), re.MULTILINE)
    return found and found[1]


def test_the_founding_notebooks_keep_their_names():
    assert [path.stem for path in NOTEBOOKS if re.match(r"0[0-4]_", path.name)] == FOUNDING


def test_every_module_comes_from_one_notebook():
    modules = {path.stem for path in Path(tree.__file__).parent.glob("*.py")} - {"__init__", "_modidx"}
    assert sorted(filter(None, map(module_of, NOTEBOOKS))) == sorted(modules)


def test_imports_point_only_to_earlier_notebooks():
    earlier, forward = set(), []
    for path in NOTEBOOKS:
        source = "\n".join(cell for cell in cells(path) if cell.startswith("#| export"))
        imported = {
            node.module.removeprefix("tree.")
            for node in ast.parse(source).body  # A method that hands over to a later module imports it locally
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tree.")
        }
        forward += [(path.name, module) for module in imported - earlier]
        earlier.add(module_of(path))
    assert forward == []


def test_no_notebook_ends_on_an_exported_cell():
    """nbdev fails to build the site if one does, and does not say which."""
    assert [path.name for path in NOTEBOOKS if cells(path)[-1].startswith("#| export")] == []


def test_public_names_resolve_and_are_declared_for_type_checkers():
    source = ast.parse(Path(tree.__file__).read_text())
    declared = {
        alias.name: node.module.removeprefix("tree.")
        for node in ast.walk(source)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tree.")
        for alias in node.names
    }
    assert declared == tree._MODULE_OF
    assert set(tree.__all__) <= set(declared)
    assert all(callable(getattr(tree, name)) for name in declared)
    assert not set(declared) & set(map(module_of, NOTEBOOKS)), "a module would hide the public name"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(fairtree, command):
    done = fairtree(command, "--help")
    assert (done.returncode, f"fairtree {command}" in done.stdout.split("\n", 1)[1]) == (0, True)


@pytest.mark.parametrize("command", ["scan", "train", "check", "text", "explore", "alternatives --model tree.csv"])
def test_an_output_with_nowhere_to_go_is_refused_before_any_input_is_read(fairtree, command):
    for option, message in [("--plot=plot.gif", "a plot's name ends in"), ("--json=a/b.json", "folder does not exist")]:
        done = fairtree(*command.split(), "absent.csv", option)
        assert (done.returncode, message in done.stderr) == (2, True)


def test_a_title_cell_holds_only_the_title_and_summary():
    """The site silently leaves out anything else in that cell."""
    pages = NOTEBOOKS[0].parent.glob("**/*.ipynb")
    shown = [path for path in pages if ".ipynb_checkpoints" not in path.parts]
    assert [path.name for path in shown if not re.fullmatch(r"# .+\n\n> .+", cells(path)[0].strip())] == []


@pytest.mark.parametrize("command", ["rates", "check", "scan", "audit", "alternatives --model tree.csv"])
def test_an_output_never_replaces_an_input(fairtree, tmp_path, command):
    (tmp_path / "input.json").write_text("precious")
    done = fairtree(*command.split(), "input.json", "--json", "input.json")
    assert (done.returncode, "would be overwritten" in done.stderr) == (2, True)
    assert (tmp_path / "input.json").read_text() == "precious"
