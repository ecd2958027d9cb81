"""The embedding models that have been measured, and what is assumed of any other."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gateway.domain.errors import Invalid


@dataclass(frozen=True)
class Model:
    source: str
    """An id on the Hugging Face hub, or the absolute path of a folder."""
    revision: str | None = None
    floor: float | None = None
    """None has it estimated."""
    key: str | None = None
    """The key of its vectors, by which a store that recorded no model is recognised."""

    @property
    def folder(self) -> Path | None:
        return Path(self.source) if Path(self.source).is_absolute() else None


FORMER_DEFAULT = "intfloat/e5-small-v2"
"""That of release 1.0.0."""

_MEASURED = {
    "granite": Model(
        "ibm-granite/granite-embedding-97m-multilingual-r2",
        "d0638e6c9b1f30388df3fd3187951b547c422883",
        floor=0.71,
        key="ca435ac62ccd97cb",
    ),
    "e5": Model(
        FORMER_DEFAULT, "ffb93f3bd4047442299a41ebb6fa998a38507c52", floor=0.74, key="f9561506eeb300d7"
    ),
    "minilm": Model(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        floor=0.2,
        key="a23ba948762d07ed",
    ),
    "multilingual": Model(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        floor=0.2,
        key="5bb91de644be8dd2",
    ),
}


def name_of_key(key: str) -> str | None:
    """The measured model whose vectors are stored under this key."""
    return next((model.source for model in _MEASURED.values() if model.key == key), None)


def full_name(name: str) -> str:
    """One spelling for each model, which means the same in any working folder."""
    with suppress(Invalid):
        model = find(name)
        return model.source if model.key or model.folder else name
    return name


def find(name: str) -> Model:
    """Read the setting: a short name, a folder, or a hub id with an optional `@revision`."""
    for short, model in _MEASURED.items():
        if name.lower() in (short, model.source.lower()):
            return model
    if (folder := Path(name).expanduser()).is_dir():
        return Model(str(folder.resolve()))
    if found := re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?", name):
        return Model(found[1], found[2])
    raise Invalid(
        f"The embedding model {name!r} is neither a folder nor a hub id such as owner/model."
        f" Correct it, or use {', '.join(_MEASURED)} or off."
    )


def prefixes(name: str) -> tuple[str, str]:
    """What a model of this name was trained to see before a query, and before a passage."""
    words = re.split(r"[^a-z0-9]+", name.lower())
    if "e5" in words:
        return "query: ", "passage: "
    if "nomic" in words:
        return "search_query: ", "search_document: "
    if "mxbai" in words or {"bge", "en"} <= set(words):
        return "Represent this sentence for searching relevant passages: ", ""
    return "", ""
