"""The built wheel, installed with the base lock alone, outside the checkout."""

import pytest

from tests.support.gateway import ROOT
from tests.support.installs import INSTALLS, Installed, install

pytestmark = INSTALLS


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return install(ROOT, tmp_path_factory.mktemp("wheel"))


def test_it_serves_remembers_recalls_and_shows_the_dashboard(program, home):
    with Installed(home, program=program) as gateway:
        token = gateway.add_client("laptop")["token"]
        id = gateway.call(token, "remember", content="Quince jam needs lemon.").id
        assert gateway.call(token, "recall", query="quince").ids == [id]
        gateway.http.get(gateway.json("dashboard")["url"], follow_redirects=True)
        assert "Quince jam" in gateway.http.get(f"/memories/{id}").text
        assert gateway.http.get("/api/docs").is_success


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("code", ["code", "index", "."]),
        ("style", ["style", "train", "--force"]),
        ("postgres", ["migrate", "--to", "postgresql://"]),
    ],
)
def test_a_command_whose_extra_is_missing_says_how_to_install_it(program, home, extra, arguments):
    done = Installed(home, program=program).run(*arguments, check=False)
    assert done.returncode == 1
    assert f"[{extra}]" in done.stderr.splitlines()[-1]
