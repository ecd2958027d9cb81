import secrets
import shutil

import pytest

from gateway.accounts.sql import credentials
from gateway.app import open_services
from gateway.domain.errors import Denied, Invalid, NotFound
from gateway.domain.records import Draft
from gateway.domain.times import system_clock
from gateway.memories.editing import Edit
from gateway.memories.purge import Purger
from gateway.replication.restore import Restorer
from tests.support.traces import files_holding, holding


@pytest.fixture
def word():
    """Text that no stemmer changes, and that no file holds by chance."""
    return "zq" + "".join(secrets.choice("bcdfgkmpv") for _ in range(9)) + "x"


def remember(services, person, content, **fields):
    return services.memories.remember(person, Draft(content=content, **fields)).memory.id


def remaining(services):
    with services.core.db.read() as tx:
        return tx.column("SELECT content FROM memories ORDER BY seq")


def test_a_purge_leaves_no_trace_in_any_file(services, owner, call, word):
    remember(services, owner, "The lighthouse is white")
    fields = {"title": word, "tags": (word,), "metadata": {"key": word}, "scope": f"projects/{word}"}
    first = remember(services, owner, f"The door opens to {word}", **fields)
    second = services.memories.update(owner, first, Edit(content=f"The gate opens to {word}")).memory.id
    services.memories.update(owner, second, Edit(tags=("other",)))
    assert files_holding(word, services)
    purged = Purger(services.core).purge(owner, [second.lower()])
    assert set(purged.erased) == {first, second}
    assert files_holding(word, services) == []
    assert services.core.db.problems() == []
    assert call(owner, "recall", query="lighthouse").bodies == ["The lighthouse is white"]


def test_purging_an_old_version_keeps_and_names_the_current_one(services, owner):
    old = remember(services, owner, "With the mistake")
    new = services.memories.update(owner, old, Edit(content="Without it")).memory.id
    assert Purger(services.core).purge(owner, [old]).later_versions == [new]
    assert remaining(services) == ["Without it"]


def test_purging_the_trash_spares_everything_else(services, owner, stranger):
    remember(services, owner, "Active")
    old = remember(services, owner, "Its earlier version")
    services.memories.forget(owner, services.memories.update(owner, old, Edit(content="Trashed")).memory.id)
    services.memories.forget(stranger, remember(services, stranger, "In another's trash"))
    Purger(services.core).purge(owner, [], trash=True)
    assert remaining(services) == ["Active", "In another's trash"]


def test_one_wrong_request_erases_nothing(services, owner, stranger, principal):
    mine, theirs = remember(services, owner, "Mine"), remember(services, stranger, "Theirs")
    purger = Purger(services.core)
    for wrong in (theirs, "no\0such\udc80id"):
        with pytest.raises(NotFound):
            purger.purge(owner, [mine, wrong])
    with pytest.raises(Denied):
        purger.purge(principal(), [mine])
    with pytest.raises(Invalid, match="no replica"):
        purger.purge(owner, [mine], clean_replica=True)
    assert remaining(services) == ["Mine", "Theirs"]


@pytest.mark.parametrize("clean", [False, True])
def test_the_replica_follows_a_purge_and_keeps_its_history_unless_cleaned(
    machine, each_url, word, clean, request, tmp_path
):
    first = machine(url=each_url)
    settings, home = first.settings, first.settings.home
    with open_services(settings, notify=first.said.append) as services:
        owner = services.clients.person()
        remember(services, owner, "Kept")
        id = remember(services, owner, word)
    before = system_clock()
    with open_services(settings, alone="`purge`") as services:
        purged = Purger(services.core).purge(owner, [id], clean_replica=clean)
    assert (purged.replica_holds, purged.replica_problem) == (not clean, None)
    assert holding(word, home) == []
    if each_url.startswith("s3"):
        names = request.getfixturevalue("s3").keys(each_url)
    else:
        names = map(str, tmp_path.rglob("*.ltx"))
    assert any("/00000001/" in name for name in names) == (not clean)
    for _ in range(2):
        with open_services(settings, serving=True, notify=first.said.append) as services:
            assert remaining(services) == ["Kept"]
            assert holding(word, home) == []
        shutil.rmtree(home)
    if clean:
        with pytest.raises(Invalid, match="reaches back to"):
            Restorer(settings, system_clock, first.said.append, credentials).from_replica(at=before)


def test_a_purge_in_an_outage_erases_here_and_says_what_the_replica_holds(machine, tmp_path, word):
    first = machine()
    with open_services(first.settings, notify=first.said.append) as services:
        owner = services.clients.person()
        id = remember(services, owner, word)
        (tmp_path / "disk").rename(tmp_path / "away")
        purged = Purger(services.core).purge(owner, [id], clean_replica=True)
    assert (purged.replica_holds, "Cannot reach" in purged.replica_problem) == (True, True)
    assert holding(word, first.settings.home) == []
