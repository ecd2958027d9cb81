"""One tool call: check the credential, read the arguments, run the tool, and word any failure."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import mcp_types as types

from gateway.app import Services
from gateway.domain.errors import GatewayError, Invalid
from gateway.domain.principal import Principal
from gateway.domain.text import as_json
from gateway.domain.zones import in_zone
from gateway.learning.sessions.tracker import SessionTracker
from gateway.mcp import replies
from gateway.mcp.arguments import Arguments
from gateway.mcp.catalog import TOOLS
from gateway.mcp.tool import Answer, Effect
from gateway.monitoring.metrics import CallOutcome, Metrics
from gateway.runtime.write_behind import unrecorded
from gateway.safety import blocks
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import quotable

log = logging.getLogger(__name__)

UNEXPECTED = "The gateway failed unexpectedly. Try again; if it lasts, its operator should read its log."


def call_tool(
    services: Services, principal: Principal, name: str, given: Mapping[str, object]
) -> types.CallToolResult:
    """Make one call with no server."""
    return tool_caller(services).call(principal, name, given)


def tool_caller(services: Services) -> "ToolCaller":
    core = services.core
    runners = {name: partial(tool.run, services) for name, tool in TOOLS.items()}
    return ToolCaller(runners, core.cleaner, services.tracker, services.metrics, lambda: core.unreplicated)


@dataclass(frozen=True)
class ToolCaller:
    runners: Mapping[str, Callable[[Principal, Arguments], Answer]]
    """Each tool's function, bound to the services that it uses."""
    cleaner: Cleaner
    tracker: SessionTracker
    metrics: Metrics
    unreplicated: Callable[[], str | None]

    def call(self, principal: Principal, name: str, given: Mapping[str, object]) -> types.CallToolResult:
        started = time.perf_counter()
        label = name if name in TOOLS else "unknown"
        try:
            answer, outcome = self._answer(principal, name, given), CallOutcome.OK
        except GatewayError as error:
            answer, outcome = replies.failure(error), CallOutcome.of(error)
        except Exception:
            log.exception("The %s tool failed", label)
            answer, outcome = UNEXPECTED, CallOutcome.ERROR
        seconds = time.perf_counter() - started
        self.metrics.call(label, outcome, seconds)
        log.debug("%s by client %s: %s in %.1f ms", label, principal.client_id, outcome, seconds * 1000)
        if isinstance(answer, dict):
            return types.CallToolResult(
                content=[types.TextContent(text=as_json(answer))], structured_content=answer
            )
        return types.CallToolResult(
            content=[types.TextContent(text=answer)], is_error=outcome is not CallOutcome.OK
        )

    def preview(self, principal: Principal, name: str, given: Mapping[str, object]) -> str:
        """The text that `call` would give for a tool that only reads. Nothing is counted or logged."""
        if TOOLS[name].effect is not Effect.READ:
            raise Invalid("Only a tool that reads can be previewed.")
        try:
            with unrecorded():
                answer = self._answer(principal, name, given)
        except GatewayError as error:
            return replies.failure(error)
        return answer if isinstance(answer, str) else as_json(answer)

    def _answer(self, principal: Principal, name: str, given: Mapping[str, object]) -> Answer:
        if name not in TOOLS:
            known = ", ".join(tool.name for tool in TOOLS.values() if tool.allows(principal))
            raise Invalid(f"There is no tool {quotable(self.cleaner, name)}. Use one of: {known}.")
        tool = TOOLS[name]
        tool.check(principal)
        self.tracker.note(principal)
        with in_zone(principal.zone):
            answer = self.runners[name](principal, tool.arguments.parse(given, self.cleaner))
        if tool.effect is not Effect.READ and isinstance(answer, str):
            return blocks.reply(answer, self.unreplicated())
        return answer
