"""Decides whether missing files were deleted on purpose, or the folder was lost or unmounted."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from gateway.domain.errors import Invalid

_MANY = 10


class Missing(StrEnum):
    """What a person wants done about missing files, however many there are."""

    TRASH = "trash"
    RESTORE = "restore"


def check_losses(root: Path, lost: Sequence[str], total: int, *, is_empty: bool) -> None:
    """Deleting the only file in a vault is a deletion like any other, unless its folder went too."""
    if lost and is_empty and (len(lost) > 1 or not (root / lost[0]).parent.is_dir()):
        raise emptied(root)
    if len(lost) > max(_MANY, total / 2):
        raise _stop(root, f"has lost {len(lost):,} of its {total:,} memories")


def emptied(root: Path) -> Invalid:
    return _stop(root, "has been emptied")


def _stop(root: Path, event: str) -> Invalid:
    return Invalid(
        f"{root} {event}, so nothing was changed. Bring its files back, or sync with"
        " `--missing restore` to write them again, or `--missing trash` to forget them."
    )
