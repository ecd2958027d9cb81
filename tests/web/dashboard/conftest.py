"""A real `serve`, and a person in front of it in Chromium."""

import secrets

import pytest
from playwright.sync_api import expect

from gateway.app import open_services
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from gateway.settings import Settings
from tests.support import browser as chromium
from tests.support.gateway import Gateway

browser, page = chromium.browser, chromium.page
expect.set_options(timeout=30_000)

SCENE = "(await import(document.querySelector('script[src$=\"graph.js\"]').src)).scene"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("dashboard") / "home") as running:
        yield running
        assert "Traceback" not in running.output


@pytest.fixture(scope="module")
def store(server):
    with open_services(Settings(**server.settings)) as services:
        yield services


class Person:
    """A user, signed in."""

    def __init__(self, server, store, page, user):
        self.server, self.store, self.page, self.user = server, store, page, user
        self.principal = store.clients.local(self.user.id, "cli")
        page.goto(store.signin.link(self.user.id))

    def open(self, path):
        self.page.goto(self.server.url + path)

    def press(self, name, within=None):
        scope = self.page.locator(within) if within else self.page
        link, button = (scope.get_by_role(role, name=name, exact=True) for role in ("link", "button"))
        link.or_(button).first.click()

    def sees(self, text, within="main"):
        expect(self.page.locator(within)).to_contain_text(text)

    def remember(self, content, **fields):
        return self.store.memories.remember(self.principal, Draft(content=content, **fields)).memory

    def client(self, name, **grant):
        """A function that calls tools as a new client, over HTTP."""
        token = self.store.clients.add(self.principal, name, Grant(**grant)).token
        return lambda tool, **arguments: self.server.call(token, tool, **arguments)

    def scene(self, expression):
        return self.page.evaluate(f"async () => {{ const scene = {SCENE}; return {expression}; }}")

    def settle(self):
        frame = "await new Promise(requestAnimationFrame);"
        self.page.evaluate(
            f"async () => {{ const scene = {SCENE}; do {{ {frame} {frame} }} while (!scene.settled); }}"
        )

    def click_node(self, memory):
        self.settle()
        place = self.scene(f"scene.place(scene.nodes.find((node) => node.id === '{memory.id}'))")
        self.page.locator("canvas").click(position=place)


@pytest.fixture
def user(store):
    """A new one, so that every test starts from an empty store."""
    return store.users.add(f"user-{secrets.token_hex(4)}")


@pytest.fixture
def me(server, store, page, user):
    page.on("dialog", lambda dialog: dialog.accept())
    page.on(
        "request", lambda request: request.url.startswith(server.url) or page.problems.append(request.url)
    )
    return Person(server, store, page, user)
