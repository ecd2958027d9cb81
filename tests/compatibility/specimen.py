"""Pins this version's store, export and surface in `released/`: `python -m tests.compatibility.specimen`.

The store is small, and uses every table. Run it for each release. `--replace` is only for an unreleased version.
"""

import argparse
import gzip
import json
import shutil
import tempfile
from functools import partial
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from starlette.testclient import TestClient
from webauthn.helpers import bytes_to_base64url

from gateway import __version__
from gateway.accounts.signin.records import Identity
from gateway.accounts.sql import methods
from gateway.accounts.tokens import digest
from gateway.app import open_services
from gateway.conversations.records import SavedMemory
from gateway.conversations.sql.rows import Selection
from gateway.db import schema
from gateway.domain.principal import Grant
from gateway.domain.records import Draft, new_id
from gateway.mcp.calls import call_tool
from gateway.settings import Settings
from gateway.style import sql as style_sql
from gateway.style.runs import Run, RunStatus
from gateway.transfer import jsonl
from gateway.transfer.sources import read_source
from gateway.web.site import site
from tests.compatibility.surface import surface
from tests.support.access import Private
from tests.support.chats import chat
from tests.support.clock import Clock
from tests.support.oauth import App, Person
from tests.support.passkeys import Device
from tests.support.replies import Reply
from tests.support.secrets import github_token
from tests.support.sharing import HERON, SHARED, Team

FOLDER = Path(__file__).with_name("released")
TOKEN = "mgw_" + sha256(b"specimen token").hexdigest()[:43]
PASSWORD = sha256(b"specimen password").hexdigest()[:20]
MEMBER_TOKEN = "mgw_" + sha256(b"specimen member").hexdigest()[:43]
LOCAL_URL = "http://localhost:8765"
"""Passkeys work at no IP address."""


def passkey_device(services):
    device, seed = Device(), sha256(b"specimen passkey").digest()
    device.key, device.id = Ed25519PrivateKey.from_private_bytes(seed), seed[:16]
    device.user_handle = bytes_to_base64url(services.clients.person().user_id.encode())
    return device


def migration_digests():
    return {
        path.name: sha256(path.read_text().encode()).hexdigest()
        for path in sorted(schema.FOLDER.glob("*.sql"))
    }


def exported(services):
    owner = services.clients.person()
    return "".join(jsonl.write(services.exporter.bundle(owner), services.conversations.records(owner)))


def _call(services, principal, tool, **arguments):
    reply = Reply.of(call_tool(services, principal, tool, arguments))
    assert not reply.failed, reply.text
    return reply


def _fill(services):
    call = partial(_call, services)
    jobs = services.jobs()
    owner, private = services.clients.person(), Private(services, call)
    insider = private.credential.client.principal()
    with patch("gateway.accounts.clients.new_token", return_value=TOKEN):
        laptop = services.clients.add(owner, "laptop", Grant()).client.principal()
    fields = {
        "title": "Çay",
        "tags": ["饮料"],
        "metadata": {"cups": 2.5, "hot": True},
        "occurred_at": "2024-02-29",
    }
    tea = call(laptop, "remember", content="Drinks black tea.", type="preference", **fields).id
    call(laptop, "update", id=tea, content="Drinks green tea. 绿茶")
    call(laptop, "remember", content=f"The deploy key was {github_token()}.")
    reviewed = services.clients.named(owner, "reviewed").principal()
    call(reviewed, "update", id=private.older, content="The staging server is gone.")
    call(insider, "recall", query="staging server port")
    call(insider, "get_context", scope="projects/private")
    call(insider, "feedback", id=private.memory, helpful=True)
    call(insider, "suggestion_respond", id=private.suggestion, accept=False)
    call(insider, "log_completion", prompt="def add(a, b):", completion="return a + b", outcome="accepted")
    services.vault.of(owner).greet("0" * 32, True)
    services.users.set_password("owner", PASSWORD)
    with TestClient(site(services), services.core.address.public_url, follow_redirects=False) as http:
        App(http).connect(Person(http, password=PASSWORD))
        http.cookies.clear()
        Person(http, name="nobody").sign_in()
    _fill_accounts(services)
    _fill_imports(services, laptop)
    call(laptop, "remember", content="Is in Porto this month.", valid_until="2999-01-01")
    services.search.reindex(lambda *progress: None)
    services.message_indexer.rebuild(lambda *progress: None)
    call(insider, "search_conversations", query="staging")
    # This message waits for its vector.
    services.recorder.add(owner, [chat("late", "Is the ferry running?")])
    services.enrichment.step()
    with services.core.db.write() as tx:
        run = Run(new_id(), services.core.clock(), RunStatus.PROMOTED, "a/model", 1, 1, 1, 2.0, 1.5, "cpu")
        style_sql.save_run(tx, owner.user_id, run)
        style_sql.save_adapter(tx, owner.user_id, run, {"adapter_model.safetensors": bytes(range(8))})
    for job in jobs:
        if job.flushes:
            job.run()


