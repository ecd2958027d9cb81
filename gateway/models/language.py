"""A client for an OpenAI-compatible chat endpoint, such as Ollama's."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gateway.domain.errors import Unavailable

PROMPT_TOKENS = 3000
"""Ollama's default context is 4,096 tokens, the answer included. Past it, the instructions are dropped."""

_LONGEST_ANSWER = 1024 * 1024
_BAD_REQUEST = (400, 422)
_BUSY = (429, 503)


@dataclass(frozen=True)
class LanguageModel:
    url: str
    """The base that ends in /v1."""
    model: str
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 20
    """Seconds for a whole call, however slowly the answer trickles in."""

    def complete(self, system: str, user: str, *, max_tokens: int = 1024, as_json: bool = False) -> str:
        """The model's answer, without its thinking.

        Blocks, so call it from a worker thread. Every failure is `Unavailable`.
        """
        import httpx2

        request: dict[str, object] = {
            "model": self.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
        }
        tuned = request | {"temperature": 0, "max_tokens": max_tokens}
        # LM Studio refuses this format. OpenAI's reasoning models refuse the tuning, and others spend
        # every token that it allows on thinking.
        requests: list[dict[str, object]] = [tuned, request]
        if as_json:
            requests.insert(0, tuned | {"response_format": {"type": "json_object"}})
        try:
            return asyncio.run(asyncio.wait_for(self._first_answer(requests), self.timeout))
        except TimeoutError:
            raise Unavailable(
                f"The language model gave no answer in {self.timeout:g} s. Use a smaller one."
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise Unavailable("The language model cannot be reached. Start it, or check its URL.") from None

    async def _first_answer(self, requests: Sequence[Mapping[str, object]]) -> str:
        for request in requests:
            status, body = await self._post(request)
            if status == 200:
                text, cut_off = _message(body)
                if text or not cut_off or request is requests[-1]:
                    return text
            elif status not in _BAD_REQUEST:
                break
        remedy = "It is busy, or its quota is spent." if status in _BUSY else "Check its URL, name and key."
        raise Unavailable(f"The language model answered HTTP {status}. {remedy}")

    async def _post(self, request: Mapping[str, object]) -> tuple[int, bytes]:
        import httpx2

        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        url = self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        async with (
            httpx2.AsyncClient(headers=headers, timeout=None) as client,
            client.stream("POST", url, json=request) as response,
        ):
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _LONGEST_ANSWER:
                    raise Unavailable("The language model's answer is over 1 MB. Check its URL.")
            return response.status_code, bytes(body)


def json_object(answer: str) -> dict[str, object]:
    """The object in a model's answer, which is often in a code fence. Empty if there is none."""
    try:
        return dict(json.loads(answer[answer.find("{") : answer.rfind("}") + 1]))
    except (ValueError, RecursionError):
        return {}


def _message(body: bytes) -> tuple[str, bool]:
    """What was said after any thinking, and whether the limit on tokens ended it."""
    try:
        choice = json.loads(body)["choices"][0]
        # It is null if the model declined, or only thought.
        content: str = choice["message"].get("content") or ""
        said = content.rpartition("</think>")[2].partition("<think>")[0].strip()
        return said, choice.get("finish_reason") == "length"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unavailable(
            "The language model's answer is not a chat completion. Its URL should end in /v1."
        ) from None
