"""The rules that hold for every page, checked over plain HTTP."""

import re

import pytest
from starlette.routing import Route
from starlette.testclient import TestClient

from gateway.conversations.sql.rows import Selection
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from gateway.memories.editing import Edit
from gateway.memories.queries import Query
from gateway.replication.health import Health
from gateway.web import dashboard
from gateway.web.site import site
from tests.support.chats import HISTORY, chat
from tests.support.oauth import field
from tests.support.secrets import github_token


@pytest.fixture
def http(services):
    return TestClient(site(services), base_url=services.core.address.public_url, follow_redirects=False)


@pytest.fixture
def post(services, owner, http):
    """Signs the owner in, and posts forms as the owner's browser would."""
    http.get(services.signin.link(owner.user_id))
    csrf = field(http.get("/clients"), "csrf")
    return lambda path, **form: http.post(path, data={"csrf": csrf} | form, follow_redirects=True)


@pytest.fixture
def memory(services, owner):
    return services.memories.remember(owner, Draft(content="Private words", tags=("old",))).memory


@pytest.fixture
def credential(services, owner):
    return services.clients.add(owner, "Private laptop", Grant())


@pytest.fixture
def conversation(services, owner):
    services.recorder.add(
        owner, [chat("a", *(f"<b>Said {n}.</b>" for n in range(1, 61)), title="<i>Chat</i>")]
    )
    return services.conversations.newest(owner, Selection(), 1)[0]


@pytest.fixture
def paths(services, owner, memory, credential, conversation):
    ids = {"clients": credential.client.id, "conversations": conversation.id}
    services.users.add("friend")
    ids["given"] = services.shares.offer(owner, "given", "friend").id
    ids["received"] = services.shares.offer(services.clients.person("friend"), "received", "owner").id
    ids["activity"] = next(one.unit for one in services.activity.changes(owner).events if one.memory)

    def of(method):
        routes = [
            one for one in dashboard.routes(services) if isinstance(one, Route) and method in one.methods
        ]
        return [
            one.path.format(id=ids.get(one.path.partition("/{id}")[0].split("/")[-1], memory.id))
            for one in routes
        ]

    return of


def test_an_mcp_token_opens_nothing(http, paths, credential):
    token = credential.token
    headers = {"Authorization": f"Bearer {token}", "Cookie": f"memory-gateway-session={token}"}
    for path in paths("GET"):
        assert http.get(path, headers=headers).headers["location"].startswith("/signin?"), path
    assert {http.post(path, headers=headers).status_code for path in paths("POST")} == {401}
    assert "memory-gateway-session" not in http.get(f"/signin/link?token={token}").cookies


def test_no_change_is_made_without_the_csrf_token(post, paths):
    assert {post(path, csrf="").status_code for path in paths("POST")} == {403}


def test_a_citation_opens_at_its_message_as_text(services, http, post, conversation, call, principal):
    call(principal("Reader", **HISTORY), "get_conversation", id=conversation.id)
    page = http.get(services.core.address.message_url(conversation.id, 55)).text
    assert re.findall(r'id="m(\d+)"', page) == [str(position) for position in range(51, 61)]
    assert "&lt;b&gt;Said 55." in page
    assert "<i>" not in page
    assert "Reader" in page
    assert conversation.id in http.get("/activity?log=reads").text


def test_every_page_is_private_and_loads_only_from_here(http, post, paths):
    for path in paths("GET"):
        response = http.get(path)
        assert (response.status_code, response.headers["cache-control"]) == (200, "no-store"), path
        if "html" in response.headers["content-type"]:
            policy = response.headers["content-security-policy"]
            assert set(re.findall(r" ([^ ;]+)(?=;|$)", policy)) == {"'none'", "'self'"}
            assert not re.search(r"""(?:src|href)="(?![/#])|style=|<style""", response.text), path


def test_another_user_sees_and_changes_nothing(services, owner, stranger, http, paths, memory, credential):
    http.get(services.signin.link(stranger.user_id))
    form = {"csrf": field(http.get("/"), "csrf"), "type": "fact", "content": "Mine", "since": "2020"}
    for path in paths("GET"):
        assert "Private" not in http.get(path, params={"show": 1, "client": owner.client_id}).text, path
    for path in paths("POST"):
        is_their_own = path.endswith("/new") or path.startswith("/account/")
        assert is_their_own or http.post(path, data=form).status_code in (400, 404), path
    assert services.reader.recall(owner, Query()).memories == [memory]
    assert services.clients.every(owner) == [credential.client]


