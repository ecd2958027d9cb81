from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from gateway.domain.errors import Invalid
from gateway.domain.records import MemoryType
from gateway.domain.scopes import parse_scope
from gateway.domain.tags import parse_tags
from gateway.transfer.markdown import names
from gateway.transfer.markdown.frontmatter import Document
from gateway.transfer.markdown.pages import Page, body_of, read_note
from gateway.transfer.markdown.wikilinks import Targets
from gateway.transfer.markdown.writing import write_page

ID = "01J9XK3M7Q2R8S5T6V7W8X9Y0Z"
CLEAN = f"---\nid: {ID}\ntype: fact\ntags:\n  - a\n  - b\ncreated: 2025-03-14T00:00:00Z\n---\nÇay.\n\nMore.\n"


def page(text):
    return read_note("global/x.md", text if isinstance(text, bytes) else text.encode()).page


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("type: fact", "type:\xa0ｆａｃｔ"),
        CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("---\n", "--- \n\n") + "\n\n",
        CLEAN.replace("type: fact", "Type: FACT").replace("tags", "TAGS").replace(ID, ID.lower()),
        CLEAN.replace("2025-03-14T00:00:00Z", "March 14, 2025"),
        CLEAN.replace("\n  - a\n  - b", " a, b"),
        CLEAN.replace("\n  - a\n  - b", " #a #b"),
        CLEAN.replace("\n  - a\n  - b", ' ["#a", b]'),
        CLEAN.replace("  - ", "\t- "),
        CLEAN.replace("type: fact", "type: fact\nsuperseded_by: null\nsource:"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert page(saved) == page(CLEAN)


def test_every_scalar_is_a_string_and_an_empty_one_is_the_default():
    found = page("---\ntitle: 2025-10-24\ntags: [1.0, true]\ntype:\nzip: 007\n---\nx")
    assert (found.title, found.tags, found.type) == ("2025-10-24", ("1.0", "true"), "note")
    assert found.metadata == {"zip": "007"}


def test_other_tools_habits_are_understood_or_kept():
    head = "type: [task]\nstatus: Done\npriority: P1\nproject: [[Kite]]\nreferences: ISBN 1"
    note = read_note(
        "x.md", f"---\n{head}\n---\nSee [this](../a%20b.md), not [that](https://x.org/c.md).".encode()
    )
    assert note.references == [("references", "a b"), ("references", "Kite")]
    assert note.page.type == "todo" and note.page.metadata["status"] == "closed"
    assert (note.page.metadata["original_priority"], note.page.metadata["original_references"]) == (
        "P1",
        "ISBN 1",
    )


def test_with_no_closing_line_the_whole_file_is_text():
    assert page("---\ntype: fact\nText").content == "---\ntype: fact\nText"


def test_what_is_no_date_is_kept_and_not_guessed_at():
    found = page("---\ncreated: last spring\ndate: 2025-03-14\n---\nx")
    assert found.created == datetime(2025, 3, 14, tzinfo=UTC)
    assert found.metadata == {"original_created": "last spring", "date": "2025-03-14"}


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("just words", "key: value"),
        ("type: fact\nType: note", "given twice"),
        ("created: 03/04/2025", "day first or month first"),
        ("a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]", "not valid YAML"),
        ("a: \x07", "not valid YAML"),
        ("pinned: maybe", "true or false"),
        ("title: pasted\u2028  text", "line break U+2028"),
    ],
    ids=lambda value: value[:20],
)
def test_malformed_front_matter_costs_only_a_warning_with_its_cause(head, cause):
    note = read_note("a.md", f"---\n{head}\n---\nx".encode())
    assert note.page.content.endswith("x") and cause in note.warnings[0].cause


def test_front_matter_past_a_limit_is_refused():
    with pytest.raises(Invalid, match="limit of 32"):
        page("---\na: " + "[" * 40 + "]" * 40 + "\n---\nx")


AWKWARD = st.sampled_from(
    [*"-:#'\"[]{}&*!|>%@`,?\\ \n\t\x85\u2028é中a1", "---", "...", "null", "status", "<<"]
)
TEXT = st.lists(AWKWARD, min_size=1, max_size=6).map("".join)
WORDS = TEXT.map(lambda text: " ".join(text.split())).filter(bool)


@settings(max_examples=150)
@given(TEXT, st.none() | WORDS, st.lists(WORDS, max_size=2), st.dictionaries(WORDS, TEXT, max_size=3))
def test_any_page_reads_back_from_its_file(content, title, tags, metadata):
    written = Page(
        id=ID,
        content=body_of(content) or "x",
        scope="imports/con.txt",
        type=MemoryType.LESSON,
        title=title,
        tags=parse_tags(tags),
        metadata=metadata,
    )
    path = names.join(names.folder_for(written.scope), names.stem_for(title, content))
    text = write_page(written, path, Targets()).text
    assert read_note(path, text.encode()).page == written
    assert YAML(typ="base").load(text.split("\n---\n")[0])["id"] == ID


@pytest.mark.parametrize(
    ("title", "content", "stem"),
    [
        (
            None,
            "\n# Prefers British spelling, and short paragraphs in copy.",
            "prefers-british-spelling-and-short-paragraphs",
        ),
        (None, "生产数据库每天凌晨三点备份。", "生产数据库每天凌晨三点备份"),
        (None, "İstanbul'da perşembe", "istanbulda-perşembe"),
        (None, "हिन्दी में लिखें", "हिन्दी-में-लिखें"),
        (None, "🎉", "memory"),
        ('../a/b: "c"? [[d]]#e.', "x", "a b c d e"),
        ("NUL", "x", "NUL-"),
        ("com1.txt", "x", "com1-.txt"),
        ("字" * 300, "x", "字" * 53),
    ],
)
def test_names_are_readable_and_legal_everywhere(title, content, stem):
    assert names.stem_for(title, content) == stem


def test_names_differ_in_more_than_case_or_unicode_form():
    stems = names.Stems()
    assert [stems.take(stem) for stem in ("Café", "cafe\u0301", "CAFÉ")] == ["Café", "cafe\u0301-2", "CAFÉ-3"]


@pytest.mark.parametrize("scope", ["projects/aux", "imports", "imports/x", "工作/c++"])
def test_a_folder_reads_back_as_its_scope(scope):
    folder = names.folder_for(scope)
    assert parse_scope(names.scope_of(folder)) == scope
    assert not {"aux", "imports"} & set(folder.split("/"))


def test_a_list_in_brackets_may_hold_colons_beside_a_tab():
    blocks = Document.parse("---\nsee: [https://example.com/?q=1, 12:30]\nby:\tann\n---\n").blocks
    assert [block.value for block in blocks] == [["https://example.com/?q=1", "12:30"], "ann"]
