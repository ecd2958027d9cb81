"""What `doctor` reports."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from gateway.domain.errors import GatewayError


class CheckResult(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    check: str
    result: CheckResult
    message: str
    """Unless all is well, it ends with the remedy."""


class Concern(GatewayError):
    """Worth the person's attention, though the gateway works."""


def examine(check: str, test: Callable[[], str]) -> Finding:
    """Run a test, which returns what it found to be well, or raises what it did not."""
    try:
        return Finding(check, CheckResult.OK, test())
    except GatewayError as error:
        return Finding(
            check, CheckResult.WARNING if isinstance(error, Concern) else CheckResult.FAILED, str(error)
        )
