"""The built site."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup, SoupStrainer

SITE = Path(__file__).resolve().parents[1] / "_docs"


def test_every_link_and_picture_leads_somewhere():
    if not (SITE / "index.html").exists():
        pytest.skip("needs the docs site: run nbdev-docs")
    paths = [*SITE.glob("*.html"), *SITE.glob("guides/*.html")]
    pages = {path: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").main for path in paths}
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    broken = []
    for path, page in pages.items():
        for tag in page.select("a[href], img[src]"):
            address = urlsplit(tag.get("href") or tag["src"])
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            found = target.exists() and unquote(address.fragment) in {"", *anchors.get(target, ())}
            if not address.scheme and not found:
                broken.append((path.name, address.geturl()))
    assert len(pages) > 100
    assert broken == []


def test_no_page_loads_from_another_site_or_shows_raw_markdown():
    if not (SITE / "index.html").exists():
        pytest.skip("needs the docs site: run nbdev-docs")
    fault = re.compile(r"<(script|link|img)[^>]* (src|href)=\"https?:|@import\W*(url\W*)?https?:|</code>\]\(")
    files = [*SITE.rglob("*.html"), *SITE.rglob("*.css")]
    assert [path.name for path in files if fault.search(path.read_text(encoding="utf-8"))] == []


def test_the_sidebar_lists_every_page_once():
    if not (SITE / "index.html").exists():
        pytest.skip("needs the docs site: run nbdev-docs")
    page = BeautifulSoup((SITE / "index.html").read_text(encoding="utf-8"), "html.parser")
    listed = [(SITE / link["href"]).resolve() for link in page.select("#quarto-sidebar a[href]")]
    assert sorted(listed) == sorted([*SITE.glob("*.html"), *SITE.glob("guides/*.html")])


def test_no_table_is_cut_short_or_wraps():
    if not (SITE / "index.html").exists():
        pytest.skip("needs the docs site: run nbdev-docs")
    faults = []
    for path in [*SITE.glob("*.html"), *SITE.glob("guides/*.html")]:
        page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser", parse_only=SoupStrainer("main"))
        faults += [(path.name, cell.text) for cell in page.select(".cell-output td") if cell.text.endswith("…")]
        printed = [line for block in page.select(".cell-output pre") for line in block.text.splitlines()]
        faults += [(path.name, line) for line in printed if len(line) > 120 and re.search(r"\S {3,}\S", line)]
    assert faults == []
