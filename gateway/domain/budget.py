"""Token budgets.

The reader's tokenizer is unknown, so text is priced above what common ones charge: nearly twice as
much for English prose, and a token a byte, which no byte-level tokenizer can exceed, outside ASCII.
"""

import re
from bisect import bisect_right

# Each match costs one token. Letters that are rare in English split the words of other languages, so
# they cost one more. A space is free only where it leads a word.
_PIECE = re.compile(rb" ?[A-Z]?[a-z]{1,3}|.", re.DOTALL)
_RARE = b"gjkqvwxyz"
_LONGEST_PIECE = 5


def count_tokens(text: str) -> int:
    data = text.encode(errors="replace")
    return len(_PIECE.findall(data)) + len(data) - len(data.translate(None, _RARE))


def shorten(text: str, tokens: int) -> str:
    """The text if it fits, and otherwise its start, marked as cut."""
    head = text[: max(tokens, 0) * _LONGEST_PIECE + 1]
    if count_tokens(head) <= tokens:
        return head
    room = tokens - count_tokens("...")
    length = bisect_right(range(1, len(head) + 1), room, key=lambda end: count_tokens(head[:end]))
    cut = head[:length]
    whole_words = cut.rpartition(" ")[0]
    kept = whole_words if len(whole_words) > length * 0.8 else cut
    return kept.rstrip() + "..." if kept else ""
