"""Votes, use and fading, as they show in rank."""

from contextlib import contextmanager

import pytest

from gateway.domain.errors import Unavailable


def test_a_few_bad_votes_lower_rank_and_good_ones_restore_it(call, me, keep):
    best, other = keep("Deploy with the script."), keep("Deploy with the script from the old wiki.")
    assert call(me, "recall", query="deploy script").ids == [best, other]
    for _ in range(3):
        reply = call(me, "feedback", id=best, helpful=False)
    assert float(reply.blocks[0]["confidence"]) <= 0.3
    assert call(me, "recall", query="deploy script").ids == [other, best]
    for _ in range(5):
        call(me, "feedback", id=best, helpful="true")
    assert call(me, "recall", query="deploy script").ids == [best, other]


def test_only_a_client_that_may_change_a_memory_votes_on_it(call, principal, stranger, keep):
    id = keep("Deploy with the script.")
    for grant in ({"read_only": True}, {"review": True}, {"scopes": ("work",)}, {"of": stranger}):
        assert call(principal(**grant), "feedback", id=id, helpful=False).failed


def test_use_keeps_a_memory_fresh_and_disuse_never_hides_one(services, call, me, keep, clock):
    used, idle = keep("Backups are small."), keep("Backups are boring.")
    clock.advance(days=3000)
    call(me, "get", id=used)
    services.usage.flush()
    assert call(me, "recall", query="backups").ids == [used, idle]


def test_a_read_commits_nothing(services, call, me, keep, monkeypatch):
    id = keep("Ola keeps bees.")
    commits = []
    monkeypatch.setattr(services.core.db, "write", lambda **_: commits.append(1))
    assert call(me, "recall", query="bees").ids == call(me, "get", id=id).ids == [id]
    assert call(me, "get_context", task="bees").ids == [id]
    assert not commits


def test_counts_outlast_a_store_that_is_down(services, owner, call, me, keep, monkeypatch):
    @contextmanager
    def down(**_):
        raise Unavailable("The disk is full.")
        yield

    id = keep("Ola keeps bees.")
    call(me, "get", id=id)
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(services.core.db, "write", down)
        services.usage.flush()
    call(me, "get", id=id)
    services.usage.flush()
    assert services.reader.get(owner, id)[0].uses == 2
