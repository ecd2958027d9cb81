"""Lists the JSON files in a folder or a zip, without unpacking anything to disk."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import zstandard

from gateway.domain.errors import Invalid

UNPACKED_BYTES = 8 * 1024**3
NESTED_ZIPS = 3
_RATIO = 250
"""Chat exports shrink 5 to 20 times. A zip bomb, about 1,000 times."""
_SMALL = 32 * 1024**2
_JSON = (".json", ".jsonl", ".ndjson", ".jsonl.zst")
# Claude Code's subagents, login history, and folders that hold programs and not chats.
_SKIPPED = ("subagents", "light_metadata", "__MACOSX", "node_modules", "plugins", "extensions")
_APP_FOLDERS = (".claude", ".codex", ".gemini")

UNREADABLE = (
    OSError,
    EOFError,
    UnicodeError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)
"""What opening or reading a file can raise. An encrypted zip raises `RuntimeError`."""


@dataclass(frozen=True)
class ChatFile:
    name: str
    size: int
    open_raw: Callable[[], IO[bytes]]
    path: Path | None = None
    """None inside a zip."""

    def open(self) -> IO[bytes]:
        if self.name.endswith(".zst"):
            return io.BufferedReader(_Unpacking(self))
        return self.open_raw()


class _Unpacking(io.RawIOBase):
    """Reads a Zstandard file up to the limit on its ratio. Unlike a zip, it need not state its size."""

    def __init__(self, file: ChatFile) -> None:
        self._file = file
        self._reader = zstandard.ZstdDecompressor().stream_reader(file.open_raw(), read_across_frames=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        _check_ratio(self._file.name, self.tell(), self._file.size)
        return int(self._reader.readinto(buffer))

    def tell(self) -> int:
        return self._reader.tell()

    def close(self) -> None:
        self._reader.close()  # type: ignore[no-untyped-call]
        super().close()


def on_disk(path: Path, name: str) -> ChatFile:
    return ChatFile(name, path.stat().st_size, lambda: path.open("rb"), path)


def walk(folder: Path) -> Iterator[Path]:
    """Every file that an app or a person may have put there, in a fixed order."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name in _APP_FOLDERS or _is_wanted(name))
        paths = (Path(parent, name) for name in sorted(names) if _is_wanted(name))
        yield from (path for path in paths if path.is_file())


def is_zip(file: ChatFile) -> bool:
    with file.open_raw() as raw:
        return raw.read(4) in (b"PK\3\4", b"PK\5\6")


def may_hold_chats(name: str) -> bool:
    return name.lower().endswith((*_JSON, ".zip"))


class Archives:
    """Opens zips, and keeps count of what they unpack to."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._unpacked = 0

    def expand(self, file: ChatFile, depth: int = 1) -> Iterator[ChatFile]:
        """The file itself, or if it is a zip, the JSON files in it and in the zips inside."""
        try:
            if not is_zip(file):
                yield file
                return
            if depth > NESTED_ZIPS:
                raise Invalid(
                    f"{file.name} is past the limit of {NESTED_ZIPS} zips inside one another. Unpack it."
                )
            archive = self._stack.enter_context(zipfile.ZipFile(self._stack.enter_context(file.open_raw())))
        except UNREADABLE:
            raise Invalid(
                f"{file.name} is damaged, encrypted or not fully downloaded. Download it again, or unpack it."
            ) from None
        for member in archive.infolist():
            if may_hold_chats(member.filename) and all(map(_is_wanted_in_zip, member.filename.split("/"))):
                name = f"{file.name}/{member.filename}"
                self._count(name, member)
                inner = ChatFile(name, member.file_size, partial(archive.open, member))
                yield from self.expand(inner, depth + 1) if name.lower().endswith(".zip") else [inner]

    def _count(self, name: str, member: zipfile.ZipInfo) -> None:
        """`zipfile` unpacks no more than a member's stated size, except from bzip2 and LZMA."""
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid(
                f"{name} is compressed in a way that is not read. Unpack the zip, and import the folder."
            )
        self._unpacked += member.file_size
        if self._unpacked > UNPACKED_BYTES:
            raise Invalid(
                f"With {name}, the zip unpacks to over the limit of 8 GB. Unpack it, and import the folder."
            )
        _check_ratio(name, member.file_size, member.compress_size)


def _check_ratio(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(_SMALL, _RATIO * packed):
        raise Invalid(
            f"{name} unpacks to over the limit of {_RATIO} times its size. If you trust it, unpack it first."
        )


def _is_wanted(name: str) -> bool:
    return not name.startswith((".", *_SKIPPED))


def _is_wanted_in_zip(name: str) -> bool:
    return name in (".", *_APP_FOLDERS) or _is_wanted(name)
