"""Reads a coding app's rules file, such as CLAUDE.md: one memory for each rule, under its headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from gateway.transfer.bundle import Bundle
from gateway.transfer.markdown.frontmatter import Document
from gateway.transfer.peers.lists import BULLET, ListItem, entries, introduces

FORMAT = "rules"

_NAMES = re.compile(
    r"(claude|agents?|gemini)(\.local|\.override)?\.md|.+\.mdc|(copilot-|.+\.)instructions\.md"
    r"|\.(cursor|windsurf|cline)rules",
    re.IGNORECASE,
)
_APP_FOLDERS = (".claude", ".cursor", ".windsurf")
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_BOLD_LINE = re.compile(r"\*\*([^*\n]+)\*\*:?")
_BOLD_LEVEL = 7
_EXAMPLES = ("fence", "code_block", "table")


def is_rules_file(path: Path) -> bool:
    in_rules = path.parent.name == "rules" and path.parent.parent.name in _APP_FOLDERS
    return bool(_NAMES.fullmatch(path.name)) or (in_rules and path.suffix.lower() == ".md")


def read(text: str, name: str, scope: str | None) -> Bundle:
    document = Document.parse(text.replace("\xa0", " "))
    globs = ", ".join(document.fields().texts("globs", "paths", "applyTo"))
    walk = _Walk(document.body.split("\n"), text.count("\n") - document.body.count("\n") + 1)
    if globs.strip("*/"):
        walk.headings[0] = f"In {globs}"
    bundle = Bundle(FORMAT)
    entries(bundle, walk.items(SyntaxTreeNode(_MARKDOWN.parse(document.body))), name, scope)
    return bundle


@dataclass
class _Walk:
    lines: list[str]
    first_line: int
    headings: dict[int, str] = field(default_factory=dict)
    """By level."""

    def items(self, root: SyntaxTreeNode) -> Iterator[ListItem]:
        lead_in: list[str] = []
        for node in root.children:
            text, following = self._source(node), node.next_sibling.type if node.next_sibling else ""
            if node.type == "heading":
                self._enter(int(node.tag[1]), node.children[0].content)
            elif bold := following.endswith("_list") and _BOLD_LINE.fullmatch(text):
                self._enter(_BOLD_LEVEL, bold[1])
            elif node.type == "paragraph" and following.endswith("_list") and introduces(text):
                lead_in = [" ".join(text.split())]
            elif node.type.endswith("_list"):
                for item in node.children:
                    yield self._item(item, BULLET.sub("", self._source(item), count=1), lead_in)
                lead_in = []
            elif node.type == "paragraph" and following in _EXAMPLES and node.next_sibling:
                yield self._item(node, f"{text}\n{self._source(node.next_sibling)}", [])
            elif not (node.type == "hr" or text.startswith("<!--") or _is_quoted_above(node)):
                yield self._item(node, text, [])

    def _enter(self, level: int, heading: str) -> None:
        self.headings = {above: text for above, text in self.headings.items() if above < level}
        self.headings[level] = heading

    def _item(self, node: SyntaxTreeNode, text: str, lead_in: list[str]) -> ListItem:
        line = self.first_line + (node.map[0] if node.map else 0)
        return ListItem(line, text, (*self.headings.values(), *lead_in))

    def _source(self, node: SyntaxTreeNode) -> str:
        return dedent("\n".join(self.lines[slice(*node.map)])).strip() if node.map else ""


def _is_quoted_above(node: SyntaxTreeNode) -> bool:
    """An example stays with the paragraph before it."""
    return (
        node.type in _EXAMPLES
        and node.previous_sibling is not None
        and node.previous_sibling.type == "paragraph"
    )
