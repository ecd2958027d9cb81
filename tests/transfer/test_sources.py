import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from gateway.domain.errors import Invalid
from gateway.learning.guides.records import Manual, TrackRecord
from gateway.transfer.dates import DateOrder
from gateway.transfer.sources import ReadOptions, read_source
from tests.support.lemma import lemma_database

DAY = datetime(2025, 3, 14, tzinfo=UTC)
CLEAN = {"content": "Çay, not 咖啡.", "type": "preference", "tags": ["a", "b"], "created": "2025-03-14"}


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        if not isinstance(data, str | bytes):
            data = json.dumps(data, indent=2) if name.endswith(".json") else "\n".join(map(json.dumps, data))
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_source(tmp_path / name)

    return read


def texts(bundle):
    return [entry.draft.content for entry in bundle.entries]


def links(bundle):
    return {(one.source, one.type, one.target) for one in bundle.relations}


class TestJsonLines:
    line = json.dumps(CLEAN, ensure_ascii=False) + "\n"

    @pytest.mark.parametrize(
        "saved",
        [
            line.encode("utf-8-sig"),
            line.encode("utf-16"),
            line.encode("utf-16-be"),
            f"\r\n\r\n{line}\n  \n".replace("\n", "\r\n"),
            f"# my memories\n{line}",
            f"[{line}]",
            f"```json\n{line}```\n",
            json.dumps(CLEAN, indent=2),
            json.dumps({key.upper(): value for key, value in CLEAN.items()}),
            json.dumps(
                CLEAN | {"type": " Preference", "title": None, "scope": "", "created": "14 March 2025"}
            ),
            *(
                json.dumps(CLEAN | {"tags": tags})
                for tags in ("a, b", "#a #b", '["a", "b"]', "[a, b]", "a;b")
            ),
        ],
    )
    def test_reads_the_same_however_it_was_saved(self, read, saved):
        (clean,), bundle = read("clean.jsonl", self.line).entries, read("saved.jsonl", saved)
        assert [(one.draft, one.created) for one in bundle.entries] == [(clean.draft, DAY)]
        assert not bundle.problems

    @pytest.mark.parametrize(
        ("line", "cause"),
        [
            ('{"content": "cut sh', "not valid JSON"),
            ('{"content": ', "not valid JSON"),
            ("plain words", "not valid JSON"),
            ("[1, 2]", "not an object"),
            ('{"title": "x"}', "content is missing"),
            ('{"content": ["x"]}', "must be text"),
            ('{"content": "x", "Content": "y"}', "given twice"),
            ('{"content": "x", "type": "idea"}', "type must be one of"),
            ('{"content": "x", "created": "01/02/2025"}', "day first or month first"),
            ('{"content": "x", "confidence": NaN}', "number from 0 to 1"),
            ('{"content": "x", "uses": ' + "9" * 5000 + "}", "too long"),
            ('{"content": "x", "deep": ' + "[" * 40 + "]" * 40 + "}", "limit of 32"),
            pytest.param('{"content": ' + "[" * 100_000, "limit of 32", id="very deep"),
            ('{"record": "token"}', "record must be one of"),
        ],
    )
    def test_names_a_bad_record_and_reads_the_rest(self, read, line, cause):
        bundle = read("m.jsonl", f'{{"content": "one"}}\n\n{line}\n{{"content": "two\u2028halves"}}\n')
        assert texts(bundle) == ["one", "two\u2028halves"]
        assert [(one.where, cause in one.cause) for one in bundle.problems] == [("m.jsonl, line 3", True)]

    def test_is_recognised_though_its_first_line_is_damaged(self, read):
        assert texts(read("m.jsonl", 'tent": "x"}\n{"content": "one"}')) == ["one"]

    def test_keeps_unknown_keys_as_metadata(self, read):
        (entry,) = read("m.jsonl", [{"content": "x", "mood": "calm", "metadata": {"n": 1, "l": [1]}}]).entries
        assert entry.draft.metadata == {"n": 1, "l": "[1]", "mood": "calm"}

    def test_from_a_newer_release_imports_nothing(self, read):
        with pytest.raises(Invalid, match="newer release"):
            read("m.jsonl", [{"format": "memory-gateway", "version": 2}, {"content": "x"}])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.json", '{"name": "package", "version": "1.0"}'),
        ("a.txt", "<!doctype html>\n<p>Hello</p>"),
        ("a.txt", "name,age\nAda,36\n"),
        ("accounts", "ada:x:1:1::/home/ada:/bin/sh\n"),
        ("a.py", "import os\n"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("a", b"\x7fELF\x02\x01\x01" + bytes(range(9))),
    ],
)
def test_a_file_in_no_known_format_gives_nothing(read, name, data):
    with pytest.raises(Invalid, match="no known format"):
        read(name, data)


