"""The dashboard: server-rendered pages, all behind sign-in."""

from starlette.routing import BaseRoute

from gateway.app import Services
from gateway.web.dashboard import activity, clients, editing, graph, inbox, memories, overview
from gateway.web.dashboard.view import route
from gateway.web.pages import static_files


def routes(services: Services) -> list[BaseRoute]:
    # Editing comes before memories, or /memories/new would be read as an id.
    parts = (overview, editing, memories, graph, inbox, clients, activity)
    return [static_files(), *(route(services, *one) for part in parts for one in part.ROUTES)]
