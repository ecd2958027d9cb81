"""File and folder names that are readable in any script and legal on Windows, macOS and Linux."""

import re
import unicodedata
from itertools import count, groupby

from gateway.domain.errors import Invalid
from gateway.domain.records import GLOBAL
from gateway.domain.scopes import parse_scope

TRASH = ".lil-memory/trash"
IMPORTS = "imports"
"""lil memory keeps whole conversations in this folder. They are not memories."""

_STEM_BYTES = 160
_SLUG_WORDS, _SLUG_LENGTH = 6, 60
# The last five are legal in a file name, but not in a wikilink to it.
_ILLEGAL = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\?*|#^\[\]]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)
_VERSION = re.compile(r" \(v\d+\)$")


def stem_for(title: str | None, content: str) -> str:
    named = " ".join(_ILLEGAL.sub(" ", title or "").split()).strip(". ")
    return _legal(unicodedata.normalize("NFC", named or _slug(content)))


def folder_for(scope: str) -> str:
    """A scope drops a final hyphen, so `con-` and `imports-` still read as theirs."""
    parts = [_legal(part) for part in scope.split("/")]
    return "/".join([f"{IMPORTS}-" if parts[0] == IMPORTS else parts[0], *parts[1:]])


def scope_of(folder: str) -> str:
    """A folder with no letter or digit in its name, such as an emoji, adds nothing to the scope."""
    return "/".join(part for part in folder.split("/") if _is_scope(part)) or GLOBAL


def names_scope(folder: str, scope: str) -> bool:
    return parse_scope(scope_of(folder)) == scope


def split(path: str) -> tuple[str, str]:
    """A file's folder, as it would be outside the trash, and its stem."""
    folder, _, name = path.removeprefix(f"{TRASH}/").rpartition("/")
    return folder, unicodedata.normalize("NFC", name.rpartition(".")[0])


def join(folder: str, stem: str) -> str:
    return f"{folder}/{stem}.md".lstrip("/")


def in_trash(path: str) -> bool:
    return path.startswith(f"{TRASH}/")


def fold(name: str) -> str:
    """Names that fold alike are one file on Windows or macOS."""
    return unicodedata.normalize("NFC", name).casefold()


def unversioned(stem: str) -> str:
    return _VERSION.sub("", stem)


class Stems:
    """The stems in use, which are unique across a vault so that `[[stem]]` is enough for a link."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}
        self._next: dict[tuple[str, str], int] = {}

    def note(self, stem: str) -> None:
        self._taken[fold(stem)] = self._taken.get(fold(stem), 0) + 1

    def release(self, stem: str) -> None:
        self._taken[fold(stem)] = max(self._taken.get(fold(stem), 0) - 1, 0)

    def take(self, stem: str) -> str:
        if self._taken.get(fold(stem)):
            return self._numbered(stem, "{}-{}", first=2)
        self.note(stem)
        return stem

    def take_version(self, stem: str) -> str:
        return self._numbered(unversioned(stem), "{} (v{})", first=1)

    def _numbered(self, stem: str, pattern: str, first: int) -> str:
        stem = _legal(stem)
        numbers = count(self._next.get((fold(stem), pattern), first))
        number = next(n for n in numbers if not self._taken.get(fold(pattern.format(stem, n))))
        self._next[fold(stem), pattern] = number + 1
        self.note(name := pattern.format(stem, number))
        return name


def _slug(content: str) -> str:
    line = next((line for line in content.split("\n") if any(map(str.isalnum, line))), "")
    folded = line[:400].replace("İ", "i").lower().replace("'", "").replace("’", "")
    runs = groupby(folded, lambda character: unicodedata.category(character)[0] in "LMN")
    slug = "-".join(["".join(run) for kept, run in runs if kept][:_SLUG_WORDS])
    if len(slug) > _SLUG_LENGTH:
        slug = slug[: _SLUG_LENGTH + 1].rpartition("-")[0] or slug[:_SLUG_LENGTH]
    return slug


def _legal(name: str) -> str:
    name = name.encode(errors="replace")[:_STEM_BYTES].decode(errors="ignore").rstrip(". ") or "memory"
    device = _DEVICE.match(name)
    return f"{device[0]}-{name[device.end() :]}" if device else name


def _is_scope(part: str) -> bool:
    try:
        return bool(parse_scope(part))
    except Invalid:
        return False
