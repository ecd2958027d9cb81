"""Whether the value beside a word such as "password" is the secret, or only talk about it."""

import re

from gateway.domain.records import is_id
from gateway.safety.formats import is_documentation
from gateway.safety.words import GRAMMAR, describes, is_remark

# A value is judged by this many of its first characters, which keeps the time linear.
HEAD = 120

_STAND_IN = re.compile(
    r"""(?xi)
    # Variables and templates
      \$\{\{?[ ]?[a-z_][\w. -]*(?:[:}].*)? | \$\{\{ | \$\([a-z][\w.-]*(?:[ )].*)? | \$env:\w+ | \$\d
    | (?-i:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+(?:[A-Z][a-z]+)*) | %(?:[a-z_]+|(?-i:[A-Z0-9_]+))%
    | \$\{[!\#]?\w+[\[%\#/].* | \$[a-z_]+(?:->|\[["'$]).*
    | %\(\w+\)s | %[\d$.]*s(?:\W.*)? | .*%0A.* | :[a-z_]+ | ![a-z]+
    | \{[{%](?:[ .].*|[\w.]+\}\})? | \#?\{[a-z_][\w.\[\]'" -]*\} | \{[a-z_]{3,}[.\[(!].*\} | __\w+__
    # Regular expressions
    | .*(?:\(\?[:=!]|\[\^|\[[^\]]{0,9}(?:0-9|a-z|\\x)).*
    # Structures, blanks and masks
    | [{\[]+["'][\w$.-]+(?:["'].*)?
    | <[\w .:/|-]*> | <[a-z_-]+ | \[[a-z _-]*\]? | (?:\[redacted:[\w-]+\]\W*)+ | [\W_]* | x[x -]*
    | [\w-]{0,12}(?:\*{3,}|•{3,}|x{4,}|\.{3}|…)[\w-]{0,4}
    | change[-_]?me | \([a-z]+
    | (?:your|insert|enter|replace)[-_ ]?[a-z_ -]+ | [a-z_ -]+[-_ ]here
    # Where it is kept
    | (?:op|vault|env|file|https?)://.* | arn:aws:.* | @microsoft\.keyvault.* | (?:env|vault|ssm):.*
    | cat[ ].* | [a-z]:\\\w.*
    | (?:~|\.{1,2}|\$\w+|/(?:etc|run|home|users|var|opt|usr|tmp|srv|mnt|root|path|app))/[\w./-]*
    | (?-i:(?:/[a-z_.-]+)+/?) | [\w./-]+\.(?:txt|pem|key|json|env|ya?ml)
    # Keyboard shortcuts
    | (?:(?:ctrl|alt|shift|cmd|meta|option|super|win|strg|maiusc)[+-])+\w{1,9}
    # What is public
    | (?:pk_(?:live|test)_|sb_publishable_|sha(?:1|256|384|512)[:-]|ssh-|(?-i:AAAA[BCE])|data:|-----BEGIN).*
    """
)
_LOOKUP = re.compile(
    r"""(?x)
      \(?(?:os|process|import|env|ENV|self|this|cls|settings|config|cfg|conf|args|opts|options|secrets|vars?
        |local|data|params|req|request|user|form|System|Deno)\.[A-Za-z_][\w.]*(?:[(\[!?].*)?
    | (?:\w+(?:\.|::|->))* (?:_*(?:[A-Za-z][a-z]{2,}|to)(?:_[a-z0-9]+|[A-Z][a-z]+)*|ENV|b64\w+|sha\d+|md5) [(\[<]
      (?:[\w.,:=()\[\]<>/+*%&!?-]*(?:["'].*)?)
    | [a-z_]+\d?(?:\.[a-z_]+)* (?:\([\w.,*+-]*\)|\[[\w.:*+-]*\])+ (?:\.[a-z_].*)?
    """
)
_VARIABLE = re.compile(r"[a-z_]+(?:[A-Z][a-z]+)*(?:\.[a-z_]+(?:[A-Z][a-z]+)*)*")
_CODE_NAME = re.compile(r"([A-Za-z_][\w.]*[A-Za-z])(?:[()\[].*)?")
_NAMES_A_SECRET = re.compile(r"(?i)(?!.*super)(?:[a-z]+[-_]+)+(?:key|token|secret|auth)(?:[-_]id)?")
_CONSTANT = re.compile(r"[A-Z]+(?:_[A-Z][A-Z0-9]*)+")
_WORDS = re.compile(r"[^\W\d_]+(?:[-/'’_.][^\W\d_]+)*")
_ADDRESS = re.compile(r"[\w.+-]+@[a-z0-9-]+(?:\.[a-z]{2,})+")
_IDENTIFIER = re.compile(r"(?i)[0-9a-f]{7,64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0[0-9a-z]{25}")
_CASE_CHANGE = re.compile(r"[a-z](?=[A-Z])|[A-Z](?=[a-z])")
_CAMEL_CASE = re.compile(r"(?:[a-z]{2,}|[A-Z]{1,4}[a-z]{2,})(?:\d?[A-Z]{1,4}[a-z]{2,})+")
_EVERY_CLASS = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[!@#$%^&*]).{12}")
_SEPARATOR = re.compile(r"[-_./:]")
_DIGIT = re.compile(r"\d")
_PIECE = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])")
_PRONOUNCEABLE = re.compile(r"(?i)(?:[^aeiouy]{0,3}[aeiouy]{1,3})++[^aeiouy]{0,4}")
_INNER_DIGITS = re.compile(r"(?<=[A-Za-z])\d+(?=[A-Za-z])")
_PRODUCT = re.compile(
    r"""(?xi) (?:windows|win|macos|ios|ipados|android|ubuntu|debian|fedora|rhel|centos|iphone|ipad|pixel|galaxy|macbook
    |thinkpad|office|microsoft|python|java|node|php|postgres(?:ql)?|mysql|mariadb|keepass|yubikey|oauth|fido
    |wpa|tls|ssl|argon|base|utf|ipv|http|gpt|llama|uuid) [-_v]?(?:\d\d?|365)(?!\d)[\w.+-]{0,14}!?
    | (?:fritz!?box|sha|aes|rsa|pkcs|pbkdf|chacha|curve|ed|iso|rfc|nist|cve) [-_\#]?\d[\w.+-]{0,14} | [a-z]+[2m]fa"""
)
_SOMETHING_ELSE = re.compile(
    r"""(?x)
    # Code and markup
      .*(?:\[REDACTED|\]\(|::|[\\{}|]|</|/>|->|<\w+>|=[^=]|,\w+,|%\().* | [\w.]+[(\[].*
    # Addresses, files, paths, flags and handles
    | .*://.* | [\w@.+:/-]+\.[A-Za-z][a-z]{1,7}\d?(?:[:/\#?].*)? | [a-z\d._-]+@[a-z][a-z\d.-]* | [\w.-]+:\d+
    | [a-z\d_.-]{2,}(?:/[\w.-]{1,24})+/? | (?![\w/]{32})[-@\#$/.~\[][\w./-]*\]?
    # Times, amounts and versions
    | [\d.:/+TZ-]+[a-z]{0,3} | [a-z./-]+[:@]v?\d\d?(?:[.-][\w.-]*)?
    # Digests, password hashes, wallets' addresses, objects' ids, tickets and sections
    | (?i:sha\d+|md5):.* | \$\d?[a-z\d]+\$.* | 0x[0-9a-fA-F]{40} | [a-z]{2,8}_[A-Za-z0-9]{14,27}
    | [A-Z][A-Z\d]+-\d+ | \d+\#[a-z-]+\d* | (?i:bug|issue|pr|ticket|case|order|room)\#\d.*
    """
)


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