def test_a_missing_path_and_a_damaged_database_are_named(read, tmp_path):
    with pytest.raises(Invalid, match="does not exist"):
        read_source(tmp_path / "nowhere")
    with pytest.raises(Invalid, match="cannot be read"):
        read("a.db", b"SQLite format 3\0" + b"x" * 200)


class TestLists:
    @pytest.mark.parametrize(
        "text",
        [
            "Lives in Oslo.\nHas 2 cats.\n",
            "Lives in Oslo.\n\n\nHas 2 cats.",
            "- Lives in Oslo.\n* Has 2 cats.",
            "Saved memories\n• Lives in Oslo.\n•\tHas 2 cats.",
            "# About me\n\n1. Lives in\n   Oslo.\n2) Has 2 cats.\n---\n",
            "Here is what I know:\n```\n[unknown] - Lives in Oslo.\n[2025-03-14] - Has 2 cats.\n```",
        ],
    )
    @pytest.mark.parametrize("name", ["list.txt", "list.md"])
    def test_give_a_memory_an_item(self, read, name, text):
        assert texts(read(name, text)) == ["Lives in Oslo.", "Has 2 cats."]

    def test_keep_dates_headings_and_nested_items(self, read):
        first, second = read(
            "l.txt", "**Work**\n1. [2025-03-14]. Uses:\n   - vim\n2. [RFC 9110] is handy"
        ).entries
        assert (first.draft.content, first.created) == ("Uses:\n   - vim", DAY)
        assert (second.draft.content, second.draft.metadata) == ("[RFC 9110] is handy", {"section": "Work"})

    def test_are_not_made_of_a_lone_note(self, read):
        assert texts(read("Plan.md", "# Plan\n\nFirst this.\n\nThen that.")) == [
            "# Plan\n\nFirst this.\n\nThen that."
        ]


