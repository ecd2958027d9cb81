"""What counts as a word, and the differences of spelling that do not count."""

import re

from gateway.domain.text import normalized

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: a space does not end each word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
# Python's \w leaves out the vowel signs of Indic scripts.
WORD = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"

PLAIN = str.maketrans(
    {"ı": "i", "ø": "o", "đ": "d", "ł": "l", "æ": "ae", "œ": "oe", "’": "'", "‘": "'", "“": '"', "”": '"'}
    | dict.fromkeys("‐–", "-")
)
# Accents of Latin, Greek and Cyrillic, and the optional vowel points of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe0f]")


def fold(text: str) -> str:
    """Remove accents, and replace variant letters and quotation marks with plain ones. Case is kept."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", normalized("NFKD", text))
    return normalized("NFC", bare).translate(PLAIN)
