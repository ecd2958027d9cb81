"""What clients did, and undoing it."""

import re
from dataclasses import dataclass
from datetime import datetime

from starlette.responses import Response

from gateway.accounts.clients import Clients
from gateway.conversations.read_log import ReadLog
from gateway.domain.errors import Invalid
from gateway.domain.times import parse_duration, parse_time
from gateway.domain.zones import current_zone
from gateway.memories.activity import Activity
from gateway.memories.undo import Undo, UndoEffect, UndoResult
from gateway.settings import Settings
from gateway.web.dashboard.clients import ClientLookup
from gateway.web.dashboard.view import Routes, View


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

    def preview(self, view: View) -> Response:
        client, since = self.lookup.chosen(view), asked_since(view)
        effects = self.undo.preview(view.person, client.id, since)
        sessions = self.undo.shared_sessions(view.person, client.id, since)
        return view.show(
            "undo",
            client=client,
            since=since,
            groups=grouped(effects),
            sessions=sessions,
            messages=self.undo.added_messages(view.person, client.id, since),
            finished=False,
        )

    def revert(self, view: View) -> Response:
        client, since = self.lookup.chosen(view), parse_time(view.sent("since"))
        # First, so that it cannot write again between the two.
        if view.sent("revoke"):
            client = self.clients.revoke(view.person, client.name)
        effects = self.undo.revert(view.person, client.id, since)
        return view.show("undo", client=client, since=since, groups=grouped(effects), finished=True)


def asked_cursor(view: View) -> int | None:
    cursor = view.asked("cursor")
    if not re.fullmatch(r"[0-9]{0,15}", cursor):
        raise Invalid("That page of activity does not exist. Start again from the newest.")
    return int(cursor) if cursor else None


def asked_since(view: View) -> datetime:
    """A moment, or a duration back from now."""
    text = view.asked("since") or "1d"
    try:
        return view.now - parse_duration(text)
    except Invalid:
        return parse_time(text, current_zone())


def grouped(effects: list[UndoEffect]) -> dict[UndoResult, list[UndoEffect]]:
    groups = {result: [effect for effect in effects if effect.result is result] for result in UndoResult}
    return {result: group for result, group in groups.items() if group}
