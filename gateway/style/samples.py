"""What the adapter learns from, and which samples it may never see."""

import random
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256

HELD_OUT_ONE_IN = 5
_NEIGHBOURS = 50
_ORDERLY = 0.85
_TOO_SHORT_TO_JUDGE = 8
# A few short random strings look orderly by chance.
_CHANCE = 0.1


class CompletionOutcome(StrEnum):
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Sample:
    prompt: str
    text: str
    """What the person kept: the completion, or their correction of it."""

    @property
    def held_out(self) -> bool:
        """Decided by the text alone, so that no later run and no second copy puts it on the other side."""
        digest = sha256("".join(self.text.split()).encode()).digest()
        return int.from_bytes(digest[:8]) % HELD_OUT_ONE_IN == 0


def split(samples: Iterable[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The distinct samples to train on, and those to measure with. Noise is in neither.

    An adapter lowers the loss even on random keystrokes, by learning to expect nothing of them, and
    would be promoted for it.
    """
    distinct = list(dict.fromkeys(samples))
    usable = [sample for index, sample in enumerate(distinct) if _has_order(distinct, index)]
    if len(usable) < _CHANCE * len(distinct):
        return [], []
    return [s for s in usable if not s.held_out], [s for s in usable if s.held_out]


def _has_order(samples: Sequence[Sample], index: int) -> bool:
    """Whether the text compresses better than its own characters do when shuffled.

    The samples around it are the compressor's dictionary, so that even one line can show its order.
    """
    sample = samples[index]
    if len(sample.text) < _TOO_SHORT_TO_JUDGE:
        return True
    others = [*samples[max(0, index - _NEIGHBOURS) : index], *samples[index + 1 : index + 1 + _NEIGHBOURS]]
    dictionary = "\n".join([*(other.prompt + other.text for other in others), sample.prompt]).encode()
    shuffled = "".join(random.Random(0).sample(sample.text, len(sample.text)))
    return _packed(sample.text, dictionary) < _ORDERLY * _packed(shuffled, dictionary)


def _packed(text: str, dictionary: bytes) -> int:
    compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS, zdict=dictionary)
    return len(compressor.compress(text.encode()) + compressor.flush())
