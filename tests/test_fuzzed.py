"""What `python -m tests.bench.fuzz` has found, and a short seeded run of each of its targets."""

import random
from contextlib import suppress

import pytest

from gateway.domain.errors import GatewayError
from tests.support.fuzzing import Targets

_FOUND = {
    "a budget too large for a float": ("arguments", ["get_context", {"max_tokens": 10**400}]),
    "a key that only starts as the servers' does": ("configs", ["continue", "mcpServers:::\n- name: a\n"]),
    "an anchor given twice, which a warning would quote": ("configs", ["continue", "a: &x 1\nb: &x 2\n"]),
    "an entry that goes on after a line break that only YAML knows": (
        "configs",
        ["continue", "mcpServers:\n- name: memory-gateway  # why\n\x85 command: x\n- name: b\n"],
    ),
    "a value that does not fit its tag": ("configs", ["continue", "a: !!bool b\n"]),
    "a key that holds a table": ("configs", ["continue", "? \n- name: b\n"]),
    "a comment that ends in a no-break space": (
        "configs",
        ["cursor", '{"mcpServers": {"a": {} // b\xa0\n}}'],
    ),
    "a quotation that ends on a line like a comment": ("front_matter", "---\na: 'b\n# c'\nid: d\n---\ne"),
}


@pytest.fixture
def targets(services, tmp_path):
    return Targets(services, tmp_path)


@pytest.mark.parametrize("finding", _FOUND)
def test_an_earlier_finding_stays_fixed(targets, finding):
    name, given = _FOUND[finding]
    _, check = getattr(targets, name)(random.Random(0))
    with suppress(GatewayError):
        check(given)


@pytest.mark.parametrize("name", Targets.NAMES)
def test_a_parser_reads_mutated_input_or_refuses_it_in_its_own_words(targets, name):
    rng = random.Random(name)
    for _ in range(100):
        given, check = getattr(targets, name)(rng)
        with suppress(GatewayError):
            check(given)
