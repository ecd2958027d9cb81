"""Reads a Git repository's name from its files. Running `git` would cost a hook too much time."""

import re
from pathlib import Path

_REMOTE = re.compile(
    r'^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE | re.IGNORECASE
)
_LARGEST = 1024 * 1024


def repository_name(root: Path) -> str | None:
    """The last part of its remote's URL, which every clone shares. With no remote, its main folder's name."""
    git = root / ".git"
    if pointer := _read(git).removeprefix("gitdir:").strip():  # A worktree or a submodule.
        git = root / pointer
        git = (git / _read(git / "commondir").strip()).resolve()
    remotes = dict(reversed(_REMOTE.findall(_read(git / "config"))))
    if url := remotes.get("origin") or next(reversed(remotes.values()), None):
        path = re.split(r"[?#]|\s;", url)[0].strip().rstrip("/\\").removesuffix(".git").rstrip("/\\")
        # A URL with no path ends in its host, which may carry a password.
        return None if "@" in (name := re.split(r"[/\\:]", path)[-1]) else name
    return git.parent.name if git.name == ".git" else None


def _read(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST:
            return ""
        return path.read_text(encoding="utf-8-sig", errors="replace").replace("\0", "")
    except OSError:
        return ""
