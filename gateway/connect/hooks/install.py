"""Installs an app's hooks together with the profile that they read, or takes both away."""

from dataclasses import replace
from pathlib import Path

from gateway.connect.hooks.dialects import DIALECTS
from gateway.connect.hooks.profiles import HookProfile, ProfileFolder
from gateway.connect.hooks.registration import hook_command, with_hooks, without_hooks
from gateway.connect.locations import Device
from gateway.connect.remote import SecretUrl
from gateway.connect.setup import AppConfig, AppFile
from gateway.settings import Settings
from gateway.system.home import Home


class AppHooks:
    """Edits the text of `file`, which the caller saves: Gemini CLI keeps its hooks beside its servers."""

    def __init__(self, config: AppConfig, settings: Settings, project: Path | None) -> None:
        self._app, self._settings = config.app, settings
        self.dialect = DIALECTS[self._app.name]
        self.folder = ProfileFolder.of(settings.home, self._app.name, project)
        path = (project / self.dialect.in_project if project else Device().hooks_file(self._app)).absolute()
        self.file = config if path == config.path else AppFile(self._app, path)
        self._with_hooks(history=True)  # A file that cannot be edited is refused before anything is made.

    def install(self, url: SecretUrl, *, local: bool, history: bool) -> None:
        self.file.text = self._with_hooks(history=history)
        Home(self._settings.home).create()
        self.folder.write(
            HookProfile(
                app=self._app.name,
                base=url.base,
                token=url.token,
                file=str(self.file.path),
                local=local,
                history=history,
                redact=dict(self._settings.redact),
            )
        )

    def uninstall(self) -> None:
        self.file.text = self.file.edited(without_hooks)
        self.folder.delete()

    def _with_hooks(self, *, history: bool) -> str:
        command = hook_command(self.folder)
        return self.file.edited(lambda text: with_hooks(self.dialect, text, command, history=history))


def refresh_credential(folder: ProfileFolder, url: SecretUrl, *, local: bool) -> None:
    """Keep installed hooks working after `connect` has moved the app to a new token or address."""
    if profile := folder.read():
        folder.write(replace(profile, base=url.base, token=url.token, local=local))
