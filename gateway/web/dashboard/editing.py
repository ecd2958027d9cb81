"""Changing memories. A form that cannot be saved comes back with what the person typed."""

import json
from dataclasses import dataclass, fields, replace
from typing import Self

from starlette.responses import Response

from gateway.domain.errors import GatewayError, Invalid, Stale
from gateway.domain.records import GLOBAL, Draft, LinkType, Memory, MemoryType, Scalar, Status
from gateway.domain.times import parse_time
from gateway.domain.zones import current_zone, local
from gateway.memories.bulk.operations import Operation, Verb
from gateway.memories.bulk.service import Bulk
from gateway.memories.curation import Curation
from gateway.memories.editing import Edit, Memories, Written
from gateway.memories.links import Links
from gateway.memories.reader import Reader
from gateway.web.dashboard.differences import compare
from gateway.web.dashboard.memories import exact_version
from gateway.web.dashboard.view import Routes, View, choice
from gateway.web.gate import status_of


@dataclass(frozen=True)
class MemoryForm:
    content: str = ""
    title: str = ""
    type: str = MemoryType.FACT
    scope: str = GLOBAL
    tags: str = ""
    metadata: str = ""
    tags_shown: str = ""
    """Tags change in place, so they are saved only if the person touched them."""
    valid_until: str = ""

    @classmethod
    def of(cls, memory: Memory) -> Self:
        tags = ", ".join(memory.tags)
        metadata = json.dumps(memory.metadata, indent=2, ensure_ascii=False) if memory.metadata else ""
        return cls(
            memory.content,
            memory.title or "",
            memory.type,
            memory.scope,
            tags,
            metadata,
            tags,
            _last_day(memory),
        )

    @classmethod
    def sent(cls, view: View) -> Self:
        return cls(**{field.name: view.sent(field.name) for field in fields(cls)})

    def draft(self) -> Draft:
        return Draft(
            content=self.content,
            title=self.title,
            type=choice(MemoryType, "type", self.type),
            scope=self.scope.strip() or GLOBAL,
            tags=tuple(self.tags.split(",")),
            metadata=_metadata(self.metadata),
            valid_until=parse_time(self.valid_until, current_zone(), end=True) if self.valid_until else None,
        )

    def edit(self, old: Memory) -> Edit:
        draft = self.draft()
        return Edit(
            content=draft.content,
            title=draft.title,
            type=draft.type,
            scope=draft.scope,
            tags=None if self.tags == self.tags_shown else self._tags_over(old),
            metadata={**dict.fromkeys(old.metadata), **draft.metadata},
            # The form shows only the day, so a time of day is kept unless the day was changed.
            valid_until=None if self.valid_until == _last_day(old) else draft.valid_until or "",
        )

    def _tags_over(self, memory: Memory) -> tuple[str, ...]:
        """The typed tags, with what somebody else has added or removed since the form was shown."""
        typed, shown = ([tag.strip() for tag in text.split(",")] for text in (self.tags, self.tags_shown))
        kept = [tag for tag in typed if tag in memory.tags or tag not in shown]
        return (*kept, *(tag for tag in memory.tags if tag not in shown))


