import base64
import secrets
import shutil
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError

from gateway.accounts.sql import credentials
from gateway.domain.errors import GatewayError, Invalid
from gateway.domain.times import system_clock
from gateway.replication import sse
from gateway.replication.backends.interface import open_backend
from gateway.replication.download import WrongKey
from gateway.replication.litestream import Litestream
from gateway.replication.restore import Restorer
from gateway.settings import Settings, load_settings
from tests.support.programs import wait_for
from tests.support.replicas import notes, write
from tests.support.s3 import BUCKET
from tests.support.standins import server


@pytest.fixture
def new_key(tmp_path):
    def make():
        path = tmp_path / f"{secrets.token_hex(4)}.key"
        path.write_bytes(base64.b64encode(secrets.token_bytes(32)) + b"\n")
        return path

    return make


def ltx_keys(s3, url):
    keys = [key for key in s3.keys(url) if key.endswith(".ltx")]
    assert keys
    return keys


@pytest.mark.slow
def test_with_sse_c_the_buckets_keys_alone_read_nothing(machine, s3, new_key):
    url, key = s3.url(), new_key()
    first = machine(url=url, replica_sse_key_file=key)
    with first.serving() as db:
        write(db, "note")
    for name in ltx_keys(s3, url):
        with pytest.raises(ClientError):
            s3.client.get_object(Bucket=BUCKET, Key=name)
    secret = key.read_bytes().strip()
    assert not any(secret in path.read_bytes() for path in first.settings.home.rglob("*") if path.is_file())
    shutil.rmtree(first.settings.home)
    for wrong in (None, new_key()):
        with (
            pytest.raises(WrongKey, match="SSE_KEY_FILE"),
            machine(url=url, replica_sse_key_file=wrong).serving(),
        ):
            pass
    with first.serving() as db:
        assert notes(db) == ["note"]


@pytest.mark.slow
def test_a_new_key_starts_a_new_generation_and_earlier_ones_still_restore(machine, s3, new_key):
    url, moments = s3.url(), []
    machines = [machine(url=url, replica_sse_key_file=key) for key in (None, new_key())]
    for each, note in zip(machines, ("plain", "encrypted"), strict=True):
        with each.command() as db:
            write(db, note)
        moments.append(system_clock() + timedelta(seconds=1.1))
        wait_for(lambda: system_clock() > moments[-1])
    keyed = machines[-1]
    assert [bool(each.encryption) for each in keyed.manifest.generations] == [False, True]
    for at, held in zip(moments, (["plain"], ["plain", "encrypted"]), strict=True):
        Restorer(keyed.settings, system_clock, keyed.said.append, credentials).from_replica(at=at)
        assert keyed.replicated_notes() == held
    rotated = machine(url=url, replica_sse_key_file=new_key())
    with rotated.serving():
        assert rotated.replicated_notes() == ["plain", "encrypted"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["serving", "command"])
def test_a_forgotten_key_never_uploads_plaintext(machine, s3, new_key, way):
    url = s3.url()
    with machine(url=url, replica_sse_key_file=new_key()).serving() as db:
        write(db, "note")
    before, forgetful = ltx_keys(s3, url), machine(url=url)
    with getattr(forgetful, way)() as db:
        write(db, "more")
        assert db.replica.behind
        assert "REPLICA_SSE_KEY_FILE" in forgetful.files.state().problem
    assert ltx_keys(s3, url) == before


def test_the_kms_key_is_named_to_litestream_and_in_the_gateways_own_writes():
    settings, asked = Settings(replica_sse_kms_key="alias/memory"), []
    assert sse.litestream_options(settings) == {"sse-kms-key-id": "alias/memory"}
    with server(lambda request: asked.append(request.headers) or (200, b"", ("ETag", '"1"'))) as endpoint:
        open_backend(f"s3://bucket?endpoint={endpoint}", settings).compare_and_swap("name", b"", None)
    assert asked[0]["x-amz-server-side-encryption-aws-kms-key-id"] == "alias/memory"


@pytest.mark.slow
def test_litestream_asks_for_the_kms_key_in_its_uploads(machine):
    uploads = []

    def answer(request):
        if request.command == "PUT":
            uploads.append(request.headers["x-amz-server-side-encryption-aws-kms-key-id"])
            return 200, b"", ("ETag", '"1"')
        return 200, b"<ListBucketResult></ListBucketResult>"

    with machine(url=None).command() as db, server(answer) as endpoint:
        first = machine(url=f"s3://bucket?endpoint={endpoint}", replica_sse_kms_key="alias/memory")
        first.files.update()
        write(db, "note")
        litestream = Litestream(
            first.settings, first.backend.litestream_config("1") | sse.litestream_options(first.settings)
        )
        try:
            litestream.sync(30)
        finally:
            litestream.stop()
    assert set(uploads) == {"alias/memory"}


@pytest.mark.parametrize("content", [None, "", "not base64!", "c2hvcnQ="])
def test_a_bad_key_file_is_explained(tmp_path, content):
    if content is not None:
        (tmp_path / "key").write_text(content)
    with pytest.raises(GatewayError, match="REPLICA_SSE_KEY_FILE"):
        sse.fingerprint(Settings(replica_sse_key_file=tmp_path / "key"))


@pytest.mark.parametrize("other", [{"replica_url": "file:///mnt/replica"}, {"replica_sse_key_file": "key"}])
def test_settings_that_cannot_work_together_are_refused(home, other):
    with pytest.raises(Invalid, match="REPLICA_SSE"):
        load_settings({}, home=home, replica_sse_kms_key="alias/memory", **other)
