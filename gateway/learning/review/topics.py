"""What `review` and `library` can report on."""

from enum import StrEnum


class Topic(StrEnum):
    STATS = "stats"
    AUDIT = "audit"
    CONFLICTS = "conflicts"
    SUGGESTIONS = "suggestions"
    LIBRARY = "library"
    PROJECTS = "projects"
    SESSIONS = "sessions"
