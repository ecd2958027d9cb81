"""Secrets that prove themselves by a checksum: card numbers and wallets' seed phrases."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from mnemonic import Mnemonic

from gateway.safety.spans import Pattern, Rank, Span

KINDS = frozenset({"card-number", "seed-phrase"})

_DIGITS = Pattern(r"[2-6]\d{3}(?:[ -]?\d){10,15}")
_GROUPED = re.compile(r"\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})(?![\w-])")
_UNBROKEN = re.compile(r"\d{14,19}(?![A-Za-z0-9_-]|\.\d)")
_INSIDE_NUMBER = re.compile(r"(?:[A-Za-z0-9_/+#-]|\d[.,]|\b[A-Z\d]{4} (?<=\d ))$")
# Visa, Mastercard, American Express, Discover, JCB, UnionPay, Mir and Diners, with their lengths.
_ISSUED = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}|(?:4\d|62)\d{17}")
_SAYS_CARD = re.compile(
    r"(?i)card|visa|amex|\bcc|\bpan\b|cv[vc]|\bexp|credit|debit|\bpay|kart|cart[eaã]|tarjeta|карт|卡|カード|카드|بطاق"
)
_SAYS_OTHER = re.compile(
    r"(?i)\b(?:test(?:ing)?|sandbox|example|dummy|order|tracking|invoice|imei|iccid|serial|loyalty|library"
    r"|member(?:ship)?|ticket|parcel|id|ref(?:erence)?)\b(?![^\n]*\b(?:my|paid|with|visa)\b)[^\n]*$"
)

_WORD = r"(?:[a-zà-žа-я\x{300}-\x{36f}\x{1100}-\x{11ff}]{3,12}|[\x{3040}-\x{d7ff}]{1,9})"
_WORD_RUN = Pattern(rf"(?i){_WORD}(?:(?:,?[ \n]+|,)(?:\d\d?[.):]? ?)?{_WORD}){{11,}}")
_LETTERS = re.compile(r"[^\s\d,.):]+")
_PHRASE_LENGTHS = (24, 21, 18, 15, 12)
_SAYS_SEED = re.compile(
    r"(?i)seed|mn[eé]moni|phrase|wallet|recovery|backup|metamask|ledger|trezor|(?:12|24|twelve).words?|助记词|シード|сид"
)


def find_checksummed(text: str) -> Iterator[Span]:
    yield from _cards(text)
    for run in _WORD_RUN.matches(text):
        yield from _seed_phrases(text, *run.span())


def _cards(text: str) -> Iterator[Span]:
    """One number in ten passes the checksum. So it must also be grouped as on a card, or be called one."""
    for match in _DIGITS.matches(text):
        start = match.start()
        before = text[max(start - 40, 0) : start]
        grouped = _GROUPED.match(text, start)
        number = grouped or _UNBROKEN.match(text, start)
        if not number or _INSIDE_NUMBER.search(before) or _SAYS_OTHER.search(before):
            continue
        after = text[number.end() : number.end() + 24]
        called_a_card = _SAYS_CARD.search(f"{before} {after}")
        if (called_a_card or (grouped and not re.match(r" \d{4}", after))) and _is_card(number[0]):
            yield Span(start, number.end(), "card-number", Rank.FORMAT)


def _is_card(number: str) -> bool:
    from stdnum import luhn  # Slow to import, and seldom needed.

    digits = re.sub("[ -]", "", number)
    return _ISSUED.fullmatch(digits) is not None and luhn.is_valid(digits)


def _seed_phrases(text: str, start: int, end: int) -> Iterator[Span]:
    plain = _LETTERS.findall(unicodedata.normalize("NFKD", text[start:end]).lower())
    for wordlist, vocabulary in _wordlists():
        if len(vocabulary.intersection(plain)) < 8:
            continue
        words = list(_LETTERS.finditer(text, start, end))
        position = 0
        for listed, group in groupby(plain, vocabulary.__contains__):
            run = list(group)
            if listed and len(run) >= 12 and len(words) == len(plain):
                at = words[position].start()
                # A phrase with one word mistyped fails its checksum, and gives away the wallet all the same.
                called_one = _SAYS_SEED.search(text, max(at - 80, 0), at + 16) is not None
                if called_one or _holds_phrase(wordlist, run):
                    yield Span(at, words[position + len(run) - 1].end(), "seed-phrase", Rank.FORMAT)
            position += len(run)


def _holds_phrase(wordlist: Mnemonic, run: list[str]) -> bool:
    """A word or two of the sentence around the phrase may be on the list too."""
    return any(
        wordlist.check(" ".join(run[first : first + length]))
        for length in _PHRASE_LENGTHS
        if len(run) - length < 3
        for first in range(len(run) - length + 1)
    )


@cache
def _wordlists() -> list[tuple[Mnemonic, frozenset[str]]]:
    """Each language's list. The library checks decomposed words, yet ships some lists composed."""
    lists = [
        Mnemonic(language, [unicodedata.normalize("NFKD", word) for word in Mnemonic(language).wordlist])
        for language in sorted(Mnemonic.list_languages())
    ]
    return [(one, frozenset(one.wordlist)) for one in lists]
