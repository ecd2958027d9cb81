"""The calls that `vault sync --url` makes. Each is a method of `VaultView`, with its arguments as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from anyio import to_thread
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.transfer.markdown.pages import Page
from gateway.vault.protocol import PageEdit, Relink
from gateway.vault.server import Vault
from gateway.web.gate import TokenGate


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Greet(_Arguments):
    folder: str
    filled: bool


class _Pages(_Arguments):
    ids: list[str]


class _Withdrawn(_Arguments):
    pages: list[Page]


class _Edit(_Arguments):
    edits: list[PageEdit]

    @model_validator(mode="after")
    def _times_are_in_utc(self) -> Self:
        pages = [page for edit in self.edits for page in (edit.before, edit.after) if page]
        times = [
            time
            for page in pages
            for time in (page.created, page.updated, page.occurred_at, page.valid_until)
            if time
        ]
        if any(time.utcoffset() != timedelta(0) for time in times):
            raise ValueError("a time is not in UTC")
        return self


class _Relink(_Arguments):
    links: list[Relink]


_CALLS: dict[str, type[_Arguments]] = {
    "greet": _Greet,
    "mark": _Arguments,
    "index": _Arguments,
    "pages": _Pages,
    "withdrawn": _Withdrawn,
    "edit": _Edit,
    "relink": _Relink,
}


@dataclass(frozen=True)
class VaultApi:
    gate: TokenGate
    vault: Vault
    unreplicated: Callable[[], str | None]

    def routes(self) -> list[BaseRoute]:
        return [self._route(name) for name in _CALLS]

    def _route(self, name: str) -> Route:
        async def answer(request: Request) -> Response:
            principal = await self.gate.bearer(request)
            reply = await to_thread.run_sync(self._call, principal, name, await request.body())
            return Response(reply, media_type="application/json", headers={"Cache-Control": "no-store"})

        return Route(f"/api/vault/{name}", answer, methods=["POST"])

    def _call(self, principal: Principal, name: str, body: bytes) -> bytes:
        view = self.vault.of(principal)
        try:
            arguments = _CALLS[name].model_validate_json(body or b"{}")
        except ValidationError as error:
            # The error's own words would repeat the input.
            raise Invalid(
                f"That is not a valid {name} call ({error.errors()[0]['type']})."
                " Use the gateway's release on this device."
            ) from None
        result = getattr(view, name)(**dict(arguments))
        return to_json({"result": result, "warning": self.unreplicated()})
