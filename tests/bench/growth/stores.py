"""A small store with one of everything, and the axes along which it is made to grow."""

import random
from dataclasses import replace
from itertools import pairwise

from gateway.accounts import policy
from gateway.domain.principal import Grant
from gateway.domain.records import Draft, Link
from gateway.domain.sharing import Role
from tests.support.access import EVERYTHING
from tests.support.chats import chat
from tests.support.crowd import ADJECTIVES, CLAIMS, LINKS, THINGS, fill

SCOPE = "projects/server"
TOPIC = "staging server port"


class Store:
    """`hub` is the memory that has the versions and the links."""

    def __init__(self, services):
        self.services, self._chance = services, random.Random(0)
        self.owner = self.services.clients.person()
        self.credential = self.services.clients.add(self.owner, "writer", Grant(**EVERYTHING))
        self.writer = self.credential.client.principal()
        fill(self.services, self.writer, 50)
        self.services.recorder.add(self.writer, [chat("first", f"Which {TOPIC}?", "8080")])
        with self.services.core.db.write() as tx:
            self.hub = self.add(tx, SCOPE, f"The {TOPIC} is 8080.")

    def memories(self, count):
        """In eleven scopes, most of them with a link or two."""
        fill(self.services, self.writer, count)

    def versions(self, count):
        """Of one memory."""
        [hub] = self.services.reader.get(self.owner, self.hub)
        with self.services.core.db.write() as tx:
            for number in range(count):
                self.hub = self.add(tx, SCOPE, f"The {TOPIC} is {number}.", [hub])
                hub = replace(hub, id=self.hub)

    def links(self, count):
        """Of one memory, each to a memory of its own."""
        with self.services.core.db.write() as tx:
            for _ in range(count):
                link = Link(self.add(tx, SCOPE), self.hub, self._chance.choice(LINKS))
                self.services.writer.link(tx, self.writer, link)

    def scopes(self, count):
        """With one memory each, and a fifth as many in the scope above them all."""
        with self.services.core.db.write() as tx:
            for number in range(count):
                self.add(tx, f"projects/{self._chance.choice(THINGS)}-{number}")
            for _ in range(count // 5):
                self.add(tx, "projects")

    def messages(self, count):
        """Half in one conversation, and half in conversations of ten."""
        ends = pairwise([0, *range(count // 2, count + 1, 10)])
        chats = [
            chat(str(start), *(self._sentence() for _ in range(start, stop)), scope=SCOPE)
            for start, stop in ends
        ]
        self.services.recorder.add(self.writer, chats)

    def users(self, count):
        """Each has a client and ten memories, and every third shares a scope with the owner, and is shared one."""
        services = self.services
        for number in range(count):
            person = services.clients.person(services.users.add(name := f"user{number}").name)
            fill(services, services.clients.add(person, "writer", Grant()).client.principal(), 10)
            if number % 3 == 0:
                services.shares.accept(self.owner, services.shares.offer(person, "projects", "owner").name)
                services.shares.accept(
                    person, services.shares.offer(self.owner, SCOPE, name, Role.WRITER).name
                )

    def _sentence(self):
        words = " ".join(map(self._chance.choice, (ADJECTIVES, THINGS, CLAIMS)))
        return f"The {words}. See ticket {self._chance.randrange(10**6)}."

    def add(self, tx, scope, content=None, olds=()):
        draft = Draft(content=content or self._sentence(), scope=scope)
        clean = policy.authorize_and_redact(self.writer, draft, self.services.core.cleaner)
        return self.services.writer.add(tx, self.writer, clean, olds)


AXES = {"memories": 400, "versions": 100, "links": 200, "scopes": 200, "messages": 1000, "users": 20}
"""The usual size along each axis. Each names a method of `Store`."""
