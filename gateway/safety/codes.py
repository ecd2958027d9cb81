"""Secrets that are written in groups: recovery codes, TOTP keys, app passwords and licence keys."""

import re
from collections.abc import Callable, Iterator

from gateway.safety import values
from gateway.safety.spans import Pattern, Rank, Span
from gateway.safety.words import GRAMMAR, is_remark

_RECOVERY = (
    "(?:recovery|back-?up|scratch|emergency|rescue|2fa|mfa)[ _-](?:codes?|keys?)|(?:product|licen[cs]e|activation) key"
    "|wiederherstellungs(?:codes?|schlüssel)|codes? de (?:secours|récupération)|codici di (?:recupero|backup)"
    "|c[óo]digos? de (?:recupera[a-zçãó]+|respaldo|backup)|herstelcodes?|резервны[ей] коды?|коды? восстановления"
    "|恢复代?码|备用验?证?码|(?:リカバリー?|バックアップ)コード|(?:복구|백업) 코드|رموز (?:الاسترداد|احتياطية)"
)
_TOTP = r"\bt?otp(?:\b|_)|2fa|mfa|two[ -](?:factor|step)|authenticator|authy|setup key|manual entry|(?:this|secret) key"
_APP = (
    r"app(?:lication)?[ _-]?(?:specific[ _-])?(?:pass|pw)|(?:smtp|mail|imap)\w*[ _]pass"
    "|mot de passe d|contraseña de ap"
)
_LABELS = Pattern(f"(?i)({_RECOVERY})|({_TOTP})|({_APP})")
_REACH = 100

_START, _END = r"(?<![A-Za-z0-9_/.@#=-])", r"(?![A-Za-z0-9_/@-]|[.:]\w)"
_CODE = (
    r"(?:\d{4,5}(?: \d{4,5}){1,7}|(?=.{0,8}\d)[a-z0-9]{4} [a-z0-9]{4}(?=[,\n.]|$)"
    r"|[A-Za-z0-9]{3,8}(?:-[A-Za-z0-9]{3,8}){1,11}|[A-Za-z0-9]{6,32})" + _END
)
_FIRST_CODE = re.compile(_START + _CODE)
_NEXT_CODE = re.compile(rf"""[\s,;|/`"'、，*•·-]{{1,12}}(?:and |\d\d?[.)] +|\[ \] )?`?({_CODE})""")
_INTRODUCED = re.compile(
    r"""(?i)(?:[:：=\n是为は—–]|\b(?:is|are|ist|sind|sont|son|codes?|key))[\s`"'*\[(•-]*(?:1[.)] +)?$"""
)
_BASE32 = re.compile(
    rf"(?<![A-Za-z0-9_/-])(?:[A-Z2-7]{{4}}(?:[ -][A-Z2-7]{{4}}){{3,15}}|[A-Z2-7]{{16,64}}"
    rf"|[a-z2-7]{{4}}(?:[ -][a-z2-7]{{4}}){{3,15}}|(?=[a-z]*[2-7][a-z]*[2-7])[a-z2-7]{{16,64}}){_END}"
)
_FOURS = re.compile(
    rf"(?<![A-Za-z0-9_/-])(?=([a-z]{{4}}(?:[ -][a-z]{{4}}){{3}}|[a-z]{{16}}|\w{{4}}(?: \w{{4}}){{5}}){_END})"
)
_NO_CODE = re.compile(
    r"\d{4}-\d{4}|(?:19|20)\d\d[\d -]{2,6}|[A-Z]+-\d+|[a-z]+(?:-[a-z]+)*-\d+|(.)(?:\1|[ -])+"
)


def find_codes(text: str) -> Iterator[Span]:
    # Labels that stand close together announce the same value, so one search serves them all.
    searched = dict.fromkeys(KINDS, 0)
    for label in _LABELS.matches(text):
        kind, find = _FINDERS[label.lastindex - 1]
        if label.end() > searched[kind]:
            found = find(text, label.end())
            searched[kind] = found[1] if found else label.end() + _REACH // 3
            if found:
                yield Span(found[0], found[1], kind, Rank.POSITION)


def _recovery_codes(text: str, start: int) -> tuple[int, int] | None:
    for first in _FIRST_CODE.finditer(text, start, start + 2 * _REACH):
        before = text[max(start - 5, first.start() - 24) : first.start()]
        if first.start() > start + _REACH or not _INTRODUCED.search(before):
            continue
        # A list of like codes is evidence enough, though one of them may happen to have no digit.
        codes, end = [first[0]], first.end()
        while (following := _NEXT_CODE.match(text, end)) and _alike(first[0], following[1]):
            codes.append(following[1])
            end = following.end()
            if len(codes) == 3 and not any(map(_is_code, codes)):
                break
        if any(map(_is_code, codes[:3])) and (len(codes) > 1 or len(first[0]) >= 6):
            return first.start(), end
    return None


def _alike(first: str, other: str) -> bool:
    if first.replace(" ", "").isdigit():
        return other.replace(" ", "").isdigit()
    return len(first) == len(other) and first.count("-") == other.count("-") and not is_remark(other)


def _is_code(code: str) -> bool:
    if values.is_stand_in(code) or is_remark(code):
        return False
    plain = re.sub("[ -]", "", code)
    if plain.isdigit():
        return len(set(plain)) > 2 and not re.match(r"(?:19|20)\d\d[01]\d(?:[0-3]\d)?$|20\d\d20\d\d$", plain)
    return (
        not _NO_CODE.fullmatch(code)
        and (values.is_random(plain) or plain[1:].isdigit())
        and not values.is_product(code)
    )


def _totp_key(text: str, start: int) -> tuple[int, int] | None:
    for match in _BASE32.finditer(text, start, start + 2 * _REACH):
        groups = re.split("[ -]", match[0])
        # Four-letter words of the sentence fit the alphabet too.
        first = next((n for n, group in enumerate(groups) if not _is_word(group)), len(groups))
        while len(groups) > first and _is_word(groups[-1]):
            groups.pop()
        key = "".join(groups[first:])
        if len(key) >= 16 and _is_gibberish(key) and not values.is_stand_in(key):
            return match.start() + 5 * first, match.start() + len(" ".join(groups))
    return None


def _app_password(text: str, start: int) -> tuple[int, int] | None:
    for match in _FOURS.finditer(text, start, start + _REACH):
        groups = re.split("[ -]", match[1])
        if not any(map(_is_word, groups)) and _is_gibberish("".join(groups)):
            return match.span(1)
    return None


def _is_word(group: str) -> bool:
    return group.lower() in GRAMMAR or is_remark(group) or group.lower() in ("code", "seed", "mail", "word")


def _is_gibberish(letters: str) -> bool:
    """Random letters have few vowels, and run consonants together as words of four letters do not."""
    groups = re.findall("....", letters.lower())
    odd = sum(not re.fullmatch("[^aeiou2-7]{0,2}[aeiouy]+[^aeiou2-7]{0,2}e?s?", group) for group in groups)
    word = letters.isalpha() and sum(map(letters.lower().count, "aeiou")) > 0.35 * len(letters)
    return len(set(letters)) > 4 and 2 * odd >= len(groups) and not word


_FINDERS: tuple[tuple[str, Callable[[str, int], tuple[int, int] | None]], ...] = (
    ("recovery-code", _recovery_codes),
    ("totp-key", _totp_key),
    ("password", _app_password),
)
KINDS = frozenset(kind for kind, _ in _FINDERS)
