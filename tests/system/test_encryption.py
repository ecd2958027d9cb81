import errno
import io

import pyrage
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from gateway.domain.errors import GatewayError
from gateway.system.encryption import ChunkReader, Decryptor, Recipients

KEY = pyrage.x25519.Identity.generate()
RECIPIENTS = Recipients([str(KEY.to_public())])


def round_trip(folder, identity, recipients=RECIPIENTS):
    (folder / "identity").write_bytes(identity)
    with (folder / "encrypted").open("wb") as file:
        recipients.encrypt(ChunkReader([b"one ", b"", b"two"]), file)
    Decryptor([folder / "identity"], lambda name: "phrase").decrypt(folder / "encrypted", folder / "plain")
    return (folder / "plain").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_identity_file_reads_however_it_was_saved(tmp_path, encoding):
    text = f"# created today\r\n{pyrage.x25519.Identity.generate()}\r\n\r\n  {KEY} "
    assert round_trip(tmp_path, text.encode(encoding)) == b"one two"


@pytest.mark.slow
def test_an_identity_file_may_be_under_a_passphrase(tmp_path):
    assert (
        round_trip(tmp_path, pyrage.passphrase.encrypt(str(KEY).encode(), "phrase", armored=True))
        == b"one two"
    )


def test_an_ssh_key_works(tmp_path):
    key = Ed25519PrivateKey.generate()
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    assert round_trip(tmp_path, private, Recipients([f"{public} me@laptop\n"])) == b"one two"


@pytest.mark.parametrize(
    "content",
    [b"", b"# only a comment", str(KEY.to_public()).encode(), b"\x80\x81\x82"],
    ids=["empty", "comment", "public key", "binary"],
)
def test_a_file_with_no_private_key_is_explained(tmp_path, content):
    with pytest.raises(GatewayError, match="--identity file"):
        round_trip(tmp_path, content)


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_a_full_disk_is_an_error_even_at_the_last_write(size):
    class Full:
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        RECIPIENTS.encrypt(io.BytesIO(bytes(size)), Full())


def test_encryption_streams():
    target, held_back = io.BytesIO(), []

    def chunks():
        for count in range(100):
            held_back.append(count * 65536 - target.tell())
            yield bytes(65536)

    RECIPIENTS.encrypt(ChunkReader(chunks()), target)
    assert max(held_back) < 4 * 65536
