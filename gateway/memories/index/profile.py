"""Answers "What do you know about me?", whose words match no memory that it asks for."""

import re
from dataclasses import replace
from itertools import chain, zip_longest

from gateway.accounts import policy
from gateway.domain.records import GLOBAL, MemoryType
from gateway.memories.index.hits import Hit
from gateway.memories.index.search import Search
from gateway.memories.queries import Follow, Mode
from gateway.memories.sql import memories, scans
from gateway.memories.sql.filters import Filter
from gateway.runtime.core import Core

_ME = r"(?:me|myself|(?:the |this )?user)"
_ASKING = re.compile(
    "|".join(
        (
            r"(?:(?:what|all|everything|anything|tell|show|me|do|does|did|can|have|has|is|are|you|we|i|that|"
            r"know|known|remember|recall|learned|learnt|stored|saved|got|facts|information|info|memories|"
            rf"things|else|already|please|so) )*(?:about|on|of) {_ME}(?: so far| already| please)?",
            rf"who (?:am i|is {_ME})|describe {_ME}|do you (?:know|remember) (?:me|who i am)",
            r"(?:what is |show )?(?:my |(?:the )?user(?: s)? )profile",
            r"was (?:weisst du|wissen sie) (?:alles |schon )?über mich|wer bin ich",
            r"(?:que sais tu|que savez vous|qu est ce que tu sais) (?:de|sur) moi|qui suis je",
            r"qu[eé] (?:sabes|recuerdas) (?:de|sobre|acerca de) m[ií]|qui[eé]n soy(?: yo)?",
            r"o que (?:é que )?(?:você |tu )?sabes? (?:sobre|de) mim|quem sou eu",
            r"(?:che )?cosa sai (?:di|su di) me|chi sono io",
            r"wat weet (?:je|jij|u) (?:over|van) mij|wie ben ik",
            r"co (?:o mnie wiesz|wiesz o mnie)|kim jestem",
            r"что (?:ты|вы) (?:обо мне (?:знае|помни)\w+|(?:знае|помни)\w+ обо мне)|кто я",
            r"(?:benim )?hakkımda (?:ne|neler) biliyorsun(?:uz)?|ben kimim",
            r"(?:私|わたし|僕)(?:について|のこと)を? ?(?:何|なに|どのくらい)?[をか]?(?:知って|覚えて|教えて)\w{0,8}",
            r"你(?:对我(?:了解|知道)|(?:了解|知道|记得)(?:关于)?我的?)(?:什么|多少|哪些)\w{0,2}",
            r"关于我 ?你知道些?什么|我是谁",
            r"(?:나|저)에 대해서? (?:뭘|무엇을|뭐) 알\w*(?: 있\w+)?",
        )
    )
)
_LONGEST = 100
# The default model is multilingual, so these find their subjects in any language.
_SUBJECTS = (
    "What is the user's name?",
    "Where does the user live?",
    "What does the user do for work?",
    "Who are the user's partner and children?",
    "What allergies or health conditions does the user have?",
    "What are the user's hobbies?",
    "How does the user like answers to be written?",
)
_FOR_A_SUBJECT = 2
_PERSONAL = (MemoryType.PREFERENCE, MemoryType.FACT, MemoryType.CONTEXT)


def is_asked_for(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_ASKING.fullmatch(" ".join(re.findall(r"\w+", text.casefold()))))


def profile(core: Core, search: Search, wanted: Filter, follow: Follow, limit: int) -> list[Hit]:
    """Pins, then preferences in turn with the best facts on each usual subject, then the newest of the rest."""
    listed = policy.current_statuses(wanted.principal) if follow is Follow.LATEST else wanted.statuses
    anywhere = replace(wanted, statuses=listed, valid_at=wanted.as_of or core.clock(), closed=False)
    with core.db.read() as tx:
        has_global = memories.exists(tx, replace(anywhere, scopes=(GLOBAL,)))
        home = wanted.scopes or ((GLOBAL,) if has_global else ())
        personal = replace(wanted, scopes=home, types=wanted.types or _PERSONAL)
        lasting = replace(anywhere, scopes=home, types=personal.types)
        liked = tuple({MemoryType.PREFERENCE} & set(personal.types)) or personal.types
        pins, preferences, newest, others = (
            [
                Hit(memory, 1.0)
                for memory in memories.by_seqs(tx, wanted.principal, scans.first(tx, part, order, limit))
            ]
            for part, order in (
                (replace(anywhere, pinned=True), scans.NEWEST),
                (replace(lasting, types=liked), scans.MOST_TRUSTED),
                (lasting, scans.NEWEST),
                (replace(anywhere, scopes=home), scans.NEWEST),
            )
        )
    subjects = _SUBJECTS if search.embedder else ()
    answers = [search.rank(subject, personal, Mode.SEMANTIC, _FOR_A_SUBJECT, follow) for subject in subjects]
    facts = [hit for rank in zip_longest(*answers) for hit in rank if hit and not hit.memory.expired]
    mixed = [hit for pair in zip_longest(facts, preferences) for hit in pair if hit]
    ordered: dict[str, Hit] = {}
    for hit in chain(pins, mixed, newest, others):
        ordered.setdefault(hit.memory.id, Hit(hit.memory, 1.0))
    return list(ordered.values())[:limit]
