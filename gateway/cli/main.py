"""The `memory-gateway` command. Each module named here has a `command`, and is imported only if needed."""

import io
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from gateway.domain.errors import GatewayError
from gateway.system import extras
from gateway.system.extras import PROGRAM

if TYPE_CHECKING:
    import typer

COMMANDS = (
    *(
        "serve",
        "init",
        "connect",
        "hook",
        "stdio",
        "dashboard",
        "status",
        "doctor",
        "client",
        "user",
        "timezone",
    ),
    *("share", "remember", "recall", "pin", "inbox", "library", "import", "history", "export", "vault"),
    *("bulk", "scope", "undo"),
    *("backup", "restore", "replica", "purge", "reindex", "migrate", "code", "style"),
)
_MODULES = {"import": "importing"}


def application(names: Iterable[str] = COMMANDS) -> "typer.Typer":
    import typer

    from gateway.cli.common import group
    from gateway.cli.root import options

    app = group("One memory that all your AI clients share.")
    app.pretty_exceptions_enable = False
    app.callback()(options)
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
    if arguments[:1] == ["hook"] and arguments[1:] and "--help" not in arguments:
        # An app waits for this at every prompt, and typer would take half of the time.
        import_module("gateway.cli.hook").run(arguments[1:])
        sys.exit(0)
    _run(arguments)


def _run(arguments: list[str]) -> None:
    import typer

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
    from gateway.cli.common import warn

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
