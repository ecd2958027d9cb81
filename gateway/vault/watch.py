"""Syncs again whenever the folder or the store changes."""

import threading
from collections.abc import Iterator
from pathlib import Path

import watchfiles

from gateway.domain.errors import Throttled, Unavailable
from gateway.transfer.markdown.folder import is_markdown
from gateway.vault.deletions import Missing
from gateway.vault.report import SyncReport
from gateway.vault.sync import Sync

# Editors save as a person types, and each sync of a changed file is a version.
QUIET_MILLISECONDS = 800
LOOK_MILLISECONDS = 1000
_LONGEST_WAIT_MILLISECONDS = 30_000


def watch(
    sync: Sync, stop: threading.Event, missing: Missing | None = None
) -> Iterator[SyncReport | Exception]:
    """The report of each sync, or why the gateway could not be reached. That is tried again."""
    root = sync.folder.root
    if not root.is_dir():
        yield sync.run()  # Which says what is wrong.
    # The first sync waits for the watcher's first look, so that no change falls between the two.
    due = True
    for events in watchfiles.watch(
        root,
        watch_filter=lambda _, path: (
            not any(part.startswith(".") for part in Path(path).relative_to(root).parts)
        ),
        step=QUIET_MILLISECONDS,
        debounce=_LONGEST_WAIT_MILLISECONDS,
        rust_timeout=LOOK_MILLISECONDS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    ):
        due = due or not root.is_dir() or any(_matters(sync, Path(path)) for _, path in events)
        try:
            if due or sync.is_behind():
                yield sync.run(missing)
                due, missing = False, None
        except (Unavailable, Throttled) as error:
            yield error


def _matters(sync: Sync, path: Path) -> bool:
    name = path.relative_to(sync.folder.root).as_posix()
    if path.is_dir():  # One that is moved in brings its files with no word of each.
        return any(sync.has_changed(file.path) for file in sync.folder.files([], name.removeprefix(".")))
    return sync.has_changed(name) if is_markdown(name) else sync.has_lost(name)
