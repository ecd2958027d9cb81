"""Sign-in through a real OpenID provider. Every account there has the same e-mail address."""

from http.cookiejar import CookieJar

import httpx2
import pytest

from gateway.domain.errors import Invalid
from gateway.domain.times import system_clock
from gateway.settings import load_settings
from tests.support.accounts import submit, whoami
from tests.support.clock import Clock
from tests.support.oauth import Person, query_of
from tests.support.openid import openid_provider
from tests.support.programs import free_port
from tests.support.site import PUBLIC_URL

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def provider():
    with openid_provider(PUBLIC_URL) as provider:
        yield provider


@pytest.fixture
def clock():
    return Clock(system_clock())


@pytest.fixture
def services(open_with, provider):
    with open_with(public_url=PUBLIC_URL, **provider.settings) as services:
        yield services


@pytest.fixture
def sam(services, visit, provider):
    """The browser in which an invited user linked the account `sam`."""
    return joined(services, visit(services), provider)


def joined(services, http, provider):
    services.users.add("sam")
    assert http.get(provider.answer(invited(services, http, "sam"), "sam")).status_code == 303
    return http


def invited(services, http, name):
    invitation = services.users.invite(name).url
    return submit(http, invitation, invitation.replace("?", "/oidc?")).headers["location"]


def begin(http, page="/signin"):
    return submit(http, page, page.replace("/signin", "/signin/oidc")).headers["location"]


def changed(url, **parameters):
    """None leaves a parameter out."""
    query = {name: value for name, value in (query_of(url) | parameters).items() if value is not None}
    return str(httpx2.URL(url).copy_with(params=query))


def test_an_invited_user_links_an_account_and_signs_in_with_it_for_consent(http, provider, sam, app):
    request = app.url(state="s" * 2000)
    url = begin(http, http.get(request).headers["location"])
    assert {"state", "nonce", "code_challenge"} < set(query_of(url))
    assert http.get(provider.answer(url, "sam")).headers["location"] == request
    assert whoami(http) == whoami(sam) == "sam"
    assert "sam@example.test" in http.get("/account").text


def test_a_stranger_with_the_same_address_or_a_users_name_gets_nothing(services, http, provider, sam):
    services.users.add("sam@example.test")
    services.users.invite("sam@example.test")
    for account in ("stranger", "owner", "Sam"):
        assert "not linked" in http.get(provider.answer(begin(http), account)).text
    assert whoami(http) is None
    assert len(services.users.every()) == 3


def test_the_same_subject_at_another_issuer_is_a_stranger(open_with, visit, sam):
    with (
        openid_provider(PUBLIC_URL) as second,
        open_with(public_url=PUBLIC_URL, **second.settings) as services,
    ):
        http = visit(services)
        assert "not linked" in http.get(second.answer(begin(http), "sam")).text


def test_a_signed_in_user_links_and_unlinks_an_account_that_is_nobody_elses(
    services, visit, person, provider, sam
):
    def link(account):
        url = submit(person.http, "/account", "/account/oidc").headers["location"]
        return person.http.get(provider.answer(url, account))

    person.sign_in()
    assert "already signs in" in link("sam").text
    assert link("boss").headers["location"] == "/account?done=identity"
    other = visit(services)
    other.get(provider.answer(begin(other), "boss"))
    assert whoami(other) == "owner"
    [identity] = services.users.named("owner").methods.identities
    submit(person.http, "/account", f"/account/methods/{identity.id}/remove")
    assert whoami(other) is None
    assert "not linked" in other.get(provider.answer(begin(other), "boss")).text


def test_nothing_is_linked_once_the_session_or_invitation_has_ended(services, owner, visit, person, provider):
    person.sign_in()
    services.users.add("sam")
    guest = visit(services)
    begun = {guest: invited(services, guest, "sam")}
    begun[person.http] = submit(person.http, "/account", "/account/oidc").headers["location"]
    services.users.cancel_invitation("sam", by=owner)
    submit(person.http, "/account", "/signout")
    assert [http.get(provider.answer(url, "sam")).status_code for http, url in begun.items()] == [403, 403]
    assert [account.methods.identities for account in services.users.every()] == [[], []]


