import json

import pytest

from gateway.app import open_services
from gateway.domain.errors import Denied
from gateway.domain.records import Draft, LinkType, MemoryType, Status
from gateway.memories.editing import Edit
from gateway.settings import Settings
from gateway.transfer import jsonl
from gateway.transfer.sources import read_source
from gateway.vault.sync import Sync
from tests.support.lemma import lemma_database
from tests.support.secrets import github_token
from tests.support.vault import stored


@pytest.fixture
def run(services, owner, tmp_path):
    def run(*records, person=owner, **options):
        path = tmp_path / "in.jsonl"
        path.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
        return services.importer.run(person, read_source(path), **options)

    return run


@pytest.fixture
def other(tmp_path):
    """An empty SQLite store."""
    settings = Settings(home=tmp_path / "other", embedding_model=None)
    with open_services(settings, notify=lambda line: None) as services:
        yield services


def exported(services, person=None):
    return "".join(jsonl.write(services.exporter.bundle(person or services.clients.person())))


def load(services, text, tmp_path, person=None):
    (tmp_path / "export.jsonl").write_text(text, encoding="utf-8")
    report = services.importer.run(
        person or services.clients.person(), read_source(tmp_path / "export.jsonl")
    )
    assert not report.problems
    return report


@pytest.fixture
def lived_in(services, owner, principal, call, clock):
    """A store with one of everything."""
    laptop, intern, memories = principal("laptop"), principal("intern", review=True), services.memories

    def remember(content, by=laptop, **fields):
        clock.advance(seconds=1.5)
        return memories.remember(by, Draft(content=content, **fields)).memory

    first = remember(
        "Port 8080.", scope="projects/heron", tags=("Infra", "中文"), metadata={"n": 1, "on": True}
    )
    second = memories.update(laptop, first.id, Edit(content="Port 9090.")).memory
    clock.advance(days=1)
    back = memories.update(laptop, second.id, Edit(content="Port 8080.")).memory
    parts = [remember(text).id for text in ("Likes tea.", "Likes scones.")]
    merged = memories.merge(laptop, parts, Edit(content="Likes tea and scones.")).memory
    odd = remember(
        "  Two\u2028lines,\n\tspaced \n", title="Odd: one", occurred_at=first.created, metadata={"x": ""}
    )
    services.links.relate(laptop, odd.id, back.id, LinkType.SUPPORTS)
    services.links.relate(laptop, odd.id, merged.id, LinkType.CONTRADICTS)
    services.curation.pin(owner, merged.id)
    memories.forget(
        laptop, memories.update(laptop, remember("Gone.").id, Edit(content="Long gone.")).memory.id
    )
    memories.update(intern, back.id, Edit(content="Port 7070."))
    services.curation.reject(owner, remember("Rejected.", by=intern).id)
    remember("Buy milk.", type=MemoryType.TODO, metadata={"status": "closed"})
    for client, tool, arguments in (
        (laptop, "feedback", {"id": back.id, "helpful": True}),
        (laptop, "session_start", {"task": "Fix the build", "scope": "projects/heron"}),
        (laptop, "session_attempt", {"approach": "Restart", "outcome": "rejected", "reason": "No change"}),
        (laptop, "guide_practice", {"guide": "builds", "outcome": "success", "learnings": ["Clean first."]}),
        (laptop, "session_end", {"outcome": "success", "lessons": ["Read the log."]}),
        (intern, "session_start", {"task": "Still open"}),
    ):
        assert not call(client, tool, **arguments).failed
    services.usage.flush()


@pytest.mark.usefixtures("lived_in")
class TestAnExport:
    def test_imported_into_an_empty_store_exports_the_same(self, services, other, tmp_path):
        text = exported(services)
        load(other, text, tmp_path)
        assert exported(other) == text
        for part in (
            '"outcomes"',
            '"proposes"',
            '"rejected"',
            '"pinned"',
            '"unreviewed"',
            '"attempts"',
            '"at"',
        ):
            assert part in text
        assert "mgw_" not in text and len(text.splitlines()) == text.count("\n")

    def test_adds_nothing_to_the_store_that_it_came_from(self, services, tmp_path):
        text = exported(services)
        report = load(services, text, tmp_path)
        assert (report.added, report.links, report.sessions, exported(services)) == (0, 0, 0, text)

    def test_can_be_given_to_another_user_of_the_same_store(self, services, stranger, tmp_path):
        text = exported(services)
        assert exported(services, stranger).count("\n") == 1
        assert [bool(load(services, text, tmp_path, stranger).added) for _ in range(2)] == [True, False]
        assert exported(services) == text and exported(services, stranger).count("\n") == text.count("\n")

    def test_as_a_vault_imports_with_its_history_links_and_trash(self, services, owner, other, tmp_path):
        def outline(store):
            bundle = store.exporter.bundle(store.clients.person())
            current = {entry.id for entry in bundle.entries if entry.status is Status.ACTIVE}
            return {
                (
                    *(one.id, one.status, one.source, one.pinned, one.created.replace(microsecond=0)),
                    *(
                        one.draft.content.strip(),
                        one.draft.scope,
                        one.draft.type,
                        one.draft.title,
                        one.draft.tags,
                    ),
                )
                for one in bundle.entries
            }, {
                (one.source, one.type, one.target)
                for one in bundle.relations
                if one.type is LinkType.SUPERSEDES
                or (not one.automatic and {one.source, one.target} <= current)
            }

        assert not Sync(tmp_path / "vault", services.vault.of(owner)).export().problems
        assert not other.importer.run(other.clients.person(), read_source(tmp_path / "vault")).problems
        assert outline(other) == outline(services)


