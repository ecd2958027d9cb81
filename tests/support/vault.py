"""A vault folder as a person uses it, and the store beside it."""

from gateway.domain.records import Draft, Status
from gateway.memories.editing import Edit
from gateway.memories.sql import memories
from gateway.memories.sql.filters import Filter
from gateway.vault.sync import Sync


def stored(services, principal, *statuses):
    """Oldest first. Only the active ones, unless statuses are given."""
    with services.core.db.read() as tx:
        found = memories.newest(tx, Filter(principal, statuses=statuses or (Status.ACTIVE,)), 100_000)
    return sorted(found, key=lambda memory: memory.seq)


class Vault:
    def __init__(self, root, services, principal, gateway=None):
        root.mkdir(exist_ok=True)
        self.root, self.services, self.principal = root, services, principal
        self.owner = services.clients.local(principal.user_id, "cli")
        self.syncing = Sync(root, gateway or services.vault.of(principal))

    def sync(self, missing=None, problems=0):
        report = self.syncing.run(missing)
        assert len(report.problems) == problems, report.problems
        return report

    def is_settled(self):
        before = self.snapshot()
        report = self.sync()
        return not (report.sent or report.written) and self.snapshot() == before

    def snapshot(self):
        files = (path for path in self.root.rglob("*") if path.is_file() and path.name != "lock")
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    def paths(self):
        """Outside the trash."""
        found = (path.relative_to(self.root).as_posix() for path in self.root.rglob("*.md"))
        return sorted(path for path in found if not path.startswith("."))

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text if isinstance(text, bytes) else text.encode())

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def move(self, path, new_path):
        (self.root / new_path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).rename(self.root / new_path)

    def delete(self, path):
        (self.root / path).unlink()

    def remember(self, content, **fields):
        return self.services.memories.remember(self.owner, Draft(content=content, **fields)).memory

    def update(self, memory, **fields):
        return self.services.memories.update(self.owner, memory.id, Edit(**fields)).memory

    def stored(self, *statuses):
        return stored(self.services, self.owner, *statuses)

    def texts(self, *statuses):
        return sorted(memory.content for memory in self.stored(*statuses))
