"""Adds our hooks to the text of an app's settings, or takes them out. The person's own hooks stay."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from gateway.connect import jsonc
from gateway.connect.apps import Syntax
from gateway.connect.entries import Unreadable, parse
from gateway.connect.hooks.dialects import Dialect, Moment
from gateway.connect.hooks.profiles import ProfileFolder
from gateway.system import extras

_OURS = re.compile(r"""(?:\bmemory-gateway(?:\.exe)?['"]?| -m gateway) hook \S+ --home """, re.IGNORECASE)
# Only a backstop, since the hook gives up sooner by itself. Codex allows the end of a session no more than 3 s.
_SECONDS = {Moment.START: 10, Moment.PROMPT: 10, Moment.REPLIED: 10, Moment.END: 3}

Hooks = dict[str, Any]


def hook_command(folder: ProfileFolder) -> str:
    program = extras.program()
    if program[1:]:  # Without -P, `python -m` would run a package named gateway in the open project.
        program.insert(1, "-P")
    words = [*program, "hook", folder.name, "--home", str(folder.home)]
    if os.name != "nt":
        return shlex.join(words)
    # The shell may be cmd, PowerShell or bash, and all three read forward slashes.
    return " ".join(f'"{word}"' if " " in word else word for word in words).replace("\\", "/")


def with_hooks(dialect: Dialect, text: str, command: str, *, history: bool) -> str:
    events = dialect.hooked(history)
    wanted = {event: _item(dialect, command, _SECONDS[moment]) for moment, event in events.items()}
    if dialect.flat and "version" not in parse(Syntax.JSON, text):
        text = jsonc.put(text, ("version",), 1)
    return _replaced(text, wanted)


def without_hooks(text: str) -> str:
    edited = _replaced(text, {})
    return jsonc.remove(edited, ("hooks",)) if edited != text and not _hooks(edited) else edited


def registered_commands(text: str) -> dict[str, str]:
    """Our command for each event that has one."""
    return {
        event: handler["command"]
        for event, items in _hooks(text).items()
        if isinstance(items, list)
        for handler in _handlers(items)
        if _is_ours(handler)
    }


def _item(dialect: Dialect, command: str, seconds: int) -> dict[str, Any]:
    handler = {"command": command, "timeout": seconds * dialect.timeout_unit}
    return handler if dialect.flat else {"hooks": [{"type": "command", **handler}]}


def _replaced(text: str, wanted: Hooks) -> str:
    """Make `wanted` our only hooks. Items are edited one by one, which keeps the comments between them."""
    for event in dict.fromkeys([*registered_commands(text), *wanted]):
        items = _hooks(text).get(event) or []
        if not isinstance(items, list):
            raise Unreadable(f"its hooks for {event} are not a list")
        if event in wanted and wanted[event] in items and sum(map(_is_ours, _handlers(items))) == 1:
            continue
        for position in reversed(list(_positions(items))):
            text = jsonc.remove(text, ("hooks", event, *position))
        if event in wanted:
            text = jsonc.append(text, ("hooks", event), wanted[event])
        elif not _hooks(text)[event]:
            text = jsonc.remove(text, ("hooks", event))
    return text


def _positions(items: list[Any]) -> Iterator[tuple[str | int, ...]]:
    """The paths to our handlers, or to their group if it holds no others."""
    for number, item in enumerate(items):
        ours = [_is_ours(handler) for handler in _handlers([item])]
        if ours and all(ours):
            yield (number,)
        else:
            yield from ((number, "hooks", inner) for inner, mine in enumerate(ours) if mine)


def _hooks(text: str) -> Hooks:
    hooks = parse(Syntax.JSON, text).get("hooks")
    if not isinstance(hooks, dict | None):
        raise Unreadable("its hooks are not a table")
    return hooks or {}


def _handlers(items: list[Any]) -> Iterator[Any]:
    for item in items:
        group = item.get("hooks") if isinstance(item, dict) else None
        yield from group if isinstance(group, list) else [item]


def _is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(_OURS.search(str(handler.get("command"))))
