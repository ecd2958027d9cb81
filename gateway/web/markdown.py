"""Renders stored Markdown as HTML that runs nothing and loads nothing."""

from collections.abc import Iterator
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

# The parser takes seconds on some hostile texts of the largest size that a memory may have.
_LONGEST = 32_000
_SCHEMES = ("https://", "http://", "mailto:")
_PAGE_HEADINGS = 2
"""The page's own headings take this many levels."""


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_SCHEMES)


# Link definitions would vanish from the page, and so would the backslashes of a path or a pattern.
_PARSER = (
    _Parser("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable(["image", "reference", "escape", "entity"])
)


def render(text: str) -> Markup:
    if len(text) > _LONGEST:
        return Markup('<p class="verbatim">{}</p>').format(text)
    tokens = _PARSER.parse(text)
    for token in tokens:
        _adjust_block(token)
        token.children = token.children and list(_adjusted_inline(token.children))
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _adjust_block(token: Token) -> None:
    token.attrs.pop("style", None)  # A column's alignment, which the content security policy forbids.
    if token.type in ("heading_open", "heading_close"):
        token.tag = f"h{min(int(token.tag[1]) + _PAGE_HEADINGS, 6)}"
    if token.nesting == 1 and token.level == 0:
        token.attrSet("dir", "auto")


def _adjusted_inline(tokens: list[Token]) -> Iterator[Token]:
    address = ""
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.markup == "__":  # In these notes it is more often `__init__` than bold.
            token = Token("text", "", 0, content="__")
        yield token
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else str(token.attrs["href"])
            token.attrSet("rel", "noreferrer nofollow")
        elif token.type == "link_close" and address and before and before.content != unquote(address):
            # A model may have chosen the link's words, so the person is shown where it leads.
            yield Token("text", "", 0, content=f" ({address})")
