"""Applies a change made in a vault's file: a three-way merge of the file before, the file now and the store."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from gateway.accounts import policy
from gateway.domain.errors import Invalid, Stale
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Memory, Status
from gateway.domain.tags import fold_tag
from gateway.memories import editing as remembering
from gateway.memories.curation import Curation
from gateway.memories.lookup import find, latest
from gateway.memories.sql import memories, redactions, versions
from gateway.memories.sql.memories import RowState
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.drafts import CleanDraft, clean_draft
from gateway.transfer import sql as transfer_sql
from gateway.transfer.fields import ulid
from gateway.transfer.imported_records import attach, clean_origin, free_id, refuse_purged, twins
from gateway.transfer.markdown.pages import LIVE, Page, as_texts, body_of
from gateway.transfer.vocabulary import relation
from gateway.vault.protocol import EditReceipt, EditResult, PageEdit, Relink

_RACES = 5
_OUTDATED = "It was a copy of an earlier version, which is in the history, and gets the current text."


class VaultEdits:
    def __init__(
        self, core: Core, writer: Writer, memories: remembering.Memories, curation: Curation
    ) -> None:
        self._core = core
        self._writer = writer
        self._memories = memories
        self._curation = curation

    def apply(self, principal: Principal, edit: PageEdit) -> EditReceipt:
        if not edit.after:
            return self._delete(principal, edit.before.id if edit.before else None)
        draft = clean_draft(self._core.cleaner, edit.after.draft(), policy.default_scope(principal))
        seen = _seen(edit.after, draft)
        if not edit.distinct and (current := self._outdated_by(principal, edit.before, edit.after.id, seen)):
            return EditReceipt(
                EditResult.UNCHANGED, replace(seen, id=current.id).abridged(), reason=_OUTDATED
            )
        for _ in range(_RACES):
            with suppress(Stale):  # Another client wrote a version in the meantime: merge with that one.
                result, id = self._save(principal, edit, edit.after, draft)
                return EditReceipt(result, replace(seen, id=id).abridged(), draft.redacted)
        raise Invalid("Its memory cannot take this change now. Sync again, or look at it in the dashboard.")

    def relink(self, principal: Principal, change: Relink) -> None:
        link = relation(change.id, change.key, change.target_id)
        with self._core.db.write(wait=False) as tx:
            source, target = find(tx, principal, link.source), find(tx, principal, link.target)
            if link.type is LinkType.SUPERSEDES:
                # An active file stays active whatever it says supersedes it, and history is not unmade.
                if (
                    change.remove
                    or target.superseded_by
                    or (target.id == change.id and target.status in LIVE)
                ):
                    return
                policy.require_change(principal)
                now = self._core.clock()
                at = now if target.status in LIVE else source.created
                with suppress(Invalid):  # A circle. The pull takes the link out of the file.
                    attach(tx, self._writer, principal, target, source, at, now)
                return
            if (source if source.id == change.id else target).status not in LIVE:
                return
            ends = Link(latest(tx, principal, source).id, latest(tx, principal, target).id, link.type)
            stored = transfer_sql.stored_link(tx, ends)
            shown = stored is not None and (not stored.automatic or link.type is LinkType.CONTRADICTS)
            if ends.source_id == ends.target_id or shown != change.remove:
                return
            policy.require_change(principal)
            (self._writer.unlink if change.remove else self._writer.link)(tx, principal, ends)

    def _outdated_by(
        self, principal: Principal, before: Page | None, id: str | None, seen: Page
    ) -> Memory | None:
        """The current version, if the file is an earlier one that arrived late, as from a shared drive.

        Such a file has an old id and an old text. A person who types an old text back keeps the current id.
        """
        in_step = before and (before.id, before.content) == (id, seen.abridged().content)
        if in_step or seen.status not in LIVE or not (id := ulid(id)):
            return None
        with self._core.db.read() as tx:
            found = memories.by_ids(tx, principal, versions.lineage(tx, id))
        if len(found) < 2 or found[-1].status is not Status.ACTIVE or _says(found[-1], seen):
            return None
        return found[-1] if any(_says(version, seen) for version in found[:-1]) else None

    def _delete(self, principal: Principal, id: str | None) -> EditReceipt:
        policy.require_change(principal)
        with self._core.db.write(wait=False) as tx:
            memory = memories.get(tx, principal, ulid(id) or "")
            if not memory or memory.status is Status.TRASHED:
                return EditReceipt(EditResult.UNCHANGED)
            if memory.status is Status.SUPERSEDED:
                return EditReceipt(EditResult.KEPT)
            self._writer.trash(tx, principal, memory.id)
        return EditReceipt(EditResult.TRASHED)

    def _save(
        self, principal: Principal, edit: PageEdit, after: Page, draft: CleanDraft
    ) -> tuple[EditResult, str]:
        """The result, and the id of the memory that the file now is."""
        seen = _seen(after, draft)
        with self._core.db.read() as tx:
            stored = memories.get(tx, principal, ulid((edit.before or after).id) or "")
            if not stored:
                refuse_purged(tx, principal, ulid(after.id))
            if not stored and not edit.distinct:
                same = (one for one in twins(tx, principal, draft, draft.occurred_at) if _says(one, seen))
                stored = next((one for one in same if one.status is after.status), None)
            head = stored and latest(tx, principal, stored)
        if not stored or not head or edit.distinct:
            return EditResult.ADDED, self._add(principal, draft, after)
        before = edit.before if edit.before and edit.before.id == stored.id else _presumed(stored, seen)
        reworded = seen.abridged().content != before.content
        is_history = stored.superseded_by and before.status not in LIVE
        if not reworded and (is_history or head.status is Status.SUPERSEDED):
            return EditResult.UNCHANGED, stored.id
        if reworded and not _says(head, seen):
            behind = page_of(head).abridged().content != before.content
            if is_history or behind or head.status is Status.SUPERSEDED:
                return EditResult.CONFLICT, self._keep_both(principal, draft, head)
        if is_history or head.status is Status.SUPERSEDED:
            return EditResult.UNCHANGED, stored.id
        return self._merge(principal, before, seen, head, draft)

    def _merge(
        self, principal: Principal, before: Page, seen: Page, head: Memory, draft: CleanDraft
    ) -> tuple[EditResult, str]:
        start, edit = head, _difference(before, seen, head)
        changed = edit != remembering.Edit()
        if head.status is Status.TRASHED:
            if not changed and before.status is not Status.TRASHED:
                return EditResult.UNCHANGED, head.id
            head = self._memories.forget(principal, head.id, undo=True)
        if head.status is Status.PENDING and (before.status, seen.status) == (Status.PENDING, Status.ACTIVE):
            head = self._curation.approve(principal, head.id)
        if changed:
            if head.status is Status.PENDING and not policy.only_proposes(principal):
                raise Invalid("It awaits approval. To approve it with this change, set `status: active`.")
            head = self._memories.update(principal, head.id, edit).memory
            self._tally(principal, draft)
        # A pin vouches for what the file shows, and a client may have written since the last sync.
        unseen = start.id != before.id or not set(start.tags) <= {*before.tags, *seen.tags}
        if seen.pinned != before.pinned and principal.person and head.status is Status.ACTIVE:
            head = head if seen.pinned and unseen else self._curation.pin(principal, head.id, seen.pinned)
        if seen.status is Status.TRASHED and before.status is not Status.TRASHED:
            return EditResult.TRASHED, self._memories.forget(principal, head.id).id
        return EditResult.UNCHANGED if head is start else EditResult.UPDATED, head.id

    def _add(self, principal: Principal, draft: CleanDraft, page: Page) -> str:
        """Only a person vouches for an id, a source or a pin."""
        policy.require_write(principal)
        policy.require_scope(principal, draft.scope)
        person, now = principal.person, self._core.clock()
        status = Status.PENDING if policy.only_proposes(principal) else page.status
        origin = clean_origin(self._core.cleaner, page.source, []) if person else None
        with self._core.db.write(wait=False) as tx:
            standing = RowState(
                id=free_id(tx, "memories", ulid(page.id) if person else None),
                user_id=principal.user_id,
                source_id=principal.client_id,
                created=min(page.created or now, now),
                updated=min(page.updated, now) if page.updated else None,
                status=status,
                approved=status is not Status.PENDING,
                pinned=person and page.pinned and status is Status.ACTIVE,
                origin=origin,
            )
            self._writer.place(tx, principal, draft, standing)
        return standing.id

    def _keep_both(self, principal: Principal, draft: CleanDraft, head: Memory) -> str:
        policy.require_write(principal)
        policy.require_scope(principal, draft.scope)
        with self._core.db.write(wait=False) as tx:
            # A sync that was cut off before it heard back sends the same edit again.
            for twin in twins(tx, principal, draft, None):
                if twin.status in LIVE and twin.content == draft.content and head.id in twin.conflicts_with:
                    return twin.id
            id = self._writer.add(tx, principal, draft)
            self._writer.link(
                tx, principal, Link(id, head.id, LinkType.CONTRADICTS, policy.only_proposes(principal))
            )
        return id

    def _tally(self, principal: Principal, draft: CleanDraft) -> None:
        """`update` was given text that had been redacted already, and so counted nothing."""
        if draft.redacted:
            with self._core.db.write(wait=False) as tx:
                redactions.tally(tx, principal.user_id, draft.redacted)


def page_of(memory: Memory, links: tuple[tuple[str, str], ...] = ()) -> Page:
    return Page(
        id=memory.id,
        content=body_of(memory.content),
        scope=memory.scope,
        type=memory.type,
        status=memory.status,
        title=memory.title,
        tags=memory.tags,
        metadata=as_texts(memory.metadata),
        source=memory.source,
        created=memory.created,
        updated=memory.updated,
        occurred_at=_seconds(memory.draft().occurred_at),
        valid_until=_seconds(memory.valid_until),
        pinned=memory.pinned,
        links=links,
    )


def _seen(page: Page, draft: CleanDraft) -> Page:
    return Page(
        content=body_of(draft.content),
        scope=draft.scope,
        type=draft.type,
        status=page.status,
        title=draft.title,
        tags=draft.tags,
        metadata=as_texts(draft.metadata),
        occurred_at=_seconds(draft.occurred_at),
        valid_until=_seconds(draft.valid_until),
        pinned=page.pinned,
    )


def _says(memory: Memory, seen: Page) -> bool:
    return body_of(memory.content) == seen.content


def _presumed(stored: Memory, seen: Page) -> Page:
    """What a file with no record of its last sync once said. It is taken to have removed nothing."""
    page = page_of(stored)
    return replace(
        page,
        status=Status.ACTIVE if seen.status is Status.PENDING else seen.status,
        title=page.title if seen.title else None,
        tags=tuple(tag for tag in page.tags if tag in seen.tags),
        metadata={key: value for key, value in page.metadata.items() if key in seen.metadata},
        valid_until=seen.valid_until and page.valid_until,
        pinned=seen.pinned,
    ).abridged()


def _difference(before: Page, seen: Page, head: Memory) -> remembering.Edit:
    """What the file changed, and the store does not have yet."""
    current = page_of(head)
    changes: dict[str, Any] = {
        name: getattr(seen, name)
        for name in ("type", "scope", "title", "occurred_at", "valid_until")
        if getattr(seen, name) not in (getattr(before, name), getattr(current, name))
    }
    changes |= {name: changes[name] or "" for name in ("title", "valid_until") if name in changes}
    if seen.abridged().content != before.content and seen.content != current.content:
        changes["content"] = seen.content
    metadata = {
        key: seen.metadata.get(key)
        for key in dict.fromkeys([*seen.metadata, *before.metadata])
        if seen.metadata.get(key) not in (before.metadata.get(key), current.metadata.get(key))
    }
    kept = [tag for tag in head.tags if tag in seen.tags or tag not in before.tags]
    known = set(map(fold_tag, kept))
    tags = (*kept, *(tag for tag in seen.tags if tag not in before.tags and fold_tag(tag) not in known))
    return remembering.Edit(**changes, metadata=metadata or None, tags=None if tags == head.tags else tags)


def _seconds(time: datetime | None) -> datetime | None:
    return time and time.replace(microsecond=0)
