"""`style collect|profile|report|status|train|eval|schedule|complete|export|clear`"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from gateway.cli.common import JsonOption, UserOption, as_person, group, print_json, print_table, say, warn
from gateway.cli.config import current_settings
from gateway.cli.remote import UrlOption, open_remote
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.text import decode

if TYPE_CHECKING:
    from gateway.app import Services
    from gateway.style.runs import Run

T = TypeVar("T")

command = group("The developer profile, token savings, and the style adapter.")


@command.command()
def collect(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", help="JSON Lines with log_completion's arguments; - is standard input."
        ),
    ] = None,
    url: UrlOption = None,
    user: UserOption = None,
) -> None:
    """Log completions from a file, or by answering questions."""
    from gateway.cli.collecting import asked, log_all, read

    interactive = file is None and sys.stdin.isatty()
    entries = asked() if interactive else read(file)
    with _logger(url, user) as log:
        logged, problems = log_all(entries, log)
    say(f"Logged {logged:,} completion{'s' * (logged != 1)}.")
    if problems:
        raise typer.Exit(1)


@command.command()
def profile(url: UrlOption = None, user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show the habits measured in the code that you kept."""
    from gateway.style.completions import Profile

    found = _fetch(
        Profile, "/api/profile", url, user, lambda services, person: services.style.profile(person)
    )
    if as_json:
        print_json(asdict(found))
    else:
        say("\n".join(found.lines()))


