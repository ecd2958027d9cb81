import unicodedata

import pytest

from gateway.domain.text import normalized

FORMS = ("NFC", "NFKC", "NFKD")


@pytest.mark.parametrize("form", FORMS)
def test_real_text_is_normalised_as_unicode_says(form):
    text = "Vie\u0323\u0302t, ｶﾞ, 한국어, हिन्दी, בְּרֵאשִׁית, ﬁ " * 50 + "─" * 200
    assert normalized(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f72\uff9e"])
def test_a_long_run_of_marks_is_sorted_only_in_parts_and_none_is_lost(marks):
    """Sorting it whole takes quadratic time."""
    parts, whole = (way("NFKD", marks * 500) for way in (normalized, unicodedata.normalize))
    assert (parts != whole, sorted(parts)) == (True, sorted(whole))
