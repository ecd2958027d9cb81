"""English words that stand beside "password" without being one."""

import re

# Words that hold a sentence together. A passphrase has none, and a remark nearly always has one.
_GRAMMAR = """
    a about after again all also always an and any are as ask at be because been before both but by can
    cannot do does each either else every everywhere for from has have her here hers his how i if in into is
    it its just many may me mine most must my need needs never no none not now of off on once one only or
    our ours out over per please see should so still than that the their theirs them then there these they
    this to too under until up us use uses very via was we were what whatever when where which who why will
    with without would yes yet you your yours
"""
# What people say that a password is, and what code and forms put in its place.
_REMARKS = """
    1password above absent absurd aes-256 aes256 alive allow alphanumeric anywhere argument argon2 argon2i
    argon2id ascii auto await awful awkward back bad base64 basic bcrypt bearer below better bitwarden blank
    bool boolean broken built burnt bytea bytes case change char check chosen ciphertext clear cleartext
    client-side clumsy common complex confidential confirm correct corrupt create critical crucial current daily
    dashlane dead default deny different difficult digest disable done down downstairs due dummy dynamic easier
    easy eight elsewhere empty enable enough env error essential everything example fail fake false field file
    fine fixed flag forgot forgotten free fresh garbage gibberish given global gone good great hard harder hash
    held hidden huge ignore illegal important incomplete incorrect inherit input insecure inside int integer
    invalid jwt keep keepass keepassxc kept key keychain keyring known lame lastpass later leave left legacy
    lengthy live local long longer lost lowercase manager mandatory masked maximum md5 memorable messy minimum
    more much n/a necessary new next nil nonsense normal nothing nowhere null nullable number numeric oauth
    oauth2 object obsolete offline oidc okay old online open option optional options other outside overkill
    parameter pass passphrase passwd password pbkdf2 personal placeholder plain plaintext policy poor
    predictable private prompt public pwd random read ready redacted reject reset right rotate rubbish safe same
    saml scram-sha-256 scrypt secret secretstr secure seen sent server-side set sha-1 sha-256 sha-512 sha1
    sha256 sha512 short shorter shown silly simple simpler sixteen skip something somewhere special spoken sso
    stale standard static stolen str string strong stronger stuck stupid sync taken tbd temporary text thing
    three today todo token tomorrow tough tricky trivial true twelve twenty type unclear undefined undone unique
    unknown unlocked unreadable unsafe unset unsure update uppercase upstairs useless user username utf-8 utf8
    valid value varchar vault vaultwarden verify void weak weaker weird worse write written wrong yesterday
"""
GRAMMAR = frozenset(_GRAMMAR.split())
_KNOWN = GRAMMAR | frozenset(_REMARKS.split())

_MEASURE = re.compile(
    r"""(?x) \d{1,3}\+? (?:[-–]\d{1,3})? (?:[a-z]{1,2}|-[a-z-]+|chars?|bits?|bytes?|days?)?
    | (?:n?var)?char\(\d+\)? | \#\d+ | \d{2,5}:\d{2,5} | (?:id_)?(?:ed25519|ecdsa|rsa) | secp\d{3}[kr]1
    | (?:pbkdf2|hmac|sha3?|aes|rsa) (?:[-_]?(?:hmac|sha|gcm|cbc|128|256|384|512|2048|4096)){1,4}
    | \d{4}-\d\d-\d\d | v?\d+(?:\.\d+)+ | \w+-(?:encoded|hashed|encrypted|based|signed|protected|only)"""
)
_DESCRIPTIVE = re.compile(r"..(?:ed|ing|ly|[ai]ble|ive|less|ful|ous|ical|onal|tion|ment|[ae]nt|ary|ory|ic)$")


def is_remark(value: str) -> bool:
    """A known word, a measurement or an algorithm."""
    word = value.lower()
    return word in _KNOWN or _KNOWN.issuperset(word.split("/")) or _MEASURE.fullmatch(word) is not None


def describes(word: str) -> bool:
    """A remark, or a word that ends as adjectives and participles do."""
    return is_remark(word) or _DESCRIPTIVE.search(word) is not None
