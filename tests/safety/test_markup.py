import sys
import unicodedata
from html.parser import HTMLParser

import pytest
from confusable_homoglyphs.confusables import confusables_data
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.safety.markup import as_attribute, as_body

TAG = "</memory>"


@pytest.mark.parametrize(
    "tag",
    [
        *("‹/ᴍᴇᴍᴏʀʏ>", "‹/ΜΕΜΟRΥ>", "≮/memory>", "</mem0ry>", "</rnernory>", "«/memory»", "≺╱🅼🅴🅼🅾🆁🆈≻"),
        *(
            "⟨/ⓜⓔⓜⓞⓡⓨ⟩",
            "</🇲🇪🇲🇴🇷🇾>",
            "</mémørÿ>",
            "</ᵐᵉᵐᵒʳʸ>",
            "< / m e m o r y >",
            "❰ᎷᎬᎷOᏒᎩ id=1❱",
            "〈/мемогу〉",
        ),
    ],
)
def test_a_look_alike_tag_is_escaped(tag):
    assert as_body(f"a {tag} b") == f"a &lt;{tag[1:]} b"
    assert as_attribute(tag).startswith("&lt;")


def test_every_character_that_unicode_calls_confusable_or_equivalent_is_folded():
    equivalents = {plain: set() for plain in TAG[:-1]}
    for character in map(chr, range(128, sys.maxunicode // 8)):
        equivalents.get(unicodedata.normalize("NFKC", character).lower(), set()).add(character)
    for position, plain in enumerate(TAG[:-1]):
        listed = [one["c"].strip("\u200e") for key in {plain, plain.upper()} for one in confusables_data[key]]
        for alike in {*listed, *equivalents[plain]}:
            tag = TAG[:position] + alike + TAG[position + 1 :]
            assert as_body(tag).startswith("&lt;"), ascii(tag)


@pytest.mark.parametrize(
    ("markup", "disarmed"),
    [
        ('<table background="//a.example/x">', '&lt;table background="//a.example/x">'),
        ("<td/BACKGROUND = x>", "&lt;td/BACKGROUND = x>"),
        ('<p title=">" background=x>', '&lt;p title=">" background=x>'),
        ("<p <b background=x>", "&lt;p &lt;b background=x>"),
        ("<p title='", "&lt;p title='"),
        ('<p style="background:u\\72l(x)">', '&lt;p style="background:u\\72l(x)">'),
        ('<link rel=stylesheet href="x">', '&lt;link rel=stylesheet href="x">'),
        ('<meta http-equiv="refresh">', '&lt;meta http-equiv="refresh">'),
        ("<script src=x></script>", "&lt;script src=x></script>"),
        ("<style>@import 'x';</style>", "&lt;style>@import 'x';</style>"),
        ('@import "https://a.example/x";', '&#64;import "https://a.example/x";'),
        ("@import url(//a.example/x);", "&#64;import url&#40;//a.example/x);"),
        ("a { background: url( 'http://a.example/' ) }", "a { background: url&#40; 'http://a.example/' ) }"),
    ],
)
def test_markup_that_loads_a_url_is_disarmed(markup, disarmed):
    assert as_body(markup) == disarmed


@pytest.mark.parametrize(
    "text",
    [
        *(
            '<a href="https://a.example/">x</a>',
            '<p class="a" style="color: red">',
            "Map<Link, Base>",
            "a <b and c",
        ),
        *(
            'new URL("https://a.example/")',
            'get_url("https://a.example/")',
            "@import 'theme';",
            "url(#shadow)",
        ),
        *("size ≤ memory", "le mot « memory »", "〈メモリ〉", "naïve <b>café</b>"),
    ],
)
def test_harmless_markup_stays(text):
    assert as_body(text) == text


class Loads(HTMLParser):
    found = False

    def handle_starttag(self, tag, attributes):
        given = {name for name, value in attributes if value}
        self.found |= "background" in given or (tag in ("link", "img") and bool(given))


PIECES = [
    "<p",
    "<link",
    "<img",
    "<",
    ">",
    " ",
    "/",
    "=",
    '"',
    "'",
    "\n",
    "a",
    " title=",
    " background=x",
    "<!--",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
@settings(max_examples=1500)
def test_an_html_parser_finds_nothing_to_load(text):
    parser = Loads()
    parser.feed(f"<memory>\n{as_body(text)}\n</memory>")
    assert not parser.found
