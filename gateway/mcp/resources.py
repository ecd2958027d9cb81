"""Resources and prompts."""

from collections.abc import Callable
from dataclasses import dataclass

from gateway.app import Services
from gateway.domain import limits
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import GLOBAL, MemoryType
from gateway.memories.queries import Query
from gateway.memories.reader import Reader
from gateway.safety import blocks


@dataclass(frozen=True)
class Resource:
    uri: str
    name: str
    description: str
    tool_set: ToolSet
    read: Callable[[Services, Principal], str]


def profile(reader: Reader, principal: Principal) -> str:
    found = [
        memory
        for type in (MemoryType.PREFERENCE, MemoryType.FACT)
        for memory in reader.recall(principal, Query(scope=GLOBAL, type=type, limit=limits.RESULTS)).memories
        if not memory.expired
    ]
    shown = blocks.fitting(map(blocks.preview, found), blocks.ROOM // 2)
    more = "There is more: use recall." if len(shown) < len(found) or len(found) >= limits.RESULTS else None
    return blocks.reply(*shown, more) if shown else "No global preferences or facts are stored yet."


RESOURCES = {
    resource.uri: resource
    for resource in (
        Resource(
            "memory://current/context",
            "context",
            "A briefing, as get_context gives.",
            ToolSet.MEMORY,
            lambda s, principal: s.briefings.context(principal).text,
        ),
        Resource(
            "memory://profile",
            "profile",
            "The user's global preferences and facts.",
            ToolSet.MEMORY,
            lambda s, principal: profile(s.reader, principal),
        ),
        Resource(
            "memory://current/developer-profile",
            "developer-profile",
            "The user's coding habits, measured from the code that they kept.",
            ToolSet.MEMORY,
            lambda s, principal: s.style.profile(principal).text(),
        ),
    )
}
