"""What sync must never do, whatever happens to the folder and whoever holds the credential."""

import os
import shutil
from dataclasses import replace

import pytest

from gateway.domain.errors import Denied, Invalid
from gateway.domain.principal import Grant, ToolSet
from gateway.domain.records import LinkType, Status
from gateway.transfer.markdown.folder import NotesFolder
from gateway.vault.deletions import Missing
from gateway.vault.sync import Sync
from tests.support.vault import Vault

PORT = "projects/heron/Staging port.md"


@pytest.fixture
def database_url():
    return None


def current(vault):
    return vault.stored()[-1]


class TestAFolderThatCameToHarm:
    @pytest.mark.parametrize("harm", ["gone", "emptied", "emptied of notes"])
    def test_stops_the_sync_and_deletes_nothing(self, vault, port, harm):
        for folder in ["global", "projects"] if harm == "emptied of notes" else ["."]:
            shutil.rmtree(vault.root / folder)
        if harm == "emptied":
            vault.root.mkdir()
        with pytest.raises(Invalid, match="nothing was changed"):
            vault.sync()
        assert len(vault.stored()) == 2 and not vault.paths()

    def test_stops_the_sync_when_most_files_are_gone(self, vault):
        for number in range(14):
            vault.write(f"{'big' if number else 'small'}/{number}.md", f"Note {number}")
        vault.sync()
        shutil.rmtree(vault.root / "big")
        with pytest.raises(Invalid, match="lost 13 of its 14"):
            vault.sync()
        vault.sync(Missing.TRASH)
        assert vault.texts() == ["Note 0"]

    def test_can_be_filled_again(self, vault, port):
        paths = vault.paths()
        for path in paths:
            vault.delete(path)
        vault.sync(Missing.RESTORE)
        assert vault.paths() == paths and len(vault.stored()) == 2

    def test_is_matched_by_ids_when_its_state_is_lost(self, vault, port):
        vault.update(port, content="It is 9090.")
        vault.sync()
        paths = vault.paths()
        shutil.rmtree(vault.root / ".memory-gateway")
        assert not vault.sync().sent
        assert vault.paths() == paths and len(vault.stored(*Status)) == 3

    def test_is_refused_if_its_state_points_outside(self, vault, port):
        vault.edit(vault.syncing.state_file.path, PORT, "../outside.md")
        with pytest.raises(Invalid, match="damaged"):
            vault.sync()


def test_a_folder_belongs_to_one_user(vault, port, stranger):
    with pytest.raises(Invalid, match="another user or store"):
        Vault(vault.root, vault.services, stranger).sync()


def test_nothing_is_read_or_written_through_a_symbolic_link(vault, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private.md").write_text("Not for the store.")
    (vault.root / "work").symlink_to(outside)
    (vault.root / "link.md").symlink_to(outside / "private.md")
    vault.remember("Inside.", scope="work/deep")
    assert "symbolic link" in vault.sync(problems=1).problems[0].cause
    assert os.listdir(outside) == ["private.md"] and vault.texts() == ["Inside."]  # noqa: PTH208


def test_a_file_that_changes_during_a_sync_is_not_written_over(vault, port, monkeypatch):
    replace = NotesFolder.replace

    def saved_just_before(folder, path, *rest):
        if path == PORT:
            vault.edit(PORT, "8080", "7070")
        replace(folder, path, *rest)

    vault.update(port, content="It is 9090.")
    with monkeypatch.context() as patched:
        patched.setattr(NotesFolder, "replace", saved_just_before)
        vault.sync()
    assert "7070" in vault.read(PORT) and not list(vault.root.rglob("*.tmp"))
    assert vault.sync().conflicts == [PORT]


def test_a_syncs_own_writes_are_no_reason_for_another(vault, port):
    vault.edit(PORT, "8080", "9090")
    assert vault.syncing.has_changed(PORT)
    vault.sync()
    assert not any(map(vault.syncing.has_changed, vault.paths())) and not vault.syncing.is_behind()
    vault.remember("Something new.")
    assert vault.syncing.is_behind()


def test_an_export_can_be_refreshed_and_then_synced(vault, port, tmp_path, owner):
    copy = Vault(tmp_path / "copy", vault.services, owner)
    copy.syncing.export()
    copy.edit(PORT, "8080", "7070")
    vault.remember("Later.")
    assert "left as it is" in copy.syncing.export().notes[0]
    assert "global/later.md" in copy.paths() and "It is 8080." in vault.texts()
    assert dict(copy.sync().sent) == {"updated": 1}


def test_an_export_does_not_mix_with_other_notes(vault):
    vault.write("mine.md", "Mine.")
    with pytest.raises(Invalid, match="empty folder"):
        Sync(vault.root, vault.services.vault.of(vault.owner)).export()


class TestAGrant:
    @pytest.fixture
    def limited(self, tmp_path, services, principal, port):
        def make(**grant):
            limited = Vault(tmp_path / "limited", services, principal(**grant))
            limited.sync()
            return limited

        return make

    def test_of_scopes_shows_and_takes_nothing_else(self, vault, limited, port):
        spelling = vault.stored()[0]
        vault.services.links.relate(vault.owner, port.id, spelling.id, LinkType.REFERENCES)
        limited = limited(scopes=("projects",))
        assert limited.paths() == [PORT]
        assert not any(spelling.id.encode() in data for data, _ in limited.snapshot().values())
        vault.remember("Outside the grant.")
        assert not limited.syncing.is_behind()

        limited.write("Root.md", "Global.")
        limited.write("projects/x.md", f"---\nid: {spelling.id}\nsource: owner\npinned: true\n---\nForged.")
        limited.move(PORT, "global/Staging port.md")
        limited.sync(problems=2)
        forged = current(vault)
        assert (forged.content, forged.source, forged.pinned) == ("Forged.", "client-1", False)
        assert len(vault.stored()) == 4 and len(vault.stored(*Status)) == 4

    def test_to_read_only_changes_nothing(self, vault, limited):
        limited = limited(read_only=True)
        limited.edit(PORT, "8080", "7070")
        limited.write("New.md", "New.")
        limited.delete("global/prefers-british-spelling.md")
        limited.sync(problems=3)
        assert len(vault.stored()) == len(vault.stored(*Status)) == 2
        assert "7070" in limited.read(PORT) and "global/prefers-british-spelling.md" in limited.paths()

    def test_under_review_only_proposes(self, vault, limited):
        limited = limited(review=True)
        limited.edit(PORT, "8080", "7070")
        limited.write("New.md", "---\nstatus: active\n---\nNew.")
        limited.sync()
        assert vault.texts(Status.PENDING) == ["It is 7070.", "New."] and len(vault.stored()) == 2

        limited.edit("New.md", "status: pending", "status: active")
        limited.sync(problems=1)
        assert len(vault.stored()) == 2

    def test_without_the_memory_tools_is_refused(self, limited):
        with pytest.raises(Denied):
            limited(tool_sets=(ToolSet.CODE,))


def test_nobody_can_confirm_a_guess_at_a_memorys_text(services, owner, port):
    [page] = services.vault.of(owner).pages([port.id])
    guesses = [page.abridged(), replace(page, content="It is 1234.").abridged()]
    services.users.add("sam")
    elsewhere = services.clients.add(owner, "narrow", Grant(scopes=("work",))).client.principal()
    assert [services.vault.of(elsewhere).withdrawn([guess]) for guess in guesses] == [[port.id]] * 2
    assert services.vault.of(services.clients.person("sam")).withdrawn(guesses) == []
