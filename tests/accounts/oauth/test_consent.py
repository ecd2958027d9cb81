"""The authorization request, and the person's answer to it."""

import pytest

from gateway.accounts.records import ClientKind
from gateway.domain.principal import Grant
from tests.support.oauth import PASSWORD, REDIRECT, App, Person, query_of


def test_the_page_names_the_application_and_where_it_redirects(http, person):
    page = person.open(App(http, redirect="https://app.test/back").url()).text
    assert "Let <bdi>Notes</bdi> use your memory?" in page
    assert "<strong>app.test</strong>" in page
    assert "https://app.test/back" in page


def test_the_persons_choices_become_the_client(services, owner, person, app):
    choices = {"name": " My  notes ", "scopes": ["work", "Projects/Acme Site/, work"], "review": "on"}
    tokens = app.connect(person, **choices)
    (client,) = services.clients.every(owner)
    assert (client.name, client.kind) == ("My notes", ClientKind.OAUTH)
    assert client.grant == Grant(scopes=("work", "projects/acme-site"), review=True)
    (stored,) = app.call(tokens, "remember", content="Standup is at nine.").blocks
    assert (stored["scope"], stored["status"], stored["source"]) == ("work", "pending", "My notes")


def test_a_read_only_grant_cannot_write(person, app):
    assert "read-only" in app.call(app.connect(person, access="read-only"), "remember", content="No.")


def test_a_refusal_is_passed_on_and_makes_no_client(services, owner, person, app, public_url):
    answer = query_of(person.allow(app.url(), decision="deny"))
    assert (answer["error"], answer["state"], answer["iss"]) == ("access_denied", "some state", public_url)
    assert "code" not in answer
    assert services.clients.every(owner) == []


def test_a_second_connection_is_offered_a_free_name(services, owner, person, app):
    app.connect(person)
    app.connect(person)
    assert {client.name for client in services.clients.every(owner)} == {"Notes", "Notes 2"}


@pytest.mark.parametrize("entries", [{"name": "taken"}, {"name": " "}, {"name": "new", "scopes": "?!"}])
def test_a_bad_entry_shows_the_form_again_as_it_was_filled_in(principal, person, app, entries):
    principal("taken")
    page = person.answer(app.url(), access="read-only", **entries)
    assert page.status_code == 400
    assert 'value="read-only" checked' in page.text
    assert all(f'value="{value}"' in page.text for value in entries.values())


def test_consent_needs_a_session_and_its_own_csrf_token(services, owner, person, app, visit):
    assert visit(services).post(app.url(), data={"decision": "allow"}).status_code == 401
    assert person.answer(app.url(), csrf="0" * 64).status_code == 403
    person.http.headers["Sec-Fetch-Site"] = "same-site"
    assert person.answer(app.url()).status_code == 403
    assert services.clients.every(owner) == []


@pytest.mark.parametrize("state", ["s" * 24, "a+b c/=&%é" * 200])
def test_state_comes_back_unchanged_through_sign_in(person, app, state):
    assert query_of(person.allow(app.url(state=state)))["state"] == state


def test_a_loopback_redirect_may_use_any_port(http, person):
    app = App(http, redirect="http://localhost:3118/callback", redirect_uris=["http://localhost/callback"])
    assert app.works(app.connect(person))


def test_the_only_redirect_may_be_left_out(person, app):
    code = query_of(person.allow(app.url(redirect_uri=None)))["code"]
    assert app.exchange(code, redirect_uri=None).status_code == 200


def test_an_unknown_client_or_redirect_is_never_redirected_to(services, person, app, visit):
    person.sign_in()
    stranger = visit(services)
    changes = [{"client_id": id} for id in ("unknown", "a\0b", "http://app.test/client.json", None)]
    changes += [
        {"redirect_uri": uri} for uri in (REDIRECT + "/x", REDIRECT + "?x", "https://other.test/", '"é')
    ]
    for url in [
        *(app.url(**change) for change in changes),
        app.url() + "&redirect_uri=x",
        app.url() + "&a=b" * 50,
    ]:
        for http in (person.http, stranger):
            page = http.get(url)
            assert (page.status_code, "location" in page.headers) == (400, False), url
            assert "This app cannot connect" in page.text


def test_other_faults_go_to_the_application_only_once_someone_has_signed_in(services, person, app, visit):
    stranger = visit(services)
    faults = [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.test/mcp"}, "invalid_target"),
    ]
    person.sign_in()
    for change, error in faults:
        assert error in stranger.get(app.url(**change)).text
        answer = query_of(person.http.get(app.url(**change)).headers["location"])
        assert (answer["error"], answer["state"], "iss" in answer) == (error, "some state", True)


@pytest.mark.parametrize("redirect", ["https://other.test/callback", "other://callback"])
def test_a_faulty_link_sends_nobody_to_another_site_unasked(http, person, redirect):
    person.sign_in()
    page = http.get(App(http, redirect=redirect).url(response_type="token"))
    assert (page.status_code, "location" in page.headers) == (400, False)
    assert f'href="{redirect}?error=unsupported_response_type' in page.text


def test_an_application_with_a_secret_needs_pkce_too(http, person):
    app = App(http, token_endpoint_auth_method="client_secret_post")
    assert http.get(app.url(code_challenge=None, code_challenge_method=None)).status_code == 400


def test_each_user_consents_for_their_own_memory_only(services, owner, call, person, app, visit):
    call(owner, "remember", content="The launch is in May.", scope="projects/heron")
    app.connect(person)
    services.users.add("guest", PASSWORD)
    guest = Person(visit(services), "guest")
    assert 'value="projects/heron"' in person.open(app.url()).text
    page = guest.open(app.url()).text
    assert 'value="projects/heron"' not in page
    assert 'name="name" value="Notes"' in page
    assert app.call(app.connect(guest), "recall", query="launch").ids == []


def test_chat_history_is_granted_only_if_the_person_ticks_it(services, owner, person, app):
    app.connect(person, name="Plain")
    app.connect(person, name="Historian", history="on")
    granted = {one.name: "history" in one.grant.tool_sets for one in services.clients.every(owner)}
    assert granted == {"Plain": False, "Historian": True}
