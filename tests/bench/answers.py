"""Whether recall gives the current answer, over HTTP: `python -m tests.bench.answers [FOLDER]`.

The folder holds lives, whose format tests/bench/lives/README.md describes. docs/benchmarks.md defines the figures.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import mean

from tests.bench import datasets
from tests.bench.client import Client
from tests.bench.servers import Ours
from tests.support.embedding import DEFAULT
from tests.support.replies import Reply

AT_LEAST = {
    "English": {"shown": 85, "current": 55, "settled": 85, "stable": 78, "admitted": 40},
    "Other languages": {"shown": 80, "current": 45, "settled": 75, "stable": 85, "admitted": 30},
}
AT_MOST = {"doubted": 12, "chars": 1500}
FIGURES = [*AT_LEAST["English"], *AT_MOST, "mislabelled"]


def live(life, call, settle, *, attentive):
    """Store a life and ask its questions. Yields a figure's name and a value for each thing that it counts."""
    ids = {}
    for fact in life.facts:
        reply = call("remember", content=fact.text, scope=fact.scope, occurred_at=fact.date)
        ids[fact.id] = reply.id
        shown = fact.replaces and ids[fact.replaces] in reply.ids[1:4]
        if attentive and shown:
            call("relate", id=reply.id, target=ids[fact.replaces], type="supersedes")
        elif fact.replaces and not attentive:
            yield "shown", 100 * shown
    settle()
    untrue = {ids[fact.replaces] for fact in life.facts if fact.replaces}
    for asked in life.questions:
        outdated = [ids[id] for id in life.replaced_by(asked.answer)]
        if attentive and not outdated:
            continue
        reply = call("recall", query=asked.text, scope=asked.scope)
        unsure = not reply.ids or "\nNo close match" in "\n" + reply.text.partition("<memory ")[0]
        if not asked.answer:
            yield "admitted", 100 * unsure
            continue
        first = [id for id in reply.ids[:3] if id == ids[asked.answer] or id in outdated][:1]
        right = 100 * (first == [ids[asked.answer]])
        if attentive:
            yield "settled", right
        else:
            yield "current" if outdated else "stable", right
            yield "doubted", 100 * unsure
            yield "chars", len(reply.text)
            for block in reply.blocks:
                if "maybe_replaced_by" in block.attributes:
                    yield "mislabelled", 100 * (block["id"] not in untrue)


def measure(server, lives):
    """For each group of languages, the values of each figure."""
    values = defaultdict(lambda: defaultdict(list))
    server.settle()
    for life in lives:
        for attentive in (False, True):
            user = f"{life.name}-{'attentive' if attentive else 'plain'}"
            server.gateway.run("user", "add", user)
            url = server.gateway.json("client", "add", "bench", "--user", user)["url"]
            with closing(Client(url)) as client:

                def call(tool, client=client, **arguments):
                    return Reply(client.call(tool, {name: one for name, one in arguments.items() if one}))

                for figure, value in live(life, call, server.settle, attentive=attentive):
                    values["English" if life.english else "Other languages"][figure].append(value)
    return values


def report(values):
    """Print the table, and return the targets that were missed."""
    missed = []
    print(f"{'':<16}", *(f"{name:>14}" for name in FIGURES))
    for group, figures in values.items():
        means = {name: mean(figures[name]) for name in FIGURES if figures[name]}
        cells = (f"{means[name]:.1f} of {len(figures[name])}" if name in means else "-" for name in FIGURES)
        print(f"{group:<16}", *(f"{cell:>14}" for cell in cells))
        for name, value in means.items():
            if not AT_LEAST[group].get(name, 0) <= value <= AT_MOST.get(name, 100):
                missed.append(f"{name} ({group})")
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=datasets.LIVES)
    parser.add_argument("--model", default=DEFAULT, help="a value of EMBEDDING_MODEL")
    parser.add_argument("--database-url", help="an empty PostgreSQL database to use")
    given = parser.parse_args()
    if not (lives := datasets.lives(given.folder)):
        parser.error(f"{given.folder} holds no .txt file.")
    settings = {"embedding_model": given.model, "database_url": given.database_url}
    with tempfile.TemporaryDirectory() as folder, Ours(Path(folder, "home"), **settings) as server:
        missed = report(measure(server, lives))
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
