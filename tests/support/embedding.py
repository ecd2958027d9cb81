"""Real embedding models, and a loopback server that speaks OpenAI's embeddings API."""

import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gateway.domain.errors import Unavailable
from gateway.models.loading import EmbeddingModel
from gateway.settings import Settings
from tests.support.programs import missing

DEFAULT = Settings.model_fields["embedding_model"].default


@cache
def embedder(name=DEFAULT):
    """Downloads it the first time. With no network the test is skipped, except in CI."""
    try:
        return EmbeddingModel(Settings(embedding_model=name)).load()
    except Unavailable as error:
        return missing(f"The model ({error})")


@pytest.fixture(scope="session")
def model():
    """The default model's name, once it is ready: `open_with(embedding_model=model)`."""
    embedder()
    return DEFAULT


class Endpoint:
    """Serves `embed(texts)`. Set `answer` to a status and a body to send those instead."""

    def __init__(self, embed):
        self.embed = embed
        self.answer = None
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reply(self, request):
        vectors = enumerate(self.embed(request["input"]))
        data = [{"index": index, "embedding": [float(x) for x in vector]} for index, vector in vectors]
        return 200, json.dumps({"data": data[::-1]}).encode()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        endpoint = self.server.endpoint
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        status, body = endpoint.answer or endpoint.reply(request)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
