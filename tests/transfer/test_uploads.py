import io
import json
import threading
import zipfile

import pytest

from gateway.domain.errors import Denied, Invalid, NotFound
from gateway.memories.queries import Query
from gateway.transfer import file_import
from gateway.transfer.uploads import UPLOAD_BYTES
from tests.support.chats import chatgpt
from tests.support.programs import wait_for
from tests.support.secrets import github_token


@pytest.fixture
def uploads(services):
    with services.uploads.running():
        yield services.uploads


@pytest.fixture
def send(uploads, owner):
    def checked(name, data, scope=None):
        upload = uploads.begin(owner, name, len(data), scope)
        for offset in range(0, len(data), 100):
            for _ in range(2):  # As after a lost answer.
                uploads.receive(owner, upload.id, offset, data[offset : offset + 100])
        wait_for(lambda: not upload.busy, "the check")
        return upload

    return checked


@pytest.fixture
def confirm(uploads, owner):
    def imported(upload):
        for _ in range(2):
            uploads.confirm(owner, upload.id)
        wait_for(lambda: not upload.busy, "the import")
        return upload.summary

    return imported


def zipped(name, text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return packed.getvalue()


def test_a_chat_export_is_counted_first_and_stored_once(services, owner, send, confirm):
    export = zipped("conversations.json", json.dumps([chatgpt("a", f"Use {github_token()}", "Noted")]))
    upload = send("export.zip", export)
    assert (upload.summary.chats.messages, services.conversations.totals(owner)) == (2, {})
    assert confirm(upload).redacted == {"github-token": 1}
    assert services.conversations.totals(owner) == {"chatgpt": (1, 2)}
    assert not send("export.zip", export).summary.adds_anything


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("list.txt", "Tea at four\r\n".encode("utf-16")),
        (r"C:\notes\tea.md", b"---\ntags: [a]\n---\nTea at four\n"),
        ("table.csv", b"\xef\xbb\xbfcontent,tags\r\nTea at four,a\r\n"),
        ("export.jsonl", b'{"record": "memory", "content": "Tea at four"}\n'),
    ],
    ids=["list", "note", "table", "export"],
)
def test_a_file_of_memories_goes_under_the_chosen_scope(services, owner, send, confirm, name, data):
    assert confirm(send(name, data, "Projects/Tea")).memories == 1
    [memory] = services.reader.recall(owner, Query()).memories
    assert (memory.content, memory.scope) == ("Tea at four", "projects/tea")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("photo.png", b"\x89PNG\0\0\xff", "no known format"),
        ("notes.zip", zipped("a.md", "Tea"), "no chat history"),
        ("cut.zip", zipped("conversations.json", "[]")[:-30], "not fully downloaded"),
        ("long.txt", b"Tea\n" * 100, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_imported_says_why(send, monkeypatch, name, data, cause):
    monkeypatch.setattr(file_import, "MEMORY_FILE_BYTES", 300)
    assert cause in send(name, data).failure


def test_the_stated_size_and_order_are_enforced(uploads, owner):
    for size in (0, UPLOAD_BYTES + 1):
        with pytest.raises(Invalid):
            uploads.begin(owner, "a.txt", size, None)
    upload = uploads.begin(owner, "a.txt", 4, None)
    for offset, data in ((1, b"ea"), (0, b"Teapot")):
        with pytest.raises(Invalid):
            uploads.receive(owner, upload.id, offset, data)


def test_an_upload_is_its_owners_alone_and_ends_when_idle(uploads, owner, stranger, principal, send, clock):
    upload = send("a.txt", b"Tea at four")
    with pytest.raises(NotFound):
        uploads.confirm(stranger, upload.id)
    with pytest.raises(Denied):
        uploads.confirm(principal(), upload.id)
    clock.advance(minutes=31)
    uploads.prune()
    assert uploads.current(owner) is None


def test_cancelling_stops_the_work(services, uploads, owner, send, monkeypatch):
    upload, cancelled = send("a.json", json.dumps([chatgpt("a", "Tea?", "Yes")]).encode()), threading.Event()
    opened = upload.spool.open
    monkeypatch.setattr(upload.spool, "open", lambda: cancelled.wait(60) and opened())
    uploads.confirm(owner, upload.id)
    uploads.cancel(owner, upload.id)
    cancelled.set()
    wait_for(lambda: not upload.busy, "the import to stop")
    assert services.conversations.totals(owner) == {}
