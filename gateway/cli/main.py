"""The `memory-gateway` command. Each module named here has a `command`, and is imported only if needed."""

import io
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC
from importlib import import_module
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from gateway import __version__
from gateway.cli.common import group, say, warn
from gateway.domain.errors import GatewayError
from gateway.domain.zones import in_zone
from gateway.system import extras
from gateway.system.extras import PROGRAM

COMMANDS = (
    *("serve", "init", "connect", "stdio", "dashboard", "status", "doctor", "client", "user", "timezone"),
    *("remember", "recall", "pin", "inbox", "library", "import", "history", "export", "vault"),
    *("backup", "restore", "replica", "purge", "reindex", "migrate", "code", "style"),
)
_MODULES = {"import": "importing"}


def application(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = group("One memory that all your AI clients share.")
    app.pretty_exceptions_enable = False
    app.callback()(_options)
    for name in names:
        command = import_module(f"gateway.cli.{_MODULES.get(name, name)}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    os.umask(0o077)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    extras.home_flag, arguments = _take_home(sys.argv[1:])
    try:
        named = [name for name in arguments[:1] if name in COMMANDS]
        status = application(named or COMMANDS)(arguments, prog_name=PROGRAM, standalone_mode=False)
    except GatewayError as error:
        _fail(f"Error: {error}")
    except typer.TyperException as error:
        message = error.format_message()
        if message.startswith("Usage:"):
            _fail(message, error.exit_code)
        _fail(
            f"Error: {' '.join(message.split())} See `{' '.join([PROGRAM, *named])} --help`.", error.exit_code
        )
    except typer.Abort:
        _fail("Cancelled.")
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        _fail(
            f"Error: {error.strerror or error}{place}. Check the path, its permissions and the disk's free space."
        )
    sys.exit(status if isinstance(status, int) else 0)


def _fail(message: str, status: int = 1) -> NoReturn:
    warn(_without_secrets(message))
    sys.exit(status)


def _without_secrets(message: str) -> str:
    """An error may repeat an argument, such as a secret URL in the wrong place, and often ends up in a log."""
    from gateway.safety.cleaning import Cleaner

    for word in sys.argv[1:]:
        value = word.partition("=")[2] if word.startswith("--") else word
        if value and value in message:
            with suppress(GatewayError):
                message = message.replace(value, Cleaner({}).clean(value))
    return message


def _options(
    context: typer.Context,
    home: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of the store and config. Any command takes it."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", is_eager=True, callback=lambda on: _version(on), help="Print the version."),
    ] = False,
) -> None:
    """Declares the options for the help page. `_take_home` reads --home."""
    context.with_resource(in_zone(UTC))  # A command switches to its user's.


def _version(asked: bool) -> None:
    if asked:
        say(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _take_home(arguments: list[str]) -> tuple[str | None, list[str]]:
    """Separate --home, wherever it stands, from the other arguments."""
    home = None
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        name, joined, value = word.partition("=")
        if name == "--home" and (value := value if joined else next(words, "")):
            home = value
        else:
            rest += [word, *words] if word == "--" else [word]
    return home, rest
