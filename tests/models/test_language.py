import json

import pytest

from gateway.domain.errors import Unavailable
from gateway.models.language import LanguageModel
from tests.support.chat import TRICKLE, chat_endpoint


def test_a_completion_sends_the_model_the_key_and_both_messages():
    with chat_endpoint("Hello.") as endpoint:
        model = LanguageModel(endpoint.url + "/", "tiny", api_key="let-me-in")
        assert model.complete("Be brief.", "Hi", as_json=True) == "Hello."
    [request] = endpoint.requests
    assert (request["path"], request["key"]) == ("/v1/chat/completions", "Bearer let-me-in")
    assert [message["content"] for message in request["messages"]] == ["Be brief.", "Hi"]
    assert (request["model"], request["response_format"]) == ("tiny", {"type": "json_object"})
    assert "let-me-in" not in repr(model)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (500, "HTTP 500"),
        (b"<html>", "not a chat completion"),
        (b'{"choices": []}', "not a chat completion"),
        (b'{"choices": [{"message": {"content": 5}}]}', "not a chat completion"),
        (400, "HTTP 400"),
        (429, "busy, or its quota"),
        (lambda _: b" " * 2_000_000, "over 1 MB"),
    ],
)
def test_a_bad_answer_is_an_error_that_names_the_cause(answer, cause):
    with chat_endpoint(answer) as endpoint, pytest.raises(Unavailable, match=cause):
        LanguageModel(endpoint.url, "tiny").complete("", "")


def test_an_answer_that_trickles_for_ever_is_cut_off():
    with chat_endpoint(TRICKLE) as endpoint, pytest.raises(Unavailable, match=r"no answer in 0\.3 s"):
        LanguageModel(endpoint.url, "tiny", timeout=0.3).complete("", "")


@pytest.mark.parametrize("refused", ["response_format", "max_tokens", "temperature"])
def test_an_option_that_the_server_refuses_is_left_out(refused):
    with chat_endpoint(lambda request: 400 if refused in request else "{}") as endpoint:
        assert LanguageModel(endpoint.url, "tiny").complete("", "", as_json=True) == "{}"


@pytest.mark.parametrize("content", [None, "", "<think>First, the user"])
def test_a_model_that_spends_its_tokens_on_thinking_is_asked_again_with_no_limit(content):
    def answer(request):
        cut_off = {"choices": [{"message": {"content": content}, "finish_reason": "length"}]}
        return json.dumps(cut_off).encode() if "max_tokens" in request else "<think>Hm.</think>\nYes."

    with chat_endpoint(answer) as endpoint:
        assert LanguageModel(endpoint.url, "tiny").complete("", "", max_tokens=8) == "Yes."
