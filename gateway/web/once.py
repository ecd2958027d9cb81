"""Answers a form that is sent twice, as by a double click or a reload, with the answer that it first got."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from hashlib import sha256

from starlette.datastructures import FormData
from starlette.responses import Response

FIELD = "once"
"""The form's field that holds a random value, new each time that a page is shown."""

_KEPT = 256


@dataclass
class _Answer:
    lock: threading.Lock = field(default_factory=threading.Lock)
    response: Response | None = None


class Answers:
    """Kept in memory and never in the store, since an answer can hold an authorization code."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: OrderedDict[bytes, _Answer] = OrderedDict()

    def once(self, session: str, url: str, form: FormData, act: Callable[[], Response]) -> Response:
        """Call `act`, unless this very form has succeeded. A repeat that comes early waits for the first."""
        if not form.get(FIELD):
            return act()
        key = sha256(ascii((session, url, form.multi_items())).encode()).digest()
        with self._lock:
            answer = self._latest.setdefault(key, _Answer())
            if len(self._latest) > _KEPT:
                self._latest.popitem(last=False)
        with answer.lock:
            response = answer.response or act()
            if response.status_code >= 400:
                return response
            answer.response = response
        sent = copy(response)
        sent.raw_headers = list(response.raw_headers)  # Middleware adds to the list that it is given.
        return sent
