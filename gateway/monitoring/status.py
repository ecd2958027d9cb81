"""What `status` shows, as plain data."""

from dataclasses import asdict
from typing import Any

import httpx2

from gateway.accounts.clients import Clients
from gateway.codeindex.repositories import Repositories
from gateway.codeindex.savings import Savings
from gateway.connect.remote import http_client
from gateway.conversations.index.indexer import MessageIndexer
from gateway.conversations.reader import ConversationReader
from gateway.domain.principal import Principal
from gateway.domain.records import Status
from gateway.memories.index.search import Search
from gateway.memories.sql import memories
from gateway.memories.sql.filters import Filter
from gateway.replication.health import replica_health
from gateway.runtime.core import Core
from gateway.settings import Settings
from gateway.system.home import Home


def has_store(settings: Settings) -> bool:
    """For commands that only look, and so must not make one."""
    try:
        return bool(settings.database_url) or Home(settings.home).store.exists()
    except OSError:
        return True  # Opening it will say what is wrong.


def readiness(base: str) -> dict[str, Any]:
    """What `/ready` says there, or nothing."""
    try:
        with http_client(seconds=3) as http:
            return dict(http.get(f"{base}/ready").json())
    except (httpx2.HTTPError, ValueError, TypeError):
        return {}


def history_summary(reader: ConversationReader, indexer: MessageIndexer, person: Principal) -> dict[str, Any]:
    totals, left = reader.totals(person), indexer.time_left()
    return {
        "conversations": sum(conversations for conversations, _ in totals.values()),
        "messages": sum(messages for _, messages in totals.values()),
        "sources": list(totals),
        "backlog": indexer.backlog(),
        "seconds_left": None if left is None else left.total_seconds(),
    }


def summary(
    core: Core, clients: Clients, search: Search, code: Repositories, savings: Savings, person: Principal
) -> dict[str, Any]:
    settings, running = core.settings, core.home.is_serving()
    with core.db.read() as tx:
        counts = {
            status: memories.count(tx, Filter(principal=person, statuses=(status,))) for status in Status
        }
    replica = replica_health(settings, core.clock)
    return {
        "home": str(settings.home),
        "server": {
            "running": running,
            "local_url": core.address.local_url,
            "public_url": core.address.public_url,
            "search": readiness(core.address.local_url).get("search") if running else None,
        },
        "store": {"engine": core.db.engine, "bytes": core.db.size(), "memories": counts},
        "clients": [
            {"name": client.name, "kind": client.kind, "last_used": client.last_used}
            for client in clients.every(person)
            if client.state(core.clock()) == "active"
        ],
        "embedding": _embedding(search),
        "language_model": settings.language_model,
        "replica": asdict(replica) if replica else None,
        "repositories": [repository.scope for repository in code.repositories(person)],
        "saving": savings.report(person).summary,
    }


def _embedding(search: Search) -> dict[str, object]:
    active, upcoming = search.models()
    return {"model": active, "changing_to": upcoming, "backlog": search.backlog()}