def test_an_export_from_sqlite_is_the_same_after_a_stay_on_either_engine(services, other, tmp_path):
    other.importer.run(other.clients.person(), read_source(lemma_database(tmp_path / "lemma.db")))
    load(services, exported(other), tmp_path)
    assert exported(services) == exported(other)


def test_a_peers_records_are_added_once_and_a_dry_run_foretells_it(services, owner, tmp_path):
    bundle = read_source(lemma_database(tmp_path / "lemma.db"))
    counts = []
    for dry_run in (True, False, True, False):
        report = services.importer.run(owner, bundle, dry_run=dry_run)
        counts.append((report.added, report.present, report.links, report.sessions))
    assert counts == [(6, 0, 3, 1), (6, 0, 3, 1), (0, 6, 0, 0), (0, 6, 0, 0)]
    assert [one.title for one in stored(services, owner, Status.SUPERSEDED)] == ["Old", "ftp"]


def test_what_was_imported_is_found_by_keyword(run, call, owner):
    run({"content": "The kestrel nests here."})
    assert "kestrel nests" in call(owner, "recall", query="kestrel", mode="keyword").text


def test_what_was_updated_or_forgotten_since_does_not_come_back(run, services, owner):
    records = ({"content": "One."}, {"content": "Two."})
    run(*records)
    one, two = stored(services, owner)
    services.memories.update(owner, one.id, Edit(content="Uno."))
    services.memories.forget(owner, two.id)
    assert run(*records).added == 0 and [memory.content for memory in stored(services, owner)] == ["Uno."]


@pytest.mark.parametrize("dry_run", [True, False])
def test_only_true_duplicates_are_dropped(run, dry_run):
    same = [{"content": "Took the pill."}, {"content": "took the  pill", "tags": ["health"]}]
    others = [{"created": "2025-01-01"}, {"created": "2025-01-02"}, {"scope": "b"}, {"metadata": {"dose": 2}}]
    report = run(*same, *({"content": "Took the pill."} | other for other in others), dry_run=dry_run)
    assert (report.added, report.present) == (5, 1)


def test_one_id_on_two_texts_keeps_both(run, services, owner):
    records = [{"id": "01J9XK3M7Q2R8S5T6V7W8X9Y0Z", "content": text} for text in ("One.", "Two.")]
    assert [run(*records).added, run(*records).added] == [2, 0]


def test_a_change_that_was_taken_back_keeps_all_three_versions(run, services, owner):
    records = [{"id": key, "content": text} for key, text in zip("abc", ("On.", "Off.", "On."), strict=True)]
    records += [{"record": "link", "from": new, "type": "supersedes", "to": old} for old, new in ("ab", "bc")]
    assert [run(*records).added, run(*records).added] == [3, 0]
    assert [one.status for one in stored(services, owner, *Status)] == ["superseded", "superseded", "active"]


def test_bad_records_are_named_and_the_rest_are_imported(run, services, owner):
    report = run(
        {"id": "a", "content": "One."},
        {"id": "b", "content": "Two."},
        {"content": "x" * 300_000},
        {"content": "Three.", "scope": "../.."},
        {"record": "link", "from": "a", "type": "supersedes", "to": "b"},
        {"record": "link", "from": "b", "type": "supersedes", "to": "a"},
        {"record": "link", "from": "a", "to": "nobody"},
    )
    assert [one.where[-1] for one in report.problems] == ["3", "4", "6", "7"]
    assert [one.content for one in stored(services, owner)] == ["One."]


def test_every_field_is_redacted(run, services):
    secret = github_token()
    fields = dict.fromkeys(("content", "title", "scope", "tags", "source", "extra"), secret)
    attempt = {"approach": secret, "reason": secret, "outcome": "rejected"}
    session = {"record": "session", "started": "2025-01-01", "attempts": [attempt]}
    records = (fields, session | dict.fromkeys(("task", "scope", "source"), secret))
    report = run(*records)
    assert report.redacted.total() == 11 and secret[4:].lower() not in exported(services).lower()
    assert (run(*records).added, run(*records).sessions) == (0, 0)


def test_a_scope_takes_everything_under_it(run, services, owner):
    run({"content": "A."}, {"content": "B.", "scope": "x"}, {"content": "C.", "scope": "old/y"}, scope="Old")
    assert [one.scope for one in stored(services, owner)] == ["old", "old/x", "old/y"]


def test_an_import_commits_in_turns_and_can_be_interrupted_and_repeated(run, services, owner):
    records = [{"content": f"Fact {number}."} for number in range(250)]

    def interrupt(done, total):
        services.memories.remember(owner, Draft(content="Written between two turns."))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(*records, progress=interrupt)
    kept = len(stored(services, owner)) - 1
    assert 0 < kept < 250 and run(*records).added == 250 - kept


def test_a_client_can_neither_import_nor_export(run, services, principal):
    with pytest.raises(Denied):
        run({"content": "x"}, person=principal())
    with pytest.raises(Denied):
        services.exporter.bundle(principal())


def test_valid_until_includes_its_day_and_survives_an_export(services, owner, run, other, tmp_path):
    run({"content": "In Porto.", "valid_until": "11 October 2026"})
    load(other, exported(services), tmp_path)
    [memory] = stored(other, other.clients.person())
    assert (f"{memory.valid_until:%F %R}", memory.metadata) == ("2026-10-11 23:59", {})
