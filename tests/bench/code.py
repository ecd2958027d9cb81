"""Indexes the installed sources of starlette and mcp, changes one file, and asks where things are.

python -m tests.bench.code
"""

import os
import shutil
import subprocess
import sys
import time
import tomllib
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from gateway.app import open_services
from gateway.codeindex.indexer import RepositoryIndexer
from gateway.codeindex.repositories import LocalIndex
from gateway.domain.budget import count_tokens
from gateway.memories.queries import Mode
from gateway.settings import Settings

QUESTIONS = tomllib.loads(Path(__file__).with_name("code_questions.toml").read_text(encoding="utf-8"))
SCOPE = "projects/bench"


def copy_sources(root):
    for package in ("starlette", "mcp"):
        folder = Path(find_spec(package).origin).parent
        shutil.copytree(folder, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    return root


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def edit(root, name):
    with (root / "starlette" / "routing.py").open("a", encoding="utf-8") as file:
        file.write(f"\n\ndef {name}():\n    return None\n")


def ask(services, person, questions, mode):
    """The answers that were not in the top 5, and each search's time."""
    missed, seconds = [], []
    for answer, question in questions.items():
        start = time.perf_counter()
        hits = services.code_search.find(person, question, SCOPE, mode)
        seconds.append(time.perf_counter() - start)
        if answer not in [f"{hit.path}:{hit.name}" for hit in hits[:5]]:
            missed.append(answer)
    return missed, seconds


def measure(services, root):
    person = services.clients.person()
    indexer = RepositoryIndexer(root, LocalIndex(services.code, person, SCOPE), services.core.cleaner)
    services.search.load()
    outlines, vectors = timed(indexer.run), timed(lambda: list(services.enrichment.embed()))
    (repository,) = services.code.repositories(person)
    print(f"{repository.files} files, {repository.definitions} definitions")
    print(f"first index: {outlines:.1f} s for outlines, {vectors:.1f} s more for vectors")
    for name, questions in QUESTIONS.items():
        for mode in Mode:
            missed, seconds = ask(services, person, questions, mode)
            found = len(questions) - len(missed)
            print(
                f"{name}, {mode}: {found} of {len(questions)} in the top 5 ({found / len(questions):.0%}),"
                f" median {median(seconds) * 1000:.0f} ms"
            )
    drawn = services.code_search.map(person, SCOPE, "add a cookie to a response", 2000)
    print(f"map: {count_tokens(drawn.text)} tokens for {drawn.source_tokens} of source")

    def reindex():
        assert indexer.run().changes.total() == 1
        list(services.enrichment.embed())
        assert services.code_search.find(person, "watched_edit", SCOPE)[0].name == "watched_edit"

    edit(root, "watched_edit")
    print(f"one changed file, as `code watch` does it, until it is found: {timed(reindex):.2f} s")


def main():
    with TemporaryDirectory() as folder:
        root, home = copy_sources(Path(folder) / "bench"), Path(folder) / "home"
        with open_services(Settings(home=home), notify=lambda line: None) as services:
            measure(services, root)
        edit(root, "later_edit")
        command = [sys.executable, "-m", "gateway", "--home", home, "code", "index", root]
        clean = {name: value for name, value in os.environ.items() if not name.startswith("MEMORY_GATEWAY_")}
        seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True, env=clean))
        print(f"one changed file, by a new `code index` process: {seconds:.2f} s")


if __name__ == "__main__":
    main()
