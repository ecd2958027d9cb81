import json

import pytest
from typer.testing import CliRunner

from gateway.cli.user import command
from gateway.domain.errors import Invalid
from tests.support.oauth import PASSWORD


@pytest.fixture
def database_url():
    return None


def run(*arguments, input=None):
    return CliRunner().invoke(command, arguments, input=input, catch_exceptions=False)


def listed():
    return {user["name"]: user["password"] for user in json.loads(run("list", "--json").stdout)}


@pytest.mark.parametrize(("ending", "encoding"), [("", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_password_is_read_from_a_pipe_as_any_shell_writes_it(services, ending, encoding):
    result = run("passwd", input=(PASSWORD + ending).encode(encoding))
    assert PASSWORD not in result.output
    assert services.signin.with_password(services.signin.attempt("owner", ""), PASSWORD)


def test_passwd_with_nothing_to_read_says_what_to_do():
    with pytest.raises(Invalid, match="pipe the password"):
        run("passwd")


def test_users_are_added_listed_and_removed_only_on_purpose():
    run("add", "guest", input=PASSWORD)
    assert "user invite robot" in run("add", "robot", "--no-password").stderr
    assert listed() == {"owner": False, "guest": True, "robot": False}
    assert "argon2" not in run("list").stdout
    with pytest.raises(Invalid, match="--yes"):
        run("remove", "guest")
    run("remove", "guest", "--yes")
    assert list(listed()) == ["owner", "robot"]
