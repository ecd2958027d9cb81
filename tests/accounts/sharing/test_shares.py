"""Offering, accepting and ending a share, and which clients see it."""

import pytest

from gateway.accounts.sharing.records import Preferences
from gateway.domain import limits
from gateway.domain.errors import Denied, Invalid, NotFound
from gateway.domain.scopes import parse_scope
from gateway.domain.sharing import Role
from tests.support.sharing import HERON, SHARED, Assistant


def sees(assistant):
    return sorted(assistant("recall").bodies)


def test_nothing_reaches_a_member_before_they_accept_or_after_they_go(services, team):
    shares, owner, sam = services.shares, team.owner, team.sam
    owner.remember("Heron uses Postgres.", f"{HERON}/db")
    for end in (lambda: shares.leave(sam.person, SHARED), lambda: shares.remove(owner.person, HERON, "sam")):
        shares.offer(owner.person, HERON, "Sam ")
        assert sees(sam) == []
        shares.accept(sam.person, "owner/Projects/Heron/")
        assert sam("recall", query="postgres").bodies == ["Heron uses Postgres."]
        end()
        assert sam("recall", query="postgres").bodies == []
        with pytest.raises(NotFound):
            shares.accept(sam.person, SHARED)


def test_a_scope_limited_client_sees_a_share_only_by_name(services, team):
    team.owner.remember("top", HERON)
    team.owner.remember("below", f"{HERON}/db")
    alike = Assistant(services, "sam", "alike", scopes=(HERON,))
    named = Assistant(services, "sam", "named", scopes=(f"{SHARED}/db",))
    team.share()
    assert [sees(one) for one in (team.sam, alike, named)] == [["below", "top"], [], ["below"]]
    team.share(client_ids=[alike.id])
    assert [sees(one) for one in (team.sam, alike, named)] == [[], ["below", "top"], ["below"]]


def test_an_empty_share_is_listed(team):
    team.share()
    assert team.sam("list_scopes").bodies == [f"{SHARED}: 0"]


def test_overlapping_shares_add_up(team):
    team.share(role="reader", scope="projects")
    team.share(role="writer")
    assert not team.sam("remember", content="Here.", scope=SHARED).failed
    assert "reading only" in team.sam("remember", content="There.", scope="shared:owner/projects/egret")


def test_the_owner_does_not_learn_a_members_preferences(services, team):
    team.share(client_ids=[team.sam.id], project="projects/sams-secret")
    [share] = services.shares.given(team.owner.person)
    assert (share.client_ids, share.project) == (None, None)
    services.shares.offer(team.owner.person, HERON, "sam", Role.READER)
    assert services.shares.received(team.sam.person)[0].project == "projects/sams-secret"


@pytest.mark.parametrize(
    ("scope", "member", "error", "words"),
    [
        ("Global", "sam", Invalid, "global cannot be shared"),
        ("shared:kim/notes", "sam", Invalid, "Only its owner"),
        (HERON, "owner", Invalid, "your own name"),
        (HERON, "nobody", NotFound, "no such user"),
        ("//", "sam", Invalid, "letter or digit"),
    ],
)
def test_a_bad_offer_is_refused(services, team, scope, member, error, words):
    with pytest.raises(error, match=words):
        services.shares.offer(team.owner.person, scope, member)


def test_bad_preferences_leave_the_offer_open(services, team):
    services.shares.offer(team.owner.person, HERON, "sam")
    for preferences in (Preferences([team.owner.id]), Preferences(project=SHARED)):
        with pytest.raises((Invalid, NotFound)):
            services.shares.accept(team.sam.person, SHARED, preferences)
    assert team.sam.principal.shares == ()


def test_a_client_can_neither_offer_nor_accept(services, team):
    with pytest.raises(Denied):
        services.shares.offer(team.owner.principal, HERON, "sam")
    services.shares.offer(team.owner.person, HERON, "sam")
    with pytest.raises(Denied):
        services.shares.accept(team.sam.principal, SHARED)


def test_shares_are_limited_and_a_search_works_at_the_limit(services, team):
    for number in range(limits.SHARES):
        team.share(scope=f"projects/p{number}")
    team.owner.remember("The last one.", f"projects/p{limits.SHARES - 1}")
    assert team.sam("recall", query="last", scope="shared:owner").bodies == ["The last one."]
    with pytest.raises(Invalid, match="may offer"):
        team.share(scope="projects/more")


@pytest.mark.parametrize("name", ["ann.lee+x@example.org", "o_1-", "zoë", "token"])
def test_any_user_name_works_in_a_shared_name(services, team, name):
    services.users.add(name)
    team.share(owner=name)
    scope = f"shared:{name}/{HERON}"
    assert team.sam("remember", content="Hello.", scope=scope.upper()).blocks[0]["scope"] == scope


def test_only_the_prefix_keeps_its_colon():
    assert parse_scope(" Shared:Sam/A:B") == "shared:sam/a-b"
    assert parse_scope("x/shared:sam") == "x/shared-sam"
    with pytest.raises(Invalid, match="shared:OWNER/SCOPE"):
        parse_scope("shared:/a")
