"""Carries MCP messages between an app on stdio and a gateway's HTTP endpoint, here or elsewhere.

The gateway is stateless, so each request is one POST, and the relay needs to know none of the tools.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from anyio.abc import TaskGroup
from mcp.server.stdio import stdio_server
from mcp.shared import inbound
from mcp.shared.message import SessionMessage
from mcp_types import (
    INTERNAL_ERROR,
    PROTOCOL_VERSION_META_KEY,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
    jsonrpc_message_adapter,
)

from gateway.connect.remote import not_a_gateway, refusal, unreachable
from gateway.connect.workspace import Workspace
from gateway.domain.errors import GatewayError

Send = Callable[[JSONRPCMessage], Awaitable[None]]


class Relay:
    def __init__(self, http: httpx2.AsyncClient, base: str, workspace: Workspace) -> None:
        self._http = http
        self._base = base
        self._workspace = workspace
        self._agreed_version: str | None = None
        self._in_flight: dict[RequestId, anyio.CancelScope] = {}

    async def run(self) -> None:
        """Until the app closes standard input, and the requests sent before that are answered."""
        async with stdio_server() as (incoming, outgoing), incoming, outgoing:

            async def send(message: JSONRPCMessage) -> None:
                await outgoing.send(SessionMessage(message))

            async with anyio.create_task_group() as tasks:
                async for received in incoming:
                    # The transport has already answered a line that it could not read.
                    if isinstance(received, SessionMessage):
                        await self._receive(received.message, tasks, send)

    async def _receive(self, message: JSONRPCMessage, tasks: TaskGroup, send: Send) -> None:
        if isinstance(message, JSONRPCRequest):
            scope = self._in_flight[message.id] = anyio.CancelScope()
            tasks.start_soon(self._serve, message, scope, send)
        elif not isinstance(message, JSONRPCNotification):
            self._workspace.hear(message)
        elif message.method == "notifications/cancelled":
            with suppress(KeyError, TypeError):
                self._in_flight[(message.params or {})["requestId"]].cancel()
        elif question := self._workspace.question_after(message):
            await send(question)

    async def _serve(self, request: JSONRPCRequest, scope: anyio.CancelScope, send: Send) -> None:
        with scope:
            await send(await self._answer(request))
        self._in_flight.pop(request.id, None)

    async def _answer(self, request: JSONRPCRequest) -> JSONRPCMessage:
        prepared = await self._workspace.prepare(request)
        if isinstance(prepared, JSONRPCResponse):
            return prepared
        try:
            reply = await self._post(prepared)
        except GatewayError as error:
            return _failure(request, error)
        if request.method == "initialize" and isinstance(reply, JSONRPCResponse):
            self._agreed_version = reply.result.get("protocolVersion")
        return reply

    async def _post(self, request: JSONRPCRequest) -> JSONRPCResponse | JSONRPCError:
        body = request.model_dump_json(by_alias=True, exclude_unset=True)
        try:
            response = await self._http.post(
                self._base + "/mcp", content=body, headers=self._headers(request)
            )
        except httpx2.HTTPError as error:
            raise unreachable(self._base, error) from None
        with suppress(ValueError):
            reply = jsonrpc_message_adapter.validate_json(response.content, by_name=False)
            if isinstance(reply, JSONRPCResponse | JSONRPCError) and reply.id == request.id:
                return reply
        raise not_a_gateway(self._base) if response.is_success else refusal(self._base, response)

    def _headers(self, request: JSONRPCRequest) -> dict[str, str]:
        """Over HTTP, the protocol repeats parts of the body in headers."""
        params = request.params or {}
        meta = params.get("_meta")
        stated = meta.get(PROTOCOL_VERSION_META_KEY) if isinstance(meta, dict) else None
        values: dict[str, Any] = {
            "content-type": "application/json",
            inbound.MCP_PROTOCOL_VERSION_HEADER: stated or self._agreed_version,
            inbound.MCP_METHOD_HEADER: request.method,
            inbound.MCP_NAME_HEADER: params.get(inbound.NAME_BEARING_METHODS.get(request.method, "")),
        }
        return {name: inbound.encode_header_value(v) for name, v in values.items() if isinstance(v, str)}


def _failure(request: JSONRPCRequest, error: GatewayError) -> JSONRPCMessage:
    """A failed call is a tool error, which apps show to the model, so that it can tell the person why."""
    if request.method == "tools/call":
        result = {
            "content": [{"type": "text", "text": str(error)}],
            "isError": True,
            "resultType": "complete",
        }
        return JSONRPCResponse(jsonrpc="2.0", id=request.id, result=result)
    return JSONRPCError(
        jsonrpc="2.0", id=request.id, error=ErrorData(code=INTERNAL_ERROR, message=str(error))
    )
