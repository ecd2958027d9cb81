from pathlib import Path

import pytest

import gateway
from gateway.codeindex.records import Definition, Module
from gateway.codeindex.redaction import clean_module
from gateway.domain.errors import Invalid
from gateway.domain.records import Draft
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import clean_draft

cleaner = Cleaner({})


def cleaned(**fields):
    return clean_draft(cleaner, Draft(**fields), "global")


@pytest.mark.parametrize(
    ("title", "content", "expected"),
    [
        ("Staging DB password", "hunter2x\n", "[REDACTED:password]"),
        ("Weather API key:", "k3Z9qLm2Xw8Rt5Yb", "[REDACTED:secret]"),
        ("Password for the router", "hunter2x", "[REDACTED:password]"),
        ("Staging DB password", "Maria rotates it each month.", None),
        ("Staging DB password", "op://Heron/db/password", None),
        ("Password hashing", "Argon2id", None),
        ("Wi-Fi password", "问一下玛丽亚，她有2份。", None),
    ],
)
def test_a_lone_value_is_read_with_its_title(title, content, expected):
    draft = cleaned(title=title, content=content)
    assert (draft.title, draft.content.strip()) == (title, expected or content)
    assert len(draft.redacted) == bool(expected)


def test_metadata_that_redaction_makes_too_long_is_refused_since_no_update_could_keep_it():
    with pytest.raises(Invalid, match="metadata, once redacted,"):
        cleaned(content="A note.", metadata={"lines": "pwd=a1b2c3 " * 500})


def test_joining_the_lines_of_a_signature_uncovers_no_secret():
    signature = "connect(password=\n\n'hunter2x')"
    definition = Definition(kind="function", name="f", line=1, signature=signature, digest="0" * 8)
    module = Module(
        path="a.py", language="python", digest="0" * 8, tokens=1, modified=1, definitions=(definition,)
    )
    assert "hunter2x" not in clean_module(module, cleaner, []).model_dump_json()


def test_no_service_or_way_in_declares_text_clean_by_itself():
    root = Path(gateway.__file__).parent
    paths = (path for path in root.glob("*/**/*.py") if path.parent.name != "safety")
    assert [path.name for path in paths if "Clean(" in path.read_text(encoding="utf-8")] == []
