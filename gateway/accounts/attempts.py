"""Limits on what can be tried with no credential: passwords, other sign-ins and registrations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import IPv6Address, ip_address, ip_network

from gateway.accounts.sql import throttles
from gateway.db.database import Database, Transaction
from gateway.domain.errors import Throttled


@dataclass(frozen=True)
class Limit:
    bucket: str
    attempts: int
    window: timedelta


def charge(db: Database, now: datetime, what: str, limits: Sequence[Limit]) -> None:
    """Count an attempt before it is made, so that many at once cannot all slip under a limit."""
    with db.read() as tx:  # A flood is turned away without taking the write lock.
        _check(tx, now, what, limits)
    with db.write(wait=False) as tx:
        _check(tx, now, what, limits)
        throttles.delete_expired(tx, now)
        for limit in limits:
            throttles.count(tx, limit.bucket, now + limit.window)


def network(peer: str) -> str:
    """The address to count attempts against. For IPv6 it is the /64, all of which one subscriber can use."""
    try:
        address = ip_address(peer.partition("%")[0])
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((address, 64), strict=False))
    return str(address)


def _check(tx: Transaction, now: datetime, what: str, limits: Sequence[Limit]) -> None:
    waits = [
        until for limit in limits if (until := throttles.full_until(tx, limit.bucket, limit.attempts, now))
    ]
    if waits:
        seconds = math.ceil((max(waits) - now).total_seconds())
        wait = f"{math.ceil(seconds / 60)} minutes" if seconds > 60 else "a minute"
        raise Throttled(f"Too many {what}. Try again in {wait}.", seconds)
