"""A person's own machine: an empty home, no app on PATH, and commands run in this process."""

import json
import os

from typer.testing import CliRunner

from gateway.cli.main import application
from gateway.connect.apps import APPS
from gateway.connect.locations import Device
from gateway.domain.errors import GatewayError
from tests.support.programs import free_port

_MOVERS = ("XDG_", "CLAUDE_", "CODEX_", "CLINE_", "CONTINUE_", "GEMINI_", "APPDATA", "LOCALAPPDATA")


class Desk:
    def __init__(self, folder, monkeypatch):
        self.home, self.bin = folder / "person", folder / "bin"
        self.home.mkdir()
        self._monkeypatch = monkeypatch
        for name in [name for name in os.environ if name.startswith(_MOVERS)]:
            monkeypatch.delenv(name)
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(self.home))
        # These commands edit apps' configs, and must never reach those of whoever runs the tests.
        assert all(Device().config_file(app).is_relative_to(self.home) for app in APPS.values())
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"MEMORY_GATEWAY_{name.upper()}", str(value))

    def run(self, *arguments, input=None, code=0):
        """The result has `stdout`, `stderr`, and `error` for what `main` would print as one."""
        umask = os.umask(0o077)  # As `main` does.
        result = CliRunner().invoke(application(arguments[:1]), list(map(str, arguments)), input)
        os.umask(umask)
        if not isinstance(result.exception, GatewayError | SystemExit | None):
            raise result.exception
        result.error = str(result.exception)
        assert result.exit_code == code, (result.output, result.error)
        return result

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--json", code=code).stdout)
