"""Sends the new messages of every tracked transcript, redacted. It runs in the background, and can rerun."""

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from gateway.connect.history import RemoteDestination
from gateway.connect.hooks.capture import TrackedTranscript
from gateway.connect.hooks.profiles import HookProfile, ProfileFolder, load, save
from gateway.connect.project import Project
from gateway.connect.remote import Remote, SecretUrl
from gateway.conversations.cleaning import clean_conversation
from gateway.conversations.records import ConversationRecord
from gateway.domain.errors import GatewayError, Invalid
from gateway.safety.cleaning import Cleaner
from gateway.system.locks import file_lock
from gateway.transfer.chats import cursor
from gateway.transfer.chats.sources import read_transcript

_QUEUE_SECONDS = 120
# An app may write its transcript after the hook has fired, or create it only with the first message.
_SETTLE_SECONDS = 0.3
_MISSING_SECONDS = 86400


@dataclass
class Progress:
    stamp: str = ""
    """The transcript's size and time when it was last dealt with."""
    scope: str | None = None
    sent: list[str] = field(default_factory=list)
    """The fingerprints of the messages that the gateway has."""
    problem: str | None = None


def upload(folder: ProfileFolder, redact: dict[str, str]) -> None:
    """What cannot be sent now stays due, and goes with the upload after any later hook."""
    with file_lock(folder.path / "upload.lock", wait=_QUEUE_SECONDS) as mine:
        time.sleep(_SETTLE_SECONDS)
        if not (mine and (profile := folder.read()) and profile.history):
            return
        _forget_deleted(folder)
        if waiting := due(folder):
            cleaner = Cleaner(profile.redact | redact)
            with Remote(SecretUrl(profile.base, profile.token).reveal()) as remote:
                for path, tracked in waiting.items():
                    _upload_one(profile, remote, cleaner, tracked, path)


def due(folder: ProfileFolder) -> dict[Path, TrackedTranscript]:
    """The transcripts that have changed since they were last sent, by the path of their progress."""
    return {
        progress: tracked
        for path in sorted(folder.transcripts.glob("*.json"))
        if (tracked := load(TrackedTranscript, path)) and not tracked.private
        if (stamp := _stamp(tracked)) and stamp != _progress(progress := path.with_suffix(".sent")).stamp
    }


def problems(folder: ProfileFolder) -> list[str]:
    return [problem for path in folder.transcripts.glob("*.sent") if (problem := _progress(path).problem)]


def _upload_one(
    profile: HookProfile, remote: Remote, cleaner: Cleaner, tracked: TrackedTranscript, path: Path
) -> None:
    progress, stamp = _progress(path), _stamp(tracked)
    progress.problem = None
    try:
        if tracked.project and not progress.scope:
            progress.scope = remote.project_scope(Project(**tracked.project))
        for record in _read(profile.app, Path(tracked.path)):
            _send(remote, cleaner, replace(record, scope=progress.scope), progress)
        progress.stamp = stamp
    except (GatewayError, OSError) as error:
        progress.problem = str(error)
    save(progress, path)


def _send(remote: Remote, cleaner: Cleaner, record: ConversationRecord, progress: Progress) -> None:
    conversation, sent = clean_conversation(cleaner, record), set(progress.sent)
    new = tuple(message for message in conversation.messages if message.fingerprint not in sent)
    for piece in replace(conversation, messages=new).pieces():
        [receipt] = RemoteDestination(remote, cleaner).add_conversations([piece])
        if receipt.problem:
            raise Invalid(receipt.problem)
        progress.sent += [message.fingerprint for message in piece.messages]


def _read(app: str, transcript: Path) -> list[ConversationRecord]:
    return cursor.read_transcript(transcript) if app == "cursor" else read_transcript(transcript)


def _progress(path: Path) -> Progress:
    return load(Progress, path) or Progress()


def _stamp(tracked: TrackedTranscript) -> str:
    try:
        status = Path(tracked.path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _forget_deleted(folder: ProfileFolder) -> None:
    for path in folder.transcripts.glob("*.json"):
        with suppress(OSError):
            tracked = load(TrackedTranscript, path)
            if not (tracked and _stamp(tracked)) and time.time() - path.stat().st_mtime > _MISSING_SECONDS:
                path.unlink()
                path.with_suffix(".sent").unlink()
