"""What a hook keeps on this device: its credential and its state, in the home folder and never in a project."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, TypeVar

from gateway.system import files

Record = TypeVar("Record")


@dataclass(frozen=True, kw_only=True)
class HookProfile:
    """One app's way to the gateway, for all its projects or for one."""

    app: str
    base: str
    token: str = field(repr=False)
    file: str
    """The app's file that holds the hooks."""
    local: bool = False
    """Whether the gateway is this machine's own. A loopback address alone could be a tunnel."""
    history: bool = False
    redact: dict[str, str] = field(default_factory=dict)
    """The REDACT setting, which the app's environment would not carry."""


@dataclass(frozen=True)
class ProfileFolder:
    home: Path
    name: str

    @classmethod
    def of(cls, home: Path, app: str, project: Path | None) -> Self:
        return cls(home, f"{app}-{file_name(str(project.resolve()))[:8]}" if project else app)

    @classmethod
    def every(cls, home: Path) -> list[Self]:
        return [cls(home, path.parent.name) for path in sorted(home.glob("hooks/*/profile.json"))]

    @property
    def path(self) -> Path:
        return self.home / "hooks" / self.name

    @property
    def transcripts(self) -> Path:
        return self.path / "transcripts"

    def read(self) -> HookProfile | None:
        return load(HookProfile, self.path / "profile.json")

    def write(self, profile: HookProfile) -> None:
        save(profile, self.path / "profile.json")
        if not profile.history:
            shutil.rmtree(self.transcripts, ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        if not self.every(self.home):  # All that is left is the sessions' state.
            shutil.rmtree(self.path.parent, ignore_errors=True)


def load(kind: type[Record], path: Path) -> Record | None:
    """Read a dataclass from a JSON file. A damaged file counts as none."""
    with suppress(OSError, ValueError, TypeError):
        return kind(**json.loads(path.read_bytes()))
    return None


def save(record: Any, path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write(path, json.dumps(asdict(record)).encode())


def file_name(text: str) -> str:
    """Make a safe file name from any text, such as a session's id."""
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
