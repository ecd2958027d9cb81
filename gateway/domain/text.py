"""Text as people and programs really save it."""

import codecs
import json
import re
import unicodedata
from typing import Literal

from gateway.domain.errors import Invalid

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Every combining mark is in this class, and the two letters that decompose to one.
_MANY_MARKS = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){64})")


def decode(data: bytes, name: str) -> str:
    """Read a file's bytes whatever its byte-order mark and line ends. `name` is for the error."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{name}, line {line}: the text is not UTF-8 or UTF-16. Save it as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero in every second byte of its ASCII characters.
    even, odd = data[0:512:2], data[1:512:2]
    if len(data) % 2 == 0 and max(even.count(0), odd.count(0)) > len(even) / 3:
        return "utf-16-be" if even.count(0) > odd.count(0) else "utf-16-le"
    return "utf-8"


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Unicode normalisation in linear time, for text of any length.

    `unicodedata` sorts a run of marks in quadratic time, and holds the interpreter meanwhile. No language has
    a long run, so one is taken in parts.
    """
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, part) for part in _MANY_MARKS.split(text))


def essence(content: str) -> str:
    """What is left of a text without its spacing, Unicode form, first capital and final full stop."""
    text = " ".join(normalized("NFC", content).split())
    if text.endswith((".", "。")) and not text.endswith(".."):
        text = text[:-1].rstrip()
    return text[:1].lower() + text[1:]


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
