"""Secrets that are recognised by their own shape.

Every length is a minimum and the whole run is taken, because vendors lengthen their tokens without notice.
"""

import re
from collections.abc import Iterator

from gateway.safety.spans import Pattern, Rank, Span

B62 = "[A-Za-z0-9]"
URL = "[A-Za-z0-9_-]"
# Also as JSON and URLs escape it.
B64 = r"(?:[A-Za-z0-9+/]|\\/|%2[BbFf])"
HEX = "[0-9a-fA-F]"
_SLASH = r"(?:\\?/|%2[Ff])"
DOTTED = rf"(?:\.{URL}+)*"

# For a prefix that also occurs inside words. `\b` would not do: it sees no edge after `_`, or after the
# `\n`, `\u4e2d`, `%3D` and colour codes of quoted JSON, URLs and logs.
_EDGE = r"(?:^|[^A-Za-z0-9]|\\[nrt]|(?:%|\\x|\\u[0-9A-Fa-f]{2})[0-9A-Fa-f]{2}|\[[0-9;]*m)"


def _anywhere(shape: str) -> Pattern:
    return Pattern(f"({shape})")


def _word(shape: str) -> Pattern:
    return Pattern(f"{_EDGE}({shape})")


_LABEL = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# Line ends as they are after pasting: real, escaped, turned into spaces, quoted or commented out.
_GAP = r"""(?:[\s>#"',+]|\\+[nr]|\\)"""
_TEXT = f"(?:{B64}|=)"
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Hash|Charset): (?:[^\n\\-]|-[^\n\\-])*"
_BEGIN = rf"-{{4,5}} ?BEGIN {_LABEL}(?:{_GAP}*{_HEADER})*"
_END = rf"-{{4,5}} ?END {_LABEL}"
_BODY = rf"(?:{_GAP}|{_TEXT}|[.…])*"
_WHOLE_KEY = rf"{_BEGIN}{_BODY}{_TEXT}{{16}}{_BODY}{_END}"
# With no footer, a short last line counts only if it stands alone, so that prose after the key is kept.
_LINES = rf"(?:{_GAP}*{_TEXT}{{16,}})+(?:\n[ \t]*{_TEXT}+(?m:$))?"
_PART_OF_KEY = rf"{_BEGIN}{_LINES}|Private-Lines: \d+{_LINES}"
_END_OF_KEY = rf"(?:{_TEXT}{{40,}}{_GAP}+)+(?:{_TEXT}+{_GAP}+)?{_END}"

