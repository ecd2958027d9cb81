"""How the dashboard puts things."""

import re
from collections.abc import Iterable
from datetime import date, datetime

from gateway.conversations.records import Message, Speaker
from gateway.domain.principal import Grant
from gateway.domain.records import LinkType, Memory
from gateway.domain.zones import local

# An address names one of these, so that no link can put words of its own on a page.
DONE = {
    "stored": "Remembered.",
    "updated": "Saved as a new version.",
    "retagged": "Tags saved.",
    "duplicate": "This was already remembered, so nothing was added.",
    "unchanged": "Nothing had changed.",
    "pinned": "Pinned. Clients now see it in every conversation.",
    "unpinned": "Unpinned.",
    "forgotten": "Moved to the trash, with all its versions.",
    "restored": "Restored.",
    "linked": "Linked.",
    "unlinked": "Link removed.",
    "approved": "Approved. Other clients can now see it.",
    "rejected": "Rejected, and moved to the trash.",
    "settled": "Settled. The other one is no longer current, and is kept as history.",
    "unsettled": "It is current again.",
    "version-restored": "This version is current again. The one that it replaces is kept as history.",
    "bulk-forget": "Moved to the trash.",
    "bulk-restore": "Restored.",
    "bulk-move": "Moved.",
    "bulk-retag": "Tags saved.",
    "bulk-approve": "Approved.",
    "bulk-reject": "Rejected, and moved to the trash.",
    "undone": "Undone.",
    "undone-partly": "Undone, apart from what has been changed since.",
    "undone-nothing": "Nothing was left that could be undone.",
    "undone-revoked": "The client's changes are undone as listed. It is revoked.",
    "undone-removed": "The member's changes are undone as listed. They are no longer a member.",
    "both": "Both are kept.",
    "accepted-merge": "Merged into one memory. The originals stay in its history.",
    "accepted-distil": "Added to a guide, whose name you can edit.",
    "accepted-archive": "Moved to the trash.",
    "accepted-refine": "Noted. Edit the guide to improve it.",
    "dismissed": "Suggestion dismissed. It will not return.",
    "work-closed": "Closed.",
    "work-open": "Reopened.",
    "chats-forgotten": "Forgotten. A later import leaves those messages out.",
    "created": "Client created. Give its URL to one app.",
    "limited": "Saved. It applies from the client's next request.",
    "rotated": "This is the new URL. Put it in the app.",
    "share-offered": "Offered. They see nothing until they accept.",
    "share-accepted": "Accepted. Your clients see it from their next request.",
    "share-saved": "Saved. It applies from the next request.",
    "share-declined": "Declined.",
    "share-left": "You have left. What you wrote stays there.",
    "member-removed": "Removed. What they wrote stays, and you can still undo it.",
    "revoked": "Revoked. Its next request will be refused.",
    "joined": "You are signed in. Add a second way to sign in here, or connect an app under Clients.",
    "confirmed": "You are signed in again. Nothing was changed, so make your change now.",
    "password": "Password saved. Your other browsers are signed out.",
    "passkey": "Passkey added.",
    "identity": "Account linked.",
    "method-removed": "Removed. Your other browsers are signed out.",
    "signed-out": "Signed out there.",
    "timezone": "Time zone saved.",
    "uninvited": "That link no longer works.",
    "user-removed": "User removed.",
}

_INCOMING = {
    LinkType.SUPPORTS: "supported by",
    LinkType.IMPLEMENTS: "implemented by",
    LinkType.EXTENDS: "extended by",
    LinkType.REFERENCES: "referenced by",
}
_HEADING = re.compile(r"^#{1,6} |(?<= )#{2,6} ")
_BOLD = re.compile(r"(?<!\S)\*\*(?=\w)([^*]+)\*\*")
_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))


def count(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def day(moment: date) -> str:
    moment = local(moment) if isinstance(moment, datetime) else moment
    return f"{moment.day} {moment:%b %Y}"


def minute(moment: datetime) -> str:
    """The value of a `datetime-local` field."""
    return local(moment).replace(tzinfo=None).isoformat(timespec="minutes")


def span(seconds: float) -> str:
    size, unit = next((one for one in _UNITS if seconds >= one[0]), (1, "second"))
    return count(round(seconds / size), unit)


def ago(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    if abs(seconds) < 60:
        return "just now"
    if abs(seconds) > 30 * 86_400:
        return day(moment)
    return f"{span(seconds)} ago" if seconds > 0 else f"in {span(-seconds)}"


def excerpt(text: str, length: int, start: int = 0) -> str:
    """One line from about `start`, which is where a search matched."""
    if start + length // 3 < length:
        start = 0
    elif (space := text.rfind(" ", max(start - 40, 0), start)) > 0:
        start = space
    line = " ".join(text[start : start + length].split())
    return ("… " if start else "") + line + ("…" if start + length < len(text) else "")


def preview(memory: Memory, length: int, start: int = 0) -> str:
    """An excerpt to stand under the title: without the marks of headings and bold, or the title over again."""
    line = _BOLD.sub(r"\1", _HEADING.sub("", excerpt(memory.content, length, start)))
    return line.removeprefix(f"{memory.title} ") if memory.content.startswith("#") else line


def label(memory: Memory, length: int = 90) -> str:
    return excerpt(memory.title or memory.content, length)


def speaker(message: Message) -> str:
    return message.name or ("You" if message.role is Speaker.USER else "Assistant")


def relation(type: LinkType, outgoing: bool = True) -> str:
    return (None if outgoing else _INCOMING.get(type)) or type.replace("_", " ")


def access(grant: Grant) -> str:
    return "Read only" if grant.read_only else "Proposes" if grant.review else "Read and write"


def with_parents(scopes: Iterable[str], chosen: str) -> list[str]:
    """The choices of a scope filter: `projects` holds nothing itself, but stands for every project."""
    paths = [scope.split("/") for scope in (*scopes, chosen) if scope]
    return sorted({"/".join(path[: depth + 1]) for path in paths for depth in range(len(path))})
