"""`client add|list|url|set|rotate|revoke`"""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.accounts.records import Client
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
from gateway.domain.principal import Brief, Grant, ToolSet
from gateway.domain.times import parse_duration

if TYPE_CHECKING:
    from gateway.accounts.clients import Credential

command = group("Make, limit, rotate and revoke credentials.")

Name = Annotated[str, typer.Argument(help="The client's name, such as laptop.")]
Scopes = Annotated[
    list[str] | None,
    typer.Option("--scope", metavar="SCOPE", help="Allow only this and what is below it. Repeatable."),
]
Tools = Annotated[
    str | None, typer.Option(metavar="SET,SET", help="Among memory, learning, code and history.")
]
Expires = Annotated[
    str | None, typer.Option(metavar="TIME", help="End after this long, such as 30d, or never.")
]
_BRIEF = "Which memories reach the model with no call."


@command.command()
def add(
    name: Name,
    user: UserOption = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow no writes.")] = False,
    scopes: Scopes = None,
    tools: Tools = None,
    expires: Expires = None,
    review: Annotated[bool, typer.Option("--review", help="Hold its writes in the inbox.")] = False,
    brief: Annotated[Brief | None, typer.Option(help=_BRIEF)] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a credential, and print its secret URL."""
    brief = brief or Brief.usual_for(name)
    tool_sets = Grant.tool_sets if tools is None else tool_sets_of(tools)
    grant = Grant(
        read_only=read_only, scopes=tuple(scopes or ()), tool_sets=tool_sets, review=review, brief=brief
    )
    with managing_clients(user) as (core, clients, person):
        _print(clients.add(person, name, grant, expiry_of(expires, core.clock())), as_json)


@command.command("list")
def list_(user: UserOption = None, as_json: JsonOption = False) -> None:
    """List the clients. No token is shown."""
    with managing_clients(user) as (core, clients, person):
        found, now = clients.every(person), core.clock()
    if as_json:
        print_json([_json(client, now) for client in found])
    elif found:
        header = ("name", "kind", "state", "access", "scopes", "tools", "brief", "expires", "last used")
        print_table(header, [_row(client, now) for client in found])
    else:
        warn("There are no clients yet. Make one with `memory-gateway client add laptop`.")


@command.command()
def url(name: Name, user: UserOption = None, as_json: JsonOption = False) -> None:
    """Print a client's secret URL again."""
    with managing_clients(user) as (_, clients, person):
        credential = clients.credential(person, name)
    if as_json:
        _print(credential, as_json)
    else:
        say(credential.url)


@command.command("set")
def set_(
    name: Name,
    user: UserOption = None,
    read_only: Annotated[
        bool | None, typer.Option("--read-only/--read-write", help="Whether it may write.")
    ] = None,
    scopes: Scopes = None,
    all_scopes: Annotated[bool, typer.Option("--all-scopes", help="Lift its scope limit.")] = False,
    tools: Tools = None,
    expires: Expires = None,
    review: Annotated[bool | None, typer.Option(help="Whether its writes wait in the inbox.")] = None,
    brief: Annotated[Brief | None, typer.Option(help=_BRIEF)] = None,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="Give it another name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Change what a client may do. It holds from the next request."""
    if scopes and all_scopes:
        raise Invalid("--scope and --all-scopes contradict each other. Give one.")
    given = {
        "read_only": read_only,
        "scopes": () if all_scopes else scopes or None,
        "tool_sets": None if tools is None else tool_sets_of(tools),
        "review": review,
        "brief": brief,
        "rename": rename,
    }
    changes: dict[str, Any] = {field: value for field, value in given.items() if value is not None}
    if not changes and expires is None:
        raise Invalid("Nothing to change. See `memory-gateway client set --help`.")
    with managing_clients(user) as (core, clients, person):
        now = core.clock()
        if expires is not None:
            changes["expires"] = expiry_of(expires, now)
        client = clients.change(person, name, **changes)
    if as_json:
        print_json(_json(client, now))
    else:
        say(f"Changed {client.name}.")


@command.command()
def rotate(
    name: Name,
    user: UserOption = None,
    grace: Annotated[
        str | None, typer.Option(metavar="TIME", help="Keep the old token this long, such as 1h.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give a client a new token, and end the old one."""
    with managing_clients(user) as (_, clients, person):
        _print(clients.rotate(person, name, parse_duration(grace) if grace else timedelta()), as_json)


@command.command()
def revoke(name: Name, user: UserOption = None) -> None:
    """End a client's access for good. Its memories stay."""
    with managing_clients(user) as (_, clients, person):
        say(f"Revoked {clients.revoke(person, name).name}.")


def _print(credential: "Credential", as_json: bool) -> None:
    if as_json:
        print_json({"name": credential.client.name, "token": credential.token, "url": credential.url})
    else:
        say(credential.url)
        warn(
            f"Keep this URL secret: it is {credential.client.name}'s key. Its last part also works as a bearer token."
        )


def tool_sets_of(text: str) -> tuple[ToolSet, ...]:
    try:
        return tuple(dict.fromkeys(map(ToolSet, text.lower().replace(",", " ").split())))
    except ValueError:
        raise Invalid(f"--tools has an unknown set. Choose among: {', '.join(ToolSet)}.") from None


def expiry_of(text: str | None, now: datetime) -> datetime | None:
    return None if text is None or text.lower() == "never" else now + parse_duration(text)


def _json(client: Client, now: datetime) -> dict[str, Any]:
    fields = {name: value for name, value in vars(client).items() if name not in ("grant", "user_id")}
    return fields | {"state": client.state(now)} | asdict(client.grant)


def _row(client: Client, now: datetime) -> tuple[object, ...]:
    grant = client.grant
    access = "read-only" if grant.read_only else "review" if grant.review else "read-write"
    limits = (access, ",".join(grant.scopes) or "all", ",".join(grant.tool_sets), grant.brief, client.expires)
    return (client.name, client.kind, client.state(now), *limits, client.last_used)
