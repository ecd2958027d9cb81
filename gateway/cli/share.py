"""`share add|remove|accept|set|decline|leave|list`"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.accounts.sharing.records import Preferences, Share, ShareState
from gateway.cli.common import (
    JsonOption,
    UserOption,
    group,
    managing_clients,
    print_json,
    print_table,
    say,
    warn,
)
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.sharing import Role

if TYPE_CHECKING:
    from gateway.accounts.clients import Clients
    from gateway.accounts.sharing.shares import Shares

command = group("Share a scope with another user, and accept what others share.")

Scope = Annotated[str, typer.Argument(help="One of your scopes, such as projects/heron.")]
Name = Annotated[str, typer.Argument(help="As `share list` prints it, such as shared:owner/projects/heron.")]
Member = Annotated[str, typer.Option("--with", metavar="USER", help="The other user.")]
Chosen = Annotated[
    list[str] | None,
    typer.Option(
        "--client", metavar="NAME", help="Show it to this client, and hide it from the rest. Repeatable."
    ),
]
Tie = Annotated[
    str | None,
    typer.Option(metavar="SCOPE", help="Include it in the briefings and searches of this scope of yours."),
]


@command.command()
def add(
    scope: Scope,
    member: Member,
    role: Annotated[Role | None, typer.Option(help="What they may do. A new member is a reader.")] = None,
    review: Annotated[bool | None, typer.Option(help="Whether their writes wait in your inbox.")] = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Offer a scope and those below it, or change a member's role."""
    with _sharing(user) as (shares, _, person):
        share = shares.offer(person, scope, member, role, review)
        unnamed = [client.name for client in shares.writing_by_default(person, share.scope)]
    if as_json:
        print_json(_json(share))
    elif share.state is ShareState.OFFERED:
        say(f"Offered {share.scope} to {share.member}, as a {share.terms}.")
        warn(
            f"They accept in the dashboard, or with `memory-gateway share accept {share.name} --user {share.member}`."
        )
    else:
        say(f"{share.member} is now a {share.terms} of {share.scope}.")
    if unnamed:
        warn(f"What these clients of yours write with no scope goes there too: {', '.join(unnamed)}.")


@command.command()
def remove(scope: Scope, member: Member, user: UserOption = None) -> None:
    """Stop sharing a scope with a user. It holds from their next request, and what they wrote stays."""
    with _sharing(user) as (shares, _, person):
        share = shares.remove(person, scope, member)
        others = shares.overlapping(person, share)
    say(f"Removed {share.member} from {share.scope}.")
    for other in others:
        warn(f"{other.scope} is still shared with {other.member}, and overlaps it.")


@command.command()
def accept(
    name: Name, clients: Chosen = None, tie: Tie = None, user: UserOption = None, as_json: JsonOption = False
) -> None:
    """Accept an offer. Your clients that have all scopes then see it, unless you name others."""
    with _sharing(user) as (shares, own, person):
        chosen = _changed(shares.received_by_name(person, name), own, person, clients, tie)
        _report("Accepted", shares, person, shares.accept(person, name, chosen), as_json)


@command.command("set")
def set_(
    name: Name,
    clients: Chosen = None,
    default_clients: Annotated[
        bool, typer.Option("--default-clients", help="Show it to every client that has all scopes.")
    ] = False,
    tie: Tie = None,
    untie: Annotated[bool, typer.Option("--untie", help="Tie it to no scope.")] = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change which of your clients see a share, or the scope that it is tied to."""
    if (clients and default_clients) or (tie and untie):
        raise Invalid("Give one of --client and --default-clients, and one of --tie and --untie.")
    with _sharing(user) as (shares, own, person):
        share = shares.received_by_name(person, name)
        if share.state is ShareState.OFFERED:
            raise Invalid("That is only an offer so far. Take it with `memory-gateway share accept`.")
        chosen = _changed(share, own, person, clients, tie)
        chosen = replace(chosen, client_ids=None) if default_clients else chosen
        chosen = replace(chosen, project=None) if untie else chosen
        _report("Changed", shares, person, shares.accept(person, name, chosen), as_json)


@command.command()
def decline(name: Name, user: UserOption = None) -> None:
    """Turn an offer down."""
    leave(name, user)


@command.command()
def leave(name: Name, user: UserOption = None) -> None:
    """Leave a share. What you wrote there stays with its owner, and you no longer see it."""
    with _sharing(user) as (shares, _, person):
        share = shares.leave(person, name)
    say(f"{share.state.capitalize()} {share.name}.")


@command.command("list")
def list_(user: UserOption = None, as_json: JsonOption = False) -> None:
    """List what you share, and what others share with you."""
    with _sharing(user) as (shares, _, person):
        given = [share for share in shares.given(person) if not share.ended]
        received = [(share, _seers(shares, person, share)) for share in shares.received(person)]
    if as_json:
        print_json([*map(_json, given), *(_json(share, seers) for share, seers in received)])
    elif given or received:
        rows = [(one.scope, one.owner, one.member, one.terms, one.state, None, None) for one in given]
        shown = [
            (one.name, one.owner, one.member, one.terms, one.state, ", ".join(seers) or None, one.project)
            for one, seers in received
        ]
        print_table(("scope", "owner", "member", "role", "state", "clients", "tied to"), [*rows, *shown])
    else:
        warn("Nothing is shared. Offer a scope with `memory-gateway share add projects/heron --with USER`.")


@contextmanager
def _sharing(user: str | None) -> Iterator[tuple["Shares", "Clients", Principal]]:
    from gateway.accounts.sharing.shares import Shares

    with managing_clients(user) as (core, clients, person):
        yield Shares(core), clients, person


def _changed(
    share: Share, clients: "Clients", person: Principal, names: list[str] | None, tie: str | None
) -> Preferences:
    ids = [clients.named(person, name).id for name in names] if names else share.client_ids
    return Preferences(ids, tie or share.project)


def _seers(shares: "Shares", person: Principal, share: Share) -> list[str]:
    accepted = share.state is ShareState.ACCEPTED
    return [client.name for client in shares.seen_by(person, share) if accepted]


def _report(done: str, shares: "Shares", person: Principal, share: Share, as_json: bool) -> None:
    seers = _seers(shares, person, share)
    if as_json:
        print_json(_json(share, seers))
        return
    tied = f" It is tied to {share.project}." if share.project else ""
    say(f"{done} {share.name}, as a {share.terms}.{tied}")
    say(f"These clients see it: {', '.join(seers)}." if seers else "None of your clients sees it yet.")


def _json(share: Share, seers: list[str] | None = None) -> dict[str, Any]:
    """`seers` is for the member's own view."""
    fields = ("name", "scope", "owner", "member", "role", "review", "state", "created")
    own = {} if seers is None else {"clients": seers, "tied_to": share.project}
    return {field: getattr(share, field) for field in fields} | own
