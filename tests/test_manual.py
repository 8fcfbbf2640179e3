"""The manual's links lead somewhere, and its reference is that of today's code."""

import re
import runpy
from functools import reduce
from pathlib import Path

import pytest

import rings
import rna

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_names_exist(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
    if page.name != "architecture.md":
        roots = {"rna": rna, "rings": rings, "models": rna.models}
        for root, path in re.findall(r"`(rna|rings|models)\.([a-zA-Z][\w.]*\w)", text_of(page)):
            assert reduce(getattr, path.split("."), roots[root]) is not None


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text_of(PAGES[0])] == []


def test_the_reference_is_current():
    writer = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    assert text_of(writer["PAGE"]) == writer["page"](), "run `make reference`"
