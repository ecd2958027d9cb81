"""The tools that write memories."""

from pydantic import Field

from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import Draft, MemoryType
from gateway.learning.suggestions.upkeep import Suggestions
from gateway.mcp import advice, replies
from gateway.mcp.arguments import Arguments, Deadline, Fields, Time, Words
from gateway.mcp.tool import Effect, tool
from gateway.memories.editing import Edit, Memories, Written
from gateway.safety import blocks


class RememberArguments(Arguments):
    content: str
    type: MemoryType | None = None
    scope: str | None = Field(None, description="global (default) or a path: projects/NAME")
    title: str | None = None
    tags: Words | None = None
    metadata: Fields | None = Field(None, description="Flat. A todo or issue has status: open|closed")
    occurred_at: Time | None = Field(None, description="ISO date when it happened")
    valid_until: Deadline | None = Field(
        None, description="Last day a temporary fact holds, or a todo's due date"
    )
    supersedes: Words = Field((), description="Ids that this replaces or merges")


@tool(ToolSet.MEMORY, Effect.PROPOSE, RememberArguments, uses=lambda s: (s.memories, s.suggestions))
def remember(
    memories: Memories, suggestions: Suggestions, principal: Principal, args: RememberArguments
) -> str:
    """Save one lasting fact, preference or decision, worded to make sense alone. All the user's
    assistants share it."""
    written = store(memories, principal, args)
    placing = None if args.scope or args.supersedes else advice.on_default_scope(principal, written.memory)
    return replies.written(written, placing, *advice.nudge(suggestions, principal))


def store(memories: Memories, principal: Principal, args: RememberArguments) -> Written:
    edit = Edit(**args.model_dump(exclude={"supersedes"}))
    if args.supersedes:
        return memories.merge(principal, args.supersedes, edit)
    return memories.remember(principal, edit.applied_to(Draft(content="")))


class UpdateArguments(Arguments):
    id: str
    content: str | None = None
    title: str | None = None
    type: MemoryType | None = None
    scope: str | None = None
    tags: Words | None = Field(None, description="The whole new list")
    metadata: Fields | None = Field(None, description="Keys to set; null removes one")
    valid_until: Deadline | None = Field(None, description="ISO date, or never")


@tool(ToolSet.MEMORY, Effect.PROPOSE, UpdateArguments, uses=lambda s: (s.memories, s.suggestions))
def update(memories: Memories, suggestions: Suggestions, principal: Principal, args: UpdateArguments) -> str:
    """Change a memory. The new version gets a new id; the old stays in history."""
    written = memories.update(principal, args.id, Edit(**args.model_dump(exclude={"id"})))
    return replies.written(written, *advice.nudge(suggestions, principal))


class ForgetArguments(Arguments):
    id: str
    undo: bool = False


@tool(ToolSet.MEMORY, Effect.CHANGE, ForgetArguments, destructive=True, uses=lambda s: (s.memories,))
def forget(memories: Memories, principal: Principal, args: ForgetArguments) -> str:
    """Move a memory and its history to the trash. undo brings it back."""
    memory = memories.forget(principal, args.id, undo=args.undo)
    if args.undo:
        return blocks.reply(replies.echo(memory), "Restored.")
    return blocks.reply(
        blocks.block(memory, fields=("scope", "type")),
        f'Moved to the trash. To bring it back: forget(id="{memory.id}", undo=true).',
    )


TOOLS = (remember, update, forget)
