"""Secrets that stand near their name, in any order and any language: "API key, keep it handy: …".

No grammar ties the two together, so the value must carry the evidence. One that nobody would write for
another reason counts anywhere in the sentence. A weaker one counts only where the sentence points at it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from gateway.safety import values
from gateway.safety.names import Claim, Name
from gateway.safety.spans import Pattern, Rank, Span

_AHEAD, _BEHIND = 160, 100
# A run of ASCII, without quotes, that is no plain word: it has a digit, a symbol or a capital inside.
_CANDIDATE = Pattern(r"[!#-&(-_a-~]*(?:[0-9@#$%^&+]|[a-z][A-Z]|![A-Za-z])[!#-&(-_a-~]*")
_SENTENCE_END = re.compile(r"[.!?](?=\s)(?!\s*\n)|[。！？؟](?!\s*\n)|\n(?:\s*(?:```|~~~)\w*)?\s*")
_IN_CODE = re.compile(r"[a-rt-z_(\[=/]|s\w|[.-]\w| =\S|[\"']\s?[:,\])]")
# The name only qualifies another noun, or the sentence is about where the secret is kept.
_TOPIC = re.compile(
    r"""(?xi) s?[ -]? (?:manager|polic|hash|field|length|rule|requirement|strength|prompt|expir|rotation|file|store
    |vault|hint|form|page|screen|generator|protect|auth|ids?\b|name|prefix|finger|count|limit|usage|bucket|budget|type
    |format|address|contract|endpoint|url|scope|ring|pair|santa|sauce|ingredient|reset[ ](?:link|e?mail|flow|request)
    |richtlinie|管理|策略|マネージャ|ポリシー|관리)"""
)
_KEPT = re.compile(
    r"(?i)\b(?:stored?|kept|saved?|lives|see|under|hashed|encrypted|same|like|and|but|because|since|if|when|so)\b"
)
_QUOTE = r"""[\s"'`“„«‘「*(\[]*"""
_COPULA = (
    r"is|was|are|be|it['’]s|now|ist|lautet|war|est|c['’]est|es|era|é|è|är|er|on|je|jest|to|este|adalah|là|είναι"
    r"|это|هي|هو|היא|הוא|است"
)
_POINTS_AT = re.compile(
    rf"(?i)(?:[:：=→—–]|->| -|[是为為はが는은]|คือ|(?<!\w)(?:{_COPULA}|use|try|enter|contains)){_QUOTE}$"
)
# English uses these for places too: "the password on web01", "send the password to user42".
_PREPOSITION = re.compile(rf"(?i)\b(?:on|to){_QUOTE}$")
_ENGLISH = re.compile(r"(?i)pass.*|pwd?|key|token|secret|cred.*|auth|pat")
_POINTS_BACK = re.compile(
    r"""(?xi) ["'`”“»*]*[ ](?:is|as|was|ist|als|est|comme|es|como|é|è|come|jako|som|как|это|[—–-][ ]that['’]?s)
    [ ](?:[\w'’-]+[ ]){0,3}[\w-]* | [ ]?(?:是|作为|が|を)\w{0,8}"""
)
_SAYS_OTHER = re.compile(
    rf"""(?xi) (?<![a-z]) (?:user(?:name)?|account|login|benutzer(?:name)?|usuario|utilisateur|ssid|network
    |host(?:name)?|server|pod|container|model|serial|id|uuid|arn|commit|sha\d*|rev(?:ision)?|hash|digest
    |checksum|fingerprint|build|version|release|branch|tag|ticket|issue|order|booking|ref(?:erence)?
    |request|trace|job|run|named?|called|address|contract|wallet|public[ ]key|promo|coupon|voucher
    |video|file|folder|salt|nonce|example|e\.g\.|like|as[ ]in|such[ ]as)
    (?:[ ](?:is|was|ist|es|est|number|code)|[ ]?[:=\#])?{_QUOTE}$ | (?:用户名|账号|ユーザー名)\W?\w?$"""
)
_ACCENTED = re.compile("[À-ɏ]")
"""Beside one of these, a run of ASCII is only part of a word."""
_ASIDE = re.compile(r"\([^()]*\)")
_HTML_TAG = re.compile(r"</?[a-z]{1,8}>")
_WITH_SYMBOL = Pattern(r"[!#-&(-_a-~]*(?:[A-Za-z0-9][!@#$%^&*]+[A-Za-z0-9]|[0-9][!#$*])[!#-&(-_a-~]*")
_EVERY_CLASS = re.compile(r"(?=.*[A-Z])(?=.*[a-z]{2})(?=.*\d)(?![A-Za-z]+#\d$)[\w!@#$%^&*?.-]{8,40}")
_LOGGING_IN = re.compile(
    r"""(?xi) \b(?:log(?:ged|s)?[ -]?(?:in|on)|sign[ -]?in|user(?:name)?|admin|root|(?:un)?lock(?:ed)?|decrypt
    |wi-?fi|ssh|vpn|rdp|s?ftp|anmeld\w+|einloggen|connexion|usuario|логин) \b | 账号|登录|ログイン|로그인|الدخول"""
)
_LINE_ENDS = re.compile(r"[`* ]*(?:\n|$)")
_ANSWERS = re.compile(r"(?i)[^\n.]{0,30}[?:\n](?:```\w*|[\s>*`-]|\w+: |it(?:['’]s| is) )*")
_REFERS_BACK = re.compile(r"(?i)\W{1,6}(?:that|this|it|das|\^)[^.\n]{1,30}")
_OWNED = re.compile(r"(?:\b(?i:my|our|your)|\w [A-Z]\w+)(?: \w+)?[ -]$")
_CLAUSE_ENDS = re.compile(
    r"""["'`”“»」*)]*(?:[.,;!]?(?:\s*\n|\s*$)|[.,;] |\s*[^\x00-\x7f]| [(-]| (?:and|for|now)\b)"""
)


def find_in_prose(text: str, names: Sequence[Name]) -> Iterator[Span]:
    names = [name for name in names if _is_subject(text, name)]
    if not names:
        return
    if "</" in text:
        text = _HTML_TAG.sub(lambda tag: " " * len(tag[0]), text)
    for token in _CANDIDATE.matches(text):
        start, end = _trimmed(text, *token.span())
        following = bisect_left(names, end, key=lambda name: name.start)
        for name in names[max(following - 3, 0) : following + 1]:
            near = 0 <= start - name.end <= _AHEAD or 0 <= name.start - end <= _BEHIND
            if near and _is_secret(text, name, start, end):
                yield Span(start, end, name.kind, Rank.GUESS)
                break


def find_beside_logins(text: str) -> Iterator[Span]:
    """With no name at all: a word of every character class, on a line about logging in."""
    for token in _WITH_SYMBOL.matches(text):
        start, end = _trimmed(text, *token.span())
        if not _EVERY_CLASS.fullmatch(text, start, end) or not values.is_strong_password(text[start:end]):
            continue
        before = text[max(start - _BEHIND, 0) : start].rpartition("\n")[2]
        after = text[end : end + 40].partition("\n")[0]
        if _LOGGING_IN.search(f"{before} {after}") and not _SAYS_OTHER.search(before):
            yield Span(start, end, "password", Rank.GUESS)


def _is_subject(text: str, name: Name) -> bool:
    """Whether the sentence is about the secret itself, and the name is a word and no part of an identifier."""
    if name.claim is Claim.PIN or _TOPIC.match(text, name.end):
        return False
    if not _ENGLISH.fullmatch(name.word):
        return True
    in_identifier = re.search(r"[A-Za-z_./?&]\Z", name.before) and not name.word.isupper()
    return not in_identifier and not _IN_CODE.match(text, name.end)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Leave out the sentence's punctuation, brackets and emphasis."""
    token = text[start:end]
    return end - len(token.lstrip("(*:")), start + len(token.rstrip(".,;:)*?"))


def _is_secret(text: str, name: Name, start: int, end: int) -> bool:
    value, before = text[start : min(end, start + values.HEAD)], text[max(start - 32, 0) : start]
    if len(value) < 6 or values.is_something_else(value) or _SAYS_OTHER.search(before):
        return False
    if _ACCENTED.search(before[-1:] + text[end : end + 1]):
        return False
    ahead = start >= name.end
    between = text[name.end : start] if ahead else text[end : name.start]
    breaks = len(_SENTENCE_END.findall(between))
    if ahead:
        alone = re.search(r"\n[\s>*`-]*$", before) is not None and _LINE_ENDS.match(text, end) is not None
        preposition = _ENGLISH.fullmatch(name.word) and _PREPOSITION.search(before)
        aside = between == " (" and text.startswith(")", end)
        pointed_at = alone or aside or (_POINTS_AT.search(before) is not None and not preposition)
        if breaks > 2 * pointed_at:
            return False
        # A heading or a question may end in the name, and have its answer on the next line.
        direct = not breaks or _ANSWERS.fullmatch(between) is not None
        tied = (
            pointed_at
            and direct
            and not _KEPT.search(_ASIDE.sub("", between))
            and (aside or bool(_CLAUSE_ENDS.match(text, end)))
        )
    else:
        pointed_at = tied = _POINTS_BACK.fullmatch(between) is not None
        if breaks and not _REFERS_BACK.fullmatch(between):
            return False
    if name.kind == "secret":
        return _is_key(name, value, pointed_at=pointed_at, tied=tied)
    if len(value) == 32 and values.is_identifier(value):
        return name.claim is Claim.PASSWORD and pointed_at
    if values.is_strong_password(value):
        return name.claim is Claim.PASSWORD or (tied and name.word != "PASS")
    return (
        tied
        and name.claim is Claim.PASSWORD
        and "[REDACTED" not in between
        and values.is_weak_password(value)
    )


def _is_key(name: Name, value: str, *, pointed_at: bool, tied: bool) -> bool:
    certain = name.claim is Claim.CREDENTIAL
    if values.is_identifier(value):
        # Commits and ids look the same. "My Datadog key" at least names a service or an owner.
        owned = name.claim is Claim.LIKELY or _OWNED.search(name.before) is not None
        return len(value) >= 32 and (pointed_at if certain else tied and owned and "-" not in value)
    if certain and tied and values.is_strong_password(value):
        return True
    long = len(value) >= (16 if certain else 20) and values.has_random_part(value)
    return long and (pointed_at or name.claim is not Claim.POSSIBLE or _OWNED.search(name.before) is not None)
