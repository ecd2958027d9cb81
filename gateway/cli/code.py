"""`code index|watch|list|history|remove`"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.common import (
    JsonOption,
    UserOption,
    as_person,
    group,
    managing_clients,
    print_json,
    print_table,
    say,
    warn,
)
from gateway.cli.config import current_settings
from gateway.cli.remote import UrlOption, open_remote
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.principal import Principal
from gateway.domain.scopes import parse_scope
from gateway.domain.times import parse_time
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.codeindex.indexer import IndexRun, RepositoryIndexer
    from gateway.codeindex.repositories import Repositories
    from gateway.connect.project import Project
    from gateway.runtime.core import Core

command = group("Index repositories, so that every client can search them and get a map.")

# Loading the model takes longer than the rest of a small run. Whatever serves the next search loads it
# anyway, and embeds this many files in its first seconds.
_WORTH_A_MODEL = 20

Folder = Annotated[Path, typer.Argument(metavar="[PATH]", help="The repository's folder.")]
ScopeOption = Annotated[
    str | None,
    typer.Option("--scope", metavar="SCOPE", help="The default is projects/ and the repository's name."),
]
Repository = Annotated[str, typer.Argument(metavar="SCOPE", help="Such as projects/heron, or the folder.")]


@dataclass(frozen=True)
class _Job:
    scope: str
    indexer: "RepositoryIndexer"
    finish: Callable[[], None] = lambda: None
    """Makes the summaries and vectors, if no gateway is running to do so."""


@command.command()
def index(
    path: Folder = Path(),
    scope: ScopeOption = None,
    url: UrlOption = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Index a repository, or bring its index up to date."""
    with _job(path, scope, url, user) as job:
        outcome = job.indexer.run(_progress)
        if as_json:
            print_json({"scope": job.scope, **outcome.figures()})
        else:
            _print(job.scope, outcome)
        job.finish()


@command.command()
def watch(
    path: Folder = Path(),
    scope: ScopeOption = None,
    url: UrlOption = None,
    user: UserOption = None,
    poll: Annotated[bool, typer.Option("--poll", help="For network drives, which send no events.")] = False,
) -> None:
    """Index a repository, and keep doing so as it changes."""
    with _job(path, scope, url, user) as job, suppress(KeyboardInterrupt):
        for number, outcome in enumerate(job.indexer.watch(warn, poll=poll)):
            if outcome.changes or not number:
                _print(job.scope, outcome)
                job.finish()
            if not number:
                warn("Watching for changes. Press Ctrl+C to stop.")


@command.command("list")
def list_(url: UrlOption = None, user: UserOption = None, as_json: JsonOption = False) -> None:
    """List the indexed repositories."""
    if url:
        with open_remote(url) as remote:
            found = remote.api("GET", "/api/code")["repositories"]
    else:
        with as_person(user) as (services, person):
            found = [asdict(repository) for repository in services.code.repositories(person)]
    if found or as_json:
        _print_rows(found, ("scope", "files", "definitions", "indexed"), as_json)
    else:
        warn("No repository is indexed. Index one with `memory-gateway code index PATH`.")


