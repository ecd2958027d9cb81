"""Handles one hook event. An app waits for this, so it imports little and gives up quickly."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.connect.hooks import capture
from gateway.connect.hooks.dialects import CONTEXT_BYTES, DIALECTS, Dialect, Moment
from gateway.connect.hooks.profiles import HookProfile, ProfileFolder, file_name, load, save
from gateway.connect.hooks.request import is_loopback, post
from gateway.connect.project import FolderOptions, Project, project_of
from gateway.domain.errors import Invalid
from gateway.domain.text import decode
from gateway.system.locks import file_lock

WAIT_SECONDS = 2.0
# Once a gateway has hung, each prompt for a while waits only this long.
_SHORT_WAIT_SECONDS = 0.5
_WARY_SECONDS = 300
_REPEAT_SECONDS = 5
_SESSION_DAYS = 30
_PROMPT_CHARACTERS = 1000
_REDACTED_CHARACTERS = 20_000
_SEEN_KEPT = 1000


@dataclass
class _SessionState:
    briefed: bool = False
    seen: list[str] = field(default_factory=list)
    """The ids of the memories that are in the model's context."""
    start: str = ""
    """The reason that the app gave for the latest start."""
    started: float = 0
    summary: str = ""
    hung: float = 0

    def restart(self, reason: str) -> None:
        """Owe a new briefing, unless this is the same event firing again."""
        now = time.time()
        if reason != self.start or (reason != "startup" and now - self.started > _REPEAT_SECONDS):
            self.briefed, self.start, self.started = False, reason, now
            if reason in ("compact", "clear"):
                self.seen = []


def respond(folder: ProfileFolder, received: bytes) -> dict[str, Any]:
    """What to print for the event that the app sent. It is empty if there is nothing to add."""
    if not (profile := folder.read()):
        raise Invalid("These hooks have no credential. Run `memory-gateway connect APP --hooks` again.")
    dialect, event = DIALECTS[profile.app], json.loads(decode(received, "The event"))
    moment = dialect.moment(event.get("hook_event_name"))
    # Cursor also runs Claude Code's hooks, which were not set up to read its chats.
    if moment is None or ("cursor_version" in event and not dialect.flat):
        return {}
    working = _working_folder(event)
    options, project = FolderOptions.of(working), project_of(working, folder.home)
    session = str(event.get("conversation_id") or event.get("session_id") or "")
    transcript = Path(event["transcript_path"]) if event.get("transcript_path") else None
    if profile.history and transcript:
        capture.track(folder, transcript, project, private=not options.history)
    output: dict[str, Any] = {}
    try:
        if options.hooks and session and moment in (Moment.START, Moment.PROMPT):
            context = _context(folder.home, profile, dialect, session, event, project, transcript)
            output = dialect.output(moment, context) if context else {}
    finally:
        if profile.history and moment is not Moment.PROMPT:
            capture.start_upload(folder)
    return output


def _context(
    home: Path,
    profile: HookProfile,
    dialect: Dialect,
    session: str,
    event: dict[str, Any],
    project: Project | None,
    transcript: Path | None,
) -> str:
    """Sessions are shared by all profiles, so a user's hook and a project's do not both answer."""
    path = home / "hooks" / ".sessions" / f"{file_name(session)}.json"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with file_lock(path.with_suffix(".lock"), wait=_SHORT_WAIT_SECONDS) as mine:
        if not mine:
            return ""
        state = load(_SessionState, path) or _SessionState()
        if starting := event["hook_event_name"] == dialect.events[Moment.START]:
            state.restart(str(event.get("source") or "startup"))
            _prune(path.parent)
        elif (summary := _summary(transcript, dialect.summary_tag)) != state.summary:
            state.summary = summary
            state.restart("compact")
        try:
            return _ask(profile, state, project, "" if starting else str(event.get("prompt") or ""))
        finally:
            save(state, path)


def _ask(profile: HookProfile, state: _SessionState, project: Project | None, prompt: str) -> str:
    """A briefing that could not be had at the start comes with the next prompt."""
    if state.briefed and not prompt.strip():
        return ""
    question = {
        **(project.as_arguments() if project else {}),
        "brief": not state.briefed,
        "prompt": _query(prompt, profile),
        "seen": state.seen,
        "max_bytes": CONTEXT_BYTES,
    }
    wait = _SHORT_WAIT_SECONDS if time.time() - state.hung < _WARY_SECONDS else WAIT_SECONDS
    try:
        answer = post(profile, "/api/hook", question, wait)
    except TimeoutError:
        state.hung = time.time() if wait == WAIT_SECONDS else state.hung
        raise
    state.seen = list(dict.fromkeys([*state.seen, *answer["ids"]]))[-_SEEN_KEPT:]
    state.briefed, state.hung = True, 0
    return str(answer["context"])


def _query(prompt: str, profile: HookProfile) -> str:
    """Redact a prompt before it leaves the device or is cut, since half a secret may not be recognised."""
    text = prompt[:_REDACTED_CHARACTERS].encode(errors="replace").decode()
    # This machine's gateway redacts a whole prompt anyway, and loading the rules is a third of a hook's time.
    redacted_there = profile.local and is_loopback(profile.base) and len(text) <= _PROMPT_CHARACTERS
    if text and not redacted_there:
        from gateway.safety.cleaning import Cleaner

        text = Cleaner(profile.redact).clean(text)
    return text[:_PROMPT_CHARACTERS]


def _working_folder(event: dict[str, Any]) -> Path:
    folder = str(event.get("cwd") or next(iter(event.get("workspace_roots") or ()), "."))
    # On Windows, Cursor writes a root as /c:/src/heron.
    return Path(folder[1:] if folder[2:3] == ":" and folder.startswith("/") else folder)


def _summary(transcript: Path | None, tag: str | None) -> str:
    """A digest of the transcript's latest summary, which changes at each compaction."""
    with suppress(OSError):
        if tag and transcript:
            _, found, rest = transcript.read_bytes().rpartition(f"<{tag}>".encode())
            return file_name(rest.partition(f"</{tag}>".encode())[0].hex()) if found else ""
    return ""


def _prune(sessions: Path) -> None:
    for path in sessions.glob("*.json"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _SESSION_DAYS * 86400:
                path.unlink()
                path.with_suffix(".lock").unlink()
