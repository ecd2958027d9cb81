"""Where each app keeps its config on Linux, macOS and Windows."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gateway.connect.apps import APPS, App
from gateway.connect.hooks.dialects import DIALECTS
from gateway.domain.errors import Invalid

_PROGRAMS = {
    "claude-code": "claude",
    "cursor": "cursor",
    "vscode": "code",
    "gemini": "gemini",
    "codex": "codex",
    "cline": "cline",
    "continue": "cn",
    "opencode": "opencode",
    "antigravity": "agy",
    "windsurf": "windsurf",
    "zed": "zed",
    "lm-studio": "lms",
}
_IN_PROJECT = {
    "claude-code": ".mcp.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".vscode/mcp.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/config.toml",
    "continue": ".continue/mcpServers/memory-gateway.yaml",
    "opencode": "opencode.json",
    "antigravity": ".agents/mcp_config.json",
    "zed": ".zed/settings.json",
}
_CLINE_FILE = "settings/cline_mcp_settings.json"


@dataclass(frozen=True)
class Device:
    platform: str = sys.platform
    home: Path = field(default_factory=Path.home)
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)

    def config_file(self, app: App) -> Path:
        """Of the places that the app's versions read, the first in use, or else the newest version's."""
        places = self._places(app.name)
        in_use = [path for path in places if path.exists()] or [p for p in places if p.parent.is_dir()]
        return (in_use or places)[0]

    def hooks_file(self, app: App) -> Path:
        if app.name == "claude-code":
            return self._folder("CLAUDE_CONFIG_DIR", ".claude") / DIALECTS[app.name].file
        return self.config_file(app).with_name(DIALECTS[app.name].file)

    def installed(self) -> list[App]:
        return [app for app in APPS.values() if self._has(app)]

    def _has(self, app: App) -> bool:
        file, program = self.config_file(app), _PROGRAMS.get(app.name)
        folder = file.parent.parent if file.parent.name == "mcpServers" else file.parent
        if file.exists() or (folder != self.home and folder.is_dir()):
            return True
        return bool(program and shutil.which(program, path=self.environment.get("PATH", "")))

    def _places(self, name: str) -> list[Path]:
        match name:
            case "claude-code":
                return [self._folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"]
            case "claude-desktop":
                return [folder / "Claude/claude_desktop_config.json" for folder in self._claude_folders()]
            case "cursor":
                return [self.home / ".cursor/mcp.json"]
            case "vscode":
                return [self._app_data() / build / "User/mcp.json" for build in ("Code", "Code - Insiders")]
            case "gemini":
                return [self._folder("GEMINI_CLI_HOME", "") / ".gemini/settings.json"]
            case "codex":
                return [self._folder("CODEX_HOME", ".codex") / "config.toml"]
            case "cline":
                shared = self._folder("CLINE_DATA_DIR", self._folder("CLINE_DIR", ".cline") / "data")
                extension = self._app_data() / "Code/User/globalStorage/saoudrizwan.claude-dev"
                return [shared / _CLINE_FILE, extension / _CLINE_FILE]
            case "continue":
                folder = self._folder("CONTINUE_GLOBAL_DIR", ".continue")
                # A new config.yaml would take the place of an older config.json, and of the models in it.
                older = (folder / "config.json").exists() and not (folder / "config.yaml").exists()
                return [folder / ("mcpServers/memory-gateway.json" if older else "config.yaml")]
            case "antigravity":
                return [self.home / ".gemini" / at / "mcp_config.json" for at in ("config", "antigravity")]
            case "windsurf":
                places = [self.home / ".codeium/windsurf", self._dot_config() / "devin"]
                # The app was renamed Devin Desktop, which leaves the old folder behind.
                return [at / "mcp_config.json" for at in (places[::-1] if places[1].is_dir() else places)]
            case "zed":
                return [self._dot_config() / ("Zed" if self.platform == "win32" else "zed") / "settings.json"]
            case "lm-studio":
                return [self.home / at / "mcp.json" for at in (".lmstudio", ".cache/lm-studio")]
            case _:
                folder = self._folder("XDG_CONFIG_HOME", ".config") / "opencode"
                return [folder / "opencode.json", folder / "opencode.jsonc"]

    def _claude_folders(self) -> list[Path]:
        """The packaged Windows app reads a private copy of AppData, and ignores the usual one."""
        if self.platform != "win32":
            return [self._app_data()]
        packages = self._folder("LOCALAPPDATA", "AppData/Local") / "Packages"
        private = [package / "LocalCache/Roaming" for package in sorted(packages.glob("Claude_*"))]
        return private or [self._app_data()]

    def _dot_config(self) -> Path:
        """As `_app_data`, for apps that use ~/.config on macOS too."""
        return self.home / ".config" if self.platform == "darwin" else self._app_data()

    def _app_data(self) -> Path:
        if self.platform == "win32":
            return self._folder("APPDATA", "AppData/Roaming")
        if self.platform == "darwin":
            return self.home / "Library/Application Support"
        return self._folder("XDG_CONFIG_HOME", ".config")

    def _folder(self, variable: str, default: str | Path) -> Path:
        return self.home / (self.environment.get(variable) or default)


def project_file(app: App, folder: Path) -> Path:
    if app.name not in _IN_PROJECT:
        raise Invalid(f"{app.title} has no config for a single project. Leave out --project.")
    file = folder / _IN_PROJECT[app.name]
    commented = file.with_suffix(".jsonc")
    return commented if app.name == "opencode" and commented.exists() else file


def repository_of(file: Path) -> Path | None:
    """The repository that a commit could take the file into. A link is followed, as dotfiles often are."""
    return next((folder for folder in file.resolve().parents if (folder / ".git").exists()), None)
