"""The manual's links and anchors, and the source that its architecture page names."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "client/README.md"])


def inline(page, kind):
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    return [child for token in tokens for child in token.children or () if child.type == kind]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = MarkdownIt().parse(page.read_text())
    titles = [tokens[n + 1].content for n, one in enumerate(tokens) if one.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    links = [token.attrs["href"] for token in inline(page, "link_open")]
    links += [token.attrs["src"] for token in inline(page, "image")]
    broken = []
    for link in links:
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def missing_source(page):
    """Of `folder/`, `folder/file` and `file.py:name`, from the root or from playbooks/."""
    missing = []
    for code in inline(page, "code_inline"):
        if not re.fullmatch(r"[\w/]+(/[\w.]*|\.py)(:\w+)?", code.content):
            continue
        path, _, name = code.content.partition(":")
        found = [root / path for root in (ROOT, ROOT / "playbooks") if (root / path).exists()]
        definition = re.compile(rf"^(def |class )?{name}\b", re.MULTILINE)
        if not found or (name and not definition.search(found[0].read_text())):
            missing.append(code.content)
    return missing


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    assert broken_links(page) == []


def test_the_readme_lists_every_page():
    linked = {ROOT / token.attrs["href"] for token in inline(ROOT / "README.md", "link_open")}
    assert set(ROOT.glob("docs/*.md")) - linked == set()


def test_the_architecture_names_source_that_exists():
    assert missing_source(ROOT / "docs/architecture.md") == []


def test_a_broken_link_or_path_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A title\n\n[a](#a-title) [b](#other) [c](gone.md) ![d](gone.png)\n\n"
        "| `jobs/` | `gone/` | `tasks.py:sweep` | `tasks.py:gone` |\n|-|-|-|-|\n"
    )
    assert broken_links(page) == ["#other", "gone.md", "gone.png"]
    assert missing_source(page) == ["gone/", "tasks.py:gone"]
