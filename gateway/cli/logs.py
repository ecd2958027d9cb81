"""The log of a serving process. It holds no token and no stored text."""

import logging
import traceback
from asyncio import CancelledError
from collections.abc import Callable
from time import gmtime

# Their messages can quote a request, a token or a query's parameters.
_INDISCREET = ("mcp", "authlib", "psycopg", "asyncio", "python_multipart")


def configure(level: str, redact: Callable[[str], str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(redact))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("gateway").setLevel(level.upper())
    for name in (*_INDISCREET, "uvicorn"):
        logging.getLogger(name).setLevel(logging.ERROR)


class _Formatter(logging.Formatter):
    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__()
        self.converter = gmtime
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        discreet = record.name.partition(".")[0] not in _INDISCREET
        message = (
            self._redact(record.getMessage()) if discreet else f"{record.name} failed in {record.funcName}"
        )
        line = f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%SZ')} {record.levelname.lower()} {message.strip()}"
        error = record.exc_info[1] if record.exc_info else None
        if not error or isinstance(error, CancelledError):  # A shutdown cut the request short.
            return line
        return "\n".join([line, *_frames(error)])


def _frames(error: BaseException) -> list[str]:
    """Where it failed, and with which type. An exception's message can quote what was being handled."""
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    lines = [line for cause in inner if cause for line in _frames(cause)]
    return [
        *lines,
        *(frame.rstrip() for frame in traceback.format_tb(error.__traceback__)),
        type(error).__name__,
    ]
