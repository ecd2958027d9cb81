import re

import pytest

from gateway.mcp.catalog import TOOLS
from tests.compatibility.surface import SNAPSHOT
from tests.support.gateway import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Another test holds the snapshot equal to the product.
FACTS = SNAPSHOT.read_text().splitlines()


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def named(kind):
    return [
        fact.removeprefix(f"{kind} ") for fact in FACTS if fact.startswith(f"{kind} ") and ": " not in fact
    ]


@pytest.mark.parametrize("kind", ["setting", "resource", "prompt", "command"])
def test_the_reference_names_every_one(kind):
    names = named(kind)
    leaves = [name for name in names if not any(other.startswith(f"{name} ") for other in names)]
    assert leaves
    assert [name for name in leaves if f"`{name}`" not in page("reference.md")] == []


@pytest.mark.parametrize("name", TOOLS)
def test_the_reference_gives_each_tool_its_arguments(name):
    schema = TOOLS[name].input_schema
    [documented] = re.findall(rf"^\| `{name}` \| `?([a-z_?, ]*)`? ?\|", page("reference.md"), re.MULTILINE)
    expected = {
        argument + "?" * (argument not in schema.get("required", ())) for argument in schema["properties"]
    }
    assert set(documented.replace(",", " ").split()) == expected


def test_every_metric_is_documented():
    text = page("monitoring.md")
    assert [name for name in named("metric") if name.removeprefix("memory_gateway_") not in text] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(path):
    targets = re.findall(
        r"\]\((?!https?:|#)([\w./-]+\.\w+)", re.sub(r"`.*?`", "", path.read_text(encoding="utf-8"))
    )
    assert [target for target in targets if not (path.parent / target).exists()] == []
    assert path == PAGES[0] or f"(docs/{path.name})" in PAGES[0].read_text(encoding="utf-8")


def anchors(path):
    prose = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_to_a_section_find_its_heading(path):
    links = re.findall(r"\]\(([\w./-]*)#([^)]+)\)", path.read_text(encoding="utf-8"))
    missing = [
        f"{target}#{anchor}"
        for target, anchor in links
        if anchor not in anchors(path.parent / target if target else path)
    ]
    assert missing == []
