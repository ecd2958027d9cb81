"""Goes through the conflicts and likely replacements one pair at a time. The inbox's own form settles each."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.memories.conflicts.resolution import Conflicts
from gateway.web.dashboard.differences import sides
from gateway.web.dashboard.view import Routes, View


@dataclass(frozen=True)
class PairPage:
    conflicts: Conflicts

    def routes(self) -> Routes:
        return [("GET", "/inbox/pairs", self.next_pair)]

    def next_pair(self, view: View) -> Response:
        remaining = self.conflicts.open(view.person, view.skipped + 1)[view.skipped :]
        return view.show(
            "pairs",
            conflict=next(iter(remaining), None),
            total=self.conflicts.count(view.person),
            sides=sides,
        )
