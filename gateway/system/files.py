"""Changes to files that a crash leaves either whole or undone."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gateway.domain.errors import Unavailable

_OWNER_ONLY = 0o600

Content = bytes | Iterable[bytes] | Callable[[BinaryIO], object]
"""A file's bytes, whole or in pieces, or a function that writes them."""


def write(target: Path, content: Content, mode: int = _OWNER_ONLY) -> None:
    """Create or replace a file atomically and durably. The umask applies to `mode`."""
    with drafted(target, content, mode) as draft:
        _move(draft, target)


@contextmanager
def drafted(target: Path, content: Content, mode: int = _OWNER_ONLY) -> Iterator[Path]:
    """Write a temporary file beside `target` for the caller to move. It is deleted if it is left behind.

    Its name starts with a dot, so that no reader or watcher of the folder picks it up.
    """
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            if callable(content):
                content(file)
            else:
                file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def put(source: Path, target: Path) -> None:
    """Move a file that another program finished into place, on the same file system."""
    source.chmod(_OWNER_ONLY)
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    _move(source, target)


def _move(source: Path, target: Path) -> None:
    source.replace(target)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def explained(what: str, remedy: str = "Check the free space, owner and mode.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"Cannot {what}: {error.strerror or error}. {remedy}") from None
