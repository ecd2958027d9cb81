import random
import socket
from contextlib import closing
from hashlib import md5
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from gateway.domain.errors import Invalid
from gateway.replication.backends.interface import Refused, open_backend
from gateway.settings import Settings
from tests.support.standins import server


def test_a_compare_and_swap_needs_the_present_version(machine, each_url):
    backend = machine(url=each_url).backend
    assert backend.read("name") is None
    assert backend.compare_and_swap("name", b"never", '"0"') is None
    first = backend.compare_and_swap("name", b"first", None)
    assert backend.compare_and_swap("name", b"never", None) is None
    second = backend.compare_and_swap("name", b"second", first)
    assert backend.compare_and_swap("name", b"never", first) is None
    assert backend.read("name") == (b"second", second)


@pytest.mark.slow
def test_removing_a_folder_erases_old_versions_and_spares_its_neighbours(s3):
    bucket = {"Bucket": "versioned"}
    s3.client.create_bucket(**bucket)
    s3.client.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Enabled"})
    for key in ("at/1/file", "at/1/file", "at/10/file"):
        s3.client.put_object(**bucket, Key=key, Body=b"text")
    open_backend(f"s3://versioned/at?endpoint={s3.endpoint}", Settings()).remove("1", versions=True)
    left = s3.client.list_object_versions(**bucket)
    assert [each["Key"] for each in left["Versions"] + left.get("DeleteMarkers", [])] == ["at/10/file"]


@pytest.mark.slow
def test_a_sender_that_dies_before_the_body_leaves_the_file_as_it_was(s3):
    def send_only_headers(request, **_):
        url = urlsplit(request.url)
        with closing(HTTPConnection(url.netloc)) as connection:
            connection.request("PUT", url.path, headers=dict(request.headers))
            connection.sock.shutdown(socket.SHUT_WR)
            connection.getresponse()
        raise InterruptedError

    dying, other = (open_backend(s3.url("cut", through=s3), Settings()) for _ in range(2))
    version = other.compare_and_swap("name", b"whole", None)
    dying._client.meta.events.register("before-send.s3.PutObject", send_only_headers)
    with pytest.raises(InterruptedError):
        dying.compare_and_swap("name", b"never sent", version)
    assert other.read("name") == (b"whole", version)


def test_a_file_too_large_for_one_request_is_uploaded_whole(machine, each_url, tmp_path):
    backend, content = machine(url=each_url).backend, random.Random(1).randbytes(9_000_000)
    (tmp_path / "large").write_bytes(content)
    backend.upload("name", tmp_path / "large")
    assert (backend.files(), backend.read("name")[0] == content) == (["name"], True)
    backend.delete("name")
    assert backend.files() == []


def test_a_store_that_limits_writes_to_one_key_is_waited_for(monkeypatch):
    monkeypatch.setattr("gateway.replication.backends.s3._PAUSES_WHEN_THROTTLED", (0,))
    answers = [(429, b"<Error><Code>TooManyRequests</Code></Error>"), (200, b"", ("ETag", '"new"'))]
    with server(lambda request: answers.pop(0)) as endpoint:
        assert (
            open_backend(f"s3://bucket?endpoint={endpoint}", Settings()).compare_and_swap("name", b"", None)
            == '"new"'
        )


def bucket_that_accepts(spell):
    """A stand-in for an S3 store whose If-Match takes an ETag only as `spell` writes it."""
    objects = {}

    def answer(request):
        content = objects.get(request.path)
        etag = None if content is None else md5(content).hexdigest()
        if request.command == "GET":
            return (
                (200, content, ("ETag", f'"{etag}"'))
                if etag
                else (404, b"<Error><Code>NoSuchKey</Code></Error>")
            )
        wanted = request.headers["If-Match"]
        if (etag and request.headers["If-None-Match"]) or (wanted and wanted != spell(etag)):
            return 412, b"<Error><Code>PreconditionFailed</Code></Error>"
        objects[request.path] = request.body
        return 200, b"", ("ETag", f'"{md5(request.body).hexdigest()}"')

    return server(answer)


@pytest.mark.parametrize("spell", ['"{}"'.format, str], ids=["quoted", "bare"])
def test_the_probe_finds_the_form_of_etag_that_a_store_accepts(spell):
    with bucket_that_accepts(spell) as endpoint:
        backend = open_backend(f"s3://bucket?endpoint={endpoint}", Settings())
        backend.check_conditional_writes()
        first = backend.compare_and_swap("name", b"first", None)
        assert backend.compare_and_swap("name", b"second", first)
        assert backend.compare_and_swap("name", b"never", first) is None


def test_a_store_that_accepts_no_etag_is_refused_with_the_remedy():
    with (
        bucket_that_accepts(lambda etag: None) as endpoint,
        pytest.raises(Refused, match=r"refuses correct.*REPLICA_LEASE"),
    ):
        open_backend(f"s3://bucket?endpoint={endpoint}", Settings()).check_conditional_writes()


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("file:///mnt/my disk/memory/", "file:///mnt/my%20disk/memory"),
        ("file://localhost/mnt/my%20disk/memory", "file:///mnt/my%20disk/memory"),
        ("s3://bucket//a/b/", "s3://bucket/a/b"),
        ("s3://bucket/", "s3://bucket"),
        (
            "s3://bucket/a?region=r&endpoint=https://s3.test",
            "s3://bucket/a?endpoint=https://s3.test&region=r",
        ),
    ],
)
def test_spellings_of_one_location_are_one_url(given, meant):
    assert open_backend(given, Settings()).url == open_backend(meant, Settings()).url == meant


@pytest.mark.parametrize(
    "url",
    [
        "/mnt/backup",
        "file://relative/path",
        "file:///",
        "s3://",
        "s3://[/a",
        "s3://key:hidden@bucket/a",
        "s3://bucket/a?endpoint=https://key:hidden@s3.test",
        "s3://bucket/a?secret=hidden",
        "s3://bucket/a?endpoint=s3.test",
        "s3://bucket/../a",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(Invalid) as refusal:
        open_backend(url, Settings())
    assert "hidden" not in str(refusal.value)
