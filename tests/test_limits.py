"""Each stated limit at its edge, and awkward values in every argument. tests/bench/abuse.py times them."""

import pytest
from starlette.testclient import TestClient

from gateway.accounts import passwords
from gateway.domain import limits
from gateway.web.site import site
from tests.support.slots import Caller, protocol_slots, route_slots, tool_slots

_EDGES = {
    "content": (
        limits.CONTENT_BYTES,
        "256 kB",
        lambda n: ("remember", {"content": "é" * (n // 2) + "a" * (n % 2)}),
    ),
    "title": (limits.TITLE_BYTES, "1 kB", lambda n: ("remember", {"content": "a", "title": "a" * n})),
    "scope": (limits.SCOPE_BYTES, "512 bytes", lambda n: ("remember", {"content": "a", "scope": "a" * n})),
    "tag": (limits.TAG_BYTES, "256 bytes", lambda n: ("remember", {"content": "a", "tags": ["a" * n]})),
    "tags": (limits.TAGS, "64", lambda n: ("remember", {"content": "a", "tags": [*map(str, range(n))]})),
    "metadata": (
        *(limits.METADATA_BYTES, "8 kB"),
        lambda n: ("remember", {"content": "a", "metadata": {"k": "a" * (n - len('{"k":""}'))}}),
    ),
    "query": (limits.QUERY_BYTES, "4 kB", lambda n: ("recall", {"query": "a" * n})),
    "facts": (limits.FACTS, "100", lambda n: ("absorb", {"facts": [f"Fact {one}." for one in range(n)]})),
    "results": (limits.RESULTS, "100", lambda n: ("recall", {"limit": n})),
}
_AWKWARD = {
    "a null and half a character": "a\0\ud800",
    "a huge number": 10**400,
    "a negative number": -(2**63) - 1,
    "many digits": "9" * 5000,
    "a digit that is no number": "²",
    "the first day": "0001-01-01",
    "the last moment": "9999-12-31T23:59:59.999999Z",
    "a long text": "a " * 10_000,
    "a nested list": [[{}]],
}


@pytest.mark.parametrize("name", _EDGES)
def test_a_limit_lets_its_own_size_in_and_names_itself_past_that(call, owner, name):
    limit, stated, make = _EDGES[name]
    at, past = (call(owner, tool, **arguments) for tool, arguments in (make(limit), make(limit + 1)))
    assert not at.failed, at.text[:200]
    assert (past.failed, stated in past) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("database_url", [None])
def test_no_value_in_any_argument_makes_the_gateway_fail(open_with, monkeypatch):
    """To save time, a slot takes only some of the values, and its neighbours the others."""
    monkeypatch.setattr(passwords, "_MEMORY_KIB", 8)
    failures = set()
    with (
        open_with(rate_limit=0) as services,
        TestClient(site(services), services.core.address.public_url, False, follow_redirects=False) as http,
    ):
        caller = Caller(services, http)
        slots = [one for one in [*tool_slots(), *protocol_slots(), *route_slots(services)] if one.place]
        for number, slot in enumerate(slots):
            step = 2 if "json" in slot.request else len(_AWKWARD)
            for name in list(_AWKWARD)[number % step :: step]:
                response = caller.send(slot, _AWKWARD[name])
                if response.status_code >= 500 or "failed unexpectedly" in response.text:
                    failures.add(f"{slot}: {name}")
    assert not failures, "\n".join(sorted(failures))
