import pytest

from gateway.domain.errors import Invalid
from gateway.replication.backends.interface import open_backend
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


def test_a_store_that_limits_writes_to_one_key_is_waited_for(monkeypatch):
    monkeypatch.setattr("gateway.replication.backends.s3._PAUSES_WHEN_THROTTLED", (0,))
    answers = [(429, b"<Error><Code>TooManyRequests</Code></Error>"), (200, b"", ("ETag", '"new"'))]
    with server(lambda request: answers.pop(0)) as endpoint:
        assert (
            open_backend(f"s3://bucket?endpoint={endpoint}", Settings()).compare_and_swap("name", b"", None)
            == '"new"'
        )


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
