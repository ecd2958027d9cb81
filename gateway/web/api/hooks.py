"""The endpoint that an app's hooks call: a briefing to start with, and the memories that a prompt calls for."""

from dataclasses import dataclass, replace

from pydantic import Field

from gateway.accounts import policy
from gateway.codeindex.projects import Projects
from gateway.domain import limits
from gateway.domain.principal import Principal, ToolSet
from gateway.learning.briefings.reminders import Reminders
from gateway.mcp.arguments import Arguments, Words
from gateway.web.api.endpoints import endpoint


class HookArguments(Arguments):
    scope: str | None = Field(None, description="The open project, as for /api/project")
    folder_scope: str | None = None
    brief: bool = Field(False, description="Give the project's briefing and dead ends")
    prompt: str = Field("", description="Give the few memories that match it closely. It is not stored")
    seen: Words = Field((), description="Ids that the model already has")
    max_bytes: int = Field(9000, ge=2000, le=limits.REPLY_CHARACTERS)


@dataclass
class HookContext:
    context: str
    ids: list[str]


@endpoint("POST", "/api/hook", uses=lambda s: (s.reminders, s.projects))
def get_hook_context(
    reminders: Reminders, projects: Projects, principal: Principal, args: HookArguments
) -> HookContext:
    """Text to add to a model's context, often none, and the ids of the memories in it."""
    policy.require_tool_set(principal, ToolSet.MEMORY)
    principal = replace(principal, project=projects.usable_scope(principal, args.scope, args.folder_scope))
    given = reminders.compose(principal, args.prompt, set(args.seen), args.max_bytes, brief=args.brief)
    return HookContext(given.text, given.ids)
