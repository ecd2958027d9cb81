"""Tokens that are a prefix and a random body: those of known vendors, and any other of that build."""

import re
from collections.abc import Iterator

from gateway.safety import values
from gateway.safety.spans import Pattern, Rank, Span

# A vendor, the least length of the body, and the prefixes. A token with more structure is in `formats.py`.
_TABLE = """
    adobe 32 p8e-                    aikido 20 AIK_CI_ AIK_SECRET_     alibaba 17 LTAI
    apify 34 apify_api_              artifactory 58 AKCp cmVmd         asaas 20 $aact_
    atlassian 24 ATBB ATCTT3         bitbucket 32 BBDC-                brevo 64 xkeysib- xsmtpsib-
    buildkite 40 bkua_ bkaa_ bkaj_ bkar_ bkct_ bkpt_ bkpat_            canva 50 cnvca
    cerebras 40 csk-                 circleci 40 CCIPAT_ CCIPRJ_       clojars 60 CLOJARS_
    cloudflare 40 cfut_ cfat_ cfk_ v1.0-                               cloudsmith 36 csa_
    cockroach 60 CCDB1_              contentful 40 CFPAT-              datastax 20 AstraCS:
    defined 70 dnkey-                deno 36 ddp_ ddo_                 devcycle 8 dvc_server_
    docker 40 SWMTKN-1- SWMKEY-1-    doppler 40 dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.
    dropbox 100 sl.                  duffel 40 duffel_test_ duffel_live_
    dynatrace 80 dt0c01. dt0s01. dt0s16.                               easypost 50 EZAK EZTK
    elastic 60 essu_                 facebook 80 EAA                   figma 38 figd_ figu_
    firebase 100 :APA91b             firecrawl 32 fc-                  flutterwave 12 FLWSECK_TEST- FLWSECK-
    fly 40 fo1_ fm1a_ fm1r_ fm2_     frameio 60 fio-u-                 gitlab 20 GR1348941 glffct- glwt-
    google 40 1//0                   grafana 32 glsa_ glc_ eyJrIjoi    heroku 36 HRKU-
    honeycomb 56 hcaik_ hcxik_       hubspot 32 pat-na1- pat-na2- pat-eu1-
    infracost 32 ico-                intra42 64 s-s4t2ud- s-s4t2af-    ionic 42 ion_
    jina 50 jina_                    langfuse 36 sk-lf-                launchdarkly 36 sdk-
    lichess 16 lip_                  linear 32 lin_oauth_              llamacloud 44 llx-
    mailersend 30 mlsn.              mailgun 32 key-                   mapbox 60 sk.eyJ
    minimax 60 sk-api-               miro 30 eyJtaXJv                  mongodb 40 mdb_sa_sk_
    neon 60 napi_                    netlify 32 nfp_ nfc_ nfo_         newrelic 25 NRAK- NRII- NRAA- NRIQ-
    notion 40 secret_                nuget 43 oy2                      nylas 60 nyk_
    octopus 26 API-                  onesignal 100 os_v2_app_ os_v2_org_
    onfido 20 api_live. api_live_us. api_live_ca.                      openshift 43 sha256~
    paddle 40 pdl_live_apikey_ pdl_sdbx_apikey_                        pinterest 20 pina_
    planetscale 32 pscale_tkn_ pscale_pw_ pscale_oauth_                plaid 36 access-production- access-sandbox-
    polar 20 polar_at_ polar_oat_ polar_pat_                           posthog 40 phx_
    postman 50 PMAK-                 prefect 36 pnu_ pnb_              pulumi 40 pul-
    ramp 40 ramp_sec_                readme 60 rdme_                   render 24 rnd_
    resend 30 re_                    rootly 64 rootly_                 rubygems 48 rubygems_
    runpod 30 rpa_                   scalingo 48 tk-us-                sentry 60 sntrys_ sntryu_ sntrya_
    settlemint 16 sm_aat_ sm_pat_ sm_sat_                              shippo 40 shippo_live_ shippo_test_
    shopify 32 shpat_ shpca_ shppa_ shpss_                             slack 40 xoxc- xoxd- xoxo-
    sonar 40 squ_ sqp_ sqa_          sourcegraph 40 sgp_               square 22 sq0atp- sq0csp- EAAA
    tavily 28 tvly-                  tencent 32 AKID                   thunderstore 20 tss_
    together 40 tgp_v1_              typeform 40 tfp_                  upcloud 24 ucat_
    valtown 20 vtwn_                 wakatime 36 waka_                 wallet 58 xprv yprv zprv nsec1
    wandb 70 wandb_v1_               woocommerce 40 ck_ cs_            xendit 50 xnd_production_ xnd_development_
    yandex 35 AQVN y0_               zuplo 40 zpka_
"""
PREFIXES = {
    prefix: (f"{vendor}-token", int(least))
    for vendor, least, prefixes in re.findall(r"(\w+) (\d+)((?: \S+)+)", _TABLE)
    for prefix in prefixes.split()
}
KINDS = frozenset(kind for kind, _ in PREFIXES.values()) | {"api-key"}

