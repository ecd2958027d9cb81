"""Finds what a source file says about itself and its definitions."""

import inspect
import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

_ATTRIBUTES = {"attribute_item", "decorator"}
_PREAMBLE = {"hash_bang_line", "inner_attribute_item", "shebang"}
# Each step back costs a walk through the siblings.
_COMMENT_LINES = 200
_COMMENT_MARKS = re.compile(r"^\s*(?:/\*+!?|//+!?|#+|\*+(?!/)) ?|\*/\s*$", re.MULTILINE)
_INLINE_TAG = re.compile(r"\{@(?:code|link|linkplain|literal|return)\s+#?([^{}]*)\}")
_HTML = re.compile(r"</?(?:p|b|i|em|strong|code|pre|ul|ol|li|blockquote|h\d)>|</a>|<a\s[^<>]*>")
# Lines for a tool, and rules drawn across the page.
_NOT_PROSE = re.compile(
    r"\s*(?:[@#]__[A-Z_]+__|@ts-|<reference |eslint-|(?:biome|prettier)-ignore|(?:istanbul|c8) ignore|go:\w)"
    r"|.*/{8}"
)
_NOT_DOC = re.compile(r"copyright|spdx-|licensed? |^!|-\*-|^eslint|^import .*;|^(type|ruff|mypy):", re.I)


def docstring(body: Node) -> str:
    first = next((child for child in body.named_children if child.type != "comment"), None)
    if body.type not in ("module", "block") or not first or first.type != "expression_statement":
        return ""
    parts = first.children[0].named_children if first.children[0].type == "string" else []
    return inspect.cleandoc("".join(text_of(part) for part in parts if part.type == "string_content"))


def comment_above(node: Node) -> str:
    comments: list[str] = []
    below, above = node, node.prev_named_sibling
    while above and len(comments) < _COMMENT_LINES:
        before = above.prev_named_sibling
        text = text_of(above).rstrip() if above.type.endswith("comment") else ""
        # A blank line may follow a doc block, unless the block opens the file, and so is about that.
        reach = 2 if text.startswith("/**") and before and not comments else 1
        if _last_line(above) < below.start_point[0] - reach:
            break
        trailing = before is not None and _last_line(before) == above.start_point[0]
        if text and not trailing and not text.startswith("//!"):
            comments.append(text)
        elif above.type not in _ATTRIBUTES:
            break
        below, above = above, before
    return _uncommented(comments[::-1])


def opening_comment(root: Node) -> str:
    """The first run of comments that is about the file, and not its licence or its first definition."""
    run: list[str] = []
    for node, following in pairwise(child for child in root.named_children if child.type not in _PREAMBLE):
        if not node.type.endswith("comment"):
            break
        run.append(text_of(node).rstrip())
        apart = following.start_point[0] > _last_line(node) + 1
        if apart or following.type.startswith(("package", "import")) or _ends_inner_doc(node, following):
            if (doc := _uncommented(run)) and not _NOT_DOC.search(doc):
                return doc
            run = []
    return ""


def opening_prose(markdown: str) -> str:
    body = markdown.partition("\n---\n")[2] if markdown.startswith("---\n") else markdown
    return next((part for part in _paragraphs(body) if part[:1].isalpha()), "")


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def _ends_inner_doc(node: Node, following: Node) -> bool:
    return text_of(node).startswith("//!") and not text_of(following).startswith("//!")


def _paragraphs(markdown: str) -> Iterator[str]:
    for part in markdown.partition("```")[0].split("\n\n"):
        yield "\n".join(line for line in part.splitlines() if not line.startswith("#")).strip()


def _uncommented(comments: list[str]) -> str:
    source = "\n".join(comments)
    lines = (_COMMENT_MARKS.sub("", line).rstrip() for line in source.splitlines())
    text = "\n".join(line for line in lines if not _NOT_PROSE.match(line))
    return (_INLINE_TAG.sub(r"\1", _HTML.sub("", text)) if "/**" in source else text).strip()


def _last_line(node: Node) -> int:
    """Rust's line comments end at the start of the next line."""
    line, column = node.end_point
    return line if column else line - 1
