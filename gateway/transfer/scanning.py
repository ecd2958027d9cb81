"""Finds the records in JSON Lines, a JSON array or an object around one, and the line that each starts on.

A broken record is a problem, and reading goes on with the next.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from gateway.domain.errors import Invalid
from gateway.transfer.bundle import Problem, noting
from gateway.transfer.fields import TOO_DEEP, Fields, Pairs, fold_key

_DECODER = json.JSONDecoder(object_pairs_hook=Pairs)
_GAP = re.compile(r"(?:[\s,\ufeff]|(?:#|//|```)[^\n]*)*+")
_START = re.compile(r'\{\s*(["}]|$)|\[\s*([{"]|\]?\s*$)')
_KEY = re.compile(r'"([^"\\\n]*)"\s*:\s*')
_LISTS = ("memories", "results")
_GRAPH = (*_LISTS, "entities", "relations")
_ENTITIES = re.compile(r'"entities"\s*:\s*\[\s*[{\]]', re.IGNORECASE)
_TWO_OBJECTS = re.compile(r"\}[ \t]*\n\s*\{")
_OBJECT_LINE = re.compile(r'^[\s\ufeff]{0,8}\{\s*"[^"\n]+"\s*:', re.MULTILINE)


@dataclass
class Scan:
    records: list[tuple[str, Fields]] = field(default_factory=list)
    """Each with where it starts."""
    wrapper: set[str] = field(default_factory=set)
    """The folded keys of the object around the records, if there is one."""
    problems: list[Problem] = field(default_factory=list)


def looks_like_json(text: str) -> bool:
    return bool(_START.match(text, _skip(text, 0)))


def has_object_line(text: str) -> bool:
    """True also for JSON Lines whose first line is damaged."""
    return bool(_OBJECT_LINE.search(text))


def scan(text: str, name: str) -> Scan:
    return _Scanner(text, name).scan()


class _Scanner:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._found = Scan()
        self._line, self._counted = 1, 0

    def scan(self) -> Scan:
        at = _skip(self._text, 0)
        if self._text.startswith("[", at) and looks_like_json(self._text):
            self._rest(self._array(at))
        elif not self._wrapped_arrays(at):
            self._rest(at)
        return self._found

    def _wrapped_arrays(self, at: int) -> bool:
        """Read the arrays of records in the object at `at`. False if it is a record itself."""
        text, keys = self._text, set()
        if not text.startswith("{", at):
            return False
        arrays = _GRAPH if _ENTITIES.search(text) and not _TWO_OBJECTS.search(text) else _LISTS
        at += 1
        while key := _KEY.match(text, _skip(text, at)):
            keys.add(name := fold_key(key[1]))
            is_record = name != "memories" and "content" in keys
            if name in arrays and text.startswith("[", key.end()) and not is_record:
                self._found.wrapper = keys
                at = self._array(key.end())
                if name in _LISTS:
                    break
                continue
            try:
                _, at = _decode(text, key.end())
            except Invalid:
                break
        return bool(self._found.wrapper)

    def _array(self, at: int) -> int:
        text = self._text
        at = _skip(text, at + 1)
        while at < len(text) and text[at] != "]":
            at = _skip(text, self._record(at))
        if at == len(text) and not self._found.problems:
            self._found.problems.append(Problem(self._where(at), "The file is cut short. Export it again."))
        return at + 1

    def _rest(self, at: int) -> None:
        while (at := _skip(self._text, at)) < len(self._text):
            at = self._record(at)

    def _record(self, at: int) -> int:
        """Read the record at `at`, and return where to go on."""
        text, where = self._text, self._where(at)
        start = text.rfind("\n", max(at - 200, 0), at) + 1
        indent = text[start:at] if at - start <= 200 else None
        line = None if indent is None or indent.strip() else _rest_of_line(text, at)
        try:
            if line and line.strip() != "{" and not self._found.wrapper:
                # Decoded alone, a broken line cannot swallow the next, and its error costs little.
                value, length = _decode(line, 0)
                end = at + length
            else:
                value, end = _decode(text, at)
        except Invalid as error:
            rest = "" if line else " The rest of its line was not read."
            self._found.problems.append(Problem(where, f"{error}{rest}"))
            return self._after_broken(at, indent if line and line.strip() == "{" else None)
        with noting(self._found.problems, where):
            self._found.records.append((where, Fields(value)))
        return end

    def _after_broken(self, at: int, indent: str | None) -> int:
        """The next line, or for a record of many lines, the next that opens one as far in."""
        found = self._text.find("\n" if indent is None else f"\n{indent}{{", at)
        return len(self._text) if found < 0 else found

    def _where(self, at: int) -> str:
        self._line += self._text.count("\n", self._counted, at)
        self._counted = at
        return f"{self._name}, line {self._line}"


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _rest_of_line(text: str, at: int) -> str:
    end = text.find("\n", at)
    return text[at:] if end < 0 else text[at:end]


def _decode(text: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise Invalid(f"It is not valid JSON ({cause}). Correct or remove the record.") from None
    except ValueError:
        raise Invalid("It holds a number that is too long. Put it in quotes.") from None
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
