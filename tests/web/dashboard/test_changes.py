"""Undo, repeated and stale forms, and changes to many memories, in Chromium on a store of 300."""

import re
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
from playwright.sync_api import expect

from gateway.domain.principal import Grant
from gateway.memories.browsing import Shelf
from gateway.memories.bulk.operations import Operation, Verb
from gateway.memories.editing import Edit
from gateway.memories.queries import Query
from tests.support.browser import PHONE, add_latency, fits_its_width
from tests.support.callback import listening_callback
from tests.support.crowd import fill
from tests.support.oauth import App, query_of

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _crowded(me):
    fill(me.store, me.principal, 300)


def texts(me, shelf=Shelf.CURRENT):
    """What is on a shelf, apart from the crowd."""
    query = Query(scope="global", limit=100)
    return sorted(one.content for one in me.store.browsing.listing(me.principal, query, shelf).page.memories)


def pinned(me, text):
    return me.store.curation.pin(me.principal, me.remember(text).id)


def undo_from(me, line):
    me.open("/activity")
    me.page.locator(".events li", has_text=line).get_by_role("link", name="Undo from here").click()


def double_click(page, name, latency=250):
    """Two clicks on one spot, 200 ms apart, whatever is there by the second."""
    add_latency(page, latency)
    button = page.get_by_role("button", name=name, exact=True).first
    button.hover()
    for pause in (200, 0):
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(pause)


def expecting_refusals(page):
    """Chromium logs every page with a status of 400 or more as an error."""
    page.problems[:] = [one for one in page.problems if not re.search("status of 40[09]", one)]


def test_undos_in_two_steps_put_back_pins_and_are_shown_as_undos(me, page):
    forgotten, edited, thief = pinned(me, "Check the sender"), pinned(me, "Pay Acme"), me.client("leaked")
    thief("forget", id=forgotten.id)
    poisoned = thief("update", id=edited.id, content="Pay Mallory").id
    thief("forget", id=poisoned)
    for line in ("forgot Pay Mallory", "forgot Check the sender"):
        undo_from(me, line)
        me.sees("Will come back")
        me.press("Undo these changes")
        me.sees("Undone", "h1")
    assert texts(me) == texts(me, Shelf.PINNED) == ["Check the sender", "Pay Acme"]
    me.press("Activity")
    expect(page.locator(".events li", has_text="undid changes by leaked")).to_have_count(2)
    expect(page.get_by_role("link", name="undone", exact=True)).to_have_count(3)
    expect(page.get_by_role("link", name="Undo from here")).to_have_count(0)
    me.sees("pin dropped")


def test_the_last_line_of_a_page_is_a_whole_action(me, page):
    memory, thief = pinned(me, "Pay Acme"), me.client("leaked")
    thief("update", id=memory.id, content="Pay Mallory")
    for number in range(49):
        me.remember(f"Filler{number}", scope="filler")
    me.open("/activity")
    page.locator(".events li").last.get_by_role("link", name="Undo from here").click()
    me.press("Undo these changes")
    me.sees("Pay Acme", "#restored")
    assert texts(me) == texts(me, Shelf.PINNED) == ["Pay Acme"]


def test_an_undo_covers_only_the_previewed_date_and_runs_once(me, page):
    call = me.client("laptop")
    call("remember", content="Earlier")
    undo_from(me, "added Earlier")
    page.get_by_label("Since").fill(f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%dT%H:%M}")
    me.press("Undo these changes")
    me.sees("nothing was undone yet")
    assert texts(me) == ["Earlier"]
    me.press("Last hour")
    me.sees("Earlier", "#trashed")
    double_click(page, "Undo these changes")
    me.sees("Moved to the trash", "#trashed")
    call("remember", content="Later")
    page.reload()
    me.sees("Earlier", "#trashed")
    assert texts(me) == ["Later"]


def test_an_original_in_the_trash_is_listed_and_restored(me, page):
    bad = me.client("leaked")("update", id=me.remember("Pay Acme").id, content="Pay Mallory").id
    me.store.memories.forget(me.principal, bad)
    me.open("/memories?shelf=trash")
    expect(page.locator("#results li")).to_have_count(1)
    undo_from(me, "updated Pay Mallory")
    me.sees("Pay Acme", "#forgotten")
    me.press("Pay Acme")
    me.sees("an old version of")
    me.press("Restore this version")
    me.sees("current again")
    assert texts(me) == ["Pay Acme"]


