"""What clients did, and undoing it."""

import re
from dataclasses import dataclass
from datetime import datetime

from starlette.responses import Response

from gateway.accounts.clients import Clients
from gateway.conversations.read_log import ReadLog
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.times import parse_moment, parse_time
from gateway.domain.zones import current_zone
from gateway.memories.activity import Activity
from gateway.memories.changelog.effects import UndoEffect, UndoResult
from gateway.memories.undo import Undo
from gateway.settings import Settings
from gateway.web.dashboard import wording
from gateway.web.dashboard.clients import ClientLookup
from gateway.web.dashboard.view import Routes, View, address
from gateway.web.pages import redirect
from gateway.web.sessions import own_path

_LISTED = 200


@dataclass(frozen=True)
class ActivityPages:
    activity: Activity
    conversation_reads: ReadLog
    undo: Undo
    clients: Clients
    lookup: ClientLookup
    settings: Settings

    def routes(self) -> Routes:
        return [
            ("GET", "/activity", self.log),
            ("GET", "/activity/{id}", self.action),
            ("POST", "/activity/{id}/undo", self.undo_action),
            ("GET", "/clients/{id}/undo", self.preview),
            ("POST", "/clients/{id}/undo", self.revert),
        ]

    def log(self, view: View) -> Response:
        cursor = asked_cursor(view)
        reads, client = view.asked("log") == "reads", view.asked("client") or None
        fetch = self.activity.reads if reads else self.activity.changes
        return view.show(
            "activity",
            log=fetch(view.person, client, cursor),
            conversations=self.conversation_reads.latest(view.person, client_id=client)
            if reads and not cursor
            else [],
            clients=self.clients.every(view.person),
            retention=self.settings.read_log_retention,
        )

    def action(self, view: View) -> Response:
        if not (event := self.activity.unit(view.person, view.id, _LISTED)):
            raise NotFound("There is no such action.")
        undoable = event.reversible and event.is_own
        return view.show(
            "unit",
            event=event,
            report=self.undo.report(view.person, view.id),
            preview=self.undo.revert_action(view.person, view.id, dry_run=True) if undoable else [],
        )

    def undo_action(self, view: View) -> Response:
        """From a receipt, go back to its page. From anywhere else, go to the report."""
        effects = self.undo.revert_action(view.person, view.id)
        if not (origin := own_path(view.sent("from"), "")):
            return to_report(view, effects, "/activity")
        path, _, filters = origin.partition("?")
        by_result = {effect.result: f"/memories/{effect.memory.id}" for effect in effects}
        if by_result.get(UndoResult.TRASHED) == path:  # The page was that of the version that has gone.
            path = by_result.get(UndoResult.RESTORED, path)
        return view.go(f"{path}?{filters}", _outcome(effects))

    def preview(self, view: View) -> Response:
        client, since = self.lookup.chosen(view), asked_since(view)
        effects = self.undo.preview(view.person, client.id, since)
        sessions = self.undo.shared_sessions(view.person, client.id, since)
        return view.show(
            "undo",
            client=client,
            since=since,
            effects=effects,
            sessions=sessions,
            messages=self.undo.added_messages(view.person, client.id, since),
        )

    def revert(self, view: View) -> Response:
        client, since = self.lookup.chosen(view), parse_time(view.sent("since"))
        if again := preview_again(view, since):
            return again
        # First, so that it cannot write again between the two.
        if view.sent("revoke"):
            self.clients.revoke(view.person, client.name)
        effects = self.undo.revert(view.person, client.id, since)
        return to_report(
            view, effects, f"/clients/{client.id}", "undone-revoked" if view.sent("revoke") else None
        )


def asked_cursor(view: View) -> int | None:
    cursor = view.asked("cursor")
    if not re.fullmatch(r"[0-9]{0,15}", cursor):
        raise Invalid("That page of activity does not exist. Start again from the newest.")
    return int(cursor) if cursor else None


def asked_since(view: View) -> datetime:
    return parse_moment(view.asked("since") or "1d", view.now, current_zone())


def preview_again(view: View, since: datetime) -> Response | None:
    """Nothing is undone from a date that was not previewed."""
    moved = view.sent("picked") not in ("", wording.minute(since))
    if not (moved or view.sent("preview")):
        return None
    start = view.sent("picked") if moved else since.isoformat()
    return redirect(view.here(since=start, moved=not view.sent("preview")))


def to_report(view: View, effects: list[UndoEffect], otherwise: str, done: str | None = None) -> Response:
    """Go to the page that lists what this request undid, which is safe to reload."""
    action = view.layout.activity.unit(view.person, view.unit)
    if action and action.is_undo:
        return redirect(address(f"/activity/{view.unit}", done=done or _outcome(effects)))
    return view.go(otherwise, "undone-nothing")


def _outcome(effects: list[UndoEffect]) -> str:
    left = [effect.result.is_left for effect in effects]
    return ("undone-nothing" if all(left) else "undone-partly") if any(left) else "undone"
