"""What the rest of the store may ask of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any, Protocol, TypeVar, overload

from gateway.domain.records import new_id
from gateway.domain.text import as_json as as_json

Row = tuple[Any, ...]
Params = Sequence[object]
T = TypeVar("T")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_PLAIN = frozenset((str, int, float, bytes, type(None)))


class Engine(StrEnum):
    SQLITE = "sqlite"
    POSTGRESQL = "postgresql"


class Transaction(ABC):
    """Runs SQL with `?` marks. Times are bound as microseconds, and booleans as 0 and 1."""

    engine: Engine

    @cached_property
    def id(self) -> str:
        return new_id()

    @abstractmethod
    def rows(self, sql: str, params: Params = ()) -> list[Row]: ...

    @abstractmethod
    def stream(self, sql: str) -> Iterator[Row]:
        """Rows as they come, for a result too large to hold."""

    @abstractmethod
    def execute(self, sql: str, params: Params = ()) -> int:
        """Run one statement, and return how many rows it changed."""

    @abstractmethod
    def many(self, sql: str, params: Iterable[Params]) -> None: ...

    @abstractmethod
    def script(self, sql: str) -> None:
        """Run a migration's statements, with `{serial}` and `{blob}` as the engine's own types."""

    @abstractmethod
    def tables(self) -> list[str]:
        """The names of the tables, in the order in which they were made."""

    def row(self, sql: str, params: Params = ()) -> Row | None:
        return next(iter(self.rows(sql, params)), None)

    def value(self, sql: str, params: Params = ()) -> Any:
        row = self.row(sql, params)
        return row[0] if row else None

    def column(self, sql: str, params: Params = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, params)]

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Take back only the block's writes if it raises."""
        self.execute("SAVEPOINT part")
        try:
            yield
        except Exception:
            self.execute("ROLLBACK TO part")
            self.execute("RELEASE part")
            raise
        self.execute("RELEASE part")


class _RollBack(Exception):
    pass


class Replica(Protocol):
    @property
    def behind(self) -> bool:
        """Whether an acknowledged change may be missing from the replica."""

    def check_writable(self) -> None:
        """Raise `Unavailable` if this store may no longer be written."""

    def marked(self, tx: Transaction) -> AbstractContextManager[None]:
        """Make sure that a copy of the store without the block's changes can be told from this one."""

    def confirm(self) -> None:
        """Wait until the replica has every commit so far, or is known to be down. Never raises."""


class NoReplica:
    behind = False

    def check_writable(self) -> None:
        pass

    def marked(self, tx: Transaction) -> AbstractContextManager[None]:
        return nullcontext()

    def confirm(self) -> None:
        pass


class Database(ABC):
    """Safe to share between threads. An engine's failures are raised as `Unavailable`."""

    engine: Engine
    replica: Replica = NoReplica()

    @abstractmethod
    def read(self) -> AbstractContextManager[Transaction]:
        """One snapshot, which holds every commit made before it by any process."""

    @contextmanager
    def write(self, *, wait: bool = True, disposable: bool = False) -> Iterator[Transaction]:
        """Commit unless the block raises, then wait for the replica.

        There is one writer at a time across all processes. So what a writer reads stays true until it
        commits, and the change log's numbers follow commit order.

        A `disposable` write is one that nobody would miss, so a store that has lost its replica allows it.
        """
        if not disposable:
            self.replica.check_writable()
        with self._write() as tx, self.replica.marked(tx) if wait else nullcontext():
            yield tx
        if wait:
            self.replica.confirm()

    @contextmanager
    def rehearse(self) -> Iterator[Transaction]:
        """A write that is always rolled back, for a preview."""
        with suppress(_RollBack), self._write() as tx:
            yield tx
            raise _RollBack

    @abstractmethod
    def _write(self) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def lock(self, name: str) -> AbstractContextManager[bool]:
        """Try, without waiting, to be the only holder of `name` among all processes and nodes."""

    @abstractmethod
    def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    def problems(self) -> list[str]:
        """What the engine's own integrity check finds."""

    @abstractmethod
    def run(self, sql: str) -> object:
        """Run what the engine refuses inside a transaction, such as VACUUM."""

    @abstractmethod
    def close(self) -> None: ...


def bind(params: Params) -> list[Any]:
    return [value if type(value) in _PLAIN else _bound(value) for value in params]


def _bound(value: object) -> object:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, datetime):
        return (value - _EPOCH) // _MICROSECOND
    return int(value) if isinstance(value, bool) else value


@overload
def moment(microseconds: int) -> datetime: ...
@overload
def moment(microseconds: None) -> None: ...
def moment(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else _EPOCH + microseconds * _MICROSECOND


def marks(values: Sized) -> str:
    """The inside of `IN (…)`. With no values, it matches nothing."""
    return ", ".join("?" * len(values)) or "NULL"


def batches(values: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Parts small enough for one `IN (…)`."""
    return (values[start : start + size] for start in range(0, len(values), size))
