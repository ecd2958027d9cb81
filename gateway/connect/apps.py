"""How each app's config file names an MCP server, and the steps for apps that have no such file."""

import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

SERVER_NAME = "memory-gateway"
URL_VARIABLE = "MEMORY_GATEWAY_URL"

Entry = dict[str, Any]


class Syntax(StrEnum):
    JSON = "JSON"
    TOML = "TOML"
    YAML = "YAML"


@dataclass(frozen=True)
class HttpServer:
    """A gateway that the app calls over HTTP."""

    url: str
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Process:
    """A `stdio` command that the app starts."""

    command: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)


def _process(process: Process, **fixed: str) -> Entry:
    return {
        **fixed,
        "command": process.command[0],
        "args": list(process.command[1:]),
        "env": dict(process.env),
    }


def _typed_http(endpoint: HttpServer) -> Entry:
    return {"type": "http", "url": endpoint.url, "headers": dict(endpoint.headers)}


def _http_under(key: str) -> Callable[[HttpServer], Entry]:
    return lambda endpoint: {key: endpoint.url, "headers": dict(endpoint.headers)}


@dataclass(frozen=True, kw_only=True)
class App:
    name: str
    title: str
    file: str
    """Where people find the file. `locations.py` has the exact place on each platform."""
    syntax: Syntax = Syntax.JSON
    table: str = "mcpServers"
    coding: bool = True
    http: Callable[[HttpServer], Entry] | None
    """None for an app whose file can only start processes."""
    stdio: Callable[[Process], Entry] = _process

    def for_file(self, name: str) -> "App":
        """Continue also reads JSON files, in Claude Code's shape."""
        as_json = self.syntax is Syntax.YAML and name.endswith(".json")
        return replace(self, syntax=Syntax.JSON, http=_typed_http) if as_json else self

    def entry(self, server: HttpServer | Process) -> Entry:
        if isinstance(server, Process):
            fields = self.stdio(server)
        elif self.http:
            fields = self.http(server)
        else:
            fields = self.stdio(Process(("memory-gateway", "stdio"), {URL_VARIABLE: server.url}))
        named = {"name": SERVER_NAME} if self.syntax is Syntax.YAML else {}
        return named | {key: value for key, value in fields.items() if value != {}}


@dataclass(frozen=True, kw_only=True)
class WebApp:
    name: str
    title: str
    steps: tuple[str, ...]
    """For a secret URL."""
    oauth_steps: tuple[str, ...]
    note: str


_APPS = (
    App(
        name="claude-code",
        title="Claude Code",
        file="~/.claude.json",
        http=_typed_http,
        stdio=lambda process: _process(process, type="stdio"),
    ),
    App(
        name="claude-desktop",
        title="Claude Desktop",
        file="claude_desktop_config.json (Settings, Developer, Edit Config)",
        coding=False,
        http=None,
    ),
    App(
        name="cursor",
        title="Cursor",
        file="~/.cursor/mcp.json",
        http=_http_under("url"),
    ),
    App(
        name="vscode",
        title="VS Code",
        file="mcp.json (the command MCP: Open User Configuration)",
        table="servers",
        http=_typed_http,
        stdio=lambda process: _process(process, type="stdio"),
    ),
    App(
        name="gemini",
        title="Gemini CLI",
        file="~/.gemini/settings.json",
        http=_http_under("httpUrl"),
    ),
    App(
        name="codex",
        title="Codex",
        file="~/.codex/config.toml",
        syntax=Syntax.TOML,
        table="mcp_servers",
        http=lambda endpoint: {"url": endpoint.url, "http_headers": dict(endpoint.headers)},
    ),
    App(
        name="cline",
        title="Cline",
        file="~/.cline/data/settings/cline_mcp_settings.json",
        http=lambda endpoint: _typed_http(endpoint) | {"type": "streamableHttp"},
    ),
    App(
        name="continue",
        title="Continue",
        file="~/.continue/config.yaml",
        syntax=Syntax.YAML,
        http=lambda endpoint: {
            "type": "streamable-http",
            "url": endpoint.url,
            "requestOptions": {"headers": dict(endpoint.headers)} if endpoint.headers else {},
        },
    ),
    App(
        name="opencode",
        title="opencode",
        file="~/.config/opencode/opencode.json",
        table="mcp",
        http=lambda endpoint: _typed_http(endpoint) | {"type": "remote"},
        stdio=lambda process: {
            "type": "local",
            "command": list(process.command),
            "environment": dict(process.env),
        },
    ),
    App(
        name="antigravity",
        title="Antigravity",
        file="~/.gemini/config/mcp_config.json",
        http=_http_under("serverUrl"),
    ),
    App(
        name="windsurf",
        title="Windsurf",
        file="~/.codeium/windsurf/mcp_config.json (as Devin Desktop: ~/.config/devin/mcp_config.json)",
        http=_http_under("serverUrl"),
    ),
    App(
        name="zed",
        title="Zed",
        file="~/.config/zed/settings.json",
        table="context_servers",
        http=_http_under("url"),
    ),
    App(
        name="lm-studio",
        title="LM Studio",
        file="~/.lmstudio/mcp.json (Program, Install, Edit mcp.json)",
        coding=False,
        http=_http_under("url"),
    ),
)

