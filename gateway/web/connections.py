"""Limits the number of connections, and the size of their headers and the wait for them. uvicorn does not."""

import asyncio
import sys
from contextlib import suppress

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

CONNECTIONS = 1000
HEADER_SECONDS = 15
HEADER_BYTES = 64 * 1024
HEADERS = 200
_PIPELINED = 16
# The parser takes whatever it is given in one go, so the limits are checked between pieces.
_PIECE_BYTES = 4096
_TOO_MANY = f"The headers are over the limit of {HEADER_BYTES // 1024} kB or {HEADERS} lines."


def room_for_connections() -> int:
    """Raise the limit on open files if that is allowed, and leave half of it to the store and the models."""
    if sys.platform == "win32":
        return 256  # select() takes 512 sockets.
    import resource

    wanted = 4 * CONNECTIONS
    soft, hard = (
        wanted if limit == resource.RLIM_INFINITY else min(limit, wanted)
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < hard:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            soft = hard
    return min(CONNECTIONS, soft // 2)


def limited_protocol(room: int) -> type[HttpToolsProtocol]:
    """The protocol for one server, which keeps at most `room` connections."""

    class Limited(_Connection):
        pool = _ConnectionPool(room)

    return Limited


class _ConnectionPool:
    """When full, drops the connection that has been idle longest. Refusing new ones instead
    would let a stranger lock everybody out with connections that say nothing."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._by_last_request: dict[_Connection, None] = {}

    def touch(self, connection: "_Connection") -> None:
        self.remove(connection)
        self._by_last_request[connection] = None
        if len(self._by_last_request) > self._room:
            oldest = next((one for one in self._by_last_request if not one.is_being_served), connection)
            self.remove(oldest)
            oldest.transport.abort()

    def remove(self, connection: "_Connection") -> None:
        self._by_last_request.pop(connection, None)


class _Connection(HttpToolsProtocol):
    pool: _ConnectionPool
    _deadline: asyncio.TimerHandle | None = None
    _unparsed = 0
    """Bytes since the last complete headers or part of a body. Trailers count too."""

    @property
    def is_being_served(self) -> bool:
        """False while we wait for the peer to send, or to read."""
        cycle = self.cycle
        return bool(cycle) and not (cycle.response_complete or cycle.more_body or self.flow.write_paused)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_headers()
        self.pool.touch(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        self.pool.remove(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Bytes between requests are either headers or the rest of a refused body.
        if not self.cycle or self.cycle.response_complete:
            self._expect_headers()
        start = 0
        while start < len(data) and not self.transport.is_closing():
            piece = data[start : start + min(_PIECE_BYTES, HEADER_BYTES - self._unparsed)]
            start += len(piece)
            self._unparsed += len(piece)
            super().data_received(piece)
            if self._unparsed >= HEADER_BYTES:
                self.send_400_response(_TOO_MANY)
            elif len(self.pipeline) > _PIPELINED:
                self.transport.abort()

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= HEADERS:
            self.send_400_response(_TOO_MANY)
            raise ValueError(_TOO_MANY)  # It stops the parser.
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        self._stop_waiting()
        self.pool.touch(self)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def _expect_headers(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(HEADER_SECONDS, self.transport.abort)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None
