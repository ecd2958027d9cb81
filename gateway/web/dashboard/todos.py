"""Todos and issues: the open, the overdue and the closed."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.domain.expiry import due
from gateway.memories.browsing import MOST_WORK, Browsing, WorkState
from gateway.memories.reader import Reader
from gateway.web.dashboard.view import Routes, View, choice

_PAGE = 50


@dataclass(frozen=True)
class TodoPage:
    browsing: Browsing
    reader: Reader

    def routes(self) -> Routes:
        return [("GET", "/todos", self.listing)]

    def listing(self, view: View) -> Response:
        state = choice(WorkState, "state", view.asked("state") or WorkState.OPEN)
        work = self.browsing.work(view.person, view.asked("scope") or None)
        end = view.skipped + _PAGE
        return view.show(
            "todos",
            state=state,
            work=work,
            shown=work[state][view.skipped : end],
            cursor=end if end < len(work[state]) else None,
            most=MOST_WORK,
            due=due,
            scopes=self.reader.scopes(view.person),
        )
