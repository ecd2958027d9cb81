"""Finds the files of a repository that are worth indexing, and reads them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from gateway.codeindex.parsing.languages import language_of
from gateway.domain.errors import Invalid
from gateway.domain.text import decode

LARGEST_FILE = 512 * 1024
IGNORE_FILES = (".gitignore", ".memoryignore")
NEVER_ENTERED = frozenset(
    {".git", ".hg", ".jj", ".svn", ".tox", ".venv", ".next", "__pycache__", "node_modules", "site-packages"}
)
_GENERATED_NAME = re.compile(r"[.-](min|bundle|generated|gen|pb|pb\.gw|lock)\.\w+$|_pb2(_grpc)?\.pyi?$")
_GENERATED_MARK = re.compile(
    r'^\s*(?:#|//|/?\*|<!--|--|""").*(?:@generated|generated\b.*do not (?:edit|modify)|do not edit.*generated'
    r"|\b(?:auto-?|automatically )generated (?:by|from|file|code))",
    re.IGNORECASE,
)
_MINIFIED_LINE = 500

_Rules = list[tuple[Path, GitIgnoreSpec]]


class Skipped(Exception):
    """The file is not indexed. The message is the reason, in a word."""


@dataclass(frozen=True)
class Source:
    path: str
    """Relative to the repository, with forward slashes."""
    location: Path
    language: str

    def read(self) -> str:
        if _GENERATED_NAME.search(self.path):
            raise Skipped("generated")
        try:
            with self.location.open("rb") as file:
                data = file.read(LARGEST_FILE + 1)
        except OSError:
            raise Skipped("unreadable") from None
        if len(data) > LARGEST_FILE:
            raise Skipped("huge")
        text = _decoded(data)
        if "\0" in text:
            raise Skipped("binary")
        if any(_GENERATED_MARK.match(line[:200]) for line in text.split("\n", 10)[:10]):
            raise Skipped("generated")
        if self.language != "markdown" and len(text) > max(2000, _MINIFIED_LINE * text.count("\n")):
            raise Skipped("generated")
        return text


def sources(root: Path) -> Iterator[Source]:
    """Links are not followed, so nothing outside `root` is read but the ignore rules above it."""
    folders = [(root, _inherited_rules(root))]
    while folders:
        folder, rules = folders.pop()
        rules = rules + _rules(folder, *(folder / name for name in IGNORE_FILES))
        for entry in _entries(folder, required=folder == root):
            location = Path(entry.path)
            if _is_env(entry.name) or not entry.name.isprintable():
                continue
            if entry.is_dir(follow_symlinks=False):
                if not _is_foreign(location) and not _ignored(location, "/", rules):
                    folders.append((location, rules))
            elif entry.is_file(follow_symlinks=False):
                language = language_of(entry.name)
                if language and not _ignored(location, "", rules):
                    yield Source(location.relative_to(root).as_posix(), location, language)


def changes(root: Path, *, poll: bool = False) -> Iterator[bool]:
    """Whether anything beneath `root` changed, a few times a second. Watching has begun by the first."""
    import watchfiles

    def matters(_: object, path: str) -> bool:
        return NEVER_ENTERED.isdisjoint(Path(path.removeprefix(str(root))).parts)

    options: dict[str, Any] = {
        "rust_timeout": 300,
        "yield_on_timeout": True,
        "ignore_permission_denied": True,
    }
    try:
        yield from map(
            bool, watchfiles.watch(root, watch_filter=matters, force_polling=poll or None, **options)
        )
    except (OSError, RuntimeError) as error:
        raise Invalid(f"Cannot watch {root}: {error}. Try again with --poll.") from None


def _entries(folder: Path, *, required: bool) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        # An unmounted disk must not read as a repository whose files were all deleted.
        if required:
            raise Invalid(f"Cannot read the folder {folder}: {error.strerror}. Check the path.") from None
        return []


def _is_env(name: str) -> bool:
    return name.lower() == ".env" or name.lower().startswith((".env.", ".env-", ".envrc"))


def _is_foreign(folder: Path) -> bool:
    """Version control's own folders, installed packages, virtual environments and build caches."""
    marks = ("pyvenv.cfg", "CACHEDIR.TAG", "modules.txt")
    return folder.name in NEVER_ENTERED or any(os.path.lexists(folder / mark) for mark in marks)


def _inherited_rules(root: Path) -> _Rules:
    """Git's own exclusions, and the rules between the top of the repository and `root`."""
    above = [root, *root.parents]
    top = next((folder for folder in above if os.path.lexists(folder / ".git")), None)
    if top is None:
        return []
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    rules = _rules(top, config / "git" / "ignore", top / ".git" / "info" / "exclude")
    for folder in reversed(above[1 : above.index(top) + 1]):
        rules += _rules(folder, *(folder / name for name in IGNORE_FILES))
    # A folder that is itself ignored was asked for by name, and those rules are not about it.
    return [] if any(_ignored(folder, "/", rules) for folder in above[: above.index(top)]) else rules


def _rules(base: Path, *files: Path) -> _Rules:
    lines: list[str] = []
    for file in files:
        with suppress(OSError):
            if file.is_file():
                lines += filter(_is_pattern, _decoded(file.read_bytes()).splitlines())
    return [(base, GitIgnoreSpec.from_lines(lines, backend="simple"))] if lines else []


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot read, and keeps the rest."""
    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except (ValueError, re.error):
        return False
    return True


def _ignored(location: Path, ending: str, rules: _Rules) -> bool:
    """The nearest file with a matching rule decides."""
    for base, spec in reversed(rules):
        if base in location.parents:
            verdict = spec.check_file(location.relative_to(base).as_posix() + ending).include
            if verdict is not None:
                return verdict
    return False


def _decoded(data: bytes) -> str:
    """Old sources are often in a Windows code page, and only their comments suffer from a wrong guess."""
    try:
        return decode(data, "")
    except Invalid:
        return decode(data.decode("cp1252", errors="replace").encode(), "")
