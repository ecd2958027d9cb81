"""Asks a running Litestream to sync, over its Unix socket. Its own `sync` command is ten times slower."""

import json
import math
import socket
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from gateway.domain.errors import Unavailable


class NotListening(Unavailable):
    """Litestream is starting, or has ended."""


def sync(address: Path, store: Path, timeout: float) -> int:
    """Wait until the replica has every commit so far. Return the last transaction id."""
    deadline = time.monotonic() + timeout
    wanted, replicated = _ask(address, store, timeout)
    while replicated < wanted:
        _, replicated = _ask(address, store, deadline - time.monotonic())
    return wanted


def too_slow(timeout: float) -> str:
    return f"The replica did not answer within {timeout:g} seconds. Check its disk or network."


def _ask(address: Path, store: Path, timeout: float) -> tuple[int, int]:
    request = json.dumps({"path": str(store), "wait": True, "timeout": math.ceil(timeout)})
    with closing(HTTPConnection("litestream")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        # In an outage Litestream may ignore the time-out in the request.
        connection.sock.settimeout(max(timeout, 0.001))
        try:
            connection.sock.connect(str(address))
            connection.request("POST", "/sync", request)
            reply = json.loads(connection.getresponse().read())
        except TimeoutError:
            raise Unavailable(too_slow(timeout)) from None
        except (OSError, HTTPException, ValueError):
            raise NotListening("Litestream is not running.") from None
    if not reply.get("txid"):
        cause = " ".join(str(reply.get("error", "no reason given")).split())[:300]
        raise Unavailable(f"Litestream could not sync ({cause}). Check the replica and this disk.")
    return reply["txid"], reply.get("replicated_txid", 0)
