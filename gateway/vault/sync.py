"""One sync of a folder: look at it, send what changed, and bring back what the store has."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gateway.domain.errors import Invalid, Unavailable
from gateway.system.locks import file_lock
from gateway.transfer.dates import DateOrder, in_date_order
from gateway.transfer.markdown.exclusions import Exclusions, listed
from gateway.transfer.markdown.folder import NotesFolder
from gateway.transfer.markdown.pages import LIVE, digest
from gateway.vault.deletions import Missing, check_losses, emptied
from gateway.vault.plan import SyncPlan, plan
from gateway.vault.protocol import Gateway, Greeting, Index
from gateway.vault.pull import Pull
from gateway.vault.push import Push
from gateway.vault.report import SyncReport
from gateway.vault.rollback import untrack_lost
from gateway.vault.scan import FolderScan, scan_folder
from gateway.vault.state import STATE_FOLDER, StateFile, SyncState

Progress = Callable[[int, int], None]

_LIL_CONFIG = ".lil-memory/config.toml"


class Sync:
    def __init__(
        self,
        root: Path,
        gateway: Gateway,
        *,
        exclude: Sequence[str] | None = None,
        date_order: DateOrder | None = None,
    ) -> None:
        """`exclude` and `date_order` are remembered. None leaves them as they were at the last sync."""
        self.folder, self._gateway = NotesFolder(root), gateway
        self._exclude, self._date_order = exclude, date_order
        self._name = digest(f"{socket.gethostname()}\0{self.folder.root}".encode(errors="replace"))
        self.state_file = StateFile(self.folder, self._name)
        self._mark: str | None = None
        self._digests: dict[str, str | None] = {}

    def plan(self, missing: Missing | None = None) -> SyncPlan:
        """What `run` would do. This writes nothing, here or in the store."""
        state = self._load(self._greet(missing))
        index = self._gateway.index()
        with in_date_order(state.date_order):
            found, report = self._scan(state, index, missing)
        warnings = [str(warning) for change in found.changes for warning in change.note.warnings]
        return plan(state, found, index, report.notes + report.skipped + warnings)

    def is_first(self) -> bool:
        return not self._load(self._gateway.greet(self._name, filled=False)).synced

    def run(
        self, missing: Missing | None = None, progress: Progress = lambda done, total: None
    ) -> SyncReport:
        """`missing` says what to do about missing files, however many there are."""
        with self._state(self._greet(missing)) as state:
            found, report = self._scan(state, self._gateway.index(), missing)
            state.synced = True
            push = Push(self.folder, self._gateway, state, found, report)
            push.run(progress)
            self._pull(state, found, report, progress)
            if push.add_links():  # The pull has written the files that they were waiting for.
                found.paths = sorted({*found.paths, *self._digests})
                self._pull(state, found, report, progress)
            return report

    def export(self, progress: Progress = lambda done, total: None) -> SyncReport:
        """One way only. A file that has been edited since an earlier export is left as it is."""
        with _explained(self.folder):
            self.folder.root.mkdir(parents=True, exist_ok=True)
        if not (self.folder.root / STATE_FOLDER).exists() and not self._is_bare():
            raise Invalid(
                f"{self.folder.root} has Markdown files already. Export to an empty folder,"
                " or merge the two with `memory-gateway vault sync`."
            )
        with self._state(self._gateway.greet(self._name, filled=False), exporting=True) as state:
            found = scan_folder(self.folder, state)
            edited = [change for change in found.changes if change.id]
            found.held.update(str(change.id) for change in edited)
            for id in found.missing + found.displaced:
                del state.files[id]
            notes = [f"{change.file.path} has been edited, and was left as it is." for change in edited]
            return self._pull(state, found, SyncReport(problems=found.problems, notes=notes), progress)

    def is_behind(self) -> bool:
        """Whether the store has changed since the last run."""
        return self._gateway.mark() != self._mark

    def has_changed(self, path: str) -> bool:
        """Whether a file is not as the last run left it. So that run's own writes do not count."""
        return not self.folder.exclusions.covers(path) and self.folder.digest(path) != self._digests.get(path)

    def has_lost(self, folder: str) -> bool:
        gone = not (self.folder.root / folder).is_dir()
        return gone and any(path.startswith(f"{folder}/") for path in self._digests)

    def _greet(self, missing: Missing | None) -> Greeting:
        if not self.folder.root.is_dir():
            raise Invalid(
                f"{self.folder.root} is not a folder, so nothing was changed."
                " Check the path and its drive, or make the folder to start a vault."
            )
        greeting = self._gateway.greet(self._name, filled=False)
        if greeting.known and not missing and self._is_bare():
            raise emptied(self.folder.root)
        return greeting

    def _scan(self, state: SyncState, index: Index, missing: Missing | None) -> tuple[FolderScan, SyncReport]:
        notes = untrack_lost(state, self._gateway, index)
        found = scan_folder(self.folder, state)
        if not missing:
            self._check_losses(state, found)
        elif missing is Missing.RESTORE:
            found.displaced, found.missing = found.displaced + found.missing, []
        empty = [f"Skipped empty files: {listed(found.empty)}."] if found.empty else []
        skipped = self.folder.exclusions.summary() + empty
        return found, SyncReport(notes=notes, skipped=skipped, problems=found.problems)

    def _pull(
        self, state: SyncState, found: FolderScan, report: SyncReport, progress: Progress
    ) -> SyncReport:
        index = self._gateway.index()
        Pull(self.folder, self._gateway, state, found, report).run(index, progress)
        self._mark = index.mark
        self._digests = {one.path: one.digest for one in state.files.values() if one.present}
        if self._digests:
            self._gateway.greet(self._name, filled=True)
        if not (self.folder.root / _LIL_CONFIG).exists():
            self.folder.replace(_LIL_CONFIG, b'format = "0.1"\n')
        return report

    @contextmanager
    def _state(self, greeting: Greeting, *, exporting: bool = False) -> Iterator[SyncState]:
        """Held alone, and saved however the run ends."""
        with _explained(self.folder):
            lock = self.folder.place(f"{STATE_FOLDER}/lock")
            lock.touch()
            with file_lock(lock, wait=10) as taken:
                if not taken:
                    raise Unavailable(f"Another sync of {self.folder.root} is running. Wait for it to end.")
                state = self._load(greeting, exporting=exporting)
                try:
                    with in_date_order(state.date_order):
                        yield state
                finally:
                    self.state_file.save(state, alone=greeting.alone)

    def _load(self, greeting: Greeting, *, exporting: bool = False) -> SyncState:
        """Read the state, and with it the folder's rules of exclusion, which may have changed since."""
        state = self.state_file.load(alone=greeting.alone)
        if state.user_id not in (None, greeting.user_id):
            if state.synced or exporting:
                raise Invalid(
                    f"{self.folder.root} belongs to another user or store. Check --user and --url,"
                    f" or delete its {STATE_FOLDER} folder and sync, to merge its files into this one."
                )
            state = SyncState()
        state.user_id = greeting.user_id
        state.date_order = self._date_order or state.date_order
        if self._exclude is not None:
            state.exclude = list(filter(None, self._exclude))
        self.folder.exclusions = Exclusions(self.folder.root, state.exclude)
        return state

    def _is_bare(self) -> bool:
        return not (self.folder.root / STATE_FOLDER).exists() and not any(self.folder.files([]))

    def _check_losses(self, state: SyncState, found: FolderScan) -> None:
        live = {id: one.path for id, one in state.files.items() if one.present and one.base.status in LIVE}
        lost = [live[id] for id in found.missing if id in live]
        check_losses(self.folder.root, lost, len(live), is_empty=not found.paths)


@contextmanager
def _explained(folder: NotesFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"{folder.root} cannot be written ({error.strerror}). Check the path, its permissions and the disk."
        ) from None
