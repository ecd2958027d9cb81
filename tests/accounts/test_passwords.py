import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.accounts import passwords
from gateway.accounts.passwords import hash_password, verify_password
from gateway.domain.errors import Invalid, Throttled
from tests.support.programs import wait_for


def test_a_password_is_kept_as_argon2id_and_verifies_in_either_unicode_form():
    stored = hash_password("café au lait")
    assert stored.startswith("$argon2id$")
    assert verify_password(unicodedata.normalize("NFD", "café au lait"), stored)
    assert not verify_password("cafe au lait", stored)


def test_nothing_verifies_against_no_password():
    assert not verify_password("", None)


@pytest.mark.parametrize("password", ["", "short", "x" * 1025])
def test_a_password_of_the_wrong_length_is_refused(password):
    with pytest.raises(Invalid, match="8 to 1,024 characters"):
        hash_password(password)


def test_a_burst_of_sign_ins_holds_only_a_few_threads(monkeypatch):
    """Both places to hash are taken, so ten wait and the rest are turned away at once."""
    monkeypatch.setattr(passwords, "_MEMORY_KIB", 8)
    with ThreadPoolExecutor(12) as pool, passwords._hashing, passwords._hashing:
        checks = [pool.submit(verify_password, "guess", None) for _ in range(12)]
        wait_for(lambda: sum(check.done() for check in checks) == 2, "two refusals", 20)
        assert [type(check.exception()) for check in checks if check.done()] == [Throttled] * 2
