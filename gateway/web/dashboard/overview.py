"""The first page: how the store is doing, or how to start one."""

from dataclasses import dataclass
from datetime import date

from starlette.responses import Response

from gateway.domain.principal import OWNER
from gateway.learning.guides.practice import Guides
from gateway.learning.sessions.lifecycle import Sessions
from gateway.memories.browsing import Browsing
from gateway.memories.queries import Query
from gateway.memories.reader import Reader
from gateway.replication.health import replica_health
from gateway.settings import Settings
from gateway.system import extras
from gateway.web.dashboard.clients import ClientLookup
from gateway.web.dashboard.view import Routes, View

_ROWS = 5


@dataclass(frozen=True)
class OverviewPage:
    browsing: Browsing
    reader: Reader
    clients: ClientLookup
    guides: Guides
    sessions: Sessions
    settings: Settings

    def routes(self) -> Routes:
        return [("GET", "/", self.overview)]

    def overview(self, view: View) -> Response:
        person = view.person
        figures = self.browsing.figures(person)
        active = [client for client in self.clients.every(view) if client.state(view.now) == "active"]
        guides = self.guides.every(person)
        return view.show(
            "overview",
            figures=figures,
            total=sum(figures.types.values()),
            curve=_curve(figures.growth),
            recent=self.reader.recall(person, Query(limit=_ROWS)).memories,
            clients=active,
            sessions=self.sessions.recent(person, _ROWS),
            session_stats=self.sessions.stats(person),
            guides=sorted(guides, key=lambda guide: -guide.record.uses),
            replica=replica_health(self.settings, view.layout.clock),
            postgres=self.settings.database_url is not None,
            # The replica's address and the server's paths are the operator's business.
            operator=view.visit.user.name == OWNER,
            command=extras.command,
        )


def _curve(growth: list[tuple[date, int]]) -> str:
    """The points of a line in a box of 100 by 100."""
    top = max(1, *(total for _, total in growth))
    step = 100 / (len(growth) - 1)
    return " ".join(f"{at * step:.2f},{100 - 100 * total / top:.2f}" for at, (_, total) in enumerate(growth))
