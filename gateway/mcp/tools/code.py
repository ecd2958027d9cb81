"""The tools for coding apps."""

from pydantic import Field

from gateway.codeindex.savings import Savings
from gateway.codeindex.search import CodeSearch, as_reply
from gateway.domain.principal import Principal, ToolSet
from gateway.mcp import replies
from gateway.mcp.arguments import Arguments
from gateway.mcp.tool import Effect, tool
from gateway.memories.queries import Mode
from gateway.safety import blocks
from gateway.style.completions import Completions
from gateway.style.samples import CompletionOutcome


class SearchCodeArguments(Arguments):
    query: str = Field(description="A name or path, however rough, or what the code does")
    scope: str | None = Field(None, description="projects/NAME")
    mode: Mode = Mode.HYBRID


@tool(ToolSet.CODE, Effect.READ, SearchCodeArguments, uses=lambda s: (s.code_search,))
def search_code(code_search: CodeSearch, principal: Principal, args: SearchCodeArguments) -> str:
    """Find modules, classes and functions in the user's indexed repositories. Gives each one's path,
    line, signature, doc comment and users, but not its body."""
    return as_reply(code_search.find(principal, args.query, args.scope, args.mode))


class LogCompletionArguments(Arguments):
    prompt: str = Field(description="The request, or the code before the cursor")
    completion: str = Field(description="The code that was suggested")
    outcome: CompletionOutcome
    correction: str | None = Field(None, description="If corrected: the code that the user kept")
    language: str | None = None


@tool(ToolSet.CODE, Effect.CHANGE, LogCompletionArguments, uses=lambda s: (s.style,))
def log_completion(style: Completions, principal: Principal, args: LogCompletionArguments) -> str:
    """Record whether the user accepted, corrected or rejected code that you wrote. This is how their
    coding style is learnt."""
    logged = style.log(principal, **args.model_dump())
    return blocks.reply(f"Logged as {logged.outcome}.", replies.redacted(logged.redacted))


class MarkRepromptArguments(Arguments):
    session: str | None = Field(None, description="Leave out for your latest context")


@tool(ToolSet.CODE, Effect.CHANGE, MarkRepromptArguments, uses=lambda s: (s.savings,))
def mark_reprompt(savings: Savings, principal: Principal, args: MarkRepromptArguments) -> str:
    """Record that get_context fell short, so that the user had to explain or paste more."""
    savings.mark_reprompt(principal, args.session)
    return "Recorded that the context fell short."


TOOLS = (search_code, log_completion, mark_reprompt)
