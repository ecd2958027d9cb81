"""The checks that `doctor` makes on the gateway's own machine."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Protocol

from gateway.accounts.clients import Clients
from gateway.accounts.records import ClientKind
from gateway.connect.setup import credential_for
from gateway.domain.errors import GatewayError, NotFound, Unavailable
from gateway.domain.principal import Brief, Grant, Principal
from gateway.memories.index.search import Search
from gateway.monitoring.findings import CheckResult, Concern, Finding, examine
from gateway.monitoring.probe import probe
from gateway.monitoring.status import has_store
from gateway.replication.backups.schedule import BackupStatus, backup_status
from gateway.replication.health import replica_health
from gateway.replication.litestream import find_litestream
from gateway.replication.verify import check_files
from gateway.runtime.core import Core
from gateway.settings import Settings
from gateway.system.home import Home

_MB = 10**6
_LITTLE_SPACE = 200 * _MB
_PROBE = "doctor-probe"
_PROBE_GRANT = Grant(read_only=True, scopes=(_PROBE,), brief=Brief.OFF)


class Checked(Protocol):
    """The services that `doctor` examines."""

    core: Core
    clients: Clients
    search: Search


Opener = Callable[[Settings], AbstractContextManager[Checked]]


def checkup(settings: Settings, user: str | None, open_store: Opener) -> Iterator[Finding]:
    # First, since opening the store corrects the home folder's mode.
    yield examine("permissions", partial(_permissions, settings))
    yield examine("disk", partial(_disk, settings.home))
    if not has_store(settings):
        message = f"There is none in {settings.home} yet. `memory-gateway serve` makes or restores it."
        yield Finding("store", CheckResult.WARNING, message)
        return
    with ExitStack() as stack:
        try:
            services = stack.enter_context(open_store(settings))
            person = services.clients.person(user)
        except GatewayError as error:
            yield Finding("store", CheckResult.FAILED, str(error))
            return
        core = services.core
        yield examine("store", partial(_store, core))
        yield examine("key file", partial(_key, core, services.clients, person))
        yield examine("embedding model", partial(_embedding, services.search))
        yield examine("language model", partial(_language, core))
        yield examine("replica", partial(_replica, core))
        if status := backup_status(settings):
            yield examine("backups", partial(_backups, core, status))
        if settings.public_url or core.home.is_serving():
            token = partial(_brief_token, core, services.clients, person)
            yield from probe(core.address.public_url, token, oauth="oauth" in settings.auth_modes)
        else:
            message = "The gateway is not running. Start `memory-gateway serve`, then run this again."
            yield Finding("address", CheckResult.WARNING, message)


def _permissions(settings: Settings) -> str:
    home = Home(settings.home)
    needs = {
        home.path: (os.R_OK | os.W_OK | os.X_OK, "700"),
        home.store: (os.R_OK | os.W_OK, "600"),
        settings.key_file or home.key: (os.R_OK, "600"),
    }
    for path, (rights, mode) in needs.items():
        if not os.access(path, os.F_OK):
            continue
        chmod = f"chmod {mode} {shlex.quote(str(path))}"
        if not os.access(path, rights):
            raise Unavailable(f"This user cannot use {path}. Run as its owner, or chown it and run: {chmod}")
        if os.name == "posix" and path.stat().st_mode & 0o077:
            raise Unavailable(f"{path} is open to other users. Run: {chmod}")
    return "No other user can read the home folder, the store or the key file."


def _disk(home: Path) -> str:
    free = shutil.disk_usage(next(path for path in (home, *home.parents) if os.access(path, os.F_OK))).free
    if free < _LITTLE_SPACE:
        raise Concern(f"Only {free // _MB} MB is free, and writes fail on a full disk. Free some space.")
    return f"{free / _MB / 1000:,.1f} GB is free."


def _store(core: Core) -> str:
    if problems := core.db.problems():
        raise Unavailable(
            f"The store is damaged ({' '.join(problems[0].split())[:120]}). "
            "Stop `serve`, then bring back a backup or the replica with `memory-gateway restore`."
        )
    return "It passes the integrity check."


def _key(core: Core, clients: Clients, person: Principal) -> str:
    now, hidden = core.clock(), []
    for client in clients.every(person):
        if client.kind is ClientKind.TOKEN and client.state(now) == "active":
            try:
                clients.credential(person, client.name)
            except NotFound:
                hidden.append(client.name)
    if hidden:
        raise Concern(
            f"It cannot show the tokens of {', '.join(hidden)}, though they work. "
            "Put the old file back, or run `memory-gateway client rotate NAME`."
        )
    return "It can show every token again."


def _embedding(search: Search) -> str:
    if not (embedder := search.load()):
        return "Off, so search is by keyword."
    dimensions = len(embedder.query("Is it working?"))
    return f"{search.models()[0]} makes vectors of {dimensions} dimensions."


def _language(core: Core) -> str:
    if not (model := core.language_model):
        return "Off, which is fine."
    try:
        model.complete("Answer in one word.", "Are you there?", max_tokens=8)
    except Unavailable as error:
        raise Unavailable(f"{error} For Ollama, run `ollama pull {model.model}`.") from None
    return f"{model.model} answers."


def _replica(core: Core) -> str:
    if not (health := replica_health(core.settings, core.clock)):
        return (
            "Off. Keep backups, or set REPLICA_URL."
            if not core.settings.database_url
            else "Left to PostgreSQL."
        )
    if health.state == "off":
        raise Concern(str(health.problem))
    find_litestream(core.settings)
    if problem := health.problem or health.verify_problem:
        raise Unavailable(problem)
    check_files(core.settings)
    if not health.verified_at:
        raise Concern("No restore has been tried yet. Run `memory-gateway replica verify`.")
    return f"{health.url} is up to date, and a restore matched on {health.verified_at:%Y-%m-%d}."


def _backups(core: Core, status: BackupStatus) -> str:
    if status.problem:
        raise Unavailable(f"The last scheduled backup failed. {status.problem}")
    if not status.succeeded_at or core.clock() - status.succeeded_at > 2 * core.settings.backup_interval:
        raise Concern("The last scheduled backup is overdue, or there is none yet. Keep `serve` running.")
    return f"The last scheduled backup went to {status.url} at {status.succeeded_at:%Y-%m-%d %H:%M} UTC."


@contextmanager
def _brief_token(core: Core, clients: Clients, person: Principal) -> Iterator[str]:
    """Worth nothing if the public URL leads to a stranger: it reads no memory, and ends with the check."""
    clock = core.clock
    credential_for(clients, person, _PROBE, _PROBE_GRANT, {"expires": clock() + timedelta(minutes=1)})
    try:
        yield clients.rotate(person, _PROBE).token
    finally:
        clients.change(person, _PROBE, expires=clock())
