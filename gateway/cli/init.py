"""`init`"""

import os
import shutil
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.common import say, warn
from gateway.cli.config import current_settings
from gateway.cli.remote import UrlOption, open_remote
from gateway.cli.timezone import machine_zone
from gateway.domain.errors import GatewayError, Invalid
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.settings import Settings

_HEADER = "# Memory Gateway's settings. docs/reference.md lists them all.\n"


def command(
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing, take the suggestions, and edit no app's config.")
    ] = False,
    port: Annotated[int | None, typer.Option(help="The port to serve on.")] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where clients reach this gateway.")
    ] = None,
    replica_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where to replicate: file:///… or s3://….")
    ] = None,
    url: UrlOption = None,
) -> None:
    """Write the config, and find the apps and the language model on this machine. Optional."""

    given = {"port": port, "public_url": public_url, "replica_url": replica_url}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    settings = current_settings(**chosen)
    if url:
        if chosen:
            raise Invalid("With --url there is no gateway here to set up. Leave out the other settings.")
        with open_remote(url) as remote:
            url = remote.url.reveal()
        chosen = {"url": url}
    elif yes:
        chosen = (
            {"port": settings.port}
            | chosen
            | _timezone(settings, ask=False)
            | _language_model(settings, ask=False)
        )
    else:
        chosen = _interview(chosen) | _timezone(settings, ask=True) | _language_model(settings, ask=True)
    _save(settings, chosen)
    _offer_apps(url, ask=not yes)
    say(f"\nNext: {extras.command('status' if url else 'serve')}")


def _interview(given: dict[str, Any]) -> dict[str, Any]:
    """Ask for each setting that no flag gave, until the answer is valid. Enter keeps what is set."""

    questions = {
        "port": "Port",
        "public_url": "Public HTTPS address, if you have one",
        "replica_url": "Replica on another disk or in S3 (file:///… or s3://…), if you want one",
    }
    chosen = dict(given)
    for name in (name for name in questions if name not in given):
        current = getattr(current_settings(**chosen), name) or ""
        while answer := _ask(questions[name], str(current)):
            try:
                trial: dict[str, Any] = {name: answer}
                chosen[name] = getattr(current_settings(**chosen, **trial), name) or "off"
                break
            except Invalid as error:
                warn(str(error))
    return chosen


def _ask(question: str, default: str) -> str:
    try:
        return str(typer.prompt(question, default, show_default=bool(default))).strip()
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        raise Invalid("There is nobody to answer the questions. Add --yes to take the suggestions.") from None


def _timezone(settings: "Settings", ask: bool) -> dict[str, str]:
    """Offer this machine's zone, unless one is set."""
    name = machine_zone()
    if not name or name.endswith("UTC") or "timezone" in settings.model_fields_set:
        return {}
    # A script that pipes its answers in does not expect this question.
    if ask and not (sys.stdin.isatty() and typer.confirm(f"Read and show dates in {name}?", default=True)):
        say(f"Dates are in UTC. To change that: {extras.command('timezone', name)}")
        return {}
    say(f"Dates are read and shown in {name}.")
    return {"timezone": name}


def _language_model(settings: "Settings", ask: bool) -> dict[str, str]:
    from gateway.connect import ollama

    if settings.language_model:
        say(f"Keeping the language model {settings.language_model}.")
        return {}
    base = ollama.base_url(settings, os.environ.get("OLLAMA_HOST", ""))
    pulled, memory = ollama.pulled_models(base), ollama.gpu_memory()
    model = ollama.suggested_model(memory, pulled or ())
    fit = f"{model} suits " + (f"this GPU's {memory / 2**30:.0f} GB." if memory else "a machine with no GPU.")
    if pulled is None:
        how = "Start it with `ollama serve`" if shutil.which("ollama") else "Get it from https://ollama.com"
        say(f"Ollama is not running, and the gateway works without it. {fit} {how}, then run init again.")
        return {}
    say(f"Ollama is running at {base}. {fit}")
    if ask:
        model = _ask("Language model, to compare facts and summarise code (or off)", model)
    if model.lower() == "off":
        return {}
    if model not in pulled and f"{model}:latest" not in pulled:
        say(f"Download it with `ollama pull {model}`" + ("." if ask else ", then run init again."))
        if not ask:
            return {}
    return {"language_model": model, "language_model_url": f"{base}/v1"}


def _save(settings: "Settings", chosen: dict[str, Any]) -> None:
    import tomlkit

    from gateway.connect.configs import ConfigFile
    from gateway.settings import CONFIG_FILE, PREFIX
    from gateway.system.home import Home

    Home(settings.home).create()
    file = ConfigFile(settings.home / CONFIG_FILE)
    document = tomlkit.parse(file.text or _HEADER)
    # The file may spell a setting as PUBLIC-URL, and a second spelling would be an error.
    spelled = {key.lower().replace("-", "_").removeprefix(PREFIX.lower()): key for key in document}
    for name, value in chosen.items():
        if document.get(key := spelled.get(name, name)) != value:
            document[key] = value
    if (text := tomlkit.dumps(document)) == file.text:
        say(f"{file.path} needs no change.")
    else:
        file.write(text)
        say(f"Wrote {file.path}.")


def _offer_apps(url: str | None, ask: bool) -> None:
    from gateway.cli.connecting import Access, connect
    from gateway.connect.hooks.dialects import DIALECTS
    from gateway.connect.locations import Device

    device = Device()
    if not (apps := device.installed()):
        say(f"Found no app to connect. See: {extras.command('connect', '--help')}")
    if not ask:
        for app in apps:
            command = extras.command("connect", app.name, *["--hooks"] * (app.name in DIALECTS))
            say(f"Found {app.title}. Connect it with: {command}")
        return
    chosen = [app for app in apps if typer.confirm(f"Found {app.title}. Connect it?", default=True)]
    hookable = ", ".join(app.title for app in chosen if app.name in DIALECTS)
    hooks = bool(hookable) and _agrees(f"Add hooks that brief each session of {hookable}?", default=True)
    history = hooks and _agrees("Also save their conversations, so that they can be searched?", default=False)
    for app in chosen:
        access = Access(url=url, hooks=hooks, history=history) if app.name in DIALECTS else Access(url=url)
        try:
            connect(app, device.config_file(app), access)
        except GatewayError as error:
            warn(str(error))


def _agrees(question: str, default: bool) -> bool:
    """A script whose answers have run out has not agreed."""
    try:
        return typer.confirm(question, default=default)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        return False