def is_code_name(value: str) -> bool:
    """A class, an attribute or a call, made of words: `rsa.RSAPrivateKey`, `HTTPBasicAuth(user`."""
    name = _CODE_NAME.fullmatch(value)
    if name is None or not re.search(r"[a-z\d][A-Z]|[._]", name[1]):
        return False
    return name[1].endswith(("Key", "Auth", "Token")) or not is_random(name[1])


def names_a_secret(value: str) -> bool:
    """Words that say what goes here, such as `my-client-secret` or `aws_access_key_id`."""
    return _NAMES_A_SECRET.fullmatch(value) is not None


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
    unspaced_prose = max(value, default="") >= "\u2e80" and not _DIGIT.search(value)
    return len(value) >= 4 and not unspaced_prose and not _ADDRESS.fullmatch(value)


def is_product(value: str) -> bool:
    """A product or a standard with its number, such as Windows11."""
    return _PRODUCT.fullmatch(value) is not None


def is_something_else(value: str) -> bool:
    """An address, a path, a version, an object's id, a piece of code or a placeholder."""
    known = is_remark(value.rstrip("!")) or is_product(value) or is_constant(value) or is_memory_id(value)
    return known or _SOMETHING_ELSE.fullmatch(value) is not None or is_stand_in(value)


def is_random(part: str) -> bool:
    """Letters and digits that do not read as words."""
    letters = sum(map(str.isalpha, part))
    in_words = sum(len(piece) for piece in _PIECE.findall(part) if _PRONOUNCEABLE.fullmatch(piece))
    return letters > 1 and (in_words < 0.6 * letters or len(_INNER_DIGITS.findall(part)) >= 3)


