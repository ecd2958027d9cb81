"""Cleans the outline of a source file: on the device before it is sent, and again before it is stored."""

import re
from collections import Counter
from typing import NewType

from gateway.codeindex.passages import plain_words
from gateway.codeindex.records import DOC_LENGTH, Module, clip
from gateway.domain.errors import Invalid
from gateway.safety.cleaning import Cleaner

CleanModule = NewType("CleanModule", Module)

NAME_LENGTH = 200
SIGNATURE_LENGTH = 400
USES_LENGTH = 4000
WORDS_LENGTH = 1100

_MARKER = re.compile(r"\[REDACTED:[\w-]+\]")


def without_secret_words(module: Module, source: str, cleaner: Cleaner) -> Module:
    """Drops each word that redaction takes out of `source` anywhere. Alone, it would look harmless."""
    if not any(definition.words for definition in module.definitions):
        return module
    try:
        left = Counter(plain_words(_MARKER.sub(" ", cleaner.clean(source))))
    except Invalid:
        left = Counter()
    safe = {word for word, count in Counter(plain_words(source)).items() if left[word] >= count}
    definitions = (
        definition.model_copy(update={"words": " ".join(filter(safe.__contains__, definition.words.split()))})
        for definition in module.definitions
    )
    return module.model_copy(update={"definitions": tuple(definitions)})


def clean_module(module: Module, cleaner: Cleaner, found: list[str]) -> CleanModule:
    def cleaned(text: str, most: int) -> str:
        # Cleaned before it is cut: half a secret would not be recognised.
        return clip(cleaner.clean(text, found), most) if text else ""

    def one_line(text: str, most: int) -> str:
        # Joining lines can put a value beside its name, and so make it a secret.
        return cleaned(" ".join(cleaner.clean(text, found).split()), most)

    definitions = (
        definition.model_copy(
            update={
                "name": one_line(definition.name, NAME_LENGTH),
                "signature": one_line(definition.signature, SIGNATURE_LENGTH),
                "doc": cleaned(definition.doc, DOC_LENGTH),
                "uses": cleaned(definition.uses, USES_LENGTH),
                "words": cleaned(definition.words, WORDS_LENGTH),
            }
        )
        for definition in module.definitions
    )
    changes = {
        "path": cleaner.clean(module.path, found),
        "doc": cleaned(module.doc, DOC_LENGTH),
        "uses": cleaned(module.uses, USES_LENGTH),
        "imports": tuple(cleaned(name, NAME_LENGTH) for name in module.imports),
        "definitions": tuple(definitions),
    }
    return CleanModule(module.model_copy(update=changes))
