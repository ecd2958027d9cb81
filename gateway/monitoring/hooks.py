"""The checks that `doctor` makes of this device's hooks, which fail in silence by design."""

import shlex
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gateway.connect.apps import Syntax
from gateway.connect.configs import ConfigFile
from gateway.connect.entries import Unreadable, parse
from gateway.connect.hooks import upload
from gateway.connect.hooks.dialects import DIALECTS
from gateway.connect.hooks.profiles import HookProfile, ProfileFolder
from gateway.connect.hooks.registration import registered_commands
from gateway.connect.locations import Device
from gateway.connect.remote import Remote, SecretUrl
from gateway.domain.errors import Denied, GatewayError, Invalid, Unavailable
from gateway.monitoring.findings import CheckResult, Concern, Finding, examine


def check_hooks(home: Path) -> Iterator[Finding]:
    for folder in ProfileFolder.every(home):
        yield examine("hooks", partial(_profile, folder))
    yield from _orphans()


def _profile(folder: ProfileFolder) -> str:
    if not (profile := folder.read()):
        raise Unavailable(f"{folder.path} is damaged. Run `memory-gateway connect APP --hooks` again.")
    again = f"Run `memory-gateway connect {profile.app} --hooks{' --history' * profile.history}` again."
    try:
        _registered(profile)
        with Remote(SecretUrl(profile.base, profile.token).reveal()) as remote:
            remote.api("POST", "/api/hook", json={})
            if profile.history:
                remote.api("POST", "/api/conversations", json={"dry_run": True})
    except (Denied, Invalid, Unreadable) as error:
        raise Unavailable(f"{profile.app}: {str(error).rstrip('.')}. {again}") from None
    except Unavailable as error:
        raise Concern(f"{profile.app} gets no briefing for now. {error}") from None
    if problem := next(iter(upload.problems(folder)), None):
        raise Concern(f"{profile.app}: a conversation was not saved. {problem}")
    saved = f", and its conversations are saved ({len(upload.due(folder))} waiting)" * profile.history
    return f"{profile.app} is briefed{saved}."


def _registered(profile: HookProfile) -> None:
    text = ConfigFile(Path(profile.file)).text
    commands = registered_commands(text)
    if missing := set(DIALECTS[profile.app].hooked(profile.history).values()) - commands.keys():
        raise Invalid(f"{profile.file} has lost the hook for {', '.join(sorted(missing))}")
    for command in commands.values():
        if not shutil.which(program := shlex.split(command)[0]):
            raise Invalid(f"Its hooks run {program}, which is gone")
    if parse(Syntax.JSON, text).get("disableAllHooks") is True:
        raise Concern(f"{profile.file} turns every hook off. Remove its disableAllHooks.")


def _orphans() -> Iterator[Finding]:
    """Hooks whose profile is gone, as after the home folder was deleted."""
    device = Device()
    for app in (app for app in device.installed() if app.name in DIALECTS):
        try:
            commands = registered_commands(ConfigFile(device.hooks_file(app)).text).values()
            homes = {Path(shlex.split(command)[-1]) for command in commands}
        except (GatewayError, Unreadable, ValueError):
            continue
        if not all(ProfileFolder(home, app.name).read() for home in homes):
            remedy = f"Run `memory-gateway connect {app.name}` with --hooks or --remove."
            yield Finding("hooks", CheckResult.FAILED, f"{app.name}'s hooks have no credential. {remedy}")
