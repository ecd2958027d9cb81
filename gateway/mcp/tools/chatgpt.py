"""`search` and `fetch`, in the shapes that ChatGPT's research and citations need.

These reply with objects, so stored text goes only in `text`, as a block. The title is the gateway's own.
"""

from contextlib import suppress
from itertools import zip_longest
from typing import Any

from gateway.accounts import policy
from gateway.conversations.reader import ConversationReader
from gateway.conversations.records import Message
from gateway.conversations.search import ConversationSearch
from gateway.conversations.sql.rows import Selection
from gateway.domain import limits
from gateway.domain.errors import NotFound
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import Memory, Status
from gateway.domain.text import as_json
from gateway.domain.zones import local
from gateway.mcp.arguments import Arguments
from gateway.mcp.tool import Effect, tool
from gateway.mcp.tools.history import GetConversationArguments, hit_block, read
from gateway.memories.queries import Query
from gateway.memories.reader import Reader
from gateway.runtime.address import Address
from gateway.safety import blocks

_DOCUMENT = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("id", "title", "text", "url")},
}
_RESULTS = {"type": "object", "properties": {"results": {"type": "array", "items": _DOCUMENT}}}


class SearchArguments(Arguments):
    query: str


@tool(
    ToolSet.MEMORY,
    Effect.READ,
    SearchArguments,
    output_schema=_RESULTS,
    uses=lambda s: (s.reader, s.conversation_search, s.core.address),
)
def search(
    reader: Reader, history: ConversationSearch, address: Address, principal: Principal, args: SearchArguments
) -> dict[str, Any]:
    """Find memories to cite in research. Otherwise prefer recall."""
    results = [
        _document(address, one.memory, blocks.reply(blocks.preview(one.memory, one.offset)))
        for one in reader.recall(principal, Query(text=args.query)).found
    ]
    if policy.has_tool_set(principal, ToolSet.HISTORY) and args.query.strip():
        messages = [
            _message_document(address, hit.message.id, hit.message, blocks.reply(hit_block(hit)))
            for hit in history.find(principal, args.query, Selection()).hits
        ]
        # The two kinds of score do not compare, so they take turns.
        results = [one for pair in zip_longest(results, messages) for one in pair if one]
    while len(as_json(results)) > blocks.ROOM:
        results.pop()
    return {"results": results}


class FetchArguments(Arguments):
    id: str


@tool(
    ToolSet.MEMORY,
    Effect.READ,
    FetchArguments,
    output_schema=_DOCUMENT,
    uses=lambda s: (s.reader, s.conversations, s.core.address),
)
def fetch(
    reader: Reader, history: ConversationReader, address: Address, principal: Principal, args: FetchArguments
) -> dict[str, Any]:
    """Read a memory that search found."""
    if policy.has_tool_set(principal, ToolSet.HISTORY):
        with suppress(NotFound):
            return _fetch_message(history, address, principal, args.id)
    [memory] = reader.get(principal, args.id)
    if memory.status is Status.TRASHED:
        raise NotFound("That memory was forgotten. Search again.")
    room = blocks.ROOM
    while True:
        shown, rest = blocks.part(memory, room=room)
        more = f'It goes on: get(id="{memory.id}", offset={rest}).' if rest else None
        document = _document(address, memory, blocks.reply(shown, more))
        # JSON's escapes make the reply longer than its text.
        if len(as_json(document)) < limits.REPLY_CHARACTERS or room < blocks.PREVIEW_CHARACTERS:
            return document
        room //= 2


def _fetch_message(
    history: ConversationReader, address: Address, principal: Principal, id: str
) -> dict[str, Any]:
    conversation, position = history.find(principal, id)
    [cited] = history.messages(principal, conversation, position or 1, 1)
    # So small that no amount of JSON's escapes takes it past the limit of a reply.
    text = read(
        history, principal, GetConversationArguments(id=id, around=position, offset=0), room=blocks.ROOM // 3
    )
    return _message_document(address, cited.id if position else conversation.id, cited, text)


def _message_document(address: Address, id: str, message: Message, text: str) -> dict[str, Any]:
    url = address.message_url(message.conversation.id, message.position)
    return {"id": id, "title": f"Conversation of {local(message.at).date()}", "text": text, "url": url}


def _document(address: Address, memory: Memory, text: str) -> dict[str, Any]:
    title = f"{memory.type.capitalize()} of {local(memory.occurred_at).date()}"
    return {"id": memory.id, "title": title, "text": text, "url": address.memory_url(memory.id)}


TOOLS = (search, fetch)
