"""Sends a repository's outlines to a gateway on another machine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.codeindex.records import FileAction, Module
from gateway.connect.remote import Remote


@dataclass(frozen=True)
class RemoteIndex:
    remote: Remote
    scope: str

    def digests(self) -> dict[str, str]:
        return dict(self.remote.api("GET", "/api/code/files", params={"scope": self.scope})["digests"])

    def update(self, files: Sequence[Module], removed: Sequence[str]) -> Counter[FileAction]:
        outlines = [module.model_dump(mode="json", exclude_defaults=True) for module in files]
        body = {"scope": self.scope, "files": outlines, "removed": removed}
        counts = self.remote.api("POST", "/api/code/files", json=body)
        return Counter({action: counts[action] for action in FileAction})
