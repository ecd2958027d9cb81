"""The first page: how the store is doing, or how to start one."""

from datetime import date

from starlette.responses import Response

from gateway.domain.principal import OWNER
from gateway.memories.queries import Query
from gateway.replication.health import replica_health
from gateway.system import extras
from gateway.web.dashboard import clients
from gateway.web.dashboard.view import View

_ROWS = 5


def overview(view: View) -> Response:
    services, person, core = view.services, view.person, view.services.core
    figures = services.browsing.figures(person)
    active = [client for client in clients.every(view) if client.state(view.now) == "active"]
    guides = services.guides.every(person)
    return view.show(
        "overview",
        figures=figures,
        total=sum(figures.types.values()),
        curve=_curve(figures.growth),
        recent=services.reader.recall(person, Query(limit=_ROWS)).memories,
        clients=active,
        sessions=services.sessions.recent(person, _ROWS),
        session_stats=services.sessions.stats(person),
        guides=sorted(guides, key=lambda guide: -guide.record.uses),
        replica=replica_health(core.settings, core.clock),
        postgres=core.settings.database_url is not None,
        # The replica's address and the server's paths are the operator's business.
        operator=view.visit.user.name == OWNER,
        command=extras.command,
    )


def _curve(growth: list[tuple[date, int]]) -> str:
    """The points of a line in a box of 100 by 100."""
    top = max(1, *(total for _, total in growth))
    step = 100 / (len(growth) - 1)
    return " ".join(f"{at * step:.2f},{100 - 100 * total / top:.2f}" for at, (_, total) in enumerate(growth))


ROUTES = [("GET", "/", overview)]
