"""`backup` and `export` with age, and reading them back with `restore` and `import`."""

import json
import os
import pty
import secrets
import subprocess
import tempfile

import pyrage
import pytest

from gateway.system import encryption
from tests.support.desk import Desk
from tests.support.programs import need

NOTE = "The diagnosis is sarcoidosis"
PAIRS = pytest.mark.parametrize(("write", "read"), [("backup", "restore"), ("export", "import")])


@pytest.fixture
def age():
    """Before `desk`, which empties PATH."""
    return need("age")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    desk.set(home=tmp_path / "first", embedding_model="off")
    desk.run("remember", NOTE)
    return desk


@pytest.fixture
def key(tmp_path):
    """Makes an identity file, and returns its public key and its path."""

    def make(name="key.txt"):
        identity = pyrage.x25519.Identity.generate()
        (tmp_path / name).write_text(f"# public key: {identity.to_public()}\n{identity}\n")
        return str(identity.to_public()), tmp_path / name

    return make


def holding_the_note(folder):
    return [path for path in folder.rglob("*") if path.is_file() and NOTE.encode() in path.read_bytes()]


def contents(desk):
    lines = map(json.loads, desk.run("export", "-").stdout.splitlines())
    return [line["content"] for line in lines if "content" in line]


@PAIRS
def test_either_of_two_recipients_reads_it_back(desk, key, tmp_path, write, read):
    keys, file = [key("a"), key("b")], tmp_path / "copy.age"
    desk.run(write, file, "--encrypt-to", keys[0][0], "--encrypt-to", keys[1][0])
    assert NOTE.encode() not in file.read_bytes()
    for _, identity in keys:
        home = tmp_path / f"home-{identity.name}"
        desk.set(home=home)
        desk.run(read, file, "--identity", identity)
        assert contents(desk) == [NOTE]
        assert holding_the_note(home) == [home / "memory.db"]


@pytest.mark.slow
@PAIRS
def test_a_passphrase_reads_it_back_and_a_wrong_one_does_not(desk, tmp_path, write, read):
    file, phrase = tmp_path / "copy.age", f"şifre {secrets.token_hex(8)}"
    desk.run(write, file, "--passphrase", input=f"{phrase}\r\n")
    desk.set(home=tmp_path / "second")
    assert "does not open" in desk.run(read, file, input="wrong\n", code=1).error
    assert "standard input" in desk.run(read, file, input="", code=1).error
    assert not (tmp_path / "second" / "memory.db").exists()
    desk.run(read, file, input=phrase)
    assert contents(desk) == [NOTE]


@PAIRS
def test_a_wrong_key_or_a_spoiled_file_changes_nothing(desk, key, tmp_path, write, read):
    (recipient, identity), file, home = key(), tmp_path / "copy.age", tmp_path / "second"
    for number in range(3):  # Enough for several of age's 64 kB chunks.
        desk.run("remember", " ".join(f"word{number}x{n}" for n in range(4000))[:30_000])
    desk.run(write, file, "--encrypt-to", recipient)
    whole = file.read_bytes()
    first_chunk_ends = whole.index(b"\n", whole.index(b"\n--- ") + 1) + 1 + 16 + 65536 + 16
    assert len(whole) > first_chunk_ends
    desk.set(home=home)
    desk.run("remember", "Kept")
    assert "--identity FILE" in desk.run(read, file, code=1).error
    assert "another key" in desk.run(read, file, "--identity", key("other")[1], code=1).error
    flipped = whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:]
    for spoiled in (whole[:60], whole[:first_chunk_ends], whole[:-1], flipped, whole + b"\n"):
        file.write_bytes(spoiled)
        assert "damaged or cut short" in desk.run(read, file, "--identity", identity, code=1).error
    assert contents(desk) == ["Kept"]
    assert (holding_the_note(home), (home / "backups").exists()) == ([], False)


@PAIRS
def test_plaintext_is_never_outside_the_home_folder(desk, key, tmp_path, monkeypatch, write, read):
    def watched(real):
        def call(*arguments):
            real(*arguments)
            outside.append(
                [path for path in holding_the_note(tmp_path) if tmp_path / "first" not in path.parents]
            )

        return call

    outside, (recipient, identity) = [], key()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(encryption.Recipients, "encrypt", watched(encryption.Recipients.encrypt))
    monkeypatch.setattr(encryption.Decryptor, "decrypt", watched(encryption.Decryptor.decrypt))
    desk.run(write, tmp_path / "copy.age", "--encrypt-to", recipient)
    desk.run(read, tmp_path / "copy.age", "--identity", identity)
    assert outside == [[], []]


@pytest.mark.parametrize("write", ["backup", "export"])
def test_a_mistake_writes_nothing_and_repeats_no_private_key(desk, key, tmp_path, write):
    (recipient, identity), file = key(), tmp_path / "copy.age"
    private = identity.read_text().split()[-1]
    for flags, remedy in [
        (["--encrypt-to", private], "not a public key"),
        (["--encrypt-to", ""], "not a public key"),
        (["--encrypt-to", recipient, "--passphrase"], "either"),
        (["--passphrase"], "empty"),
    ]:
        error = desk.run(write, file, *flags, input="", code=1).error
        assert (remedy in error, private in error, file.exists()) == (True, False, False)


def test_a_vault_is_not_written_unencrypted_in_spite_of_the_flag(desk, key, tmp_path):
    done = desk.run("export", tmp_path / "vault", "--format", "vault", "--encrypt-to", key()[0], code=1)
    assert ("cannot be encrypted" in done.error, (tmp_path / "vault").exists()) == (True, False)


def test_an_encrypted_export_is_no_backup(desk, key, tmp_path):
    recipient, identity = key()
    desk.run("export", tmp_path / "copy.age", "--encrypt-to", recipient)
    assert "with `import`" in desk.run("restore", tmp_path / "copy.age", "--identity", identity, code=1).error


@pytest.mark.slow
@PAIRS
def test_the_age_program_opens_ours_and_we_open_its(age, desk, key, tmp_path, write, read):
    (recipient, identity), ours, theirs = key(), tmp_path / "ours.age", tmp_path / "theirs.age"
    desk.run(write, ours, "--encrypt-to", recipient)
    plain = subprocess.check_output([age, "--decrypt", "--identity", identity, ours])
    assert NOTE.encode() in plain
    subprocess.run([age, "--armor", "--recipient", recipient, "--output", theirs], input=plain, check=True)
    desk.set(home=tmp_path / "second")
    desk.run(read, theirs, "--identity", identity)
    assert contents(desk) == [NOTE]


@pytest.mark.slow
def test_the_age_program_opens_a_passphrase_backup(age, desk, tmp_path):
    phrase, opened = secrets.token_hex(8), tmp_path / "opened.db"
    desk.run("backup", tmp_path / "copy.age", "--passphrase", input=phrase)
    keyboard, terminal = pty.openpty()  # age takes a passphrase only from a terminal.
    command = [age, "--decrypt", "--output", opened, tmp_path / "copy.age"]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal, start_new_session=True) as process:
        os.close(terminal)
        os.read(keyboard, 1000)
        os.write(keyboard, f"{phrase}\n".encode())
    os.close(keyboard)
    assert (process.returncode, NOTE.encode() in opened.read_bytes()) == (0, True)
