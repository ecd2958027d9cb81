"""Several users on one store, each with a client. Every call authenticates afresh, as a request does."""

from gateway.accounts.sharing.records import Preferences
from gateway.domain.principal import Grant, ToolSet
from gateway.domain.sharing import Role
from gateway.mcp.calls import call_tool
from tests.support.oauth import field
from tests.support.replies import Reply

HERON = "projects/heron"
SHARED = f"shared:owner/{HERON}"


class Assistant:
    def __init__(self, services, user, name, **grant):
        self.services, self.user, self.name = services, user, name
        grant = Grant(**{"tool_sets": tuple(ToolSet)} | grant)
        credential = services.clients.add(services.clients.person(user), name, grant)
        self.id, self.token = credential.client.id, credential.token

    @property
    def principal(self):
        return self.services.authenticator.authenticate(self.token, "192.0.2.1")

    @property
    def person(self):
        """Its user, in person."""
        return self.services.clients.person(self.user)

    def __call__(self, tool, /, **arguments):
        return Reply.of(call_tool(self.services, self.principal, tool, arguments))

    def remember(self, content, scope=None, **arguments):
        return self("remember", content=content, scope=scope, **arguments).id


class Team:
    """`team.sam` is the user sam's client, named sams-laptop."""

    def __init__(self, services, *users):
        self.services = services
        for user in users:
            services.users.add(user)
        for user in ("owner", *users):
            setattr(self, user, Assistant(services, user, f"{user}s-laptop"))

    def share(self, member="sam", role="writer", *, scope=HERON, review=None, owner="owner", **preferences):
        shares, person = self.services.shares, self.services.clients.person
        offer = shares.offer(person(owner), scope, member, Role(role), review)
        return shares.accept(person(member), offer.name, Preferences(**preferences))

    def flush(self):
        for job in self.services.jobs():
            if job.flushes:
                job.run()


def signed_in(services, visit, user):
    """An HTTP client with the user's dashboard session, which sends its CSRF token."""
    http = visit(services)
    http.get(services.signin.link(services.clients.person(user).user_id))
    http.headers["X-CSRF-Token"] = field(http.get("/sharing"), "csrf")
    return http
