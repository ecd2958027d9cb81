import pytest
from mnemonic import Mnemonic
from stdnum import luhn

from gateway.safety.cleaning import Cleaner

cleaner = Cleaner({})


@pytest.mark.parametrize(
    "start", ["453914880343646", "542523343010990", "222300312200322", "601100099013942"]
)
def test_a_card_number_goes_only_if_its_checksum_holds(start):
    for last in "0123456789":
        number = " ".join((start + last)[at : at + 4] for at in range(0, 16, 4))
        expected = "[REDACTED:card-number]" if last == luhn.calc_check_digit(start) else number
        assert cleaner.clean(f"It is {number}, I think.") == f"It is {expected}, I think."


@pytest.mark.parametrize("language", sorted(Mnemonic.list_languages()))
@pytest.mark.parametrize("size", [16, 24, 32])
def test_a_seed_phrase_needs_no_label(language, size):
    phrase = Mnemonic(language).to_mnemonic(bytes(range(7, 7 + 5 * size, 5)))
    assert cleaner.clean(f"({phrase})") == "([REDACTED:seed-phrase])"


def test_a_mistyped_seed_phrase_needs_its_label():
    phrase = " ".join(Mnemonic("english").wordlist[100:1300:100])
    assert not Mnemonic("english").check(phrase)
    assert cleaner.clean(phrase) == phrase
    assert cleaner.clean(f"Wallet: {phrase}") == "Wallet: [REDACTED:seed-phrase]"
