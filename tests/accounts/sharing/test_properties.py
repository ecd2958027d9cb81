"""Seeded walks against a plain model, and then every tool, route and page against what the model hides."""

import re
from collections import Counter
from operator import attrgetter

import pytest
from starlette.routing import Route

from gateway.mcp.catalog import TOOLS
from gateway.mcp.tool import Effect
from gateway.memories.queries import Follow, Query
from gateway.memories.sql import replacements
from tests.support.access import MARK, SCOPE, Private
from tests.support.sharing import Assistant, signed_in
from tests.support.sharing_model import Walk

# The private scope's code, chat, proposal and session, which read much as its memories do.
_FORM_NONCE = re.compile(r'name="once" value="[^"]*"')
_UNSHARED = re.compile(rf"{MARK}(_server|\(| 8080| proposal| staging server port(?! is| needs))")
_NOT_PROBED = ("/mcp", "/signin", "/signout", "/oauth", "/.well-known")


def routes(http, *, api):
    every = [
        one for one in http.app.routes if isinstance(one, Route) and not one.path.startswith(_NOT_PROBED)
    ]
    return [route for route in every if route.path.startswith("/api") == api]


def bearer(client):
    return {"Authorization": f"Bearer {client.token}"}


def assert_agrees(walk, client):
    """A listing, a keyword search and the counts all show just what the model does."""
    readable = [note for note in walk.notes if walk.reads(client, note)]
    expected = {
        note.id: (
            note.place(client.user),
            note.status,
            None if note.owner == note.by.user == client.user else note.by.user,
            client.user in note.pins,
        )
        for note in readable
    }
    principal, reader = client.principal, walk.services.reader
    for text in (None, "staging"):
        found = reader.recall(principal, Query(text=text, follow=Follow.ALL, limit=100)).memories
        assert {one.id: (one.scope, one.status, one.author, one.pinned) for one in found} == expected
    counts = Counter(note.place(client.user) for note in readable if note.status == "active")
    assert +Counter(reader.scopes(principal)) == counts


@pytest.mark.parametrize("seed", [1, 2])
def test_the_store_agrees_with_the_model_at_every_step(team, seed):
    walk = Walk(team, seed)
    for number in range(220):
        walk.step()
        assert_agrees(walk, walk.clients[number % len(walk.clients)])
    for step in ("remember", "update", "link", "pin"):
        assert {(step, True), (step, False)} <= walk.outcomes
    assert any(note.by.user != note.owner for note in walk.notes)


class Aimed(Private):
    """The access test's requests, aimed at a few of a walk's notes and shares."""

    def __init__(self, private, ids, scopes, share_ids):
        vars(self).update(vars(private))
        self.memory, self.older, self.pending, self.trashed = ids
        self.scopes, self.share_ids = scopes, share_ids

    @property
    def ids(self):
        return [self.memory, self.older, self.pending, self.trashed, *self.share_ids]

    @property
    def samples(self):
        return super().samples | {"scope": self.scopes, "query": ["staging server port", "zqbcd"]}


@pytest.mark.slow
def test_no_tool_route_or_page_reaches_what_the_model_hides(services, team, call, http, visit):
    walk = Walk(team, 3)
    for _ in range(150):
        walk.step()
    private, client = Private(services, call), walk.clients[2]
    others = [share.id for share in services.shares.given(team.owner.person) if share.member != client.user]
    for in_person in (False, True):
        hidden = walk.hidden(client, in_person=in_person)
        shared = [note for note in walk.notes if note.owner != client.user and note not in hidden]
        fixed = [
            note
            for note in shared
            if note.approved
            and "writer" not in walk.roles(client, note.owner, note.scope, in_person=in_person)
        ]
        active = [[note for note in notes if note.status == "active"] for notes in (shared, hidden, fixed)]
        assert all(active)
        targets = [active[0][0], active[1][0], active[2][-1], hidden[-1]]
        aimed = Aimed(
            private,
            [note.id for note in targets],
            ["shared:owner/work/heron", "shared:owner", "work"],
            others[:1],
        )
        if in_person:
            browser, headers, probes = (
                signed_in(services, visit, client.user),
                {},
                aimed.visits(routes(http, api=False)),
            )
        else:
            browser, headers, probes = (
                http,
                bearer(client),
                [*aimed.calls(), *aimed.visits(routes(http, api=True))],
            )
        before, shown = rows_of(services, hidden + fixed), set()
        for probe in probes:
            response = probe.send(browser, **headers)
            text, asked = response.text, f"{probe.path} {probe.options}"
            assert response.status_code < 500, probe
            assert "failed unexpectedly" not in text, probe
            assert MARK not in text.lower(), probe
            assert not [
                one for one in hidden if one.word in text or (one.id in text and one.id not in asked)
            ], probe
            if any(note.word in text for note in shared):
                shown.add(probe.name)
        assert rows_of(services, hidden + fixed) == before
        expected = (
            {"GET /memories", "GET /memories/{id}"} if in_person else {"recall", "get", "GET /api/memories"}
        )
        assert expected <= shown


