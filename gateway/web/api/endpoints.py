"""The REST endpoints. Each function's types and docstring are also its OpenAPI description."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVarTuple

from pydantic import Field, TypeAdapter

from gateway.accounts import policy
from gateway.app import Services
from gateway.codeindex.projects import Projects
from gateway.codeindex.records import Count, FileAction, FileChange, FilePath, Module, Repository
from gateway.codeindex.repositories import Repositories
from gateway.codeindex.savings import Savings, SavingsReport
from gateway.codeindex.search import CodeSearch, as_reply
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.zones import in_zone
from gateway.learning.briefings.builder import Briefings
from gateway.mcp.arguments import Arguments
from gateway.mcp.tools.code import LogCompletionArguments, SearchCodeArguments
from gateway.style.completions import Completions, Logged, Profile
from gateway.style.runs import TrainingStatus
from gateway.style.training import Training

Used = TypeVarTuple("Used")


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    run: Callable[..., object]
    uses: Callable[[Services], tuple[object, ...]]

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PATCH")

    @property
    def path_names(self) -> list[str]:
        """The arguments that the path supplies."""
        return re.findall(r"{(\w+)}", self.path)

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
        with in_zone(principal.zone):
            result = self.run(
                *self.uses(services), principal, self.arguments.parse(given, services.core.cleaner)
            )
        return dict(self.result.dump_python(result, mode="json", exclude_unset=True))


ENDPOINTS: list[Endpoint] = []


def endpoint(
    method: str, path: str, *, uses: Callable[[Services], tuple[*Used]]
) -> Callable[[Callable[[*Used, Principal, Any], object]], None]:
    """Register a function. `uses` picks the services that it is given, ahead of the caller."""
    return lambda run: ENDPOINTS.append(Endpoint(method, path, run, uses))


class ContextQuery(Arguments):
    scope: str | None = Field(None, description="projects/NAME")
    task: str | None = Field(None, description="What is about to be done")
    max_tokens: int | None = None


@dataclass
class Context:
    context: str
    session: str | None


@endpoint("GET", "/api/context", uses=lambda s: (s.briefings,))
def get_context(briefings: Briefings, principal: Principal, args: ContextQuery) -> Context:
    """What the get_context tool gives: memories and, for an indexed scope, a map of the repository."""
    policy.require_tool_set(principal, ToolSet.MEMORY)
    briefing = briefings.context(principal, args.scope or None, args.task or None, args.max_tokens)
    return Context(briefing.text, briefing.delivery_id)


@endpoint("POST", "/api/completion", uses=lambda s: (s.style,))
def log_completion(style: Completions, principal: Principal, args: LogCompletionArguments) -> Logged:
    """Log a completion that was accepted, corrected or rejected. Needs the code tool set."""
    return style.log(principal, **args.model_dump())


class TelemetryArguments(Arguments):
    reprompt: bool = Field(False, description="The context fell short")
    session: str | None = Field(None, description="From /api/context. The default is this client's latest")
    tokens: Count | None = Field(None, description="The size of a context that the client built itself")
    source_tokens: Count = Field(0, description="The size of the sources that it stood for")


@dataclass
class Recorded:
    session: str


@endpoint("POST", "/api/telemetry", uses=lambda s: (s.savings,))
def record_telemetry(savings: Savings, principal: Principal, args: TelemetryArguments) -> Recorded:
    """Record that a context fell short, or the size of one built elsewhere. Needs the code tool set."""
    session = args.session
    if args.tokens is not None and not session:
        session = savings.record(principal, args.tokens, args.source_tokens)
    elif args.tokens is not None or args.source_tokens or not args.reprompt:
        raise Invalid('Send {"reprompt": true} with an optional session, or else tokens and source_tokens.')
    return Recorded(savings.mark_reprompt(principal, session) if args.reprompt else str(session))


class ReportArguments(Arguments):
    days: int = 30


@endpoint("GET", "/api/report", uses=lambda s: (s.savings,))
def get_report(savings: Savings, principal: Principal, args: ReportArguments) -> SavingsReport:
    """Tokens delivered against the size of the sources, and the reprompt rate."""
    return savings.report(principal, args.days)


@endpoint("GET", "/api/eval", uses=lambda s: (s.training,))
def get_eval(training: Training, principal: Principal, args: Arguments) -> TrainingStatus:
    """The held-out losses of the active and previous adapters, recent runs, and the training gates."""
    return training.status(principal)


@endpoint("GET", "/api/profile", uses=lambda s: (s.style,))
def get_profile(style: Completions, principal: Principal, args: Arguments) -> Profile:
    """The developer profile."""
    return style.profile(principal)


class ProjectArguments(Arguments):
    scope: str = Field(description="projects/NAME, after the repository's remote")
    folder_scope: str | None = Field(None, description="projects/NAME, after its folder")


@dataclass
class ProjectScope:
    scope: str


@endpoint("GET", "/api/project", uses=lambda s: (s.projects,))
def get_project(projects: Projects, principal: Principal, args: ProjectArguments) -> ProjectScope:
    """The scope of a repository: its folder's if that is already in use, and otherwise the given one."""
    if not policy.has_tool_set(principal, ToolSet.HISTORY):
        policy.require_code_context(principal)
    return ProjectScope(projects.scope(principal, args.scope, args.folder_scope))


