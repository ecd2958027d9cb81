"""Import and export. `static/upload.js` sends a file in pieces, each within the limit on a request."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from starlette.responses import JSONResponse, Response, StreamingResponse

from gateway.conversations.reader import ConversationReader
from gateway.domain.errors import Invalid
from gateway.domain.zones import local
from gateway.memories.reader import Reader
from gateway.transfer import jsonl
from gateway.transfer.exporter import Exporter
from gateway.transfer.uploads import PIECE_BYTES, Uploads
from gateway.web.dashboard.view import Routes, View
from gateway.web.pages import PRIVATE, redirect

_DAMAGED = "The file did not arrive whole. Reload the page, and choose it again."
_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True)
class TransferPages:
    uploads: Uploads
    exporter: Exporter
    conversations: ConversationReader
    reader: Reader

    def routes(self) -> Routes:
        return [
            ("GET", "/transfer", self.page),
            ("GET", "/transfer/export", self.export),
            ("POST", "/transfer/uploads", self.begin),
            ("POST", "/transfer/uploads/{id}", self.receive),
            ("POST", "/transfer/uploads/{id}/import", self.confirm),
            ("POST", "/transfer/uploads/{id}/cancel", self.cancel),
        ]

    def page(self, view: View) -> Response:
        return view.show(
            "transfer", upload=self.uploads.current(view.person), scopes=self.reader.scopes(view.person)
        )

    def export(self, view: View) -> Response:
        lines = jsonl.write(self.exporter.bundle(view.person), self.conversations.records(view.person))
        name = f"memory-gateway-{local(view.now).date()}.jsonl"
        return StreamingResponse(
            _chunks(lines),
            media_type="application/x-ndjson",
            headers=PRIVATE | {"Content-Disposition": f'attachment; filename="{name}"'},
        )

    def begin(self, view: View) -> Response:
        size, scope = _number(view.sent("size")), view.sent("scope").strip()
        upload = self.uploads.begin(view.person, view.sent("name"), size, scope)
        return JSONResponse({"path": f"/transfer/uploads/{upload.id}", "piece": PIECE_BYTES}, headers=PRIVATE)

    def receive(self, view: View) -> Response:
        try:
            data = b64decode(view.sent("piece"), validate=True)
        except ValueError:
            raise Invalid(_DAMAGED) from None
        self.uploads.receive(view.person, view.id, _number(view.sent("offset")), data)
        return JSONResponse({}, headers=PRIVATE)

    def confirm(self, view: View) -> Response:
        self.uploads.confirm(view.person, view.id)
        return redirect("/transfer")

    def cancel(self, view: View) -> Response:
        self.uploads.cancel(view.person, view.id)
        return redirect("/transfer")


def _number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise Invalid(_DAMAGED)
    return int(text)


def _chunks(lines: Iterable[str]) -> Iterator[bytes]:
    """Each chunk costs a hop to a thread, which is too much for each line."""
    chunk = bytearray()
    for line in lines:
        chunk += line.encode()
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
