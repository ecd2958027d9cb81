"""Keeps a repository's index in step with its folder. It runs where the code is."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from gateway.codeindex.parsing.outline import outline
from gateway.codeindex.parsing.walking import Skipped, Source, changes, sources
from gateway.codeindex.records import FileAction, Module
from gateway.codeindex.redaction import clean_module, without_secret_words
from gateway.domain.budget import count_tokens
from gateway.domain.errors import Invalid, Throttled, Unavailable
from gateway.domain.limits import REQUEST_BYTES
from gateway.safety.cleaning import Cleaner

# Part of every digest. Raise it when outlines change, and every file is read again.
FORMAT = b"2"
RETRY_SECONDS = 5
BATCH_BYTES = REQUEST_BYTES // 4
LARGEST_OUTLINE = REQUEST_BYTES // 2


class IndexDestination(Protocol):
    def digests(self) -> dict[str, str]: ...

    def update(self, files: Sequence[Module], removed: Sequence[str]) -> Counter[FileAction]: ...


@dataclass
class IndexRun:
    files: int = 0
    changes: Counter[FileAction] = field(default_factory=Counter)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason, by path."""
    redacted: list[str] = field(default_factory=list)

    def figures(self) -> dict[str, object]:
        counts = {action.value: self.changes[action] for action in FileAction}
        return {"files": self.files, **counts, "skipped": self.skipped, "redacted": Counter(self.redacted)}


class RepositoryIndexer:
    def __init__(
        self, root: Path, destination: IndexDestination, cleaner: Cleaner, *, replace: bool = False
    ) -> None:
        """`replace` allows overwriting the index of what looks like another repository."""
        self._root = root
        self._destination = destination
        self._cleaner = cleaner
        self._replace = replace
        self._seen: dict[str, tuple[tuple[int, ...], str, str]] = {}

    def watch(self, warn: Callable[[str], None], *, poll: bool = False) -> Iterator[IndexRun]:
        """Runs at the start and after each change. A gateway that is away is tried until it is back."""
        due, failing = 0.0, False
        for changed in changes(self._root, poll=poll):
            if changed or time.monotonic() >= due:
                try:
                    yield self.run()
                    due, failing = math.inf, False
                except (Unavailable, Throttled) as error:
                    if not failing:
                        warn(f"{error} Trying again every {RETRY_SECONDS} s.")
                    due, failing = time.monotonic() + RETRY_SECONDS, True

    def run(self, progress: Callable[[Sequence[str]], Iterable[str]] = iter) -> IndexRun:
        """Send what differs from the index. Each batch stands alone, so a broken run is taken up again."""
        outcome = IndexRun()
        known = self._destination.digests()
        present = self._survey(outcome)
        if not self._replace:
            _check_same_repository(known, present)
            self._replace = True
        stale = [path for path, (_, digest) in present.items() if known.get(path) != digest]
        gone = {path: digest for path, digest in known.items() if path not in present}
        # New paths go first, with the paths that have gone, so that the gateway can pair them.
        stale.sort(key=lambda path: path in known)
        modules = self._outlines((present[path][0] for path in progress(stale)), outcome)
        for files, removed in _batches(modules, gone, {present[path][1] for path in stale}):
            outcome.changes += self._destination.update(files, removed)
        failed = [path for path in stale if present[path][0].path in outcome.skipped]
        if outdated := [path for path in failed if path in known]:
            outcome.changes += self._destination.update([], outdated)
        outcome.files = len(present) - len(failed)
        return outcome

    def _survey(self, outcome: IndexRun) -> dict[str, tuple[Source, str]]:
        """Each file and its digest, by the path that the gateway knows it by."""
        present = {}
        for source in sources(self._root):
            try:
                stat = source.location.stat()
                stamp = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino)
                if source.path not in self._seen or self._seen[source.path][0] != stamp:
                    self._seen[source.path] = stamp, self._cleaner.clean(source.path), _digest(source.read())
            except (Skipped, OSError) as error:
                outcome.skipped[source.path] = str(error) if isinstance(error, Skipped) else "unreadable"
                continue
            _, path, digest = self._seen[source.path]
            present[path] = source, digest
        return present

    def _outlines(self, stale: Iterable[Source], outcome: IndexRun) -> Iterator[tuple[Module, int]]:
        for source in stale:
            try:
                module = clean_module(_read(source, self._cleaner), self._cleaner, outcome.redacted)
                size = len(module.model_dump_json().encode())
                if size > LARGEST_OUTLINE:
                    raise Skipped("huge")
                yield module, size
            except Skipped as reason:
                outcome.skipped[source.path] = str(reason)


def _check_same_repository(known: dict[str, str], present: dict[str, tuple[Source, str]]) -> None:
    """Two folders can have one name, and the second must not silently replace the first."""
    digests = {digest for _, digest in present.values()}
    kept = sum(path in present or digest in digests for path, digest in known.items())
    if len(known) >= 5 and kept < len(known) / 4:
        raise Invalid(
            "That scope's index is of a different repository with the same name. Give another with "
            "--scope projects/NAME, or give the same one to replace it."
        )


def _read(source: Source, cleaner: Cleaner) -> Module:
    text = source.read()
    try:
        module = Module(
            path=source.path,
            language=source.language,
            digest=_digest(text),
            tokens=count_tokens(text),
            modified=max(0, int(source.location.stat().st_mtime)),
            **vars(outline(text, source.language)),
        )
    except (OSError, ValidationError):
        raise Skipped("unreadable") from None
    return without_secret_words(module, text, cleaner)


def _digest(text: str) -> str:
    return sha256(FORMAT + text.encode()).hexdigest()[:16]


def _batches(
    modules: Iterable[tuple[Module, int]], gone: dict[str, str], coming: set[str]
) -> Iterator[tuple[list[Module], list[str]]]:
    """A path that has gone travels with the file that has its bytes, or else as early as it fits."""
    twins: dict[str, list[str]] = {}
    for path, digest in gone.items():
        twins.setdefault(digest if digest in coming else "", []).append(path)
    unpaired = twins.pop("", [])
    files: list[Module] = []
    removed, size = _take(unpaired), 0
    for module, length in modules:
        files.append(module)
        if twins.get(module.digest):
            removed.append(twins[module.digest].pop())
        size += length + len(module.path)
        if size > BATCH_BYTES:
            yield files, removed
            files, removed, size = [], _take(unpaired), 0
    unpaired += [path for paths in twins.values() for path in paths]
    while files or removed or unpaired:
        yield files, removed or _take(unpaired)
        files, removed = [], []


def _take(paths: list[str]) -> list[str]:
    """As many as surely fit beside the largest batch of outlines."""
    taken, paths[:] = paths[:200], paths[200:]
    return taken
