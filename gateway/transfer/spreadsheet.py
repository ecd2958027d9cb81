"""Reads a CSV or TSV file that has a column of text: one memory for each row."""

import csv
import io
import re
from itertools import islice

from gateway.domain.errors import Invalid
from gateway.domain.limits import CONTENT_BYTES
from gateway.domain.records import Draft
from gateway.transfer.bundle import Bundle, Entry, Problem, noting
from gateway.transfer.fields import Fields, Pairs, fold_key
from gateway.transfer.vocabulary import fitted, likely_type, memory_type, project_scope

FORMAT = "csv"
SUFFIXES = (".csv", ".tsv")

_TEXT = ("content", "text", "memory", "fact", "note", "notes", "body", "description")
_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?.*\n', re.IGNORECASE)
_NO_RECORD = re.compile(r"|```\w*|(grand )?total\b[^a-z]*", re.IGNORECASE)
"""An empty row, a Markdown fence or a row of sums."""
_ROWS_ABOVE_HEADER = 20


def read(text: str, name: str) -> Bundle:
    csv.field_size_limit(4 * CONTENT_BYTES)
    separator, header_line, header = _header(text, name)
    bundle, rows = (
        Bundle(FORMAT),
        csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True),
    )
    while True:
        line = rows.line_num + 1
        try:
            row = next(rows)
        except StopIteration:
            return bundle
        except csv.Error as error:
            bundle.problems.append(
                Problem(f"{name}, line {line}", f"It is not valid CSV ({error}). Check its quotes.")
            )
            continue
        if line > header_line and row != header and not _NO_RECORD.fullmatch(" ".join(row).strip()):
            with noting(bundle.problems, where := f"{name}, line {line}"):
                bundle.entries.append(_entry(_fields(header, row), where))


def _header(text: str, name: str) -> tuple[str, int, list[str]]:
    """The separator, and the line and cells of the widest early row that names a text column."""
    stated = _SEPARATOR_LINE.match(text)
    found = []
    for separator in stated[1] if stated else _SEPARATORS:
        for line, cells in enumerate(islice(io.StringIO(text), _ROWS_ABOVE_HEADER), 1):
            row = next(csv.reader([cells[:CONTENT_BYTES]], delimiter=separator, skipinitialspace=True), [])
            if any(fold_key(cell) in _TEXT for cell in row):
                found.append((sum(bool(cell.strip()) for cell in row), -line, separator, row))
    if not found:
        raise Invalid(
            f"{name} has no text column, so nothing was imported. Head one with: {', '.join(_TEXT)}."
        )
    _, line, separator, row = max(found, key=lambda one: one[:2])
    return separator, -line, row


def _fields(header: list[str], row: list[str]) -> Fields:
    if any(map(str.strip, row[len(header) :])):
        raise Invalid("It has more cells than the header. Put text that holds the separator in quotes.")
    return Fields(
        Pairs(
            [
                (key.strip(), cell.strip())
                for key, cell in zip(header, row, strict=False)
                if key.strip() and cell.strip()
            ]
        )
    )


def _entry(fields: Fields, where: str) -> Entry:
    content = fields.required(*_TEXT)
    type, original = memory_type(fields.word("type"), likely_type(content))
    created, updated = (
        fields.time("created", "created_at", "date", "timestamp"),
        fields.time("updated", "updated_at"),
    )
    draft = Draft(
        content=content,
        type=type,
        scope=fields.word("scope") or project_scope(fields.word("project")),
        title=fields.word("title"),
        tags=fields.tags("tags", "tag", "labels"),
        occurred_at=fields.time("occurred_at"),
        metadata=original | fitted(type, fields.rest()),
    )
    return Entry(draft=draft, where=where, created=created, updated=updated)