_OPEN_CHATGPT = (
    "In ChatGPT on the web, open Plugins, then Add custom MCP server "
    "(in older versions: Settings, Connectors, with developer mode on)."
)
_OPEN_CLAUDE = "In Claude, open Settings, then Connectors, then Add custom connector."
_CONSENT = "Sign in on the page that opens, and choose what it may read and write."

_WEB_APPS = (
    WebApp(
        name="chatgpt",
        title="ChatGPT",
        steps=(
            _OPEN_CHATGPT,
            "Name it Memory, paste the URL, and choose No authentication.",
            "In a new chat, turn Memory on and ask it to remember something.",
        ),
        oauth_steps=(_OPEN_CHATGPT, "Name it Memory, paste the URL, and choose OAuth.", _CONSENT),
        note="Whether ChatGPT may write, or only read, is reported to depend on the plan.",
    ),
    WebApp(
        name="claude-ai",
        title="Claude.ai",
        steps=(
            _OPEN_CLAUDE,
            "Name it Memory, paste the URL, and choose No sign-in.",
            "In a new chat, turn Memory on and ask it to remember something.",
        ),
        oauth_steps=(_OPEN_CLAUDE, "Name it Memory, paste the URL, and press Connect.", _CONSENT),
        note="The connector then also appears in Claude's desktop and mobile apps.",
    ),
)

APPS: Mapping[str, App] = {app.name: app for app in _APPS}
WEB_APPS: Mapping[str, WebApp] = {app.name: app for app in _WEB_APPS}


def _folded(name: str) -> str:
    """Reduce a name to its letters and digits, so that `Claude.ai` and `claude-ai` compare equal."""
    return "".join(filter(str.isalnum, name.casefold()))


def app_named(name: str) -> App | WebApp | None:
    """Find an app by its name or its title, in any case and punctuation."""
    every: tuple[App | WebApp, ...] = (*_APPS, *_WEB_APPS)
    return next((app for app in every if _folded(name) in map(_folded, (app.name, app.title))), None)


def snippet(app: App, server: HttpServer | Process) -> str:
    """The text to merge into the app's file."""
    entry = app.entry(server)
    if app.syntax is Syntax.TOML:
        import tomlkit  # Not at the top, nor is the YAML writer: the server would carry both for one page.

        return tomlkit.dumps({app.table: {SERVER_NAME: entry}})
    if app.syntax is Syntax.YAML:
        return dump_yaml({app.table: [entry]})
    return json.dumps({app.table: {SERVER_NAME: entry}}, indent=2, ensure_ascii=False) + "\n"


def dump_yaml(document: Any, dash_offset: int = 2) -> str:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.width = 1_000_000  # A URL is never folded.
    yaml.indent(mapping=2, sequence=dash_offset + 2, offset=dash_offset)
    text = io.StringIO()
    yaml.dump(document, text)
    return text.getvalue()
