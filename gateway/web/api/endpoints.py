"""The REST endpoints. Each function's types and docstring are also its OpenAPI description."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from pydantic import Field, TypeAdapter

from gateway.accounts import policy
from gateway.codeindex.records import Count, FileAction, FileChange, FilePath, Module, Repository
from gateway.codeindex.savings import SavingsReport
from gateway.codeindex.search import as_reply
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal, ToolSet
from gateway.mcp.arguments import Arguments
from gateway.mcp.tools.code import LogCompletionArguments, SearchCodeArguments
from gateway.services import Services
from gateway.style.completions import Logged, Profile
from gateway.style.runs import TrainingStatus

Handler = TypeVar("Handler", bound=Callable[[Services, Principal, Any], object])


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    run: Callable[[Services, Principal, Any], object]

    @property
    def has_body(self) -> bool:
        return self.method == "POST"

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").split())

    @property
    def arguments(self) -> type[Arguments]:
        arguments: type[Arguments] = self.run.__annotations__["args"]
        return arguments

    @cached_property
    def result(self) -> TypeAdapter[object]:
        return TypeAdapter(self.run.__annotations__["return"])

    def answer(self, services: Services, principal: Principal, given: Mapping[str, object]) -> dict[str, Any]:
        result = self.run(services, principal, self.arguments.parse(given, services.core.cleaner))
        return dict(self.result.dump_python(result, mode="json"))


ENDPOINTS: list[Endpoint] = []


def endpoint(method: str, path: str) -> Callable[[Handler], Handler]:
    def register(run: Handler) -> Handler:
        ENDPOINTS.append(Endpoint(method, path, run))
        return run

    return register


class ContextQuery(Arguments):
    scope: str | None = Field(None, description="projects/NAME")
    task: str | None = Field(None, description="What is about to be done")
    max_tokens: int | None = None


@dataclass
class Context:
    context: str
    session: str | None


@endpoint("GET", "/api/context")
def get_context(services: Services, principal: Principal, args: ContextQuery) -> Context:
    """What the get_context tool gives: memories and, for an indexed scope, a map of the repository."""
    policy.require_tool_set(principal, ToolSet.MEMORY)
    briefing = services.briefings.context(principal, args.scope or None, args.task or None, args.max_tokens)
    return Context(briefing.text, briefing.delivery_id)


@endpoint("POST", "/api/completion")
def log_completion(services: Services, principal: Principal, args: LogCompletionArguments) -> Logged:
    """Log a completion that was accepted, corrected or rejected. Needs the code tool set."""
    return services.style.log(principal, **args.model_dump())


class TelemetryArguments(Arguments):
    reprompt: bool = Field(False, description="The context fell short")
    session: str | None = Field(None, description="From /api/context. The default is this client's latest")
    tokens: Count | None = Field(None, description="The size of a context that the client built itself")
    source_tokens: Count = Field(0, description="The size of the sources that it stood for")


@dataclass
class Recorded:
    session: str


@endpoint("POST", "/api/telemetry")
def record_telemetry(services: Services, principal: Principal, args: TelemetryArguments) -> Recorded:
    """Record that a context fell short, or the size of one built elsewhere. Needs the code tool set."""
    session = args.session
    if args.tokens is not None and not session:
        session = services.savings.record(principal, args.tokens, args.source_tokens)
    elif args.tokens is not None or args.source_tokens or not args.reprompt:
        raise Invalid('Send {"reprompt": true} with an optional session, or else tokens and source_tokens.')
    return Recorded(services.savings.mark_reprompt(principal, session) if args.reprompt else str(session))


class ReportArguments(Arguments):
    days: int = 30


@endpoint("GET", "/api/report")
def get_report(services: Services, principal: Principal, args: ReportArguments) -> SavingsReport:
    """Tokens delivered against the size of the sources, and the reprompt rate."""
    return services.savings.report(principal, args.days)


@endpoint("GET", "/api/eval")
def get_eval(services: Services, principal: Principal, args: Arguments) -> TrainingStatus:
    """The held-out losses of the active and previous adapters, recent runs, and the training gates."""
    return services.training.status(principal)


@endpoint("GET", "/api/profile")
def get_profile(services: Services, principal: Principal, args: Arguments) -> Profile:
    """The developer profile."""
    return services.style.profile(principal)


@dataclass
class RepositoryList:
    repositories: list[Repository]


@endpoint("GET", "/api/code")
def list_repositories(services: Services, principal: Principal, args: Arguments) -> RepositoryList:
    """The indexed repositories."""
    return RepositoryList(services.code.repositories(principal))


@dataclass
class Hits:
    results: str


@endpoint("GET", "/api/code/search")
def search_code(services: Services, principal: Principal, args: SearchCodeArguments) -> Hits:
    """What the search_code tool gives: each match in a block. Needs the code tool set."""
    return Hits(as_reply(services.code_search.find(principal, args.query, args.scope, args.mode)))


class RepositoryArguments(Arguments):
    scope: str = Field(description="projects/NAME")


class HistoryArguments(RepositoryArguments):
    limit: int = 50


@dataclass
class History:
    changes: list[FileChange]


@endpoint("GET", "/api/code/history")
def get_history(services: Services, principal: Principal, args: HistoryArguments) -> History:
    """A repository's changes, newest first."""
    return History(services.code.history(principal, args.scope, args.limit))


@dataclass
class Digests:
    digests: dict[str, str]


@endpoint("GET", "/api/code/files")
def get_digests(services: Services, principal: Principal, args: RepositoryArguments) -> Digests:
    """The digest of each indexed file, by path. An indexer sends only what differs."""
    return Digests(services.code.digests(principal, args.scope))


class UpdateFilesArguments(RepositoryArguments):
    files: tuple[Module, ...] = Field((), description="Outlines to add or replace")
    removed: tuple[FilePath, ...] = Field((), description="Paths that have gone")


@dataclass
class Updated:
    added: int
    changed: int
    renamed: int
    removed: int


@endpoint("POST", "/api/code/files")
def update_files(services: Services, principal: Principal, args: UpdateFilesArguments) -> Updated:
    """Store outlines. A path is only a label: the gateway opens no file."""
    counts = services.code.update(principal, args.scope, args.files, args.removed)
    return Updated(**{action.value: counts[action] for action in FileAction})


@dataclass
class Removed:
    removed: str


@endpoint("DELETE", "/api/code")
def remove_repository(services: Services, principal: Principal, args: RepositoryArguments) -> Removed:
    """Drop a repository's index. The scope's memories stay."""
    return Removed(services.code.remove(principal, args.scope))
