"""The access policy: what a principal may read, and what it may write.

Every rule is here, as a test in Python or as a condition for SQL. Other modules ask, and never read a
grant's scopes or flags to decide for themselves.

Only memories are shared. `readable` and `require_scope` never reach another user's rows, so a table stays
private unless it is read through `readable_memories`. A scope that is passed here is named as the
principal names it: `projects/heron` for their own, `shared:OWNER/projects/heron` for another's.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from gateway.accounts.records import Client, ClientKind, User
from gateway.accounts.sharing.records import Share
from gateway.accounts.signin.records import SignInToken
from gateway.db.clauses import Clause, all_of, any_of, in_scopes
from gateway.domain.errors import Denied
from gateway.domain.principal import OWNER, Principal, ToolSet
from gateway.domain.records import GLOBAL, Draft, Memory, Status
from gateway.domain.scopes import within
from gateway.domain.sharing import Role, SharedScope, is_shared, same_owner, split_name
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import CleanDraft, clean_draft

FRESH_FOR = timedelta(minutes=10)
"""How long after signing in a person may change an account."""
_NOT_ITS_SCOPE = "This client may not use that scope. Leave scope out, or pick one from list_scopes."
_ONLY_A_READER = (
    "That scope is shared for reading only. Its owner can change that with `share add --role writer`."
)
_ONLY_PROPOSALS = "That scope's owner reviews each change, so only memories and new versions can be proposed."


def readable(principal: Principal, table: str) -> Clause:
    """Match the user's own rows that the principal may read, in any table with `user_id` and `scope` columns."""
    clauses: list[Clause] = [(f"{table}.user_id = ?", [principal.user_id])]
    if principal.grant.scopes:
        clauses.append(in_scopes(principal.grant.scopes, table))
    return all_of(clauses)


def readable_once_approved(principal: Principal, table: str, *, approved: str, author: str) -> Clause:
    """As `readable`, where a row that awaits review is hidden from every client but its author.

    `approved` is a condition on the row, and `author` is the column that holds the writer's client id.
    """
    if principal.person:
        return readable(principal, table)
    own_or_approved: Clause = (f"({table}.{approved} OR {table}.{author} = ?)", [principal.client_id])
    return all_of([readable(principal, table), own_or_approved])


def readable_history(principal: Principal, table: str) -> Clause:
    """Match the conversations that the principal may read: never another user's, whatever is shared."""
    require_tool_set(principal, ToolSet.HISTORY)
    return all_of([(f"{table}.user_id = ?", [principal.user_id]), readable(principal, table)])


def readable_memories(principal: Principal, table: str) -> Clause:
    """Match the memories that the principal may read: the user's own, and those shared with them."""
    own = readable_once_approved(principal, table, approved="approved = 1", author="source_id")
    if not principal.shares:
        return own
    # A proposal in a share is for its owner and its author, and for no other member.
    proposed: Clause = (
        (f"{table}.source_id IN (SELECT id FROM clients WHERE user_id = ?)", [principal.user_id])
        if principal.person
        else (f"{table}.source_id = ?", [principal.client_id])
    )
    inside = any_of([_stored_under(share.owner_id, [share.scope], table) for share in principal.shares])
    return any_of([own, all_of([inside, any_of([(f"{table}.approved = 1", []), proposed])])])


def in_named_scopes(principal: Principal, scopes: Sequence[str], table: str) -> Clause:
    """Match the memories in or below these scopes, and in the shares tied to them. It grants nothing."""
    if not principal.shares:
        return in_scopes(scopes, table)
    clauses = [_stored_under(principal.user_id, scopes, table)]
    for share in principal.shares:
        tied = any(share.project and within(share.project, scope) for scope in scopes)
        clauses += [
            _stored_under(share.owner_id, [part.scope], table)
            for part in _parts_within(share, [share.name] if tied else scopes)
        ]
    return any_of(clauses)


def shared_scopes(client: Client, shares: Iterable[Share]) -> tuple[SharedScope, ...]:
    """What a member's client sees of the shares that the member has accepted.

    It sees all of a share if the member chose it or, failing a choice, if it has all scopes. Otherwise it
    sees what its own scopes name. The member in person sees every share.
    """
    seen: list[SharedScope] = []
    for share in shares:
        whole = SharedScope(
            owner_id=share.owner_id,
            owner=share.owner,
            scope=share.scope,
            role=share.role,
            review=share.review,
            project=share.project,
        )
        chosen = not client.grant.scopes if share.client_ids is None else client.id in share.client_ids
        in_person = client.kind is ClientKind.LOCAL
        seen += [whole] if chosen or in_person else _parts_within(whole, client.grant.scopes)
    return tuple(seen)


def without_shares(principal: Principal) -> Principal:
    """The same caller, limited to the user's own memory."""
    return replace(principal, shares=())


def without_fixed_shares(principal: Principal) -> Principal:
    """The same caller, without the shares in which it cannot change anything at once."""
    return replace(principal, shares=tuple(filter(_is_changeable, principal.shares)))


