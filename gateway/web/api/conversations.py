"""The endpoint by which an import or a hook on another device adds chat history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import Field

from gateway.conversations.recorder import Recorder
from gateway.conversations.records import Receipt
from gateway.conversations.saved_memories import SavedMemories
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.mcp.arguments import Arguments
from gateway.transfer.chats import native
from gateway.transfer.fields import Fields
from gateway.web.api.endpoints import endpoint

T = TypeVar("T")


class AddConversationsArguments(Arguments):
    conversations: tuple[dict[str, Any], ...] = Field(
        (),
        description='Each as {"id", "source"?, "title"?, "scope"?, "messages": [{"role", "name"?, "content", "at"?}]}',
    )
    memories: tuple[dict[str, Any], ...] = Field(
        (),
        description='Saved ones, as {"content", "source"?, "type"?, "scope"?, "title"?, "at"?, "uncertain"?}',
    )
    dry_run: bool = False


@dataclass
class Receipts:
    conversations: list[Receipt]
    memories: list[Receipt]


@endpoint("POST", "/api/conversations", uses=lambda s: (s.recorder, s.saved_memories))
def add_conversations(
    recorder: Recorder, saved: SavedMemories, principal: Principal, args: AddConversationsArguments
) -> Receipts:
    """Add conversations, or the new messages of stored ones. What is stored or forgotten already is left out.

    Each record gets a receipt, whose `problem` says why it was refused. Needs the history tool set.
    """
    limits.check_count("The request", len(args.conversations) + len(args.memories), limits.RESULTS)
    return Receipts(
        _each(
            args.conversations, native.read, lambda all: recorder.add(principal, all, dry_run=args.dry_run)
        ),
        _each(args.memories, native.read_memory, lambda all: saved.add(principal, all, dry_run=args.dry_run)),
    )


def _each(
    records: Sequence[dict[str, Any]], read: Callable[[Fields], T], add: Callable[[list[T]], list[Receipt]]
) -> list[Receipt]:
    readable, refused = [], {}
    for number, record in enumerate(records):
        try:
            readable.append(read(Fields(record)))
        except Invalid as error:
            refused[number] = Receipt(problem=str(error))
    receipts = iter(add(readable))
    return [refused.get(number) or next(receipts) for number in range(len(records))]