class TestLemma:
    def test_database(self, tmp_path):
        bundle = read_source(lemma_database(tmp_path / "lemma.db"))
        old, new, care, guide, deprecated, lesson = bundle.entries
        assert (old.draft.scope, old.draft.tags, old.confidence, old.uses) == (
            "projects/Kite",
            ("build",),
            0.4,
            2,
        )
        assert old.created == datetime(2025, 1, 2, 3, 4, 5, tzinfo=UTC) and not old.draft.metadata
        assert (new.draft.type, new.draft.metadata) == ("pattern", {"description": "The build tool"})
        assert (care.draft.scope, deprecated.status, lesson.draft.type) == (None, "superseded", "lesson")
        assert links(bundle) == {
            ("2", "supersedes", "1"),
            ("3", "supports", "2"),
            (guide.key, "references", "2"),
        }
        assert Manual.parse(guide.draft.content) == Manual(
            "How to release.\n\nTag, then push.",
            ("Release early in the week.",),
            ("Stale caches",),
            ("Skipping tests",),
        )
        assert (guide.outcomes, guide.draft.tags) == (TrackRecord(3, 0, 1), ("git",))
        (session,) = bundle.sessions
        assert [(one.approach, one.reason) for one in session.attempts] == [
            ("Restart it", "It came back"),
            ("Read the log", None),
        ]
        assert [path.name for path in tmp_path.iterdir()] == ["lemma.db"]

    @pytest.mark.parametrize("with_index", [True, False])
    def test_database_in_use_is_read_with_its_log_and_left_as_it_was(self, tmp_path, with_index):
        (copy := tmp_path / "copy").mkdir()
        with closing(sqlite3.connect(lemma_database(tmp_path / "lemma.db"), isolation_level=None)) as live:
            live.execute("INSERT INTO memories (fragment) VALUES ('Only in the log.')")
            files = {path.name: path.read_bytes() for path in tmp_path.glob("lemma.db*")}
        if not with_index:
            del files["lemma.db-shm"]
        for name, data in files.items():
            (copy / name).write_bytes(data)
        assert "Only in the log." in texts(read_source(copy))
        assert {path.name: path.read_bytes() for path in copy.iterdir()} == files

    def test_older_files_are_read_together_from_their_folder(self, read, tmp_path):
        first = {"id": "m1", "title": "T", "fragment": "One.", "project": "kite", "created": "2025-03-14"}
        second = {"id": "m2", "fragment": "Two.", "relations": [{"id": "m1", "type": "supersedes"}]}
        read("memory.jsonl", [first, second])
        read("skills.jsonl", [{"id": "s1", "skill": "tea", "description": "Steep.", "learnings": ["Wait."]}])
        bundle = read_source(tmp_path)
        assert texts(bundle) == ["One.", "Two.", "Steep.\n\n## Learnings\n- Wait."]
        assert bundle.entries[0].created == DAY and links(bundle) == {("m2", "supersedes", "m1")}


class TestMemora:
    metadata = '{"title": "T", "type": "todo", "project": "kite", "status": "closed", "priority": "high"}'

    def test_export(self, read):
        record = {
            "id": 1,
            "content": "One.",
            "metadata": json.loads(self.metadata),
            "created_at": "2025-03-14",
        }
        (entry,) = read("export.json", {"count": 1, "memories": [record]}).entries
        assert (entry.draft.title, entry.draft.type, entry.draft.scope) == ("T", "todo", "projects/kite")
        assert (entry.draft.metadata, entry.created) == ({"status": "closed", "priority": "high"}, DAY)

    def test_export_names_the_line_of_a_broken_record(self, read):
        records = [{"id": n, "content": f"No. {n}", "created_at": "2025-03-14"} for n in (1, 2, 3)]
        text = json.dumps({"count": 3, "memories": records}, indent=2).replace('"No. 2"', "No. 2")
        bundle = read("export.json", text)
        assert texts(bundle) == ["No. 1", "No. 3"]
        assert [one.where for one in bundle.problems] == ["export.json, line 9"]

    def test_database_gives_the_links_that_someone_made(self, tmp_path):
        edges = [(1, 1.0, "referenced_by"), (1, 0.4, "related_to"), (9, 1.0, "extends")]
        related = json.dumps([dict(zip(("id", "score", "edge_type"), edge, strict=True)) for edge in edges])
        with closing(sqlite3.connect(tmp_path / "m.db", isolation_level=None)) as database:
            database.execute("CREATE TABLE memories (id, content, metadata, tags, created_at)")
            database.execute("CREATE TABLE memories_crossrefs (memory_id, related)")
            rows = [(1, "One.", self.metadata, '["a"]'), (2, "Two.", None, None), (3, "Three.", "{", None)]
            database.executemany("INSERT INTO memories VALUES (?, ?, ?, ?, '2025-03-14 00:00:00')", rows)
            database.execute("INSERT INTO memories_crossrefs VALUES (1, NULL), (2, ?)", [related])
        bundle = read_source(tmp_path / "m.db")
        assert (texts(bundle), links(bundle)) == (["One.", "Two."], {("1", "references", "2")})
        assert [one.where for one in bundle.problems] == ["m.db, memories row 3"]