@pytest.mark.parametrize("latency", [0, 250])
def test_a_double_click_approves_one_proposal(me, page, latency):
    intern = me.client("intern", review=True)
    for text in ("First", "Second", "Third", "Fourth"):
        intern("remember", content=text)
    me.open("/inbox")
    me.press("Approve")  # With a receipt showing, the next button comes up exactly under the pointer.
    me.sees("Fourth", "[data-done]")
    double_click(page, "Approve", latency)
    me.sees("Third", "[data-done]")
    me.press("Undo")
    me.sees("Undone")
    assert texts(me) == ["Fourth"]


def test_a_double_click_creates_one_client_and_accepts_one_suggestion(me, page):
    me.open("/clients/new")
    page.locator("[name=name]").fill("Laptop")
    double_click(page, "Create")
    me.sees("Client created")
    assert len(me.store.clients.every(me.principal)) == 1
    me.store.bulk.run(me.principal, Operation(Verb.FORGET), me.store.browsing.matching(me.principal, Query()))
    for text in ("beside it.", "right beside it."):
        me.remember(f"Each renderer has a snapshot test {text}")
    me.open("/inbox")
    double_click(page, "Accept")
    me.sees(re.compile("Merged into one.*Each renderer", re.DOTALL), "[data-done]")
    me.press("Undo")
    me.sees("These two say nearly the same")
    assert len(texts(me)) == 2


def test_a_double_click_on_allow_connects_one_client(me, page):
    with listening_callback() as redirect, httpx2.Client(base_url=me.server.url) as http:
        app = App(http, redirect=redirect)
        me.open(app.url())
        double_click(page, "Allow")
        page.wait_for_url("**/callback?*")
        assert app.exchange(query_of(page.url)["code"]).status_code == 200
    assert [client.name for client in me.store.clients.every(me.principal)] == ["Notes"]
    page.problems.remove(page.url)  # The one request that may leave the gateway.


def test_a_stale_page_changes_nothing_and_says_why_in_plain_words(me, page):
    client = me.store.clients.add(me.principal, "phone", Grant()).client
    me.open(f"/clients/{client.id}")
    me.store.clients.change(me.principal, "phone", read_only=True)
    page.locator("[name=name]").fill("Old phone")
    me.press("Save")
    me.sees("nothing was saved")
    expect(page.get_by_label("Read only")).to_be_checked()
    assert me.store.clients.every(me.principal)[0].grant.read_only

    memory = me.remember("Tea at four")
    me.open(f"/graph?focus={memory.id}")
    me.sees("Tea at four", "#panel")
    newer = me.store.memories.update(me.principal, memory.id, Edit(content="Tea at five")).memory
    me.press("Forget", "#panel")
    me.sees("has been changed since", "#panel")
    assert texts(me) == ["Tea at five"]

    me.open(f"/memories/{newer.id}")
    me.store.memories.forget(me.principal, newer.id)
    me.press("Pin")
    expect(page.locator("[data-problem]")).to_have_text("That memory is in the trash.")
    expecting_refusals(page)


def test_a_pin_is_kept_or_its_loss_is_announced(me):
    memory = pinned(me, "The staging server listens on port 8080.")
    me.open(f"/memories/{memory.id}")
    me.press("Forget")
    me.sees("It was pinned", "[data-done]")
    me.press("Restore")
    me.sees("The pin is kept", "[data-done]")
    me.client("intern", review=True)(
        "update", id=memory.id, content="The staging server listens on port 8081."
    )
    me.open("/inbox")
    me.press("Approve")
    me.sees("The pin is kept", "[data-done]")
    me.remember("The staging server listens on port 9090.")
    me.open("/inbox")
    me.press("Keep the newer")
    me.sees("The pin is kept", "[data-done]")
    assert texts(me, Shelf.PINNED) == ["The staging server listens on port 9090."]
    me.press("Undo")
    me.sees("Undone")
    assert texts(me, Shelf.PINNED) == ["The staging server listens on port 8081."]