@pytest.mark.parametrize(
    "value", ["", "\x00", "<b>'\"%", "9" * 40, "0001-01-01", "x" * 5000], ids=lambda v: ascii(v[:9])
)
def test_bad_input_is_never_a_server_error(http, post, paths, value):
    for name in (
        "q",
        "scope",
        "type",
        "tag",
        "shelf",
        "client",
        "cursor",
        "focus",
        "since",
        "done",
        "unit",
        "verb",
        "id",
    ):
        for path in paths("GET"):
            if re.search(
                r"/memories$|/todos|/conversations|/pairs|/ask|/graph/data|/activity|/undo|/bulk", path
            ):
                assert http.get(path, params={name: value}).status_code < 500, (path, name)
    names = ("content", "type", "metadata", "other", "name", "access", "brief", "expires", "grace", "since")
    for path in paths("POST"):
        assert post(path, **dict.fromkeys(names, value)).status_code < 500, path


def test_conversations_are_forgotten_only_as_previewed(services, owner, http, post, conversation):
    previewed = field(http.get("/conversations/forget"), "messages")
    services.recorder.add(owner, [chat("b", "Said since.")])
    assert "changed since the preview" in post("/conversations/forget", messages=previewed).text
    post("/conversations/forget", id=conversation.id, messages=previewed)
    assert services.conversations.totals(owner) == {"import": (1, 1)}


def test_a_refused_form_keeps_what_was_typed(post):
    response = post("/memories/new", content="A long thought", type="fact", metadata="{oops")
    assert response.status_code == 400
    assert all(text in response.text for text in ("A long thought", "{oops", "not a JSON object"))


def test_a_secret_typed_into_the_dashboard_is_redacted(post):
    token = github_token()
    page = post("/memories/new", content=f"Deploy with {token}", type="fact").text
    assert token not in page
    assert "A secret in it was redacted" in page


def test_an_edit_leaves_tags_that_a_client_changed_meanwhile(services, owner, principal, post, memory):
    services.memories.update(principal(), memory.id, Edit(tags=("new",)))
    post(f"/memories/{memory.id}/edit", content="Other words", type="fact", tags="old", tags_shown="old")
    current = services.reader.get(owner, memory.id)[0]
    assert (current.content, current.tags, current.source) == ("Other words", ("new",), "dashboard")


def test_an_edit_of_a_memory_that_was_forgotten_meanwhile_keeps_the_text(services, owner, post, memory):
    services.memories.forget(owner, memory.id)
    page = post(f"/memories/{memory.id}/edit", content="My careful rewrite", type="fact").text
    assert "My careful rewrite" in page
    assert 'action="/memories/new"' in page


def test_a_long_history_is_shown_in_parts(services, owner, http, post, memory):
    for number in range(25):
        memory = services.memories.update(owner, memory.id, Edit(content=f"Version {number}")).memory
    page = http.get(f"/memories/{memory.id}").text
    earlier = http.get(re.search(r'href="([^"]+)#history"', page)[1]).text
    assert ("Private words" in page, "Private words" in earlier) == (False, True)


def test_with_secret_urls_off_the_setup_uses_a_bearer_token(open_with, owner, credential):
    with open_with(auth_modes="oauth") as services:
        http = TestClient(site(services), base_url=services.core.address.public_url)
        http.get(services.signin.link(owner.user_id))
        page = http.get(f"/clients/{credential.client.id}?show=1").text
    assert f"Bearer {credential.token}" in page
    assert credential.url not in page


@pytest.mark.parametrize("name", ["owner", "stranger"])
def test_a_replica_in_trouble_is_shown_to_all_and_its_address_to_the_owner(
    services, stranger, http, monkeypatch, name
):
    health = Health(
        url="s3://private-bucket",
        mode="sync",
        state="behind",
        lag=300,
        problem="s3://private-bucket does not answer.",
        synced_at=None,
        verified_at=None,
        verify_problem=None,
    )
    monkeypatch.setattr(dashboard.overview, "replica_health", lambda settings, clock: health)
    http.get(services.signin.link(services.clients.person(name).user_id))
    page = http.get("/").text
    assert "5 minutes" in page
    assert ("private-bucket" in page) == (name == "owner")


def test_the_form_sets_and_removes_valid_until(services, owner, post, memory):
    for day in ("2026-10-01", ""):
        page = post(f"/memories/{memory.id}/edit", content="In Porto.", type="fact", valid_until=day)
        [memory] = services.reader.get(owner, memory.id)
        assert memory.expired == ("expired" in page.text) == ("1 Oct 2026" in page.text) == bool(day)


@pytest.mark.parametrize(("name", "brief"), [("ChatGPT", "off"), ("Cursor", "pinned")])
def test_a_new_client_for_chatgpt_gets_no_briefing(services, owner, post, name, brief):
    post("/clients/new", name=name, access="write", tools="memory", brief="pinned")
    assert services.clients.named(owner, name).grant.brief == brief
