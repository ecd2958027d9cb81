"""Which project an app has open: the first of its roots that is in one, or else the working folder's.

Older clients are asked for their roots after the handshake, and say when those change. From revision
2026-07-28 there is no handshake, so the question goes back as the answer to each call that depends on it.
"""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    JSONRPCError,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
)

from gateway.connect.project import Project
from gateway.domain.scopes import PROJECT, PROJECT_FOLDER

_ROOTS = "memory-gateway/roots"
_ANSWER_SECONDS = 2
_OCCASIONS = ("notifications/initialized", "notifications/roots/list_changed")
# These carry the instructions, and come before the app can be asked for its roots.
_OPENINGS = ("initialize", "server/discover")
_ABOUT_THE_PROJECT = (
    "remember",
    "absorb",
    "get_context",
    "search_code",
    "session_start",
    "load_context",
    "memory://current/context",
)


class Workspace:
    def __init__(self, folder: Path | None, project_of: Callable[[Path], Project | None]) -> None:
        self._fallback = [folder] if folder else []
        self._project_of = project_of
        self._roots: list[Path] = []
        self._has_roots = False
        self._numbers = count(1)
        self._open_question: str | None = None
        self._answered: anyio.Event | None = None

    def question_after(self, notification: JSONRPCNotification) -> JSONRPCRequest | None:
        if not self._has_roots or notification.method not in _OCCASIONS:
            return None
        self._open_question = f"{_ROOTS}/{next(self._numbers)}"
        if self._answered is None or self._answered.is_set():
            self._answered = anyio.Event()
        return JSONRPCRequest(jsonrpc="2.0", id=self._open_question, method="roots/list")

    def hear(self, answer: JSONRPCResponse | JSONRPCError) -> None:
        """Only the answer to the latest question counts."""
        if self._answered and answer.id == self._open_question:
            self._roots = _folders(answer.result if isinstance(answer, JSONRPCResponse) else None)
            self._answered.set()

    async def prepare(self, request: JSONRPCRequest) -> JSONRPCRequest | JSONRPCResponse:
        """The request with the project's scope added, or a reply that asks for the roots first."""
        params = dict(request.params or {})
        if request.method == "initialize":
            self._has_roots = _at(params, "capabilities", "roots") is not None
        if request.method in _OPENINGS:
            return await self._with_project(request, params)
        name = params.get("name") or params.get("uri")
        if name not in _ABOUT_THE_PROJECT or _at(params, "arguments", "scope"):
            return request
        if params.get("requestState") == _ROOTS:
            del params["requestState"]
            self._roots = _folders(_at(params.pop("inputResponses", None), _ROOTS))
        elif _at(params, "_meta", CLIENT_CAPABILITIES_META_KEY, "roots") is not None:
            question = {"inputRequests": {_ROOTS: {"method": "roots/list"}}, "requestState": _ROOTS}
            return JSONRPCResponse(
                jsonrpc="2.0", id=request.id, result={"resultType": "input_required", **question}
            )
        elif self._answered:
            with anyio.move_on_after(_ANSWER_SECONDS):
                await self._answered.wait()
            self._answered.set()
        return await self._with_project(request, params)

    async def _with_project(self, request: JSONRPCRequest, params: dict[str, Any]) -> JSONRPCRequest:
        meta = params.get("_meta") or {}
        if isinstance(meta, dict) and (project := await anyio.to_thread.run_sync(self._project)):
            by_folder = {PROJECT_FOLDER: project.folder_scope} if project.folder_scope else {}
            params["_meta"] = meta | {PROJECT: project.scope} | by_folder
        return request.model_copy(update={"params": params})

    def _project(self) -> Project | None:
        return next(filter(None, map(self._project_of, self._roots or self._fallback)), None)


def _folders(answer: Any) -> list[Path]:
    roots = _at(answer, "roots")
    uris = [_at(root, "uri") for root in roots] if isinstance(roots, list) else []
    return [folder for uri in uris if isinstance(uri, str) and (folder := _folder(uri))]


def _folder(uri: str) -> Path | None:
    try:
        parts = urlsplit(uri)
        # VS Code escapes the colon after a Windows drive letter.
        path = url2pathname(parts.path.replace("%3A", ":"))
    except (ValueError, OSError):
        return None
    return Path(path) if parts.scheme == "file" and path and "\0" not in path else None


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
