"""The `--url` option of commands that can work on a gateway elsewhere."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.config import current_settings

if TYPE_CHECKING:
    from gateway.connect.remote import Remote


def _or_configured(url: str | None) -> str | None:

    configured = None if url else current_settings().url
    return configured.get_secret_value() if configured else url


UrlOption = Annotated[
    str | None,
    typer.Option(
        "--url",
        callback=_or_configured,
        metavar="URL",
        help="Use the gateway at this secret URL, and no local store. "
        "`--url -` asks for it, which keeps it out of the shell's history.",
    ),
]


def open_remote(url: str) -> "Remote":
    """The gateway that `--url` names, already checked. Use it in a `with` block."""
    from gateway.connect.remote import Remote

    return Remote(read_url(url))


def read_url(given: str) -> str:
    if given != "-":
        return given
    if not sys.stdin.isatty():
        return sys.stdin.readline()
    return str(typer.prompt("Secret URL", hide_input=True, err=True))
