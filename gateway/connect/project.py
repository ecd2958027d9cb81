"""Which scope a folder on this device belongs to. Paths stay here: the gateway only hears the scope."""

import json
from pathlib import Path

from gateway.domain.errors import Invalid
from gateway.domain.scopes import parse_scope

_CHOICES = "code-projects.json"
_REPOSITORY_MARKS = (".git", ".hg", ".jj", ".svn")
_PACKAGE_MARKS = ("pyproject.toml", "package.json", "go.mod", "Cargo.toml", "pom.xml", "build.gradle")


def default_scope(folder: Path) -> str:
    try:
        return parse_scope(f"projects/{folder.resolve().name or '?'}")
    except Invalid:
        raise Invalid("This folder's name makes no scope. Give one with --scope projects/NAME.") from None


def project_scope(folder: Path, home: Path) -> str | None:
    """The scope of the project that holds `folder`, or None if it is in none."""
    folder = folder.resolve()
    choices = _read_choices(home)
    # A home folder is often a repository of dotfiles, which would claim everything beneath it.
    candidates = [path for path in (folder, *folder.parents) if path.name and path != Path.home()]
    for path in candidates:
        if str(path) in choices:
            return choices[str(path)]
        if _has_any(path, _REPOSITORY_MARKS):
            return _named_scope(path)
    return next((_named_scope(path) for path in candidates if _has_any(path, _PACKAGE_MARKS)), None)


def chosen_scope(folder: Path, home: Path) -> str:
    """The scope that `folder` was last indexed as, or else the one that its name gives."""
    return _read_choices(home).get(str(folder.resolve())) or default_scope(folder)


def remember_scope(folder: Path, scope: str, home: Path) -> None:
    """Note the folder's scope, unless it would be found without a note."""
    chosen = _read_choices(home).get(str(folder.resolve())) or _named_scope(folder)
    if {chosen, project_scope(folder, home)} != {scope}:
        _write_choices(home, _read_choices(home) | {str(folder.resolve()): scope})


def forget_scope(scope: str, home: Path) -> None:
    choices = _read_choices(home)
    if scope in choices.values():
        _write_choices(home, {folder: kept for folder, kept in choices.items() if kept != scope})


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    try:
        return any((folder / name).exists() for name in names)
    except OSError:
        return False


def _named_scope(folder: Path) -> str | None:
    try:
        return default_scope(folder)
    except Invalid:
        return None


def _read_choices(home: Path) -> dict[str, str]:
    """A damaged file counts as none: the next `code index --scope` writes it again."""
    try:
        choices = json.loads((home / _CHOICES).read_bytes())
        return {folder: scope for folder, scope in choices.items() if isinstance(scope, str)}
    except (OSError, ValueError, AttributeError):
        return {}


def _write_choices(home: Path, choices: dict[str, str]) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = home / f"{_CHOICES}.new"
    draft.write_text(json.dumps(choices, indent=2), encoding="utf-8")
    draft.replace(home / _CHOICES)
