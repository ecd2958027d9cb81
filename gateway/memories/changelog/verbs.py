"""Puts a unit of the change log into words."""

from collections.abc import Mapping, Sequence

from gateway.db.changes import Action, Change
from gateway.domain.records import LinkType, Memory, Status
from gateway.memories.changelog.units import primary, transition

UNDID = "undid"

_VERBS: dict[str, str] = {
    Action.STATUS: "changed",
    Action.RETAG: "retagged",
    Action.LINK: "linked",
    Action.UNLINK: "unlinked",
    Action.VOTE: "rated",
    Action.UNDO: UNDID,
    Action.PURGE: "purged",
    Action.REDACT: "redacted",
    Action.HISTORY_ADD: "added chat history",
    Action.HISTORY_FORGET: "forgot chat history",
    Action.CLIENT_ADD: "added the client",
    Action.CLIENT_SET: "changed the client",
    Action.CLIENT_ROTATE: "rotated the client",
    Action.CLIENT_REVOKE: "revoked the client",
    Action.SHARE_OFFER: "shared",
    Action.SHARE_REMOVE: "stopped sharing",
    Action.SHARE_ACCEPT: "accepted",
    Action.SHARE_SET: "changed the settings of",
    Action.SHARE_DECLINE: "declined",
    Action.SHARE_LEAVE: "left",
    Action.USER_ADD: "added a user",
    Action.USER_PASSWORD: "changed a password",
    Action.USER_REMOVE: "removed a user",
    Action.USER_INVITE: "made an invitation",
    Action.USER_UNINVITE: "cancelled an invitation",
    Action.USER_JOIN: "set up sign-in with an invitation",
    Action.PASSKEY_ADD: "added a passkey",
    Action.PASSKEY_REMOVE: "removed a passkey",
    Action.IDENTITY_ADD: "linked an account",
    Action.IDENTITY_REMOVE: "unlinked an account",
}
_TELLING = (Action.UNDO, Action.ADD, Action.STATUS, Action.RETAG)
"""Which kind of row best names a unit that has several."""


def headline(unit: Sequence[Change]) -> list[Change]:
    """The rows that name a unit, one for each thing that it acted on."""
    stated = primary(unit) or list(unit)
    action = next((one for one in _TELLING if any(row.action == one for row in stated)), stated[0].action)
    replaced = {id for one in stated for id in one.detail.get("supersedes", ())}
    named = [one for one in stated if one.action == action and one.subject_id not in replaced]
    return list({one.subject_id: one for one in named}.values())


def verb(change: Change, known: Mapping[str, Memory]) -> str:
    """`known` holds the change's subject and what that superseded, unless they have been purged."""
    detail = change.detail
    match change.action, transition(change):
        case Action.ADD, _:
            return _how_added(known.get(change.subject_id), [*map(known.get, detail.get("supersedes", ()))])
        case Action.PIN, _:
            return "pinned" if detail.get("pinned") else "unpinned"
        case Action.ANSWER, _:
            return f"{'accepted' if detail['accepted'] else 'dismissed'} a suggestion about"
        case Action.UNLINK, _ if detail.get("type") == LinkType.CONTRADICTS:
            return "kept both"
        case _, (Status.PENDING, after):
            return "approved" if after is Status.ACTIVE else "rejected"
        case _, (_, after):
            return {Status.TRASHED: "forgot", Status.SUPERSEDED: "superseded"}.get(after, "restored")
    return _VERBS.get(change.action, change.action)


def _how_added(memory: Memory | None, olds: list[Memory | None]) -> str:
    if memory and not memory.approved:
        return "proposed"
    if len(olds) != 1:
        return "merged" if olds else "added"
    old = olds[0]
    return (
        "moved"
        if memory and old and old.content == memory.content and old.scope != memory.scope
        else "updated"
    )
