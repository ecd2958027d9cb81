"""Secrets known by their place: in a URL, an HTTP header, a command line or an SQL statement."""

import re
from collections.abc import Callable, Iterator

from gateway.safety import values
from gateway.safety.spans import Pattern, Rank, Span
from gateway.safety.words import is_remark

_ARGUMENT = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`-][^\s"'`]*))"""
_OPTIONS = r"(?:[ \t]+[^\s|;&]+|[ \t]*\\\n)*?[ \t]+"
# Flags with their values only, for a command whose name is also a word of prose.
_GAP = r"(?:[ \t]|\\\n)+"
_FLAGS = rf"(?:{_GAP}\w+)?(?:{_GAP}-[^\s|;&]+(?:{_GAP}[^\s|;&-][^\s|;&]*)?)*?{_GAP}"
_LOGIN = r"(?:(?:docker|podman|az|oc|helm registry) login|mongo(?:sh|dump|restore))"
_PASSWORD_FLAGS = (
    rf"redis-cli{_OPTIONS}-a|(?:sqlcmd|bcp|zip|unzip|ipmitool|mosquitto_[ps]ub){_FLAGS}-P"
    rf"|(?:ldap[a-z]+|add-(?:generic|internet)-password){_OPTIONS}-w|openssl{_OPTIONS}-k|ssh-keygen{_OPTIONS}-[NP]"
    r"|wpa_passphrase \S+|rabbitmqctl (?:add_user|change_password) \S+|mysqladmin[^\n]* password"
)
# Commands that store a secret, and take it from a flag or a pipe.
_STORES = r"(?:secrets? (?:set|put|create|add)|(?:create|put|update)-secret\S*|env add|--with-token)"
_STORED_VALUE = (
    rf"{_STORES}{_OPTIONS}(?:--body|-b|--value|--secret-string)|unseal|(?:vault|wandb|cargo) login"
)
_IN_QUERY = r"(?:(?:api|app|access|auth|subscription|h?api)?[_-]?key|appid|token|code|auth|k)"
_IN_PATH = r"(?:v\d|api|(?:api-?)?keys?|tokens?|secret|(?:web)?hooks?|[\w-]*reset[\w-]*|magic[\w-]*|verify)"
_TOKEN = r"([\w+/][\w.~+/=:|!@#$%^&*-]*[\w=/+~-])"
_HEADER = r"""(?i)authorization(?: header)?[\\"'\]*]{0,3}[ \t]*(?:=>|[:：=,]|is )\**[ \t]*\\?(?:f?["'`])?"""
_SLASHES = r":(?://|\\/\\/)"
_SCHEME = r"(?:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|ssws)[ \t]+"
_LOGS_IN = (
    r"(?:log(?:ged)?[ -]?in|sign[ -]?in|creds|credentials|zugang(?:sdaten)?|identifiants"
    r"|user/pass\w*|wi-?fi|wlan)"
)
_COOKIE = r"""[\w.-]+=[^\s;"'\\]+"""


def _is_literal(value: str) -> bool:
    is_label = value.lower() in ("password", "pass", "passwd", "pwd", "token")
    return not is_label and not values.is_lookup(value)


def _is_user_info(value: str) -> bool:
    """Not a port with a query that holds an address, nor an image's tag before its digest."""
    return _is_literal(value) and not re.fullmatch(r"\d+\?\w+=.*|v?\d+(?:\.\d+)+(?:-[a-z]+)?", value)


def _is_argument(value: str) -> bool:
    return _is_literal(value) and not is_remark(value)


def _is_no_word(value: str) -> bool:
    return not is_remark(value) and (
        values.looks_chosen(value) or (len(value) >= 10 and values.is_unusual_word(value))
    )


def _is_generated(value: str) -> bool:
    return values.looks_generated(value, 16) and not values.is_lookup(value)


def _is_mixed(value: str) -> bool:
    return not is_remark(value) and values.looks_generated(value, 6)


def _is_random(value: str) -> bool:
    """Not the id of an object, which URLs are full of."""
    is_id = values.is_identifier(value) and len(value) != 32
    return values.has_random_part(value) and not is_id and not values.is_something_else(value)


def _is_random_or_hex(value: str) -> bool:
    return _is_random(value) or re.fullmatch("[0-9a-f]{32,}", value) is not None


def _is_strong(value: str) -> bool:
    weak = _is_mixed(value) and values.is_weak_password(value) and not values.is_something_else(value)
    return weak or values.is_strong_password(value)


def _is_strong_or_long(value: str) -> bool:
    return _is_strong(value) or _is_generated(value)


def _is_session(cookies: str) -> bool:
    long = len(cookies) == values.HEAD
    return long or any(_is_generated(cookie.partition("=")[2]) for cookie in cookies.split(";"))


# A pattern's last matching group is the value, which the function then judges.
_PLACES: tuple[tuple[str, str, Callable[[str], bool]], ...] = (
    # People leave `@` and `#` in a password unescaped, so it runs to the last `@` before the path.
    ("url-password", _SLASHES + r"""[^\s:/?#"'<>\[\]]*:([^\s/"<>]+)@[\pL\w\[$<{%/]""", _is_user_info),
    ("url-password", r"://[\w.-]+:(\d*[A-Za-z+][\w+=]*/[\w+/=]*)@[\w-]+[.:/]", _is_literal),
    ("url-password", r"://([\w.~%-]{16,}):?@\w", _is_generated),
    ("url-password", r"\w:(\S+)@(?:tcp|unix)\(", _is_literal),
    ("url-password", r"jdbc:oracle:\w+:\w+/(\S+)@", _is_literal),
    ("url-key", rf"(?i)[?&]{_IN_QUERY}=([\w.~%+-]{{16,}}[\w=]=?)", _is_random_or_hex),
    ("url-key", rf"(?i)://[^\s?]+/{_IN_PATH}/([\w-]{{20,}})", _is_random),
    ("url-key", r"://(?:hooks?\.[^\s?]+|[\w.-]+\.quiknode\.pro|hc-ping\.com)/([\w-]{20,})", _is_generated),
    ("url-key", r"://api\.[\w.-]+/([A-Za-z0-9]{24,})", _is_random),
    ("url-key", r"/private-([0-9a-f]{32})/", _is_generated),
    ("totp-key", r"otpauth://\S*[?&]secret=([A-Za-z2-7]{16,})", _is_literal),
    ("authorization", _HEADER + _SCHEME + _TOKEN, _is_no_word),
    ("authorization", _HEADER + _TOKEN, _is_generated),
    ("authorization", rf"(?i)\bbearer[ \t]+{_TOKEN}", _is_generated),
    ("authorization", rf"(?i)(?:password|token|secret|key|auth)\W+(?:bearer|basic) +{_TOKEN}", _is_no_word),
    ("cookie", rf"""(?i)\bcookie["']?: ?["']?({_COOKIE}(?:; ?{_COOKIE})*)""", _is_session),
    ("cookie", rf"""\bcurl{_OPTIONS}(?:-b|--cookie) +["']?({_COOKIE}(?:; ?{_COOKIE})*)""", _is_session),
    (
        "cookie",
        r"(?i)(?:sess(?:ion)?_?(?:id)?|connect\.sid)=([\w%.+/-]{24,}=*); ?(?:path|http|secure)",
        _is_generated,
    ),
    ("secret", rf"\b(?:{_STORED_VALUE})[ =]+{_ARGUMENT}", _is_strong_or_long),
    ("secret", rf"put-parameter{_OPTIONS}--value[ =]{_ARGUMENT}[^\n]*SecureString", _is_argument),
    ("secret", rf"SecureString{_OPTIONS}--value[ =]{_ARGUMENT}", _is_argument),
    ("secret", rf"\b(?:echo|printf)(?: -n| .?%s.?)? +{_ARGUMENT} *\|[^|\n]*{_STORES}", _is_argument),
    ("secret", r"(?m)(?:^|> ?)AUTH (?:\w+ )?(\S+)$|snmp-server community (\S+)", _is_strong),
    # A line of .pgpass: host, port, database, user and password.
    (
        "password",
        r"""(?m)(?:^|[\s"'`])[\w.*-]*[a-zA-Z.*][\w.*-]*:(?:\d{4,5}|\*)"""
        r""":[a-zA-Z_*][\w*-]*:[a-zA-Z_*][\w.@*-]*:([^\s"'`]+)""",
        _is_no_word,
    ),
    (
        "password",
        r"""\b(?:smbclient|rpcclient|lftp)[^\n]* -[Uu] ["']?[\w.\\/-]+[%,]([^\s"']+)""",
        _is_argument,
    ),
    ("password", rf"""\s[-/][uU][ :]\S+{_FLAGS}[-/][pP][ :]{_ARGUMENT}""", _is_strong),
    (
        "password",
        r"""(?i)(?:log_?in|auth\w*|credentials?|connect\w*)\([^()\n]*["'], ?["']([^"'\n]+)["']\)""",
        values.is_strong_password,
    ),
    ("password", r"WIFI:(?:[A-Z]:[^;\n]*;)*P:((?:[^;\\\n]|\\.)+);", _is_argument),
    ("password", rf"\bnet user \S+ {_ARGUMENT}|\b(?:7za?|u?n?rar) [^\n]*? -p{_ARGUMENT}", _is_strong),
    (
        "password",
        r"\b(?:sqlplus|expdp|impdp) \w+/([^\s@]+)|\bhttps? [^\n]*?(?:-a|--auth) \w+:(\S+)",
        _is_strong,
    ),
    (
        "password",
        r"(?:enable|username \S+(?: privilege \d+)?) (?:secret|password) (?:[07] )?(\S{6,})",
        _is_strong,
    ),
    (
        "password",
        rf"""\bcurl{_OPTIONS}(?:-[fikLsSv]*u *|--user[ =])["']?[^\s:"']*:([^\s"'`]+)""",
        _is_literal,
    ),
    ("password", rf"\b(?:mysql|mariadb)[\w-]*{_FLAGS}-p{_ARGUMENT}", _is_argument),
    ("password", rf"\b(?:sshpass +|{_LOGIN}{_OPTIONS})-p *{_ARGUMENT}", _is_argument),
    ("password", rf"\becho +{_ARGUMENT} *\| *(?:sudo -S|[^|\n]*--password-stdin)", _is_argument),
    (
        "password",
        rf"""(?i)\b{_LOGS_IN}[^\n/]{{0,40}}? [`"']?[\w.@-]+[`"']? / [`"']?([^\s`"']*[^\s.,;)`"'])""",
        _is_strong,
    ),
    (
        "password",
        rf"(?i)\b{_LOGS_IN}[^\n/]{{0,40}}? [\w.@-]+(?:[:/]| and | with )(\S*[^\s.,;)])",
        values.is_strong_password,
    ),
    ("password", rf"\b(?:{_PASSWORD_FLAGS}) +{_ARGUMENT}", _is_argument),
    ("password", rf"\bhtpasswd +-[a-zA-Z]*b[a-zA-Z]*(?: +[^\s|;&>]+){{1,2}} +{_ARGUMENT}", _is_argument),
    ("password", r"""\becho +["']?[\w.-]+:([^\s"']+)["']? *\| *(?:sudo )?chpasswd""", _is_argument),
    ("password", r"""(?i)\bConvertTo-SecureString +(?:-String +)?["']([^"'\n]+)["']""", _is_argument),
    ("password", r"""(?i)auth ?=? ?\(["'][^"'\n]*["'], ?["']([^"'\n]+)["']\)""", _is_argument),
    ("password", r"(?i)\b(?:create|alter) user \S+ identified by ([\w$#]+)", _is_mixed),
    ("password", r"""(?i)\bidentified (?:with \w+ )?by (?:'([^'\n]+)'|"([^"\n]+)")""", _is_argument),
)
_RULES = [(kind, Pattern(source), is_secret) for kind, source, is_secret in _PLACES]
_ANY = Pattern("|".join(f"(?:{source})" for _, source, _ in _PLACES))
KINDS = frozenset(kind for kind, _, _ in _PLACES)


def find_positions(text: str) -> Iterator[Span]:
    if not _ANY.occurs_in(text):
        return
    for kind, pattern, is_secret in _RULES:
        for match in pattern.matches(text):
            start, end = match.span(match.lastindex)
            head = text[start:end][: values.HEAD]
            if is_secret(head) and not values.is_stand_in(head) and not values.is_constant(head):
                yield Span(start, end, kind, Rank.POSITION)
