"""What waits for a person: proposals, conflicts and suggestions."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.domain.errors import Invalid, NotFound
from gateway.learning.suggestions.upkeep import Suggestions
from gateway.memories.browsing import Browsing
from gateway.memories.conflicts.resolution import Conflicts
from gateway.memories.curation import Curation
from gateway.web.dashboard.differences import compare, sides
from gateway.web.dashboard.view import Routes, View

_SHOWN = 50


@dataclass(frozen=True)
class InboxPages:
    curation: Curation
    browsing: Browsing
    conflicts: Conflicts
    suggestions: Suggestions

    def routes(self) -> Routes:
        return [
            ("GET", "/inbox", self.inbox),
            ("GET", "/inbox/suggestions", self.suggestion_list),
            ("POST", "/inbox/proposals/{id}", self.decide),
            ("POST", "/inbox/conflicts/{id}", self.settle),
            ("POST", "/inbox/suggestions/{id}", self.respond),
        ]

    def inbox(self, view: View) -> Response:
        person = view.person
        # Imports are not checked as they are written, and checking a whole store takes seconds.
        scanned = bool(view.asked("scan"))
        conflicts = self.conflicts.scan(person) if scanned else self.conflicts.open(person, _SHOWN)
        return view.show(
            "inbox",
            proposals=self.curation.inbox(person, _SHOWN),
            pending=self.browsing.pending(person),
            conflicts=conflicts[:_SHOWN],
            scanned=scanned,
            compare=compare,
            sides=sides,
        )

    def suggestion_list(self, view: View) -> Response:
        """A page of its own, which the inbox fetches once it is shown: on a large store this takes seconds."""
        return view.show("suggestions", suggestions=self.suggestions.list(view.person))

    def decide(self, view: View) -> Response:
        if view.sent("approve"):
            self.curation.approve(view.person, view.id)
            return view.go("/inbox", "approved")
        self.curation.reject(view.person, view.id)
        return view.go("/inbox", "rejected")

    def settle(self, view: View) -> Response:
        both = bool(view.sent("both"))
        act = self.conflicts.dismiss if both else self.conflicts.settle
        act(view.person, view.id, view.sent("other"))
        return view.go("/inbox", "both" if both else "settled", scan=view.sent("scan"))

    def respond(self, view: View) -> Response:
        accept = bool(view.sent("accept"))
        try:
            kind = self.suggestions.respond(view.person, view.id, accept).kind
        except NotFound:
            raise Invalid("That suggestion is no longer open, so nothing was changed.") from None
        return view.go("/inbox", f"accepted-{kind}" if accept else "dismissed")
