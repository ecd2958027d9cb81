"""Secrets known by their name: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`, "the password is …".

RE2 finds each name in one pass. What follows is read within a bounded window, so time stays linear.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gateway.safety import values
from gateway.safety.names import Claim, Name, is_label, starts_label
from gateway.safety.spans import Rank, Span
from gateway.safety.values import HEAD
from gateway.safety.words import describes, is_remark

# What may stand between a name and its value. The group that matches is the form of the assignment.
_LINK = re.compile(
    r"""(?xi)
    (?:[ ]\d(?=:))?
    (?:[_.-]?(?:\d{1,2}|prod(?:uction)?|staging|dev|test|live|old|new|base|value|b64|base64|hex|eu|us)){0,2}
    (?P<plural>s)?
    (?:
        (?P<element> >(?=[^<\n]{1,300}</) | ><!\[CDATA\[ | (?:["'],?|,?\s)\s{0,40}["']?value["']?[ ]?[:=][ ]?
                   | "[ ]\{\s{1,40}default[ ]{1,20}=[ ] )
      | (?P<argument> (?:\(|["'],[ ]?|(?:["'][)\]])?[ ](?:\|\||\?\?|or)[ ])(?=["']) )
      | (?:\\?["'`]|\*\*|__)? \]? (?:[ ]\([^()\n]{1,60}\))?
        (?:
            (?P<default> :[-=](?=[^\s}]{1,300}\}) )
          | (?P<equals> (?::[ ]?&?(?:str|string|SecretStr))?
                        [ \t]{0,40} (?::=|=>|\?=|[=＝](?!=+[\s"'a-z])) [ \t]{0,40} )
          | (?P<below> :(?:\*\*)?[ ]?\n{1,2}(?:```\w{0,10}\n)?[ \t]{0,40}(?=[^\s:]{1,300}(?:\n|$)) )
          | (?P<colon> [ ]?[:：](?!:) (?:\*\*|__)? (?:[ ]?[|>][+-]?\n[ \t]{1,40} | [ \t]{0,40}) )
          | (?:[ ](?:for|of|to|on|at|in|fürs?|vo[nm]|de[rsl]?|im|zum|du|do|da|di|van|pour|para|от|для)
               (?:[ ][^\s:=,;]{1,40}){1,6}?)?
            (?:
                (?P<verb> (?:[ ](?:is|was)(?![ ](?:changed|set|reset|updated|rotated)[ ]to)|['’]s)
                          (?:[ ](?:now|still|just|always|currently|actually|probably|simply))?
                          (?::\s{0,3}|[ ]{1,3}|\n) )
              | (?P<hint> (?:[ ](?:has[ ]been|is|was))? (?:[ ](?:changed|set|reset|updated|rotated))? [ ]to[ ]
                        | [ ](?:(?:will|should)[ ]be|remains|reads|are|as|ist|lautet|est|es|é|è|är|это|[-–—→]|->):?[ ]
                        | [ ]is,[^,.\n]{1,30},[ ] | [ ]?:[ ] | [ ]?=[ ] | [ ]?===?[ ]?(?=["'])
                        | [ ]?(?:已[经經]?|现在|[就还])?(?:是|(?:修?改|[设重]置?)?[为成為]了?|は|는|은)[ ]?[:：]?[ ]? )
            )
          | (?P<distant> (?:,|,?[ ](?:for|of|I|we|you|that|which))(?:[ ][^\s.;]{1,40}){1,14}?[ ](?:is|was)[ ]
                       | (?:[_-](?!id|name|file|path|type|alg|enc|hash|finger|version|policy|length|ref|prefix)
                         [a-z\d]{1,20}){1,3}
                         ["']?[ ]?[:=][ ]? )
          | (?P<space> [ ]{1,40}\|[ ]{1,40} | [ \t]{1,40} | (?<![ -~]) )
        )
    )"""
)
# One sets a password to a value, but sends or moves it to a place.
_MOVES = re.compile(r"(?i)\b(?:sen[dt]|moved?|add(?:ed)?|renamed?|g[ia]ve|cop(?:y|ied)|e?mail(?:ed)?) ")
_FLAG = re.compile(r"(?:^|\s)(?:--[\w-]*|-|ENV \w*)$")
_QUOTED = re.compile(
    r"""(?x) \\"((?:[^"\\\n]|\\[^"])*+)\\" | "{3}([^"\n]++)"{3} | '{3}([^'\n]++)'{3}
    | [bfr@]?"((?:[^"\\\n]|\\.)*+)" | [bfr]?'((?:[^'\n]|'')*+)'(?!\w) | `([^`\n]++)`
    | [“„]([^“”„\n]++)[”“] | ‘([^‘’\n]++)’ | «[ ]?([^«»\n]+?)[ ]?» | \*\*([^*\s]++)\*\*
    | [「『【（]([^「『【（）】』」\n]++)[）】』」]"""
)
# A bare value ends at a space, a closing quote, the next field, or Chinese, Japanese or Korean text.
_BARE = re.compile(
    r"""(?x)(?: [^\s&;,<\\"'`“”»\u2e80-\ud7ff\uff00-\uffef]++
    | [&;,](?!(?:[A-Z]?[a-z_]{2,20}(?:[ -]?[A-Z][a-z]{1,20}){0,3}|[A-Z_]{3,30}|X-[\w-]{1,30}|(?<=&)[a-z])=)
    | <(?!/\w+>) | \\(?!n) | ["'`](?![\s.,;)\]}>]|$) )*+"""
)
_ENGLISH = re.compile(r"(?i)pass(?:word|wd|code)?|.*phrase|pwd?")
_PHRASE = re.compile(r"[^\n.,;(]{1,300}")
_CLAUSE_END = re.compile(r"""[.!,;)]+(?:\s|$)|[ \t]{0,40}(?:\n|$|[#(}"'`])| (?:and|but|for) """)
_UNSPACED_END = re.compile(r"[。，、；！）]|です|だ|でし|に(?:変|設|し)|입니|이에|예요|이야|이다|으?로|请|了")
# `${NAME:?message}` and its relatives hold no value, except a default.
_EXPANSION = re.compile(r"\$\{\w*$")
# A flag or a caption, such as `showPassword`.
_CAPTION = re.compile(
    r"(?i)(?<![a-z])(?:show|hide|forgot|confirm|repeat|reset|change|enter|invalid|wrong|label|has|is|use|ask)[_.-]?$"
)
_POSTAL = re.compile(
    r"(?i)\b(?:address|post(?:al)?|ship|deliver\w*|road|rd|street|lane|marg|nagar|colony|sector|layout|block|cross"
    r"|floor|flat|district|india|karnataka|maharashtra|kerala|\w+ pradesh|tamil nadu|delhi|mumbai|bengaluru|bangalore"
    r"|chennai|kolkata|hyderabad|pune)\b"
)
_LOCKED = re.compile(r"(?i)\b(?:card|door|phone|sim|atm|bank|lock|unlock|safe|alarm|upi|voicemail)\b[^\n,]*$")
_PROSE_GOES_ON = re.compile(r" \w+ \w")
_CODE_GOES_ON = re.compile(r"[,)]|;(?:\s|$)| [|=] ")


class _Value(NamedTuple):
    head: str
    start: int
    end: int
    quoted: bool


def find_assignments(text: str, names: Sequence[Name]) -> Iterator[Span]:
    covered = 0
    for name in names:
        # A name near the end of a secret may have a value that reaches past it.
        link = _LINK.match(text, name.end) if name.end + 16 > covered else None
        if link is None or (link[0].lstrip("`'\"") == " to " and _MOVES.search(name.before)):
            continue
        if _EXPANSION.search(name.before) and not link["default"]:
            continue
        value = _read(text, link.end())
        if value.head and (end := _end_of_secret(text, name, _form(name, link), link[0], value)):
            covered = max(covered, end)
            yield Span(value.start, end, name.kind, Rank.NAME)


def _form(name: Name, link: re.Match[str]) -> str:
    """A plural, a distant verb or `PASSWORD_ADMIN=` is no better evidence than a space. A flag is."""
    if link[0].startswith(("'s", "’s")):
        return "hint"
    if link["plural"] or link.lastgroup == "distant":
        return "space"
    return "flag" if link.lastgroup == "space" and _FLAG.search(name.before) else str(link.lastgroup)


def _read(text: str, start: int) -> _Value:
    if quoted := _QUOTED.match(text, start):
        start, end = quoted.span(quoted.lastindex or 0)
        return _Value(text[start : min(end, start + HEAD)], start, end, quoted=True)
    if text.startswith(('"', "'"), start):
        start += 1
    end = min(_bare_end(text, start, start + 2 * HEAD), start + HEAD)
    return _Value(text[start:end], start, end, quoted=False)


def _bare_end(text: str, start: int, limit: int) -> int:
    """Leave out the punctuation of the sentence or the brackets around the value."""
    match = _BARE.match(text, start, limit)
    value = match[0].removesuffix("]]>") if match else ""
    if value.endswith("...") or start + len(value) == limit < len(text):
        return start + len(value)
    unopened = "".join(closing for opening, closing in ("()", "[]", "{}") if opening not in value)
    return start + len(value.removesuffix(":**").rstrip(".,;:" + unopened))


def _end_of_secret(text: str, name: Name, form: str, link: str, value: _Value) -> int | None:
    if name.claim is Claim.PIN:
        return value.end if _is_pin(text, name, form, value) else None
    if _FLAG.search(name.before) and _is_usage(text, link, value):
        return None
    if name.claim is Claim.AMBIGUOUS:
        assigned = link == "=" and name.word.isupper()
        if not assigned and (name.word == "PASS" or not values.is_strong_password(value.head)):
            return None
    if not value.quoted and (phrase := _passphrase(text, name, form, value)):
        return value.start + len(phrase)
    if name.kind == "password" and not value.quoted and starts_label(text[value.start : value.start + 24]):
        return None
    alone = value.quoted or _CLAUSE_END.match(text, value.end) is not None
    if name.word >= "\u2e80" and not alone:
        # Amid such text any Latin word stands out, so a brand name looks like a password.
        alone = _UNSPACED_END.match(text, value.end) is not None
        if not alone and form == "hint" and (value.head.isalpha() or values.is_product(value.head)):
            return None
    judge = _is_password if name.kind == "password" else _is_key
    if not judge(name, form, value, alone) or values.is_stand_in(value.head):
        return None
    # In an env file capitals are a value. Anywhere else they name a variable.
    if values.is_constant(value.head) and not (name.word.isupper() and link == "="):
        return None
    if value.quoted:
        return value.end
    in_code = (form == "equals" and " " in link) or _CODE_GOES_ON.match(text, value.end)
    if values.is_lookup(value.head) or (in_code and form != "verb" and values.is_variable(value.head)):
        return None
    if (in_code or ")" in value.head) and form != "verb" and _is_code(name, value.head):
        return None
    return _bare_end(text, value.start, len(text)) if len(value.head) == HEAD else value.end


def _is_usage(text: str, link: str, value: _Value) -> bool:
    """A program's help follows a flag with a word in capitals, or with a description."""
    if value.quoted or not value.head.replace("_", "").isalpha() or values.looks_chosen(value.head):
        return False
    return (
        value.head.isupper() or "  " in link or (link == " " and bool(_PROSE_GOES_ON.match(text, value.end)))
    )


def _is_code(name: Name, word: str) -> bool:
    """A chosen password can read as a class's name too, so for one of those more is asked."""
    return values.is_code_name(word) and (name.kind == "secret" or bool(re.search(r"[.(]|Password$", word)))


def _is_pin(text: str, name: Name, form: str, value: _Value) -> bool:
    digits = value.head.rstrip("!")
    if name.word.lower().startswith("cv"):
        return re.fullmatch(r"\d{3,4}", digits) is not None
    if not re.fullmatch(r"\d{4,8}", digits):
        return False
    if _LOCKED.search(name.before):
        return True
    # India's postal code is called a PIN too.
    if len(digits) == 6 and (
        form == "space" or _POSTAL.search(text, max(name.start - 120, 0), value.end + 20)
    ):
        return False
    return form != "space" or name.word[:3].isupper() or not name.word.isascii()


def _passphrase(text: str, name: Name, form: str, value: _Value) -> str | None:
    """Several bare words are one secret under a name that says so, or if none of them reads as a remark."""
    if not _ENGLISH.fullmatch(name.word) or form not in ("colon", "equals", "verb"):
        return None
    phrase = _PHRASE.match(text, value.start)
    if not phrase or not values.is_passphrase(phrase[0]):
        return None
    # "Correct" starts the best-known passphrase, and its imitations.
    words = phrase[0].removeprefix("correct ").split()
    # `passwd:` starts that program's messages.
    unrelated = (
        name.word != "passwd"
        and len(words) <= 6
        and all(word.islower() and len(word) > 2 and not describes(word) for word in words)
    )
    return phrase[0].rstrip() if unrelated or "phrase" in name.word.lower() else None


def _is_password(name: Name, form: str, value: _Value, alone: bool) -> bool:
    word = value.head.rstrip("!?")
    word = word[1:-1] if word[:1] + word[-1:] in ("()", "**", "__") else word
    if is_remark(word) and not (word == "secret" and form == "equals"):
        return False
    if is_label(word) and form != "verb":
        return False
    if _CAPTION.search(name.before) and not values.looks_chosen(word.replace(" ", "")):
        return False
    if form == "argument":
        # A list of field names looks the same as a call.
        return (name.word != "password" or name.before.endswith("_")) and values.looks_chosen(word)
    if form in ("equals", "flag", "element", "default"):
        return len(word) >= 3 and not word.startswith("--")
    if form == "hint" and "_" in word and values.is_variable(word):
        return False
    if form != "colon" and values.is_product(word):
        return False
    if value.quoted:
        # SQL has PASSWORD 'word'.
        plain = word.isascii() and (form != "space" or name.word.lower() == "password")
        return not values.is_sentence(word) and (plain or values.looks_chosen(word.replace(" ", "")))
    if form == "space":
        # No commit is written with 32 digits, but `openssl rand -hex 16` makes them.
        made_up = values.looks_generated(word, 6) or values.is_strong_password(word)
        return made_up and (len(word) == 32 or not values.is_identifier(word))
    # A word can be told from a remark only in English, or amid a script that has no Latin words.
    english = form in ("colon", "verb") and _ENGLISH.fullmatch(name.word)
    stands_out = (alone and (english or name.word >= "\u2e80")) or re.fullmatch("(?:[A-Z][a-z]+){3,}", word)
    return values.looks_chosen(word) or bool(stands_out and values.is_unusual_word(word))


def _is_key(name: Name, form: str, value: _Value, alone: bool) -> bool:
    word, certain = value.head, name.claim is Claim.CREDENTIAL
    if len(word) < 6 or " " in word or "://" in word or is_remark(word) or values.is_memory_id(word):
        return False
    if values.names_a_secret(word) or (form == "space" and values.is_code_name(word)):
        return False
    if name.claim is Claim.POSSIBLE or form in ("space", "argument"):
        distinct = word.lower() != word and not values.is_identifier(word)
        return (distinct or certain) and values.looks_generated(word, 12 if certain else 20)
    if not certain or form in ("verb", "hint", "below"):
        run_together = name.word == "secret" and form != "verb" and re.fullmatch("[a-z]{12,}", word)
        return values.looks_generated(word, 8) or bool(run_together and values.is_unusual_word(word))
    if values.looks_generated(word, 6):
        return True
    literal = alone or form != "colon"
    return literal and len(word) >= 8 and (values.looks_chosen(word) or values.is_unusual_word(word))
