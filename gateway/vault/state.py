"""What one device remembers of its last sync of a folder. It holds digests, never a memory's text or a secret."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from os.path import getmtime

from pydantic import TypeAdapter, ValidationError

from gateway.domain.errors import Invalid
from gateway.transfer.dates import DateOrder
from gateway.transfer.markdown import names
from gateway.transfer.markdown.folder import NotesFolder, is_markdown
from gateway.transfer.markdown.pages import Page
from gateway.transfer.markdown.wikilinks import Targets

STATE_FOLDER = ".memory-gateway"

_SHARED = f"{STATE_FOLDER}/state.json"
"""Where release 1.0.0 kept it, for whichever device synced last."""
_VERSION = 1


@dataclass
class FileLink:
    key: str
    text: str
    id: str | None
    """What the store has it pointing at. None while no file answers to `text`."""


@dataclass(kw_only=True)
class Tracked:
    """One memory and its file."""

    path: str
    digest: str | None
    """None if there is no file, as when a person has deleted an old version's."""
    base: Page
    """What the store took the file to say, abridged."""
    revision: str | None = None
    """The store's, when the file last matched it."""
    ours: list[str] = field(default_factory=list)
    links: list[FileLink] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)
    """Ids that the file had before, which an editor that has it open may write back."""
    redacted: bool = False

    @property
    def present(self) -> bool:
        return self.digest is not None and not names.in_trash(self.path)


@dataclass
class SyncState:
    version: int = _VERSION
    user_id: str | None = None
    synced: bool = False
    """False for a folder that only an export has written."""
    files: dict[str, Tracked] = field(default_factory=dict)
    """By the memory's id."""
    exclude: list[str] = field(default_factory=list)
    date_order: DateOrder | None = None

    def targets(self) -> Targets:
        targets = Targets()
        for id, tracked in self.files.items():
            if tracked.digest:
                targets.add(id, tracked.path, id, tracked.base.title)
        return targets


_JSON = TypeAdapter(SyncState)


class StateFile:
    """Named after the device and path, since a shared drive brings other devices' state, ahead of their files."""

    def __init__(self, folder: NotesFolder, device: str) -> None:
        self._folder = folder
        self.path = f"{STATE_FOLDER}/state-{device[:16]}.json"

    def load(self, *, alone: bool) -> SyncState:
        """This device's state or, failing that, as much of the latest other one as is true here.

        `alone` says that no other device has synced, so that a state of 1.0.0 is surely this one's.
        """
        if state := self._read(self.path) or (alone and self._read(_SHARED)):
            return state
        for path in sorted(
            (self._folder.root / STATE_FOLDER).glob("state*.json"), key=getmtime, reverse=True
        ):
            with suppress(Invalid):
                if state := self._read(f"{STATE_FOLDER}/{path.name}"):
                    # A file that is not as that state says may still be on its way, and is matched by its id.
                    same = {
                        id: one
                        for id, one in state.files.items()
                        if self._folder.digest(one.path) == one.digest
                    }
                    return replace(state, files=same)
        return SyncState()

    def save(self, state: SyncState, *, alone: bool) -> None:
        data, path = _JSON.dump_json(state, exclude_defaults=True), self._folder.root / self.path
        if not path.exists() or path.read_bytes() != data:
            self._folder.replace(self.path, data)
        if alone:
            (self._folder.root / _SHARED).unlink(missing_ok=True)

    def _read(self, name: str) -> SyncState | None:
        path = self._folder.root / name
        try:
            state = _JSON.validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            state = None
        if state and state.version == _VERSION and all(_is_safe(one.path) for one in state.files.values()):
            return state
        raise Invalid(
            f"{path} is damaged, or from a newer release. Delete it: the next sync matches files by their ids."
        )


def _is_safe(path: str) -> bool:
    parts = path.removeprefix(f"{names.TRASH}/").split("/")
    return is_markdown(path) and all(part and not part.startswith(".") for part in parts)
