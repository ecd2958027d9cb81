from dataclasses import replace

import pytest

from gateway.connect.hooks import upload
from gateway.connect.hooks.dialects import Moment
from gateway.connect.hooks.profiles import ProfileFolder
from gateway.connect.project import OPTIONS_FILE
from gateway.domain.errors import Unavailable
from tests.support.programs import free_port, wait_for
from tests.support.standins import server

pytestmark = pytest.mark.slow


@pytest.fixture
def stored(tool):
    """The messages of an app's conversation, as another client reads them."""

    def stored(app):
        found = tool("search_conversations", query="heron", scope=app.scope).blocks
        return tool("get_conversation", id=found[0]["conversation"]).bodies if found else []

    return stored


@pytest.mark.parametrize("name", ["claude-code", "cursor"])
def test_new_messages_are_added_as_the_session_goes_and_only_once(hooked, stored, home, name):
    app = hooked(name, "--history")
    prompt = "Where is the heron?"
    app.say(
        "user",
        f"<rules>Be brief.</rules><user_query>\n{prompt}\n</user_query>" if name == "cursor" else prompt,
    )
    app.say("assistant", "By the mill.")
    assert app.fire(Moment.REPLIED) == app.fire(Moment.REPLIED) == ""
    wait_for(lambda: stored(app))
    app.say("user", prompt)
    app.fire(Moment.END)
    wait_for(lambda: not upload.due(ProfileFolder(home, name)))
    assert stored(app) == [prompt, "By the mill.", prompt]


def test_what_a_dead_gateway_missed_is_sent_after_another_sessions_hook(hooked, stored, home):
    app, folder = hooked("claude-code", "--history"), ProfileFolder(home, "claude-code")
    folder.write(replace(working := folder.read(), base=f"http://127.0.0.1:{free_port()}"))
    app.say("user", "The heron left.")
    app.prompt("The heron left.")
    with pytest.raises(Unavailable):
        upload.upload(folder, {})
    folder.write(working)
    hooked("claude-code", "--history").start()
    assert wait_for(lambda: stored(app)) == ["The heron left."]


def test_secrets_are_removed_on_the_device_and_a_message_is_sent_once(desk, hooked, home):
    desk.set(redact='{"badge": "B-[0-9]{4}"}')
    app, folder, bodies = hooked("claude-code", "--history"), ProfileFolder(home, "claude-code"), []

    def answer(request):
        bodies.append(request.body.decode())
        return 200, {"result": {}, "context": "", "ids": [], "conversations": [{"added": 1}]}

    with server(answer) as url:
        folder.write(replace(folder.read(), base=url))
        app.prompt("Hello.")
        for text in (f"Badge B-1234, key ghp_{'a1B2c3' * 6}", "Thanks."):
            app.say("user", text)
            upload.upload(folder, {})
    sent = "".join(bodies)
    assert (sent.count("[REDACTED:"), sent.count("Thanks."), "B-1234" in sent, "ghp_" in sent) == (
        2,
        1,
        False,
        False,
    )


def test_a_session_that_has_been_in_a_folder_that_opted_out_is_never_sent(hooked, stored, home):
    app = hooked("claude-code", "--history")
    (private := app.project / "private").mkdir()
    (private / OPTIONS_FILE).write_text("history = false")
    app.say("user", "The heron is a secret.")
    app.fire(Moment.PROMPT, prompt="Hello.", cwd=str(private))
    app.prompt("Hello.")
    upload.upload(ProfileFolder(home, "claude-code"), {})
    assert stored(app) == []


def test_without_history_nothing_is_sent(hooked, stored, home):
    app = hooked()
    app.say("user", "The heron is a secret.")
    app.start()
    upload.upload(ProfileFolder(home, "claude-code"), {})
    assert stored(app) == []


def test_a_client_elsewhere_needs_the_history_tools_first(desk, shared_gateway):
    url = shared_gateway.add_client("plain")["url"]
    assert "client set" in desk.run("connect", "codex", "--hooks", "--history", "--url", url, code=1).error
    assert not list(desk.home.iterdir())


def test_a_long_prompt_is_redacted_before_it_is_cut_even_for_a_local_gateway(hooked, home):
    app, folder, bodies = hooked("claude-code"), ProfileFolder(home, "claude-code"), []

    def answer(request):
        bodies.append(request.body.decode())
        return 200, {"context": "", "ids": []}

    with server(answer) as url:
        folder.write(replace(folder.read(), base=url, local=True))
        app.prompt(f"{'word ' * 196}ghp_{'a1B2c3' * 6}")
    assert "word word" in bodies[0] and "a1B2c3" not in bodies[0]
