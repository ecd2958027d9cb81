"""Finding `[[wikilinks]]`, and the files that they mean."""

import re
from collections import defaultdict
from urllib.parse import unquote

from gateway.domain.records import LinkType
from gateway.transfer.fields import as_text, ulid
from gateway.transfer.markdown import names
from gateway.transfer.vocabulary import is_link_word

Reference = tuple[str, str]
"""A link's verb, and its target as written between the brackets."""

_LINK = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
_MARKDOWN_LINK = re.compile(r"\]\(<?(?:\.\.?/){0,20}([^():<>#\n]{1,500}\.md)[)>#]")
_RELATION = re.compile(r"[ \t]*[-*+][ \t]+(?P<verb>[A-Za-z_ -]{1,40}?):{0,2} \[\[")
_CODE_SPAN = re.compile(r"`[^`\n]*`")


def in_text(text: str) -> list[Reference]:
    """A list item such as `- extends [[x]]` is a link of that type, as in basic-memory."""
    found: list[Reference] = []
    fenced = False
    for line in text.split("\n") if "[[" in text or "](" in text else ():
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if fenced:
            continue
        verb, prose = _verb(line), _CODE_SPAN.sub("", line)
        for match in _LINK.finditer(prose):
            found.append((verb, _target(match[1])))
            verb = LinkType.REFERENCES
        found += [(LinkType.REFERENCES, _target(unquote(path))) for path in _MARKDOWN_LINK.findall(prose)]
    return [reference for reference in found if reference[1]]


def in_value(value: object, *, bare: bool = False) -> list[tuple[str, str | None]]:
    """Each item of a front-matter value, with its target if it is a link. `bare` ones need no brackets."""
    if not isinstance(value, list):
        text = "" if value is None else as_text(value)
        links = [(match[0], _target(match[1])) for match in _LINK.finditer(text)]
        if links and not _LINK.sub("", text).strip(", "):
            return [(link, target or None) for link, target in links]
        return [(text, _target(text) or None if bare or ulid(text) else None)] if text.strip() else []
    # Without quotes, YAML reads `[[x]]` as a list in a list.
    items = [_unquoted(item) if isinstance(item, list) else item for item in value]
    return [found for item in items for found in in_value(item, bare=bare)]


def _unquoted(words: list[object]) -> str:
    while len(words) == 1 and isinstance(words[0], list):
        words = words[0]
    return f"[[{', '.join(map(as_text, words))}]]"


def _target(text: str) -> str:
    return re.sub(r"(?i)\.md$", "", re.split(r"\\?\||#", text)[0].strip())


def _verb(line: str) -> str:
    match = _RELATION.match(line)
    verb = match["verb"].strip() if match else ""
    if is_link_word(verb):
        return re.sub(r"[ -]", "_", verb.lower())
    return LinkType.RELATED_TO if "_" in verb else LinkType.REFERENCES


class Targets:
    """What each link means: an id, else a path, else a stem, else a title."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._stems: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._titles: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._paths: dict[str, str] = {}

    def add(self, key: str, path: str, id: str | None, title: str | None) -> None:
        self._paths[key] = path
        self._stems[names.fold(names.split(path)[1])].append((path, key))
        if id:
            self._ids.setdefault(id, key)
        if title:
            self._titles[names.fold(title)].append((path, key))

    def resolve(self, text: str, source: str) -> str | None:
        """The key of the file that `text` means in the file at `source`."""
        if key := self._ids.get(ulid(text) or ""):
            return key
        folded = names.fold(text).removeprefix("./")
        named = self._stems.get(folded.rpartition("/")[2], [])
        if "/" in folded:
            named = [one for one in named if _ends_with(one[0], folded)]
        folder, trashed = source.rpartition("/")[0], names.in_trash(source)
        matches = [
            one for one in named or self._titles.get(folded, []) if trashed or not names.in_trash(one[0])
        ]
        ranked = ((path.rpartition("/")[0] != folder, len(path), path, key) for path, key in matches)
        return min(ranked)[3] if matches else None

    def spell(self, key: str, source: str) -> str | None:
        """The shortest text that means `key`, if it has a file."""
        if (path := self._paths.get(key)) is None:
            return None
        spellings = (names.split(path)[1], path.rpartition(".")[0], f"/{path.rpartition('.')[0]}")
        usable = (text for text in spellings if _LINK.fullmatch(f"[[{text}]]") and _target(text) == text)
        return next((text for text in usable if self.resolve(text, source) == key), key)


def _ends_with(path: str, folded: str) -> bool:
    """With a slash first, a link gives the whole path."""
    whole = names.fold("/" + path.rpartition(".")[0])
    return whole == folded if folded.startswith("/") else whole.endswith(f"/{folded}")
