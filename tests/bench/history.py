"""Chat history, through `import` and the tool over HTTP.

python -m tests.bench.history longmemeval FOLDER    one .json.gz for each question
python -m tests.bench.history locomo FILE
python -m tests.bench.history export                a generated ChatGPT export of 100,000 messages
python -m tests.bench.history scale [FOLDER]        search among 1,000 and 1,000,000 messages;
                                                    FOLDER keeps the stores for the next run
"""

import argparse
import gzip
import json
import random
import re
import shutil
import subprocess
import tempfile
import time
import zipfile
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate, cycle
from pathlib import Path
from statistics import mean

import numpy as np
import psutil

from gateway.app import open_services
from gateway.conversations.index import embeddings
from gateway.conversations.index.keywords import PLACES
from gateway.settings import Settings
from tests.bench import datasets
from tests.bench.client import Client, p50, p95
from tests.bench.servers import Ours, resident_megabytes
from tests.support.chats import chatgpt, write_lines
from tests.support.embedding import DEFAULT, embedder
from tests.support.replies import Reply

_IMPORTED = 50_000


def longmemeval(server, folder, given):
    """Each question has a scope of its own. A session is known by its number: its id gives the answer away."""
    records, questions = [], []
    for number, path in enumerate(sorted(given.data.glob("*.json.gz"))[: given.questions]):
        asked, scope = json.loads(gzip.decompress(path.read_bytes())), f"questions/{number}"
        ids = asked["haystack_session_ids"]
        for place, (id, date, turns) in enumerate(
            zip(ids, asked["haystack_dates"], asked["haystack_sessions"], strict=True)
        ):
            at = datetime.strptime(date, "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC).isoformat()
            messages = [{"role": turn["role"], "content": turn["content"], "at": at} for turn in turns]
            records += [_record(place, scope, messages)] if ids.index(id) == place else []
        questions.append((asked["question"], scope, {ids.index(id) for id in asked["answer_session_ids"]}))
    found = [
        (set(list(dict.fromkeys(session for session, _ in hits))[:5]), evidence)
        for hits, evidence in _ask(server, folder, records, questions)
    ]
    print(f"{len(found)} questions")
    print(f"any  {100 * mean(bool(five & evidence) for five, evidence in found):.1f}")
    print(f"all  {100 * mean(five >= evidence for five, evidence in found):.1f}")


def locomo(server, folder, given):
    """Each session is a conversation. Questions of categories 1 to 4."""
    records, questions = [], []
    for number, sample in enumerate(json.loads(given.data.read_bytes())):
        sessions, scope, places = sample["conversation"], f"people/{number}", {}
        for name in (name for name in sessions if re.fullmatch(r"session_\d+", name)):
            at = datetime.strptime(sessions[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            places |= {turn["dia_id"]: (len(records), place) for place, turn in enumerate(sessions[name], 1)}
            messages = [
                {
                    "role": "user" if turn["speaker"] == sessions["speaker_a"] else "assistant",
                    "name": turn["speaker"],
                    "content": turn["text"]
                    + (f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""),
                    "at": at.isoformat(),
                }
                for turn in sessions[name]
            ]
            records.append(_record(len(records), scope, messages))
        for asked in sample["qa"]:
            named = re.findall(r"D\d+:\d+", " ".join(asked.get("evidence", [])))
            if (evidence := {places[one] for one in named if one in places}) and asked["category"] <= 4:
                questions.append((asked["question"], scope, evidence))
    shares = [
        len(evidence & set(hits)) / len(evidence)
        for hits, evidence in _ask(server, folder, records, questions)
    ]
    print(f"{len(shares)} questions\nrecall@10  {100 * mean(shares):.1f}")


def export(server, folder, given):
    """How long the import takes and in how much memory, and what it does to another client's recall."""
    notes = datasets.everyday_notes()
    server.gateway.run("import", datasets.export(notes.notes, folder / "notes.jsonl"))
    path = _generated(folder / "export.zip", given.messages or 100_000)
    server.settle()
    idle, busy, peak = server.times(notes.questions * 5), [], 0
    started, questions = time.monotonic(), cycle(notes.questions)
    command = [*server.gateway.program, "import", path]
    with (
        subprocess.Popen(command, env=server.gateway.environment) as process,
        closing(Client(server.url)) as client,
    ):
        while process.poll() is None:
            with suppress(psutil.Error):
                usage = psutil.Process(process.pid)
                peak, cpu = max(peak, usage.memory_info().rss), sum(usage.cpu_times()[:2])
            busy.append(client.timed(*server.search(next(questions).text)))
            time.sleep(0.1)
    print(
        f"searchable by words after {time.monotonic() - started:.0f} s ({cpu:.0f} s of CPU), in {peak / 1e6:.0f} MB"
    )
    embedding = server.times(notes.questions * 5)
    print(
        f"recall p95: idle {p95(idle):.1f} ms, importing {p95(busy):.1f} ms, embedding {p95(embedding):.1f} ms"
    )
    _time_searches(server)
    print(server.gateway.run("status").stdout)


def scale(server, folder, given):
    """Vectors are random, since the model would need a day for these. So this says nothing of accuracy."""
    stores = given.data or folder
    stores.mkdir(parents=True, exist_ok=True)
    for count in (1000, given.messages or 1_000_000):
        if not (home := stores / f"home-{count}").exists():
            _build(stores / "unfinished", count, given.model).rename(home)
        with Ours(home, embedding_model=given.model) as larger:
            larger.settle()
            print(f"{count:,} messages", flush=True)
            _time_searches(larger)


def _build(home, count, model):
    """Import up to `_IMPORTED` messages, and copy their rows for the rest, which is many times faster."""
    shutil.rmtree(home, ignore_errors=True)
    gateway = Ours(home).gateway
    gateway.run("client", "set", "bench", "--tools", "memory,history")
    gateway.run("import", _generated(home / "export.zip", min(count, _IMPORTED)))
    with open_services(Settings(home=home, embedding_model=None)) as services:
        db = services.core.db
        _multiply(db, count // _IMPORTED)
        if model != "off":
            _add_random_vectors(db, embedder(model))
    return home


def _multiply(db, times):
    with db.read() as tx:
        conversations, messages = tx.row("SELECT max(conversation_seq), max(seq) FROM messages")
    for copy in range(1, times):
        c, m, later = copy * conversations, copy * messages, copy * 3600 * 10**6
        with db.write() as tx:
            tx.execute(
                f"INSERT INTO conversations SELECT seq + {c}, id || '{copy}', user_id, scope, source,"
                f" source_id || '-{copy}', started + {later}, ended + {later}, messages, last_position,"
                f" distilled, title FROM conversations WHERE seq <= {conversations}"
            )
            tx.execute(
                f"INSERT INTO messages SELECT seq + {m}, id || '{copy}', conversation_seq + {c}, position, role,"
                f" name, at + {later}, dated, client_id, added, fingerprint, content FROM messages"
                f" WHERE seq <= {messages}"
            )
            tx.execute(
                f"INSERT INTO message_terms SELECT id + {m * PLACES}, seq + {m}, start, stop, length, terms"
                f" FROM message_terms WHERE seq <= {messages}"
            )


def _record(number, scope, messages):
    return {"record": "conversation", "id": str(number), "scope": scope, "messages": messages}


def _ask(server, folder, records, questions):
    """For each question: the session number and position of each of ten hits, and its evidence."""
    server.gateway.run("import", write_lines(folder / "conversations.jsonl", records))
    numbers = {
        one["id"]: int(one["source_id"])
        for one in server.gateway.json("history", "list", "--limit", len(records))
    }
    server.settle()
    with closing(Client(server.url)) as client:
        for text, scope, evidence in questions:
            hits = Reply(
                client.call("search_conversations", {"query": text, "scope": scope, "limit": 10})
            ).blocks
            yield [(numbers[hit["conversation"]], int(hit["position"])) for hit in hits], evidence


class _Prose:
    """Made-up words, as frequent as those of a language are, between common English ones."""

    def __init__(self, seed):
        syllables = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
        fixed, self._chance = random.Random(0), random.Random(seed)
        self._words = "the to and of a in is for you that it with".split()  # noqa: SIM905
        self._words += ["".join(fixed.choices(syllables, k=fixed.randint(2, 4))) for _ in range(50_000)]
        self._weights = list(accumulate(1 / (rank + 2) for rank in range(len(self._words))))

    def sentences(self, count):
        words = self._chance.choices(self._words, cum_weights=self._weights, k=12 * count)
        return " ".join(" ".join(words[at : at + 12]).capitalize() + "." for at in range(0, len(words), 12))


def _generated(path, messages):
    """Twenty messages to a conversation: prompts of about 150 characters, and replies of about 1,200."""
    prose, start = _Prose(1), datetime(2023, 1, 1, tzinfo=UTC)
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as file,
    ):
        for number in range(count := messages // 20):
            texts = [prose.sentences(size) for size in (2, 16) * 10]
            record = chatgpt(
                str(number),
                *texts,
                title=prose.sentences(1)[:30],
                start=start + timedelta(1000 * number / count),
            )
            file.write((b"," if number else b"[") + json.dumps(record).encode())
        file.write(b"]")
    return path


def _add_random_vectors(db, model):
    chance, centre = np.random.default_rng(0), model.query("A message")
    with db.write() as tx:
        embeddings.start_over(tx, model.key)
    while True:
        with db.write() as tx:
            if not (ids := tx.column("SELECT id FROM message_backlog ORDER BY id LIMIT 10000")):
                return
            embeddings.add(
                tx, ids, centre + 0.04 * chance.standard_normal((len(ids), len(centre)), np.float32)
            )


def _time_searches(server):
    prose = _Prose(2)
    with closing(Client(server.url)) as client:
        first, *times = [
            client.timed("search_conversations", {"query": prose.sentences(1)}) for _ in range(201)
        ]
    print(f"search: first {first:.0f} ms, p50 {p50(times):.1f} ms, p95 {p95(times):.1f} ms")
    print(f"the server holds {resident_megabytes(server):.0f} MB")


def main():
    parts = {part.__name__: part for part in (longmemeval, locomo, export, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--model", default=DEFAULT, help="a value of EMBEDDING_MODEL")
    parser.add_argument("--questions", type=int, help="only the first of LongMemEval's")
    parser.add_argument("--messages", type=int, help="how many to generate")
    parser.add_argument("--database-url", help="an empty PostgreSQL database to use, except for scale")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Ours(Path(folder, "home"), embedding_model=given.model, database_url=given.database_url)
        server.gateway.run("client", "set", "bench", "--tools", "memory,history")
        with server:
            parts[given.part](server, Path(folder), given)


if __name__ == "__main__":
    main()