def _fill_accounts(services):
    owner, team = services.clients.person(), Team(services, "sam")
    services.timezones.choose(owner, "Europe/Lisbon")
    services.users.add("ann")
    services.users.invite("ann")
    team.share()
    plan = team.owner.remember("Heron ships on Fridays.", HERON)
    team.sam.remember("Heron's logo is blue.", SHARED)
    services.curation.pin(team.sam.person, plan)
    with patch("gateway.accounts.clients.new_token", return_value=MEMBER_TOKEN):
        services.clients.add(team.sam.person, "phone", Grant())
    with TestClient(site(services), LOCAL_URL, follow_redirects=False) as http:
        Person(http, password=PASSWORD).sign_in()
        passkey_device(services).add(http)
        Device().assertion(http)  # It leaves a challenge open.
    linked = Identity(
        id=new_id(),
        user_id=owner.user_id,
        name=services.core.cleaner.clean("owner@example.test"),
        issuer="https://id.example.test",
        subject_hash=digest("owner"),
        created=services.core.clock(),
    )
    with services.core.db.write() as tx:
        methods.insert(tx, linked)


def _fill_imports(services, client):
    owner = services.clients.person()
    services.recorder.add(owner, [chat("gone", "Forget this.", scope="gone")])
    services.forgetting.forget(owner, Selection(scope="gone"))
    services.recorder.add(
        owner, [chat("trip", "Where is the ferry? 渡轮", "At pier 4.", title="Trip", source="app")]
    )
    services.saved_memories.add(owner, [SavedMemory(Draft(content="Has a dog."), "app")])
    (rules := services.core.settings.home / "AGENTS.md").write_text("# Never\n- Commit to main\n")
    services.importer.run(owner, read_source(rules), path=rules)
    for city in ("Oslo", "Lisbon"):  # The second is guessed to replace the first.
        _call(services, client, "remember", content=f"I live in {city}.")


def _write(target):
    with tempfile.TemporaryDirectory() as home, open_services(Settings(home=home), clock=Clock()) as services:
        _fill(services)
        with services.core.db.read() as tx:
            unused = [table for table in tx.tables() if not tx.value(f"SELECT count(*) FROM {table}")]
        assert not unused, f"Make _fill use these too: {unused}"
        services.core.db.backup(copy := Path(home) / "copy.db")
        store, export, facts = copy.read_bytes(), exported(services), surface()
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    (target / "memory.db.gz").write_bytes(gzip.compress(store, mtime=0))
    (target / "export.jsonl").write_text(export, encoding="utf-8")
    (target / "migrations.json").write_text(json.dumps(migration_digests(), indent=2) + "\n")
    (target / "surface.txt").write_text("\n".join(sorted(facts)) + "\n")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.compatibility.specimen", description=__doc__)
    parser.add_argument("--replace", action="store_true")
    if not parser.parse_args().replace and (FOLDER / __version__).exists():
        parser.error(f"{__version__} is pinned already. If it has been released, raise the version first.")
    _write(FOLDER / __version__)


if __name__ == "__main__":
    main()
