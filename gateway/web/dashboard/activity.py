"""What clients did, and undoing it."""

import re
from datetime import datetime

from starlette.responses import Response

from gateway.domain.errors import Invalid
from gateway.domain.times import format_time, parse_duration, parse_time
from gateway.memories.undo import UndoEffect, UndoResult
from gateway.web.dashboard.clients import chosen
from gateway.web.dashboard.view import View


def activity(view: View) -> Response:
    services, cursor = view.services, view.asked("cursor")
    if not re.fullmatch(r"[0-9]{0,15}", cursor):
        raise Invalid("That page of activity does not exist. Start again from the newest.")
    log = services.activity.reads if view.asked("log") == "reads" else services.activity.changes
    return view.show(
        "activity",
        log=log(view.person, view.asked("client") or None, int(cursor) if cursor else None),
        clients=services.clients.every(view.person),
        retention=services.core.settings.read_log_retention,
    )


def preview(view: View) -> Response:
    client, since = chosen(view), _since(view.asked("since") or "1d", view.now)
    effects = view.services.undo.preview(view.person, client.id, since)
    sessions = view.services.undo.shared_sessions(view.person, client.id, since)
    return view.show(
        "undo",
        client=client,
        since=since,
        exact=format_time(since),
        groups=_grouped(effects),
        sessions=sessions,
        finished=False,
    )


def undo(view: View) -> Response:
    client, since = chosen(view), parse_time(view.sent("since"))
    # First, so that it cannot write again between the two.
    if view.sent("revoke"):
        client = view.services.clients.revoke(view.person, client.name)
    effects = view.services.undo.revert(view.person, client.id, since)
    return view.show("undo", client=client, since=since, groups=_grouped(effects), finished=True)


def _since(text: str, now: datetime) -> datetime:
    """A moment, or a duration back from now."""
    try:
        return now - parse_duration(text)
    except Invalid:
        return parse_time(text)


def _grouped(effects: list[UndoEffect]) -> dict[UndoResult, list[UndoEffect]]:
    groups = {result: [effect for effect in effects if effect.result is result] for result in UndoResult}
    return {result: group for result, group in groups.items() if group}


ROUTES = [
    ("GET", "/activity", activity),
    ("GET", "/clients/{id}/undo", preview),
    ("POST", "/clients/{id}/undo", undo),
]