def owner_ids(principal: Principal) -> list[str]:
    """The users who own anything that the principal may read."""
    return list(dict.fromkeys([principal.user_id, *(share.owner_id for share in principal.shares)]))


def listed_scopes(principal: Principal) -> list[str]:
    """The scopes to show to the principal even while they are empty."""
    own = [scope for scope in principal.grant.scopes if not is_shared(scope)]
    return [*own, *(share.name for share in principal.shares)]


def tied_shares(principal: Principal, projects: Sequence[str]) -> list[str]:
    """The names of the shares that are tied to exactly these scopes."""
    return [share.name for share in principal.shares if share.project in projects]


def project_of(principal: Principal, scope: str) -> str:
    """The user's own scope that a shared one is tied to. Any other scope is returned as it is."""
    return next((share.project for share in _covering(principal, scope) if share.project), scope)


def is_read_by_others(scope: str, given: Iterable[Share]) -> bool:
    """Whether one of a user's own scopes lies in a share that they have offered."""
    return any(not share.ended and within(scope, share.scope) for share in given)


def granted_scopes(principal: Principal) -> tuple[str, ...]:
    """The scopes that the principal is limited to. Empty means that it has them all."""
    return principal.grant.scopes


def default_scope(principal: Principal) -> str:
    """Where a write goes when it names no scope. It is a shared one only for a client that has no other."""
    return min(principal.grant.scopes, key=is_shared, default=GLOBAL)


def own_scope(principal: Principal, scope: str) -> str:
    """Where to keep the user's own record of work in a scope, such as a session or a lesson."""
    if not is_shared(scope):
        return scope
    project = project_of(principal, scope)
    return project if project != scope and may_use_scope(principal, project) else default_scope(principal)


def may_use_scope(principal: Principal, scope: str) -> bool:
    """Whether it may keep the user's own rows under that scope."""
    if not principal.grant.scopes:
        return not is_shared(scope)
    return any(within(scope, allowed) for allowed in principal.grant.scopes)


def may_read_scope(principal: Principal, scope: str) -> bool:
    """Whether it may read the memories there, which may be another user's."""
    return bool(_covering(principal, scope)) if is_shared(scope) else may_use_scope(principal, scope)


def narrowed(principal: Principal, scope: str) -> Principal:
    """The same caller, limited to what it may see within `scope`."""
    inside = tuple(granted for granted in principal.grant.scopes if within(granted, scope))
    shares = tuple(part for share in principal.shares for part in _parts_within(share, [scope]))
    if shares or may_use_scope(principal, scope):
        inside = (scope,)
    if not inside:
        raise Denied(_NOT_ITS_SCOPE)
    return replace(principal, grant=replace(principal.grant, scopes=inside), shares=shares)


def has_tool_set(principal: Principal, tool_set: ToolSet) -> bool:
    return tool_set in principal.grant.tool_sets


def may_write(principal: Principal) -> bool:
    """Whether it may at least propose."""
    return not principal.grant.read_only


def only_proposes(principal: Principal, scope: str = GLOBAL) -> bool:
    """Whether what it writes in the scope waits in an inbox. All the user's own scopes are alike in this."""
    shares = _covering(principal, scope)
    return principal.grant.review or (bool(shares) and not any(map(_is_changeable, shares)))


def may_change(principal: Principal, scope: str = GLOBAL) -> bool:
    """Whether what it writes in the scope takes effect at once."""
    return may_write(principal) and not only_proposes(principal, scope)


def may_write_in(principal: Principal, scope: str) -> bool:
    """Whether its role lets it at least propose in a scope that it reads. Shares that overlap add up."""
    return not is_shared(scope) or any(share.role is Role.WRITER for share in _covering(principal, scope))


def may_alter(principal: Principal, memory: Memory) -> bool:
    """Whether its role lets it change a memory that it reads. Under review, that is only its proposals."""
    if not is_shared(memory.scope):
        return True
    changeable = any(map(_is_changeable, _covering(principal, memory.scope)))
    return changeable or (not memory.approved and may_write_in(principal, memory.scope))


def current_statuses(principal: Principal, scope: str | None = None) -> tuple[Status, ...]:
    """The statuses that count as current. A client under review goes on working with its own proposals."""
    anywhere = not scope and not principal.person and any(share.review for share in principal.shares)
    proposes = anywhere or only_proposes(principal, scope or GLOBAL)
    return (Status.ACTIVE, Status.PENDING) if proposes else (Status.ACTIVE,)


def authorize_and_redact(principal: Principal, draft: Draft, cleaner: Cleaner) -> CleanDraft:
    """Check that the principal may write the draft where it says, and redact it. Every write starts here."""
    require_write(principal)
    cleaned = clean_draft(cleaner, draft, default_scope(principal))
    if is_shared(cleaned.scope) and not draft.scope:
        raise Denied(
            "This client has only shared scopes, and a write goes to one only by name."
            " Give a scope from list_scopes, if the others there should see this."
        )
    destination(principal, cleaned.scope)
    return cleaned


