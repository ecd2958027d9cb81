"""Two devices share a folder through a drive that delivers files late, and the store is sometimes restored."""

import random
import re
import shutil
from contextlib import ExitStack, closing
from itertools import count

import pytest

from gateway.domain.records import Status
from gateway.vault.state import STATE_FOLDER
from tests.support.vault import Vault


@pytest.fixture
def database_url():
    return None


class Devices(ExitStack):
    def __init__(self, open_with, tmp_path):
        super().__init__()
        self._open, self._tmp = open_with, tmp_path
        self._start()

    def _start(self):
        self.services = self.enter_context(self._open())
        self.owner = self.services.clients.person()
        self.a, self.b = (Vault(self._tmp / name, self.services, self.owner) for name in "ab")

    def back_up(self):
        (self._tmp / "backup.db").unlink(missing_ok=True)
        self.services.core.db.backup(self._tmp / "backup.db")

    def restore(self):
        store = self.services.core.home.store
        self.close()
        for file in store.parent.glob(f"{store.name}*"):
            file.unlink()
        shutil.copy(self._tmp / "backup.db", store)
        self._start()


@pytest.fixture
def two(open_with, tmp_path):
    with closing(Devices(open_with, tmp_path)) as devices:
        yield devices


def deliver(source, target, folder=""):
    shutil.copytree(source.root / folder, target.root / folder, dirs_exist_ok=True)


def as_in_the_first_release(vault):
    (vault.root / vault.syncing.state_file.path).rename(vault.root / STATE_FOLDER / "state.json")


def test_files_newer_than_a_restored_store_are_kept_and_stored_again(two):
    two.a.write("Plan.md", "Go north.")
    two.a.sync()
    two.back_up()
    two.a.edit("Plan.md", "north", "south")
    two.a.write("Diary.md", "It rained.")
    two.a.sync()
    two.restore()

    [note] = two.a.sync().notes
    assert "older than this folder" in note and "Diary.md, Plan.md" in note
    assert "south" in two.a.read("Plan.md") and "rained" in two.a.read("Diary.md")
    assert two.a.texts() == ["Go south.", "It rained."] and two.a.texts(Status.SUPERSEDED) == ["Go north."]
    assert two.a.is_settled()


@pytest.mark.parametrize("released", [False, True])
def test_another_devices_state_arriving_before_its_files_undoes_nothing(two, released):
    two.a.write("Port.md", "It is 8080.")
    two.a.sync()
    deliver(two.a, two.b)
    two.b.sync()
    two.a.edit("Port.md", "8080", "9090")
    two.a.write("New.md", "Made on A.")
    two.a.sync()
    if released:
        as_in_the_first_release(two.a)
        shutil.rmtree(two.b.root / STATE_FOLDER)
    deliver(two.a, two.b, STATE_FOLDER)

    assert not two.b.sync().sent
    assert two.b.texts() == ["It is 9090.", "Made on A."] and "9090" in two.b.read("Port.md")


def test_an_earlier_version_that_arrives_late_is_no_edit(two):
    two.a.write("Port.md", "It is 8080.")
    two.a.sync()
    late = two.a.read("Port.md")
    two.a.edit("Port.md", "8080", "9090")
    two.a.sync()
    two.a.write("Port.md", late)

    assert "earlier version" in two.a.sync().notes[0]
    assert two.a.texts() == ["It is 9090."] and "9090" in two.a.read("Port.md")
    two.a.edit("Port.md", "9090", "8080")
    two.a.sync()
    assert two.a.texts() == ["It is 8080."]


def test_a_state_file_of_the_first_release_carries_on(two):
    for name in ("Kept", "Edited", "Deleted"):
        two.a.write(f"{name}.md", f"{name} text.")
    two.a.sync()
    as_in_the_first_release(two.a)
    two.a.edit("Edited.md", "text", "words")
    two.a.delete("Deleted.md")

    assert two.a.sync().sent == {"updated": 1, "trashed": 1}
    assert two.a.texts() == ["Edited words.", "Kept text."] and two.a.is_settled()


def test_an_old_copy_of_the_vault_does_not_bring_back_what_was_purged(two):
    two.a.write("Clinic.md", "A diagnosis.")
    two.a.write("Tea.md", "Green.")
    two.a.sync()
    two.b.write("Clinic.md", two.a.read("Clinic.md"))
    two.services.purger.purge(two.owner, [two.a.stored()[0].id], trash=False, clean_replica=False)

    assert "purged" in two.b.sync(problems=1).problems[0].cause
    assert two.b.texts(*Status) == ["Green."] and "diagnosis" in two.b.read("Clinic.md")
    assert "no longer shows" in two.a.sync().notes[0] and two.a.paths() == ["Tea.md"]
    two.b.write("Clinic.md", "A diagnosis.")
    two.b.sync()
    assert "A diagnosis." in two.b.texts()


def words(texts):
    return {word for text in texts for word in re.findall(r"\bw\d+x\b", text)}


def current_files(vault):
    return [path for path in vault.paths() if "status: superseded" not in vault.read(path)]


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 11))]
)
def test_late_files_and_restores_lose_no_text(two, seed):
    """Nobody deletes, so every word must end in the store, and every current one in both folders."""
    chance, numbers, in_transit, typed = random.Random(seed), count(), [], set()
    two.back_up()

    def type_into(name, path):
        vault = getattr(two, name)
        typed.add(word := f"w{next(numbers)}x")
        vault.write(path, f"{vault.read(path).rstrip() if path in vault.paths() else ''} {word}\n".lstrip())

    def send(name):
        root = getattr(two, name).root
        files = [path for path in sorted(root.rglob("*")) if path.is_file() and path.name != "lock"]
        for path in chance.sample(files, min(len(files), 3)):
            in_transit.append(("b" if name == "a" else "a", str(path.relative_to(root)), path.read_bytes()))

    def arrive():
        name, path, data = in_transit.pop(chance.randrange(len(in_transit)))
        vault = getattr(two, name)
        # As drives do, where the file here has text that is nowhere else.
        if path in vault.paths() and words([vault.read(path)]) - words([data.decode(), *vault.texts()]):
            path = f"{path[:-3]} (conflicted copy {next(numbers)}).md"
        vault.write(path, data)

    def restore():
        held = words(vault.read(path) for vault in (two.a, two.b) for path in current_files(vault))
        typed.intersection_update(held)
        two.restore()

    for _ in range(90):
        name = chance.choice("ab")
        vault, roll = getattr(two, name), chance.random()
        if roll < 0.1 or not current_files(vault):
            type_into(name, f"note {next(numbers)}.md")
        elif roll < 0.3:
            type_into(name, chance.choice(current_files(vault)))
        elif roll < 0.55:
            vault.sync()
        elif roll < 0.67:
            send(name)
        elif roll < 0.9 and in_transit:
            arrive()
        elif 0.9 < roll < 0.95:
            two.back_up()
        elif roll > 0.95:
            restore()
    for vault in (two.a, two.b) * 2:
        vault.sync()

    assert typed <= words(two.a.texts(*Status)) and not two.a.texts(Status.TRASHED)
    for vault in (two.a, two.b):
        assert words(vault.texts()) <= words(map(vault.read, current_files(vault))) and vault.is_settled()
