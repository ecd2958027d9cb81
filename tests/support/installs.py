"""The product as a user installs it: a wheel and the base lock, in an environment of its own."""

import os
import subprocess
import sys

import pytest

from tests.support.gateway import ROOT, Gateway
from tests.support.programs import need

INSTALLS = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not os.environ.get("CI"), reason="It downloads every dependency again"),
]


class Installed(Gateway):
    @property
    def environment(self):
        return super().environment | {"PYTHONPATH": ""}


def install(source, folder, lock="base.txt"):
    """Returns the command."""
    uv = need("uv")
    pip = [uv, "pip", "install", "--quiet", "--python", folder / "venv"]
    subprocess.run([uv, "build", "--quiet", "--out-dir", folder, source], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder / "venv"], check=True)
    subprocess.run([*pip, "--require-hashes", "-r", source / "requirements" / lock], check=True)
    subprocess.run([*pip, "--no-deps", *folder.glob("*.whl")], check=True)
    return [str(folder / "venv" / "bin" / "memory-gateway")]


def checked_out(commit, folder):
    folder.mkdir()
    tree = subprocess.run([need("git"), "-C", ROOT, "archive", commit], check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=tree.stdout, check=True)
    return folder
