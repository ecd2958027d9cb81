"""Runs the site on uvicorn."""

import ctypes
import errno
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from gateway.domain.errors import Unavailable
from gateway.settings import Settings
from gateway.web.connections import limited_protocol, room_for_connections

log = logging.getLogger(__name__)

# Longer than a proxy keeps an idle connection, so that it never reuses one that we are closing.
_IDLE_SECONDS = 125
_DRAIN_SECONDS = 8
_STOP_SECONDS = 25
"""Less than the 30 seconds after which our systemd unit and Compose file kill the process."""
_LINGER_SECONDS = 2
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Stop glibc from giving each thread a heap that never shrinks. Call it before any thread starts.

    Under lasting load, this saves over a quarter of the process's memory.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has no such heaps.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def listen(settings: Settings) -> socket.socket:
    """Take the port before anything slow is done, so that a busy one is reported at once."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise Unavailable(
                f"Port {settings.port} is in use. Stop what uses it, or choose another with --port."
            ) from None
        raise Unavailable(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}. Change --host or --port."
        ) from None
    return listener


def serve(site: ASGIApp, settings: Settings, listener: socket.socket, started: Callable[[], None]) -> None:
    """Answer until SIGTERM or Ctrl-C, then finish the requests under way and raise that signal again."""
    config = uvicorn.Config(
        site,
        http=limited_protocol(room_for_connections()),
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,  # It would print secret URLs.
        server_header=False,
        forwarded_allow_ips=list(settings.trusted_proxies),
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    _Server(config, started).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, started: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_start = started

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        threading.Thread(target=_exit_in_time, name="deadline", daemon=True).start()
        await super().shutdown(sockets)


def _exit_in_time() -> None:
    """End the process if a call or a job keeps it alive. Python cannot cancel a thread, and waits for it.

    This is as safe as a crash: what was acknowledged is on disk, and an open transaction is rolled back.
    """
    main = threading.main_thread()
    main.join(_STOP_SECONDS)
    if not main.is_alive():  # Everything is closed, so only a call's thread can be in the way.
        time.sleep(_LINGER_SECONDS)
        if not any(thread.is_alive() and not thread.daemon for thread in threading.enumerate()):
            return
    log.error(
        "Stopping without waiting for work that is still running. Its unfinished changes are not stored."
    )
    os._exit(1)
