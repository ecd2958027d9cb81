"""Runs a tunnel's program as a supervised child, and reads the public URL from its output."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gateway.domain.errors import Unavailable
from gateway.system.child import Child, find_program

START_SECONDS = 45
_COMPLAINT_CHARACTERS = 300


@dataclass(frozen=True, kw_only=True)
class TunnelProgram:
    name: str
    arguments: Callable[[str, str | None], list[str]]
    """Takes the local origin, and the configured public URL if there is one."""
    announcement: re.Pattern[str]
    """Its group is the public URL."""
    progress: re.Pattern[str]
    """Matches the lines that are no use in explaining a failure."""
    lasting: bool
    """Whether the URL is the same at the next start."""
    install: Mapping[str, str]
    """How to get it, by platform. The empty key is for any other."""
    remedy: str
    hidden_variables: tuple[str, ...] = ()
    app_bundle: str | None = None
    """Where its macOS app keeps the program, off PATH."""

    def find(self) -> Path:
        if program := find_program(self.name) or find_program(self.name, self.app_bundle):
            return program
        how = self.install.get(sys.platform, self.install[""])
        raise Unavailable(f"The tunnel needs {self.name}, which is not on PATH. Install it with {how}.")


def _ngrok_arguments(origin: str, public_url: str | None) -> list[str]:
    # Its inspector would show every request, tokens included, to any user of this machine.
    options = ["--inspect=false", "--log=stdout", "--log-format=logfmt", "--log-level=info"]
    # With no --url, ngrok uses the account's own static domain.
    chosen = ["--url", public_url] if public_url and public_url.startswith("https://") else []
    return ["http", origin, *options, *chosen]


_PROGRAMS = (
    TunnelProgram(
        name="cloudflared",
        # The rules in a user's own config file would win over --url, and answer 404 or expose another service.
        arguments=lambda origin, _: ["tunnel", "--config", os.devnull, "--no-autoupdate", "--url", origin],
        # Only the boxed line counts: errors name https://api.trycloudflare.com, and notices name other sites.
        announcement=re.compile(
            r"(?:\||INF|^)\s*(https://(?!api\.)[a-z0-9-]+\.trycloudflare\.com)/?\s*(?:\||$)"
        ),
        progress=re.compile(r"\S+ (?:INF|DBG) |.* Configuration file .* was empty"),
        lasting=False,
        install={
            "darwin": "`brew install cloudflared`",
            "win32": "`winget install Cloudflare.cloudflared`",
            "": "your system's package from https://github.com/cloudflare/cloudflared/releases",
        },
        remedy="Check the network.",
        # These would ask for a named tunnel, or hide the line with the URL.
        hidden_variables=("TUNNEL_NAME", "TUNNEL_LOGLEVEL", "TUNNEL_LOG_OUTPUT", "TUNNEL_MANAGEMENT_OUTPUT"),
    ),
    TunnelProgram(
        name="tailscale",
        # Without --bg the funnel closes with the process, and nothing stays exposed after a crash.
        arguments=lambda origin, _: ["funnel", origin],
        announcement=re.compile(r"^(https://[a-z0-9.-]+\.ts\.net)/?$"),
        progress=re.compile(r"Available on the internet"),
        lasting=True,
        install={"": "the download from https://tailscale.com/download, and run `tailscale up`"},
        remedy="Sign in with `tailscale up`, and allow Funnel for this machine.",
        app_bundle="/Applications/Tailscale.app/Contents/MacOS/Tailscale",
    ),
    TunnelProgram(
        name="ngrok",
        arguments=_ngrok_arguments,
        announcement=re.compile(r'msg="started tunnel".* url=(https://[a-z0-9.-]+)'),
        progress=re.compile(r"t=\S+ lvl=(?:info|dbug|warn) |ERROR:\s*$"),
        lasting=True,
        install={
            "darwin": "`brew install ngrok`",
            "": "the download from https://ngrok.com/download",
        },
        remedy="Run `ngrok config add-authtoken`, and check that PUBLIC_URL, if set, is your ngrok domain.",
    ),
)
PROGRAMS: Mapping[str, TunnelProgram] = {program.name: program for program in _PROGRAMS}


@contextmanager
def open_tunnel(
    program: TunnelProgram,
    origin: str,
    on_url: Callable[[str], None],
    *,
    public_url: str | None = None,
    wait: float = START_SECONDS,
) -> Iterator[None]:
    """Expose `origin`. `on_url` gets the first public URL before the block is entered, and each new one."""
    output = _Output(program, on_url)
    environment = {name: value for name, value in os.environ.items() if name not in program.hidden_variables}
    command: list[str | Path] = [program.find(), *program.arguments(origin, public_url)]
    child = Child(command, env=environment, on_line=output.read)
    child.start()
    try:
        deadline, failed_since = time.monotonic() + wait, None
        while not output.announced.wait(0.05):
            if child.exit_code is not None:
                failed_since = failed_since or time.monotonic()
            if time.monotonic() > (failed_since + 1 if failed_since else deadline):
                raise Unavailable(f"{program.name} opened no tunnel ({output.complaint}). {program.remedy}")
        yield
    finally:
        child.stop(grace=2)


class _Output:
    def __init__(self, program: TunnelProgram, on_url: Callable[[str], None]) -> None:
        self._program = program
        self._on_url = on_url
        self._url: str | None = None
        self._complaints: list[str] = []
        self.announced = threading.Event()

    @property
    def complaint(self) -> str:
        return " ".join(self._complaints)[:_COMPLAINT_CHARACTERS] or "it named no URL in time"

    def read(self, line: str) -> None:
        """No line is logged, since a tunnel's errors quote request paths, and those hold tokens."""
        if (found := self._program.announcement.search(line)) and found[1] != self._url:
            self._on_url(found[1])
            self._url = found[1]
            self.announced.set()
        elif self._url is None and not self._program.progress.match(line):
            said = re.sub(r"^t=\S+ ", "", "".join(filter(str.isprintable, line)).strip())
            # ngrok repeats an authtoken that it refuses.
            said = re.sub(r"(?i)(authtoken: )\w{8,}", r"\1…", said)
            if said and said not in self._complaints:
                self._complaints.append(said)
