"""A vault as people keep one: templates, ignored folders, notes of properties alone and loose YAML."""

import pytest

from gateway.domain.records import Status
from gateway.domain.zones import in_zone, zone
from gateway.transfer.dates import DateOrder
from gateway.transfer.sources import read_source
from gateway.vault.sync import Sync

FILM = '---\ndirector:\n  - "[[Agnès Varda]]"\naliases: [Sans toit ni loi]\nyear: 1985\n---\n\n'
LOOSE = "---\ntitle: Runbook: restoring the cache\npeople: [[A]], [[B]]\ntags: [ops]\n---\nFlush it first.\n"


def with_options(vault, **options):
    return Sync(vault.root, vault.services.vault.of(vault.owner), **options)


def test_templates_and_ignored_files_are_neither_read_nor_written(vault):
    untouched = {
        ".obsidian/templates.json": '{"folder": "Meta/Templates/"}',
        ".obsidian/daily-notes.json": '{"template": "Day"}',
        ".gitignore": "node_modules/\n*.tmp.md\n\\\n",
        "docs/.gitignore": "!keep.tmp.md\n",
        "meta/templates/Meeting.md": "---\ncreated: {{date}}\n---\nAgenda",
        "Day.md": "## Notes",
        "app/node_modules/x/README.md": "A package.",
        "docs/a.tmp.md": "Scratch.",
        "Private/Diary.md": "Mine.",
    }
    for path, text in (untouched | {"docs/keep.tmp.md": "Kept.", "Untitled.md": ""}).items():
        vault.write(path, text)
    vault.remember("Has nowhere to go.", scope="meta/templates")

    skipped = " ".join(with_options(vault, exclude=["Private/"]).run().skipped)
    assert all(
        name in skipped for name in ("meta/templates/", "Day.md", "node_modules/", "Private/", "Untitled.md")
    )
    vault.sync()
    assert vault.texts() == ["Has nowhere to go.", "Kept."]
    assert {path: vault.read(path) for path in untouched} == untouched
    assert [path for path in vault.paths() if path.startswith("meta/")] == ["meta/templates/Meeting.md"]


def test_a_synced_file_is_not_forgotten_by_becoming_excluded(vault):
    vault.write("Templates/Day.md", "## Notes")
    vault.sync()
    synced = vault.read("Templates/Day.md")
    vault.write(".obsidian/templates.json", '{"folder": "Templates"}')
    vault.update(vault.stored()[0], content="## Plans")

    assert not vault.sync().sent
    assert vault.texts() == ["## Plans"] and vault.read("Templates/Day.md") == synced
    vault.delete(".obsidian/templates.json")
    vault.sync()
    assert "Plans" in vault.read("Templates/Day.md")


@pytest.mark.parametrize("query", ["Vagabond", "Agnès Varda", "sans toit ni loi"])
def test_a_note_of_properties_alone_is_found_by_its_name_and_values(vault, call, owner, query):
    vault.write("Vagabond.md", FILM)
    vault.write("Tea.md", "Green tea.")
    vault.sync()
    assert call(owner, "recall", query=query).ids[0] == vault.stored()[1].id


def test_a_note_of_properties_alone_can_be_edited_and_gains_no_text(vault):
    vault.write("Vagabond.md", FILM)
    vault.sync()
    vault.edit("Vagabond.md", "1985", "1986")
    vault.sync()
    assert [memory.metadata["year"] for memory in vault.stored()] == ["1986"]
    assert vault.read("Vagabond.md").rstrip().endswith("---") and vault.is_settled()


def test_erasing_the_text_below_the_front_matter_is_still_reported(vault, port):
    vault.edit("projects/heron/Staging port.md", "It is 8080.", "")
    assert "no text" in vault.sync(problems=1).problems[0].cause
    assert "It is 8080." in vault.texts()


def test_loose_yaml_is_stored_with_a_warning_and_its_file_is_left_alone(vault):
    vault.write("Runbook.md", LOOSE)
    warnings = vault.sync().warnings
    assert [(one.where, one.cause.split()[0]) for one in warnings] == [
        ("Runbook.md, line 2", "title"),
        ("Runbook.md, line 3", "people"),
    ]
    [memory] = vault.stored()
    assert (memory.title, memory.tags) == ("Runbook: restoring the cache", ("ops",))
    assert memory.metadata == {"people": "[[A]], [[B]]"} and vault.read("Runbook.md") == LOOSE
    assert vault.is_settled()

    vault.edit("Runbook.md", "first", "last")
    vault.sync()
    assert vault.texts() == ["Flush it last."] and vault.texts(Status.SUPERSEDED) == ["Flush it first."]
    vault.update(vault.stored()[0], content="Never flush it.")
    assert "not rewritten" in vault.sync().notes[0] and vault.read("Runbook.md") == LOOSE.replace(
        "first", "last"
    )


def test_a_date_is_read_in_the_order_that_was_given_once(vault):
    vault.write("One.md", "---\ndate: 03/04/2025\n---\nOne.")
    assert "--day-first" in vault.sync().warnings[0].cause
    with_options(vault, date_order=DateOrder.DAY_FIRST).run()
    vault.write("Two.md", "---\ndate: 03/04/2025\n---\nTwo.")
    assert not vault.sync().warnings
    one, two = vault.stored()
    assert one.metadata == {"date": "03/04/2025"} and str(two.created.date()) == "2025-04-03"


def test_a_plan_says_what_a_sync_then_does_and_changes_nothing(vault):
    vault.remember("Only in the store.")
    vault.write("Note.md", "Mine.")
    vault.write("Runbook.md", LOOSE)
    before, plan = vault.snapshot(), vault.syncing.plan()
    assert (plan.first, plan.new, plan.rewritten, plan.incoming) == (
        True,
        ["Note.md", "Runbook.md"],
        ["Note.md"],
        1,
    )
    assert vault.snapshot() == before and len(vault.stored()) == 1
    assert vault.sync().written == 2

    vault.delete("Note.md")
    plan = vault.syncing.plan()
    assert (plan.first, plan.new, plan.deleted, plan.incoming) == (False, [], ["Note.md"], 0)


def test_a_note_that_was_imported_is_the_same_note_to_a_sync_in_any_zone(vault):
    vault.write("Trip.md", "---\noccurred_at: 2026-06-01\nvalid_until: 2026-06-09\n---\nIn Porto.\n")
    vault.services.importer.run(vault.owner, read_source(vault.root))
    with in_zone(zone("America/Los_Angeles")):
        vault.sync()
    assert vault.texts(*Status) == ["In Porto."]
