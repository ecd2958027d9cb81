"""`user add|invite|list|passwd|remove`"""

import sys
from typing import Annotated
from urllib.parse import urlsplit

import typer

from gateway.cli.common import JsonOption, as_person, group, print_json, print_table, say, warn
from gateway.domain.errors import Invalid
from gateway.domain.principal import OWNER
from gateway.domain.text import decode

command = group("Add, invite and remove users, and set their passwords.")

Name = Annotated[str, typer.Argument(help="The user's name.")]

_PIPED_BYTES = 16 * 1024


@command.command()
def add(
    name: Name,
    no_password: Annotated[
        bool, typer.Option("--no-password", help="For someone who will only use secret URLs.")
    ] = False,
) -> None:
    """Add a user, with memories of their own. Asks for a password, or reads it from standard input."""
    with as_person(None) as (services, _):
        services.users.check_new(name)
        user = services.users.add(name, None if no_password else _password(name) or None)
    say(f"Added {user.name}.")
    warn(f"Make them a secret URL with `memory-gateway client add laptop --user {user.name}`.")
    if not user.password_hash:
        warn(f"To sign in they need a link: `memory-gateway user invite {user.name}`.")


@command.command()
def invite(name: Name, as_json: JsonOption = False) -> None:
    """Print a one-time link with which someone sets up their own sign-in. A new name adds the user."""
    with as_person(None) as (services, _):
        is_new = not services.users.exists(name)
        if is_new:
            services.users.add(name)
        invitation = services.users.invite(name)
    account = invitation.account
    if as_json:
        print_json({"user": account.user.name, "url": invitation.url, "expires": account.invited_until})
    else:
        say(f"Send {account.user.name} this link. It works once, within 7 days.\n\n    {invitation.url}\n")
    if not is_new:
        warn(
            f"{account.user.name} already exists (memories: {account.memories:,}). Whoever uses the link becomes"
            " that user, and every earlier password, passkey, linked account and browser session ends."
        )
    if urlsplit(invitation.url).hostname in ("127.0.0.1", "::1", "localhost"):
        warn("The link opens only on this machine. For other devices, set PUBLIC_URL and invite again.")


@command.command("list")
def list_(as_json: JsonOption = False) -> None:
    """List the users."""
    with as_person(None) as (services, _):
        accounts = services.users.every()
    header = ("name", "password", "clients", "memories", "created", "passkeys", "linked", "invited_until")
    rows = [
        (
            one.user.name,
            one.methods.password,
            one.clients,
            one.memories,
            one.user.created,
            len(one.methods.passkeys),
            len(one.methods.identities),
            one.invited_until,
        )
        for one in accounts
    ]
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table(header, [(name, "set" if is_set else "not set", *rest) for name, is_set, *rest in rows])


@command.command()
def passwd(name: Name = OWNER) -> None:
    """Set a password, and sign that user's browsers out. Asks for it, or reads it from standard input."""
    with as_person(None) as (services, _):
        account = services.users.named(name)
        user = account.user
        if not (password := _password(user.name)):
            raise Invalid("No password was given. Run this in a terminal, or pipe the password to it.")
        services.users.set_password(name, password)
    say(f"Set the password of {user.name}.")
    if account.methods.passwordless:
        warn("Their passkeys and linked accounts still work. A link from `user invite` replaces those too.")


@command.command()
def remove(name: Name, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Delete a user, with all their memories and clients."""
    with as_person(None) as (services, _):
        account = services.users.removable(name)
        loss = f"{account.user.name} for good (memories: {account.memories:,}, clients: {account.clients})"
        for line in account.sharing:
            warn(line)
        if not yes and not sys.stdin.isatty():
            raise Invalid(f"This would delete {loss}. Add --yes to go ahead.")
        if not yes:
            typer.confirm(f"Delete {loss}?", abort=True, err=True)
        services.users.remove(name)
    say(f"Removed {account.user.name}.")


def _password(name: str) -> str:
    """Ask for a password. As an argument, the machine's other users and the shell's history would see it."""
    if sys.stdin.isatty():
        return str(
            typer.prompt(f"New password for {name}", hide_input=True, confirmation_prompt=True, err=True)
        )
    return decode(sys.stdin.buffer.read(_PIPED_BYTES), "Standard input").partition("\n")[0]
