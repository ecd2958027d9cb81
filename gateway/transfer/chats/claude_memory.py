"""Claude Code's memory folder, `projects/SLUG/memory/`: one Markdown file for each topic, and an index."""

import re
from pathlib import Path

from gateway.conversations.records import SavedMemory
from gateway.domain.records import Draft, MemoryType
from gateway.domain.text import decode
from gateway.transfer.chats import claude_code, stream
from gateway.transfer.chats.values import ScopeOf, project_named, text, time
from gateway.transfer.markdown.frontmatter import Document

_TYPES = {"user": MemoryType.FACT, "feedback": MemoryType.PREFERENCE, "project": MemoryType.PROJECT}
_INDEX = "MEMORY.md"
_INDEX_LINE = re.compile(r"^(?:#.*|\s*[-*] \[[^\]\n]*\]\([^)\n]*\.md\).*)$", re.MULTILINE)
_HOME_IN_SLUG = re.compile(r"^(?:[A-Z]-)?-(?:home|Users)-[^-]+")


def holds(path: Path) -> bool:
    """Whether the file is in such a folder. A slug is an absolute path, with dashes for its other signs."""
    folder = path.absolute().parent
    return (
        path.suffix == ".md" and folder.name == "memory" and bool(re.match(r"-|[A-Z]--", folder.parent.name))
    )


def read(path: Path, name: str, scope: str | None) -> SavedMemory | None:
    document = Document.parse(decode(path.read_bytes(), name))
    fields, body = document.fields(), document.body
    if path.name == _INDEX and not (body := _INDEX_LINE.sub("", body).strip()):
        return None
    kind = fields.word("type") or fields.inner("metadata").word("type") or ""
    draft = Draft(
        content=body.strip() or fields.text("description") or "",
        type=_TYPES.get(kind.lower(), MemoryType.NOTE),
        scope=scope,
        title=fields.word("name") or path.stem,
        occurred_at=time(fields.word("modified")),
    )
    return SavedMemory(draft, claude_code.SOURCE, where=name) if draft.content else None


def project_scope(project: Path, scope_of: ScopeOf) -> str | None:
    """From a transcript's working folder. Those are deleted after 30 days, and then the slug must do."""
    for transcript in sorted(project.glob("*.jsonl")):
        with transcript.open("rb") as file:
            for item in stream.objects(file, transcript.name):
                if isinstance(item, tuple) and (folder := text(item[1].get("cwd"))):
                    return scope_of(folder)
    return project_named(_HOME_IN_SLUG.sub("", project.name))
