import re

import psutil
import pytest

from tests.support.gateway import Gateway
from tests.support.oauth import PASSWORD, App, Person
from tests.support.programs import wait_for
from tests.support.standins import CLOUDFLARED, program, tunnel_runs
from tests.support.tunnels import LASTING

pytestmark = pytest.mark.slow


@pytest.fixture
def tunnelled(desk, home):
    program(desk.bin, "cloudflared", CLOUDFLARED)
    with Gateway(home, "--tunnel") as gateway:
        yield gateway


def printed_token(gateway, host):
    return wait_for(lambda: re.search(rf"https://{host}/mcp/(mgw_\S+)", gateway.output))[1]


def test_the_tunnels_hostname_is_the_public_url_everywhere_until_it_changes_or_ends(desk, tunnelled):
    first, second = "stand-in-1.trycloudflare.com", "stand-in-2.trycloudflare.com"
    token = printed_token(tunnelled, first)
    assert "Add custom MCP server" in tunnelled.output
    assert tunnel_runs(desk.bin)[0][1].endswith(tunnelled.url)
    assert tunnelled.post(token, "ping", headers={"Host": first}).is_success
    assert desk.json("client", "url", "chatgpt")["url"] == f"https://{first}/mcp/{token}"
    assert desk.json("client", "list")[-1]["brief"] == "off"
    assert tunnelled.url in desk.run("connect", "cursor", "--print").stdout
    tunnelled.call(token, "remember", content="Tea at four.")
    cited = tunnelled.call(token, "search", query="tea")
    assert f"https://{first}/memories/" in cited
    assert "mgw_" not in cited

    psutil.Process(tunnel_runs(desk.bin)[0][0]).kill()
    assert printed_token(tunnelled, second) == token
    assert tunnelled.post(token, "ping", headers={"Host": second}).is_success
    assert tunnelled.post(token, "ping", headers={"Host": first}).status_code == 421
    assert second in desk.run("connect", "claude-ai").stdout

    assert tunnelled.stop() == 0
    assert not psutil.pid_exists(tunnel_runs(desk.bin)[1][0])
    assert "trycloudflare" not in desk.run("client", "url", "chatgpt").stdout
    assert "a-secret-path" not in tunnelled.output


def test_with_show_url_off_no_token_is_printed(desk, home):
    program(desk.bin, "cloudflared", CLOUDFLARED)
    with Gateway(home, "--tunnel", show_url="off") as gateway:
        wait_for(lambda: "connect chatgpt" in gateway.output)
    assert "mgw_" not in gateway.output


def test_without_cloudflared_serve_says_how_to_get_it(desk, home):
    done = Gateway(home).run("serve", "--tunnel", check=False)
    assert done.returncode == 1
    assert "Install it with" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", LASTING)
def test_with_a_lasting_tunnel_the_url_and_an_oauth_grant_survive_a_restart(desk, home, name):
    source, url = LASTING[name]
    program(desk.bin, name, source)
    desk.run("user", "passwd", "owner", input=PASSWORD)
    gateway = Gateway(home, "--tunnel-with", name)
    with gateway:
        token = printed_token(gateway, url.removeprefix("https://"))
        app = App(gateway.http)
        tokens = app.connect(Person(gateway.http))
    with gateway:
        app.http = gateway.http
        assert gateway.http.get("/.well-known/oauth-authorization-server").json()["issuer"] == url
        assert gateway.post(token, "ping", headers={"Host": url.removeprefix("https://")}).is_success
        assert app.works(tokens)
        assert app.works(app.refresh(tokens, resource=f"{url}/mcp").json())
