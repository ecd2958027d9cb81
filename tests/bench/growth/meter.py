"""Makes tool calls, requests and commands in this process, and notes the CPU time and the size of each answer."""

import shlex
import time
from contextlib import contextmanager
from typing import NamedTuple

import typer
from starlette.routing import Route

from gateway.cli.main import application
from gateway.mcp.catalog import TOOLS
from tests.support.oauth import field
from tests.support.replies import Reply


class Cost(NamedTuple):
    way: str
    """The tool, route or command."""
    seconds: float
    size: int
    """Of the answer, in bytes."""


class Meter:
    """Every step must succeed, since a refusal would be quick at any size."""

    def __init__(self, store, http, desk):
        self.costs, self.http, self._store, self._desk = {}, http, store, desk
        self._commands = list(_commands(typer.main.get_command(application())))
        self._bearer = {"authorization": f"Bearer {store.credential.token}"}
        self.sign_in()

    def sign_in(self):
        self.http.get(self._store.services.signin.link(self._store.owner.user_id))
        self._csrf = field(self.http.get("/memories/new"), "csrf")

    def ways(self):
        """Every tool, route and command that there is."""
        routes = [route for route in self.http.app.routes if isinstance(route, Route)]
        methods = [(method, route.path) for route in routes for method in route.methods or ["POST"]]
        return {
            *(f"tool {name}" for name in TOOLS),
            *(f"{method} {path}" for method, path in methods if method not in ("HEAD", "OPTIONS")),
            *(f"command {name}" for name in self._commands),
        }

    def tool(self, name, note="", /, **arguments):
        result = self.rpc("tools/call", note, f"tool {name}", name=name, arguments=arguments)
        reply = Reply(result["content"][0]["text"], result.get("isError", False))
        assert not reply.failed, reply.text
        return reply

    def rpc(self, method, note, way="POST /mcp", /, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._send(way, note, "POST", "/mcp", json=request, headers=self._bearer).json()["result"]

    def api(self, way, note="", /, *, id="", **arguments):
        method, path = way.split()
        given = {"json" if method in ("POST", "PATCH") else "params": arguments}
        return self._send(way, note, method, path.format(id=id), headers=self._bearer, **given).json()

    def get(self, path, note="", /, *, id="", **query):
        return self._send(f"GET {path}", note, "GET", path.format(id=id), params=query)

    def post(self, path, id="", note="", /, **form):
        return self._send(f"POST {path}", note, "POST", path.format(id=id), data=form | {"csrf": self._csrf})

    def command(self, line, note="", input=None):
        name = next(name for name in self._commands if f"{line} ".startswith(f"{name} "))
        with self.measured(f"command {name}", note) as answer:
            answer += self._desk.run(*shlex.split(line), input=input).stdout_bytes
        return answer.decode()

    @contextmanager
    def measured(self, way, note=""):
        answer, started = bytearray(), time.process_time()
        yield answer
        label = f"{way}, {note}" if note else way
        assert label not in self.costs, f"Two steps are called {label}"
        self.costs[label] = Cost(way, time.process_time() - started, len(answer))

    def _send(self, way, note, method, path, **options):
        with self.measured(way, note) as answer:
            response = self.http.request(method, path, **options)
            answer += response.content
        assert not response.is_error, (way, note, response.text[-2000:])
        assert not response.headers.get("location", "").startswith("/signin"), way
        return response


def _commands(group, above=""):
    for name, command in group.commands.items():
        yield from _commands(command, f"{above}{name} ") if hasattr(command, "commands") else [above + name]
