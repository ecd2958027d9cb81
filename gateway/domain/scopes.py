"""Scopes are paths. A filter matches one and its descendants."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby

from gateway.domain.errors import Invalid
from gateway.domain.sharing import SHARED, split_name

PROJECT = "memory-gateway/project"
"""The key of an MCP request's `_meta` under which a client may name the scope that it works in."""
PROJECT_FOLDER = "memory-gateway/project-folder"
"""Beside it: the scope that the project's folder name gives, if that differs."""


def parse_scope(text: str) -> str:
    """Read `Projects/Acme Site/` as `projects/acme-site`. A shared scope's name keeps its `shared:OWNER`."""
    folded = unicodedata.normalize("NFKC", text).replace("İ", "i").lower().replace("\\", "/")
    owner, path = split_name(folded.strip())
    parts = [_slug(part) for part in path.split("/") if part.strip()]
    if owner is not None:
        if not (owner := owner.strip()) or not all(one in "@-" or _is_kept(one) for one in owner):
            raise Invalid("A shared scope is named shared:OWNER/SCOPE. Take its name from list_scopes.")
        parts.insert(0, SHARED + owner)
    if not parts or not all(parts):
        raise Invalid("scope needs a letter or digit in each part. Use a path such as projects/heron.")
    return unicodedata.normalize("NFC", "/".join(parts))


def project_note(scope: str) -> str:
    """Tell a model which project is open, since a write that names no scope does not go there."""
    return f'The open project is {scope}. Save what is only about it with scope="{scope}".'


def within(scope: str, ancestor: str) -> bool:
    return scope == ancestor or scope.startswith(ancestor + "/")


def ancestry(scope: str) -> list[str]:
    """`projects`, then `projects/heron`."""
    parts = scope.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def resembling(scope: str, known: Iterable[str]) -> tuple[str, ...]:
    """Up to three known scopes that this one may be a slip for, as `heron` is for `projects/heron`."""
    others = {above for one in known for above in ancestry(one)} - {scope}
    twins = [other for other in others if _are_twins(scope, other)]
    return tuple(sorted(twins, key=lambda other: (-SequenceMatcher(None, scope, other).ratio(), other))[:3])


def _are_twins(one: str, other: str) -> bool:
    if within(one, other) or within(other, one):
        return False
    ends = zip(reversed(one.split("/")), reversed(other.split("/")), strict=False)
    return _bare(one) == _bare(other) or all(
        _spelt_alike(_bare(ours), _bare(theirs)) for ours, theirs in ends
    )


def _spelt_alike(one: str, other: str) -> bool:
    """Names that differ in a number, such as `sprint-12` and `sprint-13`, differ on purpose."""
    if one == other:
        return True
    if abs(len(one) - len(other)) > 2 or re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False
    return min(len(one), len(other)) > 3 and SequenceMatcher(None, one, other).ratio() >= 0.8


def _bare(scope: str) -> str:
    return re.sub(r"[/._-]", "", scope)


def _slug(part: str) -> str:
    words = ("".join(run) for kept, run in groupby(part, _is_kept) if kept)
    return "-".join(words).strip(".-")


def _is_kept(character: str) -> bool:
    return character in "._+" or unicodedata.category(character)[0] in "LMN"
