"""Brings the store's changes into a folder. It never writes over a file that has changed since it was read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gateway.domain.errors import Invalid
from gateway.domain.records import Status
from gateway.transfer.bundle import Problem
from gateway.transfer.markdown import names
from gateway.transfer.markdown.folder import NotesFolder, Overtaken
from gateway.transfer.markdown.pages import LIVE, Page, digest, read_note
from gateway.transfer.markdown.wikilinks import Targets
from gateway.transfer.markdown.writing import Original, write_page
from gateway.vault.placement import Placement, latest
from gateway.vault.protocol import BATCH, Gateway, Index
from gateway.vault.report import SyncReport
from gateway.vault.scan import FolderScan
from gateway.vault.state import FileLink, SyncState, Tracked


class Pull:
    def __init__(
        self, folder: NotesFolder, gateway: Gateway, state: SyncState, found: FolderScan, report: SyncReport
    ) -> None:
        self._folder, self._gateway, self._state = folder, gateway, state
        self._found, self._report = found, report
        self._pages: dict[str, Page] = {}
        self._unredacted: dict[str, str] = {}
        """Old version by new, where the file holds a secret that the store lacks, and so must be kept."""

    def run(self, index: Index, progress: Callable[[int, int], None]) -> None:
        files = self._state.files
        self._fetch(
            [id for id, now in index.revisions.items() if id not in files or files[id].revision != now]
        )
        self._give_files_to_new_versions()
        self._find_unredacted_files()
        for id in [id for id in self._pages if not self._needs_file(id)]:
            del self._pages[id]
            if id in files and id not in self._found.held:
                files[id].revision = index.revisions.get(id)
        has_trash = self._pages and (self._folder.root / names.TRASH).is_dir()
        trashed = [file.path for file in self._folder.files([], names.TRASH)] if has_trash else []
        placing = Placement(self._state, self._pages, self._found.paths, trashed)
        self._retire([id for id in files if id not in index.revisions and id not in self._pages], placing)
        targets = self._targets(placing)
        paths = placing.paths | self._mislinked(targets)
        for done, id in enumerate(paths, 1):
            if self._folder.exclusions.covers(paths[id]):
                self._report.skipped.append(f"{paths[id]} is excluded, so its memory was not written there.")
            elif id in self._pages and id not in self._unredacted.values():
                self._attempt(paths[id], partial(self._write_versions, id, paths, targets, index))
            progress(done, len(paths))

    def _fetch(self, ids: list[str]) -> None:
        """Also their successors, which may be newer than the index."""
        asked = set(ids)
        while ids:
            batch, ids = ids[:BATCH], ids[BATCH:]
            for page in self._gateway.pages(batch):
                self._pages[str(page.id)] = page
                if page.successor and page.successor not in asked and page.successor not in self._state.files:
                    asked.add(page.successor)
                    ids.append(page.successor)

    def _give_files_to_new_versions(self) -> None:
        """The current version takes over the file of the one that was current, and so keeps its name."""
        files = self._state.files
        for id in [id for id in self._pages if id in files and files[id].base.status in LIVE]:
            head = latest(self._pages, id)
            if head in files or head not in self._pages:
                continue
            if id in self._found.held:
                self._found.held.add(head)
                continue
            files[head] = tracked = files.pop(id)
            tracked.earlier.append(id)
            tracked.revision = None

    def _find_unredacted_files(self) -> None:
        """Find the files that hold an unredacted secret and are about to get a new version's text."""
        files = self._state.files
        for id, tracked in files.items():
            old = str(tracked.base.id)
            passed_on = old not in files and {id, old} <= self._pages.keys()
            if passed_on and tracked.redacted and tracked.digest and self._is_reworded(id):
                self._unredacted[id] = old

    def _is_reworded(self, id: str) -> bool:
        return self._pages[id].abridged().content != self._state.files[id].base.content

    def _needs_file(self, id: str) -> bool:
        tracked = self._state.files.get(id)
        dismissed = tracked and not tracked.digest and tracked.base.status is Status.SUPERSEDED
        return id not in self._found.held and not (dismissed and self._pages[id].status not in LIVE)

    def _retire(self, ids: list[str], placing: Placement) -> None:
        """Memories that were purged, or that this credential may no longer read."""
        for id in ids:
            tracked = self._state.files[id]
            if id in self._found.held:
                continue
            if tracked.present:
                path = placing.to_trash(*names.split(tracked.path))
                if not self._attempt(path, partial(self._move, tracked, path)):
                    continue
                self._report.notes.append(
                    f"The store no longer shows this memory, so its file is now {path}."
                )
            del self._state.files[id]

    def _targets(self, placing: Placement) -> Targets:
        """As they will be once every file is in place."""
        targets = Targets()
        for id, tracked in self._state.files.items():
            if tracked.digest and id not in placing.paths:
                targets.add(id, tracked.path, id, tracked.base.title)
        for id, path in placing.paths.items():
            targets.add(id, path, id, self._pages[id].title)
        return targets

    def _mislinked(self, targets: Targets) -> dict[str, str]:
        """Files whose memories have not changed, but which link to a file that has been renamed."""
        paths = {
            id: tracked.path
            for id, tracked in self._state.files.items()
            if tracked.present and id not in self._pages and id not in self._found.held
            if any(link.id and targets.resolve(link.text, tracked.path) != link.id for link in tracked.links)
        }
        self._fetch(list(paths))
        return paths

    def _attempt(self, path: str, write: Callable[[], None]) -> bool:
        try:
            write()
        except Overtaken:
            self._report.notes.append(f"{path} changed during the sync. The next one takes it up.")
        except Invalid as error:
            self._report.problems.append(Problem(path, str(error)))
        except UnicodeError:
            self._report.problems.append(
                Problem(path, "This locale cannot spell its name. Set PYTHONUTF8=1.")
            )
        except OSError as error:
            cause = f"It could not be written ({error.strerror}). Check the folder, and sync again."
            self._report.problems.append(Problem(path, cause))
        else:
            return True
        return False

    def _write_versions(self, id: str, paths: dict[str, str], targets: Targets, index: Index) -> None:
        if old := self._unredacted.get(id):
            copied = replace(self._state.files[id], earlier=[])
            self._write(old, paths[old], targets, index, self._original(copied), None)
            self._state.files[old].redacted = True
        tracked = self._state.files.get(id)
        original = self._original(tracked) if tracked else None
        self._write(id, paths[id], targets, index, original, tracked if original else None)

    def _original(self, tracked: Tracked) -> Original | None:
        if not tracked.digest:
            return None
        unchanged = self._folder.digest(tracked.path) == tracked.digest
        if not unchanged and names.in_trash(tracked.path):
            tracked.digest = None  # The trash is the person's to empty.
            return None
        if not unchanged or (file := self._folder.read(tracked.path)).digest != tracked.digest:
            raise Overtaken
        return Original(
            note=read_note(file.path, file.data),
            base=tracked.base,
            ours=tracked.ours,
            linked={(link.key, link.text) for link in tracked.links if link.id},
        )

    def _write(
        self,
        id: str,
        path: str,
        targets: Targets,
        index: Index,
        original: Original | None,
        tracked: Tracked | None,
    ) -> None:
        """`tracked` is the file to write over. Without it a new one is made."""
        page = self._pages[id]
        if tracked and original and original.note.warnings:
            self._leave_as_typed(page, path, tracked, index.revisions.get(id))
            return
        written = write_page(page, path, targets, original)
        data, moved = written.text.encode(), tracked and tracked.path != path
        if tracked and moved:
            self._move(tracked, path)
        if not tracked:
            self._folder.create(path, data)
        elif written.changed:
            self._folder.replace(path, data, tracked.digest)
        self._report.written += bool(not tracked or moved or written.changed)
        # After another client's new text, an editor that writes the old id back is in conflict with it.
        ours = tracked and not self._is_reworded(id)
        stored = {other for _, other in page.links}
        self._state.files[id] = Tracked(
            path=path,
            digest=tracked.digest if tracked and not written.changed else digest(data),
            base=page.abridged(),
            revision=index.revisions.get(id),
            ours=written.ours,
            links=[
                FileLink(
                    key, text, _stored_target(targets.resolve(text, path), stored, (key, text), original)
                )
                for key, text in written.references
            ],
            earlier=tracked.earlier if tracked and ours else [],
            redacted=bool(tracked and tracked.redacted),
        )

    def _leave_as_typed(self, page: Page, path: str, tracked: Tracked, revision: str | None) -> None:
        """Keep the bytes of a file whose front matter was only partly read, since a rewrite could garble it."""
        if tracked.path != path:
            self._move(tracked, path)
            self._report.written += 1
        tracked.base = replace(tracked.base, scope=page.scope, status=page.status)
        if page.abridged().draft() == tracked.base.draft():
            tracked.revision = revision
        else:
            self._report.notes.append(
                f"{path} has changed in the store, but is not rewritten until its front matter can be read."
            )

    def _move(self, tracked: Tracked, path: str) -> None:
        self._folder.move(tracked.path, path, str(tracked.digest))
        tracked.path = path


def _stored_target(
    id: str | None, stored: set[str], link: tuple[str, str], original: Original | None
) -> str | None:
    """The link's target, or None for a link that a person typed and that is not stored yet."""
    typed = original and link in original.note.references and link not in original.linked
    return None if typed and id not in stored else id