def rows_of(services, notes):
    with services.core.db.read() as tx:
        return [tx.row("SELECT * FROM memories WHERE id = ?", [note.id]) for note in notes]


@pytest.mark.slow
def test_sharing_a_scope_shares_its_memories_and_nothing_else_there(services, team, call, http, visit):
    """Not its sessions, conversations, code, proposals or suggestions. And a reader changes none of it."""
    private = Private(services, call)
    team.share(role="reader", scope=SCOPE, project=SCOPE)
    shared = [private.memory, private.older, private.todo, private.trashed, private.guide]
    hidden = [id for id in private.ids if id not in (*shared, private.credential.client.id)]
    aimed = Aimed(
        private,
        [private.memory, private.older, private.pending, private.trashed],
        [f"shared:owner/{SCOPE}", SCOPE],
        hidden,
    )
    before = private.rows()
    browser = signed_in(services, visit, "sam")
    for sender, headers, probes in (
        (http, bearer(team.sam), [*aimed.calls(), *aimed.visits(routes(http, api=True))]),
        (
            browser,
            {},
            [probe for probe in aimed.visits(routes(http, api=False)) if "/account" not in probe.path],
        ),
    ):
        for probe in probes:
            text = probe.send(sender, **headers).text
            assert not [id for id in hidden if id in text and id not in f"{probe.path} {probe.options}"], (
                probe
            )
            assert not _UNSHARED.search(text), probe
    assert before - private.rows() <= {
        row for row in before if row.startswith(("clients ", "meta ", "users "))
    }


@pytest.mark.slow
def test_what_others_do_in_private_changes_nothing_that_a_member_sees(
    services, team, call, http, visit, monkeypatch
):
    """The same requests get the same bytes, so nothing shows in a count, an order, a score or an error."""
    name, owner, kim = f"shared:owner/{SCOPE}", team.owner, team.kim
    private = Private(services, call)
    for member in ("sam", "kim"):
        team.share(member, scope=SCOPE)
    ids = [owner.remember(f"The staging server {word} is ready.", SCOPE) for word in ("port", "disk", "fan")]
    team.sam.remember("My own staging server port is 22.")
    services.linker.step()
    writes = {one for one, tool in TOOLS.items() if tool.effect is not Effect.READ}
    aimed = Aimed(private, [*ids, private.memory], [name, "shared:owner/other"], [])
    browser = signed_in(services, visit, "sam")

    def seen():
        with monkeypatch.context() as patch:  # Or sam's own reads would move what sam sees.
            for bookkeeping in ("usage.note", "usage.show", "tracker.note", "authenticator._seen.add"):
                *path, method = bookkeeping.split(".")
                patch.setattr(attrgetter(".".join(path))(services), method, lambda *_, **__: None)
            patch.setattr(services.savings, "delivered", lambda *_: "delivery")
            team.flush()
            calls = [probe for probe in aimed.calls() if probe.name not in writes]
            api, pages = (
                [one for one in aimed.visits(routes(http, api=api)) if one.method == "GET"]
                for api in (True, False)
            )
            return {
                f"{probe.name} {probe.path} {probe.options}": _FORM_NONCE.sub(
                    "", probe.send(sender, **headers).text
                )
                for sender, headers, probes in ((http, bearer(team.sam), calls + api), (browser, {}, pages))
                for probe in probes
            }

    before = seen()
    for other, scope in ((owner, "other"), (kim, SCOPE), (owner, f"{SCOPE}-not")):
        aside = other.remember("The staging server port is 1, says zqbcde.", scope, tags=["aside"])
        other.remember("The staging server disk is not ready.", scope)
        other("relate", id=aside, target=ids[0], type="contradicts")
        with services.core.db.write() as tx:  # As the embedding model would, were it on.
            replacements.add(tx, [replacements.Replacement(ids[1], aside, 0.99)])
        other("feedback", id=ids[1], helpful=True)
        other("feedback", id=ids[0], helpful=False)
        other("session_start", task="staging server port", scope=scope)
        other("session_attempt", approach="staging server port", outcome="rejected")
        other("get", id=ids[2])
        services.curation.pin(other.person, ids[2])
    Assistant(services, "owner", "new", review=True)(
        "update", id=ids[0], content="The staging server is gone."
    )
    team.flush()
    after = seen()
    assert {probe: (before[probe], text) for probe, text in after.items() if text != before[probe]} == {}
    assert sum(ids[0] in text for text in after.values()) > 20
