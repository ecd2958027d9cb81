"""Three assistants share one memory for ten weeks, through the official client, on a clock that the test turns."""

import json
import re
import threading
from contextlib import ExitStack, closing

import mcp
import pytest
import uvicorn
from anyio.from_thread import start_blocking_portal

from gateway.domain.budget import count_tokens
from gateway.domain.principal import Brief, Grant
from gateway.web.server import listen
from gateway.web.site import site
from tests.support.chat import chat_endpoint
from tests.support.programs import free_port, wait_for
from tests.support.replies import Reply

HERON = "projects/heron"


class Assistant:
    """Each tool is a method. A call that fails fails the test."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __getattr__(self, tool):
        def call(**arguments):
            reply = Reply.of(self.portal.call(self.client.call_tool, tool, arguments))
            assert not reply.failed, reply.text
            return reply

        return call

    def standing(self):
        """The ids that arrive with no call, which are the same in both places."""
        tools = self.portal.call(self.client.list_tools).tools
        described = Reply("\n".join(tool.description for tool in tools)).ids
        assert Reply(self.client.instructions).ids == described
        return described

    def resource(self, uri):
        return Reply(self.portal.call(self.client.read_resource, uri).contents[0].text)


class World:
    def __init__(self, services, clock, judge, stack):
        self.services, self.clock, self.judge, self._stack = services, clock, judge, stack
        self.owner = services.clients.person()
        self._portal = stack.enter_context(start_blocking_portal())
        grants = {
            "laptop": Grant(),
            "phone": Grant(brief=Brief.OFF),
            "editor": Grant(scopes=(HERON,), brief=Brief.AUTO),
        }
        self._tokens = {
            name: services.clients.add(self.owner, name, grant).token for name, grant in grants.items()
        }
        self.pass_time()

    def pass_time(self, **delta):
        """The background jobs run, time passes, and each assistant connects anew."""
        for job in self.services.jobs():
            job.run()
        self.clock.advance(**delta)
        for name, token in self._tokens.items():
            url = f"{self.services.core.settings.local_url}/mcp/{token}"
            client = mcp.Client(url, mode="legacy") if name == "phone" else mcp.Client(url)
            connected = self._stack.enter_context(self._portal.wrap_async_context_manager(client))
            setattr(self, name, Assistant(self._portal, connected))


@pytest.fixture
def world(open_with, clock):
    with ExitStack() as stack:
        judge = stack.enter_context(chat_endpoint(503))
        services = stack.enter_context(
            open_with(port=free_port(), language_model="judge", language_model_url=judge.url)
        )
        listener = stack.enter_context(closing(listen(services.core.settings)))
        server = uvicorn.Server(uvicorn.Config(site(services), ws="none", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        wait_for(lambda: server.started, "the site to listen")
        yield World(services, clock, judge, stack)


def test_memory_improves_over_ten_weeks(world):
    for week in (
        first_facts_brief_every_client,
        a_changed_fact_is_flagged_and_settled,
        a_judge_updates_and_consolidates,
        dead_ends_warn_the_next_client,
        guides_learn_and_fail,
        links_and_votes_move_things,
        work_is_filtered_and_closed,
    ):
        week(world)
        world.pass_time(weeks=1)
    world.pass_time(weeks=3)
    review_tidies_up(world)


def first_facts_brief_every_client(w):
    w.spelling = w.laptop.remember(content="Prefers British spelling.", type="preference").id
    w.lift = w.phone.remember(content="The office lift is broken.", type="warning").id
    w.vpn = w.phone.remember(content="The office VPN is flaky.", type="warning").id
    facts = ["The staging server listens on port 8080.", "The staging server runs Debian.", "Ola keeps bees."]
    absorbed = w.editor.absorb(facts=[*facts, "ola keeps bees"])
    assert "2 new, 1 related, 1 duplicate" in absorbed
    assert "Only rules compared" in absorbed  # The judge is down.
    w.port, w.debian, w.bees = absorbed.ids
    w.services.curation.pin(w.owner, w.spelling)
    w.pass_time(hours=1)
    assert (w.laptop.standing(), w.phone.standing()) == ([w.spelling], [])
    assert set(w.editor.standing()) == set(absorbed.ids)
    briefing = w.phone.get_context(scope=HERON, task="which port does staging use", max_tokens=600)
    assert briefing.ids[:2] == [w.spelling, w.port]
    assert count_tokens(briefing.text) <= 600
    assert w.phone.resource("memory://current/context").id == w.spelling


def a_changed_fact_is_flagged_and_settled(w):
    written = w.phone.remember(content="The staging server listens on port 9090.", scope=HERON)
    assert f'relate(id="{written.id}", target="{w.port}", type="supersedes")' in written
    new, old = w.editor.recall(query="staging port 8080").blocks[:2]
    assert (new["conflicts_with"], old["conflicts_with"]) == (w.port, written.id)
    assert w.laptop.review(topic="conflicts").ids == [written.id, w.port]
    w.laptop.relate(id=written.id, target=w.port, type="supersedes")
    assert w.editor.get(id=w.port).id == written.id
    assert not w.laptop.review(topic="conflicts").ids


def a_judge_updates_and_consolidates(w):
    w.judge.answer = json.dumps({"verdicts": [{"fact": "F1", "verdict": "update", "target": "M1"}]})
    fact = ["The staging server runs Fedora."]
    assert "1 update" in w.editor.absorb(facts=fact, dry_run=True)
    assert w.editor.get(id=w.debian).id == w.debian
    w.editor.absorb(facts=fact)
    assert w.laptop.get(id=w.debian).bodies[:1] == fact
    merged = "Invoices go out monthly, as PDF."
    w.judge.answer = json.dumps({"verdicts": [], "merges": [{"of": ["F1", "F2"], "text": merged}]})
    id = w.laptop.absorb(facts=["Invoices go out monthly.", "Invoices go out as PDF."]).id
    assert w.phone.recall(query="invoices").bodies == [merged]
    assert "Invoices go out as PDF." in w.phone.get(id=id, follow="full_history").bodies


def dead_ends_warn_the_next_client(w):
    w.editor.session_start(task="Speed up the slow test suite")
    w.editor.session_attempt(approach="Share one database between tests", outcome="rejected", reason="Flaky")
    w.lesson = w.editor.session_end(outcome="partial", lessons=["Give each test its own database."]).id
    w.pass_time(days=1)
    assert "Share one database" in w.laptop.session_start(task="The test suite is slow", scope=HERON)
    assert "repeats a dead end" in w.laptop.session_attempt(
        approach="share one database between the tests", outcome="rejected"
    )
    w.laptop.session_end(outcome="failure")

    def session(assistant):
        return re.search(
            r'session="(\w+)"', assistant.session_attempt(approach="Wait", outcome="promising").text
        )[1]

    implicit = session(w.phone)
    assert session(w.phone) == implicit != session(w.laptop)
    w.clock.advance(minutes=31)
    assert session(w.phone) != implicit


def guides_learn_and_fail(w):
    w.editor.guide_distill(id=w.lesson, guide="Testing")
    w.editor.guide_practice(guide="Testing", outcome="success")
    for assistant in (w.editor, w.phone, w.laptop):
        assistant.guide_practice(guide="Hotfix", outcome="failure", scope=HERON)
    guide = next(one for one in w.phone.get_context(task="testing").blocks if one["type"] == "guide")
    assert "Give each test its own database." in guide.body
    assert guide["record"] == "1 of 1 succeeded"


def links_and_votes_move_things(w):
    written = w.editor.remember(content="Deploy with the script.")
    assert "This guide failed in 3 of 3 uses." in written
    best = written.id
    other = w.laptop.remember(
        content="Deploy with the script from the team wiki.", scope=HERON, type="note"
    ).id
    assert w.phone.recall(query="deploy script").ids == [best, other]
    for assistant in (w.editor, w.phone, w.laptop):
        assistant.feedback(id=best, helpful=False)
    assert w.phone.recall(query="deploy script").ids == [other, best]
    honey = w.editor.remember(content="Honey sells well in autumn.").id
    for assistant in (w.editor, w.phone, w.laptop):
        assistant.recall(query="bees honey")
    w.pass_time(minutes=1)
    assert other in w.phone.get(id=best)
    assert honey in w.phone.get(id=w.bees)


def work_is_filtered_and_closed(w):
    todo = w.editor.remember(content="Renew the certificate.", type="todo", metadata={"priority": "high"}).id
    assert w.phone.get_context(scope=HERON).ids[:2] == [w.spelling, todo]
    assert w.phone.recall(type="todo", metadata={"status": "open"}).ids == [todo]
    closed = w.phone.update(id=todo, metadata={"status": "closed"}).id
    assert not w.phone.recall(type="todo", metadata={"status": "open"}).ids
    assert closed not in w.phone.get_context(scope=HERON).ids
    w.phone.get(id=w.lift)


def review_tidies_up(w):
    assert w.laptop.recall(query="office").ids == [w.lift, w.vpn]  # The older was read, the newer has faded.
    assert "These two say nearly the same." in w.editor.remember(content="Ola keeps the bees outside.")
    assert "Suggestion" not in w.editor.remember(content="The mascot is a heron.")

    def suggested():
        return {
            name.split("-")[0]: name
            for name in re.findall(r'id="(\w+-\w+)"', w.laptop.review(topic="suggestions").outside)
        }

    offered = suggested()
    assert offered.keys() == {"refine", "merge", "archive"}
    w.laptop.suggestion_respond(id=offered["refine"], accept=False)
    assert w.laptop.suggestion_respond(id=offered["merge"], accept=True).id == w.phone.get(id=w.bees).id
    assert w.laptop.suggestion_respond(id=offered["archive"], accept=True).blocks[0]["status"] == "trashed"
    assert not set(suggested().values()) & set(offered.values())
    tables = {block.attributes.get("kind"): block.body for block in w.phone.review(topic="library").blocks}
    assert "trashed=1" in tables["totals"]
    assert f"project={HERON}; health=good" in tables["projects"]
    assert "dead_ends=2" in tables["sessions"]
    assert set(re.findall(r"found=(\d+)", tables["audit"])) == {"0"}
