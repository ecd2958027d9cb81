"""The words that announce a secret, and how surely each one does."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from gateway.safety.spans import Pattern


class Claim(Enum):
    PASSWORD = auto()
    AMBIGUOUS = auto()
    """pass, parola, clave: "password" is only one of their meanings, so the value must be a strong one."""
    PIN = auto()
    CREDENTIAL = auto()
    """api_key, GITHUB_TOKEN: nearly any value is the secret."""
    LIKELY = auto()
    """token, secret: ordinary words too, so the value must look generated."""
    POSSIBLE = auto()
    """key: the value must be long as well, and not an id."""


class Name(NamedTuple):
    claim: Claim
    word: str
    before: str
    start: int
    end: int

    @property
    def kind(self) -> str:
        return "password" if self.claim in (Claim.PASSWORD, Claim.AMBIGUOUS, Claim.PIN) else "secret"


_PASSWORDS = (
    "pass(?:wor[dt]|wd|[ -]?phrase|code|ord(?:et)?)|pa?swd|psw|pwd?|p/w|psk|mdp|(?:seed|recovery) phrase"
    "|kennwort|mot de passe|contrase[ñn]y?a|senha|palavra-passe|parola d['’]ordine|wachtwoord|has[łl]o|heslo"
    "|lösenord(?:et)?|adgangskoden?|kodeord(?:et)?|salasana(?:ni)?|jelsz(?:ó|av(?:am?|unk))|lozinka|parolă"
    "|[şs]ifre(?:si|miz|niz|m)?|parola(?:sı|m)|mật khẩu|kata (?:sandi|laluan)|nenosiri|slaptažodis"
    "|парол(?:ь|ем|я|ата|а)|лозинка|κωδικός? πρόσβασης|συνθηματικό|סיסמ[האת]"
    "|كلم[ةه] (?:ال)?(?:مرور|سر)|رمز (?:المرور|عبور)|باس[وی]+رد|پسورد|گذرواژه"
    "|पासवर्ड|পাসওয়ার্ড|கடவுச்சொல்|รหัสผ่าน|密码|密碼|口令|パスワード|비밀번호|패스워드|비번"
)
_AMBIGUOUS = "pass|parola|clave|sandi|κωδικός?|암호|رمز"
_PINS = "pin(?:[ -]?(?:code|number))?|puk|cv[vc]2?|geheimzahl|пин(?:-код)?|暗証番号|الرقم السري"
_KEYS = (
    "secret[oe]?|token|credentials?|creds|auth|pat|[?&]sig(?:nature)?|(?:amz|goog)-signature|jeton|segredo"
    "|zugangsdaten|токен|секрет|توكن|密钥|秘钥|私钥|密鑰|金鑰|令牌|トークン|シークレット|秘密鍵|토큰|시크릿"
)
_VAGUE = (
    "key|cl[ée]f?|schlüssel|chave|chiave|sleutel|klucz|klíč|nyckel(?:n)?|anahtar[ıi]?|kunci|khóa"
    "|ключ|مفتاح|מפתח|कुंजी|キー|키"
)
# The group that matches gives the claim.
_NAMES = Pattern(f"(?i)({_PASSWORDS})|({_AMBIGUOUS})|({_PINS})|({_KEYS})|({_VAGUE})")
_CLAIMS = (Claim.PASSWORD, Claim.AMBIGUOUS, Claim.PIN, Claim.LIKELY, Claim.POSSIBLE)
_PASSWORD_WORD = re.compile(rf"(?i)(?<![a-z])(?:{_PASSWORDS}|{_AMBIGUOUS})(?![a-z])")

# The word before "key", "token" or "secret" says whether it is a credential.
_QUALIFIER = re.compile(r"([A-Z]?[a-z0-9]+|[A-Z0-9]+)[ _.-]?\Z")
_PRIVATE = re.compile(
    r"""(?xi) api|access|secret|private|client|app|application|auth|bearer|refresh|session|signing|encryption
    |master|admin|bot|licen[cs]e|service|subscription|webhook|consumer|jwt|deploy|account|shared|preshared
    |security|wifi|fi|wlan|wpa2?|network|unseal|root|recovery|product|activation|hmac|aes|fernet|stream|write
    |ingest|integration|routing|registration|decryption|personal|zugangs|lizenz|openai|anthropic|stripe"""
)
_HARMLESS = re.compile(
    r"""(?xi) public|pub|publishable|primary|foreign|sort|partition|cache|idempotency|object|s3|row|unique
    |host|gpg|pgp|page|next|continuation|pagination|cursor|sync|pad|eos|bos|design|site|hot|mon|tur|shard|dedupe?
    |lookup|translation|issue|project|redis|map|citation|cite|erc20|öffentlicher?|öffentlichen"""
)
_API_FOLLOWS = re.compile(r"(?i)[ -]?(?:d[eai'’] ?|do |ال)?(?:l['’])?(?:api\b|priv|secr[eè]t|d.acc[eè]s)")
_PUBLIC_FOLLOWS = re.compile(r"(?i) (?:p[uú]bb?li|primai?r|d[eu] cache)")
# Short names count only as whole words, or after one of these: not in "bypass", "spin" or "oauth".
_SHORT = re.compile(r"pass|pwd?|p/w|ps[kw]|pin.*|puk|cv.+|auth|pat|mdp|cl[ée]f?|sandi|clave|senha|пин")
_COMPOUND = re.compile(
    r"(?i)db|ssh|root|bind|admin|user|require|master|store|key|smtp|ftp|my?sql|pg|wifi|sim"
)
_ENDS_WORD = re.compile(r"s?(?![a-z])")
# What else there is a pass of, in an identifier: `render_pass`, `proxy_pass`.
_OTHER_PASS = re.compile(
    r"""(?xi) first|second|third|last|final|single|multi|one|two|forward|backward|render|shadow|compiler|test
    |tests|must|should|all|low|high|band|by|ski|day|season|boarding|bus|fastcgi|uwsgi|grpc|opt|lint|num|n"""
)
_LOGIN = re.compile(
    r"""(?xi) (?<![a-z]) (?:user(?:name)?|login|log[ ]in|admin|root|wi-?fi|wlan|ssid|ssh|s?ftp|vpn|db|smtp|router
    |passin|passout|usu[aá]rio|utente|utilizator|kullanıcı|acceso|correo|servidor)(?![a-z]) | \w@\w+\.\w"""
)
_IS_VERB = re.compile(r" (?:`?-|`\w+=|(?:the|a|an|it|in|to|through)\b)")
_SAYS_WHOSE = re.compile(r"(?i)(?:[^\w\s]|^|\b(?:and|with|my|the|new|temp)|\d)[ \t]*$|\n$")


def find_names(text: str) -> Iterator[Name]:
    for match in _NAMES.matches(text):
        start, end = match.span()
        word = text[start:end]
        if word.isascii() and len(word) < 5 and not _ENDS_WORD.match(text, end):
            continue
        name = Name(_CLAIMS[match.lastindex - 1], word, text[max(start - 48, 0) : start], start, end)
        if claim := _claim(name, text[end : end + 24]):
            yield name._replace(claim=claim)


def is_label(value: str) -> bool:
    """Text that a form or a locale file shows, such as "Passwort" or "Mot de passe oublié"."""
    if re.search(r"[\d@#$%^&*+=_]", value):
        return False
    sentence = " " in value and value[0].isupper() and not value.istitle()
    return sentence or not value.isascii() or _PASSWORD_WORD.search(value) is not None


def starts_label(text: str) -> bool:
    """Whether it starts with a word for "password" that is several words, such as "Mot de passe"."""
    found = _PASSWORD_WORD.match(text)
    return found is not None and " " in found[0]


def _claim(name: Name, after: str) -> Claim | None:
    word, lower, last = name.word, name.word.lower(), name.before[-1:]
    found = _QUALIFIER.search(name.before[-14:])
    qualifier = found[1] if found else ""
    joined = last.isascii() and last.isalpha() and not (word.istitle() and last.islower())
    if joined and _SHORT.fullmatch(lower) and not _COMPOUND.fullmatch(qualifier):
        return None
    if last == "1" and lower == "password" and not name.before[-2:-1].isalnum():
        return None
    if lower == "pass":
        return _pass_claim(name, qualifier, after)
    if name.claim in (Claim.PASSWORD, Claim.PIN):
        return name.claim
    if _HARMLESS.fullmatch(qualifier) or _PUBLIC_FOLLOWS.match(after):
        return None
    if lower == "pat":
        meant = (word.isupper() or last in tuple("_-.")) and not after[:1].isalpha()
        return Claim.CREDENTIAL if meant else None
    if _PRIVATE.fullmatch(qualifier) or _API_FOLLOWS.match(after):
        return Claim.CREDENTIAL
    if lower == "key" and "SSID" in name.before:
        return Claim.CREDENTIAL
    if name.claim is Claim.AMBIGUOUS:
        return Claim.PASSWORD if _LOGIN.search(f"{name.before} {after}") else Claim.AMBIGUOUS
    if word.isupper() and (last == "_" or lower in ("secret", "token")):
        return Claim.LIKELY if lower in ("key", "auth") else Claim.CREDENTIAL
    return name.claim


def _pass_claim(name: Name, qualifier: str, after: str) -> Claim | None:
    """Tests pass too, and skiers have one. It is a password in `DB_PASS`, or beside a login."""
    if _OTHER_PASS.fullmatch(qualifier):
        return None
    in_identifier = re.search(r"[\w.-]\Z", name.before) or re.match(r"""["']\s?[:=]|=""", after)
    clause = re.split(r"[.!?] ", name.before)[-1]
    is_verdict = name.word.isupper() and not re.search("USER|LOGIN", clause)
    if in_identifier or (_LOGIN.search(clause) and not is_verdict and not _IS_VERB.match(after)):
        return Claim.PASSWORD
    return Claim.AMBIGUOUS if _SAYS_WHOSE.search(name.before) else None
