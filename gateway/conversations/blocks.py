"""Messages as blocks for a model to read."""

from gateway.conversations.records import Message
from gateway.safety import blocks

_SHOWN_WHOLE = 600
_CONTEXT = 200


def excerpt(
    message: Message, offset: int = 0, previous: Message | None = None, next: Message | None = None
) -> blocks.Block:
    """The few sentences at `offset`, with the end of the message before and the start of the one after."""
    before, after = (" ".join(one.content.split()) if one else "" for one in (previous, next))
    return _block(
        message,
        excerpt_span(message.content, offset),
        previous="…" * (len(before) > _CONTEXT) + before[-_CONTEXT:],
        next=after[:_CONTEXT] + "…" * (len(after) > _CONTEXT),
    )


def excerpt_span(content: str, offset: int) -> range:
    return range(len(content)) if len(content) <= _SHOWN_WHOLE else blocks.preview_span(content, offset)


def whole(message: Message, offset: int = 0, *, room: int) -> tuple[blocks.Block, int | None]:
    """As much from `offset` as fits in `room` characters, and where the rest starts, if any."""
    return blocks.longest(lambda span: _block(message, span), range(offset, len(message.content)), room)


def _block(message: Message, span: range, **context: str | None) -> blocks.Block:
    conversation, length = message.conversation, len(message.content)
    return blocks.data_block(
        "message",
        message.content[span.start : span.stop],
        id=message.id,
        conversation=conversation.id,
        title=conversation.title,
        position=message.position,
        role=message.role,
        name=message.name,
        at=message.at if message.dated else None,
        scope=conversation.scope,
        source=conversation.source,
        part=f"{span.start}-{span.stop} of {length}" if len(span) < length else None,
        **context,
    )
