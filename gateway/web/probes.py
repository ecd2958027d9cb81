"""Liveness and readiness, for a container's health check or a load balancer."""

from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from gateway.db import meta
from gateway.db.database import Database
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock
from gateway.memories.index.search import Search
from gateway.replication.health import replica_health
from gateway.settings import Settings


@dataclass(frozen=True)
class Probes:
    db: Database
    search: Search
    settings: Settings
    clock: Clock

    def routes(self) -> list[BaseRoute]:
        return [Route("/health", self.health), Route("/ready", self.ready)]

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def ready(self, request: Request) -> Response:
        report = {"status": "ready", "search": self.search.state}
        try:
            with self.db.read() as tx:
                meta.store_id(tx)
        except Unavailable:
            return JSONResponse(report | {"status": "unavailable", "store": "unreachable"}, 503)
        if replica := replica_health(self.settings, self.clock):
            report["replica"] = replica.state
        return JSONResponse(report)
