"""Secrets in a column headed "password" or "API key": in Markdown, CSV, or text aligned with spaces."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from gateway.safety import values
from gateway.safety.names import Claim, Name, is_label
from gateway.safety.spans import Rank, Span
from gateway.safety.words import is_remark

_LONGEST_HEADER = 400
_QUOTED = r'"(?:[^"\n]|"")*+"'
# For each delimiter, a cell together with the delimiter that ends it.
_CELLS = {
    "|": re.compile(r"((?:\\\||[^|\n])*+)(?:\||$)"),
    "│": re.compile(r"([^│\n]*+)(?:│|$)"),
    "\t": re.compile(r"([^\t\n]*+)(?:\t|$)"),
    ",": re.compile(rf"( ?{_QUOTED}|[^,\n]*+)(?:,|$)"),
    ";": re.compile(rf"( ?{_QUOTED}|[^;\n]*+)(?:;|$)"),
    "  ": re.compile(r"(\S++(?: \S++)*+)"),
}
_AROUND = " \t\"'`*"
_HEADING = re.compile(r"[\w ./#()-]{0,40}")
_AFTER_NAME = re.compile(r"(?i)s?(?: \([\w ]+\)| api|[ _]value)?")
_LOGIN_HEADING = re.compile(r"(?i)user|login|e-?mail|account")


def find_columns(text: str, names: Sequence[Name]) -> Iterator[Span]:
    read = 0
    for name in names:
        if name.start < read:
            continue
        end = text.find("\n", name.end, name.end + _LONGEST_HEADER)
        start = text.rfind("\n", max(name.start - _LONGEST_HEADER, 0), name.start) + 1
        if end < 0 or end - start > _LONGEST_HEADER:
            continue
        delimiter = next((one for one in _CELLS if one in text[start:end].strip()), None)
        if delimiter is None:
            continue
        headings = _cells(text, start, end, delimiter)
        listed_in_code = delimiter in ",;" and text[start:end].strip(" " + delimiter) != text[start:end]
        if listed_in_code or not all(_HEADING.fullmatch(text, *cell) for cell in headings):
            continue
        if columns := _secret_columns(text, headings, names):
            beside_login = _LOGIN_HEADING.search(text, start, end) is not None
            for row, read in _rows(text, end + 1, delimiter):  # noqa: B007  # `read` outlives the loop.
                for number, heading in columns.items():
                    if len(row) == len(headings) and _is_secret(
                        heading, text[slice(*row[number])], beside_login
                    ):
                        yield Span(*row[number], heading.kind, Rank.NAME)


def _secret_columns(text: str, headings: list[tuple[int, int]], names: Sequence[Name]) -> dict[int, Name]:
    columns = {}
    for number, (start, end) in enumerate(headings):
        last = bisect_left(names, end, key=lambda name: name.start) - 1
        if last >= 0 and names[last].start >= start and _AFTER_NAME.fullmatch(text, names[last].end, end):
            columns[number] = names[last]
    return columns


def _rows(text: str, start: int, delimiter: str) -> Iterator[tuple[list[tuple[int, int]], int]]:
    """Each line's cells and its end, until a line has no delimiter. A rule under the header has none."""
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        if delimiter in text[start:end]:
            yield _cells(text, start, end, delimiter), end
        elif not re.fullmatch(r"[-+=─┼├┤ ]+", text[start:end]):
            return
        start = end + 1


def _cells(text: str, start: int, end: int, delimiter: str) -> list[tuple[int, int]]:
    cells = []
    for match in _CELLS[delimiter].finditer(text, start, end):
        first = match.start() + len(match[1]) - len(match[1].lstrip(_AROUND))
        cells.append((first, first + len(match[1].strip(_AROUND))))
        if match.end(1) == end:
            break
    return cells


def _is_secret(heading: Name, cell: str, beside_login: bool) -> bool:
    cell = cell[: values.HEAD]
    if values.is_code_name(cell) and heading.kind == "secret":
        return False
    if (
        (" " in cell and not re.fullmatch(r"(?=.*[!@#$%^&*])\S+ \S+", cell))
        or is_remark(cell)
        or values.is_stand_in(cell)
        or values.is_constant(cell)
    ):
        return False
    match heading.claim:
        case Claim.PIN:
            return re.fullmatch(r"\d{4}", cell) is not None
        case Claim.PASSWORD:
            plain = beside_login and cell.islower() and values.is_unusual_word(cell)
            return len(cell) >= 5 and not is_label(cell) and (plain or values.looks_chosen(cell))
        case Claim.AMBIGUOUS:
            return values.is_strong_password(cell)
        case Claim.POSSIBLE:
            return len(cell) >= 20 and values.has_random_part(cell) and not values.is_identifier(cell)
    return len(cell) >= 12 and values.looks_generated(cell, 12) and values.is_random(re.sub(r"\W", "", cell))
