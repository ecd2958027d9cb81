"""`doctor`"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import typer

from gateway.cli.common import JsonOption, UserOption, print_json, say
from gateway.cli.config import current_settings
from gateway.cli.remote import UrlOption, read_url
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.monitoring.findings import Finding


def command(user: UserOption = None, url: UrlOption = None, as_json: JsonOption = False) -> None:
    """Check permissions, the store, the models, the replica, the public URL and hooks, and give remedies."""
    from rich.console import Console

    from gateway.monitoring.findings import CheckResult

    findings, checks = [], _findings(user, url)
    while True:
        with Console(stderr=True).status(
            "Checking. A large store or a model's first download takes a while."
        ):
            if not (finding := next(checks, None)):
                break
        findings.append(replace(finding, message=extras.runnable(finding.message)))
        if not as_json:
            say(f"{finding.result:9}{finding.check:17}{findings[-1].message}")
    passed = all(finding.result is not CheckResult.FAILED for finding in findings)
    if as_json:
        print_json({"ok": passed, "checks": [asdict(finding) for finding in findings]})
    raise typer.Exit(0 if passed else 1)


def _findings(user: str | None, url: str | None) -> Iterator["Finding"]:
    from gateway.app import open_services
    from gateway.connect.remote import SecretUrl
    from gateway.monitoring.doctor import checkup
    from gateway.monitoring.hooks import check_hooks
    from gateway.monitoring.probe import probe

    settings = current_settings()
    if url:
        secret = SecretUrl.parse(read_url(url))
        yield from probe(secret.base, lambda: nullcontext(secret.token), oauth=None)
    else:
        yield from checkup(settings, user, open_services)
    yield from check_hooks(settings.home)
