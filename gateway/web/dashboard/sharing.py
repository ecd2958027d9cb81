"""Offering a scope to another user and overseeing them there; accepting and leaving what others offer."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.accounts.sharing.records import Preferences, Share, ShareState
from gateway.accounts.sharing.shares import Shares
from gateway.domain.errors import GatewayError, Invalid
from gateway.domain.records import GLOBAL
from gateway.domain.sharing import Role, is_shared
from gateway.domain.times import parse_time
from gateway.memories.activity import Activity
from gateway.memories.reader import Reader
from gateway.memories.undo import Undo
from gateway.web.dashboard.activity import asked_cursor, asked_since, preview_again, to_report
from gateway.web.dashboard.view import Routes, View
from gateway.web.gate import status_of

_TERMS = {"reader": (Role.READER, False), "review": (Role.WRITER, True), "writer": (Role.WRITER, False)}


@dataclass(frozen=True)
class SharingPages:
    shares: Shares
    reader: Reader
    activity: Activity
    undo: Undo

    def routes(self) -> Routes:
        return [
            ("GET", "/sharing", self.overview),
            ("POST", "/sharing", self.offer),
            ("GET", "/sharing/given/{id}", self.member),
            ("POST", "/sharing/given/{id}", self.set_terms),
            ("POST", "/sharing/given/{id}/remove", self.remove),
            ("GET", "/sharing/given/{id}/undo", self.preview),
            ("POST", "/sharing/given/{id}/undo", self.revert),
            ("GET", "/sharing/received/{id}", self.received),
            ("POST", "/sharing/received/{id}", self.accept),
            ("POST", "/sharing/received/{id}/leave", self.leave),
        ]

    def overview(self, view: View, status: int = 200, error: GatewayError | None = None) -> Response:
        return view.show(
            "sharing/overview",
            status=status,
            error=error,
            given=self.shares.given(view.person),
            received=self.shares.received(view.person),
            scopes=self._own_scopes(view),
        )

    def offer(self, view: View) -> Response:
        try:
            share = self.shares.offer(view.person, view.sent("scope"), view.sent("member"), *_terms(view))
        except GatewayError as error:
            return self.overview(view, status_of(error), error)
        return _saved(view, share)

    def member(self, view: View) -> Response:
        share = self.shares.given_by_id(view.person, view.id)
        return view.show(
            "sharing/given",
            share=share,
            log=self.activity.of_member(view.person, share, asked_cursor(view)),
            unnamed=self.shares.writing_by_default(view.person, share.scope),
            overlapping=self.shares.overlapping(view.person, share),
        )

    def set_terms(self, view: View) -> Response:
        share = self.shares.given_by_id(view.person, view.id)
        # A page left open must not bring back a member who has gone since.
        if share.ended and not view.sent("again"):
            raise Invalid(
                "This share has ended meanwhile, so nothing was changed. Offer it again if you wish."
            )
        return _saved(view, self.shares.offer(view.person, share.scope, share.member, *_terms(view)))

    def remove(self, view: View) -> Response:
        share = self.shares.given_by_id(view.person, view.id)
        self.shares.remove(view.person, share.scope, share.member)
        return view.go(f"/sharing/given/{share.id}", "member-removed")

    def preview(self, view: View) -> Response:
        share, since = self.shares.given_by_id(view.person, view.id), asked_since(view)
        effects = self.undo.preview(view.person, share, since)
        return view.show("sharing/undo", share=share, since=since, effects=effects)

    def revert(self, view: View) -> Response:
        share, since = self.shares.given_by_id(view.person, view.id), parse_time(view.sent("since"))
        if again := preview_again(view, since):
            return again
        # First, so that they cannot write again between the two.
        if view.sent("remove") and not share.ended:
            share = self.shares.remove(view.person, share.scope, share.member)
        effects = self.undo.revert(view.person, share, since)
        done = "undone-removed" if view.sent("remove") else None
        return to_report(view, effects, f"/sharing/given/{share.id}", done)

    def received(self, view: View, status: int = 200, error: GatewayError | None = None) -> Response:
        share = self.shares.received_by_id(view.person, view.id)
        return view.show(
            "sharing/received",
            status=status,
            error=error,
            share=share,
            clients=self.shares.active_clients(view.person),
            seeing=[client.id for client in self.shares.seen_by(view.person, share)],
            naming=[client.id for client in self.shares.naming(view.person, share)],
            scopes=self._own_scopes(view),
        )

    def accept(self, view: View) -> Response:
        share = self.shares.received_by_id(view.person, view.id)
        ticked = [str(id) for id in view.visit.form.getlist("client")]
        chosen = Preferences(ticked if view.sent("clients") == "chosen" else None, view.sent("tie").strip())
        try:
            view.require_unchanged(share.state, share.client_ids, share.project)
            self.shares.accept(view.person, share.name, chosen)
        except GatewayError as error:
            return self.received(view, status_of(error), error)
        done = "share-accepted" if share.state is ShareState.OFFERED else "share-saved"
        return view.go(f"/sharing/received/{share.id}", done)

    def leave(self, view: View) -> Response:
        share = self.shares.leave(view.person, self.shares.received_by_id(view.person, view.id).name)
        return view.go("/sharing", f"share-{share.state}")

    def _own_scopes(self, view: View) -> list[str]:
        return [
            scope for scope in self.reader.scopes(view.person) if scope != GLOBAL and not is_shared(scope)
        ]


def _terms(view: View) -> tuple[Role, bool]:
    if view.sent("role") not in _TERMS:
        raise Invalid(f"The role must be one of: {', '.join(_TERMS)}.")
    return _TERMS[view.sent("role")]


def _saved(view: View, share: Share) -> Response:
    done = "share-offered" if share.state is ShareState.OFFERED else "share-saved"
    return view.go(f"/sharing/given/{share.id}", done)
