"""Takes the grammar out of a query in Chinese, Japanese or Korean, where no space sets it apart."""

import re
from collections.abc import Sequence
from functools import cache

from gateway.search.languages import Language

_HIRAGANA = re.compile("([ぁ-ゟ]+)")


def segments(run: str, likely: Sequence[Language]) -> list[str]:
    """The parts of a run of characters that carry its meaning."""
    known = {language.code: language for language in likely}
    if (korean := known.get("ko")) and korean.writes(run):
        bare = re.sub(korean.particles, "", run)
        return [] if {run, bare} & korean.stop_words else [bare]
    if japanese := known.get("ja"):
        parts = [part for piece in _without_stop_words(run, japanese) for part in _HIRAGANA.split(piece)]
        # A lone hiragana is what is left of an inflection.
        return [part for part in parts if len(part) > 1 or (part and not _HIRAGANA.match(part))]
    return _without_stop_words(run, known["zh"]) if "zh" in known else [run]


def _without_stop_words(run: str, language: Language) -> list[str]:
    return [part for part in _stop_words(language).split(run) if part]


@cache
def _stop_words(language: Language) -> re.Pattern[str]:
    return re.compile("|".join(sorted(language.stop_words, key=len, reverse=True)))
