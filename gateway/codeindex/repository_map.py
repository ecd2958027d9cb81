"""A map of a repository that fits a token budget: the files and definitions that matter most now."""

import math
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from gateway.codeindex.ranking import Catalog, IndexedFile
from gateway.codeindex.records import Definition, DefinitionKind, clip, first_sentence
from gateway.domain.budget import count_tokens
from gateway.models.embedder import Floats
from gateway.safety.blocks import Block, data_block
from gateway.safety.markup import as_body

# Some tokens are five characters long, and a reply has a limit in characters too.
MOST_CHARACTERS = 20_000
HALF_LIFE = 3 * 86_400
_TASK, _REFERENCES, _RECENCY = 2.5, 1.0, 0.8
# Or more, where the repository is small enough for every file to have as many.
_DEFINITIONS_A_FILE = 6
_TOKENS_A_DEFINITION = 30
# The rest names further files, which costs little and tells a model what to search for.
_OUTLINED_SHARE = 0.8


@dataclass(frozen=True)
class RepositoryMap:
    text: Block
    source_tokens: int
    """The size of the files that it outlines."""


@dataclass
class _Budget:
    tokens: int
    characters: int

    def spend(self, text: str) -> bool:
        line = as_body(text) + "\n"
        tokens = count_tokens(line)
        if tokens > self.tokens or len(line) > self.characters:
            return False
        self.tokens -= tokens
        self.characters -= len(line)
        return True


def repository_map(catalog: Catalog, relevance: Floats, tokens: int) -> RepositoryMap | None:
    """`relevance` scores each of the catalog's places for the task."""
    total = len(catalog.entries)
    frame = data_block("repository-map", "-", scope=catalog.scope, files=f"{total} of {total}")
    room = tokens - count_tokens(frame)
    budget = _Budget(int(room * _OUTLINED_SHARE), int(MOST_CHARACTERS * _OUTLINED_SHARE) - len(frame))
    # Cubed, so that the many weak matches do not drown out references and recent change.
    relevance = (relevance / max(float(relevance.max(initial=0)), 1e-9)) ** 3
    ranked = _ranked_files(catalog, relevance)
    most = max(_DEFINITIONS_A_FILE, budget.tokens // (_TOKENS_A_DEFINITION * max(total, 1)))
    lines, outlined = [], []
    for index in ranked:
        heading, *definitions = _outline(catalog, index, relevance, most)
        if not budget.spend(heading):
            break
        lines += [heading, *_within(budget, definitions)]
        outlined.append(catalog.entries[index])
    budget.tokens += room - int(room * _OUTLINED_SHARE)
    budget.characters += int(MOST_CHARACTERS * (1 - _OUTLINED_SHARE))
    named = _within(budget, [catalog.entries[index].module.path for index in ranked[len(outlined) :]])
    if not lines and not named:
        return None
    shown = f"{len(outlined) + len(named)} of {total}"
    text = data_block("repository-map", "\n".join(lines + named), scope=catalog.scope, files=shown)
    return RepositoryMap(text, sum(entry.module.tokens for entry in outlined))


def _within(budget: _Budget, lines: list[str]) -> list[str]:
    return list(takewhile(budget.spend, lines))


def _ranked_files(catalog: Catalog, relevance: Floats) -> list[int]:
    if not catalog.entries:
        return []
    modules = [entry.module for entry in catalog.entries]
    references = np.log1p([len(catalog.graph.importers.get(module.path, ())) for module in modules])
    # Measured from the newest file, so that a repository left for a month still shows what was last done.
    modified = np.array([module.modified for module in modules])
    scores = (
        _TASK * np.maximum.reduceat(relevance, catalog.starts)
        + _REFERENCES * references / max(references.max(), 1)
        + _RECENCY * 0.5 ** ((modified.max() - modified) / HALF_LIFE)
        + np.array([_standing(entry) for entry in catalog.entries])
    )
    return [int(index) for index in np.argsort(-scores, kind="stable")]


def _standing(entry: IndexedFile) -> float:
    module = entry.module
    if module.path.lower() == "readme.md":
        return 1
    return 0.2 * bool(module.definitions) - 0.2 * module.is_test


def _outline(catalog: Catalog, index: int, relevance: Floats, most: int) -> list[str]:
    """The file's heading, and then its most wanted definitions in the order of the source."""
    entry, start = catalog.entries[index], catalog.starts[index] + 1
    worth = {}
    for place, definition in enumerate(entry.module.definitions, start):
        uses = math.log1p(len(catalog.users(catalog.places[place])))
        worth[definition] = (
            10 * relevance[place]
            + uses
            + (definition.kind != DefinitionKind.METHOD)
            - 2 * definition.is_minor
        )
    best = sorted(worth, key=worth.__getitem__, reverse=True)[:most]
    summary = entry.written_summary or first_sentence(entry.module.doc)
    heading = f"{entry.module.path}: {summary}" if summary else entry.module.path
    return [heading, *(_line(definition, entry) for definition in sorted(best, key=lambda d: d.line))]


def _line(definition: Definition, entry: IndexedFile) -> str:
    signature = definition.signature
    # A method is shown away from its class, which only Go's signatures name.
    if entry.module.language != "go":
        signature = signature.replace(f"{definition.short_name}(", f"{definition.name}(", 1)
    doc = first_sentence(definition.doc, 80)
    return f"  {definition.line} {clip(signature, 120)}" + (f" - {doc}" if doc else "")
