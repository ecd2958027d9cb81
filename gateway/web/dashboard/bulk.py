"""Changing many memories at once, and renaming a scope. Each is previewed, and has one undo."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.domain.errors import Denied, Invalid
from gateway.domain.sharing import is_shared
from gateway.memories.browsing import Browsing, Shelf
from gateway.memories.bulk.operations import Operation, Verb
from gateway.memories.bulk.service import Bulk
from gateway.memories.reader import Reader
from gateway.web.dashboard.memories import asked_query
from gateway.web.dashboard.view import Routes, View, choice
from gateway.web.gate import status_of
from gateway.web.sessions import own_path

_SETTINGS = ("verb", "to", "renamed", "add", "remove")


@dataclass(frozen=True)
class BulkPages:
    bulk: Bulk
    browsing: Browsing
    reader: Reader

    def routes(self) -> Routes:
        return [("GET", "/scopes", self.scopes), ("GET", "/bulk", self.preview), ("POST", "/bulk", self.run)]

    def scopes(self, view: View) -> Response:
        sizes = {
            scope: size for scope, size in self.reader.scopes(view.person).items() if not is_shared(scope)
        }
        return view.show("scopes", sizes=sizes)

    def preview(self, view: View) -> Response:
        settings = {name: view.asked(name) for name in _SETTINGS}
        settings["verb"] = settings["verb"] or Verb.FORGET
        if view.asked("rename"):
            settings["renamed"] = view.asked("scope")
        operation, ids = _operation(settings), self._chosen(view)
        context: dict[str, object] = {
            "operation": operation,
            "settings": settings,
            "chosen": len(ids),
            "back": own_path(view.asked("back"), "/memories"),
            "scopes": self.reader.scopes(view.person),
            "result": None,
        }
        needs = {Verb.MOVE: ("to",), Verb.RETAG: ("add", "remove")}.get(operation.verb)
        if not ids or (needs and not any(map(view.asked, needs))):
            return view.show("bulk", status=200, **context)
        try:
            result = self.bulk.run(view.person, operation, ids, dry_run=True)
        except (Invalid, Denied) as error:
            return view.show("bulk", status=status_of(error), error=error, **context)
        context |= {
            "result": result,
            "access": self.bulk.access_changes(view.person, operation, result.changed),
        }
        return view.show("bulk", status=200, **context)

    def run(self, view: View) -> Response:
        """Act on the very versions that the preview showed, whatever matches by now."""
        operation = _operation({name: view.sent(name) for name in _SETTINGS})
        result = self.bulk.run(view.person, operation, view.sent("ids").split())
        done = f"bulk-{operation.verb}" if result.changed else "unchanged"
        return view.go("/memories", done, skipped=len(result.skipped))

    def _chosen(self, view: View) -> list[str]:
        if not view.asked("all"):
            return view.visit.request.query_params.getlist("id")
        shelf = choice(Shelf, "shelf", view.asked("shelf") or Shelf.CURRENT)
        return self.browsing.matching(view.person, asked_query(view), shelf, view.asked("client") or None)


def _operation(settings: dict[str, str]) -> Operation:
    return Operation(
        choice(Verb, "action", settings["verb"]),
        to=settings["to"],
        renamed=settings["renamed"],
        add_tags=tuple(settings["add"].split(",")),
        remove_tags=tuple(settings["remove"].split(",")),
    )