def test_mcp_memory_service_export(read):
    new = {"content": "New.", "content_hash": "b", "tags": ["project:kite"], "memory_type": "decision"}
    old = {
        "content": "Old.",
        "content_hash": "a",
        "created_at": DAY.timestamp(),
        "memory_type": "observation",
    }
    bundle = read(
        "e.json", {"export_metadata": {}, "memories": [new, old | {"metadata": {"superseded_by": "b"}}]}
    )
    old, new = bundle.entries
    assert (old.draft.type, old.status, old.created) == ("fact", "superseded", DAY)
    assert (new.draft.type, new.draft.scope) == ("decision", "projects/kite")
    assert links(bundle) == {("b", "supersedes", "a")}


def test_server_memory_graph(read):
    def entity(name, type, *observations):
        return {"type": "entity", "name": name, "entityType": type, "observations": observations}

    def relation(source, verb, target):
        return {"type": "relation", "from": source, "to": target, "relationType": verb}

    records = [
        entity("Ada", "person", "Likes tea.", "Cycles."),
        entity("Kite", "project"),
        entity("Mill", "org"),
    ]
    records += [relation("Ada", "belongs_to", "Kite"), relation("Ada", "works_at", "Mill")]
    bundle = read("memory.json", "\n".join(map(json.dumps, [*records, relation("Ada", "knows", "Bo")])))
    ada, kite, _ = (entry.draft for entry in bundle.entries)
    assert (ada.title, ada.content, ada.scope) == ("Ada", "Likes tea.\nCycles.", "projects/Kite")
    assert ada.metadata == {"original_type": "person", "relations": "works_at Mill; knows Bo"}
    assert (kite.type, links(bundle), bundle.problems) == ("project", {("Ada", "related_to", "Mill")}, [])


class TestMarkdown:
    @pytest.fixture
    def folder(self, tmp_path):
        def folder(files):
            for name, text in files.items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text, encoding="utf-8")
            return read_source(tmp_path)

        return folder

    def test_follows_lil_memorys_rules_on_which_files_count(self, folder):
        names = ("root.md", "a/b/deep.MD", "inbox/new.md", ".obsidian/x.md", "imports/claude/c.md", "a/x.txt")
        bundle = folder(dict.fromkeys([*names, ".lil-memory/trash/a/gone.md"], "Text."))
        assert {(one.draft.title, one.draft.scope, one.status) for one in bundle.entries} == {
            ("root", "global", None),
            ("deep", "a/b", None),
            ("new", "inbox", "pending"),
            ("gone", "a", "trashed"),
        }

    def test_takes_links_from_front_matter_and_text_but_not_from_code(self, folder):
        body = "See [[b#Part|this]] and `[[c]]` and [[nowhere]].\n- implements [[x/c]]\n```\n[[d]]\n```"
        files = {"x/a.md": f"---\nsupersedes: [[The D]]\n---\n{body}", "x/d.md": "---\ntitle: The D\n---\nD"}
        bundle = folder(files | dict.fromkeys(["b.md", "x/b.md", "x/c.md"], "Text."))
        assert links(bundle) == {
            ("x/a.md", "supersedes", "x/d.md"),
            ("x/a.md", "references", "x/b.md"),
            ("x/a.md", "implements", "x/c.md"),
        }

    def test_names_a_broken_file_among_good_ones(self, folder, tmp_path):
        os.mkfifo(tmp_path / "pipe.md")
        bundle = folder(
            {"good.md": "Fine.", "bad.md": "---\ntype: fact\ntitle: a: b\n---\nx", "empty.md": ""}
        )
        assert texts(bundle) == ["x", "Fine."] and [one.where for one in bundle.warnings] == [
            "bad.md, line 3"
        ]


