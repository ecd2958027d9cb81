import numpy as np
import pytest

from gateway.domain.errors import Unavailable
from gateway.models.endpoint import EndpointEmbedder
from tests.support.embedding import Endpoint


@pytest.fixture
def endpoint():
    with Endpoint(lambda texts: [[len(text), 10] for text in texts]) as running:
        yield running


def test_vectors_come_in_the_order_asked_and_at_unit_length(endpoint):
    vectors = EndpointEmbedder(endpoint.url, "any", "key").passages(["x" * size for size in range(1, 71)])
    assert np.allclose(vectors[:, 0] / vectors[:, 1], np.arange(1, 71) / 10)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert {(one["path"], one["model"], one["key"]) for one in endpoint.requests} == {
        ("/v1/embeddings", "any", "Bearer key")
    }


def test_a_known_family_gets_its_prefixes(endpoint):
    EndpointEmbedder(endpoint.url, "nomic-embed-text:latest", None).query("port")
    assert endpoint.requests[-1]["input"] == ["search_query: port"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((401, b"{}"), "HTTP 401"),
        ((429, b"You exceeded your current quota"), "busy, or its quota"),
        ((413, b""), "even a short text"),
        ((200, b"<html>"), "not a list of vectors"),
        ((200, b'{"data": []}'), "not a list of vectors"),
        ((200, b'{"data": [{"embedding": [NaN, 1]}]}'), "not a list of vectors"),
        ((200, b'{"data": [{"embedding": [1, 2, 3]}]}'), "another model"),
    ],
)
def test_a_bad_answer_is_named(endpoint, answer, said):
    embedder = EndpointEmbedder(endpoint.url, "any", None)
    endpoint.answer = answer
    with pytest.raises(Unavailable, match=said):
        embedder.query("port")


@pytest.mark.parametrize(
    "refusal", [(413, b""), (400, b"maximum context length is 512"), (500, b"input is too large to process")]
)
def test_what_the_server_finds_too_much_is_sent_in_fewer_or_shorter_inputs(endpoint, refusal):
    def reply(request):
        texts = request["input"]
        return refusal if len(texts) > 10 or max(map(len, texts)) > 200 else usual(request)

    usual, endpoint.reply = endpoint.reply, reply
    vectors = EndpointEmbedder(endpoint.url, "any", None).passages(["x" * 20] * 15 + ["x" * 600, "x"])
    assert np.allclose(vectors[:, 0] / vectors[:, 1] * 10, [20] * 15 + [150, 1])


def test_an_endpoint_that_has_stopped_is_named():
    with Endpoint(list) as stopped:
        pass
    with pytest.raises(Unavailable, match="cannot be reached"):
        EndpointEmbedder(stopped.url, "any", None)
