"""The OAuth applications that this gateway knows: those that registered, and those with a document."""

import logging
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from gateway.accounts import attempts
from gateway.accounts.attempts import Limit
from gateway.accounts.oauth import sql
from gateway.accounts.oauth.documents import fetch_document, is_document_url
from gateway.accounts.oauth.registration import (
    GRANT_TYPES,
    PUBLIC,
    BadRedirect,
    Description,
    read_document,
    read_registration,
)
from gateway.accounts.oauth.sql import Application
from gateway.accounts.tokens import digest, new_token
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.principal import Principal
from gateway.runtime.core import Core

UNUSED_LIFETIME = timedelta(days=1)
UNUSED_KEPT = 1000
DOCUMENT_FRESH = timedelta(hours=1)
REGISTRATIONS_A_MINUTE = 30

log = logging.getLogger(__name__)


class Applications:
    def __init__(self, core: Core, fetch: Callable[[str], object] = fetch_document) -> None:
        self._core = core
        self._fetch = fetch

    def find(self, id: str) -> Application | None:
        with self._core.db.read() as tx:
            return sql.application(tx, id, self._core.clock())

    def register(self, metadata: object, peer: str) -> dict[str, Any]:
        """RFC 7591. A registration allows nothing until a person consents."""
        described = read_registration(metadata)
        limit = Limit(f"register {attempts.network(peer)}", REGISTRATIONS_A_MINUTE, timedelta(minutes=1))
        attempts.charge(self._core.db, self._core.clock(), "registrations", [limit])
        secret = None if described.auth_method == PUBLIC else new_token()
        application = self._save(secrets.token_hex(16), described, secret)
        return {
            "client_id": application.id,
            "client_id_issued_at": int(application.updated.timestamp()),
            "client_name": application.name,
            "redirect_uris": application.redirect_uris,
            "grant_types": GRANT_TYPES,
            "response_types": ["code"],
            "token_endpoint_auth_method": described.auth_method,
            **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        }

    def read_document(self, caller: Principal, id: str) -> None:
        """If `id` names a metadata document, bring the stored copy up to date.

        It takes an authenticated caller, so that no stranger can make the gateway send a request.
        """
        if not is_document_url(id):
            return
        known = self.find(id)
        if known and self._core.clock() - known.updated < DOCUMENT_FRESH:
            return
        try:
            described = read_document(id, self._fetch(id))
        except (Invalid, Unavailable) as error:
            if not known:
                raise
            log.warning("Using the last good copy of a client's metadata document. %s", error)
        else:
            self._save(id, described, None)

    def _save(self, id: str, described: Description, secret: str | None) -> Application:
        # These are compared exactly later, so they cannot be redacted.
        if any(self._core.cleaner.clean(url) != url for url in (id, *described.redirect_uris)):
            raise BadRedirect("A URL of this client holds what looks like a secret. Leave that out.")
        now = self._core.clock()
        application = Application(
            id=id,
            name=self._core.cleaner.clean(described.name),
            redirect_uris=described.redirect_uris,
            secret_hash=secret and digest(secret),
            updated=now,
        )
        with self._core.db.write() as tx:
            # The oldest make room. Refusing the newest would let a stranger stop all registration.
            sql.trim_unused(tx, UNUSED_KEPT - 1)
            sql.save_application(tx, application, now + UNUSED_LIFETIME)
        return application
