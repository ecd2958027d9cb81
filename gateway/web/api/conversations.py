"""Chat history over REST: searching and reading it, and adding to it from an import or a hook."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self, TypeVar

from pydantic import Field

from gateway.conversations.reader import ConversationReader
from gateway.conversations.recorder import Recorder
from gateway.conversations.records import Message, Receipt, Speaker
from gateway.conversations.saved_memories import SavedMemories
from gateway.conversations.search import ConversationSearch
from gateway.conversations.sql.rows import Selection
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.mcp.arguments import Arguments
from gateway.mcp.tools.history import SearchConversationsArguments, hit_block
from gateway.safety import blocks
from gateway.transfer.chats import native
from gateway.transfer.fields import Fields
from gateway.web.api.endpoints import endpoint

T = TypeVar("T")


@dataclass
class SaidMessage:
    id: str
    conversation: str
    title: str | None
    scope: str
    source: str
    position: int
    role: Speaker
    name: str | None
    at: datetime
    content: str

    @classmethod
    def of(cls, message: Message) -> Self:
        chat = message.conversation
        said = (message.position, message.role, message.name, message.at, message.content)
        return cls(message.id, chat.id, chat.title, chat.scope, chat.source, *said)


@dataclass
class MessageMatches:
    messages: list[SaidMessage]
    cursor: str | None
    context: str


@endpoint("GET", "/api/conversations/search", uses=lambda s: (s.conversation_search,))
def search_conversations(
    search: ConversationSearch, principal: Principal, args: SearchConversationsArguments
) -> MessageMatches:
    """Search past chats, best match first. Needs the history tool set.

    While `cursor` is not null, repeat the call with it for the next page. `context` has the matches in blocks.
    """
    selection = Selection(scope=args.scope, after=args.after, before=args.before)
    page = search.find(principal, args.query, selection, args.limit, args.cursor)
    return MessageMatches(
        [SaidMessage.of(hit.message) for hit in page.hits],
        page.hits[-1].cursor if page.more else None,
        blocks.reply(*map(hit_block, page.hits)),
    )


class ReadConversationArguments(Arguments):
    id: str
    offset: int = Field(0, ge=0, le=10**9, description="Start after this position")
    limit: int = Field(20, ge=1, le=limits.RESULTS)


@dataclass
class ConversationPart:
    messages: list[SaidMessage]
    next_offset: int | None


@endpoint("GET", "/api/conversations/{id}", uses=lambda s: (s.conversations,))
def get_conversation(
    reader: ConversationReader, principal: Principal, args: ReadConversationArguments
) -> ConversationPart:
    """Read a past chat in order. While `next_offset` is not null, repeat the call with it as `offset`."""
    conversation, _ = reader.find(principal, args.id)
    messages = reader.messages(principal, conversation, args.offset + 1, args.limit + 1)
    shown = messages[: args.limit]
    return ConversationPart(
        list(map(SaidMessage.of, shown)), shown[-1].position if messages[args.limit :] else None
    )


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
