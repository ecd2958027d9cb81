"""The tools that read chat history."""

from collections.abc import Container, Iterator

from pydantic import Field

from gateway.conversations.blocks import excerpt, whole
from gateway.conversations.reader import ConversationReader
from gateway.conversations.records import Conversation, Message
from gateway.conversations.search import ConversationSearch, MessageHit
from gateway.conversations.sql.rows import Selection
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal, ToolSet
from gateway.mcp.arguments import Arguments, Time
from gateway.mcp.tool import Effect, tool
from gateway.safety import blocks

_NEAR = 4
_ROOM_OF_A_NEIGHBOUR = 2500
_ROOM_OF_A_PAGE = 24_000


class SearchConversationsArguments(Arguments):
    query: str
    scope: str | None = None
    after: Time | None = None
    before: Time | None = None
    limit: int = Field(10, ge=1, le=limits.RESULTS)
    cursor: str | None = None


@tool(ToolSet.HISTORY, Effect.READ, SearchConversationsArguments, uses=lambda s: (s.conversation_search,))
def search_conversations(
    search: ConversationSearch, principal: Principal, args: SearchConversationsArguments
) -> str:
    """Search what the user and their assistants said in past chats."""
    selection = Selection(scope=args.scope, after=args.after, before=args.before)
    page = search.find(principal, args.query, selection, args.limit, args.cursor)
    if not page.hits:
        return "No messages match."
    ids = {hit.message.id for hit in page.hits}
    shown = blocks.fitting(hit_block(hit, ids) for hit in page.hits)
    more = page.more or len(shown) < len(page.hits)
    return blocks.reply(
        *shown,
        "To read one in full, with those near it, call get_conversation with its id.",
        f'There are more: repeat the call with cursor="{page.hits[len(shown) - 1].cursor}".'
        if more
        else None,
    )


def hit_block(hit: MessageHit, also_shown: Container[str] = ()) -> blocks.Block:
    previous, next = (None if not one or one.id in also_shown else one for one in (hit.previous, hit.next))
    return excerpt(hit.message, hit.offset, previous, next)


class GetConversationArguments(Arguments):
    id: str
    around: int | None = Field(None, ge=1, le=10**9, description="A position")
    offset: int = Field(0, ge=0, le=10**9)


@tool(ToolSet.HISTORY, Effect.READ, GetConversationArguments, uses=lambda s: (s.conversations,))
def get_conversation(reader: ConversationReader, principal: Principal, args: GetConversationArguments) -> str:
    """Read a past chat from its start, or around one message."""
    return read(reader, principal, args)


def read(
    reader: ConversationReader,
    principal: Principal,
    args: GetConversationArguments,
    room: int = _ROOM_OF_A_PAGE,
) -> str:
    """`offset` counts messages. With `around`, it counts the characters of that message."""
    conversation, position = reader.find(principal, args.id)
    around = args.around or position
    if (around or args.offset + 1) > conversation.last_position:
        raise Invalid(f"That is past the end: this conversation has {conversation.last_position} positions.")
    if not around:
        messages = reader.messages(principal, conversation, args.offset + 1, limits.RESULTS)
        return blocks.reply(*_in_order(conversation, messages, room))
    messages = reader.messages(principal, conversation, around - _NEAR, 2 * _NEAR + 1)
    near = [one for one in messages if abs(one.position - around) <= (0 if args.offset else _NEAR)]
    return blocks.reply(*_around(conversation, near, around, args.offset, room))


def _in_order(conversation: Conversation, messages: list[Message], room: int) -> Iterator[str]:
    shown = blocks.fitting((whole(one, room=room)[0] for one in messages), room)
    yield from shown
    if shown and (rest := whole(last := messages[len(shown) - 1], room=room)[1]):
        yield _rest_of(last, rest)
    yield from _later(conversation, messages[: len(shown)])


def _around(
    conversation: Conversation, messages: list[Message], around: int, offset: int, room: int
) -> Iterator[str]:
    notes = []
    for message in messages:
        if message.position != around:
            shown, rest = whole(message, room=min(room // 16, _ROOM_OF_A_NEIGHBOUR))
        elif offset < len(message.content):
            shown, rest = whole(message, offset, room=room)
        else:
            raise Invalid(f"offset is past the end: that message has {len(message.content)} characters.")
        yield shown
        notes += [_rest_of(message, rest)] if rest else []
    yield from notes
    yield from _later(conversation, messages)


def _rest_of(message: Message, offset: int) -> str:
    call = f'get_conversation(id="{message.conversation.id}", around={message.position}, offset={offset})'
    return f"Message {message.position} goes on: {call}."


def _later(conversation: Conversation, shown: list[Message]) -> Iterator[str]:
    if not shown:
        yield "The messages there were forgotten."
    elif shown[-1].position < conversation.last_position:
        yield f'There are later messages: get_conversation(id="{conversation.id}", offset={shown[-1].position}).'


TOOLS = (search_conversations, get_conversation)
