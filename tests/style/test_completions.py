import pytest

from gateway.domain.principal import ToolSet
from gateway.mcp.resources import RESOURCES
from gateway.style import sql as style_sql

CODER = {"tool_sets": (ToolSet.MEMORY, ToolSet.CODE)}
TABS = "def loadUser(userId):\n\treturn fetch('users')\n"
SPACES = 'def load_user(user_id: int) -> User:\n    return fetch("users")\n'


def samples(services, person):
    with services.core.db.read() as tx:
        return style_sql.samples(tx, person.user_id)[0]


def profile(services, client):
    return RESOURCES["memory://current/developer-profile"].read(services, client)


def test_the_profile_is_measured_from_what_was_kept(services, principal, call, stranger):
    client = principal(**CODER)
    for number in range(3):
        fields = {"prompt": f"load user {number}", "completion": TABS, "language": "py"}
        call(client, "log_completion", **fields, outcome="corrected", correction=SPACES)
        call(client, "log_completion", prompt=f"again {number}", completion=TABS, outcome="rejected")
    text = profile(services, client)
    assert '<memory kind="developer-profile">\nCompletions: 0 accepted, 3 corrected, 3 rejected' in text
    assert "indentation: 4 spaces (3 of 3)" in text
    assert "functions: snake_case (3 of 3)" in text
    assert "no developer profile" in profile(services, stranger)
    assert "no developer profile" in profile(services, principal(scopes=("projects/other",)))


def test_a_repeat_is_one_sample_with_the_latest_verdict(services, principal, call):
    client = principal(**CODER)
    for outcome in ("accepted", "accepted"):
        call(client, "log_completion", prompt="p", completion=TABS, outcome=outcome)
    assert len(samples(services, client)) == 1
    call(client, "log_completion", prompt="p", completion=TABS, outcome="rejected")
    assert samples(services, client) == []


@pytest.mark.parametrize("cut", [0, 8, 12, 20, 60])
def test_a_secret_is_redacted_wherever_the_prompt_ends(services, principal, call, cut):
    client, secret = principal(**CODER), "ghp_" + "a1B2c3D4e5F6" * 3
    line = f'client("{secret}")  # and then some more code\n' + "connect()\n" * 3
    reply = call(client, "log_completion", prompt=line[:cut], completion=line[cut:], outcome="accepted")
    (sample,) = samples(services, client)
    assert "Redacted" in reply.text
    assert "a1B2" not in sample.prompt + sample.text
    assert (sample.prompt + sample.text).startswith('client("[REDACTED:')


def test_a_password_is_known_by_the_prompt_before_it(services, principal, call):
    client, password = principal(**CODER), "hunter" + "2x9Q"
    fields = {"prompt": 'password = "', "completion": 'changeme"', "correction": f'{password}"'}
    call(client, "log_completion", **fields, outcome="corrected")
    assert password not in repr(samples(services, client))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"outcome": "corrected"}, "no correction"),
        ({"correction": "x"}, "goes with the outcome corrected"),
        ({"outcome": "maybe"}, "outcome"),
        ({"completion": " \n"}, "completion is empty"),
        ({"prompt": "x" * 300_000}, "over the limit"),
        ({"language": "</memory>"}, "language"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_completion_is_refused_by_name(services, principal, call, fields, cause):
    client = principal(**CODER)
    reply = call(
        client, "log_completion", **{"prompt": "p", "completion": "c", "outcome": "accepted"} | fields
    )
    assert reply.failed and cause in reply.text
    assert samples(services, client) == []


def test_clear_deletes_only_ones_own(services, owner, stranger):
    for person in (owner, stranger):
        services.style.log(person, "p", TABS, style_sql.CompletionOutcome.ACCEPTED)
    services.style.clear(owner)
    assert (len(samples(services, owner)), len(samples(services, stranger))) == (0, 1)
