"""Decides where each memory's file goes. A file stays where it is unless the store gives a reason."""

from collections.abc import Iterable, Mapping

from gateway.domain.records import Status
from gateway.domain.scopes import parse_scope
from gateway.transfer.markdown import names
from gateway.transfer.markdown.names import Stems
from gateway.transfer.markdown.pages import LIVE, Page
from gateway.vault.state import SyncState, Tracked


class Placement:
    """`paths` are the files outside the trash, and `trashed` those in it."""

    def __init__(
        self, state: SyncState, pages: Mapping[str, Page], paths: Iterable[str], trashed: Iterable[str]
    ):
        self._files, self._pages = state.files, pages
        self._stems, self._trashed_stems = Stems(), Stems()
        self._folders: dict[str, str] = {}
        self.paths: dict[str, str] = {}
        """For each id, in an order in which a name is given up before it is taken."""
        for path in paths:
            self._stems.note(names.split(path)[1])
            self._learn_folder(names.split(path)[0])
        for path in trashed:
            self._trashed_stems.note(names.split(path)[1])
        for id in sorted(pages, key=self._turn):
            self.paths[id] = self._place(id, pages[id], self._files.get(id))

    def to_trash(self, folder: str, stem: str) -> str:
        return f"{names.TRASH}/{names.join(folder, self._trashed_stems.take(stem))}"

    def _turn(self, id: str) -> int:
        """Current versions choose before old ones, and those that have a file before those that do not."""
        page, tracked = self._pages[id], self._files.get(id)
        if page.status is Status.TRASHED:
            return 0 if tracked or not page.successor else 1
        return 4 if page.status not in LIVE else 2 if tracked else 3

    def _place(self, id: str, page: Page, tracked: Tracked | None) -> str:
        if not tracked:
            return self._place_new(id, page)
        folder, stem = names.split(tracked.path)
        if page.status is Status.TRASHED:
            if tracked.digest and names.in_trash(tracked.path):
                return tracked.path
            if tracked.present:
                self._stems.release(stem)
            return self.to_trash(folder, stem)
        stayed = page.scope == tracked.base.scope and tracked.base.status in LIVE
        if page.status in LIVE and not stayed and not names.names_scope(folder, page.scope):
            folder = self._folder(page.scope)
        revived = page.status in LIVE and tracked.base.status not in LIVE and names.unversioned(stem) != stem
        if tracked.present and not revived:
            return tracked.path if folder == names.split(tracked.path)[0] else names.join(folder, stem)
        if revived:
            stem = names.unversioned(stem)
        return names.join(folder, self._stems.take(stem))

    def _place_new(self, id: str, page: Page) -> str:
        """An old version goes beside the current one, and is named after it."""
        current = self._current_path(id)
        folder, stem = names.split(current) if current else (self._folder(page.scope), "")
        stem = stem or names.stem_for(page.title, page.content)
        if page.status is Status.TRASHED:
            if not current:
                return self.to_trash(folder, stem)
            return f"{names.TRASH}/{names.join(folder, self._trashed_stems.take_version(stem))}"
        return names.join(folder, self._stems.take_version(stem) if current else self._stems.take(stem))

    def _current_path(self, id: str) -> str | None:
        head = latest(self._pages, id)
        if head == id:
            return None
        return self.paths.get(head) or (self._files[head].path if head in self._files else None)

    def _learn_folder(self, folder: str) -> None:
        while folder and self._folders.setdefault(parse_scope(names.scope_of(folder)), folder) == folder:
            folder = folder.rpartition("/")[0]

    def _folder(self, scope: str) -> str:
        """As the person has spelled it or its parent, such as `Projects/Acme Site`, if they have."""
        parent, _, _ = scope.rpartition("/")
        if scope in self._folders or not parent:
            return self._folders.get(scope) or names.folder_for(scope)
        spelled = f"{self._folder(parent)}/{names.folder_for(scope).rpartition('/')[2]}"
        return spelled if names.names_scope(spelled, scope) else names.folder_for(scope)


def latest(pages: Mapping[str, Page], id: str) -> str:
    """The last version after `id` that `pages` tells of."""
    for _ in pages:
        if id not in pages or not (successor := pages[id].successor):
            break
        id = successor
    return id
