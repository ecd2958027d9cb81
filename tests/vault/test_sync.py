import pytest

from gateway.domain.records import Draft, LinkType, MemoryType, Status
from gateway.memories.editing import Edit
from tests.support.secrets import github_token

PORT = "projects/heron/Staging port.md"


def current(vault):
    return vault.stored()[-1]


def links(vault, memory):
    return {
        (one.link.type, one.memory.title)
        for one in vault.services.links.page(vault.owner, memory, limit=100).neighbours
    }


def test_each_memory_gets_a_file_in_the_folder_of_its_scope(vault, port):
    assert vault.paths() == ["global/prefers-british-spelling.md", PORT]
    assert vault.read(PORT) == (
        f"---\nid: {port.id}\ntype: fact\nstatus: active\ntags:\n  - infra\nsource: cli\n"
        "created: 2026-10-05T09:00:00Z\nupdated: 2026-10-05T09:00:00Z\n---\nIt is 8080.\n"
    )
    assert vault.is_settled()


@pytest.mark.parametrize("side", ["file", "store"])
def test_an_edit_is_a_new_version_that_keeps_the_name(vault, port, side):
    if side == "file":
        vault.edit(PORT, "8080", "9090")
    else:
        vault.update(port, content="It is 9090.")
    vault.sync()

    assert (current(vault).content, current(vault).tags) == ("It is 9090.", ("infra",))
    assert vault.stored(Status.SUPERSEDED)[0].superseded_by == current(vault).id
    assert f"id: {current(vault).id}" in vault.read(PORT)
    assert 'supersedes: "[[Staging port (v1)]]"' in vault.read(PORT)
    old = vault.read("projects/heron/Staging port (v1).md")
    assert "status: superseded" in old and 'superseded_by: "[[Staging port]]"' in old and "8080" in old
    assert vault.is_settled()


def test_a_new_file_with_no_front_matter_is_a_new_memory(vault):
    vault.write("Projects/Acme Site/Hosting.md", "Deploys to Cloudflare.")
    vault.write("Loose.md", "At the root.")
    vault.write("Untitled.md", "")
    vault.sync()

    assert [(one.scope, one.title, one.type) for one in vault.stored()] == [
        ("global", "Loose", "note"),
        ("projects/acme-site", "Hosting", "note"),
    ]
    assert f"id: {current(vault).id}" in vault.read("Projects/Acme Site/Hosting.md")
    vault.remember("Uses pnpm.", scope="projects/acme-site")
    vault.sync()
    assert "Projects/Acme Site/uses-pnpm.md" in vault.paths()


def test_a_moved_file_changes_scope_and_a_renamed_one_its_title(vault, port):
    vault.move(PORT, "archive/Old port.md")
    vault.sync()
    assert (current(vault).scope, current(vault).title) == ("archive", "Old port")
    assert not any(path.startswith("projects") for path in vault.paths())

    vault.update(current(vault), scope="work")
    vault.sync()
    assert "work/Old port.md" in vault.paths() and "archive/Old port.md" not in vault.paths()
    assert vault.is_settled()


def test_a_deleted_file_goes_to_the_trash_and_can_be_moved_back(vault, port):
    vault.delete(PORT)
    vault.sync()
    assert vault.texts(Status.TRASHED) == ["It is 8080."]

    vault.move(f".lil-memory/trash/{PORT}", PORT)
    vault.sync()
    assert current(vault).id == port.id and "status: active" in vault.read(PORT)


def test_forgetting_moves_the_file_to_the_trash_and_undoing_it_brings_it_back(vault, port):
    vault.services.memories.forget(vault.owner, port.id)
    vault.sync()
    assert PORT not in vault.paths() and "8080" in vault.read(f".lil-memory/trash/{PORT}")

    vault.services.memories.forget(vault.owner, port.id, undo=True)
    vault.sync()
    assert PORT in vault.paths() and not (vault.root / ".lil-memory/trash" / PORT).exists()


def test_deleting_an_old_versions_file_forgets_nothing(vault, port):
    vault.update(port, content="It is 9090.")
    vault.sync()
    vault.delete("projects/heron/Staging port (v1).md")
    vault.sync()
    assert not vault.stored(Status.TRASHED) and len(vault.paths()) == 2 and vault.is_settled()


def test_when_both_sides_changed_both_texts_are_kept_as_a_conflict(vault, port):
    vault.edit(PORT, "8080", "7070")
    theirs = vault.update(port, content="It is 9090.")
    assert vault.sync().conflicts == [PORT]

    assert current(vault).content == "It is 7070." and current(vault).conflicts_with == (theirs.id,)
    assert "7070" in vault.read(PORT) and '"[[Staging port-2]]"' in vault.read(PORT)
    assert "9090" in vault.read("projects/heron/Staging port-2.md")

    vault.delete("projects/heron/Staging port-2.md")
    vault.sync()
    assert current(vault).conflicts_with == () and "contradicts" not in vault.read(PORT)


