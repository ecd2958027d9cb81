"""Where the gateway is reached: the one source of the issuer, the resource and printed links."""

import json
from contextlib import suppress

from gateway.settings import Settings
from gateway.system import files
from gateway.system.home import Home


class Address:
    """A running `serve` records its address in the home folder, so that other commands print the same."""

    def __init__(self, settings: Settings, home: Home) -> None:
        self._file = home.path / "address.json"
        self.local_url = settings.local_url
        self.public_url = settings.public_url or settings.local_url
        self._configured = settings.public_url is not None

    def follow_server(self) -> None:
        """Take the address of the `serve` that is running, whose flags this process cannot see."""
        with suppress(OSError, ValueError, KeyError):
            recorded = json.loads(self._file.read_bytes())
            self.local_url = recorded["local_url"]
            if recorded["tunnel"] or not self._configured:
                self.public_url = recorded["public_url"]

    def announce(self, tunnel_url: str | None = None) -> None:
        """Record this server's address. A tunnel's URL becomes the public one."""
        self.public_url = tunnel_url or self.public_url
        record = {"public_url": self.public_url, "local_url": self.local_url, "tunnel": bool(tunnel_url)}
        with suppress(OSError):  # A full disk must not stop a server that can still answer reads.
            files.write(self._file, json.dumps(record).encode())

    @property
    def resource(self) -> str:
        """The MCP endpoint for bearer tokens, and the audience of OAuth tokens."""
        return f"{self.public_url}/mcp"

    def is_public(self, origin: str) -> bool:
        """Whether it is the public URL, in any case, with or without its scheme's usual port."""
        usual_port = ":443" if self.public_url.startswith("https:") else ":80"
        return origin.lower() in (self.public_url, self.public_url + usual_port)

    def secret_url(self, token: str) -> str:
        return f"{self.resource}/{token}"

    def memory_url(self, id: str) -> str:
        return f"{self.public_url}/memories/{id}"

    def message_url(self, conversation_id: str, position: int) -> str:
        return f"{self.public_url}/conversations/{conversation_id}?around={position}#m{position}"