def has_random_part(value: str) -> bool:
    """Whether most of it is random, as in a token, and unlike a name with a short hash in it."""
    if is_identifier(value):
        return len(set(value)) > 7
    parts = re.findall("[A-Za-z0-9]+", value)
    random = sum(len(part) for part in parts if len(part) >= 4 and is_random(part))
    mixed = _DIGIT.search(value) or _is_scattered(value)
    return bool(mixed) and 2 * random > len(value) and len(set(value)) > 7 and max(map(len, parts)) >= 8


def is_strong_password(value: str) -> bool:
    """Nothing that a name or a model number would be: `Tr0ub4dor&3` or `xK9mPq2vLw`, but not `Ikon2026`."""
    if len(value) < 8 or " " in value or is_identifier(value) or is_something_else(value):
        return False
    if not re.search("[a-z]", value):
        return False
    if re.search(r"[!@#$%^&*?]", value.rstrip("!")):
        return bool(_DIGIT.search(value) or re.search("[A-Z]", value[1:]))
    if value.endswith("!") and _DIGIT.search(value) and not value.islower():
        return True
    parts = [part for part in re.findall("[A-Za-z0-9]+", value) if len(part) >= 8]
    if any(len(_INNER_DIGITS.findall(part)) >= 2 and not is_identifier(part) for part in parts):
        return True
    return any(is_random(part) and _is_jumbled(part) and not is_identifier(part) for part in parts)


def is_weak_password(value: str) -> bool:
    """What people choose, and also call their machines: `Sommer2024`, `blue-heron-42`."""
    has_word = re.search("[A-Za-z][a-z]{2}", value) or _is_scattered(value)
    return bool(has_word and _DIGIT.search(value)) and not is_identifier(value)


def _is_jumbled(part: str) -> bool:
    return bool(_INNER_DIGITS.search(part)) or len(_CASE_CHANGE.findall(part)) >= 4


def looks_generated(value: str, least: int) -> bool:
    """Made by a machine: long enough, and not words joined up."""
    if len(value) < least or not value.isascii() or " " in value:
        return False
    parts = _SEPARATOR.split(value)
    return any(map(_is_mixed, parts)) or _is_scattered(value) or _EVERY_CLASS.match(value) is not None


def _is_mixed(part: str) -> bool:
    mixed = len(part) >= 6 and _DIGIT.search(part) and not part.isdigit()
    return bool(mixed or (len(part) >= 20 and part.isalnum())) and not _CAMEL_CASE.fullmatch(part)


def _is_scattered(value: str) -> bool:
    changes = len(_CASE_CHANGE.findall(value))
    if changes < max(4, len(value) / 4):
        return False
    parts = _SEPARATOR.split(value)
    return not all(part.islower() or part.istitle() or _CAMEL_CASE.fullmatch(part) for part in parts)
