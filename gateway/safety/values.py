"""Whether the value beside a word such as "password" is the secret, or only talk about it."""

import re

from gateway.domain.records import is_id
from gateway.safety.formats import is_documentation
from gateway.safety.words import GRAMMAR, describes

# A value is judged by this many of its first characters, which keeps the time linear.
HEAD = 120

_STAND_IN = re.compile(
    r"""(?xi)
    # Variables and templates
      \$\{\{?[ ]?[a-z_][\w. -]*(?:[:}].*)? | \$\{\{ | \$\([a-z][\w.-]*(?:[ )].*)? | \$env:\w+ | \$\d
    | (?-i:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+(?:[A-Z][a-z]+)*) | %(?:[a-z_]+|(?-i:[A-Z0-9_]+))%
    | %\(\w+\)s | %s | :[a-z_]+ | ![a-z]+
    | \{[{%](?:[ .].*|[\w.]+\}\})? | \#?\{[a-z_][\w.\[\]'" -]*\} | __\w+__
    # Structures, blanks and masks
    | [{\[]+["'][\w$-]+(?:["'].*)?
    | <[\w .:/|-]*> | <[a-z_-]+ | \[[a-z _-]*\]? | (?:\[redacted:[\w-]+\]\W*)+ | [\W_]* | x+
    | [\w-]{0,12}(?:\*{3,}|•{3,}|x{4,}|\.{3}|…)[\w-]{0,4}
    | (?:your|insert|enter|replace)[-_ ]?[a-z_ -]+ | [a-z_ -]+[-_ ]here
    # Where it is kept
    | (?:op|vault|env|file|https?)://.* | arn:aws:.* | (?:env|vault|ssm):.* | cat[ ].* | [a-z]:\\\w.*
    | (?:~|\.{1,2}|\$\w+|/(?:etc|run|home|users|var|opt|usr|tmp|srv|mnt|root|path|app))/[\w./-]*
    | (?-i:(?:/[a-z_.-]+)+/?) | [\w./-]+\.(?:txt|pem|key|json|env|ya?ml)
    # What is public
    | (?:pk_(?:live|test)_|sb_publishable_|sha(?:1|256|384|512)[:-]|ssh-|(?-i:AAAA[BCE])|data:|-----BEGIN).*
    """
)
_LOOKUP = re.compile(
    r"""(?x)
      \(?(?:os|process|import|env|ENV|self|this|cls|settings|config|cfg|conf|args|opts|options|secrets|vars?
        |local|data|params|req|request|user|form|System|Deno)\.[A-Za-z_][\w.]*(?:[(\[!?].*)?
    | (?:\w+(?:\.|::|->))* (?:_*(?:[A-Za-z][a-z]{2,}|to)(?:_[a-z0-9]+|[A-Z][a-z]+)*|ENV|b64\w+) [(\[<]
      (?:[\w.,:=()\[\]<>/-]*(?:["'].*)?)
    """
)
_VARIABLE = re.compile(r"[a-z_]+(?:[A-Z][a-z]+)*(?:\.[a-z_]+(?:[A-Z][a-z]+)*)*")
_CONSTANT = re.compile(r"[A-Z]+(?:_[A-Z][A-Z0-9]*)+")
_WORDS = re.compile(r"[^\W\d_]+(?:[-/'’_.][^\W\d_]+)*")
_ADDRESS = re.compile(r"[\w.+-]+@[a-z0-9-]+(?:\.[a-z]{2,})+")
_IDENTIFIER = re.compile(r"(?i)[0-9a-f]{7,64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0[0-9a-z]{25}")
_CASE_CHANGE = re.compile(r"[a-z](?=[A-Z])|[A-Z](?=[a-z])")
_CAMEL_CASE = re.compile(r"(?:[a-z]{2,}|[A-Z]{1,4}[a-z]{2,})(?:\d?[A-Z]{1,4}[a-z]{2,})+")
_EVERY_CLASS = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[!@#$%^&*]).{12}")
_SEPARATOR = re.compile(r"[-_./:]")
_DIGIT = re.compile(r"\d")


def is_stand_in(value: str) -> bool:
    """A placeholder, a mask, a pointer to where the secret is kept, or something public."""
    return _STAND_IN.fullmatch(value) is not None or is_documentation(value)


def is_lookup(value: str) -> bool:
    """An expression that fetches the secret."""
    return _LOOKUP.fullmatch(value) is not None


def is_variable(value: str) -> bool:
    """In code, a name: `db_password` or `hashed`, but not `swordfish`."""
    plain = value.isalpha() and value.islower() and is_unusual_word(value)
    return _VARIABLE.fullmatch(value) is not None and not plain


def is_constant(value: str) -> bool:
    return _CONSTANT.fullmatch(value) is not None


def is_memory_id(value: str) -> bool:
    return value.startswith("0") and is_id(value)


def is_identifier(value: str) -> bool:
    """A commit, a digest, a UUID or a ULID."""
    return _IDENTIFIER.fullmatch(value) is not None


def is_sentence(value: str) -> bool:
    """Several words that read as a message, such as "must not be empty"."""
    words = value.lower().rstrip(".!?").split()
    if len(words) < 2 or _DIGIT.search(words[-1]):
        return False
    return not GRAMMAR.isdisjoint(words) or all(map(describes, words))


def is_unusual_word(value: str) -> bool:
    """Letters, but nothing that one would say about a password: "swordfish", not "expired"."""
    if len(value) < 5 or not value.isascii() or not _WORDS.fullmatch(value) or "'" in value:
        return False
    parts = re.split("[-/_]", value.lower())
    return GRAMMAR.isdisjoint(parts[1:]) if len(parts) > 2 else not any(map(describes, parts))


def is_passphrase(value: str) -> bool:
    words = value.split()
    return len(words) >= 4 and value.isascii() and all(map(str.isalpha, words)) and not is_sentence(value)


def looks_chosen(value: str) -> bool:
    """No word of any language: it has a digit, a symbol or a scatter of capitals."""
    if _WORDS.fullmatch(value):
        return _is_scattered(value) or (value.count("-") >= 3 and is_unusual_word(value))
    return len(value) >= 4 and not _ADDRESS.fullmatch(value)


def looks_generated(value: str, least: int) -> bool:
    """Made by a machine: long enough, and not words joined up."""
    if len(value) < least or not value.isascii() or " " in value:
        return False
    parts = _SEPARATOR.split(value)
    return any(map(_is_random, parts)) or _is_scattered(value) or _EVERY_CLASS.match(value) is not None


def _is_random(part: str) -> bool:
    mixed = len(part) >= 6 and _DIGIT.search(part) and not part.isdigit()
    return bool(mixed or (len(part) >= 20 and part.isalnum())) and not _CAMEL_CASE.fullmatch(part)


def _is_scattered(value: str) -> bool:
    changes = len(_CASE_CHANGE.findall(value))
    if changes < max(4, len(value) / 4):
        return False
    parts = _SEPARATOR.split(value)
    return not all(part.islower() or part.istitle() or _CAMEL_CASE.fullmatch(part) for part in parts)