def test_both_sides_of_a_conflict_keep_the_links(vault, port):
    vault.services.links.relate(vault.owner, port.id, vault.remember("x", title="X").id, LinkType.EXTENDS)
    vault.sync()
    vault.edit(PORT, "8080", "7070")
    vault.update(port, content="It is 9090.")
    vault.sync()
    assert all(("extends", "X") in links(vault, memory) for memory in vault.stored()[-2:])


def test_changes_to_different_fields_are_merged(vault, port):
    vault.edit(PORT, "  - infra\n", "  - infra\n  - mine\n")
    vault.move(PORT, "work/Staging port.md")
    vault.update(port, content="It is 9090.", tags=("theirs",))
    assert not vault.sync().conflicts
    memory = current(vault)
    assert (memory.content, memory.scope, memory.tags) == ("It is 9090.", "work", ("theirs", "mine"))
    assert "9090" in vault.read("work/Staging port.md") and vault.is_settled()


def test_an_edit_wins_over_a_deletion_on_the_other_side(vault, port):
    vault.delete(PORT)
    newer = vault.update(port, content="It is 9090.")
    vault.sync()
    assert "9090" in vault.read(PORT)

    vault.edit(PORT, "9090", "7070")
    vault.services.memories.forget(vault.owner, newer.id)
    vault.sync()
    assert current(vault).content == "It is 7070."


def test_an_editor_that_writes_back_an_old_id_makes_no_conflict_with_itself(vault, port):
    buffer = vault.read(PORT)
    for number in ("8081", "8082", "8083"):
        vault.write(PORT, buffer.replace("8080", number))
        assert not vault.sync().conflicts
    assert vault.texts() == ["It is 8083.", "Prefers British spelling."]


def test_an_editor_that_saves_over_another_clients_text_is_in_conflict(vault, port):
    buffer = vault.read(PORT)
    vault.update(port, content="It is 9090.")
    vault.sync()
    vault.write(PORT, buffer.replace("8080", "7070"))
    assert vault.sync().conflicts == [PORT]
    assert {"It is 7070.", "It is 9090."} < set(vault.texts()) and vault.is_settled()


def test_a_copied_file_is_a_new_memory(vault, port):
    vault.write("projects/heron/Copy.md", vault.read(PORT))
    vault.write("global/again.md", vault.read("global/prefers-british-spelling.md"))
    vault.sync()
    assert len(vault.stored()) == 4 and port.id in vault.read(PORT)
    assert port.id not in vault.read("projects/heron/Copy.md") and vault.is_settled()


def test_unknown_keys_and_comments_survive_as_they_were_typed(vault, port):
    typed = "# mine\nAliases: [a, 'b c']\nrating:   5   # of five\nnested:\n  deep: {x: 1}\n"
    vault.edit(PORT, "---\nIt", f"{typed}---\nIt")
    vault.sync()
    assert current(vault).metadata["rating"] == "5"

    vault.services.memories.merge(vault.owner, [current(vault).id], Edit(content="It is 9090."))
    vault.sync()
    assert typed in vault.read(PORT) and "9090" in vault.read(PORT)


def test_other_tools_values_for_our_keys_are_left_alone(vault):
    typed = "id: 20240101\ntype: meeting\nstatus: draft\nsource: https://example.org/a\ncreated: 5 Oct 2024\n"
    vault.write("notes/Kickoff.md", f"---\n{typed}---\nWe met.\n")
    vault.sync()
    vault.update(current(vault), content="We met twice.")
    vault.sync()
    vault.move("notes/Kickoff.md", "done/Kickoff.md")
    vault.sync()
    assert typed in vault.read("done/Kickoff.md")
    assert [(one.scope, one.content) for one in vault.stored()] == [("done", "We met twice.")]


def test_a_todo_is_closed_from_its_file(vault):
    vault.write("Milk.md", "---\ntype: todo\nstatus: open\n---\nBuy milk.\n")
    vault.sync()
    vault.edit("Milk.md", "status: open", "status: closed")
    vault.sync()
    assert current(vault).closed

    vault.update(current(vault), metadata={"status": "open"})
    vault.sync()
    vault.edit("Milk.md", "Buy milk", "Buy oat milk")
    vault.sync()
    assert not current(vault).closed and vault.is_settled()


@pytest.mark.parametrize("broken", [b"---\na: " + b"[" * 40 + b"]" * 40 + b"\n---\nText\n", b"caf\xe9", b""])
def test_a_malformed_file_is_reported_and_never_rewritten(vault, port, broken):
    good = vault.read(PORT)
    vault.write(PORT, broken)
    vault.write("Fine.md", "The rest goes on.")
    vault.update(port, content="It is 9090.")

    assert vault.sync(problems=1).problems[0].where.startswith(PORT)
    assert (vault.root / PORT).read_bytes() == broken and len(vault.stored()) == 3
    vault.write(PORT, good)
    vault.sync()
    assert "9090" in vault.read(PORT)


