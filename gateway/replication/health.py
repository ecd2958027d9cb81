"""Reports the replica's health from files in the home folder, with no network request.

Litestream's own status and metrics look healthy throughout an outage, so none of this comes from them.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from gateway.domain.times import Clock
from gateway.replication.state import ReplicaFiles
from gateway.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Health:
    url: str
    mode: str
    state: Literal["ok", "behind", "refused", "off"]
    """Behind: writes are saved here only. Refused: the replica is another's, and so writes are refused.
    Off: the store had this replica, and nobody has confirmed that it should have none."""
    lag: float
    """Seconds since the replica was last known to be complete; 0 while all is well."""
    problem: str | None
    synced_at: datetime | None
    verified_at: datetime | None
    verify_problem: str | None


def unconfirmed_off(url: str) -> str:
    return (
        f"REPLICA_URL is not set, so changes no longer go to {url}. Set it and restart `serve`,"
        " or confirm with `memory-gateway replica off`."
    )


def replica_health(settings: Settings, clock: Clock) -> Health | None:
    """Return the health, or None if replication is off on purpose."""
    files = ReplicaFiles(settings.home)
    state, verification = files.state(), files.verification()
    url = state.url or settings.replica_url or state.former_url
    if url is None or settings.database_url:
        return None
    off = not (state.url or settings.replica_url)
    problem = unconfirmed_off(url) if off else state.problem
    if not problem and not (state.streaming or state.released):
        problem = "No sync has finished lately. Start `memory-gateway serve`, unless it is running."
    behind_for = (clock() - state.synced_at).total_seconds() if problem and state.synced_at else 0.0
    return Health(
        url=url,
        mode=settings.replica_mode,
        state="off" if off else "refused" if state.refused else "behind" if problem else "ok",
        lag=max(behind_for, 0.0),
        problem=problem,
        synced_at=state.synced_at,
        verified_at=verification.passed_at,
        verify_problem=verification.problem,
    )
