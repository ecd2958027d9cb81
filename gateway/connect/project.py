"""Which scope a folder on this device belongs to. Paths stay here: the gateway only hears the scope."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from gateway.connect.git import repository_name
from gateway.domain.errors import Invalid
from gateway.domain.scopes import parse_scope
from gateway.domain.text import decode
from gateway.system import files

OPTIONS_FILE = ".memory-gateway.toml"

_CHOICES = "code-projects.json"
_REPOSITORY_MARKS = (".git", ".hg", ".jj", ".svn")
_PACKAGE_MARKS = ("pyproject.toml", "package.json", "go.mod", "Cargo.toml", "pom.xml", "build.gradle")


@dataclass(frozen=True)
class Project:
    scope: str
    folder_scope: str | None = None
    """The scope that its folder's name gives, if that differs. The gateway keeps to it if it is in use."""

    def as_arguments(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


@dataclass(frozen=True)
class FolderOptions:
    """What `OPTIONS_FILE` says, in a folder or in any above it."""

    hooks: bool = True
    history: bool = True

    @classmethod
    def of(cls, folder: Path) -> Self:
        tables = [_options(path) for path in _lineage(folder)]
        hooks = all(table.get("hooks", True) is True for table in tables)
        return cls(hooks, hooks and all(table.get("history", True) is True for table in tables))


def project_of(folder: Path, home: Path) -> Project | None:
    """The project that holds `folder`, or None if it is in none."""
    choices = _read_choices(home)
    # A home folder is often a repository of dotfiles, which would claim everything beneath it.
    candidates = [path for path in _lineage(folder) if path.name and path != Path.home()]
    for path in candidates:
        if str(path) in choices:
            return Project(choices[str(path)])
        if _has_any(path, _REPOSITORY_MARKS) or "project" in _options(path):
            return _named(path)
    return next((_named(path) for path in candidates if _has_any(path, _PACKAGE_MARKS)), None)


def project_scope(folder: Path, home: Path) -> str | None:
    project = project_of(folder, home)
    return project.scope if project else None


def project_at(folder: Path, home: Path) -> Project:
    """`folder` itself as a project: under the scope that it was last indexed as, or else by its name."""
    folder = folder.resolve()
    if chosen := _read_choices(home).get(str(folder)):
        return Project(chosen)
    if project := _named(folder):
        return project
    raise Invalid("This folder's name makes no scope. Give one with --scope projects/NAME.")


def remember_scope(folder: Path, scope: str, home: Path) -> None:
    """Note the folder's scope, unless it would be found without a note."""
    with suppress(Invalid):
        if {project_at(folder, home).scope, project_scope(folder, home)} == {scope}:
            return
    _write_choices(home, _read_choices(home) | {str(folder.resolve()): scope})


def forget_scope(scope: str, home: Path) -> None:
    choices = _read_choices(home)
    if scope in choices.values():
        _write_choices(home, {folder: kept for folder, kept in choices.items() if kept != scope})


def _lineage(folder: Path) -> list[Path]:
    folder = folder.resolve()
    return [folder, *folder.parents]


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    try:
        return any((folder / name).exists() for name in names)
    except OSError:
        return False


def _named(root: Path) -> Project | None:
    if stated := _scope_named(_options(root).get("project")):
        return Project(stated)
    by_folder = _scope_named(root.name)
    scope = _scope_named(repository_name(root)) or by_folder
    return Project(scope, by_folder if by_folder != scope else None) if scope else None


def _scope_named(name: object) -> str | None:
    """Always below `projects`, so that a cloned repository cannot ask for a briefing on anything else."""
    with suppress(Invalid):
        if isinstance(name, str) and name.strip("/\\ "):
            return parse_scope(f"projects/{name.removeprefix('projects/')}")
    return None


def _options(folder: Path) -> dict[str, object]:
    """A file that cannot be read may be an opt-out with a typo, so it counts as one."""
    if not _has_any(folder, (OPTIONS_FILE,)):
        return {}
    import tomllib

    with suppress(OSError, ValueError, Invalid):
        if (path := folder / OPTIONS_FILE).is_file():
            table = tomllib.loads(decode(path.read_bytes(), OPTIONS_FILE))
            options = {key.lower(): value for key, value in table.items()}
            return (
                options if options.keys() <= {"project", "hooks", "history"} else options | {"history": False}
            )
    return {"history": False}


def _read_choices(home: Path) -> dict[str, str]:
    """A damaged file counts as none: the next `code index --scope` writes it again."""
    try:
        choices = json.loads((home / _CHOICES).read_bytes())
        return {folder: scope for folder, scope in choices.items() if isinstance(scope, str)}
    except (OSError, ValueError, AttributeError):
        return {}


def _write_choices(home: Path, choices: dict[str, str]) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write(home / _CHOICES, json.dumps(choices, indent=2).encode())