def destination(principal: Principal, scope: str) -> tuple[str, str]:
    """Check that the principal may add a memory to a scope. Return the id of its owner, and its stored name."""
    require_readable_scope(principal, scope)
    if not is_shared(scope):
        return principal.user_id, scope
    if not may_write_in(principal, scope):
        raise Denied(_ONLY_A_READER)
    # Its proposal would reach the share's owner before its own user had seen it.
    if principal.grant.review:
        raise Denied("A client under review may not write to a shared scope. Ask the user to do this.")
    return _covering(principal, scope)[0].owner_id, split_name(scope)[1]


def require_scope(principal: Principal, scope: str) -> None:
    if not may_use_scope(principal, scope):
        raise Denied(_NOT_ITS_SCOPE)


def require_readable_scope(principal: Principal, scope: str) -> None:
    """A share that has ended, or is another client's, is refused in the same words as one that never was."""
    if not may_read_scope(principal, scope):
        raise Denied(_NOT_ITS_SCOPE)


def require_alterable(principal: Principal, *ends: Memory) -> None:
    """For a change to a memory, or to a link, which belongs to both of its ends."""
    if not any(may_alter(principal, memory) for memory in ends):
        proposes = any(may_write_in(principal, memory.scope) for memory in ends)
        raise Denied(_ONLY_PROPOSALS if proposes else _ONLY_A_READER)


def require_replaceable(principal: Principal, old: Memory, scope: str) -> None:
    """For a new version in `scope`. A memory's history never spans two owners."""
    if not same_owner(old.scope, scope):
        raise Denied(
            "A memory cannot move into or out of another user's scope, or replace one there."
            " Store a copy with remember, and then forget the one that is not wanted."
        )
    if not may_write_in(principal, old.scope):
        raise Denied(_ONLY_A_READER)


def require_tool_set(principal: Principal, tool_set: ToolSet) -> None:
    if not has_tool_set(principal, tool_set):
        raise Denied(
            f"This client lacks the {tool_set} tools. Its owner can add them with `client set --tools`."
        )


def require_code_context(principal: Principal) -> None:
    """The code index and the developer profile feed tools of two sets, so either opens them."""
    if not has_tool_set(principal, ToolSet.MEMORY):
        require_tool_set(principal, ToolSet.CODE)


def require_write(principal: Principal) -> None:
    """For a write that can wait in the inbox."""
    if not may_write(principal):
        raise Denied("This client is read-only. Its owner can change that with `client set --read-write`.")


def require_change(principal: Principal, scope: str = GLOBAL) -> None:
    """For a change that takes effect at once, which a client under review may not make."""
    require_write(principal)
    if only_proposes(principal):
        raise Denied("This client may only propose memories and new versions. Ask the user to do this.")
    if only_proposes(principal, scope):
        raise Denied(_ONLY_PROPOSALS if may_write_in(principal, scope) else _ONLY_A_READER)


def require_history_write(principal: Principal) -> None:
    """Conversations do not wait in the inbox, so a client under review may not add any."""
    require_tool_set(principal, ToolSet.HISTORY)
    require_change(principal)


def require_person(principal: Principal) -> None:
    if not principal.person:
        raise Denied("Only a person can do this, in the dashboard or at the command line.")


def may_manage_users(user: User) -> bool:
    return user.name == OWNER


def may_invite_in_browser(*, unused: bool, offers: Iterable[Share]) -> bool:
    """Whether the owner may make a user's invitation in the dashboard. `offers` are the shares offered to them.

    Whoever holds the link becomes that user, so it must lead to nobody else's notes.
    """
    return unused and all(share.ended or share.owner == OWNER for share in offers)


def require_usable_invitation(invitation: SignInToken, *, unused: bool) -> None:
    """Only one from the command line recovers an account. The other kind ends once its user holds anything."""
    if invitation.browser and not unused:
        raise Denied(
            "That invitation was for a new account, and this one has been used since."
            " Ask whoever runs this gateway to make another on the server."
        )


def is_fresh(session: SignInToken, now: datetime) -> bool:
    """Whether the person has just proved who they are, so that this is no stolen or unattended session."""
    return session.verified is not None and now < session.verified + FRESH_FOR


def require_fresh(session: SignInToken, now: datetime) -> None:
    if not is_fresh(session, now):
        raise Denied("This needs a fresh sign-in. Sign in again, then repeat it.")


def require_owner_of(person: Principal, share: Share) -> None:
    require_person(person)
    if share.owner_id != person.user_id:
        raise Denied("Only the owner of a shared scope can do this.")


def _covering(principal: Principal, scope: str) -> list[SharedScope]:
    return [share for share in principal.shares if within(scope, share.name)]


def _is_changeable(share: SharedScope) -> bool:
    return share.role is Role.WRITER and not share.review


def _parts_within(share: SharedScope, scopes: Sequence[str]) -> list[SharedScope]:
    """The parts of a share that lie within any of the scopes."""
    if any(within(share.name, scope) for scope in scopes):
        return [share]
    return [replace(share, scope=split_name(scope)[1]) for scope in scopes if within(scope, share.name)]


def _stored_under(user_id: str, scopes: Sequence[str], table: str) -> Clause:
    return all_of([(f"{table}.user_id = ?", [user_id]), in_scopes(scopes, table)])
