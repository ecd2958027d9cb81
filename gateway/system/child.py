"""A supervised child process: restarted when it ends, and never orphaned, even by kill -9."""

import logging
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

log = logging.getLogger(__name__)

_TETHER = Path(__file__).with_name("tether.py")
_KERNEL_KILLS_ORPHANS = sys.platform == "linux"
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 30.0


def find_program(name: str, configured: str | Path | None = None) -> Path | None:
    """The configured program if there is one; otherwise the one beside Python, or on PATH."""
    if configured:
        found = shutil.which(Path(configured).expanduser())
    else:
        found = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    return Path(found).absolute() if found else None


class Child:
    """Runs `command` from `start` until `stop`. `on_line` gets its output, on the supervising thread."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        on_line: Callable[[str], None] = lambda line: None,
        restart: bool = True,
    ) -> None:
        self._command = [str(part) for part in command]
        self._name = Path(command[0]).name
        self._env = env
        self._on_line = on_line
        self._restart = restart
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._process: subprocess.Popen[str] | None = None
        # Linux ties a child to the thread that made it, so one thread both starts and outlasts it.
        self._thread = threading.Thread(target=self._supervise, name=self._name, daemon=True)
        self.exit_code: int | None = None

    @property
    def pid(self) -> int | None:
        process = self._process
        return process.pid if process and process.returncode is None else None

    @property
    def supervised(self) -> bool:
        """False once the program has ended and will not be started again."""
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the program ended for good within the time."""
        self._thread.join(timeout)
        return not self.supervised

    def stop(self, grace: float = 5.0) -> None:
        """Ask the program to end, and kill it after `grace` seconds. With no grace it is only killed."""
        with self._lock:
            self._stopping.set()
            process = self._process
        if process is None:
            return
        if os.name == "nt":  # There, terminate() kills the watcher outright, which would orphan the program.
            grace = 0
        if grace:
            process.terminate()
        if not self.wait(grace):
            self._kill(process)
            self.wait(5)

    def _kill(self, process: subprocess.Popen[str]) -> None:
        if _KERNEL_KILLS_ORPHANS:
            process.kill()
        elif process.stdin:
            # Killing the watcher would orphan the program. This makes the watcher kill it.
            process.stdin.close()

    def _supervise(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            began = time.monotonic()
            try:
                self._run_once()
            except OSError as error:
                log.error("Cannot start %s: %s.", self._name, error.strerror)
            if self._stopping.is_set() or not self._restart:
                return
            if time.monotonic() - began > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            log.warning("%s ended with code %s; starting it again.", self._name, self.exit_code)
            if self._stopping.wait(pause):
                return
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _run_once(self) -> None:
        with self._lock:
            if self._stopping.is_set():
                return
            process = self._process = self._spawn()
        with process:
            for line in process.stdout or ():
                self._report(line.rstrip())
            self.exit_code = process.wait()

    def _report(self, line: str) -> None:
        try:
            self._on_line(line)
        except Exception:
            # A child whose output nobody reads would block.
            log.exception("Could not handle a line from %s.", self._name)

    def _spawn(self) -> subprocess.Popen[str]:
        way = "become" if _KERNEL_KILLS_ORPHANS else "watch"
        return subprocess.Popen(
            [sys.executable, "-I", "-S", _TETHER, way, str(os.getpid()), *self._command],
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            # Ctrl-C goes to the terminal's whole group, but the parent needs its child while it shuts down.
            start_new_session=True,
        )
