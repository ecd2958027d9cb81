"""`status`"""

from collections.abc import Iterator
from typing import Any

from gateway import __version__
from gateway.cli.common import JsonOption, UserOption, as_person, print_json, say
from gateway.cli.config import current_settings
from gateway.cli.progress import counted
from gateway.cli.remote import UrlOption, open_remote
from gateway.system import extras

_ENGINES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
_MOST_NAMES = 8

Lines = Iterator[tuple[str, str]]


def command(user: UserOption = None, url: UrlOption = None, as_json: JsonOption = False) -> None:
    """Show the store, the clients, the models and the replica at a glance."""
    report = _remote(url) if url else _local(user)
    if as_json:
        print_json({"version": __version__} | report)
        return
    say(f"Memory Gateway {__version__}")
    for label, text in _remote_lines(report) if url else _local_lines(report):
        say(f"{label:16}{extras.runnable(text)}")


def _local(user: str | None) -> dict[str, Any]:
    from gateway.monitoring.status import has_store, history_summary, summary

    if not has_store(settings := current_settings()):
        return {"home": str(settings.home), "store": None}
    with as_person(user) as (services, person):
        return summary(
            services.core, services.clients, services.search, services.code, services.savings, person
        ) | {"history": history_summary(services.conversations, services.message_indexer, person)}


def _remote(url: str) -> dict[str, Any]:
    from gateway.monitoring.status import readiness

    with open_remote(url) as remote:
        tools = sorted(remote.tools())
        saving = remote.api("GET", "/api/report")["summary"] if "search_code" in tools else None
        return {"url": remote.url.base, "ready": readiness(remote.url.base), "tools": tools, "saving": saving}


def _remote_lines(report: dict[str, Any]) -> Lines:
    yield "Server", f"{report['url']} accepts this credential"
    yield "Search", report["ready"].get("search", "unknown")
    yield "Replica", report["ready"].get("replica", "off")
    yield "Tools", ", ".join(report["tools"])
    if report["saving"]:
        yield "Saving", report["saving"]


def _local_lines(report: dict[str, Any]) -> Lines:
    yield "Home", report["home"]
    if not (store := report["store"]):
        yield "Store", "none yet; `memory-gateway serve` makes it"
        return
    server = report["server"]
    yield "Server", f"running on {server['local_url']}" if server["running"] else "not running"
    if server["public_url"] != server["local_url"]:
        yield "Public URL", server["public_url"]
    yield "Store", f"{_ENGINES[store['engine']]}, {store['bytes'] / 1e6:,.1f} MB"
    counts = store["memories"].items()
    yield "Memories", ", ".join(f"{count:,} {status}" for status, count in counts if count) or "none"
    yield "Chat history", _history(report["history"], server["running"])
    names = [client["name"] for client in report["clients"]]
    yield "Clients", _some(names) or "none; make one with `memory-gateway connect APP`"
    yield "Embedding", _embedding(report["embedding"], server["search"])
    yield "Language model", report["language_model"] or "off"
    yield "Replica", _replica(report["replica"])
    if report["repositories"]:
        yield "Indexed code", _some(report["repositories"])
        yield "Saving", report["saving"]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _history(history: dict[str, Any], serving: bool) -> str:
    if not history["messages"]:
        return "none; bring it in with `memory-gateway import PATH`"
    size = f"{counted(history['conversations'], 'conversation')}, {counted(history['messages'], 'message')}"
    text = f"{size} ({_some(history['sources'])})"
    if history["backlog"]:
        text += f"; {counted(history['backlog'], 'passage')} to embed"
        if history["seconds_left"] is not None:
            hours, minutes = divmod(max(round(history["seconds_left"] / 60), 1), 60)
            text += f", about {f'{hours} h ' if hours else ''}{minutes} min left"
        text += "" if serving else ", once `memory-gateway serve` runs"
    return text


def _embedding(embedding: dict[str, Any], search: str | None) -> str:
    if not embedding["model"]:
        return "off, so search is by keyword"
    state = {"hybrid": ", loaded", "keyword": ", not loaded yet, so search is by keyword"}.get(
        search or "", ""
    )
    backlog = f"; {embedding['backlog']:,} memories to embed" if embedding["backlog"] else ""
    change = f"; changing to {upcoming}" if (upcoming := embedding.get("changing_to")) else ""
    return f"{embedding['model']}{state}{change}{backlog}"


def _replica(replica: dict[str, Any] | None) -> str:
    if not replica:
        return "off"
    if replica["problem"]:
        return f"{replica['url']} is {replica['state']}: changes are not yet replicated. {replica['problem']}"
    verified = replica["verified_at"]
    restore = (
        f"A restore was verified at {verified:%Y-%m-%d %H:%M} UTC."
        if verified
        else "No restore is verified yet."
    )
    return f"{replica['url']} is up to date. {replica['verify_problem'] or restore}"
