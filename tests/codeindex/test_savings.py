import re

import pytest

from gateway.codeindex.repository_map import RepositoryMap
from gateway.domain.budget import count_tokens
from gateway.domain.errors import Invalid
from gateway.domain.principal import ToolSet

CODER = {"tool_sets": tuple(ToolSet)}
MAP = RepositoryMap("a map of the code", 1000)


def test_the_report_sets_maps_against_their_sources_within_its_days(services, owner, principal, clock, call):
    client = principal(**CODER)
    services.savings.delivered(client, "long ago", RepositoryMap("old", 5))
    clock.advance(days=10)
    services.savings.delivered(client, "memories and " + MAP.text, MAP)
    services.savings.delivered(client, "memories alone", None)
    for _ in range(2):
        assert not call(client, "mark_reprompt").failed
    report = services.savings.report(owner, days=7)
    assert (report.contexts, report.maps, report.reprompt_rate) == (2, 1, 0.5)
    assert report.saving == 1 - count_tokens(MAP.text) / 1000
    assert services.savings.report(owner, days=11).contexts == 3


def test_a_client_marks_only_its_own_contexts(services, principal, call, stranger):
    id = services.savings.delivered(principal(**CODER), "text", MAP)
    other = principal(scopes=("projects/other",), **CODER)
    assert "Call get_context first" in call(other, "mark_reprompt").text
    assert call(other, "mark_reprompt", session=id).failed
    assert services.savings.report(other).contexts == services.savings.report(stranger).contexts == 0


def test_a_learning_session_stands_for_its_context(services, owner, principal, call):
    client = principal(**CODER)
    session = re.search(r'session="(\w+)"', call(client, "session_start", task="fix the till").text)[1]
    assert not call(client, "mark_reprompt", session=session).failed
    assert services.savings.report(owner).reprompt_rate == 1


@pytest.mark.parametrize("days", [0, -1, 10**9])
def test_days_out_of_range_are_refused(services, owner, days):
    with pytest.raises(Invalid, match="days"):
        services.savings.report(owner, days)
