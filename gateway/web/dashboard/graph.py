"""The graph's page, its data, and its side panel. `static/graph.js` does the drawing."""

from dataclasses import dataclass

from starlette.responses import JSONResponse, Response

from gateway.memories.graph import Graph
from gateway.memories.links import Links
from gateway.memories.reader import Reader
from gateway.web.dashboard import wording
from gateway.web.dashboard.editing import MemoryForm
from gateway.web.dashboard.memories import LINKS_SHOWN, asked_query
from gateway.web.dashboard.view import Routes, View
from gateway.web.pages import PRIVATE


@dataclass(frozen=True)
class GraphPages:
    graph: Graph
    reader: Reader
    links: Links

    def routes(self) -> Routes:
        return [
            ("GET", "/graph", self.page),
            ("GET", "/graph/data", self.data),
            ("GET", "/graph/panel/{id}", self.panel),
        ]

    def page(self, view: View) -> Response:
        return view.show("graph", scopes=self.reader.scopes(view.person))

    def data(self, view: View) -> Response:
        drawn = self.graph.map(view.person, asked_query(view), view.asked("focus") or None)
        nodes = [vars(node) | {"label": wording.excerpt(node.label, 60)} for node in drawn.nodes]
        links = [[link.source_id, link.target_id, link.type] for link in drawn.links]
        return JSONResponse(vars(drawn) | {"nodes": nodes, "links": links}, headers=PRIVATE)

    def panel(self, view: View) -> Response:
        memory = self.reader.get(view.person, view.id)[0]
        return view.show(
            "panel",
            memory=memory,
            form=MemoryForm.of(memory),
            links=self.links.page(view.person, memory, LINKS_SHOWN),
            scopes=self.reader.scopes(view.person),
        )
