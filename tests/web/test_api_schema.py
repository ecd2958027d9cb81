"""Schemathesis makes requests from the OpenAPI document, valid and not, and holds each reply to it."""

import subprocess
import sys

import pytest

from tests.support.gateway import Gateway

# The checks that it must accept all that fits the schema, and refuse all else, are left out on purpose:
# a string can be a bad date or scope, and the gateway forgives `"5"` for 5.
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
    "unsupported_method",
)


@pytest.mark.slow
def test_every_reply_is_as_the_document_says(home, tmp_path):
    with Gateway(home, rate_limit=0) as gateway:
        token = gateway.add_client("fuzzer", "--tools", "memory,learning,code,history")["token"]
        gateway.call(token, "remember", content="Tea is at four.", tags=["home"], metadata={"cups": 2})
        options = {
            "header": f"Authorization: Bearer {token}",
            "checks": ",".join(CHECKS),
            "phases": "fuzzing,stateful",
            "max-examples": 10,
            "suppress-health-check": "all",
        }
        command = [
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            f"{gateway.url}/api/openapi.json",
            "--generation-deterministic",
        ]
        command += [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
