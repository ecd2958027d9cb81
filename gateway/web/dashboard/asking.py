"""Shows a person exactly what one of their clients would be told, and leaves no trace of it."""

from dataclasses import dataclass
from enum import StrEnum

from starlette.responses import Response

from gateway.accounts import policy
from gateway.accounts.clients import Clients
from gateway.domain.principal import Principal
from gateway.domain.records import Memory
from gateway.learning.briefings.builder import Briefings
from gateway.mcp.calls import ToolCaller
from gateway.mcp.instructions import instructions
from gateway.memories.queries import Follow, Query
from gateway.memories.reader import Reader
from gateway.web.dashboard.clients import ClientLookup
from gateway.web.dashboard.view import Routes, View, choice


class Ask(StrEnum):
    RECALL = "recall"
    BRIEFING = "get_context"
    HISTORY = "search_conversations"
    CONNECTING = "connecting"


@dataclass(frozen=True)
class AskingPage:
    lookup: ClientLookup
    clients: Clients
    tools: ToolCaller
    briefings: Briefings
    reader: Reader

    def routes(self) -> Routes:
        return [("GET", "/clients/{id}/ask", self.ask)]

    def ask(self, view: View) -> Response:
        client = self.lookup.chosen(view)
        principal = self.clients.principal_of(view.person, client)
        ask = choice(Ask, "question", view.asked("ask") or Ask.RECALL)
        return view.show(
            "ask",
            client=client,
            ask=ask,
            reply=self._reply(view, principal, ask),
            withheld=self._withheld(view, principal) if ask in (Ask.RECALL, Ask.BRIEFING) else [],
            scopes=self.reader.scopes(view.person),
        )

    def _reply(self, view: View, principal: Principal, ask: Ask) -> str:
        if ask is Ask.CONNECTING:
            return instructions(self.briefings, principal)
        given = {"task" if ask is Ask.BRIEFING else "query": view.asked("q"), "scope": view.asked("scope")}
        return self.tools.preview(principal, ask, {name: value for name, value in given.items() if value})

    def _withheld(self, view: View, principal: Principal) -> list[Memory]:
        """What the person finds with the same words, in scopes that the client may not read."""
        if not view.asked("q"):
            return []
        page = self.reader.recall(view.person, Query(text=view.asked("q"), follow=Follow.ACTIVE, trim=True))
        return [
            one for one in page.memories if page.close and not policy.may_read_scope(principal, one.scope)
        ]
