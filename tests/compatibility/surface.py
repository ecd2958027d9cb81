"""The public surface as a set of facts. Run this module to add today's to the snapshot."""

import tempfile
from pathlib import Path

import typer
from starlette.routing import Mount

from gateway.app import open_services
from gateway.cli.main import application
from gateway.mcp.catalog import TOOLS
from gateway.mcp.resources import RESOURCES
from gateway.mcp.server import PROMPTS
from gateway.settings import Settings
from gateway.web.site import site

SNAPSHOT = Path(__file__).with_name("surface.txt")


def surface():
    """A fact that ends in "is required" may go, but not come to something that exists. Others may only come."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(
            home=f"{folder}/home",
            replica_url=f"file://{folder}/replica",
            embedding_model=None,
            backup_url=f"file://{folder}/backups",
            backup_encrypt_to="unused",
        )
        with open_services(settings, notify=lambda line: None) as services:
            facts = {*_routes(site(services).routes), *_metrics(services)}
    return facts | {*_tools(), *_commands(typer.main.get_command(application())), *_settings()}


def breaks(released, current):
    lost = {fact for fact in released - current if not fact.endswith(" is required")}
    demanded = {fact for fact in current - released if fact.endswith(" is required")}
    return sorted(lost | {fact for fact in demanded if fact.split(":")[0] in released})


def _tools():
    yield from (f"resource {uri}" for uri in RESOURCES)
    for prompt in PROMPTS:
        yield f"prompt {prompt.name}"
        yield from (f"prompt {prompt.name}: {argument.name}" for argument in prompt.arguments)
    for name, tool in TOOLS.items():
        yield from (f"tool {name}", f"tool {name}: in set {tool.tool_set}, effect {tool.effect.name.lower()}")
        yield from (
            f"tool {name}: {argument} is required" for argument in tool.input_schema.get("required", ())
        )
        for argument, schema in tool.input_schema["properties"].items():
            yield f"tool {name}: {argument} is {schema['type']}"
            yield from (f"tool {name}: {argument} takes {choice}" for choice in schema.get("enum", ()))


def _commands(command, words=()):
    name = " ".join(["command", *words])
    yield name
    positions = iter(range(1, 99))
    for parameter in command.params:
        if parameter.param_type_name == "option":
            labels = [*parameter.opts, *parameter.secondary_opts]
            yield from (f"{name}: {label}{'' if parameter.is_flag else ' VALUE'}" for label in labels)
        else:
            labels = [f"argument {next(positions)}"]
            yield f"{name}: {labels[0]}"
        if parameter.required:
            yield f"{name}: {labels[0]} is required"
    for word, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from _commands(inner, (*words, word))


def _settings():
    return (f"setting {name.upper()}" for name in Settings.model_fields)


def _routes(routes):
    """The dashboard's forms and assets belong to its pages, and may change with them."""
    for route in routes:
        public = route.path.startswith(("/mcp", "/api", "/oauth", "/.well-known", "/health", "/ready"))
        if not isinstance(route, Mount) and (public or route.path in ("/", "/memories/{id}")):
            yield from (
                f"route {method} {route.path}" for method in route.methods or ["POST"] if method != "HEAD"
            )


def _metrics(services):
    services.metrics.call("recall", "ok", 0)
    for family in services.metrics.registry.collect():
        # The process metrics are the client library's, and differ by platform.
        if "_process_" not in family.name:
            name = family.name + "_total" * (family.type == "counter")
            labels = {label for sample in family.samples for label in sample.labels} - {"le"}
            yield from (f"metric {name}", *(f"metric {name}: {label}" for label in labels))


if __name__ == "__main__":
    released = set(SNAPSHOT.read_text().splitlines()) if SNAPSHOT.exists() else set()
    current = surface()
    if broken := breaks(released, current):
        raise SystemExit("\n".join(["These break released programs:", *broken]))
    SNAPSHOT.write_text("\n".join(sorted(current)) + "\n")
