"""Every locked dependency has a wheel for each platform that docs/platforms.md names."""

import os
import subprocess
from functools import partial

import pytest

from tests.support.gateway import ROOT
from tests.support.programs import need

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("CI"), reason="It asks the package index"),
]

_PYTHONS = ("3.11", "3.12", "3.13", "3.14")
_TARGETS = [
    *(("x86_64-manylinux_2_28", "", python) for python in _PYTHONS),
    *(("aarch64-manylinux_2_28", "", python) for python in _PYTHONS),
    *(("x86_64-pc-windows-msvc", "", python) for python in _PYTHONS),
    *(("x86_64-apple-darwin", "13.0", python) for python in _PYTHONS),
    *(("aarch64-apple-darwin", "14.0" if python == "3.14" else "13.0", python) for python in _PYTHONS),
]


def resolve(platform, macos, python):
    """The lock is a constraint, so the answer does not change as new versions are published."""
    command = [need("uv"), "pip", "compile", "pyproject.toml", "--extra", "code", "--extra", "postgres"]
    command += ["--constraints", "requirements/dev.txt", "--only-binary", ":all:"]
    command += ["--python-platform", platform, "--python-version", python]
    command += ["--quiet", "--no-header", "--no-annotate"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    run = partial(subprocess.run, cwd=ROOT, env=environment, capture_output=True, text=True)
    # Asking the index about a hundred packages takes seconds, and uv's cache has most of the answers.
    cached = run([*command, "--offline"])
    return run(command) if cached.returncode else cached


@pytest.mark.parametrize(("platform", "macos", "python"), _TARGETS)
def test_the_locked_versions_install_with_no_compiler(platform, macos, python):
    done = resolve(platform, macos, python)
    assert done.returncode == 0, done.stderr
    locked = {line.split(" ")[0] for line in (ROOT / "requirements/dev.txt").read_text().splitlines()}
    assert set(done.stdout.split()) <= locked
    keywords_only = (platform, python) == ("x86_64-apple-darwin", "3.14")
    assert ("onnxruntime==" in done.stdout) != keywords_only


def test_a_platform_with_no_wheels_is_noticed():
    assert "wheels" in resolve("x86_64-apple-darwin", "11.0", "3.11").stderr
