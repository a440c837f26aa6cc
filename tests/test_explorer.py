"""The explorer in headless Chromium: as an offline file, on the built docs site and in JupyterLab."""

import json
import math
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tree.explorer import ThresholdExplorer
from tree.simulated import simulated_applicants
from tree.strategies import STRATEGIES
from tree.thresholds import choose_thresholds

ROOT = Path(__file__).resolve().parents[1]
PEOPLE = simulated_applicants()
AWKWARD_NAMES = [
    "</script><script>window.ran = 1</script>",
    "<img src=x onerror='window.ran = 1'>",
    "$x^2$ {{ 7*7 }} \"'&amp;",
]


@pytest.fixture
def visit(browser):
    """Open a page that may load only files and its own server. A script error in the explorer fails the test."""
    contexts, errors = [], []

    def open_page(url, *, server="file:", width=1100, **options):
        context = browser.new_context(viewport={"width": width, "height": 1000}, **options)
        contexts.append(context)
        page = context.new_page()
        page.refused = []
        context.route(
            lambda address: not address.startswith(("file:", "blob:", server)),
            lambda route: (page.refused.append(route.request.url), route.abort()),
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.errors = errors
        page.goto(url, timeout=90_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not [error for error in errors if "drawExplorer" in error.stack or "drawPanel" in error.stack]


@pytest.fixture
def offline(visit, tmp_path):
    """Save an explorer, and open it."""

    def open_file(explorer, **options):
        return visit(explorer.save(tmp_path / "page.html").as_uri(), **options)

    return open_file


def figures(explorer):
    """What each panel shows, and the total."""
    return explorer.evaluate("""explorer => ({
        total: explorer.querySelector('[data-figure=total]').textContent,
        panels: [...explorer.querySelectorAll('.ftx-panel')].map(panel => ({
            cutoff: panel.querySelector('[role=slider]').getAttribute('aria-valuetext'),
            ...Object.fromEntries([...panel.querySelectorAll('[data-figure]')].map(
                node => [node.dataset.figure, node.textContent])),
        })),
    })""")


def cutoffs(explorer):
    return [panel["cutoff"] for panel in figures(explorer)["panels"]]


def assert_shows(explorer, people, chances):
    """The figures on the screen are those of approving each person with the given chance, counted row by row."""
    shown, total = figures(explorer), 0
    groups = people.with_columns(chance=pl.Series(chances, dtype=float)).sort("group").partition_by("group")
    for panel, rows in zip(shown["panels"], groups, strict=True):
        chance, repaid = rows["chance"].to_numpy(), rows["repaid"].to_numpy()
        correct = np.where(repaid, chance, 1 - chance).mean()
        rates = {"correct": correct, "incorrect": 1 - correct, "approval_rate": chance.mean()}
        for name, rate in (rates | {"tpr": chance[repaid].mean(), "fpr": chance[~repaid].mean()}).items():
            assert float(panel[name].rstrip("%")) == pytest.approx(100 * rate, abs=0.0501), name
        profit = chance @ np.where(repaid, 300, -700)
        amounts = {"profit": profit, "repay_approved": chance[repaid].sum(), "default_approved": chance[~repaid].sum()}
        amounts |= {"repay_denied": (1 - chance)[repaid].sum(), "default_denied": (1 - chance)[~repaid].sum()}
        for name, amount in amounts.items():
            assert float(panel[name].replace(",", "")) == pytest.approx(amount, abs=0.501), name
        total += profit
    assert float(shown["total"].replace(",", "")) == pytest.approx(total, abs=0.501)


def assert_follows_handles(explorer, people):
    labels = [math.inf if text == "no one" else float(text) for text in cutoffs(explorer)]
    by_group = dict(zip(people["group"].unique().sort(), labels, strict=True))
    assert_shows(explorer, people, people["score"] >= people["group"].replace_strict(by_group))


def press_each_button(explorer, people, tolerance):
    columns = {"score": people["score"], "groups": people["group"]}
    for name, strategy in STRATEGIES.items():
        button = explorer.get_by_role("button", name=strategy.title)
        button.click()
        result = choose_thresholds(**columns, repaid=people["repaid"], strategy=name, tolerance=tolerance)
        assert_shows(explorer, people, result.approval_chance(**columns))
        sentence = explorer.locator(".ftx-sentence").inner_text()
        assert sentence.startswith(strategy.rule[:-1]) and "lose" in sentence
        assert ("randomised" in sentence) == result.randomised
        assert button.get_attribute("aria-pressed") == "true"
        if not result.randomised:
            assert_follows_handles(explorer, people)


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def route_to(explorer, group, tick):
    """From a group's handle to the place of a number on its axis."""
    panel = explorer.locator(".ftx-panel").nth(group)
    panel.evaluate("panel => panel.scrollIntoView({block: 'center', behavior: 'instant'})")
    panel.get_by_role("slider").hover()  # Waits until the layout is still
    x, y = centre(panel.get_by_role("slider"))
    return x, y, centre(panel.locator(".ftx-tick").get_by_text(tick, exact=True))[0]


def drag(explorer, group, tick):
    x, y, target = route_to(explorer, group, tick)
    explorer.page.mouse.move(x, y)
    explorer.page.mouse.down()
    explorer.page.mouse.move(target, y + 20, steps=3)
    explorer.page.mouse.up()


def use_blue_and_orange(explorer, screenshot):
    """Everything that a reader does, wherever the explorer is."""
    assert explorer.locator("circle").count() == len(PEOPLE)
    press_each_button(explorer, PEOPLE, tolerance=0)
    explorer.get_by_role("button", name="Max profit").click()
    assert (cutoffs(explorer), figures(explorer)["total"]) == (["61", "50"], "32,400")
    drag(explorer, 0, "40")
    drag(explorer, 1, "70")
    assert cutoffs(explorer) == ["40", "70"]
    assert_follows_handles(explorer, PEOPLE)
    for key, cutoff in [("ArrowLeft", "69"), ("End", "no one"), ("Home", "10"), ("PageUp", "18"), ("ArrowUp", "19")]:
        explorer.page.keyboard.press(key)
        assert cutoffs(explorer) == ["40", cutoff]
        assert_follows_handles(explorer, PEOPLE)
    assert explorer.locator("[aria-pressed=true]").count() == 0
    coloured = "dots => dots.filter(dot => dot.style.getPropertyValue('--chance') === '100%').length"
    approved = PEOPLE.filter(pl.col("score") >= pl.when(group="blue").then(40).otherwise(19))
    assert explorer.locator("circle").evaluate_all(coloured) == len(approved)
    assert "US credit rules bar" in explorer.inner_text()
    explorer.page.screenshot(path=screenshot)


def test_offline_file(fairtree, visit, tmp_path):
    assert fairtree("explore").returncode == 0
    page = visit((tmp_path / "explorer.html").as_uri())
    explorer = page.locator(".ftx-explorer")
    use_blue_and_orange(explorer, tmp_path / "offline.png")
    explorer.get_by_label("Move together").check()
    drag(explorer, 0, "60")
    assert cutoffs(explorer) == ["60", "60"]
    assert not page.refused and not page.errors


def test_docs_site(visit, tmp_path):
    built = ROOT / "_docs" / "explorer.html"
    if not built.is_file():
        pytest.skip("needs the docs site: run nbdev-docs")
    explorers = visit(built.as_uri(), width=1400).locator(".ftx-explorer")
    expect(explorers).to_have_count(3)
    use_blue_and_orange(explorers.nth(2), tmp_path / "docs.png")
    for index, population, best in [(0, "separated", "29,700"), (1, "single", "16,600")]:
        explorer = explorers.nth(index)
        explorer.get_by_role("button", name="Max profit").click()
        assert figures(explorer)["total"] == best
        explorer.get_by_role("button", name="Most correct").click()
        assert_follows_handles(explorer, simulated_applicants(population))
        drag(explorer, 0, "60")
        assert cutoffs(explorer) == ["60"]
        assert_follows_handles(explorer, simulated_applicants(population))


def test_the_docs_hold_the_current_explorer():
    """The site shows stored outputs, so run 39_explorer with `nbdev-test --save` after changing an asset."""
    cells = nbformat.read(ROOT / "nbs" / "39_explorer.ipynb", 4).cells
    stored = [output.get("data", {}).get("text/html", "") for cell in cells for output in cell.get("outputs", [])]
    for asset in ("explorer.js", "explorer.css"):
        text = (ROOT / "tree" / "assets" / asset).read_text(encoding="utf-8").strip()
        assert sum(text in html for html in stored) == 3


@pytest.fixture
def jupyterlab(tmp_path):
    """The address and token of a JupyterLab on the loopback interface, with all its files in a scratch folder."""
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    token = secrets.token_hex(16)
    environment = os.environ | {name: str(tmp_path / name) for name in folders} | {"JUPYTER_TOKEN": token}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={tmp_path}"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    settings = tmp_path / "JUPYTER_CONFIG_DIR" / "lab" / "user-settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')  # Its prompt covers the page
    with open(tmp_path / "jupyter.log", "w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], env=environment, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + 120
        while "is running at" not in (said := (tmp_path / "jupyter.log").read_text()):
            assert server.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.1)
        [details] = (tmp_path / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        yield f"http://127.0.0.1:{json.loads(details.read_text())['port']}/", token
    finally:
        server.terminate()
        server.wait(60)


def test_jupyterlab(jupyterlab, visit, tmp_path):
    sources = [
        "from tree.explorer import ThresholdExplorer\nThresholdExplorer()",
        f"ThresholdExplorer(score=[1, 2, 3], repaid=[0, 1, 1], groups={AWKWARD_NAMES!r})",
        "linked = ThresholdExplorer().widget()\nlinked",
        "print('now', linked.thresholds)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, tmp_path / "try.ipynb")
    address, token = jupyterlab
    page = visit(f"{address}lab/tree/try.ipynb?token={token}", server=address, width=1400)
    page.set_default_timeout(120_000)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'", polling=200
    )

    def run(index):
        page.evaluate(
            """index => {
                jupyterapp.shell.currentWidget.content.activeCellIndex = index;
                return jupyterapp.commands.execute('notebook:run-cell').then(() => null);
            }""",
            index,
        )
        return page.locator(f".jp-Cell[data-windowed-list-index='{index}']")

    use_blue_and_orange(run(0).locator(".ftx-explorer"), tmp_path / "jupyterlab.png")
    expect(run(1).locator(".ftx-name")).to_have_text(sorted(AWKWARD_NAMES))
    linked = run(2).locator(".ftx-explorer")
    linked.get_by_role("button", name="Equal opportunity").click()
    drag(linked, 0, "70")
    assert_follows_handles(linked, PEOPLE)
    deadline = time.monotonic() + 30  # The widget holds back its last move until the kernel has taken the one before
    while "now {'blue': 70.0, 'orange': 53.0}" not in (said := run(3).inner_text()):
        assert time.monotonic() < deadline, said
    assert page.evaluate("window.ran") is None


def test_touch_at_phone_width(offline, tmp_path):
    page = offline(ThresholdExplorer(), width=320, has_touch=True, is_mobile=True)
    explorer, device = page.locator(".ftx-explorer"), page.context.new_cdp_session(page)

    def swipe(xs, ys):
        for step, (x, y) in enumerate(zip(xs, ys, strict=True)):
            event = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]}
            device.send("Input.dispatchTouchEvent", event)
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    x, y, target = route_to(explorer, 0, "30")
    swipe(np.linspace(x, target, 6), [y] * 6)
    expect(explorer.get_by_role("slider").first).to_have_text("30")
    assert_follows_handles(explorer, PEOPLE)
    for key in ("End", "Home"):
        explorer.get_by_role("slider").first.press(key)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    scrolled = page.evaluate("scrollY")
    swipe([x] * 8, np.linspace(y + 110, y - 60, 8))
    page.wait_for_function(f"scrollY > {scrolled}")
    assert cutoffs(explorer) == ["10", "55"], "scrolling over a chart must not move its cut-off"
    page.screenshot(path=tmp_path / "phone.png", full_page=True)


def test_group_names_stay_text(offline):
    names = sorted([*AWKWARD_NAMES, "<!--", "שלום 👩🏽", "w" * 300])
    page = offline(ThresholdExplorer(score=range(7), repaid=[0, 1, 0, 1, 1, 0, 1], groups=[*names, None]), width=360)
    assert page.locator(".ftx-name").all_text_contents() == [*names, "(missing)"]
    for button in page.get_by_role("button").all():
        button.click()
    assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not page.refused and not page.errors


def test_applicants_with_no_group_move_nobodys_cutoff(offline, tmp_path):
    people = PEOPLE.vstack(pl.DataFrame([(None, 70, True)], PEOPLE.schema, orient="row"))
    page = offline(
        ThresholdExplorer(score=people["score"], repaid=people["repaid"], groups=people["group"], tolerance=0)
    )
    explorer = page.locator(".ftx-explorer")
    explorer.get_by_role("button", name="Demographic parity").click()
    assert (cutoffs(explorer), figures(explorer)["total"]) == (["60", "52", "70"], "31,100")
    assert [panel.locator(".ftx-equal").count() for panel in explorer.locator(".ftx-panel").all()] == [1, 1, 0]
    assert "whose group is unknown (1)" in explorer.inner_text()
    page.screenshot(path=tmp_path / "no_group.png", full_page=True)


def test_dark_and_light_differ_without_hue(offline):
    """Repay and default must differ by 3:1 in luminance in every colour, approved or denied."""
    page = offline(ThresholdExplorer(score=[1, 1, 2, 2] * 7, repaid=[0, 1] * 14, groups=np.arange(28) // 4, start=2))
    colours = page.locator("circle").evaluate_all("""dots => dots.map(dot => {
        const brush = new OffscreenCanvas(1, 1).getContext('2d');
        brush.fillStyle = getComputedStyle(dot).fill;
        brush.fillRect(0, 0, 1, 1);
        return [...brush.getImageData(0, 0, 1, 1).data].slice(0, 3);
    })""")
    luminance = (((np.array(colours) / 255 + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]).reshape(7, 2, 2)
    assert ((luminance[:, 1] + 0.05) / (luminance[:, 0] + 0.05)).min() >= 3


def test_a_million_scores(offline, tmp_path):
    random = np.random.default_rng(0)
    score, group = random.random(1_000_000), random.integers(0, 6, 1_000_000)
    people = pl.DataFrame(
        {"group": group, "score": score, "repaid": random.random(len(score)) < score ** (1 + group / 9)}
    )
    page = offline(ThresholdExplorer(score=score, repaid=people["repaid"], groups=group))
    explorer = page.locator(".ftx-explorer")
    assert (tmp_path / "page.html").stat().st_size < 1_000_000
    assert explorer.locator("circle").count() == 0 and explorer.locator(".ftx-bars").count() == 12
    press_each_button(explorer, people, tolerance=0.01)
    explorer.get_by_role("button", name="Group unaware").click()
    drag(explorer, 5, "0.4")
    assert cutoffs(explorer)[5] == "0.4"
    assert_follows_handles(explorer, people)
    page.screenshot(path=tmp_path / "million.png")
