import pytest

from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Grant
from tests.support.oauth import PASSWORD


def test_a_name_is_one_word_in_any_script_and_case(services):
    assert [services.users.add(name).name for name in (" Guest ", "İpek", "अतिथि", "a@example.test")] == [
        "guest",
        "ipek",
        "अतिथि",
        "a@example.test",
    ]
    for name in ("GUEST", "", "two words", "-flag", "a\0b", "<b>", "n" * 65):
        with pytest.raises(Invalid):
            services.users.add(name)


def test_a_short_password_adds_no_user(services):
    with pytest.raises(Invalid, match="8 to"):
        services.users.add("guest", "short")
    with pytest.raises(NotFound):
        services.users.named("guest")


def test_removing_a_user_takes_all_that_is_theirs_and_nothing_else(services, owner, call):
    kept = call(owner, "remember", content="The kestrel nests in May.").id
    user = services.users.add("guest")
    credential = services.clients.add(services.clients.person("guest"), "laptop", Grant())
    guest = credential.client.principal()
    first = call(guest, "remember", content="The marmot wakes in May.", tags=["marmot"]).id
    call(guest, "update", id=first, tags=["marmots"])
    call(guest, "guide_distill", id=first, guide="Marmots")
    call(guest, "session_attempt", approach="Wake the marmot", outcome="rejected")
    call(guest, "recall", query="marmot")
    services.signin.link(user.id)
    account = services.users.named("guest")
    assert (account.memories, account.clients) == (2, 1)
    services.users.remove("guest")
    for job in services.jobs():
        job.run()
    assert services.authenticator.authenticate(credential.token, "") is None
    assert call(owner, "recall", query="May").ids == [kept]
    with services.core.db.read() as tx:
        tables = [name for name in tx.tables() if not name.startswith(("memory_words", "sqlite_"))]
        assert [name for name in tables if "marmot" in str(tx.rows(f"SELECT * FROM {name}")).lower()] == []
    assert services.core.db.problems() == []


def test_the_owner_cannot_be_removed(services):
    with pytest.raises(Invalid, match="cannot be removed"):
        services.users.remove("Owner")


def test_a_password_signs_in_only_its_own_user(services):
    services.users.add("guest", PASSWORD)
    session, principal = services.signin.person(
        services.signin.with_password(services.signin.attempt("guest", ""), PASSWORD)
    )
    assert (session.user.name, principal.user_id, principal.person) == ("guest", session.user.id, True)
