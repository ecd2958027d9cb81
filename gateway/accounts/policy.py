"""The access policy: what a principal may read, and what it may write.

Every rule is here, as a test in Python or as a condition for SQL. Other modules ask, and never read a
grant's scopes or flags to decide for themselves.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from gateway.accounts.records import User
from gateway.accounts.signin.records import SignInToken
from gateway.db.clauses import Clause, all_of, in_scopes
from gateway.domain.errors import Denied
from gateway.domain.principal import OWNER, Principal, ToolSet
from gateway.domain.records import GLOBAL, Draft, Status
from gateway.domain.scopes import within
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import CleanDraft, clean_draft

FRESH_FOR = timedelta(minutes=10)
"""How long after signing in a person may change an account."""


def readable(principal: Principal, table: str) -> Clause:
    """Match the rows that the principal may read, in any table with `user_id` and `scope` columns."""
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


def granted_scopes(principal: Principal) -> tuple[str, ...]:
    """The scopes that the principal is limited to. Empty means that it has them all."""
    return principal.grant.scopes


def default_scope(principal: Principal) -> str:
    """Where a write goes when it names no scope."""
    return next(iter(principal.grant.scopes), GLOBAL)


def may_use_scope(principal: Principal, scope: str) -> bool:
    return not principal.grant.scopes or any(within(scope, allowed) for allowed in principal.grant.scopes)


def narrowed(principal: Principal, scope: str) -> Principal:
    """The same caller, limited to what it may see within `scope`."""
    inside = tuple(granted for granted in principal.grant.scopes if within(granted, scope))
    if may_use_scope(principal, scope) or not inside:
        require_scope(principal, scope)
        inside = (scope,)
    return replace(principal, grant=replace(principal.grant, scopes=inside))


def has_tool_set(principal: Principal, tool_set: ToolSet) -> bool:
    return tool_set in principal.grant.tool_sets


def may_write(principal: Principal) -> bool:
    """Whether it may at least propose."""
    return not principal.grant.read_only


def only_proposes(principal: Principal) -> bool:
    """Whether what it writes waits in the inbox."""
    return principal.grant.review


def may_change(principal: Principal) -> bool:
    """Whether what it writes takes effect at once."""
    return may_write(principal) and not only_proposes(principal)


def current_statuses(principal: Principal) -> tuple[Status, ...]:
    """The statuses that count as current. A client under review goes on working with its own proposals."""
    return (Status.ACTIVE, Status.PENDING) if only_proposes(principal) else (Status.ACTIVE,)


def authorize_and_redact(principal: Principal, draft: Draft, cleaner: Cleaner) -> CleanDraft:
    """Check that the principal may write the draft where it says, and redact it. Every write starts here."""
    require_write(principal)
    cleaned = clean_draft(cleaner, draft, default_scope(principal))
    require_scope(principal, cleaned.scope)
    return cleaned


def require_scope(principal: Principal, scope: str) -> None:
    if not may_use_scope(principal, scope):
        raise Denied("This client may not use that scope. Leave scope out, or pick one from list_scopes.")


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


def require_change(principal: Principal) -> None:
    """For a change that takes effect at once, which a client under review may not make."""
    require_write(principal)
    if only_proposes(principal):
        raise Denied("This client may only propose memories and new versions. Ask the user to do this.")


def require_history_write(principal: Principal) -> None:
    """Conversations do not wait in the inbox, so a client under review may not add any."""
    require_tool_set(principal, ToolSet.HISTORY)
    require_change(principal)


def require_person(principal: Principal) -> None:
    if not principal.person:
        raise Denied("Only a person can do this, in the dashboard or at the command line.")


def may_manage_users(user: User) -> bool:
    return user.name == OWNER


def is_fresh(session: SignInToken, now: datetime) -> bool:
    """Whether the person has just proved who they are, so that this is no stolen or unattended session."""
    return session.verified is not None and now < session.verified + FRESH_FOR


def require_fresh(session: SignInToken, now: datetime) -> None:
    if not is_fresh(session, now):
        raise Denied("This needs a fresh sign-in. Sign in again, then repeat it.")
