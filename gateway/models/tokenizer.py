"""Turns text into a model's token ids.

The `tokenizers` library needs over 200 MB to hold the default model's 400,000 merge rules. In a vocabulary
of tiktoken's kind they all follow from the order of the tokens, so `RankedBpe` does without them.
"""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from gateway.models.prepared import RANKS, TOKENIZER

_ABSENT = 2**62
_LONGEST_WORD = 512
"""Merging takes quadratic time, so a longer run of bytes is cut."""


def save(description: Mapping[str, Any], folder: Path) -> None:
    """Write what `load` reads. `description` is the content of a tokenizer.json."""
    plain: dict[str, Any] = {**description, "padding": None, "truncation": None}
    if _is_ranked_bpe(plain):
        ranks = sorted((_digest(token), id) for token, id in plain["model"]["vocab"].items())
        np.save(folder / RANKS, np.array(ranks, np.int64).T.copy())
        plain |= {"model": plain["model"] | {"vocab": {}, "merges": []}, "added_tokens": []}
    (folder / TOKENIZER).write_text(json.dumps(plain), encoding="utf-8")


def load(folder: Path) -> Callable[[str], list[int]]:
    """A function that gives a text's ids, with the marks that the model expects around them."""
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
    if (folder / RANKS).is_file():
        return RankedBpe(tokenizer, np.load(folder / RANKS)).encode
    compiled = _compiled(tokenizer)
    return lambda text: compiled.encode(text).ids


class RankedBpe:
    """Byte-pair encoding that always joins the two neighbours which make the token with the lowest id."""

    def __init__(self, hollow: Any, ranks: np.ndarray) -> None:
        """`hollow` is the tokenizer without its vocabulary. `ranks` has sorted digests, and their ids."""
        self._split = hollow.pre_tokenizer.pre_tokenize_str
        self._opening, self._closing = _compiled(hollow).encode("").ids
        self._digests, self._ids = ranks
        self._id = lru_cache(maxsize=8192)(self._look_up)

    def encode(self, text: str) -> list[int]:
        ids = [self._opening]
        for word, _ in self._split(text):
            for at in range(0, len(word), _LONGEST_WORD):
                ids += self._merged(word[at : at + _LONGEST_WORD])
        return [*ids, self._closing]

    def _merged(self, word: str) -> list[int]:
        if (whole := self._id(word)) != _ABSENT:
            return [whole]
        parts = list(word)
        joined = [self._id(left + right) for left, right in pairwise(parts)]
        while (lowest := min(joined, default=_ABSENT)) != _ABSENT:
            at = joined.index(lowest)
            parts[at] += parts.pop(at + 1)
            del joined[at]
            for pair in range(max(at - 1, 0), min(at + 1, len(joined))):
                joined[pair] = self._id(parts[pair] + parts[pair + 1])
        return [id for part in parts if (id := self._id(part)) != _ABSENT]

    def _look_up(self, token: str) -> int:
        digest = _digest(token)
        at = self._digests.searchsorted(digest) % len(self._digests)
        return int(self._ids[at]) if self._digests[at] == digest else _ABSENT


def _is_ranked_bpe(description: Mapping[str, Any]) -> bool:
    """Whether `RankedBpe` gives the ids that the library would."""
    model, template = description.get("model"), (description.get("post_processor") or {}).get("single", [])
    if not (
        isinstance(model, dict)
        and model.get("ignore_merges")
        and not (model.get("unk_token") or model.get("byte_fallback") or description.get("normalizer"))
        and [next(iter(part)) for part in template] == ["SpecialToken", "Sequence", "SpecialToken"]
    ):
        return False
    vocabulary = model["vocab"]
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]
    made = [vocabulary[left + right] for left, right in merges]
    possible = sum(
        token[:at] in vocabulary and token[at:] in vocabulary
        for token in vocabulary
        for at in range(1, len(token))
    )
    return len(made) == possible and made == sorted(made)


def _digest(token: str) -> int:
    return int.from_bytes(blake2b(token.encode(), digest_size=8).digest(), signed=True)


def _compiled(tokenizer: Any) -> Any:
    # From version 1 on, a tokenizer must be compiled before it can encode.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
