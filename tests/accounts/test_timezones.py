from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from gateway.domain.errors import Denied, Invalid
from gateway.domain.principal import Grant
from gateway.domain.times import parse_time
from gateway.settings import load_settings
from tests.support.desk import Desk

PACIFIC = ZoneInfo("America/Los_Angeles")


@pytest.fixture
def in_california(services, owner):
    services.timezones.choose(owner, "america/los angeles")
    token = services.clients.add(owner, "phone", Grant()).token
    return services.authenticator.authenticate(token, "127.0.0.1")


def test_a_user_has_the_default_zone_until_they_choose_one(open_with, stranger):
    with open_with(timezone="Asia/Tokyo") as services:
        assert services.clients.person().zone == ZoneInfo("Asia/Tokyo")
        services.timezones.choose(services.clients.person(), "UTC")
        assert services.clients.person().zone == UTC
        assert services.clients.person("stranger").zone == ZoneInfo("Asia/Tokyo")
        assert services.timezones.choose(services.clients.person(), None) == "Asia/Tokyo"


def test_a_client_has_its_user_s_zone_and_cannot_change_it(services, in_california):
    assert in_california.zone == PACIFIC
    with pytest.raises(Denied):
        services.timezones.choose(in_california, "UTC")


@pytest.mark.parametrize(
    ("name", "offered"),
    [("Berlin", "Europe/Berlin"), ("Asia/Tokio", "Asia/Tokyo"), ("../etc", "Europe/Lisbon")],
)
def test_a_name_that_is_no_zone_is_refused_with_the_nearest(name, offered):
    with pytest.raises(Invalid, match=f"TIMEZONE is not valid.*such as {offered}"):
        load_settings({"MEMORY_GATEWAY_TIMEZONE": name})


@pytest.mark.parametrize(
    ("text", "end", "expected"),
    [
        ("2026-06-01", False, "2026-06-01T07:00Z"),
        ("2026-03-08", True, "2026-03-09T06:59:59.999999Z"),  # A day of 23 hours.
        ("2028-02", True, "2028-03-01T07:59:59.999999Z"),
        ("2026", True, "2027-01-01T07:59:59.999999Z"),
        ("2026-06-01T12:00", True, "2026-06-01T19:00Z"),
        ("2026-06-01T12:00+02:00", False, "2026-06-01T10:00Z"),
    ],
)
def test_a_time_with_no_offset_is_in_the_user_s_zone(text, end, expected):
    assert parse_time(text, PACIFIC, end=end) == datetime.fromisoformat(expected)


def test_an_evening_is_found_and_shown_under_its_own_date(call, in_california):
    first = call(
        in_california, "remember", content="Dinner with Ana", occurred_at="2026-06-01T19:30:00-07:00"
    )
    call(in_california, "remember", content="Dinner with Bo", occurred_at="2026-05-31T19:30:00-07:00")
    found = call(in_california, "recall", query="dinner on 1 June 2026")
    assert found.id == first.id
    assert 'occurred_at="2026-06-01"' in found.text
    assert call(in_california, "recall", after="2026-06-01", before="2026-06-02").ids == [first.id]


def test_as_of_today_s_date_holds_what_was_written_today(call, in_california, clock):
    stored = call(in_california, "remember", content="The boiler was serviced.")
    today = clock().astimezone(PACIFIC).date().isoformat()
    assert call(in_california, "recall", query="boiler", as_of=today).ids == [stored.id]


def test_the_command_sets_the_zone_that_other_commands_use(tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    assert desk.run("timezone").stdout == "UTC (the default)\n"
    assert desk.run("timezone", "asia/tokyo").stdout == "Asia/Tokyo\n"
    stored = desk.json("remember", "Moved in.", "--occurred-at", "2026-06-01")
    assert stored["occurred_at"] == "2026-05-31T15:00:00Z"
    assert desk.run("timezone", "default").stdout == "UTC (the default)\n"
