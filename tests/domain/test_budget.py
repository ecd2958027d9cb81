from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.domain.budget import count_tokens, shorten


def test_text_outside_ascii_costs_a_token_a_byte():
    for text in ["今天玩成语接龙", "🧑‍🚀", "Привет", "สวัสดี"]:
        assert count_tokens(text) == len(text.encode())


def test_ids_and_numbers_cost_a_token_a_character():
    assert count_tokens("01J9XK3M7Q2R8S5T6V7W8X9Y0Z") == 26


def test_english_prose_costs_under_half_a_token_a_character():
    text = "The staging server listens on a different port since the last release."
    assert len(text) / 4 < count_tokens(text) < len(text) / 2


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("Abcdkz 1.\n语"), max_size=200), st.integers(0, 80))
def test_shortened_text_fits_and_is_whole_if_it_can_be(text, tokens):
    short = shorten(text, tokens)
    assert count_tokens(short) <= tokens
    assert short == text if count_tokens(text) <= tokens else text.startswith(short.removesuffix("..."))
