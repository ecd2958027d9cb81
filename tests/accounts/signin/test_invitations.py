import html
import re

import pytest

from gateway.conversations.records import ConversationRecord, MessageRecord, Speaker
from gateway.domain.errors import Denied
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from tests.support.accounts import accept_with_password, submit, whoami
from tests.support.oauth import PASSWORD, Person, field
from tests.support.passkeys import Device


@pytest.fixture
def invitation(services):
    services.users.add("sam")
    return services.users.invite("sam").url


@pytest.fixture
def manage(person):
    """Sends a form of the users page as the owner."""
    person.sign_in()
    return lambda path, **form: submit(person.http, "/users", f"/users/{path}", **form)


def link_on(page):
    return html.unescape(re.search(r"<pre>(.*?)</pre>", page.text)[1])


def test_an_invited_person_sets_a_password_and_is_signed_in(services, http, visit, invitation):
    assert accept_with_password(http, invitation).headers["location"] == "/account?done=joined"
    assert whoami(http) == "sam"
    assert Person(visit(services), "sam").sign_in().status_code == 303


def test_a_preview_or_a_mistake_does_not_use_an_invitation_up(http, invitation):
    assert http.head(invitation).status_code == http.get(invitation).status_code == 200
    assert "8 to" in accept_with_password(http, invitation, "short").text
    assert "differ" in accept_with_password(http, invitation, repeated="something else").text
    assert accept_with_password(http, invitation, csrf="").status_code == 403
    assert whoami(http) is None
    assert Device().accept(http, invitation).status_code == 303


def test_an_invitation_works_once_even_for_a_form_that_was_already_open(services, http, visit, invitation):
    late, path, query = visit(services), "/signin/invitation/passkey", "?" + invitation.partition("?")[2]
    form = Device().creation(late, invitation, path, query)
    accept_with_password(http, invitation)
    assert late.post(path + query, data=form).status_code == late.get(invitation).status_code == 403
    assert (whoami(http), whoami(late)) == ("sam", None)


def test_an_invitation_ends_after_a_week_or_when_another_is_made(services, http, clock, invitation):
    newer = services.users.invite("sam").url
    assert [http.get(url).status_code for url in (invitation, newer)] == [403, 200]
    clock.advance(days=7)
    assert "ask this gateway's owner" in html.unescape(http.get(newer).text).lower()


def test_an_invitation_stands_in_for_no_other_token(services, owner, http, invitation):
    token, link = invitation.partition("=")[2], services.signin.link(owner.user_id).partition("=")[2]
    assert services.signin.person(token) is None
    assert http.get("/signin/link", params={"token": token}).status_code == 403
    assert http.get("/signin/invitation", params={"token": link}).status_code == 403


def test_a_new_link_replaces_every_way_in_once_it_is_used(services, http, visit, invitation):
    lost, found = Device(), Device()
    accept_with_password(http, invitation)
    lost.add(http)
    token = services.clients.add(services.clients.person("sam"), "laptop", Grant()).token
    again, other = services.users.invite("sam").url, visit(services)
    assert "This replaces" in other.get(again).text
    assert whoami(http) == "sam"
    found.accept(other, again)
    assert (whoami(http), whoami(other)) == (None, "sam")
    assert lost.sign_in(http).status_code == Person(http, "sam").sign_in().status_code == 403
    assert services.authenticator.authenticate(token, "")


def test_the_owner_invites_and_cancels_in_the_dashboard(services, visit, manage):
    first, guest = link_on(manage("new", name=" Sam ")), visit(services)
    id = services.users.named("sam").user.id
    assert guest.get(first).status_code == 200
    assert manage(f"{id}/uninvite").status_code == 303
    assert guest.get(first).status_code == 403
    accept_with_password(guest, link_on(manage(f"{id}/invite")))
    assert whoami(guest) == "sam"