@command.command()
def history(
    repository: Repository = ".",
    limit: Annotated[int, typer.Option(metavar="N", help="How many changes.")] = 50,
    url: UrlOption = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show which files and definitions changed, newest first."""
    project = _named_project(repository)
    if url:
        with open_remote(url) as remote:
            scope = remote.project_scope(project)
            changes = remote.api("GET", "/api/code/history", params={"scope": scope, "limit": limit})[
                "changes"
            ]
    else:
        with as_person(user) as (services, person):
            scope = services.projects.scope(person, project.scope, project.folder_scope)
            changes = [asdict(change) for change in services.code.history(person, scope, limit)]
    _print_rows(changes, ("at", "action", "path", "detail"), as_json)


@command.command()
def remove(repository: Repository, url: UrlOption = None, user: UserOption = None) -> None:
    """Drop a repository's index. Its files and the scope's memories stay."""
    from gateway.connect.project import forget_scope

    project = _named_project(repository)
    if url:
        with open_remote(url) as remote:
            scope = remote.project_scope(project)
            scope = remote.api("DELETE", "/api/code", params={"scope": scope})["removed"]
    else:
        with as_person(user) as (services, person):
            scope = services.projects.scope(person, project.scope, project.folder_scope)
            scope = services.code.remove(person, scope)
    forget_scope(scope, current_settings().home)
    say(f"Removed the index of {scope}.")


@contextmanager
def _job(path: Path, given: str | None, url: str | None, user: str | None) -> Iterator[_Job]:
    extras.require("code", "tree_sitter")
    from gateway.codeindex.indexer import RepositoryIndexer
    from gateway.connect.project import Project, project_at, remember_scope
    from gateway.connect.remote_index import RemoteIndex
    from gateway.safety.cleaning import Cleaner
    from gateway.safety.drafts import clean_scope

    if not path.is_dir():
        raise Invalid(f"{path} is not a folder. Give the folder of the repository.")
    settings = current_settings()
    cleaner = Cleaner(settings.redact)
    project = Project(given) if given else project_at(path, settings.home)
    project = replace(project, scope=clean_scope(cleaner, project.scope))

    def noted(scope: str) -> str:
        # The note only spares typing --scope again, and lets `stdio` find the project.
        with suppress(OSError):
            remember_scope(path, scope, settings.home)
        return scope

    indexer = partial(RepositoryIndexer, path.resolve(), cleaner=cleaner, replace=bool(given))
    if url:
        with open_remote(url) as remote:
            scope = noted(remote.project_scope(project))
            yield _Job(scope, indexer(RemoteIndex(remote, scope)))
    else:
        from gateway.codeindex.projects import Projects
        from gateway.codeindex.repositories import LocalIndex, Repositories

        # A Git hook runs this at each commit, so the search services are built only if there is work for them.
        with managing_clients(user) as (core, _, person):
            code = Repositories(core)
            scope = noted(Projects(core).scope(person, project.scope, project.folder_scope))
            yield _Job(
                scope,
                indexer(LocalIndex(code, person, scope)),
                partial(_finish, core, code, person),
            )


def _finish(core: "Core", code: "Repositories", person: Principal) -> None:
    if core.home.is_serving():
        return
    waiting = sum(repository.unembedded for repository in code.repositories(person))
    if waiting < _WORTH_A_MODEL and not core.language_model:
        return
    from gateway.app import Services

    services = Services(core)
    models = services.enrichment
    try:
        _work_off("Summarising", models.summarise(), models.summaries_owed())
    except Unavailable as error:
        warn(f"Summaries come from doc comments for now. {error}")
    try:
        if core.settings.embedding_model and models.vectors_owed():
            services.search.load()
            _work_off("Embedding", models.embed(), models.vectors_owed())
    except Unavailable as error:
        warn(f"Code is found by names and words only for now. {error}")


def _work_off(label: str, steps: Iterator[None], count: int) -> None:
    with typer.progressbar(steps, count, label, hidden=count < 20, show_pos=True, file=sys.stderr) as bar:
        for _ in bar:
            pass


def _progress(paths: Sequence[str]) -> Iterable[str]:
    with typer.progressbar(
        paths, label="Reading", hidden=len(paths) < 20, show_pos=True, file=sys.stderr
    ) as bar:
        yield from bar


def _print(scope: str, outcome: "IndexRun") -> None:
    changes = ", ".join(f"{count:,} {action}" for action, count in outcome.changes.items())
    say(f"{scope}: {outcome.files:,} file{'s' * (outcome.files != 1)}; {changes or 'nothing changed'}.")
    for label, kinds in (("Skipped", outcome.skipped.values()), ("Redacted", outcome.redacted)):
        if kinds:
            say(f"{label}: " + ", ".join(f"{count} {kind}" for kind, count in Counter(kinds).items()) + ".")


def _print_rows(rows: list[dict[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    def cell(name: str, value: object) -> object:
        return parse_time(str(value)) if name in ("at", "indexed") else value

    if as_json:
        print_json(rows)
    else:
        print_table(columns, [[cell(name, row[name]) for name in columns] for row in rows])


def _named_project(repository: str) -> "Project":
    """`projects/heron` is a scope even where such a folder exists. `.`, `./heron` and `/src/heron` are folders."""
    from gateway.connect.project import Project, project_at

    if repository.startswith(".") or Path(repository).is_absolute():
        return project_at(Path(repository), current_settings().home)
    return Project(parse_scope(repository))
