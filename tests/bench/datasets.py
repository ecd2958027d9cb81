"""Memories to store, and questions whose answers are known."""

import json
import random
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

LIVES = Path(__file__).with_name("lives")


@dataclass(frozen=True)
class Note:
    content: str
    scope: str
    occurred_at: datetime

    def arguments(self):
        return {"content": self.content, "scope": self.scope, "occurred_at": self.occurred_at.isoformat()}


@dataclass(frozen=True)
class Question:
    text: str
    scope: str
    evidence: tuple[Note, ...]


@dataclass(frozen=True)
class Dataset:
    notes: list[Note]
    questions: list[Question]


@dataclass(frozen=True)
class Fact:
    id: str
    date: str
    scope: str
    text: str
    replaces: str | None = None


@dataclass(frozen=True)
class Asked:
    scope: str | None
    text: str
    answer: str | None = None


@dataclass(frozen=True)
class Life:
    name: str
    facts: list[Fact]
    questions: list[Asked]

    @property
    def english(self):
        return self.name.split("-")[0] == "en"

    def replaced_by(self, id):
        """The ids of every fact that this one made untrue, directly or through others."""
        old = next((fact.replaces for fact in self.facts if fact.id == id), None)
        return [old, *self.replaced_by(old)] if old else []


def lives(folder=LIVES):
    """One for each file, whose name starts with its language's code."""
    found = []
    for path in sorted(folder.glob("*.txt")):
        life = Life(path.stem, [], [])
        for kind, *fields in _rows(path.resolve()):
            if kind == "M":
                life.facts.append(Fact(*fields[:4], *(field.split()[-1] for field in fields[4:])))
            elif kind in ("Q", "U"):
                life.questions.append(Asked(None if fields[0] == "-" else fields[0], *fields[1:]))
        found.append(life)
    return found


def subjects():
    """Each subject's statements, in which `+` marks a change. A name with `*` has many values at once."""
    return {name: statements for name, *statements in _rows("subjects.txt")}


def locomo(path):
    """One memory for each turn and one scope for each conversation; questions of categories 1 to 4."""
    notes, questions = [], []
    for sample in json.loads(Path(path).read_bytes()):
        scope = f"conversations/{sample['sample_id']}"
        turns = dict(_turns(sample["conversation"], scope))
        notes += turns.values()
        for asked in sample["qa"]:
            named = dict.fromkeys(re.findall(r"D\d+:\d+", " ".join(asked.get("evidence", []))))
            evidence = tuple(turns[name] for name in named if name in turns)
            if evidence and asked["category"] <= 4:
                questions.append(Question(asked["question"], scope, evidence))
    return Dataset(notes, questions)


def everyday_notes():
    notes, questions = [], []
    for day, content, question in _rows("notes.txt"):
        notes.append(Note(content, "notes", datetime.fromisoformat(f"{day}T12:00Z")))
        if question:
            questions.append(Question(question, "notes", (notes[-1],)))
    return Dataset(notes, questions)


def translated_notes():
    """The same English notes, with questions in Turkish and Chinese."""
    english = everyday_notes()
    asked = {question.text: question for question in english.questions}
    rows = _rows("translations.txt")
    return Dataset(english.notes, [replace(asked[row[0]], text=text) for row in rows for text in row[1:]])


def recombined(notes, count, seed):
    """Distinct notes, each made of sentences from two real ones, in 200 scopes and over two years.

    Words stay as frequent as in the source, so a query matches the same share of a store of any size.
    """
    chance = random.Random(seed)
    parts = [note.content.partition(": ") for note in notes]
    speakers = sorted({speaker for speaker, _, _ in parts})
    sentences = [one for _, _, text in parts for one in re.split(r"(?<=[.!?])\s+", text) if len(one) > 30]
    texts = {}
    while len(texts) < count:
        texts[f"{chance.choice(speakers)}: {' '.join(chance.sample(sentences, 2))}".strip()] = None
    start = datetime(2022, 1, 1, tzinfo=UTC)
    return [
        Note(text, f"topics/{number % 200}", start + timedelta(days=730 * number / count))
        for number, text in enumerate(texts)
    ]


def export(notes, path):
    """Write a file for `import`."""
    path.write_text("".join(json.dumps(note.arguments()) + "\n" for note in notes), encoding="utf-8")
    return path


def _rows(name):
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return [[part.strip() for part in line.split("|")] for line in lines if not line.startswith("#")]


def _turns(conversation, scope):
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            when = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(
                tzinfo=UTC
            )
            for turn in turns:
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                yield turn["dia_id"], Note(f"{turn['speaker']}: {turn['text']}{image}", scope, when)
