"""Rules files and lists keep their meaning, and can be imported again after an edit."""

import pytest

from gateway.domain.records import Draft, Status, new_id
from gateway.transfer.bundle import Bundle, Entry
from gateway.transfer.sources import ReadOptions, read_source
from tests.support.vault import stored

RULES = """# CLAUDE.md

The staging server listens on
port 8000.

## Never do this

- Commit directly to main
- Edit released migrations
  - not even a comment

### In tests

Do not use any of the following.

1. Sleeps

## Release

Run:

```sh
make dist
```
"""


@pytest.fixture
def imported(services, owner, tmp_path):
    def imported(text, name="CLAUDE.md", project="projects/heron", **options):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        bundle = read_source(path, ReadOptions(project=project))
        return services.importer.run(owner, bundle, path=path, **options)

    return imported


@pytest.fixture
def texts(services, owner):
    return lambda *statuses: [memory.content for memory in stored(services, owner, *statuses)]


def test_a_rule_keeps_its_headings_and_belongs_to_its_repository(imported, texts, services, owner):
    imported(RULES.replace("## Never", "##\xa0Never"))
    assert texts() == [
        "The staging server listens on\nport 8000.",
        "Never do this: Commit directly to main",
        "Never do this: Edit released migrations\n  - not even a comment",
        "Never do this > In tests > Do not use any of the following: Sleeps",
        "Release: Run:\n```sh\nmake dist\n```",
    ]
    assert {memory.scope for memory in stored(services, owner)} == {"projects/heron"}


def test_a_cursor_rule_says_which_files_it_is_for(imported, texts):
    imported("---\ndescription: API\nglobs: *.ts,*.tsx\n---\n- Use zod\n", ".cursor/rules/api.mdc")
    assert texts() == ["In *.ts,*.tsx: Use zod"]


def test_a_list_keeps_the_headings_that_carry_meaning_and_tells_preferences(imported, services, owner):
    imported(
        "Saved memories\n- Has a dog\n- Prefers tabs over spaces\n\nNicht essen:\n- Nüsse\n", "saved.txt"
    )
    assert [(memory.content, memory.type, memory.scope) for memory in stored(services, owner)] == [
        ("Has a dog", "fact", "global"),
        ("Prefers tabs over spaces", "preference", "global"),
        ("Nicht essen: Nüsse", "fact", "global"),
    ]


def test_importing_again_mends_what_the_first_release_stored(imported, texts, services, owner):
    section = {"section": "Never do this"}
    old = [Entry(draft=Draft(content=text, metadata=section)) for text in ("Commit to main", "Skip review")]
    services.importer.run(owner, Bundle("list", old))
    services.memories.forget(owner, stored(services, owner)[1].id)
    rules = "## Never do this\n- Commit to main\n- Skip review\n"

    assert imported(rules).replaced == 1
    assert (texts(), texts(Status.SUPERSEDED)) == (["Never do this: Commit to main"], ["Commit to main"])
    assert imported(rules).added == 0


def test_following_replaces_what_was_reworded_and_forgets_what_was_removed(imported, texts):
    imported("- Staging is on port 8000\n- Use pnpm\n- Lint before pushing\n")
    edited = "- Staging is on port 9000\n- Use pnpm\n"
    assert "--follow" in imported(edited, dry_run=True).notes[0]
    report = imported(edited, follow=True)
    assert (report.replaced, report.forgotten) == (1, 1)
    assert texts() == ["Use pnpm", "Staging is on port 9000"]
    assert (texts(Status.SUPERSEDED), texts(Status.TRASHED)) == (
        ["Staging is on port 8000"],
        ["Lint before pushing"],
    )

    imported(edited.replace("9000", "8000"), follow=True)
    assert texts() == ["Use pnpm", "Staging is on port 8000"]


def test_following_can_start_after_the_edited_file_was_imported(imported, texts):
    imported("- Staging is on port 8000\n")
    imported("- Staging is on port 9000\n")
    imported("- Staging is on port 9000\n", follow=True)
    assert texts() == ["Staging is on port 9000"]


def test_following_spares_what_another_file_holds_and_stops_at_an_unreadable_record(imported, texts):
    imported("- Use pnpm\n- Lint first\n")
    imported("- Use pnpm\n", "AGENTS.md")
    assert imported("- [03/04/2025] Lint first\n", follow=True).problems
    assert texts() == ["Use pnpm", "Lint first"]
    imported("- Test first thing in the morning\n", follow=True)
    assert texts() == ["Use pnpm", "Test first thing in the morning"]


def test_an_old_export_does_not_bring_back_what_was_purged(imported, texts, services, owner):
    id = services.memories.remember(owner, Draft(content="A diagnosis.")).memory.id
    services.purger.purge(owner, [id], trash=False, clean_replica=False)
    report = imported(f'{{"id": "{id}", "content": "A diagnosis."}}', "old.jsonl")
    assert "purged" in report.problems[0].cause and texts(*Status) == []


def test_a_record_with_an_id_returns_when_its_edit_is_taken_back(imported, texts):
    id = new_id()
    for port in (8000, 9000, 8000, 8000):
        imported(f'{{"id": "{id}", "content": "Staging is on port {port}"}}', "notes.jsonl", follow=True)
        assert texts() == [f"Staging is on port {port}"]
    assert len(texts(*Status)) == 3


def test_following_spares_a_memory_that_a_client_wrote_before_the_file_said_it(
    imported, texts, services, principal
):
    services.memories.remember(principal(), Draft(content="Staging is on port 8000", scope="projects/heron"))
    assert imported("- Staging is on port 8000\n- Lint first\n").present == 1
    imported("- Lint first\n", follow=True)
    assert texts() == ["Staging is on port 8000", "Lint first"]


def test_a_rule_that_was_mended_for_one_repository_is_still_imported_for_another(imported, services, owner):
    old = Entry(draft=Draft(content="Commit to main", metadata={"section": "Never do this"}))
    services.importer.run(owner, Bundle("list", [old]))
    rules = "## Never do this\n- Commit to main\n"
    assert imported(rules).replaced == 1
    assert imported(rules, "egret/CLAUDE.md", project="projects/egret").added == 1
    assert [memory.scope for memory in stored(services, owner)] == ["projects/heron", "projects/egret"]
