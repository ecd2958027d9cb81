"""A gateway on another machine, as a vault's other side."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from gateway.connect.remote import Remote, not_a_gateway
from gateway.domain.errors import Throttled
from gateway.transfer.markdown.pages import Page
from gateway.vault.protocol import EditReceipt, Greeting, Index, PageEdit, Relink

T = TypeVar("T")

_WAITS = 2
_GREETING, _MARK, _INDEX = TypeAdapter(Greeting), TypeAdapter(str), TypeAdapter(Index)
_IDS = TypeAdapter(list[str])
_PAGES, _RECEIPTS, _REASONS = (
    TypeAdapter(list[Page]),
    TypeAdapter(list[EditReceipt]),
    TypeAdapter(list[str | None]),
)


class RemoteVault:
    def __init__(self, remote: Remote, warn: Callable[[str], None]) -> None:
        """`warn` is told when the gateway's replica begins to lag."""
        self._remote, self._warn = remote, warn
        self._warning: str | None = None

    def greet(self, folder: str, filled: bool) -> Greeting:
        return self._call("greet", _GREETING, folder=folder, filled=filled)

    def mark(self) -> str:
        return self._call("mark", _MARK)

    def index(self) -> Index:
        return self._call("index", _INDEX)

    def pages(self, ids: Sequence[str]) -> list[Page]:
        return self._call("pages", _PAGES, ids=ids)

    def withdrawn(self, pages: Sequence[Page]) -> list[str]:
        return self._call("withdrawn", _IDS, pages=pages)

    def edit(self, edits: Sequence[PageEdit]) -> list[EditReceipt]:
        return self._call("edit", _RECEIPTS, edits=edits)

    def relink(self, links: Sequence[Relink]) -> list[str | None]:
        return self._call("relink", _REASONS, links=links)

    def _call(self, name: str, result: TypeAdapter[T], **arguments: object) -> T:
        reply = self._post(f"/api/vault/{name}", to_jsonable_python(arguments))
        try:
            value, warning = result.validate_python(reply["result"]), reply["warning"]
        except (TypeError, KeyError, ValidationError):
            raise not_a_gateway(self._remote.url.base) from None
        if warning and warning != self._warning:
            self._warn(str(warning))
        self._warning = warning
        return value

    def _post(self, path: str, body: object) -> Any:
        """The first sync of a large vault makes many calls, so it waits out a rate limit."""
        for _ in range(_WAITS):
            try:
                return self._remote.api("POST", path, json=body)
            except Throttled as error:
                time.sleep(min(error.retry_after, 60))
        return self._remote.api("POST", path, json=body)