MEM0 = [
    {"id": "a1", "memory": "Likes rye bread", "created_at": "2025-03-13T16:00:00-08:00", "user_id": "u"},
    {"id": "a2", "memory": "Has a bicycle", "metadata": None, "categories": ["sport"]},
]


@pytest.mark.parametrize(
    ("name", "data"), [("a.json", {"results": MEM0, "relations": []}), ("a.json", MEM0), ("a.jsonl", MEM0)]
)
def test_mem0_in_each_shape(read, name, data):
    bundle = read(name, data)
    first, second = bundle.entries
    assert (bundle.format, bundle.problems, second.draft.tags) == ("mem0", [], ("sport",))
    assert (first.draft.content, first.draft.type, first.created) == ("Likes rye bread", "preference", DAY)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("order", [1, -1])
def test_a_graph_as_one_object_with_observations_as_objects(read, indent, order):
    observations = [{"text": "Uses MVVM", "timestamp": "2025-04-01"}, "Ships weekly"]
    entities = [
        {"name": "App", "entityType": "component", "observations": observations, "createdAt": "2025-03-14"},
        {"name": "Core", "entityType": "component", "observations": []},
    ]
    graph = [
        ("entities", entities),
        ("relations", [{"from": "App", "to": "Core", "relationType": "extends"}]),
    ]
    bundle = read("a.json", json.dumps(dict(graph[::order]), indent=indent))
    assert (texts(bundle), bundle.entries[0].created) == (["Uses MVVM\nShips weekly", "Core"], DAY)
    assert links(bundle) == {("App", "extends", "Core")} and not bundle.problems


class TestCsv:
    @pytest.mark.parametrize(
        "data",
        [
            'text,date,tags\n"Tea, not\ncoffee.",2025-03-14,"a, b"\n',
            '```csv\ntext,date,tags\n"Tea, not\ncoffee.",2025-03-14,"a, b"\nTotal,,1\n```\n',
            'sep=;\r\nText;Date;Tags\r\n"Tea, not\r\ncoffee.";14.03.2025;a, b\r\n;;\r\n',
            'My notes\n\nTAGS\tMemory\tCreated At\n\na, b\t"Tea, not\ncoffee."\t3/14/2025\n',
            'Notes,,\n,,\ntext, date, tags,\n"Tea, not\ncoffee.", 14 March 2025, "a, b",\ntext, date, tags,\n',
        ],
    )
    def test_reads_the_same_however_it_was_saved(self, read, data):
        bundle = read("a.csv", data)
        [entry] = bundle.entries
        assert (entry.draft.content, entry.draft.tags, entry.created) == (
            "Tea, not\ncoffee.",
            ("a", "b"),
            DAY,
        )
        assert not bundle.problems and not entry.draft.metadata

    def test_a_bad_row_costs_only_itself(self, read):
        bundle = read("a.csv", 'text,date\nOne,\nTwo, three,2025-03-14\nFour,03/04/2025\n"Five"x,\nSix,\n')
        assert texts(bundle) == ["One", "Six"]
        assert [one.where[-1] for one in bundle.problems] == ["3", "4", "5"]

    def test_a_file_with_no_text_column_is_refused(self, read):
        with pytest.raises(Invalid, match="no text column"):
            read("a.csv", "name,age\nAda,36\n")

    @pytest.mark.parametrize(("order", "day"), [("day-first", "2025-04-03"), ("month-first", "2025-03-04")])
    @pytest.mark.parametrize("date", ["03/04/2025", "3.4.25"])
    def test_the_order_of_a_date_can_be_given(self, tmp_path, order, day, date):
        (tmp_path / "a.csv").write_text(f"text,date\nOne,{date}\n")
        [entry] = read_source(tmp_path / "a.csv", ReadOptions(date_order=DateOrder(order))).entries
        assert str(entry.created.date()) == day
