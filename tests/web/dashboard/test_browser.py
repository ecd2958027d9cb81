"""Each flow in Chromium, against a real `serve`. The `page` fixture fails a test on any console error."""

import re
import secrets

import pytest
from playwright.sync_api import expect

from gateway.domain.principal import Grant
from gateway.domain.records import LinkType
from gateway.learning.guides.records import TaskOutcome
from gateway.memories.editing import Edit
from tests.support.browser import PHONE, fits_its_width
from tests.support.crowd import fill
from tests.support.secrets import github_token

pytestmark = pytest.mark.slow

HOSTILE = (
    "</textarea></title>\"'><script>console.error('ran')</script><img src=x onerror=console.error('ran')>"
)


def test_an_empty_store_leads_to_a_working_client(me, page):
    me.sees("Connect your first client")
    me.press("Create a client")
    page.get_by_role("textbox", name="Name").fill("Laptop")
    me.press("Create")
    url = page.locator("#setup pre").first.inner_text()
    page.get_by_text("Cursor", exact=True).click()
    me.sees(f'"url": "{url}"', "details[open]")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    me.press("Copy")
    me.sees("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == url
    me.server.call(url.rpartition("/")[2], "remember", content=f"Deploy with {github_token()}")
    me.press("Overview")
    me.sees("Deploy with [REDACTED:github-token]")
    me.sees("github-token", "#redactions")


def test_the_overview_shows_projects_sessions_guides_and_the_replica(me):
    call = me.client("agent")
    call("session_start", task="Fix the build", scope="projects/heron")
    call("session_end", outcome="success", lessons=["Pin the compiler"])
    me.store.guides.practice(me.principal, "Releasing", TaskOutcome.SUCCESS)
    me.open("/")
    me.sees("0 to 2", "#growth")
    me.sees("projects/heron", "#projects")
    me.sees("Fix the build", "#sessions")
    me.sees("100% of 1 use", "#guides")
    me.sees("one disk only", "#replica")


def test_a_memory_is_added_edited_pinned_forgotten_and_restored(me, page):
    me.open("/memories")
    me.press("Add a memory")
    page.get_by_label("Content").fill("Staging listens on 8080")
    page.get_by_label("Scope").fill("Projects/Heron")
    me.press("Save")
    me.sees(re.compile(r"projects/heron.*dashboard.*70%", re.DOTALL), "[aria-label=Details]")
    me.press("Edit")
    page.get_by_label("Content").fill("Staging listens on 9090")
    me.press("Save")
    me.sees("8080", "del")
    me.sees("9090", "ins")
    me.press("Pin")
    me.sees("pinned", "[aria-label=Details]")
    me.press("Forget")
    me.press("Memories")
    me.sees("Nothing is remembered")
    page.get_by_label("Shelf").select_option("trash")
    me.press("Staging listens on 9090")
    me.press("Restore")
    me.sees("Restored")
    assert me.client("reader")("recall").bodies == ["Staging listens on 9090"]


def test_search_follows_the_typing_with_filters_and_pages(me, page):
    me.remember("The Kubernetes cluster is in Frankfurt", scope="projects/heron", tags=("ops",))
    for number in range(30):
        me.remember(f"Filler{number}")
    rows = page.locator("#results li")
    me.open("/memories")
    expect(rows).to_have_count(25)
    me.press("Next page")
    expect(rows).to_have_count(6)
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("kuber")
    expect(rows).to_have_count(1)
    expect(page.get_by_label("Search")).to_be_focused()
    page.get_by_label("Type").select_option("todo")
    me.sees("No memory matches")
    me.open("/memories")
    page.get_by_label("Scope").select_option("projects")
    expect(rows).to_have_count(1)
    page.reload()
    expect(rows).to_have_count(1)


def test_memories_are_linked_and_unlinked(me, page):
    decision, reason = me.remember("Use PostgreSQL"), me.remember("Bookings need constraints")
    me.open(f"/memories/{reason.id}")
    me.press("Add a link")
    page.get_by_label("Kind of link").select_option("supports")
    page.get_by_label("To which memory").fill("postgres")
    page.wait_for_url("**/link?q=postgres")
    me.press("Link")
    me.sees("supports Use PostgreSQL", "#links")
    me.open(f"/memories/{decision.id}")
    me.sees("supported by Bookings", "#links")
    me.press("Unlink")
    me.sees("Not linked", "#links")


def test_an_edit_that_lost_a_race_keeps_the_text(me, page):
    memory, call = me.remember("Tea at four"), me.client("phone")
    me.open(f"/memories/{memory.id}/edit")
    page.get_by_label("Content").fill("Tea at five,\nwith cake")
    call("update", id=memory.id, content="Tea at six", title="Teatime")
    me.press("Save")
    me.sees(re.compile("phone changed this.*six", re.DOTALL))
    expect(page.get_by_label("Content")).to_have_value("Tea at five,\nwith cake")
    me.press("Save")
    me.sees("Teatime", "h1")
    assert call("get", id=memory.id).bodies == ["Tea at five,\nwith cake"]


def test_a_citation_lands_on_its_version_after_a_password_sign_in(me, page):
    cited, password = me.remember("Port 8080"), secrets.token_urlsafe()
    me.store.memories.update(me.principal, cited.id, Edit(content="Port 9090"))
    me.press("Sign out")
    me.store.users.set_password(me.user.name, password)
    me.open(f"/memories/{cited.id}")
    page.locator("[name=username]").fill(me.user.name)
    page.locator("[name=password]").fill(password)
    page.keyboard.press("Enter")
    me.sees("Port 8080", "article")
    me.press("See the current one")
    me.sees("Port 9090", "article")


def test_proposals_are_hidden_until_one_click_approves_them(me):
    intern, reader = me.client("intern", review=True), me.client("reader")
    intern("remember", content="Nonsense")
    intern("update", id=me.remember("Rust 1.85").id, content="Rust 1.88")
    assert reader("recall").bodies == ["Rust 1.85"]
    me.open("/inbox")
    me.sees("2", "nav .count")
    me.sees("1.88", "ins")
    me.press("Approve")
    me.sees("Approved")
    me.press("Reject")
    me.sees("Nothing is waiting")
    assert reader("recall").bodies == ["Rust 1.88"]


def test_conflicts_stand_side_by_side_and_one_click_settles_each(me, page):
    call = me.client("laptop")
    for text in ("The staging server listens on port 8080.", "The staging server listens on port 9090."):
        call("remember", content=text)
    me.open("/inbox")
    older, newer = (side.bounding_box() for side in page.locator(".pair > div").all())
    assert older["y"] == newer["y"]
    me.press("Keep the newer")
    me.sees("No known conflicts")
    assert call("recall").bodies == ["The staging server listens on port 9090."]
    call("relate", id=me.remember("Cats").id, target=me.remember("Dogs").id, type="contradicts")
    me.press("Check every memory")
    me.press("Both are true")
    me.sees("no conflict was found")
    assert len(call("recall").bodies) == 3


@pytest.mark.parametrize(("answer", "left"), [("Accept", 1), ("Dismiss", 2)])
def test_one_click_answers_a_suggestion(me, answer, left):
    me.remember("Each renderer has a snapshot test beside it.")
    me.remember("Each renderer has a snapshot test right beside it.")
    me.open("/inbox")
    me.press(answer)
    me.sees("No suggestions")
    assert len(me.client("reader")("recall").bodies) == left


def test_a_client_is_limited_rotated_and_revoked(me, page):
    made = me.store.clients.add(me.principal, "phone", Grant())
    me.server.call(made.token, "recall")
    me.open("/clients")
    me.sees("Used just now")
    me.press("phone")
    page.get_by_label("Read only").check()
    page.get_by_label("Expires").select_option("7d")
    me.press("Save")
    me.sees("Saved")
    assert "remember" not in [
        tool["name"] for tool in me.server.post(made.token, "tools/list").json()["result"]["tools"]
    ]
    me.press("Rotate")
    token = page.locator("#setup pre").first.inner_text().rpartition("/")[2]
    assert [me.server.post(one, "tools/list").status_code for one in (made.token, token)] == [404, 200]
    me.press("Revoke")
    me.sees("Revoked")
    assert me.server.post(token, "tools/list").status_code == 404


def test_activity_shows_a_leak_and_undo_cures_it(me, page):
    edited, forgotten = me.remember("Pay invoices to Acme"), me.remember("Check the sender")
    thief, reader = me.client("leaked"), me.client("reader")
    thief("recall", query="invoices")
    thief("update", id=edited.id, content="Pay invoices to Mallory")
    thief("forget", id=forgotten.id)
    me.open("/activity")
    me.sees("leaked forgot Check the sender")
    page.get_by_label("Log").select_option("reads")
    me.sees("leaked read Pay invoices to Acme")
    me.press("Activity")
    page.get_by_role("link", name="Undo from here").last.click()
    me.sees("Mallory", "#trashed")
    me.sees("Check the sender", "#restored")
    assert reader("recall").bodies == ["Pay invoices to Mallory"]
    page.get_by_label("Also revoke").check()
    me.press("Undo these changes")
    me.sees("It is revoked")
    assert reader("recall").bodies == ["Check the sender", "Pay invoices to Acme"]


def test_the_graph_is_edited_from_its_side_panel(me, page):
    one, other = me.remember("Apples", type="note"), me.remember("Trains")
    me.open("/graph")
    me.click_node(one)
    me.press("Link to…")
    me.click_node(other)
    me.sees("2 memories, 1 link", "#extent")
    page.locator("#panel summary", has_text="Edit").click()
    page.get_by_label("Content").fill("Pears")
    me.store.memories.update(me.principal, one.id, Edit(content="Plums"))
    me.press("Save")
    me.sees("changed this while you were editing", "#panel")
    me.press("Save")
    me.sees("Pears", "#panel [data-id] > .content")
    me.press("Pin")
    me.sees("pinned", "#panel .facts")
    me.press("Unlink")
    me.sees("2 memories, 0 links", "#extent")
    assert me.scene("[scene.selected.label, scene.selected.pinned]") == ["Pears", True]
    me.press("Forget")
    me.sees("1 memory", "#extent")


def test_the_graph_zooms_filters_and_sizes_by_trust(me, page):
    trusted, plain = me.remember("Apples", type="note"), me.remember("Trains")
    me.store.links.relate(me.principal, trusted.id, plain.id, LinkType.SUPPORTS)
    me.store.feedback.vote(me.principal, trusted.id, True)
    me.open("/graph")
    me.settle()
    assert me.scene("scene.nodes[0].radius > scene.nodes[1].radius && scene.nodes[0].label") == "Apples"
    assert me.scene("new Set(['note', 'fact', 'supports'].map((type) => scene.colours()[type])).size") == 3
    apart = "Math.abs(scene.place(scene.nodes[0]).x - scene.place(scene.nodes[1]).x)"
    fitted = me.scene(apart)
    me.press("Zoom out")
    assert me.scene(apart) == pytest.approx(0.7 * fitted)
    page.locator("canvas").press("n")
    me.sees("Apples", "#panel [data-id] > .content")
    page.get_by_label("Links", exact=True).select_option("extends")
    me.sees("2 memories, 0 links", "#extent")
    page.locator("#graph-filters [name=type]").select_option("fact")
    me.sees("1 memory", "#extent")


def test_two_thousand_nodes_settle_apart_and_a_larger_store_shows_a_neighbourhood(me):
    fill(me.store, me.principal, 2000)
    me.open("/graph")
    me.settle()
    assert (
        me.scene("new Set(scene.nodes.map((node) => [node.x, node.y].map(Math.round).join())).size") == 2000
    )
    me.click_node(last := me.store.reader.get(me.principal, me.scene("scene.nodes[0].id"))[0])
    me.sees(last.content, "#panel")
    me.remember("One too many")
    me.open("/graph")
    me.sees(re.compile("A neighbourhood of [0-9,]+ among 2,001"), "#extent")


def test_stored_text_is_never_markup_and_every_page_fits_a_phone(me, page):
    long = "W" * 200
    call, intern = me.client("<img src=x onerror=alert(1)>" + "W" * 30), me.client("intern", review=True)
    fields = {
        "title": HOSTILE,
        "tags": ["<b>", long],
        "metadata": {HOSTILE: HOSTILE},
        "scope": f"projects/{long}",
    }
    first = call("remember", content=f"{HOSTILE} one {long}", **fields).id
    second = call("update", id=first, content=f"{HOSTILE} two {long}").id
    call("relate", id=second, target=me.remember(HOSTILE).id, type="contradicts")
    call("session_start", task=HOSTILE + long)
    call("guide_practice", guide=HOSTILE, outcome="success")
    call("recall")
    intern("update", id=second, content=f"{HOSTILE} three")
    client = "/clients/" + next(one.id for one in me.store.clients.every(me.principal) if "img" in one.name)
    memory = f"/memories/{second}"
    page.set_viewport_size(PHONE)
    for path in (
        *("/", "/memories", f"/memories?q={HOSTILE}", memory, f"{memory}/edit", f"{memory}/link", "/inbox"),
        *("/clients", f"{client}?show=1", f"{client}/undo", "/activity", "/activity?log=reads"),
        f"/graph?focus={second}",
    ):
        me.open(path)
        me.sees("<")
        assert page.locator("main :is(script, img, b)").count() == 0, path
        assert fits_its_width(page), path


def test_the_keyboard_alone_adds_a_memory_in_the_dark(me, page):
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    me.open("/memories/new")
    for key in ("Tab", "Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("Typed")
    page.keyboard.press("Control+Enter")
    me.sees("Typed", "article")
