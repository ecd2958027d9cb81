import shutil

import pytest

from gateway.db import meta, schema
from gateway.domain.errors import Unavailable
from gateway.domain.records import Draft


def test_a_write_that_fails_changes_nothing(services):
    with pytest.raises(ZeroDivisionError), services.core.db.write() as tx:
        meta.put(tx, "half", "done")
        raise ZeroDivisionError
    with services.core.db.read() as tx:
        assert meta.get(tx, "half") is None


def test_a_lock_has_one_holder_among_processes(services, open_with):
    with open_with() as other:
        with services.core.db.lock("job") as first, other.core.db.lock("job") as second:
            assert (first, second) == (True, False)
        with other.core.db.lock("job") as later:
            assert later


def test_what_another_process_wrote_is_found_at_once(services, call, owner, open_with):
    assert call(owner, "recall", query="quince").ids == []
    with open_with() as other:
        id = other.memories.remember(owner, Draft(content="Quince jam needs lemon.")).memory.id
    assert call(owner, "recall", query="quince").ids == [id]


@pytest.mark.parametrize("database_url", [None])
def test_a_sound_store_is_not_called_damaged_after_its_word_index_has_merged(services, owner):
    for number in range(80):
        services.memories.remember(owner, Draft(content=f"Jar {number} holds quince jam."))
        if number % 20 == 0:
            assert services.core.db.problems() == []


@pytest.mark.parametrize("database_url", [None])
def test_a_full_disk_gives_an_error_and_a_store_that_still_opens(services, call, owner, open_with):
    kept = call(owner, "remember", content="Written in time.").id
    services.core.db.run("PRAGMA max_page_count = 1")
    refused = call(owner, "remember", content="Too late. " * 20_000)
    assert (refused.failed, "disk is full" in refused) == (True, True)
    assert call(owner, "recall").ids == [kept]
    with open_with() as reopened:
        assert reopened.core.db.problems() == []


@pytest.mark.parametrize("database_url", [None])
def test_an_upgrade_needs_the_home_to_itself_and_backs_up_first(open_with, home, tmp_path, monkeypatch):
    with open_with():
        later = shutil.copytree(schema.FOLDER, tmp_path / "migrations")
        (later / "9000_later.sql").write_text("CREATE TABLE later (id TEXT)")
        monkeypatch.setattr(schema, "FOLDER", later)
        with pytest.raises(Unavailable, match="to itself"), open_with():
            pass
    with open_with() as upgraded, upgraded.core.db.read() as tx:
        assert "later" in tx.tables()
    assert len(list(home.glob("backups/before-upgrade-9000-*.db"))) == 1
