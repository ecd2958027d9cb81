import os
import queue
import signal
import subprocess
import sys

import psutil
import pytest

from gateway.system import child
from gateway.system.child import Child, find_program

SLEEPER = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
STUBBORN = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); " + SLEEPER


@pytest.fixture(params=[True, False] if sys.platform == "linux" else [False], ids=lambda k: f"kernel={k}")
def kernel(request, monkeypatch):
    monkeypatch.setattr(child, "_KERNEL_KILLS_ORPHANS", request.param)
    return request.param


def started(script, **options):
    lines = queue.Queue()
    program = Child([sys.executable, "-S", "-c", script], on_line=lines.put, **options)
    program.start()
    return program, lines


def ended(pid):
    try:
        psutil.Process(pid).wait(0.05)
    except psutil.TimeoutExpired:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass
    return True


def test_a_killed_child_is_started_again(kernel):
    program, lines = started(SLEEPER)
    first = int(lines.get(timeout=30))
    os.kill(first, signal.SIGKILL)
    second = int(lines.get(timeout=30))
    program.stop()
    assert second != first
    assert ended(second)


def test_a_child_that_ignores_the_request_to_stop_is_killed(kernel):
    program, lines = started(STUBBORN)
    pid = int(lines.get(timeout=30))
    program.stop(grace=0.05)
    assert ended(pid)
    assert not program.supervised


def test_a_child_dies_with_a_parent_killed_by_signal_9(kernel):
    script = (
        f"from gateway.system import child; child._KERNEL_KILLS_ORPHANS = {kernel}\n"
        f"c = child.Child([{sys.executable!r}, '-c', {STUBBORN!r}], on_line=print); c.start(); c.wait()"
    )
    with subprocess.Popen([sys.executable, "-u", "-c", script], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    assert any(ended(pid) for _ in range(400))


def test_a_program_that_runs_once_gives_its_exit_code(kernel):
    program, _ = started("raise SystemExit(3)", restart=False)
    assert program.wait(30)
    assert program.exit_code == 3


def test_a_missing_program_is_reported_in_one_line(tmp_path):
    lines = []
    program = Child([tmp_path / "absent"], on_line=lines.append, restart=False)
    program.start()
    program.wait(30)
    assert lines == [f"Cannot run {tmp_path / 'absent'}: No such file or directory."]


def test_a_program_is_found_by_setting_then_beside_python_then_on_the_path(tmp_path, monkeypatch):
    places = {name: tmp_path / name / "tool" for name in ("setting", "python", "path")}
    for place in places.values():
        place.parent.mkdir()
        place.touch(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python" / "python"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    assert find_program("tool", places["setting"]) == places["setting"]
    assert find_program("tool", tmp_path / "mistyped") is None
    assert find_program("tool") == places["python"]
    places["python"].unlink()
    assert find_program("tool") == places["path"]
