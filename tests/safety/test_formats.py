import base64
import random
import re
import textwrap

import pytest

from gateway.safety.cleaning import Cleaner
from gateway.safety.formats import KINDS
from tests.support.redaction_cases import make

SHAPES = {
    "gateway-token": "mgw_<url43>",
    "openai-key": "sk-proj-<url58>T3BlbkFJ<url58> sk-svcacct-<url74>T3BlbkFJ<url74>"
    " sk-admin-<url58>T3BlbkFJ<url58> sk-<b6220>T3BlbkFJ<b6220> sk-proj-<b6248>",
    "anthropic-key": "sk-ant-api03-<url93>AA sk-ant-admin01-<url93>AA sk-ant-oat01-<url95>"
    " sk-ant-ort01-<url95>",
    "openrouter-key": "sk-or-v1-<hex64>",
    "api-key": "sk-<hex32> sk-<b6248>",
    "google-key": "AIza<url35> AQ.Ab8RN6<url44>",
    "google-oauth": "ya29.<url160> ya29.c.<url90> GOCSPX-<url28>",
    "huggingface-token": "hf_<b6234> api_org_<b6234>",
    "groq-key": "gsk_<b6252>",
    "xai-key": "xai-<url70> xai-<url120>",
    "perplexity-key": "pplx-<b6248>",
    "replicate-token": "r8_<b6237>",
    "nvidia-key": "nvapi-<url60> nvapi-<url70>",
    "langsmith-key": "lsv2_pt_<hex32>_<hex10> lsv2_sk_<hex32>_<hex10>",
    "pinecone-key": "pcsk_<b625>_<b6263> pcsk_<b626>_<b6263>",
    "github-token": "ghp_<b6236> gho_<b6236> ghu_<b6236> ghr_<b6276> ghs_<b6236> github_pat_<b6222>_<b6259>"
    " ghs_<num7>_eyJ<url33>.eyJ<url380>.<url86>",
    "gitlab-token": "glpat-<url20> gldt-<url20> glrt-<url20> glpat-<url60>.01.<b629>",
    "npm-token": "npm_<b6236>",
    "pypi-token": "pypi-AgEIcHlwaS5vcmc<url150>",
    "docker-token": "dckr_pat_<url27> dckr_oat_<url32>",
    "aws-key": "AKIA<b3216> ASIA<b3216> ABIA<b3216> ACCA<b3216>",
    "aws-bedrock-key": "ABSK<b64109>= ABSK<b64269> bedrock-api-key-<b64900>==",
    "entra-secret": "<b623>8Q~<url15>.<url6>~<b628> <b623>7Q~<url34>",
    "digitalocean-token": "dop_v1_<hex64>",
    "vercel-token": "vcp_<url56> vck_<url56> vca_<url56> vcr_<url56> vci_<url56>",
    "supabase-key": "sb_secret_<url31> sbp_<low40>",
    "databricks-token": "dapi<hex32> dapi<hex32>-2",
    "tailscale-key": "tskey-auth-<b6212>-<b6232> tskey-client-<b6217>-<b6233>",
    "vault-token": "hvs.<url90> hvs.<url120>",
    "1password-token": "ops_eyJ<b64250> ops_eyJ<b64700>== A3-<b326>-<b326>-<b325>-<b325>-<b325>-<b325>",
    "slack-token": "xoxb-<num12>-<num13>-<b6224> xoxp-<num11>-<num11>-<num12>-<hex32> xoxe-1-<b62146>"
    " xapp-1-A<b3210>-<num13>-<hex64>",
    "slack-webhook": "hooks.slack.com/services/T<b328>/B<b3210>/<b6224>",
    "discord-webhook": "discord.com/api/webhooks/<num18>/<url68>",
    "discord-token": "MT<b6224>.<url6>.<url38>",
    "teams-webhook": "webhook.office.com/webhookb2/<hex32>@<hex32>/IncomingWebhook/<hex32>/<hex32>",
    "airtable-token": "pat<b6214>.<hex64>",
    "mailchimp-key": "<hex32>-us14",
    "twilio-key": "SK<hex32>",
    "terraform-token": "<b6214>.atlasv1.<url67>",
    "harness-token": "pat.<url22>.<hex24>.<b6220>",
    "salesforce-token": "00D<b6212>!<b6296>",
    "recovery-code": "-".join(["<num6>"] * 8),
    "telegram-token": "<num10>:AA<url33>",
    "stripe-key": "sk_live_<b6210> sk_test_<b6224> rk_live_<b6299> whsec_<b6232>",
    "sendgrid-key": "SG.<url22>.<url43>",
    "atlassian-token": "ATATT3<url177>=<b328>",
    "linear-key": "lin_api_<b6240>",
    "notion-token": "ntn_<num11><b6235>",
    "jwt": "eyJ<url33>.eyJ<url120>.<url43> eyJ<url50>.<url300>.<url16>.<url90>.<url22>",
    "private-key": "AGE-SECRET-KEY-1<age58> LS0tLS1CRUdJTiBSU0EgUFJJVkFU<b64900>==",
}
CASES = [(kind, shape) for kind, shapes in SHAPES.items() for shape in shapes.split()]
SURROUNDINGS = [
    "{}",
    "Deploy with {}.",
    "export VALUE='{}' && run",
    '{{"value": "{}", "n": 1}}',
    '"first line\\n{}\\nlast line"',
    "请使用{}登录",
    "see (`{}`), then [{}]",
    "https://example.com/hook?x={}&y=1",
    "https://example.com/login?next=%2F%3Fx%3D{}",
    "\x1b[31m{}\x1b[0m",
    '"\\u5bc6{}\\u94a5"',
    '"\\x1b[32m{}"',
]

