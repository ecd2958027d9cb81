"""Puts the gateway's entry into the text of an app's config, and keeps the rest as the person wrote it."""

import json
import re
import tomllib
import warnings
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import tomlkit
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from gateway.connect import jsonc
from gateway.connect.apps import SERVER_NAME, App, Entry, Syntax, dump_yaml

# Continue ignores a file that lacks these.
_YAML_HEADER = "name: Memory Gateway\nversion: 1.0.0\nschema: v1\n"
# The keys that say how to reach the server. An old one can win over ours, as Cline's `transport` does.
_CONNECTION_KEYS = frozenset(
    {"type", "transport", "transportType", "source", "command", "args", "env", "environment"}
    | {"url", "httpUrl", "serverUrl", "headers", "http_headers", "requestOptions"}
    | {"bearer_token", "bearer_token_env_var"}
)
# The person's own keys that suit one transport. Codex refuses its whole file if it finds one on the other.
_PROCESS_KEYS = frozenset({"cwd", "env_vars", "envFile"})
_HTTP_KEYS = frozenset(
    {"env_http_headers", "http_headers_helper", "headersHelper", "auth", "oauth", "oauth_resource", "scopes"}
)


class Unreadable(Exception):
    """Says what is wrong and where, and never quotes the file, which may hold other servers' keys."""


def current_entry(app: App, text: str) -> Entry | None:
    return _take_entry(app, parse(app.syntax, text))


def with_entry(app: App, text: str, entry: Entry) -> str:
    """Keys that the person added to an earlier entry, such as a timeout or approvals, stay."""
    old = current_entry(app, text) or {}
    new = _merged(old, entry)
    if new == old:
        return text
    edit = {Syntax.JSON: _edit_json, Syntax.TOML: _edit_toml, Syntax.YAML: _edit_yaml}[app.syntax]
    with suppress(Unreadable, YAMLError, TOMLKitError):
        edited = edit(app, text, old, new)
        if current_entry(app, edited) == new and _others(app, text).items() <= _others(app, edited).items():
            return edited
    raise Unreadable("its layout cannot be edited safely")


def without_entry(app: App, text: str) -> str:
    if current_entry(app, text) is None:
        return text
    remove = {Syntax.JSON: _remove_json, Syntax.TOML: _remove_toml, Syntax.YAML: _remove_yaml}[app.syntax]
    with suppress(Unreadable, YAMLError, TOMLKitError):
        edited = remove(app, text)
        if current_entry(app, edited) is None and _others(app, text) == _others(app, edited):
            return edited
    raise Unreadable("its layout cannot be edited safely")


def is_disabled(entry: Entry) -> bool:
    return entry.get("disabled") is True or entry.get("enabled") is False


def _merged(old: Entry, entry: Entry) -> Entry:
    if isinstance(old.get("transport"), dict):
        old = old | old["transport"]
    dropped = _CONNECTION_KEYS | (_HTTP_KEYS if "command" in entry else _PROCESS_KEYS)
    merged = entry | {key: value for key, value in old.items() if key not in dropped}
    for key in ("env", "environment", "headers", "http_headers", "requestOptions"):
        same_transport = ("command" in old) == ("command" in entry)
        if same_transport and isinstance(old.get(key), dict) and (own := _own_values(old[key])):
            merged[key] = own | entry.get(key, {})
    return merged


def _own_values(values: Mapping[str, Any]) -> Entry:
    """Variables and headers that `connect` never writes, such as those that a proxy asks for."""
    ours = re.compile(r"MEMORY_GATEWAY_(URL|HOME)|Authorization|headers")
    return {name: value for name, value in values.items() if not ours.fullmatch(str(name))}


def parse(syntax: Syntax, text: str) -> Entry:
    try:
        if syntax is Syntax.YAML:
            document = _load(YAML(typ="safe", pure=True), text)
        else:
            document = tomllib.loads(text) if syntax is Syntax.TOML else jsonc.loads(text)
    except (ValueError, YAMLError, RecursionError) as error:
        raise Unreadable(f"it is not valid {syntax}{_line_of(error)}") from None
    if document is None and syntax is Syntax.YAML:
        return {}
    if not isinstance(document, dict):
        raise Unreadable("it does not hold a table of settings")
    return document


