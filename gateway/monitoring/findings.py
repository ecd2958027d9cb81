"""What `doctor` reports."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from gateway.domain.errors import GatewayError


class Result(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    check: str
    result: Result
    message: str
    """Unless all is well, it ends with the remedy."""


class Concern(GatewayError):
    """Worth the person's attention, though the gateway works."""


def examine(check: str, test: Callable[[], str]) -> Finding:
    """Run a test, which returns what it found to be well, or raises what it did not."""
    try:
        return Finding(check, Result.OK, test())
    except GatewayError as error:
        return Finding(check, Result.WARNING if isinstance(error, Concern) else Result.FAILED, str(error))
