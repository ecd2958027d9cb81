"""Changes to files that a crash leaves either whole or undone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gateway.domain.errors import Unavailable


def put(source: Path, target: Path) -> None:
    """Move a finished file into place, on the same file system."""
    source.chmod(0o600)
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    source.replace(target)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write(target: Path, content: bytes) -> None:
    """For a file that has one writer at a time."""
    draft = target.with_name(f".{target.name}.new")
    draft.write_bytes(content)
    put(draft, target)


@contextmanager
def explained(what: str, remedy: str = "Check the free space, owner and mode.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"Cannot {what}: {error.strerror or error}. {remedy}") from None