cleaner = Cleaner({})


def armoured(label, size=900, headers=""):
    body = textwrap.fill(base64.b64encode(random.Random(label).randbytes(size)).decode(), 64)
    return f"-----BEGIN {label}-----\n{headers}{body}\n-----END {label}-----"


def test_every_kind_is_tested():
    assert KINDS - set(SHAPES) == {"aws-secret", "azure-key"}


@pytest.mark.parametrize(("kind", "shape"), CASES)
def test_a_format_is_replaced_whole_wherever_it_stands(kind, shape):
    for seed, around in enumerate(SURROUNDINGS):
        secret, marker = make(shape, seed), f"[REDACTED:{kind}]"
        expected = re.sub(r"\x1b\[\d+m", "", around.format(marker, marker))
        assert cleaner.clean(around.format(secret, secret)) == expected


@pytest.mark.parametrize(("kind", "shape"), CASES)
def test_an_invisible_character_does_not_hide_a_format(kind, shape):
    secret = make(shape)
    for hidden in "\u200b\u200d\u2060\xad\ufe0f\U000e0041\u202e\x00\u180b\U0001bca0\U000e0200":
        assert cleaner.clean(hidden.join(textwrap.wrap(secret, 3))) == f"[REDACTED:{kind}]"


@pytest.mark.parametrize("shape", ["ghp_<b6290>", "hf_<b6260>", "AIza<url70>", "npm_<b6250>", "mgw_<url80>"])
def test_a_longer_token_leaves_no_tail(shape):
    assert re.fullmatch(r"\[REDACTED:[a-z-]+\]", cleaner.clean(make(shape)))


@pytest.mark.parametrize("shape", ["AIza<url35>", "glpat-<b6220>", "mgw_<b6243>"])
def test_a_token_is_no_placeholder_for_ending_in_here(shape):
    assert re.fullmatch(r"\[REDACTED:[a-z-]+\]", cleaner.clean(make(shape) + "-here"))


@pytest.mark.parametrize(("slash", "plus"), [("\\/", "+"), ("%2F", "%2B")])
@pytest.mark.parametrize(
    "secret",
    [
        make("ABSK<b6240>/<b6240>+<b6240>"),
        make("ops_eyJ<b6290>/<b6290>+<b6290>"),
        make("hooks.slack.com/services/T<b328>/B<b3210>/<b6224>"),
        armoured("RSA PRIVATE KEY"),
    ],
    ids=lambda secret: secret[:7],
)
def test_escapes_do_not_split_a_secret(secret, slash, plus):
    assert re.fullmatch(r"\[REDACTED:[\w-]+\]", cleaner.clean(secret.replace("/", slash).replace("+", plus)))


