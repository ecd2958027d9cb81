"""A vault on disk. Every write is atomic, stays inside it, and replaces only what it was meant to."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gateway.domain.errors import Invalid
from gateway.system.files import drafted
from gateway.transfer.bundle import Problem
from gateway.transfer.markdown import names
from gateway.transfer.markdown.exclusions import Exclusions
from gateway.transfer.markdown.pages import digest

_LARGEST_FILE = 2 * 1024 * 1024


@dataclass(frozen=True)
class NoteFile:
    path: str
    """From the vault's root, with forward slashes."""
    data: bytes
    modified: datetime

    @property
    def digest(self) -> str:
        return digest(self.data)


class Overtaken(Exception):
    """Someone else changed the file first. The next sync deals with what they did."""


class NotesFolder:
    def __init__(self, root: Path, exclude: Sequence[str] = ()) -> None:
        self.root = root.resolve()
        self.exclusions = Exclusions(self.root, exclude)

    def files(self, problems: list[Problem], under: str = "") -> Iterator[NoteFile]:
        """The Markdown files that count, in order. One that cannot be read is a problem."""
        try:
            with os.scandir(self.root / under) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            problems.append(_unreadable(under or ".", error))
            return
        for entry in entries:
            path = f"{under}/{entry.name}".lstrip("/")
            if entry.name.startswith(".") or path == names.IMPORTS:
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    if not self.exclusions.skips(path, is_folder=True):
                        yield from self.files(problems, path)
                elif (
                    is_markdown(path)
                    and entry.is_file(follow_symlinks=False)
                    and not self.exclusions.skips(path)
                ):
                    yield self.read(path)
            except FileNotFoundError:
                continue
            except OSError as error:
                problems.append(_unreadable(path, error))
            except Invalid as error:
                problems.append(Problem(path.encode(errors="replace").decode(), str(error)))

    def read(self, path: str) -> NoteFile:
        if any("\ud800" <= character <= "\udfff" for character in path):
            raise Invalid("Its name is not UTF-8. Rename it.")
        with (self.root / path).open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > _LARGEST_FILE:
                raise Invalid("It is over the limit of 256 kB of text. Split it into several files.")
            return NoteFile(path, file.read(), datetime.fromtimestamp(status.st_mtime, UTC))

    def digest(self, path: str) -> str | None:
        """None if there is no such file."""
        try:
            return self.read(path).digest
        except (OSError, Invalid):
            return None

    def create(self, path: str, data: bytes) -> None:
        target = self.place(path)
        with drafted(target, data) as draft:
            try:
                os.link(draft, target)  # Unlike a rename, this cannot replace a file.
            except FileExistsError:
                raise Overtaken from None
            except OSError:  # FAT and some network drives have no hard links.
                _rename(draft, target)

    def replace(self, path: str, data: bytes, expected: str | None = None) -> None:
        """With `expected`, only if the file still has that digest."""
        target = self.place(path)
        with drafted(target, data) as draft:
            with suppress(OSError):
                draft.chmod(target.stat().st_mode)
            if expected and self.digest(path) != expected:
                raise Overtaken
            draft.replace(target)

    def move(self, path: str, new_path: str, expected: str) -> None:
        if self.digest(path) != expected:
            raise Overtaken
        _rename(self.place(path), self.place(new_path))

    def discard(self, path: str, expected: str) -> None:
        if self.digest(path) == expected:
            self.place(path).unlink()

    def place(self, path: str) -> Path:
        """Where `path` is, with its folders made. It never leads outside, by `..` or a symbolic link."""
        target = self.root / path
        # Folded, since Windows resolves a name to the case that it has on disk.
        if names.fold(str(target.resolve())) != names.fold(str(target)) or not target.is_relative_to(
            self.root
        ):
            raise Invalid(
                "It would be written through a symbolic link, or outside the vault. Remove the link."
            )
        folder = self.root
        for part in target.parent.relative_to(self.root).parts:  # One at a time: a lost root stays lost.
            folder /= part
            folder.mkdir(exist_ok=True)
        return target


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def _rename(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise Overtaken
    source.rename(target)


def _unreadable(path: str, error: OSError) -> Problem:
    return Problem(path, f"It cannot be read ({error.strerror}). Check its permissions.")
