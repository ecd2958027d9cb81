"""Writes a small store that uses every table, and its export: `python -m tests.compatibility.specimen NAME`.

Run it for a release that adds a migration or changes the export. Never rewrite a released specimen.
"""

import gzip
import json
import sys
import tempfile
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from starlette.testclient import TestClient

from gateway.app import open_services
from gateway.db import schema
from gateway.domain.principal import Grant
from gateway.domain.records import new_id
from gateway.mcp.calls import call_tool
from gateway.settings import Settings
from gateway.style import sql as style_sql
from gateway.style.runs import Run, RunStatus
from gateway.transfer import jsonl
from gateway.web.site import site
from tests.support.access import Private
from tests.support.clock import Clock
from tests.support.oauth import App, Person
from tests.support.replies import Reply
from tests.support.secrets import github_token

FOLDER = Path(__file__).with_name("released")
TOKEN = "mgw_" + sha256(b"specimen token").hexdigest()[:43]
PASSWORD = sha256(b"specimen password").hexdigest()[:20]


def migration_digests():
    return {
        path.name: sha256(path.read_text().encode()).hexdigest()
        for path in sorted(schema.FOLDER.glob("*.sql"))
    }


def exported(services):
    return "".join(jsonl.write(services.exporter.bundle(services.clients.person())))


def _fill(services):
    def call(principal, tool, **arguments):
        reply = Reply.of(call_tool(services, principal, tool, arguments))
        assert not reply.failed, reply.text
        return reply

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
    services.search.reindex(lambda *progress: None)
    services.enrichment.step()
    with services.core.db.write() as tx:
        run = Run(new_id(), services.core.clock(), RunStatus.PROMOTED, "a/model", 1, 1, 1, 2.0, 1.5, "cpu")
        style_sql.save_run(tx, owner.user_id, run)
        style_sql.save_adapter(tx, owner.user_id, run, {"adapter_model.safetensors": bytes(range(8))})
    for job in jobs:
        if job.flushes:
            job.run()


def _write(target):
    with tempfile.TemporaryDirectory() as home, open_services(Settings(home=home), clock=Clock()) as services:
        _fill(services)
        with services.core.db.read() as tx:
            unused = [table for table in tx.tables() if not tx.value(f"SELECT count(*) FROM {table}")]
        assert not unused, f"Make _fill use these too: {unused}"
        services.core.db.backup(copy := Path(home) / "copy.db")
        target.mkdir(parents=True)
        (target / "memory.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
        (target / "export.jsonl").write_text(exported(services), encoding="utf-8")
        (target / "migrations.json").write_text(json.dumps(migration_digests(), indent=2) + "\n")


if __name__ == "__main__":
    _write(FOLDER / sys.argv[1])
