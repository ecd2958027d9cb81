"""This install: its optional parts, and how to name its command."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from gateway.domain.errors import Unavailable

PROGRAM = "memory-gateway"

home_flag: str | None = None
"""The --home that this process was started with. `cli/main.py` sets it, once."""


def require(extra: str, *modules: str) -> None:
    """Say how to install `extra`, unless all its `modules` can be imported."""
    if all(find_spec(module) for module in modules):
        return
    checkout = Path(__file__).parents[2]
    source = checkout if (checkout / "pyproject.toml").exists() else "PATH_OF_YOUR_CLONE"
    install = _joined([sys.executable, "-m", "pip", "install", f"{source}[{extra}]"])
    raise Unavailable(f"This needs the {extra} extra. Install it with: {install}")


def program() -> list[str]:
    """What starts this install from any folder, with no environment activated."""
    script = shutil.which(PROGRAM, path=Path(sys.executable).parent)
    return [script] if script else [sys.executable, "-m", "gateway"]


def command(*arguments: str) -> str:
    """A command that works as printed: on this install, and on the home folder in use."""
    start, on_path = program(), shutil.which(PROGRAM)
    if on_path and Path(on_path).resolve() == Path(start[0]).resolve():
        start = [PROGRAM]
    home = home_flag or os.environ.get("MEMORY_GATEWAY_HOME")
    return _joined(
        [*start, *(["--home", str(Path(home).expanduser().absolute())] if home else []), *arguments]
    )


def runnable(message: str) -> str:
    """A message in which each `memory-gateway …` works as printed."""
    return message.replace(f"`{PROGRAM} ", f"`{command()} ")


def _joined(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
