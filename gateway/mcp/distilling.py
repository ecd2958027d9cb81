"""The prompt that has a connected assistant distill chat history, and `absorb`'s part in it."""

from collections.abc import Sequence

from gateway.conversations.sql.rows import Selection
from gateway.domain.principal import Principal
from gateway.learning.distilling import TASK, Distiller
from gateway.safety import blocks


def prompt(distiller: Distiller, principal: Principal, scope: str | None) -> str:
    if not (batch := distiller.next_batch(principal, Selection(scope=scope))):
        return "All of the chat history has been read. The facts from it wait in the user's inbox."
    arguments = f'batch="{batch.id}"' + (f', scope="{distiller.scope(scope)}"' if scope else "")
    return blocks.reply(
        *batch.blocks,
        TASK,
        f"Then call absorb with those facts, or an empty list, and {arguments}. They wait in the user's inbox,"
        " and its reply gives the next batch. You can stop after any batch.",
    )


def absorb_batch(
    distiller: Distiller, principal: Principal, batch: str, facts: Sequence[str], scope: str | None
) -> str:
    """`scope` chooses the next batch. A fact takes the scope of its conversation."""
    proposed = distiller.propose(principal, batch, facts)
    return blocks.reply(f"New facts for the inbox: {proposed}.", prompt(distiller, principal, scope))
