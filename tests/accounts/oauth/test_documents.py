import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gateway.accounts.oauth import documents
from gateway.accounts.oauth.documents import fetch_document, is_document_url, public_address
from gateway.domain.errors import Invalid, Unavailable

HOST = "app.example"
PUBLIC = "93.184.216.34"


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.headers["Host"], self.path))
        self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
        self.send_header("Location", "/client.json")
        self.end_headers()
        with suppress(OSError):
            while self.path == "/drip" and not self.server.closing.wait(0.02):
                self.wfile.write(b" ")
            bodies = {"/large": b" " * 100_000, "/page": b"<html>", "/deep": b"[" * 10_000}
            self.wfile.write(bodies.get(self.path, b'{"client_name": "App"}'))

    def log_message(self, *_):
        pass


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={HOST}")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))
    return path


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """An HTTPS server on loopback, which every host name leads to."""
    certificate = self_signed(tmp_path / "app.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    trust = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr(documents, "public_address", lambda host: "127.0.0.1")
    monkeypatch.setattr(documents, "download", partial(documents.download, trust=trust))
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.asked, server.closing = [], threading.Event()
        server.url = f"https://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_the_checked_address_is_asked_under_the_name_in_the_url(publisher):
    assert fetch_document(f"{publisher.url}/client.json") == {"client_name": "App"}
    assert publisher.asked == [(f"{HOST}:{publisher.server_port}", "/client.json")]


def test_the_certificate_must_be_for_the_name_in_the_url(publisher):
    with pytest.raises(Unavailable, match="could not be fetched"):
        fetch_document(f"https://other.example:{publisher.server_port}/client.json")
    assert publisher.asked == []


@pytest.mark.parametrize(
    ("path", "error"),
    [("/moved", "302"), ("/gone", "404"), ("/large", "16 kB"), ("/page", "not JSON"), ("/deep", "not JSON")],
)
def test_only_a_small_json_answer_at_that_very_url_counts(publisher, path, error):
    with pytest.raises((Invalid, Unavailable), match=error):
        fetch_document(publisher.url + path)
    assert len(publisher.asked) == 1


def test_a_server_that_drips_bytes_is_given_up_on(publisher, monkeypatch):
    monkeypatch.setattr(documents, "SECONDS", 0.3)
    with pytest.raises(Unavailable, match="too long"):
        fetch_document(f"{publisher.url}/drip")


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "ff0e::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_a_host_with_any_private_address_is_refused(address):
    with pytest.raises(Invalid, match="public address"):
        public_address(HOST, lambda host: [PUBLIC, address])


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_a_public_address_is_the_one_to_use(address):
    assert public_address(HOST, lambda host: [address]) == address


@pytest.mark.parametrize(
    "url",
    [
        "http://app.example/client.json",
        "https://app.example",
        "https://app.example/",
        "https://me@app.example/client.json",
        "https://app.example/a/%2e%2e/client.json",
        "https://app.example/client.json#part",
    ],
)
def test_a_document_needs_a_plain_https_url_with_a_path(url):
    assert not is_document_url(url)
