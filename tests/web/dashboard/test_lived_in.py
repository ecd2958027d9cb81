"""Finding, reading and keeping house in Chromium, on one store of nearly 300 memories, with the real model."""

import json
import os
import re
import secrets
import zipfile
from itertools import count

import pytest
from playwright.sync_api import expect
from starlette.routing import Route

from gateway.conversations.sql.rows import Selection
from gateway.domain.records import LinkType
from gateway.domain.sharing import Role
from gateway.memories.editing import Edit
from gateway.memories.queries import Query
from gateway.web import dashboard
from tests.support import embedding, node
from tests.support.browser import PHONE, fits_its_width, slow_network
from tests.support.chats import chatgpt
from tests.support.gateway import Gateway
from tests.support.lived_in import RUNBOOK, furnish
from tests.support.programs import missing, wait_for
from tests.support.secrets import github_token

pytestmark = pytest.mark.slow
model = embedding.model

DESKTOP = {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    with Gateway(tmp_path_factory.mktemp("lived-in") / "home", embedding_model=model) as running:
        yield running
        assert "Traceback" not in running.output


@pytest.fixture(scope="module")
def user(store):
    user = store.users.add("odalys")
    furnish(store, store.clients.local(user.id, "import"))
    wait_for(lambda: not store.search.backlog(), "the embeddings", 300)
    return user


def find(me, text):
    return me.store.browsing.listing(me.principal, Query(text=text)).page.memories[0]


def test_part_of_a_word_finds_it_in_the_list_and_the_link_picker(me, page):
    for path in ("/memories", f"/memories/{find(me, 'Runbook').id}/link"):
        me.open(path)
        for typed, found in (("Volv", "Volvo"), ("Vol", "Volvo"), ("base", "database"), ("émi", "Émile")):
            page.get_by_role("searchbox").fill(typed)
            page.wait_for_function("typed => new URL(location).searchParams.get('q') === typed", arg=typed)
            me.sees(found, "#results")
    me.open("/memories?q=what+vehicle+do+we+drive")
    me.sees("Volvo", "#results")
    me.open("/memories")
    page.get_by_label("Tag").fill("machine learning")
    expect(page.locator("#results li")).to_have_text([re.compile("transformers")])


def test_the_graph_names_its_clusters_and_marks_what_a_search_finds(me, page):
    me.open("/graph?scope=projects")
    me.settle()
    assert me.scene("scene.nodes.length") < 300
    assert "projects/tidegauge" in me.scene("scene.labels.map((label) => label.text)")
    page.get_by_label("Search").fill("sensor")
    me.sees(re.compile(r"\d+ matches, with \d+ neighbour"), "#extent")
    me.settle()
    assert me.scene("scene.nodes.some((node) => node.matched && node.label.includes('Sensors report'))")
    assert me.scene("scene.nodes.every((one) => [one, ...one.neighbours].some((node) => node.matched))")


def test_picking_a_target_dims_nothing(me, page):
    opacity = """(({ x, y }) => scene.pen.getImageData(x, y, 1, 1).data[3])(
        scene.place(scene.nodes.find((node) => node.label === 'Runbook')))"""
    me.open("/graph?scope=projects/heron")
    me.click_node(find(me, "vacuumed"))
    me.sees("vacuumed", "#panel")
    me.settle()
    assert me.scene(opacity) < 200
    me.press("Link to…")
    me.settle()
    assert me.scene(opacity) == 255


def test_the_panel_keeps_unsaved_text_and_a_reload_keeps_the_selection(me, page):
    me.open("/graph?scope=projects/heron")
    me.click_node(find(me, "vacuumed"))
    page.locator("#panel summary", has_text="Edit").click()
    page.get_by_label("Content").fill("Half a thought")
    page.locator("canvas").click(position={"x": 5, "y": 5})
    expect(page.locator("[data-unsaved]")).to_be_visible()
    me.click_node(find(me, "Runbook"))
    expect(page.get_by_label("Content")).to_have_value("Half a thought")
    me.press("Discard them")
    me.sees("Restoring a backup", "#panel")
    page.reload()
    me.sees("Restoring a backup", "#panel")


def test_markdown_is_rendered_safely_and_each_paragraph_has_its_own_direction(me, page):
    me.open(f"/memories/{find(me, 'Runbook').id}")
    me.sees("<b>Done</b>", "article")
    expect(page.locator("article :is(img, b)")).to_have_count(0)
    expect(page.locator("article strong")).to_have_text("writer")
    for paragraph, direction in zip(page.locator("article p").all(), ("ltr", "rtl", "ltr"), strict=True):
        expect(paragraph).to_have_css("direction", direction)
    for code in page.locator("article code").all():
        expect(code).to_have_css("direction", "ltr")
        expect(code).to_have_css("font-family", re.compile("monospace"))
    assert page.locator(".source .verbatim").text_content() == RUNBOOK


def test_a_list_keeps_its_filters_scroll_and_ticks_across_an_action(me, page):
    me.open("/memories?scope=global")
    with slow_network(page):
        page.get_by_label("Scope").select_option("projects")
        expect(page.locator("#add")).to_have_attribute("href", "/memories/new?scope=projects")
        row = page.locator("#results li").nth(20)
        row.get_by_role("checkbox").check()
        top = page.evaluate("scrollY")
        row.locator("a.text").click()
        me.press("Pin")
        me.sees("Pinned")
        page.wait_for_load_state()
        page.locator("a.back").click()
        expect(page.get_by_label("Scope")).to_have_value("projects")
        expect(row.get_by_role("checkbox")).to_be_checked()
    expect(row).to_contain_text("pinned")
    assert page.evaluate("scrollY") == top > 0


def test_the_client_form_offers_scopes_and_questions_one_that_matches_nothing(me, page):
    me.open("/clients/new")
    page.get_by_role("textbox", name="Name").fill("Scoped")
    page.get_by_label("Scopes").fill("heron")
    me.press("global")
    me.press("Create")
    me.sees("Did you mean projects/heron?")
    page.problems.clear()  # The browser logs the refusal.
    expect(page.get_by_role("button", name="global")).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Allow scopes").check()
    me.press("Create")
    me.sees("Client created")
    assert me.store.clients.named(me.principal, "Scoped").grant.scopes == ("heron", "global")


def test_todos_are_open_overdue_or_closed(me, page):
    rows = page.locator("#results li .text")
    me.open("/memories")
    me.press("Todos")
    expect(rows).to_have_text(["Renew the passport", "Repaint the shed", "Exports time out"])
    me.press("Overdue 1")
    me.press("Close")
    me.sees("No todo or issue is overdue")
    me.sees("Closed.", "[data-done]")
    me.press("Closed 2")
    me.press("Reopen")
    expect(rows).to_have_text(["Book the ferry"])


def test_a_late_difference_is_marked_and_keys_go_through_the_pairs(me, page):
    call, terms = me.client("pairs"), "The lease covers the flat, the cellar and one parking space. " * 12
    old, new = (me.remember(f"{terms}Rent is due on day {day}.") for day in (3, 17))
    me.store.links.relate(me.principal, old.id, new.id, LinkType.CONTRADICTS)
    for text in (
        "My dentist is Dr. Okafor on Quinpool Road.",
        "I switched dentists, and now see Dr. Lindqvist.",
    ):
        call("remember", content=text, scope="health")
    me.open("/inbox")
    expect(page.locator("article", has_text="The lease").locator("mark")).to_have_text(["3", "17"])
    me.press("One at a time")
    for wanted, key in (("The lease", "3"), ("Dr. Okafor", "2")):
        while wanted not in page.locator("[data-keys]").inner_text():
            with page.expect_navigation():
                page.keyboard.press("4")
        with page.expect_navigation():
            page.keyboard.press(key)
        assert "/inbox/pairs" in page.url
        me.open("/inbox/pairs")
    assert call("recall", scope="health").bodies == ["I switched dentists, and now see Dr. Lindqvist."]
    assert not me.store.reader.get(me.principal, old.id)[0].conflicts_with


def test_asking_as_a_client_gives_its_exact_reply_and_what_is_hidden_from_it(me, page):
    call = me.client("narrow", scopes=("projects/heron",))
    me.open("/clients")
    me.press("narrow")
    me.press("Ask as this client")
    page.get_by_label("Question").fill("the Volvo estate")
    me.sees("blue Volvo", "#withheld")
    assert page.locator(".reply").text_content() == call("recall", query="the Volvo estate").text
    page.get_by_label("What it asks for").select_option("get_context")
    me.sees("The reply to get_context")
    assert page.locator(".reply").text_content() == call("get_context", task="the Volvo estate").text


def test_a_conversation_is_found_read_saved_from_and_forgotten(me, page):
    me.open("/memories")
    me.press("Conversations")
    page.get_by_label("Search").fill("my bread stays flat")
    me.sees("best match first")
    page.locator("#results a.text").first.click()
    me.sees("26 °C", "#m2 .prose strong")
    me.press("Save as a memory", "#m2")
    me.press("Save")
    me.sees("Feed the starter", "article")
    me.press("See the message that this came from")
    me.press("Forget…")
    me.sees("This deletes 2 messages")
    me.press("Forget for good")
    expect(page.locator("#results li")).to_have_text([re.compile("Holiday plans")])


def test_a_dropped_export_is_imported_in_pieces_and_comes_out_in_the_download(me, page, tmp_path):
    token, export = github_token(), tmp_path / "export.zip"
    with zipfile.ZipFile(export, "w") as archive:
        archive.writestr("picture.png", secrets.token_bytes(3_000_000))
        archive.writestr("conversations.json", json.dumps([chatgpt("a", f"Push with {token}", "Pushed")]))
    me.open("/transfer")
    with slow_network(page):
        page.get_by_label("Drop a file").set_input_files(export)
        page.wait_for_function("() => document.querySelector('#sending progress').value > 0")
        me.sees("export.zip is ready to import")
    me.press("Import")
    me.sees(re.compile(r"was imported.*New messages\s*2.*Secrets redacted\s*1", re.DOTALL))
    dropped = page.evaluate_handle(
        "() => { const data = new DataTransfer(); data.items.add(new File(['- Kites'], 'a.txt')); return data; }"
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    me.sees("a.txt is ready to import")
    me.press("Import")
    me.sees("a.txt was imported")
    with page.expect_download() as download:
        me.press("Download everything")
    saved = download.value.path().read_text(encoding="utf-8")
    assert all(text in saved for text in ("Push with [REDACTED:github-token]", "Kites", "Émile"))
    page.get_by_label("Drop a file").set_input_files(download.value.path())
    me.sees("holds nothing new")


@pytest.fixture
def every_page(me):
    """The address of each page in the route table, with something to show on it."""
    store, person, memory = me.store, me.principal, find(me, "Runbook")
    name, other = secrets.token_hex(3), store.users.add(f"friend-{secrets.token_hex(3)}")
    call, friend = me.client(f"laptop {name}"), store.clients.local(other.id, "cli")
    for port in (8080, 9090):
        written = call("remember", content=f"The {name} server listens on port {port}.").id
    call("recall", query="backup")
    me.client(f"intern {name}", review=True)("remember", content="Releases go out on Fridays.")
    edited = store.memories.update(person, find(me, "spare keys").id, Edit(title=f"Keys {name}")).memory
    given = store.shares.offer(person, "projects/heron", other.name, Role.WRITER)
    received = store.shares.offer(friend, "recipes", me.user.name, Role.READER)
    ids = {
        "/clients": store.clients.named(person, f"laptop {name}").id,
        "/conversations": store.conversations.newest(person, Selection(), 1)[0].id,
        "/sharing/given": given.id,
        "/sharing/received": received.id,
        "/activity": next(one.unit for one in store.activity.changes(person).events if one.memory),
    }
    paths = [
        route.path.format(id=ids.get(route.path.partition("/{")[0], memory.id))
        for route in dashboard.routes(store)
        if isinstance(route, Route) and "GET" in route.methods
    ]
    elsewhere = ("/graph/data", "/graph/panel/", "/transfer/export", "/users", "/bulk")
    return [path for path in paths if not path.startswith(elsewhere)] + [
        f"/bulk?verb=forget&id={written}",
        f"/graph?selected={memory.id}",
        f"/memories/{edited.id}",
        f"/clients/{ids['/clients']}?show=1",
        "/conversations?q=ferry",
        "/signin?again=1",
    ]


@pytest.mark.parametrize(("size", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"])
def test_axe_finds_nothing_serious_on_any_page(me, page, every_page, size, scheme):
    """Set SCREENSHOTS to a folder to get a picture of each page."""
    script = node.FOLDER / "node_modules/axe-core/axe.min.js"
    if not script.is_file():
        missing("axe-core (npm ci --prefix tests/node)")
    page.add_init_script(path=script)
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    faults, numbers = [], count()

    def check(path):
        me.open(path)
        if path.startswith("/graph"):
            me.settle()
        expect(page.get_by_text("Looking…")).to_have_count(0)
        for violation in page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]:
            if violation["impact"] in ("serious", "critical"):
                faults.append((path, violation["id"], violation["nodes"][0]["html"]))
        if not fits_its_width(page):
            faults.append((path, "wider than the screen"))
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{scheme}-{next(numbers):02}.png")

    for path in every_page:
        check(path)
    page.goto(me.store.signin.link(me.store.clients.person().user_id))
    for path in ("/", "/users"):
        check(path)
    assert faults == []
