"""A plain or bulleted list, such as people copy out of ChatGPT's or Claude's memory settings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from gateway.domain.errors import Invalid
from gateway.domain.records import Draft
from gateway.transfer.bundle import Bundle, Entry, noting
from gateway.transfer.dates import Ambiguous, read_date
from gateway.transfer.fields import flat
from gateway.transfer.vocabulary import likely_type

FORMAT = "list"

BULLET = re.compile(r"^(?:[-*+–—]\s+|[•◦▪‣·●・]\s*|\(?\d{1,5}[.)]\s+)(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"(#{1,6})\s+(.+)|\*\*([^*]+)\*\*:?")
_DECORATION = re.compile(r"```\w*|[-*_=•\s]+")
_DATED = re.compile(r"\[(unknown|[^\]]{0,30}\d{4}[^\]]{0,30})\]\s*[-–—.:]?\s+", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_MARKUP = re.compile(r"\s*(<[?!a-zA-Z]|%PDF|#!|\{\\rtf|-----BEGIN)")
_DATA = re.compile(r"(?=.*[:=,;/|+])[!-~]+|[^\t]+(\t[^\t]*){2,}|[0-9A-Za-z]{40,}")
_SENTENCE_END = tuple(".!?。！？")
_WRAPPED_AT = 60
_ANNOUNCING = re.compile(r"\b(following|below|these)\b", re.IGNORECASE)
_LABEL = re.compile(
    r"(?:(?:my|your|the|user|saved|stored|general|personal|work|other|project|chatgpt|claude|agents|md|about|me|you"
    r"|and|memory|memories|facts|notes|preferences|info|information|details|profile|rules|instructions|overview"
    r"|background|context)\b\W*)+|here (?:is|are)\b.*|what .{1,30} (?:know|remember)s? about .*",
    re.IGNORECASE,
)
"""A heading that changes the meaning of nothing below it. Any other may, as "Never do this" does."""
_LEAD_IN_LEVEL = 8


@dataclass
class ListItem:
    line: int
    text: str
    headings: tuple[str, ...]
    """The headings above it, outermost first, and the line that leads into its list."""
    indent: int | None = None
    """None if it has no bullet."""


def is_prose(text: str) -> bool:
    """Whether a person wrote it to be read, rather than a program to be parsed."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    is_binary = len(_CONTROL.findall(text)) > max(2, len(text) / 100)
    is_data = sum(bool(_DATA.fullmatch(line)) for line in lines) > len(lines) / 2
    return not (is_binary or is_data or _MARKUP.match(text))


def is_list(markdown: str) -> bool:
    """Whether a lone Markdown file is many memories rather than one note."""
    lines = [line for line in markdown.split("\n") if line.strip() and not line[0].isspace()]
    text = [line for line in lines if not _HEADING.fullmatch(line) and not _DECORATION.fullmatch(line)]
    bullets = sum(bool(BULLET.match(line) or _DATED.match(line)) for line in text)
    return bullets > len(text) / 2 or (len(text) == len(lines) and not bullets)


def read(text: str, name: str) -> Bundle:
    bundle = Bundle(FORMAT)
    entries(bundle, _items([line.rstrip() for line in text.split("\n")]), name)
    return bundle


def entries(bundle: Bundle, items: Iterable[ListItem], name: str, scope: str | None = None) -> None:
    """Add a memory for each item, worded so that it makes sense alone."""
    for item in items:
        where = f"{name}, line {item.line}"
        with noting(bundle.problems, where):
            bundle.entries.append(_entry(item, where, scope))


def introduces(line: str) -> bool:
    """Whether a line above a list leads into it, rather than being a statement of its own."""
    return not line.endswith(_SENTENCE_END) or bool(_ANNOUNCING.search(line))


def _items(lines: list[str]) -> list[ListItem]:
    items: list[ListItem] = []
    headings: dict[int, str] = {}
    last = None
    filled = [(number, line) for number, line in enumerate(lines, 1) if not _is_blank(line)]
    for (number, line), (_, following) in zip(filled, [*filled[1:], (0, "")], strict=False):
        text = line.lstrip()
        indent, bullet = len(line) - len(text), BULLET.match(text)
        if last and _continues(last, text, indent, adjacent=not _is_blank(lines[number - 2])):
            last.text += f"\n{line[last.indent :]}" if bullet else f" {text}"
        elif not bullet and (found := _heading(text, following)):
            headings = {level: above for level, above in headings.items() if level < found[0]} | dict([found])
            last = None
        else:
            if last and last.indent is not None and not bullet:  # The list that was led into has ended.
                headings.pop(_LEAD_IN_LEVEL, None)
            start = bullet.end() if bullet else 0
            last = ListItem(number, text[start:], tuple(headings.values()), indent if bullet else None)
            items.append(last)
    return items


def _is_blank(line: str) -> bool:
    return not line or bool(_DECORATION.fullmatch(line))


def _continues(item: ListItem, text: str, indent: int, *, adjacent: bool) -> bool:
    if item.indent is not None and indent > item.indent + bool(BULLET.match(text)):
        return True
    unfinished = len(item.text) >= _WRAPPED_AT and not item.text.endswith(_SENTENCE_END)
    return adjacent and unfinished and text[0].islower()


def _heading(text: str, following: str) -> tuple[int, str] | None:
    """The level and text of a heading or a lead-in. A bold line ranks below every `#`."""
    if match := _HEADING.fullmatch(text):
        return len(match[1] or "#" * 7), match[2] or match[3]
    leads_in = text.endswith((":", "：")) or (BULLET.match(following.lstrip()) and introduces(text))
    return (_LEAD_IN_LEVEL, text) if following and leads_in else None


def _entry(item: ListItem, where: str, scope: str | None) -> Entry:
    created, text = _dated(item.text)
    headings = [heading.strip(":：*. ") for heading in item.headings]
    bare = Draft(content=text, metadata=flat(("section", heading) for heading in headings[-1:]))
    context = " > ".join(heading for heading in headings if heading and not _LABEL.fullmatch(heading))
    content = f"{context}: {text}" if context else text
    draft = replace(bare, content=content, type=likely_type(text, *headings), scope=scope)
    return Entry(
        draft=draft, where=where, created=created, formerly=None if draft == bare else Draft(content=text)
    )


def _dated(text: str) -> tuple[datetime | None, str]:
    """Asked to list their memories, assistants write `[2026-10-05] - …` or `[unknown] - …`."""
    if not (match := _DATED.match(text)):
        return None, text
    try:
        return None if match[1].lower() == "unknown" else read_date(match[1]), text[match.end() :]
    except Ambiguous:
        raise
    except Invalid:
        return None, text  # Such as [RFC 9110].
