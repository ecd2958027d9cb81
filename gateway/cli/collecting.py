"""Where `style collect` gets its completions: a file of JSON Lines, or the keyboard."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from gateway.cli.common import warn
from gateway.domain.errors import Invalid, Throttled
from gateway.domain.text import decode
from gateway.style.samples import CompletionOutcome

# Where it came from, and a line of JSON.
Entry = tuple[str, str]


def read(file: Path | None) -> list[Entry]:
    """JSON Lines, or one JSON array."""
    piped = file is None or str(file) == "-"
    name = "Standard input" if piped else str(file)
    try:
        text = decode(file.read_bytes() if file and not piped else sys.stdin.buffer.read(), name)
    except OSError as error:
        raise Invalid(f"Cannot read {name}: {error.strerror}. Give a file of JSON Lines.") from None
    if not text.strip():
        raise Invalid(f"{name} is empty. Give a file of JSON Lines.")
    with suppress(ValueError, RecursionError):
        whole = json.loads(text)
        items = whole if isinstance(whole, list) else [whole]
        return [(f"{name}, item {n}", json.dumps(item)) for n, item in enumerate(items, 1)]
    return [(f"{name}, line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


def asked() -> Iterator[Entry]:
    warn("End each piece of code with a line that has only a full stop. An empty prompt ends this.")
    with suppress(EOFError, KeyboardInterrupt):
        for number in count(1):
            if not (prompt := _paragraph("Prompt")).strip():
                return
            entry = {"prompt": prompt, "completion": _paragraph("Completion"), "outcome": _outcome()}
            if entry["outcome"] == CompletionOutcome.CORRECTED:
                entry["correction"] = _paragraph("Correction")
            entry["language"] = input("Language (Enter to guess): ")
            yield f"Completion {number}", json.dumps(entry)


def log_all(entries: Iterable[Entry], log: Callable[[dict[str, Any]], object]) -> tuple[int, int]:
    """How many were logged, and how many refused. One bad line does not stop the rest."""
    logged = refused = 0
    for place, line in entries:
        try:
            _patiently(log, _object(line))
            logged += 1
        except Invalid as error:
            warn(f"{place}: {error}")
            refused += 1
    return logged, refused


def _patiently(log: Callable[[dict[str, Any]], object], entry: dict[str, Any]) -> object:
    while True:
        try:
            return log(entry)
        except Throttled as error:
            time.sleep(error.retry_after)


def _object(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(entry := json.loads(line), dict):
            return entry
    raise Invalid("This is not a JSON object. Write one on each line, with prompt, completion and outcome.")


def _paragraph(label: str) -> str:
    warn(f"{label}:")
    return "".join(f"{line}\n" for line in iter(input, "."))


def _outcome() -> CompletionOutcome:
    while True:
        answer = input("Accepted, corrected or rejected? [a/c/r]: ").strip().lower()
        if chosen := [outcome for outcome in CompletionOutcome if answer and outcome.startswith(answer)]:
            return chosen[0]
