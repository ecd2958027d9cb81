"""Which paths in a folder of notes are not notes: templates, and what Git or the person excludes."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.transfer.markdown import names

_TEMPLATE_SETTINGS = {
    "templates.json": "folder",
    "daily-notes.json": "template",
    "zk-prefixer.json": "template",
    "plugins/templater-obsidian/data.json": "templates_folder",
}
"""Obsidian's settings files, each with the key that names a template or a folder of them."""
_NAMED = 5


class Exclusions:
    """The rules as they are when this is made. Paths are from the root, with forward slashes."""

    def __init__(self, root: Path, patterns: Sequence[str] = ()) -> None:
        self._root = root
        self._templates = _templates(root)
        try:
            self._given = GitIgnoreSpec.from_lines(patterns)
        except ValueError as error:
            raise Invalid(f"--exclude is not valid ({error}). Write it as a line of .gitignore.") from None
        self._ignore_files: dict[PurePosixPath, GitIgnoreSpec] = {}
        self._skipped: dict[str, set[str]] = defaultdict(set)

    def skips(self, path: str, *, is_folder: bool = False) -> bool:
        """Whether to pass over this entry of a folder that is being walked. It is noted for `summary`."""
        path += "/" * is_folder
        if reason := self._reason(path):
            self._skipped[reason].add(path)
        return reason is not None

    def covers(self, path: str) -> bool:
        """Whether a file is excluded, by itself or with a folder above it."""
        folders = (f"{folder}/" for folder in PurePosixPath(path).parents[:-1])
        return not names.in_trash(path) and any(map(self._reason, (path, *folders)))

    def summary(self) -> list[str]:
        return [f"Skipped {reason}: {listed(sorted(paths))}." for reason, paths in self._skipped.items()]

    def _reason(self, path: str) -> str | None:
        if names.in_trash(path):
            return None
        if names.fold(path).removesuffix("/").removesuffix(".md") in self._templates:
            return "Obsidian's templates"
        if self._given.match_file(path):
            return "what --exclude names"
        for folder in PurePosixPath(path).parents:  # The nearest .gitignore with an opinion decides.
            ignored = self._ignore_file(folder).check_file(path.removeprefix(f"{folder}/")).include
            if ignored is not None:
                return "what .gitignore excludes" if ignored else None
        return None

    def _ignore_file(self, folder: PurePosixPath) -> GitIgnoreSpec:
        if folder not in self._ignore_files:
            lines = _text(self._root / folder / ".gitignore").split("\n")
            self._ignore_files[folder] = GitIgnoreSpec.from_lines(filter(_is_pattern, lines))
        return self._ignore_files[folder]


def listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return ", ".join(paths[:_NAMED]) + more


def _templates(root: Path) -> set[str]:
    found = set()
    for name, key in _TEMPLATE_SETTINGS.items():
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            path = json.loads(_text(root / ".obsidian" / name))[key].replace("\\", "/")
            found.add(names.fold(path.strip().removeprefix("./").strip("/")).removesuffix(".md"))
    return found


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot read."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), path.name) if path.is_file() else ""
    except (OSError, Invalid):
        return ""
