"""A replica in a folder, which should be on another disk."""

import os
import shutil
from contextlib import AbstractContextManager, suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

import apsw

from gateway.domain.errors import Invalid
from gateway.replication.backends.interface import Role
from gateway.system import files
from gateway.system.locks import file_lock

_REMEDY = "Check that its disk is mounted, writable and not full."


class FolderBackend:
    def __init__(self, url: str, home: Path, role: Role) -> None:
        self._role = role
        path = unquote(url.removeprefix("file://"))
        path = path.removeprefix("localhost") if path.startswith("localhost/") else path
        self._path = Path(os.path.normpath(Path(path).expanduser()))
        if not self._path.is_absolute() or "\0" in path:
            raise Invalid(f"A {role}'s folder needs its full path. Write it as file:///mnt/backup/memory.")
        if home.is_relative_to(self._path):
            raise Invalid(f"The {role}'s folder holds the home folder. Give the {role} a folder of its own.")
        self.url = self._path.as_uri()

    def read(self, name: str) -> tuple[bytes, str] | None:
        with self._explained():
            # Only the last folder is ever made: a missing parent may be an unmounted disk.
            self._path.parent.stat()
            try:
                content = (self._path / name).read_bytes()
            except FileNotFoundError:
                return None
        return content, _version(content)

    def compare_and_swap(self, name: str, content: bytes, version: str | None) -> str | None:
        with self._explained():
            if version is None:
                self._path.mkdir(mode=0o700, exist_ok=True)
            elif not (self._path / name).exists():
                return None
            try:
                with file_lock(self._path / "swap.lock", wait=2) as taken:
                    if not taken:
                        raise OSError("another process keeps it locked")
                    found = self.read(name)
                    if (found and found[1]) != version:
                        return None
                    files.write(self._path / name, content)
            except apsw.Error:
                raise OSError("no file can be locked there") from None
        return _version(content)

    def check_conditional_writes(self) -> None:
        """The lock file makes a swap atomic."""

    def check_mounted(self, name: str) -> None:
        # Litestream would make the folder again, on whichever disk is underneath, and report success.
        with self._explained():
            (self._path / name).stat()

    def device_id(self) -> int:
        with self._explained():
            return (self._path if self._path.exists() else self._path.parent).stat().st_dev

    def folders(self) -> list[str]:
        with self._explained(), suppress(FileNotFoundError):
            return [child.name for child in self._path.iterdir() if child.is_dir()]
        return []

    def remove(self, folder: str, *, versions: bool = False) -> None:
        with self._explained(), suppress(FileNotFoundError):
            shutil.rmtree(self._path / folder)

    def litestream_config(self, folder: str) -> dict[str, object]:
        return {"type": "file", "path": str(self._path / folder)}

    def ltx_files(self, folder: str, level: int, *, after: str) -> list[str]:
        names = []
        with self._explained(), suppress(FileNotFoundError):
            for path in (self._path / folder / "ltx" / str(level)).iterdir():
                with suppress(FileNotFoundError):  # Litestream has just merged it away.
                    if path.name > after and path.stat().st_size:
                        names.append(path.name)
        return names

    def files(self) -> list[str]:
        with self._explained():
            self._path.parent.stat()
            return [child.name for child in self._path.glob("*") if child.is_file()]

    def upload(self, name: str, source: Path) -> None:
        # One name for every upload of this home folder, so that one cut off by a crash is written over.
        partial = self._path / f".{_version(os.fsencode(source.parent))[:16]}.partial"
        with self._explained():
            self._path.mkdir(mode=0o700, exist_ok=True)
            try:
                shutil.copyfile(source, partial)
                files.put(partial, self._path / name)
            finally:
                partial.unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        with self._explained():
            (self._path / name).unlink(missing_ok=True)

    def _explained(self) -> AbstractContextManager[None]:
        return files.explained(f"reach the {self._role} {self.url}", _REMEDY)


def _version(content: bytes) -> str:
    return sha256(content).hexdigest()
