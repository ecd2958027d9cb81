"""Random edits on every side, with syncs that are sometimes cut off, always converge and lose no text."""

import random
from contextlib import suppress
from itertools import count

import pytest

from gateway.domain.errors import GatewayError, Unavailable
from gateway.domain.records import LinkType, MemoryType, Status
from gateway.domain.scopes import parse_scope
from gateway.memories.editing import Edit
from gateway.transfer.markdown.pages import as_texts, read_note
from gateway.vault.deletions import Missing
from tests.support.vault import Vault

FOLDERS = ("global", "projects/heron", "Projects/Acme Site", "工作")


@pytest.fixture
def database_url():
    return None


class Flaky:
    """A gateway whose answer is sometimes lost, after the call has taken effect."""

    def __init__(self, gateway, chance):
        self.gateway, self.chance, self.rate = gateway, chance, 0

    def __getattr__(self, name):
        def call(*arguments, **named):
            result = getattr(self.gateway, name)(*arguments, **named)
            if self.chance.random() < self.rate:
                raise Unavailable("The connection dropped.")
            return result

        return call


class World:
    """Two folders and their store. Every text holds a word that no other has."""

    def __init__(self, seed, tmp_path, services, principals):
        self.chance, self.services, self.numbers = random.Random(seed), services, count()
        self.lines = [Flaky(services.vault.of(one), self.chance) for one in principals]
        self.vaults = [
            Vault(tmp_path / f"vault-{number}", services, principal, line)
            for number, (principal, line) in enumerate(zip(principals, self.lines, strict=True))
        ]
        self.store = self.vaults[0]
        self.owed = set()
        """Texts that must be in the store at the end, in some status."""

    def word(self):
        return f"w{next(self.numbers)}x"

    def step(self):
        vault = self.chance.choice(self.vaults)
        actions = [self.new_file, self.remember, self.sync, self.sync, self.sync, self.broken_sync]
        if paths := vault.paths():
            path = self.chance.choice(paths)
            on_file = (self.rewrite, self.rewrite, self.retag_file, self.move, self.rename, self.copy)
            on_file += (self.link_file, self.paste_over, lambda vault, path: vault.delete(path))
            actions += [lambda vault, act=act: act(vault, path) for act in on_file]
        if memories := self.store.stored(*Status):
            memory, other = self.chance.choice(memories), self.chance.choice(memories)
            actions += [lambda _, act=act: self.try_to(act) for act in self.on_memory(memory, other)]
        self.chance.choice(actions)(vault)

    def try_to(self, act):
        with suppress(GatewayError):  # Such as an update of what is in the trash.
            self.owed.add(act().content)

    def on_memory(self, memory, other):
        store, owner, memories = self.store, self.store.owner, self.services.memories

        def relate(type, remove=False):
            self.services.links.relate(owner, memory.id, other.id, type, remove=remove)
            return memory

        return (
            lambda: store.update(memory, content=self.word()),
            lambda: store.update(memory, content=self.word()),
            lambda: store.update(memory, tags=(self.word(),)),
            lambda: store.update(memory, scope=self.chance.choice(FOLDERS)),
            lambda: store.update(memory, title=self.word(), metadata={"size": next(self.numbers)}),
            lambda: store.update(memory, type=MemoryType.TODO),
            lambda: memories.merge(owner, [memory.id, other.id], Edit(content=self.word())).memory,
            lambda: memories.forget(owner, memory.id),
            lambda: memories.forget(owner, memory.id, undo=True),
            lambda: relate(self.chance.choice(list(LinkType))),
            lambda: relate(self.chance.choice(list(LinkType)), remove=True),
        )

    def remember(self, _):
        self.owed.add(self.store.remember(self.word(), scope=self.chance.choice(FOLDERS)).content)

    def new_file(self, vault):
        front = self.chance.choice(["", "---\ntags: [a]\nmood: calm\n---\n"])
        vault.write(f"{self.chance.choice(FOLDERS)}/{self.word()}.md", f"{front}{self.word()}\n")

    def rewrite(self, vault, path):
        vault.write(path, f"{vault.read(path).rstrip()} {self.word()}\n")

    def paste_over(self, vault, path):
        vault.write(path, self.word())

    def change_key(self, vault, path, key, value):
        note = read_note(path, vault.read(path).encode())
        note.document.set(key, value)
        vault.write(path, note.document.text(()))

    def retag_file(self, vault, path):
        self.change_key(vault, path, "tags", [self.word()])

    def link_file(self, vault, path):
        target = self.chance.choice(vault.paths()).rpartition("/")[2].removesuffix(".md")
        self.change_key(vault, path, "extends", self.chance.choice([None, [f"[[{target}]]"]]))

    def move(self, vault, path):
        if (moved := f"{self.chance.choice(FOLDERS)}/{path.rpartition('/')[2]}") not in vault.paths():
            vault.move(path, moved)

    def rename(self, vault, path):
        vault.move(path, f"{path.rpartition('/')[0]}/{self.word()}.md")

    def copy(self, vault, path):
        vault.write(f"global/{self.word()}.md", vault.read(path))

    def sync(self, vault):
        """Whatever is in a file when a sync starts is owed from then on."""
        texts = [page.content for page in self.pages(vault)]
        vault.sync(Missing.TRASH)
        self.owed.update(texts)

    def broken_sync(self, vault):
        line = self.lines[self.vaults.index(vault)]
        line.rate, texts = 0.3, {page.content for page in self.pages(vault)}
        with suppress(Unavailable):
            self.sync(vault)
        line.rate = 0
        assert texts <= {page.content for page in self.pages(vault)} | set(self.store.texts(*Status))

    def pages(self, vault):
        return [read_note(path, vault.read(path).encode()).page for path in vault.paths()]


def described(one):
    return (one.id, one.content, parse_scope(one.scope), one.type, one.title, sorted(one.tags))


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 40))]
)
def test_random_edits_on_both_sides_converge_and_lose_no_text(seed, tmp_path, services, owner, principal):
    world = World(seed, tmp_path, services, [owner, principal()])
    for _ in range(120):
        world.step()
    for vault in world.vaults * 2:
        world.sync(vault)

    assert world.owed <= set(world.store.texts(*Status))
    for vault in world.vaults:
        assert vault.is_settled()
        current = [page for page in world.pages(vault) if page.status is Status.ACTIVE]
        assert sorted(map(described, current)) == sorted(map(described, world.store.stored()))
        # A key that a person may have typed stays in its file when the store drops it.
        keys = {page.id: page.metadata.items() for page in current}
        assert all(as_texts(one.metadata).items() <= keys[one.id] for one in world.store.stored())