@dataclass(frozen=True)
class EditingPages:
    memories: Memories
    reader: Reader
    curation: Curation
    links: Links
    bulk: Bulk

    def routes(self) -> Routes:
        return [
            ("GET", "/memories/new", self.new),
            ("POST", "/memories/new", self.add),
            ("GET", "/memories/{id}/edit", self.edit),
            ("POST", "/memories/{id}/edit", self.save),
            ("POST", "/memories/{id}/pin", self.pin),
            ("POST", "/memories/{id}/forget", self.forget),
            ("POST", "/memories/{id}/restore", self.restore_version),
            ("POST", "/memories/{id}/close", self.close),
            ("POST", "/memories/{id}/link", self.link),
        ]

    def new(self, view: View) -> Response:
        form = MemoryForm(type=view.asked("type") or MemoryType.FACT, scope=view.asked("scope") or GLOBAL)
        return self._editor(view, form, None)

    def add(self, view: View) -> Response:
        form = MemoryForm.sent(view)
        try:
            return _saved(view, self.memories.remember(view.person, form.draft()))
        except GatewayError as error:
            return self._editor(view, form, None, status=status_of(error), error=error)

    def edit(self, view: View) -> Response:
        memory = self.reader.get(view.person, view.id)[0]
        return self._editor(view, MemoryForm.of(memory), memory)

    def save(self, view: View) -> Response:
        form, old = MemoryForm.sent(view), exact_version(self.reader, view, view.id)
        try:
            return _saved(view, self.memories.update(view.person, old.id, form.edit(old)))
        except Stale as error:
            if error.current:
                return self._editor(
                    view, _rebased(form, old, error.current), error.current, race=compare(old, error.current)
                )
        except GatewayError as error:
            if exact_version(self.reader, view, old.id).status is not Status.TRASHED:
                return self._editor(view, form, old, status=status_of(error), error=error)
        gone = "It was forgotten while you were editing. Your text is below, and saving stores it as a new memory."
        return self._editor(view, form, None, error=gone)

    def pin(self, view: View) -> Response:
        pinned = not view.sent("undo")
        memory = self.curation.pin(view.person, view.id, pinned)
        return view.go(f"/memories/{memory.id}", "pinned" if pinned else "unpinned")

    def forget(self, view: View) -> Response:
        undo = bool(view.sent("undo"))
        memory = self.bulk.run_one(view.person, Operation(Verb.RESTORE if undo else Verb.FORGET), view.id)
        return view.go(f"/memories/{memory.id}", "restored" if undo else "forgotten")

    def restore_version(self, view: View) -> Response:
        memory = self.curation.restore_version(view.person, view.id, view.sent("current"))
        return view.go(f"/memories/{memory.id}", "version-restored")

    def close(self, view: View) -> Response:
        status = "open" if view.sent("undo") else "closed"
        written = self.memories.update(view.person, view.id, Edit(metadata={"status": status}))
        if written.memory.status is Status.ACTIVE:
            return view.go(f"/memories/{written.memory.id}", f"work-{status}")
        return _saved(view, written)

    def link(self, view: View) -> Response:
        memory, remove = exact_version(self.reader, view, view.id), bool(view.sent("undo"))
        ends = [memory.id, view.sent("other")]
        source, target = reversed(ends) if view.sent("incoming") else ends
        type = choice(LinkType, "link", view.sent("type"))
        changed = self.links.relate(view.person, source, target, type, remove=remove)
        added, removed = ("settled", "unsettled") if type is LinkType.SUPERSEDES else ("linked", "unlinked")
        return view.go(f"/memories/{memory.id}", (removed if remove else added) if changed else "unchanged")

    def _editor(
        self, view: View, form: MemoryForm, memory: Memory | None, *, status: int = 200, **context: object
    ) -> Response:
        scopes = self.reader.scopes(view.person)
        return view.show(
            "edit", status=status, form=form, memory=memory, scopes=scopes, **({"race": None} | context)
        )


def _saved(view: View, written: Written) -> Response:
    return view.go(f"/memories/{written.memory.id}", written.outcome, redacted=len(written.redacted))


def _rebased(form: MemoryForm, old: Memory, current: Memory) -> MemoryForm:
    """Keep what the person changed. Every field that they left alone takes the winner's value."""
    was, now = vars(MemoryForm.of(old)), vars(MemoryForm.of(current))
    untouched = [name for name, typed in vars(form).items() if typed.replace("\r\n", "\n") == was[name]]
    return replace(form, **{name: now[name] for name in untouched})


def _last_day(memory: Memory) -> str:
    return str(local(memory.valid_until).date()) if memory.valid_until else ""


def _metadata(text: str) -> dict[str, Scalar]:
    try:
        parsed = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise Invalid('Metadata is not a JSON object. Write it as {"priority": "high"}, or leave it empty.')
    return parsed
