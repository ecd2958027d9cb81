"""One tool call: check the credential, read the arguments, run the tool, and word any failure."""

import logging
import time
from collections.abc import Mapping

import mcp_types as types

from gateway.app import Services
from gateway.domain.errors import GatewayError, Invalid
from gateway.domain.principal import Principal
from gateway.domain.text import as_json
from gateway.mcp import replies
from gateway.mcp.catalog import TOOLS
from gateway.mcp.tool import Answer, Effect
from gateway.monitoring.metrics import CallOutcome
from gateway.safety import blocks
from gateway.safety.drafts import quotable

log = logging.getLogger(__name__)

UNEXPECTED = "The gateway failed unexpectedly. Try again; if it lasts, its operator should read its log."


def call_tool(
    services: Services, principal: Principal, name: str, given: Mapping[str, object]
) -> types.CallToolResult:
    started = time.perf_counter()
    label = name if name in TOOLS else "unknown"
    try:
        answer, outcome = _answer(services, principal, name, given), CallOutcome.OK
    except GatewayError as error:
        answer, outcome = replies.failure(error), CallOutcome.of(error)
    except Exception:
        log.exception("The %s tool failed", label)
        answer, outcome = UNEXPECTED, CallOutcome.ERROR
    seconds = time.perf_counter() - started
    services.metrics.call(label, outcome, seconds)
    log.debug("%s by client %s: %s in %.1f ms", label, principal.client_id, outcome, seconds * 1000)
    if isinstance(answer, dict):
        return types.CallToolResult(
            content=[types.TextContent(text=as_json(answer))], structured_content=answer
        )
    return types.CallToolResult(
        content=[types.TextContent(text=answer)], is_error=outcome is not CallOutcome.OK
    )


def _answer(services: Services, principal: Principal, name: str, given: Mapping[str, object]) -> Answer:
    core = services.core
    if name not in TOOLS:
        known = ", ".join(tool.name for tool in TOOLS.values() if tool.allows(principal))
        raise Invalid(f"There is no tool {quotable(core.cleaner, name)}. Use one of: {known}.")
    tool = TOOLS[name]
    tool.check(principal)
    services.tracker.note(principal)
    answer = tool.run(services, principal, tool.arguments.parse(given, core.cleaner))
    if tool.effect is not Effect.READ and isinstance(answer, str):
        return blocks.reply(answer, core.unreplicated)
    return answer
