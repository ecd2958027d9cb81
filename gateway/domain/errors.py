"""Failures that a person or a model can act on.

A message is one line that names the cause and the remedy. It never quotes stored text: a failure that
has a memory to show carries the record, so that the renderer can put it in a block.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A hook imports this module, and cannot spare the time for the records.
    from gateway.domain.records import Memory


class GatewayError(Exception):
    pass


class Invalid(GatewayError):
    """The input is malformed or past a limit."""


class Denied(GatewayError):
    """The credential does not allow this."""


class NotFound(GatewayError):
    """It does not exist, or the credential may not know that it does."""


class Unavailable(GatewayError):
    """The store, the replica or another part cannot do its job now."""


class Throttled(GatewayError):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Stale(GatewayError):
    """The version to change has a successor. `current` is None if the credential may not read it."""

    def __init__(self, message: str, current: "Memory | None") -> None:
        super().__init__(message)
        self.current = current
