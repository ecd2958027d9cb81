"""The graph's page, its data, and its side panel. `static/graph.js` does the drawing."""

from starlette.responses import JSONResponse, Response

from gateway.web.dashboard import wording
from gateway.web.dashboard.editing import MemoryForm
from gateway.web.dashboard.memories import asked_query
from gateway.web.dashboard.view import View
from gateway.web.pages import PRIVATE

_MATCHES = 50


def graph(view: View) -> Response:
    return view.show("graph", scopes=view.services.reader.scopes(view.person))


def data(view: View) -> Response:
    drawn = view.services.graph.map(view.person, asked_query(view, _MATCHES), view.asked("focus") or None)
    nodes = [vars(node) | {"label": wording.excerpt(node.label, 60)} for node in drawn.nodes]
    links = [[link.source_id, link.target_id, link.type] for link in drawn.links]
    return JSONResponse({"nodes": nodes, "links": links, "total": drawn.total}, headers=PRIVATE)


def panel(view: View) -> Response:
    memory = view.services.reader.get(view.person, view.id)[0]
    neighbours = view.services.links.of(view.person, memory)
    return view.show("panel", memory=memory, form=MemoryForm.of(memory), neighbours=neighbours)


ROUTES = [("GET", "/graph", graph), ("GET", "/graph/data", data), ("GET", "/graph/panel/{id}", panel)]
