"""The options that come before any command."""

from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer

from gateway import __version__
from gateway.cli.common import say
from gateway.domain.zones import in_zone
from gateway.system.extras import PROGRAM


def options(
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
    """Declares the options for the help page. `main` reads --home."""
    context.with_resource(in_zone(UTC))  # A command switches to its user's.


def _version(asked: bool) -> None:
    if asked:
        say(f"{PROGRAM} {__version__}")
        raise typer.Exit
