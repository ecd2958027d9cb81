"""A plain model of who may read and change what, and a seeded walk that drives a store beside it.

The model shares no code with the policy. Each step predicts whether the store will allow it.
"""

from dataclasses import dataclass, field
from random import Random

from gateway.accounts.sharing.records import Preferences
from gateway.domain.errors import GatewayError
from gateway.domain.sharing import Role
from tests.support.sharing import Assistant

USERS = ("owner", "sam", "kim")
SCOPES = ("global", "work", "work/heron", "work/heron/db", "work/heron-2", "home")
SHAREABLE = ("work", "work/heron", "work/heron", "work/heron/db")


def under(scope, top):
    return f"{scope}/".startswith(f"{top}/")


@dataclass(eq=False)
class Note:
    id: str
    word: str
    """In its text and its tags, and in no other note's."""
    owner: str
    scope: str
    by: Assistant
    status: str
    replaces: "Note | None" = None
    approved: bool = True
    pins: set = field(default_factory=set)

    def place(self, user):
        return self.scope if user == self.owner else f"shared:{self.owner}/{self.scope}"


@dataclass
class Membership:
    role: str
    """reader, review or writer."""
    accepted: bool = False
    chosen: list | None = None


class Walk:
    def __init__(self, team, seed):
        self.team, self.services, self.random = team, team.services, Random(seed)
        self.notes, self.shares, self.outcomes = [], {}, set()
        self.clients, self.limits = [], {}
        for user in USERS:
            other = "sam" if user == "owner" else "owner"
            for name, scopes in (("all", ()), ("some", ("work/heron", f"shared:{other}/work/heron/db"))):
                self.clients.append(Assistant(self.services, user, name, scopes=scopes))
                self.limits[self.clients[-1]] = scopes

    # The rules.

    def roles(self, client, owner, scope, *, in_person=False):
        """What the client may do in a scope of that owner. Empty if it may not read there."""
        limits = () if in_person else self.limits[client]
        if owner == client.user:
            return {"writer"} if not limits or any(under(scope, one) for one in limits) else set()
        named = any(under(f"shared:{owner}/{scope}", one) for one in limits)
        return {
            share.role
            for (by, top, member), share in self.shares.items()
            if (by, member) == (owner, client.user) and share.accepted and under(scope, top)
            if in_person or named or (not limits if share.chosen is None else client in share.chosen)
        }

    def reads(self, client, note, *, in_person=False):
        own = client.user in (note.owner, note.by.user) if in_person else note.by is client
        return bool(self.roles(client, note.owner, note.scope, in_person=in_person)) and (
            note.approved or own
        )

    def hidden(self, client, *, in_person=False):
        return [note for note in self.notes if not self.reads(client, note, in_person=in_person)]

    # The steps.

    def step(self):
        steps = {self.offer: 3, self.accept: 4, self.end: 1, self.remember: 7, self.update: 5}
        steps |= {self.forget: 1, self.link: 3, self.pin: 3, self.vote: 1, self.approve: 1}
        [step] = self.random.choices(list(steps), list(steps.values()))
        allowed = step(self.random.choice(self.clients))
        self.outcomes.add((step.__name__, allowed))

    def offer(self, client):
        owner = self.random.choice(("owner", client.user))
        member = self.random.choice([user for user in USERS if user != owner])
        scope, role = self.random.choice(SHAREABLE), self.random.choice(("reader", "review", "writer"))
        stored = Role.READER if role == "reader" else Role.WRITER
        self.services.shares.offer(self._person(owner), scope, member, stored, role == "review")
        self.shares.setdefault((owner, scope, member), Membership(role)).role = role

    def accept(self, client):
        for (owner, scope, member), share in self.shares.items():
            if member == client.user and self.random.random() < 0.7:
                share.accepted, share.chosen = True, self.random.choice((None, None, [client]))
                chosen = Preferences(share.chosen and [client.id], self.random.choice((None, "home")))
                self.services.shares.accept(client.person, f"shared:{owner}/{scope}", chosen)

    def end(self, client):
        if self.shares:
            owner, scope, member = key = self.random.choice(list(self.shares))
            del self.shares[key]
            if client.user == member:
                self.services.shares.leave(client.person, f"shared:{owner}/{scope}")
            else:
                self.services.shares.remove(self._person(owner), scope, member)

    def remember(self, client):
        owner, scope = self.random.choice((client.user, "owner", "sam")), self.random.choice(SCOPES)
        offered = [key[:2] for key in self.shares if key[2] == client.user]
        if offered and self.random.random() < 0.4:
            owner, scope = self.random.choice(offered)
        return self._write(client, "remember", owner, scope, self.roles(client, owner, scope))

    def update(self, client):
        if not (old := self._pick(client, "active")):
            return None
        scope = self.random.choice((old.scope, old.scope, self.random.choice(SCOPES)))
        here, there = (self.roles(client, old.owner, one) - {"reader"} for one in (old.scope, scope))
        # What would take effect at once must not replace what may only be proposed.
        roles = there if here and ("writer" in here or "writer" not in there) else set()
        return self._write(client, "update", old.owner, scope, roles, old)

    def forget(self, client):
        if not (note := self._pick(client, "active")):
            return None
        allowed = "writer" in self.roles(client, note.owner, note.scope)
        assert client("forget", id=note.id).failed != allowed
        if allowed:
            note.status, note.pins = "trashed", set()
            while note := note.replaces:
                note.status = (
                    "trashed" if "writer" in self.roles(client, note.owner, note.scope) else note.status
                )
        return allowed

    def link(self, client):
        ends = [self._pick(client, "active") for _ in range(2)]
        if None in ends or ends[0] is ends[1]:
            return None
        roles = [self.roles(client, end.owner, end.scope) for end in ends]
        allowed = all(roles) and any("writer" in one for one in roles)
        type = self.random.choice(("contradicts", "supports"))
        assert client("relate", id=ends[0].id, target=ends[1].id, type=type).failed != allowed
        return allowed

    def pin(self, client):
        if not (note := self._pick(client, "active")):
            return None
        allowed = self.reads(client, note, in_person=True)
        assert _succeeds(self.services.curation.pin, client.person, note.id) == allowed
        note.pins |= {client.user} if allowed else set()
        return allowed

    def vote(self, client):
        if not (note := self._pick(client, "active")):
            return None
        assert client("feedback", id=note.id, helpful=False).failed != self.reads(client, note)
        return self.reads(client, note)

    def approve(self, client):
        if not (note := self._pick(client, "pending")):
            return None
        allowed = client.user == note.owner and (not note.replaces or note.replaces.status == "active")
        assert _succeeds(self.services.curation.approve, client.person, note.id) == allowed
        if allowed:
            self._take_effect(note)
        return allowed

    def _write(self, client, tool, owner, scope, roles, old=None):
        word = "zq" + "".join(self.random.choices("bcdfghjklmnprstvw", k=10))
        note = Note("", word, owner, scope, client, "pending", old, approved=False)
        text = f"The staging server port is {self.random.randrange(8000, 9000)}. See {word}."
        reply = client(
            tool, content=text, tags=[word], scope=note.place(client.user), **({"id": old.id} if old else {})
        )
        allowed = bool(roles - {"reader"})
        assert reply.failed != allowed, reply.text
        assert not [one for one in self.hidden(client) if one.word in reply or one.id in reply]
        if allowed:
            note.id = reply.id
            self.notes.append(note)
            if "writer" in roles:
                self._take_effect(note)
        return allowed

    def _take_effect(self, note):
        note.status, note.approved = "active", True
        if note.replaces:
            note.replaces.status, note.replaces.pins = "superseded", set()

    def _pick(self, client, status):
        """Mostly one that the client can read, and another user's if there is one."""
        every = [note for note in self.notes if note.status == status]
        known = [note for note in every if self.reads(client, note)]
        shared = [note for note in known if note.owner != client.user]
        pool = self.random.choice((every, known or every, shared or every, shared or every))
        return self.random.choice(pool) if pool else None

    def _person(self, user):
        return self.services.clients.person(user)


def _succeeds(act, *arguments):
    try:
        act(*arguments)
    except GatewayError:
        return False
    return True
