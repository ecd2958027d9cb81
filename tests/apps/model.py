"""A stand-in language model that speaks the APIs of Anthropic, OpenAI and Google, and always says one thing."""

import json
from contextlib import contextmanager

from tests.support.standins import server

ANSWER = "The heron nests by the old mill."

_USAGE = {"input_tokens": 1, "output_tokens": 1}
_MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant"}
_ANTHROPIC = (
    {"type": "message_start", "message": _MESSAGE | {"model": "stand-in", "content": [], "usage": _USAGE}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ANSWER}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": _USAGE},
    {"type": "message_stop"},
)
_OPENAI = (
    {"type": "response.created", "response": {"id": "resp_1"}},
    {
        "type": "response.output_item.done",
        "item": _MESSAGE | {"content": [{"type": "output_text", "text": ANSWER}]},
    },
    {"type": "response.completed", "response": {"id": "resp_1", "usage": _USAGE | {"total_tokens": 2}}},
)
_GOOGLE = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": ANSWER}]}, "finishReason": "STOP"}]
}
_STREAMS = {"/messages": _ANTHROPIC, "/responses": _OPENAI, ":streamGenerateContent": (_GOOGLE,)}


@contextmanager
def stand_in_model():
    """Yields its URL, and a list that gathers the body of each request for an answer."""
    requests = []

    def answer(request):
        path = request.path.partition("?")[0]
        if path.endswith(":generateContent"):
            return 200, _GOOGLE
        if not (events := next((events for end, events in _STREAMS.items() if path.endswith(end)), None)):
            return 404, {}
        requests.append(json.loads(request.body))
        return 200, "".join(map(_event, events)).encode(), ("Content-Type", "text/event-stream")

    with server(answer) as url:
        yield url, requests


def _event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