def use(services, how):
    sam, owner = services.clients.person("sam"), services.clients.person()
    said = (MessageRecord(Speaker.USER, "I feel unwell."),)
    match how:
        case "password":
            services.users.set_password("sam", PASSWORD)
        case "client":
            services.clients.add(sam, "laptop", Grant())
        case "memory":
            services.memories.remember(sam, Draft(content="Has asthma."))
        case "conversation":
            services.recorder.add(sam, [ConversationRecord(id="1", messages=said)])
        case "share":
            services.shares.accept(sam, services.shares.offer(owner, "family", "sam").name)
        case "offer":
            services.users.add("kim")
            services.shares.offer(services.clients.person("kim"), "family", "sam")


@pytest.mark.parametrize("how", ["password", "client", "memory", "conversation", "share", "offer"])
def test_the_dashboard_makes_no_link_for_an_account_that_is_in_use(services, person, manage, how):
    path = f"{services.users.add('sam').id}/invite"
    assert path in person.http.get("/users").text
    use(services, how)
    refusal = manage(path)
    assert (refusal.status_code, path in refusal.text) == (403, False)
    assert "a link would hand over" in refusal.text
    assert services.users.named("sam").invited_until is None


def test_the_dashboard_makes_no_link_for_a_user_with_only_a_passkey(services, visit, manage, invitation):
    Device().accept(visit(services), invitation)
    assert manage(f"{services.users.named('sam').user.id}/invite").status_code == 403


def test_only_a_link_from_the_command_line_outlasts_the_accounts_first_use(services, visit, manage):
    link, guest = link_on(manage("new", name="sam")), visit(services)
    use(services, "offer")
    looked_up = services.signin.invitation(link.partition("=")[2])
    use(services, "memory")
    assert guest.get(link).status_code == 403
    with pytest.raises(Denied, match="used since"):
        services.methods.set_password(looked_up, PASSWORD)
    accept_with_password(guest, services.users.invite("sam").url)
    assert whoami(guest) == "sam"


def test_the_users_page_names_no_scope_that_others_share(services, person, manage):
    services.users.add("sam")
    use(services, "offer")
    page = person.http.get("/users").text
    assert "members lose them (1)" in page
    assert "family" not in page


def test_inviting_a_name_that_is_taken_hands_nobody_that_account(services, manage):
    services.users.add("sam", PASSWORD)
    assert {manage("new", name=name).status_code for name in ("Sam", "owner", "two words", "")} == {400}
    assert [account.invited_until for account in services.users.every()] == [None, None]


def test_the_owner_removes_a_user_by_typing_the_name(services, owner, visit, manage, invitation):
    guest = visit(services)
    accept_with_password(guest, invitation)
    id = services.users.named("sam").user.id
    assert manage(f"{id}/remove", name="pam").status_code == 400
    assert manage(f"{owner.user_id}/remove", name="owner").status_code == 400
    assert whoami(guest) == "sam"
    assert manage(f"{id}/remove", name="sam").status_code == 303
    assert (whoami(guest), services.users.exists("sam")) == (None, False)


def test_only_the_owner_manages_users_and_only_when_freshly_signed_in(
    services, owner, visit, manage, clock, invitation
):
    guest, id = visit(services), services.users.named("sam").user.id
    accept_with_password(guest, invitation)
    form = {"csrf": field(guest.get("/account"), "csrf"), "name": "sam"}
    paths = ["new", f"{owner.user_id}/invite", f"{id}/invite", f"{id}/uninvite", f"{id}/remove"]
    before = services.users.every()
    assert guest.get("/users").status_code == 404
    assert {guest.post(f"/users/{path}", data=form).status_code for path in paths} == {404}
    clock.advance(minutes=10)
    assert all("again=1" in manage(path, name="sam").headers["location"] for path in paths)
    assert services.users.every() == before


@pytest.mark.slow
def test_the_command_adds_a_new_name_and_warns_of_an_existing_one(gateway):
    invited = gateway.json("user", "invite", "Sam")
    assert (invited["user"], invited["expires"]) == ("sam", gateway.json("user", "list")[1]["invited_until"])
    accept_with_password(gateway.http, invited["url"])
    assert whoami(gateway.http) == "sam"
    again = gateway.run("user", "invite", "sam")
    invitation = re.search(r"http\S+", again.stdout)[0]
    assert invitation.replace("127.0.0.1", "localhost") in gateway.http.get(invitation).text
    assert "already exists" in again.stderr
