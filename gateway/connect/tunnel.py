"""A Cloudflare quick tunnel: `cloudflared` as a supervised child, and the hostnames that it is given."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gateway.domain.errors import Unavailable
from gateway.system.child import Child, find_program

START_SECONDS = 45
# Only the boxed line counts: errors name https://api.trycloudflare.com, and notices name other sites.
_ANNOUNCEMENT = re.compile(r"(?:\||INF|^)\s*(https://(?!api\.)[a-z0-9-]+\.trycloudflare\.com)/?\s*(?:\||$)")
_PROGRESS = re.compile(r"\S+ (?:INF|DBG) |.* Configuration file .* was empty")
# These would ask for a named tunnel, or hide the line with the URL.
_OVERRIDES = ("TUNNEL_NAME", "TUNNEL_LOGLEVEL", "TUNNEL_LOG_OUTPUT", "TUNNEL_MANAGEMENT_OUTPUT")
_DOWNLOADS = "https://github.com/cloudflare/cloudflared/releases"
_INSTALL = {"darwin": "`brew install cloudflared`", "win32": "`winget install Cloudflare.cloudflared`"}


def find_cloudflared() -> Path:
    if program := find_program("cloudflared"):
        return program
    how = _INSTALL.get(sys.platform, f"your system's package from {_DOWNLOADS}")
    raise Unavailable(f"--tunnel needs cloudflared, which is not on PATH. Install it with {how}.")


@contextmanager
def quick_tunnel(origin: str, on_url: Callable[[str], None], wait: float = START_SECONDS) -> Iterator[None]:
    """Expose `origin`. `on_url` hears the first public URL before this is entered, and each later one."""
    output = _Output(on_url)
    # The rules in a user's own config file would win over --url, and answer 404 or expose another service.
    options = ["--config", os.devnull, "--no-autoupdate", "--url", origin]
    environment = {name: value for name, value in os.environ.items() if name not in _OVERRIDES}
    child = Child([find_cloudflared(), "tunnel", *options], env=environment, on_line=output.read)
    child.start()
    try:
        deadline, failed_since = time.monotonic() + wait, None
        while not output.announced.wait(0.05):
            if child.exit_code is not None:
                failed_since = failed_since or time.monotonic()
            if time.monotonic() > (failed_since + 1 if failed_since else deadline):
                raise Unavailable(
                    f"cloudflared opened no tunnel ({output.complaint or 'it named no URL in time'}). "
                    "Check the network."
                )
        yield
    finally:
        child.stop(grace=2)


class _Output:
    def __init__(self, on_url: Callable[[str], None]) -> None:
        self._on_url = on_url
        self._url: str | None = None
        self.announced = threading.Event()
        self.complaint = ""

    def read(self, line: str) -> None:
        """No line is logged, since cloudflared's errors quote request paths, and those hold tokens."""
        if (found := _ANNOUNCEMENT.search(line)) and found[1] != self._url:
            self._on_url(found[1])
            self._url = found[1]
            self.announced.set()
        elif self._url is None and line and not _PROGRESS.match(line):
            self.complaint = "".join(filter(str.isprintable, line))[:200]
