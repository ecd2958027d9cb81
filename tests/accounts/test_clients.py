from datetime import timedelta

import pytest

from gateway.domain.errors import Denied, Invalid, NotFound, Throttled
from gateway.domain.principal import Grant
from tests.support.secrets import github_token


@pytest.fixture
def admit(services):
    return lambda token: services.authenticator.authenticate(token, "127.0.0.1")


@pytest.fixture
def laptop(services, owner):
    return services.clients.add(owner, "laptop", Grant())


def test_a_token_is_a_client_and_never_a_person(services, admit, laptop):
    principal = admit(laptop.token)
    assert (principal.name, principal.person) == ("laptop", False)
    with pytest.raises(Denied):
        services.clients.add(principal, "another", Grant())


def test_rotation_ends_the_old_token_after_its_grace(services, clock, owner, admit, laptop):
    second = services.clients.rotate(owner, "laptop", timedelta(hours=1))
    clock.advance(minutes=59)
    assert admit(laptop.token) == admit(second.token) != None  # noqa: E711
    clock.advance(minutes=1)
    assert admit(laptop.token) is None
    third = services.clients.rotate(owner, "laptop")
    assert admit(second.token) is None
    assert services.clients.credential(owner, "laptop").token == third.token


def test_revocation_ends_a_token_in_grace_too_and_frees_the_name(services, owner, admit, laptop):
    second = services.clients.rotate(owner, "laptop", timedelta(hours=1))
    services.clients.revoke(owner, "laptop")
    with pytest.raises(Invalid, match="revoked"):
        services.clients.rotate(owner, "laptop")
    third = services.clients.add(owner, "laptop", Grant())
    assert [bool(admit(one.token)) for one in (laptop, second, third)] == [False, False, True]


def test_limits_and_expiry_hold_from_the_next_request(services, clock, owner, admit, laptop):
    services.clients.change(
        owner, "laptop", read_only=True, scopes=["Work/"], expires=clock() + timedelta(days=1)
    )
    assert admit(laptop.token).grant == Grant(read_only=True, scopes=("work",))
    clock.advance(days=1)
    assert admit(laptop.token) is None
    services.clients.change(owner, "laptop", expires=None)
    assert admit(laptop.token)


def test_names_are_unique_for_each_user_and_hold_no_secret(services, owner, stranger, laptop):
    for name in ("laptop", "", "x" * 65, github_token()):
        with pytest.raises(Invalid):
            services.clients.add(owner, name, Grant())
    with pytest.raises(NotFound):
        services.clients.revoke(stranger, "laptop")
    assert services.clients.add(stranger, "laptop", Grant()).client.id != laptop.client.id


def test_the_store_holds_no_token_and_one_still_works_without_the_key_file(
    services, home, owner, admit, laptop
):
    assert not any(laptop.token.encode() in path.read_bytes() for path in home.glob("memory.db-wal"))
    services.core.home.key.unlink()
    assert admit(laptop.token)
    with pytest.raises(NotFound, match="rotate"):
        services.clients.credential(owner, "laptop")


def test_each_client_has_its_own_rate_limit(open_with, clock):
    with open_with(rate_limit=3) as services:
        busy, quiet = (services.clients.add(services.clients.person(), name, Grant()) for name in "ab")
        assert all(services.authenticator.authenticate(busy.token, "") for _ in range(3))
        with pytest.raises(Throttled) as refusal:
            services.authenticator.authenticate(busy.token, "")
        assert services.authenticator.authenticate(quiet.token, "")
        clock.advance(seconds=refusal.value.retry_after)
        assert services.authenticator.authenticate(busy.token, "")


def test_guessing_is_throttled_without_locking_out_the_same_address(services, owner, admit, laptop):
    ended = services.clients.add(owner, "old", Grant(), services.core.clock())
    assert not any(admit(f"mgw_{n}") for n in range(30))
    with pytest.raises(Throttled):
        admit("mgw_again")
    assert admit(laptop.token)
    assert admit(ended.token) is None


def test_last_use_is_stored_in_the_background(services, clock, owner, admit, laptop):
    admit(laptop.token)
    assert services.clients.named(owner, "laptop").last_used is None
    services.authenticator.flush()
    assert services.clients.named(owner, "laptop").last_used == clock()
