import re

import pytest

from gateway.web.markdown import render


def test_code_lists_and_tables_are_laid_out():
    html = render("# Plan\n\n- run `make`\n\n```sh\nls -l\n```\n\n| a |\n|--:|\n| 1 |")
    assert re.findall(r"<(h\d|ul|pre|code|table)\b", html) == ["h3", "ul", "code", "pre", "code", "table"]
    assert "style=" not in html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x>",
        "[a](javascript:alert(1)) [b](data:text/html,x) [c](/signout) [d](//example.org) <javascript:x>",
        "[hidden]: https://example.org",
        r"C:\Users\.ssh and __init__.py and &amp;",
        "<b>" * 20_000,
    ],
    ids=["html", "addresses", "definition", "punctuation", "long"],
)
def test_this_stays_text(text):
    html = render(text)
    assert (re.findall(r"<(\w+)", html), html.striptags()) == (["p"], text)


def test_an_image_loads_nothing_and_a_link_shows_where_it_leads():
    html = render("![your bank](https://example.org/a) and <https://example.org/b>")
    assert "<img" not in html
    assert html.striptags() == "!your bank (https://example.org/a) and https://example.org/b"
