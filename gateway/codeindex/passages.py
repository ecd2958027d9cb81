"""The text that stands for a module or a definition: in a list, to an embedder and to a language model."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from gateway.codeindex.history import listed
from gateway.codeindex.records import Definition, DefinitionKind, Module, clip, first_sentence

_BOUNDARY = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|[\W_]+")
_RUN = re.compile(r"[^\W_]+")
_STATUS = re.compile(r"[1-5]\d\d")
_FILLER = frozenset({"self", "cls", "this", "str", "int", "bool", "any", "list", "dict", "len", "isinstance"})


def words(text: str) -> str:
    """`parseHTTPHeader_v2` as `parse http header v2`."""
    return " ".join(_BOUNDARY.sub(" ", text).lower().split())


def plain_words(text: str) -> list[str]:
    """What reads as a word or a status code, in lower case. Keys, hashes and other numbers do not."""
    return [run.lower() for run in _RUN.findall(text) if _is_word(run) or _STATUS.fullmatch(run)]


def _is_word(run: str) -> bool:
    return 3 <= len(run) <= 16 and run.isalpha() and (run[1:] == run[1:].lower() or run.isupper())


def plain_summary(module: Module) -> str:
    """What a file is, when there is no language model to say."""
    names = [d.name for d in module.definitions if "." not in d.name and d.kind != DefinitionKind.CONSTANT]
    public = list(dict.fromkeys(name for name in names if not name.startswith("_")))
    return first_sentence(module.doc) or (f"Defines {listed(public or names, 6)}." if names else "")


def members(module: Module) -> dict[str, list[Definition]]:
    owned: dict[str, list[Definition]] = {}
    for definition in module.definitions:
        owned.setdefault(definition.owner, []).append(definition)
    return owned


def passages(module: Module, summary: str) -> Iterator[str]:
    """One for the module, and then one for each definition. Sentence models read words better than code."""
    path = PurePosixPath(module.path)
    yield f"{words(str(path.with_suffix('')))}. {summary} {clip(module.doc, 300)} {plain_summary(module)}"
    owned = members(module)
    for definition in module.definitions:
        inner = owned.get(definition.name, [])
        named = " ".join(member.short_name for member in inner if not member.short_name.startswith("_"))
        detail = words(f"{named} {definition.uses} {' '.join(member.uses for member in inner)}")
        distinct = " ".join(word for word in dict.fromkeys(detail.split()) if word not in _FILLER)
        doc = " ".join(definition.doc.split())
        yield f"{words(definition.name)} ({words(path.stem)}). {clip(doc, 300)} {clip(distinct, 320)}"


def as_outline(module: Module) -> str:
    lines = [
        module.path,
        module.doc,
        *(f"{d.signature}  {first_sentence(d.doc)}" for d in module.definitions),
    ]
    return clip("\n".join(filter(None, lines)), 6000)
