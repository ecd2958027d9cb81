"""What can be done to many memories at once. It imports little, since commands need it to parse."""

from dataclasses import dataclass
from enum import StrEnum


class Verb(StrEnum):
    FORGET = "forget"
    RESTORE = "restore"
    MOVE = "move"
    RETAG = "retag"
    APPROVE = "approve"
    REJECT = "reject"

    @property
    def past(self) -> str:
        irregular = {Verb.FORGET: "forgot", Verb.RETAG: "retagged", Verb.REJECT: "rejected"}
        return irregular.get(self, f"{self}d")


@dataclass(frozen=True)
class Operation:
    verb: Verb
    to: str = ""
    """The scope to move to."""
    renamed: str = ""
    """With a move, the scope that `to` takes the place of. What lies below it keeps the rest of its path."""
    add_tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
