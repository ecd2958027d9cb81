"""What a folder remembers of its last sync. It holds digests, never a memory's text or a secret."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from gateway.domain.errors import Invalid
from gateway.transfer.markdown import names
from gateway.transfer.markdown.folder import NotesFolder, is_markdown
from gateway.transfer.markdown.pages import Page
from gateway.transfer.markdown.wikilinks import Targets

STATE_FOLDER = ".memory-gateway"

_PATH = f"{STATE_FOLDER}/state.json"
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

    def targets(self) -> Targets:
        targets = Targets()
        for id, tracked in self.files.items():
            if tracked.digest:
                targets.add(id, tracked.path, id, tracked.base.title)
        return targets


_JSON = TypeAdapter(SyncState)


def load(folder: NotesFolder) -> SyncState:
    path = folder.root / _PATH
    try:
        state = _JSON.validate_json(path.read_bytes())
    except FileNotFoundError:
        return SyncState()
    except ValidationError:
        state = None
    if not state or state.version != _VERSION or not all(_is_safe(one.path) for one in state.files.values()):
        raise Invalid(
            f"{path} is damaged, or from a newer release. Delete it: the next sync matches files by their ids."
        )
    return state


def save(folder: NotesFolder, state: SyncState) -> None:
    data, path = _JSON.dump_json(state, exclude_defaults=True), folder.root / _PATH
    if not path.exists() or path.read_bytes() != data:
        folder.replace(_PATH, data)


def _is_safe(path: str) -> bool:
    parts = path.removeprefix(f"{names.TRASH}/").split("/")
    return is_markdown(path) and all(part and not part.startswith(".") for part in parts)
