"""Text as people and programs really save it."""

import json
import re
import unicodedata
from typing import Literal

from gateway.domain.errors import Invalid

# Every combining mark is in this class, and the two letters that decompose to one.
_MANY_MARKS = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){64})")


def decode(data: bytes, name: str) -> str:
    """Read a file's bytes whatever its byte-order mark and line ends. `name` is for the error."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{name}, line {line}: the text is not UTF-8 or UTF-16. Save it as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encode_like(original: bytes, text: str) -> bytes:
    """Encode `text` with the encoding, byte-order mark and line ends of a file that `decode` has read."""
    encoding = json.detect_encoding(original)
    if "\r\n" in original.decode(encoding):
        text = text.replace("\n", "\r\n")
    if encoding in ("utf-16", "utf-32"):  # These codecs would write this machine's byte order.
        return f"\ufeff{text}".encode(f"{encoding}-{'le' if original[0] == 0xFF else 'be'}")
    return text.encode(encoding)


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
