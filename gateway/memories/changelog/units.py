"""Tells the rows that state an action from those that followed from it."""

from collections.abc import Iterable, Sequence

from gateway.db.changes import Action, Change
from gateway.domain.records import Status


def by_unit(changes: Iterable[Change]) -> list[list[Change]]:
    """Group rows by unit. Units and their rows keep the order that they came in."""
    units: dict[str, list[Change]] = {}
    for change in changes:
        units.setdefault(change.unit, []).append(change)
    return list(units.values())


def primary(unit: Sequence[Change]) -> list[Change]:
    """Leave out a unit's side effects.

    A new version also supersedes, forgetting also trashes old versions, and any change can move a pin.
    """
    versions = {one.subject_id for one in unit if one.action == Action.ADD or is_approval(one)}
    stated = [
        one
        for one in unit
        if one.action != Action.PIN
        and not one.detail.get("automatic")
        and one.detail.get("by") not in versions
        and set(transition(one)) != {Status.SUPERSEDED, Status.TRASHED}
    ]
    return stated or [one for one in unit if one.action == Action.PIN]


def transition(change: Change) -> tuple[Status, ...]:
    """The status before and after. Empty for any other kind of change."""
    if change.action != Action.STATUS or not change.detail:
        return ()
    return Status(change.detail["before"]), Status(change.detail["after"])


def is_approval(change: Change) -> bool:
    return transition(change) == (Status.PENDING, Status.ACTIVE)
