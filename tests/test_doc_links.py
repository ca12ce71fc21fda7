"""The docs' links lead somewhere, and so do the references to the docs from code and configuration."""

import re
from pathlib import Path

import pytest

from tests.support.server import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *DOCS, *sorted((ROOT / "examples").glob("*/README.md"))]
SOURCE_FOLDERS = ("admission", "benchmarks", "controlplane", "examples", "resources", "templates", "tests")


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page: Path) -> list[str]:
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def resolves(link: str, source: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    # A heading that occurs twice would send the reader to the first, whichever was meant.
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}

    assert set(DOCS) - linked == set()


def test_pages_that_code_and_configuration_name_exist():
    sources = [ROOT / name for name in ("Dockerfile", "Makefile", "compose.yaml", "pyproject.toml")]
    sources += [
        path for folder in SOURCE_FOLDERS for end in ("py", "html") for path in (ROOT / folder).rglob(f"*.{end}")
    ]
    named = {link for path in sources for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", path.read_text())}

    assert {link for link in named if not resolves(link, ROOT / "README.md")} == set()
