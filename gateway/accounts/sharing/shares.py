"""Offering, accepting and ending shares. Only a person does any of this."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.accounts import policy
from gateway.accounts.names import find_user
from gateway.accounts.records import Client, ClientKind
from gateway.accounts.sharing import sql
from gateway.accounts.sharing.records import Preferences, Share, ShareState
from gateway.accounts.sql import clients
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL, is_id, new_id
from gateway.domain.scopes import within
from gateway.domain.sharing import SHARED, Role, is_shared
from gateway.runtime.core import Core

_NO_SHARE = "There is no such share. See `memory-gateway share list`."


class Shares:
    def __init__(self, core: Core) -> None:
        self._core = core

    def given(self, person: Principal) -> list[Share]:
        """The latest share of each of the person's scopes with each member, even if it has ended."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            every = sorted(sql.offered_by(tx, person.user_id), key=lambda share: not share.ended)
        latest = {(share.scope, share.member): _for_owner(share) for share in every}
        return [latest[key] for key in sorted(latest)]

    def received(self, person: Principal) -> list[Share]:
        """Open offers to the person, and the shares that they have accepted."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            return sorted(_live(sql.offered_to(tx, person.user_id)), key=lambda share: share.name)

    def given_by_id(self, person: Principal, id: str) -> Share:
        policy.require_person(person)
        with self._core.db.read() as tx:
            share = sql.get(tx, id) if is_id(id) else None
        if not share or share.owner_id != person.user_id:
            raise NotFound(_NO_SHARE)
        return _for_owner(share)

    def received_by_id(self, person: Principal, id: str) -> Share:
        return _only([share for share in self.received(person) if share.id == id])

    def received_by_name(self, person: Principal, name: str) -> Share:
        with self._core.db.read() as tx:
            return self._received(tx, person, name)

    def offer(
        self,
        person: Principal,
        scope: str,
        member: str,
        role: Role | None = None,
        review: bool | None = None,
    ) -> Share:
        """Offer a scope and those below it, or change the terms of a share. None keeps a term as it is."""
        policy.require_person(person)
        scope, now = self._shareable(scope), self._core.clock()
        with self._core.db.write() as tx:
            user = find_user(tx, member)
            if not user:
                raise NotFound("There is no such user. Ask them for the name that they sign in with.")
            if user.id == person.user_id:
                raise Invalid("That is your own name. Give another user's.")
            given = _live(sql.offered_by(tx, person.user_id))
            share = next((one for one in given if (one.scope, one.member_id) == (scope, user.id)), None)
            if not share and len(given) >= limits.SHARES:
                raise Invalid(f"A user may offer {limits.SHARES} shares. Remove one, or share a wider scope.")
            share = share or Share(
                id=new_id(),
                owner_id=person.user_id,
                owner=sql.user_name(tx, person.user_id),
                member_id=user.id,
                member=user.name,
                scope=scope,
                role=Role.READER,
                review=False,
                state=ShareState.OFFERED,
                created=now,
                changed=now,
            )
            if review and (role or share.role) is Role.READER:
                raise Invalid("A reader writes nothing, so there is nothing to review. Make them a writer.")
            share = replace(share, role=role or share.role, review=share.review if review is None else review)
            return _for_owner(self._save(tx, person, share, Action.SHARE_OFFER))

    def remove(self, person: Principal, scope: str, member: str) -> Share:
        """End a share, or withdraw its offer. What the member wrote stays."""
        policy.require_person(person)
        scope = self._core.scope(scope)
        with self._core.db.write() as tx:
            user = find_user(tx, member)
            given = _live(sql.offered_by(tx, person.user_id))
            share = _only([one for one in given if user and (one.scope, one.member_id) == (scope, user.id)])
            share = replace(share, state=ShareState.REMOVED)
            return _for_owner(self._save(tx, person, share, Action.SHARE_REMOVE))

    def accept(self, person: Principal, name: str, preferences: Preferences | None = None) -> Share:
        """Accept an offer, or change the preferences of an accepted share. None keeps them."""
        with self._core.db.write() as tx:
            share = self._received(tx, person, name)
            if (
                share.state is ShareState.OFFERED
                and len(sql.accepted_by(tx, person.user_id)) >= limits.SHARES
            ):
                raise Invalid(f"A user may accept {limits.SHARES} shares. Leave one first.")
            if preferences:
                share = replace(
                    share,
                    client_ids=self._own_clients(tx, person, preferences.client_ids),
                    project=self._project(preferences.project),
                )
            action = Action.SHARE_ACCEPT if share.state is ShareState.OFFERED else Action.SHARE_SET
            return self._save(tx, person, replace(share, state=ShareState.ACCEPTED), action)

    def leave(self, person: Principal, name: str) -> Share:
        """Decline an offer, or leave an accepted share. What the member wrote stays with its owner."""
        with self._core.db.write() as tx:
            share = self._received(tx, person, name)
            if share.state is ShareState.OFFERED:
                return self._save(tx, person, replace(share, state=ShareState.DECLINED), Action.SHARE_DECLINE)
            return self._save(tx, person, replace(share, state=ShareState.LEFT), Action.SHARE_LEAVE)

    def seen_by(self, person: Principal, share: Share) -> list[Client]:
        """The member's active clients that see the share, or will once it is accepted."""
        return [client for client in self.active_clients(person) if policy.shared_scopes(client, [share])]

    def naming(self, person: Principal, share: Share) -> list[Client]:
        """The member's clients that see the share, or a part of it, because their own scopes name it."""
        return self.seen_by(person, replace(share, client_ids=()))

    def overlapping(self, person: Principal, share: Share) -> list[Share]:
        """The owner's other shares with the same member that lie above or below this one."""
        return [
            other
            for other in _live(self.given(person))
            if other.member_id == share.member_id
            and other.scope != share.scope
            and (within(other.scope, share.scope) or within(share.scope, other.scope))
        ]

    def writing_by_default(self, person: Principal, scope: str) -> list[Client]:
        """The owner's clients whose writes go to this scope, or below it, when they name none."""
        return [
            client
            for client in self.active_clients(person)
            if policy.may_write(caller := client.principal()) and within(policy.default_scope(caller), scope)
        ]

    def active_clients(self, person: Principal) -> list[Client]:
        policy.require_person(person)
        with self._core.db.read() as tx:
            return [
                client
                for client in clients.of_user(tx, person.user_id)
                if client.kind is not ClientKind.LOCAL and client.state(self._core.clock()) == "active"
            ]

    def _received(self, tx: Transaction, person: Principal, name: str) -> Share:
        policy.require_person(person)
        name = self._core.scope(name if is_shared(name.strip().lower()) else SHARED + name)
        return _only([one for one in _live(sql.offered_to(tx, person.user_id)) if one.name == name])

    def _shareable(self, text: str) -> str:
        scope = self._core.scope(text)
        if is_shared(scope):
            raise Invalid("Only its owner can share that scope. Ask them to.")
        if scope == GLOBAL:
            raise Invalid(
                "global cannot be shared, since every write that names no scope goes there."
                " Share a scope such as projects/heron."
            )
        return scope

    def _project(self, text: str | None) -> str | None:
        project = self._core.scope(text) if text else None
        if project and is_shared(project):
            raise Invalid("A share is tied to one of your own scopes. Give one such as projects/heron.")
        return project

    def _own_clients(
        self, tx: Transaction, person: Principal, ids: Sequence[str] | None
    ) -> tuple[str, ...] | None:
        if ids is None:
            return None
        if not set(ids) <= {client.id for client in clients.of_user(tx, person.user_id)}:
            raise NotFound("There is no such client. See `memory-gateway client list`.")
        return tuple(dict.fromkeys(ids))

    def _save(self, tx: Transaction, by: Principal, share: Share, action: Action) -> Share:
        share = replace(share, changed=self._core.clock())
        sql.save(tx, share)
        changes.record(tx, by, share.changed, action, share.id)
        return share


def _for_owner(share: Share) -> Share:
    """Drop the member's preferences, which name their clients and scopes."""
    return replace(share, client_ids=None, project=None)


def _live(shares: list[Share]) -> list[Share]:
    return [share for share in shares if not share.ended]


def _only(found: list[Share]) -> Share:
    if not found:
        raise NotFound(_NO_SHARE)
    return found[0]
