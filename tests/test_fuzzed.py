"""What `python -m tests.bench.fuzz` has found, and a short seeded run of each of its targets."""

import random
from contextlib import suppress

import pytest

from gateway.domain.errors import GatewayError
from tests.support.fuzzing import GROUPS, SETTINGS, open_target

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
    "a line separator that only one YAML parser counts": (
        "front_matter",
        "---\nid: a\u2028b\ntype: c\ntags: [d]\ncreated: e\n---\nf",
    ),
    "a next-line character in a key": ("front_matter", "---\nid: a\nb\x85: c\ntags: [d]\ne: f\n---\ng"),
    "settings that are only null": ("hook_settings", ["cursor", "null"]),
    "a null among an event's hooks": ("hook_settings", ["codex", '{"hooks": {"Stop": [null]}}']),
    "a sign-in time that no clock can hold": ("openid", ["claims", 121751464]),
}


@pytest.fixture
def services(open_with):
    with open_with(**SETTINGS) as services:
        yield services


@pytest.mark.parametrize("finding", _FOUND)
def test_an_earlier_finding_stays_fixed(services, tmp_path, finding):
    name, given = _FOUND[finding]
    with open_target(name, services, tmp_path) as target, suppress(GatewayError):
        _, check = target(random.Random(0))
        check(given)


@pytest.mark.parametrize("name", GROUPS)
def test_mutated_input_is_read_or_refused_in_our_own_words(services, tmp_path, name):
    rng = random.Random(name)
    with open_target(name, services, tmp_path) as target:
        for _ in range(GROUPS[name].INPUTS_IN_A_TEST):
            given, check = target(rng)
            with suppress(GatewayError):
                check(given)