def test_the_gateways_own_url_loses_its_token():
    url = "https://memory.example.com/mcp/"
    assert cleaner.clean(url + make("mgw_<url43>")) == url + "[REDACTED:gateway-token]"


def test_an_azure_connection_string_loses_only_its_key():
    line = "AccountName=heron;AccountKey={};EndpointSuffix=core.windows.net"
    assert cleaner.clean(line.format(make("<b6486>=="))) == line.format("[REDACTED:azure-key]")


@pytest.mark.parametrize("line", ["{},{}", "id {} and its pair {}", "{}\n{}", "{}:{}"])
def test_an_aws_secret_is_known_by_the_id_beside_it(line):
    cleaned = cleaner.clean(line.format(make("AKIA<b3216>"), make("<b6440>")))
    assert cleaned == line.format("[REDACTED:aws-key]", "[REDACTED:aws-secret]")


@pytest.mark.parametrize(
    "key",
    [
        armoured("RSA PRIVATE KEY"),
        armoured("PRIVATE KEY", 48),
        armoured("OPENSSH PRIVATE KEY", 401),
        armoured("EC PRIVATE KEY", 121, "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B2C3D\n\n"),
        armoured("PGP PRIVATE KEY BLOCK", 700, "Version: GnuPG v2\nComment: work laptop\n\n"),
    ],
    ids=lambda key: key[11:22],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    ", "\n> ", "\n# ", " ", '\\n" +\n  "'])
def test_a_private_key_goes_through_its_footer(key, line_end):
    cleaned = cleaner.clean(f"Before: {key.replace(chr(10), line_end)} and after.")
    assert cleaned == "Before: [REDACTED:private-key] and after."


@pytest.mark.parametrize("length", [100, 170, 300])
def test_a_key_that_was_cut_off_loses_its_lines_and_keeps_the_prose(length):
    cleaned = cleaner.clean(armoured("RSA PRIVATE KEY")[:length] + "\nThat is all I have.")
    assert cleaned == "[REDACTED:private-key]\nThat is all I have."


def test_a_key_that_lost_its_header_is_known_by_its_footer():
    tail = armoured("RSA PRIVATE KEY").split("\n", 3)[3]
    assert cleaner.clean(f"The rest:\n{tail}") == "The rest:\n[REDACTED:private-key]"


def test_a_putty_key_loses_its_private_lines():
    text = make("Private-Lines: 2\n<b6464>\n<b6423>=\nPrivate-MAC: 1")
    assert cleaner.clean(text) == "[REDACTED:private-key]\nPrivate-MAC: 1"


@pytest.mark.parametrize(
    "text",
    [
        armoured("CERTIFICATE"),
        armoured("PUBLIC KEY"),
        armoured("PGP PUBLIC KEY BLOCK"),
        "The file starts with -----BEGIN RSA PRIVATE KEY----- and must stay out of git.",
        "It runs from -----BEGIN PRIVATE KEY----- through everything to -----END PRIVATE KEY-----.",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        *map(
            make,
            [
                "commit <hex7>, <hex40> and <hex64>",
                "image@sha256:<hex64>",
                '"integrity": "sha512-<b6486>=="',
                "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5<b6448> me@laptop",
                "STRIPE_KEY=pk_live_<b6224>",
                "data:image/png;base64,<b64300>/AIza<b6240>+AKIA<b3216>/ABSK<b64300>",
                "A random string such as <b6264> is not a secret by itself.",
                "task-<b6240> risk-<hex32> disk_live_<b6212>",
            ],
        ),
        "AKIA" + "IOSFODNN7EXAMPLE",
        "aws_secret_access_key = " + "wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
        "ghp_" + "x" * 36,
        "sk-ant-api03-" + "X" * 40,
        "sk-proj-your-openai-api-key-goes-here",
        "task-proj-migrate-the-billing-service-to-the-new-queue",
        "sk-admin-panel-redesign-for-the-2026-launch",
        "npm_config_registry, npm_package_version and hf_hub_download",
        "Tokens start with ghp_, sk-ant- or mgw_.",
        "ASIAPACIFICHEADQUARTERS",
        "test_ghs_tokens_are_redacted_when_they_are_long_enough_to_be_real",
    ],
    ids=lambda text: text[:30],
)
def test_a_look_alike_survives(text):
    assert cleaner.clean(text) == text
