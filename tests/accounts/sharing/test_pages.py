"""The sharing pages, over plain HTTP."""

import pytest

from tests.support.oauth import field
from tests.support.sharing import HERON, SHARED, signed_in


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def browsers(services, team, visit):
    return {user: signed_in(services, visit, user) for user in ("owner", "sam", "kim")}


def test_a_mistyped_offer_comes_back_with_what_was_typed(browsers):
    page = browsers["owner"].post("/sharing", data={"scope": HERON, "member": "<smn>", "role": "writer"})
    assert "no such user" in page.text
    assert (field(page, "scope"), field(page, "member")) == (HERON, "<smn>")


def test_each_page_is_for_one_side_of_one_share(services, team, browsers):
    share = team.share()
    for user, side in (("sam", "given"), ("kim", "given"), ("owner", "received"), ("kim", "received")):
        path = f"/sharing/{side}/{share.id}"
        actions = ("", "/remove", "/undo") if side == "given" else ("", "/leave")
        form = {"role": "reader", "since": "2020-01-01", "clients": "chosen"}
        answers = [browsers[user].get(path), *(browsers[user].post(path + one, data=form) for one in actions)]
        assert {answer.status_code for answer in answers} == {404}
    assert services.shares.received(team.sam.person) == [share]


def test_a_page_left_open_does_not_bring_a_member_back(services, team, browsers):
    path = f"/sharing/given/{team.share().id}"
    services.shares.leave(team.sam.person, SHARED)
    assert "ended meanwhile" in browsers["owner"].post(path, data={"role": "reader"}).text
    assert browsers["owner"].post(path, data={"role": "reader", "again": "1"}).status_code == 303
    assert [share.state for share in services.shares.given(team.owner.person)] == ["offered"]


def test_a_reader_is_offered_no_change_that_would_be_refused(team, browsers):
    team.share(role="reader")
    id = team.owner.remember("Uses Postgres.", HERON)
    page = browsers["sam"].get(f"/memories/{id}").text
    assert "owner/owners-laptop" in page
    assert [action for action in ("edit", "forget", "pin") if f"/memories/{id}/{action}" in page] == ["pin"]


def test_the_owner_undoes_and_removes_in_one_step(services, team, browsers):
    path = f"/sharing/given/{team.share().id}/undo"
    team.sam.remember("Ships Fridays.", SHARED)
    preview = browsers["owner"].get(path)
    assert "Will go to the trash" in preview.text
    done = browsers["owner"].post(
        path, data={"since": field(preview, "since"), "remove": "1"}, follow_redirects=True
    )
    assert "no longer a member" in done.text
    assert (team.owner("recall").ids, team.sam.principal.shares) == ([], ())