@dataclass
class RepositoryList:
    repositories: list[Repository]


@endpoint("GET", "/api/code", uses=lambda s: (s.code,))
def list_repositories(code: Repositories, principal: Principal, args: Arguments) -> RepositoryList:
    """The indexed repositories."""
    return RepositoryList(code.repositories(principal))


@dataclass
class CodeHits:
    results: str


@endpoint("GET", "/api/code/search", uses=lambda s: (s.code_search,))
def search_code(code_search: CodeSearch, principal: Principal, args: SearchCodeArguments) -> CodeHits:
    """What the search_code tool gives: each match in a block. Needs the code tool set."""
    return CodeHits(as_reply(code_search.find(principal, args.query, args.scope, args.mode)))


class RepositoryArguments(Arguments):
    scope: str = Field(description="projects/NAME")


class HistoryArguments(RepositoryArguments):
    limit: int = 50


@dataclass
class History:
    changes: list[FileChange]


@endpoint("GET", "/api/code/history", uses=lambda s: (s.code,))
def get_history(code: Repositories, principal: Principal, args: HistoryArguments) -> History:
    """A repository's changes, newest first."""
    return History(code.history(principal, args.scope, args.limit))


@dataclass
class Digests:
    digests: dict[str, str]


@endpoint("GET", "/api/code/files", uses=lambda s: (s.code,))
def get_digests(code: Repositories, principal: Principal, args: RepositoryArguments) -> Digests:
    """The digest of each indexed file, by path. An indexer sends only what differs."""
    return Digests(code.digests(principal, args.scope))


class UpdateFilesArguments(RepositoryArguments):
    files: tuple[Module, ...] = Field((), description="Outlines to add or replace")
    removed: tuple[FilePath, ...] = Field((), description="Paths that have gone")


@dataclass
class Updated:
    added: int
    changed: int
    renamed: int
    removed: int


@endpoint("POST", "/api/code/files", uses=lambda s: (s.code,))
def update_files(code: Repositories, principal: Principal, args: UpdateFilesArguments) -> Updated:
    """Store outlines. A path is only a label: the gateway opens no file."""
    counts = code.update(principal, args.scope, args.files, args.removed)
    return Updated(**{action.value: counts[action] for action in FileAction})


@dataclass
class Removed:
    removed: str


@endpoint("DELETE", "/api/code", uses=lambda s: (s.code,))
def remove_repository(code: Repositories, principal: Principal, args: RepositoryArguments) -> Removed:
    """Drop a repository's index. The scope's memories stay."""
    return Removed(code.remove(principal, args.scope))