@command.command()
def report(
    days: Annotated[int, typer.Option(metavar="N", help="How far back.")] = 30,
    url: UrlOption = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show tokens delivered against the size of the sources, and the reprompt rate."""
    from gateway.codeindex.savings import SavingsReport

    found = _fetch(
        SavingsReport, f"/api/report?days={days}", url, user, lambda s, p: s.savings.report(p, days)
    )
    if as_json:
        print_json(asdict(found))
        return
    rate = "" if found.reprompt_rate is None else f" ({found.reprompt_rate:.0%} of contexts)"
    say(f"{found.summary}.")
    say(f"Contexts     {found.contexts:,}, of {found.tokens:,} tokens")
    say(f"Maps         {found.maps:,}, of {found.map_tokens:,} tokens, for {found.source_tokens:,} of source")
    say(f"Reprompts    {found.reprompts:,}{rate}")
    say("Completions  " + ", ".join(f"{count:,} {outcome}" for outcome, count in found.completions.items()))


@command.command()
def status(url: UrlOption = None, user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show the training gates, the active adapter and recent runs."""
    from gateway.style.runs import TrainingStatus

    found = _fetch(
        TrainingStatus, "/api/eval", url, user, lambda services, person: services.training.status(person)
    )
    if as_json:
        print_json(asdict(found))
        return
    say(f"Samples: {found.samples:,}, of which {found.new_samples:,} are new.")
    say(f"Training needs {found.waiting_for}." if found.waiting_for else "There are enough to train.")
    say(
        f"Active adapter: {found.active.id} on {found.active.base_model}"
        if found.active
        else "No adapter is active."
    )
    if found.runs:
        rows = [
            (r.id, r.started, r.status, r.trained_on, _loss(r.baseline_loss), _loss(r.loss))
            for r in found.runs
        ]
        print_table(("run", "started", "status", "samples", "to beat", "loss"), rows)


@command.command()
def train(
    force: Annotated[bool, typer.Option("--force", help="Train however few the samples are.")] = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train an adapter, and promote it if it beats the current one on held-out samples."""

    def progress(done: int, steps: int) -> None:
        if done == 1 or done * 10 // steps > (done - 1) * 10 // steps:
            warn(f"Training: step {done} of {steps}")

    with _with_models(user) as (services, person):
        run = services.training.train(person, force=force, progress=progress)
        margin = current_settings().style_min_improvement
    if as_json:
        print_json(asdict(run))
    else:
        say(_verdict(run, margin))


@command.command("eval")
def evaluate(user: UserOption = None, as_json: JsonOption = False) -> None:
    """Measure the base model and the active and previous adapters on today's held-out samples."""
    with _with_models(user) as (services, person):
        found = services.training.evaluate(person)
    if as_json:
        print_json(asdict(found))
        return
    say(f"Loss on {found.held_out:,} held-out samples, with {found.base_model}. Lower is better.")
    losses = {
        "base model": found.base_loss,
        "previous adapter": found.previous_loss,
        "active adapter": found.active_loss,
    }
    print_table(("model", "loss"), [(name, _loss(loss)) for name, loss in losses.items()])


@command.command()
def schedule(user: UserOption = None) -> None:
    """Keep running, and train each Sunday at 02:00 UTC if there are enough new samples."""
    import subprocess

    from gateway.domain.times import system_clock
    from gateway.style.runs import weekly
    from gateway.system import extras

    with _with_models(user) as (services, person):
        runs = services.training.status(person).runs
    with suppress(KeyboardInterrupt):
        for _ in weekly(system_clock, runs[0].started if runs else None, say):
            # Its own process, so that the model's memory goes back to the system for the rest of the week.
            subprocess.run(
                [*extras.program(), "style", "train", *(["--user", user] if user else [])], check=False
            )


@command.command()
def complete(
    prompt: Annotated[str, typer.Argument(help="The code to go on from; - is standard input.")] = "-",
    max_tokens: Annotated[int, typer.Option(min=1, max=512, metavar="N", help="How much to write.")] = 64,
    user: UserOption = None,
) -> None:
    """Complete some code with the active adapter."""
    raw = sys.stdin.buffer.read() if prompt == "-" else prompt.encode(errors="replace")
    if not (prompt := decode(raw, "The prompt")).strip():
        raise Invalid("The prompt is empty. Give the code to go on from.")
    with _with_models(user) as (services, person):
        say(services.training.complete(person, prompt, max_tokens))


@command.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    merged: Annotated[
        bool, typer.Option("--merged", help="Write a whole model, with the adapter in it.")
    ] = False,
    user: UserOption = None,
) -> None:
    """Write the active adapter in PEFT's format."""
    with as_person(user) as (services, person):
        run = services.training.export(person, folder, merged=merged)
    say(f"Wrote {'the merged model of' if merged else 'the adapter for'} {run.base_model} to {folder}.")


@command.command()
def clear(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False, user: UserOption = None
) -> None:
    """Delete all logged completions, runs and adapters."""
    if not yes:
        typer.confirm("Delete all logged completions, runs and adapters?", abort=True, err=True)
    with as_person(user) as (services, person):
        services.style.clear(person)
    say("Deleted.")


def _with_models(user: str | None) -> AbstractContextManager[tuple["Services", Principal]]:
    """As `as_person`, once the extra is known to be there: nobody should log samples only to learn that."""
    from gateway.style.training import require_extra

    require_extra()
    return as_person(user)


def _fetch(
    kind: type[T], path: str, url: str | None, user: str | None, local: Callable[["Services", Principal], T]
) -> T:
    from pydantic import TypeAdapter

    if url:
        with open_remote(url) as remote:
            return TypeAdapter(kind).validate_python(remote.api("GET", path))
    with as_person(user) as (services, person):
        return local(services, person)


@contextmanager
def _logger(url: str | None, user: str | None) -> Iterator[Callable[[dict[str, Any]], object]]:
    from gateway.mcp.tools.code import LogCompletionArguments
    from gateway.safety.cleaning import Cleaner

    cleaner = Cleaner(current_settings().redact)
    if url:
        with open_remote(url) as remote:
            yield lambda entry: remote.api("POST", "/api/completion", json=entry)
    else:
        with as_person(user) as (services, person):
            yield lambda entry: services.style.log(
                person, **LogCompletionArguments.parse(entry, cleaner).model_dump()
            )


def _verdict(run: "Run", margin: float) -> str:
    if not run.trained_on:
        return f"{run.status}: the samples are no more regular than random characters. Nothing was promoted."
    losses = f"held-out loss {_loss(run.loss)} against {_loss(run.baseline_loss)}"
    basis = f"Trained on {run.trained_on:,} samples and measured on {run.held_out:,}, on {run.device}."
    kept = "" if run.status == "promoted" else f", not {margin:g} better. Nothing was promoted"
    return f"{run.status}: {losses}{kept}. {basis}"


def _loss(loss: float | None) -> str | None:
    return None if loss is None else f"{loss:.3f}"
