"""The manual: its flows are accepted, its links lead somewhere, and it names all that is public."""

import re
from pathlib import Path

import pytest

from harness.support import loads

ROOT = Path(__file__).parent.parent
PAGES = ["README.md"] + [f"docs/{name}.md" for name in (
    "flows", "nodes", "functions", "running", "guarantees", "architecture")]


def find(pattern, *globs):
    return [match for glob in globs for path in sorted(ROOT.glob(glob))
            for match in re.findall(pattern, path.read_text(), re.M | re.S)]


def blocks(language, *pages):
    return find(rf"^```{language}\n(.*?)^```", *pages)


def test_every_document_is_accepted_without_a_warning(db):
    documents = [value for value in map(loads, blocks("json", *PAGES)) if "nodes" in value]
    assert documents
    for number, document in enumerate(documents):
        assert db.call("flow_validate", document) == []
        assert db.call("flow_define", f"example {number}", document) == 1


def test_the_readme_takes_an_order(db):
    [statements] = blocks("sql", "README.md")
    db.script(statements)
    shown = re.findall(r"^(\w+) +(resolved) +(\S+)$", (ROOT / "README.md").read_text(), re.M)
    steps = db.view("SELECT node, status, output FROM flow_steps ORDER BY seq")
    assert [tuple(step.values()) for step in steps] == [
        (node, status, loads(output)) for node, status, output in shown]


@pytest.mark.parametrize("page, mention, pattern, sources", [
    ("functions", "`{}(", r'\{"(flow_\w+)",', ["src/api/table.c", "src/sqlite/functions.c"]),
    ("functions", "| `{}` |", r"^CREATE VIEW (\w+)", ["control/*.sql"]),
    ("nodes", "\n## {}\n", r'^const FlowNodeType \w+ = \{\s*\.name = "(\w+)"', ["src/nodes/*.c"]),
    ("running", "| `{}` |", r"\{NAMED\((\w+)\)", ["src/api/settings.c"]),
], ids=["function", "view", "node type", "setting"])
def test_the_manual_has_every(page, mention, pattern, sources):
    text = (ROOT / f"docs/{page}.md").read_text()
    names = find(pattern, *sources)
    assert names
    assert [name for name in names if mention.format(name) not in text] == []


def test_the_manual_has_every_error_code_with_its_sqlstate():
    in_source = find(r'= \{"(\w+)", "(\w{5})"\}', "src/base/error.c")
    in_manual = find(r"^\| `(\w+)` \| [^|]*?([0-9A-Z]{5}) \|", "docs/functions.md")
    assert in_source
    assert dict(in_manual) == dict(in_source)


@pytest.mark.parametrize("page", PAGES)
def test_links_to_headings_find_them(page):
    for target, anchor in find(r"\]\(([\w./]*)#([\w-]+)\)", page):
        path = (ROOT / page).parent / target if target else ROOT / page
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings], target