def test_cancelling_at_the_provider_leads_back_to_an_invitation_that_still_works(services, http, provider):
    services.users.add("sam")
    refusal = http.get(provider.answer(invited(services, http, "sam"), ""))
    assert "cancelled" in refusal.text
    back = refusal.text.partition('<a href="')[2].partition('"')[0]
    assert "Set up your sign-in" in http.get(back).text


def test_an_answer_works_once_and_only_in_the_browser_that_asked(services, visit, http, provider, sam):
    callback, other = provider.answer(begin(http), "sam"), visit(services)
    own_state = query_of(begin(other))["state"]
    assert other.get(callback).status_code == 403
    assert "not accepted" in other.get(changed(callback, state=own_state)).text  # PKCE refuses the code.
    callback = provider.answer(begin(http), "sam")
    assert [http.get(callback).status_code for _ in range(2)] == [303, 403]
    assert whoami(other) is None


@pytest.mark.parametrize("nonce", ["another", None])
def test_an_id_token_needs_this_sign_ins_nonce(http, provider, sam, nonce):
    assert "not accepted" in http.get(provider.answer(changed(begin(http), nonce=nonce), "sam")).text
    assert whoami(http) is None


def test_a_session_is_only_as_fresh_as_the_sign_in_at_the_provider(http, provider, sam, clock):
    jar, again = CookieJar(), "/signin?again=1"
    http.get(provider.answer(begin(http), "sam", jar))
    assert "Sign in again" not in http.get("/account").text
    clock.now = system_clock()
    clock.advance(minutes=11)
    http.cookies.clear()
    assert http.get(provider.answer(begin(http), "", jar)).status_code == 303  # The provider asked nothing.
    assert "Sign in again" in http.get("/account").text
    unasked = changed(begin(http, again), prompt=None, max_age=None)
    assert "did not ask you" in http.get(provider.answer(unasked, "", jar)).text
    assert "cancelled" in http.get(provider.answer(begin(http, again), "", jar)).text


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("method", ["client_secret_post", "none"])
def test_providers_that_authenticate_the_gateway_in_other_ways(open_with, visit, method):
    with openid_provider(PUBLIC_URL, method) as provider:
        settings = provider.settings | {"oidc_issuer": provider.issuer + "/"}
        with open_with(public_url=PUBLIC_URL, **settings) as services:
            assert whoami(joined(services, visit(services), provider)) == "sam"


def test_a_wrong_secret_or_a_provider_that_is_down_is_explained(open_with, visit, provider, person, caplog):
    with open_with(public_url=PUBLIC_URL, **provider.settings | {"oidc_client_secret": "wrong"}) as services:
        http = visit(services)
        assert http.get(provider.answer(begin(http), "sam")).status_code == 403
        assert "invalid_client" in caplog.text
    down = provider.settings | {"oidc_issuer": f"http://127.0.0.1:{free_port()}"}
    with open_with(public_url=PUBLIC_URL, **down) as services:
        http = visit(services)
        assert submit(http, "/signin", "/signin/oidc").status_code == 503
        assert Person(http).sign_in().status_code == 303


def test_another_address_of_the_gateway_points_to_the_public_one(services, visit):
    assert f'href="{PUBLIC_URL}/signin?' in visit(services, "http://127.0.0.1:8765").get("/signin").text


@pytest.mark.parametrize(
    "settings",
    [
        {"oidc_issuer": "https://id.example.test"},
        {"oidc_client_id": "gateway"},
        {"oidc_issuer": "http://id.example.test", "oidc_client_id": "gateway"},
        {"oidc_issuer": "https://id.example.test/.well-known/openid-configuration", "oidc_client_id": "a"},
    ],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(Invalid, match=r"(?i)oidc.issuer"):
        load_settings(**settings)