_ANY_PREFIX = "|".join(map(re.escape, sorted(PREFIXES, key=len, reverse=True)))
_PREFIX = Pattern(f"({_ANY_PREFIX})[\\w+/.-]{{8}}")
# A dot or a colon belongs to the token only if much more of it follows.
_BODY = re.compile(r"[\w+/-]*+(?:[.:](?=[\w+/-]{12})[\w+/-]*+)*+=*+(?:(?<==)_[\w+/]++)?", re.ASCII)
_WORD_GOES_ON = re.compile(r"(?<!\\[nrt])(?<!\\u[0-9a-f]{4})(?<!%[0-9A-F]{2})(?<!\dm)(?<=[A-Za-z0-9+/_-])")
# These also start ids and names, so the body must be just what the vendor makes.
_EXACT = {
    "key-": "[0-9a-z]{32}",
    "fc-": "[0-9a-f]{32}",
    "sdk-": "[0-9a-f-]{36}",
    "ck_": "[0-9a-f]{40}",
    "cs_": "[0-9a-f]{40}",
    "re_": "[^_]{8}_[^_]{20,}",
    "API-": "[0-9A-Z]+",
    "v1.0-": "[0-9a-f]{24}-[0-9a-f]{100,}",
}

_PREFIXED = Pattern(r"[\w.-]*[_-][A-Za-z0-9]{20}[\w-]*")
_PARTS = re.compile(r"((?:(?:[a-z][a-z0-9]{1,15}|[A-Z][A-Z0-9]{1,11})[_.-]){1,4})([A-Za-z0-9]{20}[\w-]*)")
_SAYS_SECRET = re.compile(r"(?i)(?:^|[_.-])(?:s[ak]|[ar]k|pat|secret|(?:api)?key|token|tkn|api|live)[_.-]")
_SAYS_ID = re.compile(
    r"""(?xi) (?:^|[_.-]) (?:id|ids|uid|pk|pub|public|publishable|client|phc|sha\d*|md5|hash|commit|rev|build|cache
    |idempotency|task|risk|job|run|req|request|trace|span|msg|message|resp|chatcmpl|cmpl|call|toolu|srvtoolu|thread
    |asst|file|doc|img|image|user|usr|org|team|acct|account|cus|order|ord|invoice|inv|txn|tx|evt|event|cs|pi|ch|sub
    |price|dpl|prj|proj|project|batch|ftjob|tmp|temp|node|page|cursor|ref|chunk|nonce|session|verification) [_.-]"""
)
_FILE_ENDING = re.compile(r"\.[a-z]\w{0,4}\b")


def find_prefixed(text: str) -> Iterator[Span]:
    yield from _of_vendors(text)
    for match in _PREFIXED.matches(text):
        start, end = match.span()
        in_path = text[start - 1 : start] == "/" or _FILE_ENDING.match(text, end)
        if not in_path and _is_token(text[start : min(end, start + values.HEAD)]):
            yield Span(start, end, "api-key", Rank.GUESS)


def _of_vendors(text: str) -> Iterator[Span]:
    covered = 0
    for match in _PREFIX.matches(text):
        start, body_start = match.span(1)
        prefix = text[start:body_start]
        kind, least = PREFIXES[prefix]
        # A short prefix turns up by chance inside words and encoded data.
        if start < covered or (len(prefix) < 5 and _WORD_GOES_ON.match(text, start)):
            continue
        head = _body(text, body_start, body_start + 2 * values.HEAD)
        if len(head) < least or not re.fullmatch(_EXACT.get(prefix, ".*"), head):
            continue
        if values.has_random_part(head) and not values.is_stand_in(head):
            covered = body_start + len(_body(text, body_start, len(text)))
            yield Span(start, covered, kind, Rank.VENDOR)


def _body(text: str, start: int, limit: int) -> str:
    found = _BODY.match(text, start, limit)
    return found[0] if found else ""


def _is_token(candidate: str) -> bool:
    """Ids are built the same way. So the prefix must say "secret", or else the body be longer than theirs."""
    parts = _PARTS.fullmatch(candidate)
    if not parts or values.is_stand_in(candidate):
        return False
    prefix, body = parts.groups()
    if not values.has_random_part(body) or _SAYS_ID.search(prefix):
        return False
    if _SAYS_SECRET.search(prefix):
        # `api-` and a commit is the name of a build.
        return "_" in prefix or not values.is_identifier(body)
    return len(body) >= 30 and not values.is_identifier(body) and (body.lower() != body or "_" in prefix)
