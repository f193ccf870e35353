"""What the strict build of the site cannot see."""

import re
from pathlib import Path

import dmckp
from dmckp import kernels, learners

ROOT = Path(__file__).parents[2]


def test_the_api_pages_name_every_export_once():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    named = [path.rpartition(".")[2] for path in re.findall(r"^::: (\S+)", text, re.M)]
    assert sorted(named) == sorted({*dmckp.__all__, *kernels.__all__, *learners.__all__})


def test_links_lead_somewhere_in_the_repository():
    patterns = ["*.md", "docs/**/*.md", "benchmarks/*.md", "cluster/*.md", "examples/*.md"]
    pages = [page for pattern in patterns for page in ROOT.glob(pattern)]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))]
    assert len(links) > 10
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_files_that_the_architecture_names_exist():
    names = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert len(names) > 10
    assert [name for name in names if not any((ROOT / "dmckp").rglob(name))] == []
