"""Targets for what arrives over HTTP, and for the names of shared scopes."""

import json
from itertools import count

from starlette.testclient import TestClient

from gateway.web.site import site
from tests.support.fuzzing.mutation import VALUES, mutated
from tests.support.fuzzing.targets import Targets
from tests.support.sharing import HERON, SHARED, Team
from tests.support.slots import Caller, route_slots

_WORDS = ("projects/heron", SHARED, "2026-03-14", "Europe/Lisbon", "12", "guest", "/memories?q=a", "0" * 26)
_AREAS = {
    "rest": ("/api/",),
    "account_forms": ("/signin", "/account", "/users", "/sharing"),
    "bulk_forms": ("/bulk", "/scopes", "/activity", "/inbox", "/conversations", "/transfer"),
}


def visitor(services):
    """An HTTP client for the site in this process. Each request has a new address, so no throttle hides a route."""
    application, numbers = site(services), count()

    async def from_anywhere(scope, receive, send):
        await application(scope | {"client": (f"2001:db8:{next(numbers) % 65536:x}::1", 1)}, receive, send)

    return TestClient(from_anywhere, services.core.address.public_url, follow_redirects=False)


class Requests(Targets):
    """Puts one odd value in a request that otherwise works. OAuth has a target of its own."""

    NAMES = (*_AREAS, "pages")
    INPUTS_IN_A_TEST = 15

    def __init__(self, services, folder):
        super().__init__(services, folder)
        self._sender = Caller(services, self.enter_context(visitor(services)))
        self._slots = {str(slot): slot for slot in route_slots(services) if slot.place}

    def rest(self, rng):
        return self._request(rng, lambda path: path.startswith(_AREAS["rest"]))

    def account_forms(self, rng):
        return self._request(rng, lambda path: path.startswith(_AREAS["account_forms"]))

    def bulk_forms(self, rng):
        return self._request(rng, lambda path: path.startswith(_AREAS["bulk_forms"]))

    def pages(self, rng):
        elsewhere = ("/oauth", *(prefix for area in _AREAS.values() for prefix in area))
        return self._request(rng, lambda path: not path.startswith(elsewhere))

    def _request(self, rng, is_wanted):
        def check(given):
            response = self._sender.send(self._slots[given[0]], given[1])
            assert response.status_code < 500 and "failed unexpectedly" not in response.text

        name = rng.choice([name for name, slot in self._slots.items() if is_wanted(slot.request["path"])])
        return [name, rng.choice((rng.choice(VALUES), mutated(rng, rng.choice(_WORDS))))], check


class Sharing(Targets):
    NAMES = ("shared_scopes",)
    INPUTS_IN_A_TEST = 15

    def __init__(self, services, folder):
        super().__init__(services, folder)
        self._team = Team(services, "sam")
        self._team.share()
        self._private = {
            self._team.owner.remember("The quokka is private.", scope)
            for scope in ("global", "projects", f"{HERON}-not", HERON[:-1])
        }

    def shared_scopes(self, rng):
        """However a member spells a scope, it reads and writes nothing of the owner's outside the share."""

        def check(scope):
            sam = self._team.sam.principal
            for tool in ("recall", "get_context", "list_scopes", "review"):
                assert "quokka" not in self._call(tool, {"scope": scope}, sam)
            self._call("remember", {"content": json.dumps(scope), "scope": scope}, sam)
            scopes = self._services.reader.scopes(self._owner).items()
            assert sum(size for name, size in scopes if not f"{name}/".startswith(f"{HERON}/")) == len(
                self._private
            )

        return mutated(
            rng, rng.choice((SHARED, f"{SHARED}/../a", "shared:owner/projects", "shared:owner"))
        ), check
