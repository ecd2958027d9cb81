"""Disarms the markup in stored text that could end a block, forge one, or make a client load a URL."""

import re

from gateway.safety.look_alikes import QUOTE, fold

# These two read folded text.
_GAP = r"[\s\x00-\x1f\x7f/\\]*+"
_NAME = _GAP.join([f"(?:m|r{_GAP}n)", "e", f"(?:m|r{_GAP}n)", "[o0]", "r", "y"])
_OUR_TAG = re.compile(rf"(?ai)[<{QUOTE}](?=\s*+[/\\]{_GAP}{_NAME})|<(?={_GAP}{_NAME}(?!\w))")

_HTML_TAG = re.compile(r"<([A-Za-z][\w:-]*+)([^<]*+)")
_LOADING_ELEMENT = re.compile(
    r"(?i)(?:image|picture|source|track|video|audio|bgsound|svg|use|feimage|i?frame|embed|object|applet|input"
    r"|link|base|meta|script|portal)(?![^\s/])|img\b|style(?![^\s/>])"
)
_LOADING_ATTRIBUTE = re.compile(
    r"""(?xi) [\s/"'] (?: (?:background|(?:low|dyn)?src(?:set|doc)?|poster|ping|manifest|xlink:href) \s*+=
    | style \s*+=\s*+ (?!"[^"(\\&]*+"|'[^'(\\&]*+'|\{) )"""
)
_CLOSED = re.compile(r"""(?:[^>"'=]|=\s*+(?:"[^">]*+"|'[^'>]*+')?+)*+>""")
_OPENS_VALUE = re.compile(r"""=\s*+["']""")
_REMOTE = r"""\s*+["']?\s*+(?:[a-zA-Z]{2,5}:)?[/\\]{2}"""
_CSS_URL = re.compile(rf"(?<![\w.])(url|image-set)\((?={_REMOTE})")
_CSS_IMPORT = re.compile(rf"(?i)@(?=import(?:\s*+url\()?{_REMOTE})")

_IMAGE = re.compile(r"!\[")
# `vec![1]` and `#![allow]` are code, unless something could give them an address: a link in the text or,
# if the bracket is not plainly closed, one in the next block.
_PLAIN = r"[^\[\]\\`<]"
_BARE_IMAGE = re.compile(rf"(?<![A-Za-z0-9_#])!\[|!\[(?!(?:{_PLAIN}++|\[{_PLAIN}*+\])*+\])")
_DEFINITION = re.compile(r"^([ \t>*+\d.)-]*+)\[(?=(?:\\.|[^\[\]\\]){1,999}+\]:\s*+\S{0,99}[/:&\\])", re.M)

_ATTRIBUTE = str.maketrans(
    {"&": "&amp;", '"': "&quot;", "<": "&lt;", ">": "&gt;"} | dict.fromkeys("\n\r\t\v\f\x85\u2028\u2029", " ")
)
_SPECIAL = re.compile(f"[!{''.join(map(chr, _ATTRIBUTE))}]")


def as_body(text: str) -> str:
    """Disarm text for the inside of a block. Other code, such as `List<String>`, stays as it is."""
    text = _without_loads(_without_our_tags(text))
    if "[" not in text:
        return text
    images = _IMAGE if "](" in text or "][" in text or "]:" in text else _BARE_IMAGE
    return _DEFINITION.sub(r"\1\\[", images.sub(r"!\\[", text))


def as_attribute(text: str) -> str:
    if _SPECIAL.search(text):
        text = text.translate(_ATTRIBUTE).replace("![", "!\\[")
    return text if text.isascii() else _without_our_tags(text)


def _without_our_tags(text: str) -> str:
    """Escape the opener of whatever a reader could take for our tag, in any case, script, width or spacing."""
    pieces, position = [], 0
    for opener in _OUR_TAG.finditer(fold(text)):
        pieces += [text[position : opener.start()], "&lt;"]
        position = opener.end()
    return "".join([*pieces, text[position:]])


def _without_loads(text: str) -> str:
    if "<" in text:
        loads = _LOADING_ATTRIBUTE.search(text) is not None
        text = _HTML_TAG.sub(lambda tag: "&lt;" + tag[0][1:] if _may_load(tag, loads) else tag[0], text)
    if "//" in text or "\\" in text:
        text = _CSS_URL.sub(r"\1&#40;", _CSS_IMPORT.sub("&#64;", text))
    return text


def _may_load(tag: re.Match[str], loading_attribute_in_text: bool) -> bool:
    if _LOADING_ELEMENT.match(tag[0], 1):
        return True
    if closed := _CLOSED.match(tag[2]):
        return _LOADING_ATTRIBUTE.search(closed[0]) is not None
    # An open tag takes in what follows it. With a quote open, that may be the next block.
    return loading_attribute_in_text or _OPENS_VALUE.search(tag[2]) is not None