def _load(yaml: YAML, text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # They quote the file.
        try:
            return yaml.load(text)
        except (TypeError, LookupError, AssertionError, AttributeError) as error:
            # What the library raises for a key that holds a table, or a value that does not fit its tag.
            raise YAMLError from error


def _line_of(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f" (line {error.lineno})"
    if isinstance(error, MarkedYAMLError) and error.problem_mark:
        return f" (line {error.problem_mark.line + 1})"
    found = re.search(r"\(at (line \d+)", str(error))
    return f" ({found[1]})" if found else ""


def _table_path(app: App, document: Entry) -> tuple[str, ...]:
    """opencode 2 nests servers one level deeper than opencode 1, whose shape it still reads."""
    table = document.get(app.table)
    nested = table.get("servers") if app.name == "opencode" and isinstance(table, dict) else None
    return (app.table, "servers") if isinstance(nested, dict) and "type" not in nested else (app.table,)


def _take_entry(app: App, document: Entry) -> Entry | None:
    """Remove the gateway's entry from the parsed document, and return it."""
    table: Any = document
    for key in _table_path(app, document):
        table = table.get(key)
    if table is None:
        return None
    if app.syntax is Syntax.YAML and isinstance(table, list):
        entry = _named(table)
        return table.pop(table.index(entry)) if entry else None
    if app.syntax is Syntax.YAML or not isinstance(table, dict):
        raise Unreadable(f"its {app.table} is not {'a list' if app.syntax is Syntax.YAML else 'a table'}")
    if not isinstance(entry := table.pop(SERVER_NAME, None), dict | None):
        raise Unreadable(f"its entry {SERVER_NAME} is not a table")
    return entry


def _others(app: App, text: str) -> dict[str, str]:
    """Everything but the gateway's entry, in a form that can be compared."""
    document = parse(app.syntax, text)
    _take_entry(app, document)
    return {key: repr(value) for key, value in document.items() if value or key != app.table}


def _named(servers: list[Any]) -> Any:
    return next(
        (item for item in servers if isinstance(item, dict) and item.get("name") == SERVER_NAME), None
    )


def _edit_json(app: App, text: str, old: Entry, new: Entry) -> str:
    path = (*_table_path(app, parse(app.syntax, text)), SERVER_NAME)
    for key, value in new.items():
        if old.get(key) != value:
            text = jsonc.put(text, (*path, key), value)
    for key in old.keys() - new.keys():
        text = jsonc.remove(text, (*path, key))
    return text


def _remove_json(app: App, text: str) -> str:
    text = jsonc.remove(text, (*_table_path(app, parse(app.syntax, text)), SERVER_NAME))
    document = parse(app.syntax, text)
    # An app whose file holds only its servers may insist on the table.
    return jsonc.remove(text, (app.table,)) if not document[app.table] and len(document) > 1 else text


def _remove_toml(app: App, text: str) -> str:
    document: Any = tomlkit.parse(text)
    del document[app.table][SERVER_NAME]
    return tomlkit.dumps(document).rstrip("\n") + "\n"


def _edit_toml(app: App, text: str, old: Entry, new: Entry) -> str:
    document: Any = tomlkit.parse(text)
    if old:
        _update(document[app.table][SERVER_NAME], old, new)
    elif isinstance(document.get(app.table), InlineTable):
        document[app.table][SERVER_NAME] = new
    else:
        return _paragraphs(text, tomlkit.dumps({app.table: {SERVER_NAME: new}}))
    return tomlkit.dumps(document)


def _section(app: App, text: str) -> re.Match[str] | None:
    """Find the servers' lines. Only those are written again, since a round trip evens out the layout."""
    return re.search(rf"^[\"']?{app.table}[\"']? *:.*\n?(?:(?:[ \t#]|-[ \n]).*\n?|\n)*", text, re.MULTILINE)


def _remove_yaml(app: App, text: str) -> str:
    """Cut out the item's lines, from its dash to the next line that is indented no deeper."""
    if section := _section(app, text):
        for item in re.finditer(r"^( *)-[ \n].*\n?(?:\1 .*\n?)*", section[0], re.MULTILINE):
            if _named(_load(YAML(typ="safe", pure=True), item[0])):
                return text[: section.start() + item.start()] + text[section.start() + item.end() :]
    return text


def _edit_yaml(app: App, text: str, old: Entry, new: Entry) -> str:
    section = _section(app, text)
    if section is None:
        head = text if parse(app.syntax, text) else _paragraphs(text, _YAML_HEADER)
        return _paragraphs(head, dump_yaml({app.table: [new]}))
    yaml = YAML()
    yaml.preserve_quotes = True
    document = _load(yaml, section[0])
    if (
        not isinstance(document, dict)
        or app.table not in document
        or (old and set(_named(document[app.table] or []) or ()) != set(old))
    ):
        raise Unreadable("the servers are not where they seem")
    if old:
        _update(_named(document[app.table]), old, new)
    elif document[app.table]:
        # First, because comments after the last item belong to whatever follows it.
        document[app.table].insert(0, new)
    else:
        line, _, rest = section[0].partition("\n")
        comment = line[line.find(" #") :] if " #" in line else ""
        fresh = dump_yaml({app.table: [new]}).replace("\n", comment + "\n", 1)
        return text[: section.start()] + fresh + rest + text[section.end() :]
    dash = re.search(r"^( *)-", section[0], re.MULTILINE)
    return text[: section.start()] + dump_yaml(document, len(dash[1]) if dash else 2) + text[section.end() :]


def _update(table: MutableMapping[str, Any], old: Entry, new: Entry) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    table.update({key: value for key, value in new.items() if old.get(key) != value})


def _paragraphs(text: str, addition: str) -> str:
    return text.rstrip("\n") + "\n\n" + addition if text.strip() else addition
