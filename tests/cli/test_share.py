import pytest

from tests.support.sharing import HERON, SHARED

pytestmark = pytest.mark.slow


def test_a_share_from_offer_to_end(gateway):
    sam = ("--user", "sam")
    gateway.run("user", "add", "sam", "--no-password")
    gateway.add_client("heron", "--scope", HERON)
    laptop, phone = (gateway.add_client(name, *sam)["token"] for name in ("laptop", "phone"))
    gateway.run("remember", "Heron uses Postgres.", "--scope", HERON)

    offered = gateway.run("share", "add", "Projects/Heron", "--with", "sam", "--role", "writer")
    assert offered.stdout == f"Offered {HERON} to sam, as a writer.\n"
    assert f"share accept {SHARED} --user sam" in offered.stderr
    assert "with no scope goes there too: heron" in offered.stderr
    assert "only an offer" in gateway.run("share", "set", SHARED, "--untie", *sam, check=False).stderr

    accepted = gateway.json("share", "accept", SHARED, "--client", "phone", "--tie", "work", *sam)
    assert (accepted["clients"], accepted["tied_to"]) == (["phone"], "work")
    assert [len(gateway.call(token, "recall").ids) for token in (laptop, phone)] == [0, 1]
    assert "laptop, phone" in gateway.run("share", "set", SHARED, "--default-clients", *sam).stdout
    assert "owner/cli" in gateway.run("recall", "postgres", *sam).stdout
    assert "work" in gateway.run("share", "list", *sam).stdout
    assert [(one["scope"], one["member"], one["state"]) for one in gateway.json("share", "list")] == [
        (HERON, "sam", "accepted")
    ]

    gateway.run("share", "remove", HERON, "--with", "sam")
    assert gateway.call(phone, "recall").ids == []
    assert "no such share" in gateway.run("share", "leave", SHARED, *sam, check=False).stderr
    gateway.run("share", "add", HERON, "--with", "sam")
    assert gateway.run("share", "decline", SHARED, *sam).stdout == f"Declined {SHARED}.\n"