FORMATS: tuple[tuple[str, Pattern], ...] = (
    ("gateway-token", _anywhere(rf"mgw_(?:[a-z]{{1,8}}_)?{URL}{{43,}}")),
    ("anthropic-key", _anywhere(rf"sk-ant-[a-z]{{2,8}}\d\d-{URL}{{20,}}")),
    ("openrouter-key", _anywhere(rf"sk-or-v1-{B62}{{32,}}")),
    ("openai-key", _anywhere(rf"sk-{URL}{{16,}}T3BlbkFJ{URL}{{16,}}")),
    ("openai-key", _word(rf"sk-(?:proj|svcacct|admin)-{URL}{{20,}}")),
    ("api-key", _word(rf"sk-{B62}{{32,}}{URL}*")),
    # Glued to a word. A vowel would make that word "task" or "risk".
    ("openai-key", Pattern(rf"[^aeiou](sk-(?:proj|svcacct|admin)-{URL}{{40,}})")),
    ("api-key", Pattern(rf"[^aeiou](sk-{B62}{{32,}}{URL}*)")),
    ("google-key", _word(rf"AIza{URL}{{35,}}")),
    ("google-key", _anywhere(rf"AIzaSy{URL}{{33,}}")),
    ("google-key", _anywhere(rf"AQ\.Ab8RN6{URL}{{30,}}")),
    ("google-oauth", _anywhere(rf"ya29\.(?:[a-z]\.)?{URL}{{20,}}{DOTTED}|GOCSPX-{URL}{{24,}}")),
    ("huggingface-token", _anywhere(rf"(?:hf|api_org)_{B62}{{30,}}")),
    ("groq-key", _anywhere(rf"gsk_{B62}{{48,}}")),
    ("xai-key", _anywhere(rf"xai-{URL}{{70,}}")),
    ("perplexity-key", _anywhere(rf"pplx-{B62}{{40,}}")),
    ("replicate-token", _word(rf"r8_{URL}{{37,}}")),
    ("nvidia-key", _anywhere(rf"nvapi-{URL}{{60,}}")),
    ("langsmith-key", _anywhere(rf"lsv2_(?:pt|sk)_{HEX}{{32,}}(?:_{B62}+)?")),
    ("pinecone-key", _anywhere(rf"pcsk_{B62}{{5,}}_{B62}{{50,}}")),
    ("github-token", _anywhere(rf"gh[pousr]_{B62}{{30,}}")),
    ("github-token", _anywhere(rf"ghs_{B62}+[_.-]{URL}{{16,}}{DOTTED}|ghs_{URL}{{36,}}{DOTTED}")),
    ("github-token", _anywhere(r"github_pat_\w{60,}")),
    ("gitlab-token", _anywhere(rf"gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|agent)-{URL}{{20,}}{DOTTED}")),
    ("npm-token", _anywhere(rf"npm_{B62}{{36,}}")),
    ("pypi-token", _anywhere(rf"pypi-AgE(?:IcHlwaS5vcmc|NdGVzdC5weXBpLm9yZw){URL}{{40,}}")),
    ("docker-token", _anywhere(rf"dckr_[po]at_{URL}{{27,}}")),
    ("aws-key", _word(r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}")),
    ("aws-key", Pattern(r"[a-z0-9]((?:AKIA|ASIA)[A-Z0-9]{16,})")),
    ("aws-bedrock-key", _word(rf"ABSK{B64}{{100,}}=*")),
    ("aws-bedrock-key", _anywhere(rf"bedrock-api-key-{B64}{{28,}}=*")),
    ("azure-key", Pattern(rf"(?i:(?:Account|SharedAccess)Key) ?= ?({B64}{{40,}}=*)")),
    ("entra-secret", _anywhere(r"[\w~.-]{3}\dQ~[\w~.-]{30,}[\w~-]")),
    ("digitalocean-token", _anywhere(rf"do[por]_v1_{HEX}{{64,}}")),
    ("vercel-token", _anywhere(rf"vc[pkari]_{URL}{{56,}}")),
    ("supabase-key", _anywhere(rf"sb_secret_{URL}{{31,}}|sbp_{URL}{{40,}}")),
    ("databricks-token", _word(rf"dapi{HEX}{{32,}}(?:-\d+)?")),
    ("tailscale-key", _anywhere(rf"tskey-[a-z]+-{B62}{{5,}}-{B62}{{10,}}")),
    ("vault-token", _anywhere(rf"hv[sbr]\.{URL}{{24,}}")),
    ("1password-token", _anywhere(rf"ops_eyJ(?:{B64}|[_-]){{100,}}=*")),
    ("slack-token", _anywhere(r"(?:xoxe\.)?(?:xox[abeprs]|xapp)-\d+-[A-Za-z0-9-]{10,}")),
    ("slack-webhook", _anywhere(rf"hooks\.slack\.com{_SLASH}(?:services|workflows|triggers){B64}{{40,}}")),
    ("discord-webhook", _anywhere(rf"discord(?:app)?\.com/api/webhooks/\d+/{URL}{{60,}}")),
    ("discord-token", _word(rf"[MNO][DTjz]{B62}{{21,26}}\.{URL}{{6}}\.{URL}{{27,}}")),
    ("teams-webhook", _anywhere(r"webhook\.office\.com/webhookb2/[\w@/-]{80,}")),
    ("airtable-token", _word(rf"pat{B62}{{14}}\.{HEX}{{64,}}")),
    ("mailchimp-key", _word(rf"{HEX}{{32}}-us\d{{1,2}}")),
    ("twilio-key", _word(r"SK[0-9a-f]{32}")),
    ("terraform-token", _anywhere(rf"{B62}{{14}}\.atlasv1\.{URL}{{60,}}")),
    ("harness-token", _word(rf"[ps]at\.{URL}{{22}}\.{HEX}{{24}}\.{B62}{{20,}}")),
    ("salesforce-token", _word(rf"00D{B62}{{12,15}}![\w.]{{80,}}{URL}")),
    ("1password-token", _word(r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}")),
    ("recovery-code", _word(r"\d{6}(?:-\d{6}){7}")),
    ("telegram-token", _anywhere(rf"\d{{8,10}}:AA{URL}{{33,}}")),
    ("stripe-key", _word(rf"[sr]k_(?:live|test|prod)_{B62}{{10,}}")),
    ("stripe-key", _anywhere(rf"[sr]k_(?:live|test)_{B62}{{24,}}")),
    ("stripe-key", _anywhere(rf"whsec_{B64}{{16,}}=*")),
    ("sendgrid-key", _word(rf"SG\.(?:{URL}{{20,}}\.{URL}{{30,}}|[\w.-]{{65,}}{URL})")),
    ("atlassian-token", _anywhere(r"ATATT3[\w=-]{100,}")),
    ("linear-key", _anywhere(rf"lin_api_{B62}{{40,}}")),
    ("notion-token", _anywhere(rf"ntn_\d{{11}}{B62}{{30,}}")),
    ("jwt", _anywhere(rf"eyJ{URL}{{8,}}=*\.(?:{URL}{{3,}}=*)?\.{URL}{{8,}}{DOTTED}")),
    ("private-key", _anywhere(_WHOLE_KEY)),
    ("private-key", _anywhere(_PART_OF_KEY)),
    ("private-key", _anywhere(_END_OF_KEY)),
    # A PEM key in base64, as Kubernetes keeps it. These are the encodings of its three usual first lines.
    (
        "private-key",
        _anywhere(rf"LS0tLS1CRUdJTiB(?:SU0EgUFJJVkFU|QUklWQVRFIEtF|FQyBQUklWQVRF){B64}{{40,}}=*"),
    ),
    ("private-key", _anywhere(r"AGE-SECRET-KEY-1[A-Za-z0-9]{58,}")),
)
KINDS = frozenset(kind for kind, _ in FORMATS) | {"aws-secret"}

# Most text holds no secret, and one pass is enough to show it.
_ANY = Pattern("|".join(pattern.source for _, pattern in FORMATS))
# A picture or a certificate contains any four letters sooner or later.
_ENCODED = Pattern(
    rf";base64,{B64}{{100,}}|BEGIN (?:CERTIFICATE|[A-Z ]*PUBLIC KEY(?: BLOCK)?)-----(?:\s|{_TEXT})+-----END"
)
_SHORT_PREFIXES = ("AIza", "AKIA", "ASIA", "ABIA", "ACCA", "ABSK", "dapi", "SK")
_DOCUMENTATION = re.compile(
    r"(?:EXAMPLE(?:KEY)?|[-_.][xX]{8,}|x{12}|X{12}|(?i:(?:[-_][a-z]{2,12}){2}[-_]here))=*$"
)
# Words after a prefix are the name of a branch, a variable or a region.
_WORDS = re.compile(r"[a-z]+(?:[-_.](?:[a-z]{1,14}|\d{1,4})){4,}|ASIA[A-Z]{17,}")
_AWS_SECRET = re.compile(rf"(?<![A-Za-z0-9+/]){B64}{{40}}(?![A-Za-z0-9+/=])")
_AWS_REACH = 200


def find_formats(text: str) -> Iterator[Span]:
    if not _ANY.occurs_in(text):
        return
    encoded = bytearray(len(text))
    for match in _ENCODED.matches(text):
        encoded[match.start() : match.end()] = b"\1" * (match.end() - match.start())
    for kind, pattern in FORMATS:
        for match in pattern.matches(text):
            start, end = match.span(1)
            secret = text[start:end]
            by_chance = secret.startswith(_SHORT_PREFIXES) and encoded[start] and encoded[end - 1]
            if by_chance or is_documentation(secret) or _WORDS.fullmatch(secret):
                continue
            yield Span(start, end, kind, Rank.FORMAT)
            if kind == "aws-key":
                yield from _aws_secrets(text, start, end)


def is_documentation(secret: str) -> bool:
    """Whether it is a vendor's published example, or a prefix followed by filler."""
    return _DOCUMENTATION.search(secret[-64:]) is not None


def _aws_secrets(text: str, start: int, end: int) -> Iterator[Span]:
    """The secret half of an AWS key has no prefix. It is known by standing near the id."""
    for match in _AWS_SECRET.finditer(text, max(start - _AWS_REACH, 0), end + _AWS_REACH):
        secret = match[0]
        if sum(map(str.isupper, secret)) > 5 < sum(map(str.islower, secret)) and not is_documentation(secret):
            yield Span(*match.span(), "aws-secret", Rank.FORMAT)
