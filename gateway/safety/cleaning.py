"""The only maker of `Clean` text, which is the only text that the store accepts."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NewType

import re2

from gateway.domain.errors import Invalid
from gateway.safety import checksums, codes, formats, positions, vendors
from gateway.safety.assignments import find_assignments
from gateway.safety.invisible import strip_invisible
from gateway.safety.names import find_names
from gateway.safety.prose import find_beside_logins, find_in_prose
from gateway.safety.spans import Pattern, Rank, Span, merge
from gateway.safety.tables import find_columns

Clean = NewType("Clean", str)

KINDS = formats.KINDS | vendors.KINDS | positions.KINDS | codes.KINDS | checksums.KINDS
_MARKER = re.compile(r"\[REDACTED:([\w-]{1,40})\]")
_PASSES = 6
# Rules read the spaces of word processors, and full-width letters and digits, as their ASCII forms.
# Each stands for one character, so positions hold.
_WIDE = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000\uff0d\uff10-\uff19\uff21-\uff3a\uff3f\uff41-\uff5a]")
# Every token has such a run, and most prose has none.
_LONG_RUN = Pattern("[!-~]{16}")
_URL_ENCODED = Pattern(r"[!-~]*%[2-7][0-9A-Fa-f][!-~]*")
_URL_CHARACTER = re.compile(r"%(?:25)?([2-7][0-9A-Fa-f])|.")


class Cleaner:
    """Strips invisible characters and redacts secrets. `patterns` are the operator's own, by kind."""

    def __init__(self, patterns: Mapping[str, str]) -> None:
        self._patterns = {kind: _checked(kind, source) for kind, source in patterns.items()}
        self._kinds = KINDS | set(patterns)

    def clean(self, text: str, found: list[str] | None = None) -> Clean:
        """Return `text` with a marker in place of each secret, and append each marker's kind to `found`."""
        return self._clean(text, found, label="")

    def clean_value(self, key: str, value: str, found: list[str] | None = None) -> Clean:
        """Clean a metadata value, which may be a secret only because of its key."""
        return self._clean(value, found, label=strip_invisible(key).strip())

    def _clean(self, text: str, found: list[str] | None, label: str) -> Clean:
        # A marker can put an edge where there was none, and so uncover a neighbour. Text is clean
        # when a pass finds nothing, which also makes cleaning idempotent.
        for _ in range(_PASSES):
            text = strip_invisible(text)
            spans = self._secrets(text, label)
            if not spans:
                return Clean(text)
            text = _replace(text, spans)
            if found is not None:
                found.extend(span.kind for span in spans)
        raise Invalid("The text has many secrets run together. Remove them and try again.")

    def _secrets(self, text: str, label: str) -> list[Span]:
        spans = list(self._find(text))
        if label:
            spans += _labelled(label, text)
        if not spans:
            return []
        # Only markers of known kinds are passed over, so that a forged one cannot shelter a secret.
        markers = [Span(*m.span(), m[1], Rank.MARKER) for m in _MARKER.finditer(text) if m[1] in self._kinds]
        untouched = {(marker.start, marker.end) for marker in markers}
        return [span for span in merge(spans + markers) if (span.start, span.end) not in untouched]

    def _find(self, text: str) -> Iterator[Span]:
        yield from _built_in(text)
        for kind, pattern in self._patterns.items():
            group = pattern.compiled.groupindex.get("secret", 0)
            for match in pattern.matches(text):
                start, end = match.span(group)
                if start < end:
                    yield Span(start, end, kind, Rank.OPERATOR)


def _built_in(text: str) -> Iterator[Span]:
    if not text.isascii():
        text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    spans = list(_by_every_rule(text))
    if "%" in text:
        spans += _url_encoded(text)
    if not spans:
        return
    known = bytearray(len(text))
    for span in merge(span for span in spans if span.rank is not Rank.GUESS):
        known[span.start : span.end] = b"\1" * (span.end - span.start)
    yield from (
        span for span in spans if span.rank is not Rank.GUESS or 1 not in known[span.start : span.end]
    )


def _by_every_rule(text: str) -> Iterator[Span]:
    if _LONG_RUN.occurs_in(text):
        yield from formats.find_formats(text)
        yield from vendors.find_prefixed(text)
    yield from positions.find_positions(text)
    yield from codes.find_codes(text)
    yield from checksums.find_checksummed(text)
    yield from find_beside_logins(text)
    if names := list(find_names(text)):
        yield from find_assignments(text, names)
        yield from find_columns(text, names)
        yield from find_in_prose(text, names)


def _url_encoded(text: str) -> Iterator[Span]:
    """Read each percent-encoded run as its decoded form, and report positions in the encoded one."""
    for run in _URL_ENCODED.matches(text):
        characters = list(_URL_CHARACTER.finditer(text, *run.span()))
        decoded = "".join(chr(int(one[1], 16)) if one[1] else one[0] for one in characters)
        for span in _by_every_rule(decoded):
            yield span._replace(start=characters[span.start].start(), end=characters[span.end - 1].end())


def _labelled(label: str, value: str) -> Iterator[Span]:
    """Read a value as the configuration lines that it could have come from: bare, and quoted."""
    for before, after in ((f"{label}: ", value), (f'{label}: "', re.sub(r'["\\\n]', "'", value) + '"')):
        for span in _built_in(before + after):
            start, end = max(span.start - len(before), 0), min(span.end - len(before), len(value))
            if start < end:
                yield span._replace(start=start, end=end)


def _replace(text: str, spans: list[Span]) -> str:
    pieces, position = [], 0
    for span in spans:
        pieces += [text[position : span.start], f"[REDACTED:{span.kind}]"]
        position = span.end
    return "".join([*pieces, text[position:]])


def _checked(kind: str, source: str) -> Pattern:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", kind):
        raise Invalid(f"A redact pattern is named {kind!r}. Use up to 40 letters, digits, - and _.")
    pattern = Pattern(source)
    try:
        matches_nothing = pattern.occurs_in("")
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        remedy = "Use RE2 syntax, which has no look-around or back-references."
        raise Invalid(f"The redact pattern {kind} is not valid: {cause}. {remedy}") from None
    if matches_nothing:
        raise Invalid(f"The redact pattern {kind} matches empty text. Make it need at least one character.")
    return pattern
