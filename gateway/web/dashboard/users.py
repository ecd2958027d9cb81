"""The owner's pages for inviting and removing users."""

from dataclasses import dataclass

from starlette.responses import Response

from gateway.accounts import policy
from gateway.accounts.names import user_name
from gateway.accounts.users import Account, Invitation, Users
from gateway.domain.errors import Denied, GatewayError, Invalid, NotFound
from gateway.web.dashboard.account import needs_fresh_signin
from gateway.web.dashboard.view import Handler, Routes, View
from gateway.web.gate import status_of

_PATH = "/users"


@dataclass(frozen=True)
class UserPages:
    users: Users

    def routes(self) -> Routes:
        changes = {
            "new": self.add,
            "{id}/invite": self.invite,
            "{id}/uninvite": self.cancel_invitation,
            "{id}/remove": self.remove,
        }
        routes: Routes = [
            ("GET", _PATH, self.listing),
            *(("POST", f"{_PATH}/{path}", needs_fresh_signin(_PATH, one)) for path, one in changes.items()),
        ]
        return [(method, path, _for_the_owner(handler)) for method, path, handler in routes]

    def listing(
        self, view: View, invitation: Invitation | None = None, error: GatewayError | None = None
    ) -> Response:
        return view.show(
            "users",
            status=status_of(error) if error else 200,
            error=error,
            accounts=self.users.every(),
            invitation=invitation,
            fresh=policy.is_fresh(view.visit.session, view.now),
        )

    def add(self, view: View) -> Response:
        """The link is shown in the answer and not after a redirect, since the store keeps only its digest."""
        try:
            user = self.users.add(view.sent("name"), by=view.person)
        except Invalid as error:
            return self.listing(view, error=error)
        return self._invite(view, user.name)

    def invite(self, view: View) -> Response:
        return self._invite(view, self._chosen(view).user.name)

    def cancel_invitation(self, view: View) -> Response:
        self.users.cancel_invitation(self._chosen(view).user.name, by=view.person)
        return view.go(_PATH, "uninvited")

    def remove(self, view: View) -> Response:
        name = self._chosen(view).user.name
        if user_name(view.sent("name")) != name:
            return self.listing(view, error=Invalid(f"Nobody was removed. Type {name} to confirm."))
        self.users.remove(name, by=view.person)
        return view.go(_PATH, "user-removed")

    def _invite(self, view: View, name: str) -> Response:
        try:
            return self.listing(view, self.users.invite_in_browser(name, view.visit.session, by=view.person))
        except Denied as error:
            return self.listing(view, error=error)

    def _chosen(self, view: View) -> Account:
        """The user that the page's path names."""
        for account in self.users.every():
            if account.user.id == view.id:
                return account
        raise NotFound("There is no such user.")


def _for_the_owner(handler: Handler) -> Handler:
    def handle(view: View) -> Response:
        if not policy.may_manage_users(view.visit.user):
            raise NotFound("Only the owner has this page.")
        return handler(view)

    return handle
