"""One request to the gateway, under a deadline that also covers the name lookup and a trickling reply."""

import json
import queue
import threading
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from gateway.connect.hooks.profiles import HookProfile
from gateway.domain.errors import Unavailable

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def post(profile: HookProfile, path: str, body: object, seconds: float) -> Any:
    """Return the reply's JSON, or raise `TimeoutError` after `seconds`."""
    outcomes: queue.SimpleQueue[tuple[int, bytes] | Exception] = queue.SimpleQueue()
    headers = {"Authorization": f"Bearer {profile.token}", "Content-Type": "application/json"}
    send = _direct if is_loopback(profile.base) else _through_httpx

    def run() -> None:
        try:
            outcomes.put(send(profile.base + path, headers, json.dumps(body).encode()))
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=seconds)
    except queue.Empty:
        raise TimeoutError(f"{profile.base} gave no answer in {seconds} s") from None
    if isinstance(outcome, Exception):
        raise Unavailable(f"Cannot reach {profile.base} ({outcome})")
    status, content = outcome
    if status != 200:
        raise Unavailable(f"{profile.base} answered HTTP {status}")
    return json.loads(content)


def is_loopback(base: str) -> bool:
    parts = urlsplit(base)
    return parts.scheme == "http" and parts.hostname in _LOOPBACK


def _direct(url: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
    """A local gateway needs no proxy or certificate, and importing httpx would double the hook's time."""
    from http.client import HTTPConnection

    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=30)) as connection:
        connection.request("POST", parts.path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def _through_httpx(url: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
    from gateway.connect.remote import http_client

    with http_client(headers) as http:
        response = http.post(url, content=body)
        return response.status_code, response.content