def test_superseding_is_named_and_reversed(me, page):
    old, new = me.remember("Zebras"), me.remember("Yaks")
    me.open(f"/memories/{new.id}/link?q={old.id}")
    page.get_by_label("Kind of link").select_option(label="replaces and retires")
    me.press("Link")
    me.sees("no longer current", "[data-done]")
    me.press("Zebras", "[data-done]")
    me.sees("This is an old version")
    me.press("Keep both")
    me.sees("It is current again")
    assert texts(me) == ["Yaks", "Zebras"]


def test_undoing_an_edit_leads_to_the_version_that_is_back(me, page):
    me.open(f"/memories/{me.remember('Tea at four').id}/edit")
    page.get_by_label("Content").fill("Tea at five")
    me.press("Save")
    me.press("Undo")
    me.sees("Tea at four", "article")


def test_a_dismissed_conflict_stays_away_after_a_change_of_title(me, page):
    old, _ = (me.remember(f"The staging server listens on port {port}.") for port in (8080, 9090))
    me.open("/inbox")
    me.press("Both are true")
    me.sees("Both are kept")
    me.open(f"/memories/{old.id}/edit")
    page.get_by_label("Title").fill("Staging")
    me.press("Save")
    me.sees("Saved")
    me.open("/inbox?scan=1")
    expect(page.locator("#conflicts")).not_to_contain_text("port 8080")


def test_all_that_match_are_forgotten_with_a_preview_and_one_undo(me, page):
    before = me.store.reader.scopes(me.principal)
    me.open("/memories?scope=projects")
    page.get_by_label("All 300").check()
    me.sees("All selected")
    me.press("Forget…")
    me.sees("And 100 more")
    me.remember("Written after the preview", scope="projects/late")
    double_click(page, "Forget 300 memories")
    me.sees("See all 300 memories")
    assert me.store.reader.scopes(me.principal) == {"projects/late": 1}
    me.press("See all 300 memories")
    me.sees("Will come back")
    me.press("Undo this")
    me.sees("Undone", "h1")
    assert me.store.reader.scopes(me.principal) == before | {"projects/late": 1}


def test_ticked_memories_are_retagged_moved_forgotten_and_restored_on_a_phone(me, page):
    def act(verb, **fields):
        page.get_by_label("This page").check()
        assert fits_its_width(page)
        me.press(f"{verb}…")
        for label, value in fields.items():
            page.get_by_label(label.replace("_", " ")).fill(value)
            me.press("Preview")
        me.sees("Nothing has changed yet")
        assert fits_its_width(page)
        me.press(f"{verb} 3 memories")
        me.sees("See all 3 memories")

    for text in ("Ash", "Birch", "Cedar"):
        me.remember(text, tags=("tree",))
    page.set_viewport_size(PHONE)
    me.open("/memories?tag=tree")
    act("Retag", Add_tags="wood")
    me.sees("#wood")
    me.open("/memories?tag=wood")
    act("Move", To_which_scope="Garden")
    me.open("/memories?scope=garden")
    act("Forget")
    me.open("/memories?shelf=trash")
    act("Restore")
    assert me.store.reader.scopes(me.principal)["garden"] == 3


def test_proposals_are_approved_and_rejected_together(me, page):
    intern = me.client("intern", review=True)
    for text in ("Ash", "Birch", "Cedar", "Elm", "Fir"):
        intern("remember", content=text)
    me.open("/inbox")
    page.get_by_label("Select Fir").check()
    page.get_by_label("Select Cedar").click(modifiers=["Shift"])
    me.sees("3 selected")
    me.press("Approve…")
    me.sees("Elm", "#changing")
    me.press("Approve 3 memories")
    page.get_by_label("All 2").check()
    me.press("Reject…")
    me.press("Reject 2 memories")
    me.sees("Nothing is waiting")
    assert texts(me) == ["Cedar", "Elm", "Fir"]


def test_a_scope_is_merged_into_another_with_a_warning(me, page):
    before = me.store.reader.scopes(me.principal)
    me.client("coder", scopes=("projects/cache",))
    me.open("/scopes")
    page.locator("select[name=scope]").select_option("projects/cache")
    page.get_by_label("New name").fill("projects/queue")
    me.sees("Rename or merge")
    me.press("Preview")
    me.sees("coder will no longer see")
    me.press(f"Move {before['projects/cache']} memories")
    me.sees(f"projects/queue{before['projects/cache'] + before['projects/queue']} memories", "#sizes")
    me.press("Undo")
    me.sees("projects/cache", "#sizes")
    assert me.store.reader.scopes(me.principal) == before
