import pytest

from gateway.safety.cleaning import Cleaner
from gateway.safety.vendors import PREFIXES
from tests.support.redaction_cases import make

BODIES = {
    "key-": "<hex32>",
    "fc-": "<hex32>",
    "sdk-": "<hex8>-<hex4>-<hex4>-<hex4>-<hex12>",
    "ck_": "<hex40>",
    "cs_": "<hex40>",
    "re_": "<b628>_<b6224>",
    "API-": "<b3226>",
    "v1.0-": "<hex24>-<hex146>",
}

cleaner = Cleaner({})


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_vendors_token_is_replaced_whole(prefix):
    kind, least = PREFIXES[prefix]
    token = prefix + make(BODIES.get(prefix, f"<b62{max(least, 20)}>"))
    for around in ("Deploy with {}.", '{{"value":"{}"}}', "请使用{}登录", '"first\\t{}\\nlast"', "x={}&y=1"):
        assert cleaner.clean(around.format(token)) in [
            around.format(f"[REDACTED:{one}]") for one in (kind, "api-key")
        ]


@pytest.mark.parametrize(
    "shape",
    [
        "dp.st.prod.<b6243>",
        "glsa_<b6232>_<hex8>",
        "glc_<b64120>==",
        "sntrys_eyJ<b64120>=_<b6443>",
        "PMAK-<hex24>-<hex34>",
        "dt0c01.<b3224>.<b3264>",
        "pat-na1-<hex8>-<hex4>-<hex4>-<hex4>-<hex12>",
        "access-production-<hex8>-<hex4>-<hex4>-<hex4>-<hex12>",
        "sk-lf-<hex8>-<hex4>-<hex4>-<hex4>-<hex12>",
        "sk.eyJ<url80>.<url22>",
        "figd_<url40>",
        "AstraCS:<b6224>:<hex64>",
        "shpat_<hex32>",
    ],
)
def test_a_body_of_several_parts_leaves_no_tail(shape):
    for seed in range(50):
        assert cleaner.clean(f"Use {make(shape, seed)} here.").split()[1].endswith("-token]"), seed


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_before_words_or_filler_survives(prefix):
    for text in (prefix + "x" * 120, prefix + "notes_about_the_second_billing_migration_for_2026_and_after"):
        assert cleaner.clean(text) == text
