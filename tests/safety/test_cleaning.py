import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.domain.errors import Invalid
from gateway.safety import vendors
from gateway.safety.cleaning import KINDS, Cleaner

GITHUB = "ghp_" + "aB3" * 12
AWS = "AKIA" + "B2C3" * 4
PIECES = [
    *(GITHUB, AWS, "hunter2x", "k3Z9qLm2Xw8Rt5Yb7Nc4", "ACME-1234", "[REDACTED:password]", "[REDACTED:", "]"),
    *("password", "token", "API_KEY", " is ", "Bearer ", "Authorization: ", "https://me:", "@host", "--"),
    *("user,password\n", "backup codes: ", "a1b2c-3d4e5", "%3D", "Sommer2024", " as the ", "|", "login "),
    *"=: \n\"'`.,&/\\é密\u200d\u200b\ufe0f\x1b[",
]

cleaner = Cleaner({"ticket": r"ACME-\d+"})


def test_each_marker_is_reported_once_in_order():
    found = []
    cleaned = cleaner.clean(f"{AWS} then password={GITHUB} and [REDACTED:jwt]", found)
    assert cleaned == "[REDACTED:aws-key] then password=[REDACTED:github-token] and [REDACTED:jwt]"
    assert found == ["aws-key", "github-token"]


def test_overlapping_secrets_become_one_marker():
    assert cleaner.clean(f"password=x9!{GITHUB}!tail7 next") == "password=[REDACTED:github-token] next"


def test_a_secret_that_a_marker_uncovers_is_redacted_too():
    assert cleaner.clean(f"ACME-12{AWS}") == "[REDACTED:ticket][REDACTED:aws-key]"


@pytest.mark.parametrize(
    "text", [f"[REDACTED:{GITHUB}]", f"[REDACTED:jwt]{GITHUB}", "password=[REDACTED:password]aB3aB3x"]
)
def test_a_forged_marker_shelters_nothing(text):
    assert "aB3" not in cleaner.clean(text)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_cleaning_is_idempotent_and_no_token_survives(text):
    cleaned, found = cleaner.clean(text), []
    assert cleaner.clean(cleaned, found) == cleaned
    assert found == []
    assert GITHUB not in cleaned


@pytest.mark.parametrize(
    "unit",
    [
        *(
            "password=",
            "password is ",
            'token="',
            "sk-",
            "eyJ",
            "://a:",
            f"{AWS} ",
            "shpat_",
            "%41",
            "user,password\n",
        ),
        *("backup codes: ", "totp ", "legal ", "4111 ", "API key, then a1B2c3 ", "login a1!B "),
    ],
)
def test_twice_the_text_takes_twice_the_steps(unit):
    def steps(text):
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            cleaner.clean(text)
        finally:
            sys.setprofile(None)
        return len(calls)

    cleaner.clean(unit * 10)
    assert steps(unit * 1000) <= 2.2 * steps(unit * 500)


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("password", "hunter2x", "[REDACTED:password]"),
        ("db_password", 'two "odd" words 9', "[REDACTED:password]"),
        ("pass\u200bword", "swordfish", "[REDACTED:password]"),
        ("apiKey", "k3Z9qLm2Xw8Rt5Yb", "[REDACTED:secret]"),
        ("Authorization", "Bearer k3Z9qLm2Xw8", "Bearer [REDACTED:authorization]"),
        ("note", f"uses {GITHUB}", "uses [REDACTED:github-token]"),
        ("password", "in the vault", "in the vault"),
        ("password", "${DB_PASSWORD}", "${DB_PASSWORD}"),
        ("max_tokens", "4096", "4096"),
        ("key", "HERON-142", "HERON-142"),
    ],
)
def test_a_metadata_value_is_read_with_its_key(key, value, expected):
    assert cleaner.clean_value(key, value) == expected
    assert cleaner.clean_value(key, expected) == expected


def test_an_operators_pattern_can_keep_its_context():
    own = Cleaner({"badge": r"badge (?P<secret>\d{6})"})
    assert own.clean("é badge 123456, room 654321") == "é badge [REDACTED:badge], room 654321"


def test_an_operators_pattern_leaves_markers_alone():
    own = Cleaner({"code": "[A-Z]{8}"})
    assert own.clean(f"ABCDEFGH {GITHUB}") == "[REDACTED:code] [REDACTED:github-token]"


@pytest.mark.parametrize(
    ("kind", "pattern", "message"),
    [
        ("open", "(a", "open is not valid: missing \\)"),
        ("behind", "(?<=a)b", "RE2 syntax"),
        ("empty", "a*", "matches empty text"),
        ("two words]", "a", "letters, digits"),
    ],
)
def test_a_bad_pattern_is_refused_with_the_remedy(kind, pattern, message):
    with pytest.raises(Invalid, match=message):
        Cleaner({kind: pattern})


def test_every_kind_is_documented():
    manual = (Path(__file__).parents[2] / "docs/redaction.md").read_text(encoding="utf-8")
    assert [kind for kind in KINDS - vendors.KINDS if f"`{kind}`" not in manual] == []
