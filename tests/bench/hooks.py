"""Times the hook as an app runs it, against a local gateway, and counts the prompts that get a memory.

python -m tests.bench.hooks [--runs N] [--model NAME|off]
"""

import argparse
import json
import resource
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from gateway.connect.hooks.registration import registered_commands
from tests.bench.datasets import lives
from tests.support.gateway import Gateway
from tests.support.programs import wait_for

# Prompts that none of the life's facts bears on.
CHORES = (
    "Rename this variable to total.",
    "yes",
    "Go on.",
    "Fix the failing test and run it again.",
    "Why does this loop never end?",
    "Add a docstring to the parse function.",
    "Commit that.",
    "Explain what a monad is.",
    "That is wrong, try again",
    "Split this file into two modules.",
)


def count_matches(gateway, token, notes, questions):
    def context(prompt):
        headers = {"Authorization": f"Bearer {token}"}
        return gateway.http.post("/api/hook", json={"prompt": prompt}, headers=headers).json()["context"]

    answered = [(context(one.text), notes[one.answer]) for one in questions if one.answer in notes]
    print(f"Questions given their answer: {sum(note in text for text, note in answered)} of {len(answered)}")
    unanswerable = [one.text for one in questions if not one.answer]
    for label, prompts in (("Questions with no answer", unanswerable), ("Coding chores", CHORES)):
        print(f"{label} given any memory: {sum(bool(context(one)) for one in prompts)} of {len(prompts)}")


def measure(folder, runs, model):
    (folder / "project/.git").mkdir(parents=True)
    with Gateway(folder / "home", embedding_model=model, rate_limit=0) as gateway:
        token = gateway.add_client("bench")["token"]
        life = lives()[0]
        notes = {fact.id: fact.text for fact in life.facts}
        if model != "off":
            wait_for(
                lambda: not gateway.call(token, "recall", query="tea", mode="semantic").failed, seconds=600
            )
        for text in notes.values():
            gateway.call(token, "remember", content=text)
        count_matches(gateway, token, notes, life.questions)
        gateway.run(
            "connect", "claude-code", "--hooks", "--history", "--stdio", "--project", folder / "project"
        )
        commands = registered_commands((folder / "project/.claude/settings.local.json").read_text())

        def fire(event, session, **fields):
            sent = {"hook_event_name": event, "session_id": str(session), "cwd": str(folder / "project")}
            before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            done = subprocess.run(
                shlex.split(commands[event]),
                input=json.dumps(sent | fields),
                env=gateway.environment,
                capture_output=True,
                text=True,
                check=True,
            )
            wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
            return wall, sum(after[:2]) - sum(before[:2]), bool(done.stdout), bool(done.stderr)

        print(f"{len(notes)} memories. Median and worst wall time, then the hook's own CPU time, in ms.")
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            results = [fire(event, run, prompt=CHORES[run % len(CHORES)]) for run in range(runs)]
            wall, cpu, added, failed = zip(*results, strict=True)
            times = (statistics.median(wall), max(wall), statistics.median(cpu))
            figures = "".join(f"{seconds * 1000:7.0f}" for seconds in times)
            print(f"{event:18}{figures}   {sum(added)} of {runs} added context, {sum(failed)} gave up")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--model", help="The default is the gateway's own.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        measure(Path(scratch), arguments.runs, arguments.model)
