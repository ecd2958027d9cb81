"""The MCP server, on the official SDK. It keeps no state: each request comes with its principal."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import mcp_types as types
from anyio import CapacityLimiter, to_thread
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from gateway import __version__
from gateway.accounts import policy
from gateway.app import Services
from gateway.codeindex.projects import Projects
from gateway.domain import limits
from gateway.domain.errors import GatewayError, Unavailable
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.scopes import PROJECT, PROJECT_FOLDER
from gateway.domain.zones import in_zone
from gateway.learning.briefings.builder import Briefings
from gateway.learning.distilling import Distiller, may_distill
from gateway.mcp import distilling, resources
from gateway.mcp.calls import UNEXPECTED, ToolCaller, tool_caller
from gateway.mcp.catalog import TOOLS
from gateway.mcp.instructions import instructions
from gateway.mcp.transport import Transport

log = logging.getLogger(__name__)

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]

PRINCIPAL = "gateway.principal"
"""The key of the ASGI scope under which the gate leaves the caller."""

_SCANS_AT_ONCE = 2

_LOAD_CONTEXT = types.Prompt(
    name="load_context",
    description="Brief the assistant from the user's memory.",
    arguments=[
        types.PromptArgument(name="scope", description="Such as projects/heron", required=False),
        types.PromptArgument(name="task", description="What you are about to do", required=False),
    ],
)
_DISTILL_HISTORY = types.Prompt(
    name="distill_history",
    description="Propose lasting facts from the user's chat history, going on from where it last stopped.",
    arguments=[types.PromptArgument(name="scope", description="Only this scope's chats", required=False)],
)
PROMPTS = [_LOAD_CONTEXT, _DISTILL_HISTORY]


def transport(services: Services) -> Transport:
    """Enter its `run()` once, and pass `handle_request` an ASGI scope that holds `PRINCIPAL`."""
    handlers = _Handlers(
        tools=tool_caller(services),
        definitions={name: partial(tool.definition, services) for name, tool in TOOLS.items()},
        resource_readers={uri: partial(one.read, services) for uri, one in resources.RESOURCES.items()},
        briefings=services.briefings,
        distiller=services.distiller,
        projects=services.projects,
        scanning=CapacityLimiter(_SCANS_AT_ONCE),
    )
    server: Server[Any] = Server(
        "memory-gateway",
        version=__version__,
        title="Memory Gateway",
        get_tool_input_schema=lambda name: TOOLS[name].input_schema if name in TOOLS else None,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_resource_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
    )
    server.middleware = [handlers.add_instructions]
    return Transport(server, stateless=True, json_response=True, max_request_body_size=limits.REQUEST_BYTES)


@dataclass(frozen=True)
class _Handlers:
    tools: ToolCaller
    definitions: Mapping[str, Callable[[Principal], types.Tool]]
    resource_readers: Mapping[str, Callable[[Principal], str]]
    briefings: Briefings
    distiller: Distiller
    projects: Projects
    scanning: CapacityLimiter
    """Threads for the tools that scan, so that a flood of those cannot take the ones that all calls share."""

    async def add_instructions(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Add the client's own instructions to the handshake: the SDK has no handler for them."""
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            result["instructions"] = await self._run(ctx, partial(instructions, self.briefings))
        return result

    async def list_tools(self, ctx: Context, params: object) -> types.ListToolsResult:
        def allowed(principal: Principal) -> list[types.Tool]:
            return [
                self.definitions[name](principal) for name, tool in TOOLS.items() if tool.allows(principal)
            ]

        return types.ListToolsResult(tools=await self._run(ctx, allowed))

    async def call_tool(self, ctx: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        limiter = self.scanning if params.name in TOOLS and TOOLS[params.name].scans else None
        return await self._run(ctx, self.tools.call, params.name, params.arguments or {}, limiter=limiter)

    async def list_resources(self, ctx: Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(
                    uri=one.uri, name=one.name, description=one.description, mime_type="text/plain"
                )
                for one in resources.RESOURCES.values()
                if policy.has_tool_set(_caller(ctx), one.tool_set)
            ]
        )

    async def list_resource_templates(
        self, ctx: Context, params: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        self, ctx: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        resource = resources.RESOURCES.get(str(params.uri))
        if not resource or not policy.has_tool_set(_caller(ctx), resource.tool_set):
            raise MCPError(types.INVALID_PARAMS, "This client has no such resource. See resources/list.")
        text = await self._run(ctx, self.resource_readers[resource.uri])
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=resource.uri, text=text, mime_type="text/plain")]
        )

    async def list_prompts(self, ctx: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=_prompts(_caller(ctx)))

    async def get_prompt(self, ctx: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name not in [prompt.name for prompt in _prompts(_caller(ctx))]:
            raise MCPError(types.INVALID_PARAMS, "This client has no such prompt. See prompts/list.")
        given = params.arguments or {}
        scope, task = given.get("scope") or None, given.get("task") or None
        if params.name == _DISTILL_HISTORY.name:
            text = await self._run(ctx, lambda caller: distilling.prompt(self.distiller, caller, scope))
        else:
            text = await self._run(ctx, lambda caller: self.briefings.context(caller, scope, task).text)
        return types.GetPromptResult(
            messages=[types.PromptMessage(role="user", content=types.TextContent(text=text))]
        )

    async def _run(
        self, ctx: Context, work: Callable[..., T], *arguments: object, limiter: CapacityLimiter | None = None
    ) -> T:
        """Run `work(principal, *arguments)` off the event loop."""

        def run() -> T:
            principal = self._principal(ctx)
            with in_zone(principal.zone):
                return work(principal, *arguments)

        try:
            return await to_thread.run_sync(run, limiter=limiter)
        except GatewayError as error:
            code = types.INTERNAL_ERROR if isinstance(error, Unavailable) else types.INVALID_PARAMS
            raise MCPError(code, str(error)) from None
        except Exception:
            # The SDK would send the exception's own message, which may quote stored text.
            log.exception("A request failed")
            raise MCPError(types.INTERNAL_ERROR, UNEXPECTED) from None

    def _principal(self, ctx: Context) -> Principal:
        principal = _caller(ctx)
        if PROJECT not in (meta := ctx.meta or {}):
            return principal
        project = self.projects.usable_scope(principal, meta.get(PROJECT), meta.get(PROJECT_FOLDER))
        return replace(principal, project=project)


def _prompts(principal: Principal) -> list[types.Prompt]:
    allowed = (policy.has_tool_set(principal, ToolSet.MEMORY), may_distill(principal))
    return [prompt for prompt, offered in zip(PROMPTS, allowed, strict=True) if offered]


def _caller(ctx: Context) -> Principal:
    assert ctx.request is not None
    principal: Principal = ctx.request.scope[PRINCIPAL]
    return principal
