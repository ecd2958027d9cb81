import pytest

from gateway.domain.errors import Unavailable
from gateway.replication.litestream import find_litestream
from gateway.settings import Settings
from tests.support.replicas import write


def saying(tmp_path, version):
    program = tmp_path / "litestream"
    program.write_text(f"#!/bin/sh\necho '{version}'\n")
    program.chmod(0o755)
    return Settings(litestream_path=program)


@pytest.mark.parametrize("version", ["0.5.17", "v0.5.100", "0.6.0", "v1.0.0-rc1"])
def test_a_new_enough_version_is_accepted(tmp_path, version):
    assert find_litestream(saying(tmp_path, version)) == tmp_path / "litestream"


@pytest.mark.parametrize("version", ["0.5.16", "v0.5.9", "v0.3.13", "(development build)"])
def test_any_other_is_refused_with_where_to_get_one(tmp_path, version):
    with pytest.raises(Unavailable, match=r"0\.5\.17 or newer from https://litestream\.io"):
        find_litestream(saying(tmp_path, version))


def test_without_the_program_the_server_does_not_start(machine, tmp_path):
    first = machine(litestream_path=tmp_path / "absent")
    with pytest.raises(Unavailable, match="needs the Litestream program"), first.serving():
        pass
    assert not first.files.store.exists()


@pytest.mark.slow
def test_a_ca_bundle_for_aws_does_not_stop_litestream(machine, s3, monkeypatch):
    from botocore.httpsession import where

    monkeypatch.setenv("AWS_CA_BUNDLE", where())
    first = machine(url=s3.url())
    with first.serving() as db:
        write(db, "note")
    assert first.replicated_notes() == ["note"]
    secret = s3.environment["AWS_SECRET_ACCESS_KEY"].encode()
    assert not any(secret in path.read_bytes() for path in first.settings.home.rglob("*") if path.is_file())
