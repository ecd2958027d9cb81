"""A plain or bulleted list, such as people copy out of ChatGPT's or Claude's memory settings."""

import re
from dataclasses import dataclass
from datetime import datetime

from gateway.domain.errors import Invalid
from gateway.domain.records import Draft
from gateway.transfer.bundle import Bundle, Entry, noting
from gateway.transfer.dates import Ambiguous, read_date
from gateway.transfer.fields import flat

FORMAT = "list"

_BULLET = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣·●・]\s*|\(?\d{1,5}[.)]\s+)(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"#{1,6}\s+(.+)|\*\*([^*]+)\*\*:?")
_DECORATION = re.compile(r"```\w*|[-*_=•\s]+")
_DATED = re.compile(r"\[(unknown|[^\]]{0,30}\d{4}[^\]]{0,30})\]\s*[-–—.:]?\s+", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_MARKUP = re.compile(r"\s*(<[?!a-zA-Z]|%PDF|#!|\{\\rtf|-----BEGIN)")
_DATA = re.compile(r"(?=.*[:=,;/|+])[!-~]+|[^\t]+(\t[^\t]*){2,}|[0-9A-Za-z]{40,}")
_SENTENCE_END = tuple(".!?。！？")
_WRAPPED_AT = 60


@dataclass
class _Item:
    line: int
    text: str
    indent: int | None
    """None if it has no bullet."""
    heading: str | None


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
    bullets = sum(bool(_BULLET.match(line) or _DATED.match(line)) for line in text)
    return bullets > len(text) / 2 or (len(text) == len(lines) and not bullets)


def read(text: str, name: str) -> Bundle:
    bundle = Bundle(FORMAT)
    for item in _items([line.rstrip() for line in text.split("\n")]):
        where = f"{name}, line {item.line}"
        with noting(bundle.problems, where):
            bundle.entries.append(_entry(item, where))
    return bundle


def _items(lines: list[str]) -> list[_Item]:
    items: list[_Item] = []
    heading, last = None, None
    filled = [(number, line) for number, line in enumerate(lines, 1) if not _is_blank(line)]
    for (number, line), (_, following) in zip(filled, [*filled[1:], (0, "")], strict=False):
        text = line.lstrip()
        indent, bullet = len(line) - len(text), _BULLET.match(text)
        if last and _continues(last, text, indent, adjacent=not _is_blank(lines[number - 2])):
            last.text += f"\n{line[last.indent :]}" if bullet else f" {text}"
        elif not bullet and (found := _heading(text, following, first=not items)):
            heading, last = found, None
        else:
            last = _Item(number, text[bullet.end() if bullet else 0 :], indent if bullet else None, heading)
            items.append(last)
    return items


def _is_blank(line: str) -> bool:
    return not line or bool(_DECORATION.fullmatch(line))


def _continues(item: _Item, text: str, indent: int, *, adjacent: bool) -> bool:
    if item.indent is not None and indent > item.indent + bool(_BULLET.match(text)):
        return True
    unfinished = len(item.text) >= _WRAPPED_AT and not item.text.endswith(_SENTENCE_END)
    return adjacent and unfinished and text[0].islower()


def _heading(text: str, following: str, *, first: bool) -> str | None:
    if match := _HEADING.fullmatch(text):
        return (match[1] or match[2]).strip(": ")
    introduces = first and _BULLET.match(following.lstrip()) and not text.endswith(_SENTENCE_END)
    return text.rstrip(":") if following and (text.endswith(":") or introduces) else None


def _entry(item: _Item, where: str) -> Entry:
    created, text = _dated(item.text)
    draft = Draft(content=text, metadata=flat([("section", item.heading)]))
    return Entry(draft=draft, where=where, created=created)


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
