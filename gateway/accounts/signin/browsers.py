"""What a request tells about the browser that sent it."""

from dataclasses import dataclass

from gateway.accounts import attempts

# Order matters: Edge also claims to be Chrome and Safari, and Android to be Linux.
_PROGRAMS = {
    "Edg": "Edge",
    "OPR/": "Opera",
    "Firefox/": "Firefox",
    "FxiOS/": "Firefox",
    "Chrome/": "Chrome",
    "CriOS/": "Chrome",
    "Safari/": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "CrOS": "ChromeOS",
    "Windows": "Windows",
    "Macintosh": "macOS",
    "Linux": "Linux",
}


@dataclass(frozen=True, kw_only=True)
class Browser:
    visitor: str
    """The random value of its visitor cookie, to which its challenges are tied."""
    peer: str = ""
    host: str = ""
    """The Host header."""
    user_agent: str = ""
    session: str = ""
    mark: str = ""
    """The token that it was given when it last signed in."""

    @property
    def network(self) -> str:
        return attempts.network(self.peer)

    @property
    def description(self) -> str:
        """Such as "Firefox on Linux". Only our own words are used, so the header's text is never stored."""
        program, system = (
            next((name for sign, name in names.items() if sign in self.user_agent), None)
            for names in (_PROGRAMS, _SYSTEMS)
        )
        return (program or "A browser") + (f" on {system}" if system else "")
