"""`hook`. An app waits for it at every prompt, so `main` calls `run` without importing typer."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from gateway.cli.config import current_settings
from gateway.connect.hooks.profiles import ProfileFolder
from gateway.domain.errors import GatewayError
from gateway.system import extras


def command(profile: str) -> None:
    """Answer an app's hook event from standard input. `connect APP --hooks` sets the app up to run this."""
    run([profile])


def run(arguments: Sequence[str]) -> None:
    """Never fails, since an app may take a failure as a reason to block the prompt."""
    output: object = {}
    try:
        home = Path(extras.home_flag) if extras.home_flag else current_settings().home
        folder = ProfileFolder(home, arguments[0])
        if "--upload" in arguments:
            from gateway.connect.hooks.upload import upload

            upload(folder, dict(current_settings().redact))
        else:
            from gateway.connect.hooks.events import respond

            output = respond(folder, sys.stdin.buffer.read())
    except Exception as error:
        # The message of an unexpected error could quote the prompt.
        cause = error if isinstance(error, GatewayError | OSError) else type(error).__name__
        print(f"Memory Gateway added nothing: {cause}", file=sys.stderr)
    if output:
        print(json.dumps(output))