def test_a_secret_is_redacted_in_the_store_and_stays_in_the_file(vault, port, home):
    secret = github_token()
    vault.edit(PORT, "---\nIt is 8080.", f"key: {secret}\n---\nUse {secret} there.")
    assert list(vault.sync().redacted) == [PORT]
    assert "[REDACTED:" in current(vault).content and vault.is_settled()

    vault.update(current(vault), tags=("new",), type=MemoryType.WARNING)
    vault.sync()
    holders = [path for path, (data, _) in vault.snapshot().items() if secret.encode() in data]
    assert holders == [vault.root / PORT] and vault.read(PORT).count(secret) == 2
    assert "REDACTED" not in vault.read(PORT)
    assert not any(secret.encode() in path.read_bytes() for path in home.glob("*.db*"))

    vault.update(current(vault), content=current(vault).content + " Quickly.")
    vault.sync()
    assert "Quickly." in vault.read(PORT)
    assert any(f"Use {secret} there." in vault.read(path) for path in vault.paths()) and vault.is_settled()


def test_a_secret_stays_in_a_file_though_a_sync_could_not_write(vault, port, monkeypatch):
    def full(*_):
        raise OSError(0, "No space left on device")

    secret = github_token()
    vault.edit(PORT, "It is 8080.", f"Use {secret} there.")
    vault.sync()
    vault.update(current(vault), content="Ask for the token.")
    with monkeypatch.context() as patch:
        patch.setattr(vault.syncing.folder, "create", full)
        vault.sync(problems=1)
    vault.sync()
    assert "Ask for the token." in vault.read(PORT)
    assert any(secret in vault.read(path) for path in vault.paths()) and vault.is_settled()


def test_links_go_both_ways_and_wait_for_their_target(vault, port):
    vault.write("Plan.md", '---\nextends: "[[Later]]"\n---\nSee [[staging port|the port]].')
    vault.sync()
    plan = current(vault)
    assert links(vault, plan) == {("references", "Staging port")}

    vault.write("Later.md", "Now it exists.")
    vault.services.links.relate(vault.owner, port.id, plan.id, LinkType.SUPPORTS)
    vault.sync()
    assert ("extends", "Later") in links(vault, plan)
    assert 'supports:\n  - "[[Plan]]"' in vault.read(PORT) and "references" not in vault.read("Plan.md")

    vault.move("Plan.md", "Roadmap.md")
    vault.sync()
    assert '"[[Roadmap]]"' in vault.read(PORT) and "[[Plan]]" not in vault.read(PORT)

    vault.edit(PORT, 'supports:\n  - "[[Roadmap]]"\n', "")
    vault.sync()
    assert links(vault, port) == {("references", "Roadmap")} and vault.is_settled()


def test_a_link_to_a_memory_that_has_no_file_yet_is_stored_in_the_same_sync(vault):
    vault.write("Plan.md", "See [[Budget]].")
    vault.remember("Ten pounds.", title="Budget")
    vault.sync()
    assert links(vault, current(vault)) == {("references", "Budget")} and vault.is_settled()


def test_a_pending_file_is_approved_by_its_status_alone(vault, principal):
    vault.services.memories.remember(principal(review=True), Draft(content="Proposed.", title="Idea"))
    vault.sync()
    vault.edit("global/Idea.md", "Proposed.", "Improved.")
    vault.sync(problems=1)
    assert not vault.stored()

    vault.edit("global/Idea.md", "status: pending", "status: active\npinned: true")
    vault.sync()
    assert (current(vault).content, current(vault).pinned) == ("Improved.", True)


def test_other_items_under_a_link_key_survive_a_new_link(vault, port):
    vault.write("Paper.md", '---\nreferences: [https://example.org/a, "[[Staging port|it]]"]\n---\nRead.')
    vault.sync()
    paper, other = current(vault), vault.remember("Other.", title="Other")
    vault.services.links.relate(vault.owner, paper.id, other.id, LinkType.REFERENCES)
    vault.sync()
    assert '  - https://example.org/a\n  - "[[Staging port|it]]"\n  - "[[Other]]"\n' in vault.read("Paper.md")


def test_an_old_version_that_is_current_again_gets_its_name_and_folder_back(vault, port):
    moved = vault.update(port, scope="work")
    vault.sync()
    with vault.services.core.db.write() as tx:
        vault.services.writer.revert(tx, vault.owner, moved)
    vault.sync()
    assert vault.paths()[1:] == [PORT] and port.id in vault.read(PORT) and "scope" not in vault.read(PORT)


def test_valid_until_is_set_shown_and_removed_through_the_file(vault, port):
    vault.edit(PORT, "type: fact", "type: fact\nvalid_until: 2026-11-01")
    vault.sync()
    assert f"{current(vault).valid_until:%F %R}" == "2026-11-01 23:59"
    assert vault.is_settled()

    vault.update(current(vault), valid_until=current(vault).valid_until.replace(day=2))
    vault.sync()
    vault.edit(PORT, "valid_until: 2026-11-02T23:59:59Z\n", "")
    vault.sync()
    assert (current(vault).valid_until, current(vault).metadata) == (None, {})
