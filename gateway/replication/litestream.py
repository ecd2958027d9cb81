"""The Litestream program: finding it, running it, and restoring with it."""

import json
import logging
import os
import re
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.domain.errors import Unavailable
from gateway.domain.times import format_time
from gateway.replication import control
from gateway.replication.state import ReplicaFiles
from gateway.settings import Settings
from gateway.system.child import Child, find_program

log = logging.getLogger(__name__)

MINIMUM = (0, 5, 17)
_HOW_TO_INSTALL = (
    f"Install {'.'.join(map(str, MINIMUM))} or newer from https://litestream.io/install/,"
    " and put it on PATH or in MEMORY_GATEWAY_LITESTREAM_PATH."
)
_LONGEST_SOCKET_PATH = 100
_START_SECONDS = 30
_CHECK_SECONDS = 5
_WAL_HEADER = struct.Struct(">16x8s")  # The salt.
_LTX_HEADER = struct.Struct(">48xqq8s")  # Its offset and size in the WAL, and the salt.


def find_litestream(settings: Settings) -> Path:
    if not hasattr(socket, "AF_UNIX"):
        raise Unavailable(
            "Replication needs Unix sockets. Run the gateway in WSL or Docker, or use `backup`."
        )
    program = find_program("litestream", settings.litestream_path)
    if program is None:
        where = f"at {settings.litestream_path}" if settings.litestream_path else "beside Python or on PATH"
        raise Unavailable(
            f"Replication needs the Litestream program, which is not {where}. {_HOW_TO_INSTALL}"
        )
    _check_version(program)
    return program


@cache
def _check_version(program: Path) -> None:
    try:
        output = subprocess.run([program, "version"], capture_output=True, timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        output = b""
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", output)
    if not found:
        raise Unavailable(f"{program} does not say which Litestream version it is. {_HOW_TO_INSTALL}")
    if tuple(map(int, found.groups())) < MINIMUM:
        raise Unavailable(
            f"{program} is Litestream {found[0].decode()}, which can lose data. {_HOW_TO_INSTALL}"
        )


def can_resume(files: ReplicaFiles) -> bool:
    """Whether the WAL is still the one that Litestream last read.

    A checkpoint starts a new WAL with a new salt. If that happened while Litestream was away, it may skip
    what the old one held and report success. Any doubt, such as a new file format, counts as no.
    """
    try:
        last = files.staged()[-1]
        # SQLite keeps no lock on the WAL file, so opening it here drops none.
        with last.open("rb") as ltx, files.wal.open("rb") as wal:
            offset, size, salt = _LTX_HEADER.unpack(ltx.read(_LTX_HEADER.size))
            same = _WAL_HEADER.unpack(wal.read(_WAL_HEADER.size)) == (salt,)
            return same and offset + size <= wal.seek(0, os.SEEK_END)
    except (OSError, IndexError, struct.error):
        return False


class Litestream:
    """One run of `litestream replicate`."""

    def __init__(self, settings: Settings, replica: dict[str, object]) -> None:
        program, files = find_litestream(settings), ReplicaFiles(settings.home)
        self._store = files.store
        self._stopping = threading.Lock()
        self._cleanup = ExitStack()
        self.socket = files.folder / "litestream.sock"
        if len(os.fsencode(self.socket)) > _LONGEST_SOCKET_PATH:
            self.socket = Path(self._cleanup.enter_context(TemporaryDirectory()), "litestream.sock")
        self.socket.unlink(missing_ok=True)
        self._cleanup.callback(self.socket.unlink, missing_ok=True)
        config = files.folder / "litestream.yml"
        config.write_text(_yaml(self._config(files, replica, settings.replica_retention)), encoding="utf-8")
        self._last_line = ""
        self._child = Child(
            [program, "replicate", "-no-expand-env", "-config", config],
            env=_environment(),
            on_line=self._log,
            restart=False,
        )
        self._child.start()

    @property
    def running(self) -> bool:
        return self._child.supervised

    def sync(self, timeout: float) -> int:
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                return control.sync(self.socket, self._store, timeout)
            except control.NotListening:
                if self._child.wait(0.005) or time.monotonic() > deadline:
                    raise Unavailable(f"Litestream is not running. {self._last_line}".strip()) from None

    def stop(self) -> None:
        """Kill it, since a graceful stop uploads once more, and the lease may be gone."""
        with self._stopping:
            self._child.stop(grace=0)
            self._cleanup.close()

    def _log(self, line: str) -> None:
        self._last_line = line
        log.warning("Litestream: %s", line)

    def _config(
        self, files: ReplicaFiles, replica: dict[str, object], retention: timedelta
    ) -> dict[str, object]:
        seconds = max(int(retention.total_seconds()), 1)
        interval = min(seconds, 86_400)
        database = {
            "path": str(files.store),
            "meta-path": str(files.staging),
            # The gateway asks for every sync, after it has checked the lease.
            "monitor-interval": "24h",
            "replica": replica,
        }
        return {
            "logging": {"level": "warn"},
            "socket": {"enabled": True, "path": str(self.socket)},
            # Restoring the oldest retained moment needs the snapshot before it.
            "snapshot": {"interval": f"{interval}s", "retention": f"{seconds + interval}s"},
            # Each sync lists the level-0 files, so a long retention slows a busy store's writes.
            "l0-retention": "1m",
            "l0-retention-check-interval": "30s",
            "dbs": [database],
        }


def restore(
    settings: Settings,
    replica: dict[str, object],
    target: Path,
    *,
    at: datetime | None = None,
    txid: int | None = None,
    check_reachable: Callable[[], object],
) -> str | None:
    """Write a replica's store to a new file. Return Litestream's error message if that fails.

    Litestream can hang in an outage, so `check_reachable` is polled meanwhile, and aborts by raising.
    """
    config = target.with_suffix(".yml")
    config.write_text(_yaml({"dbs": [{"path": str(target), "replica": replica}]}), encoding="utf-8")
    command: list[str | Path] = [find_litestream(settings), "restore", "-no-expand-env", "-config", config]
    if at:
        command += ["-timestamp", format_time(at)]
    if txid:
        command += ["-txid", f"{txid:016x}"]
    lines: list[str] = []
    child = Child([*command, "-o", target, target], env=_environment(), on_line=lines.append, restart=False)
    child.start()
    try:
        while not child.wait(_CHECK_SECONDS):
            check_reachable()
    finally:
        child.stop(grace=0)
    if child.exit_code == 0 and target.exists():
        return None
    output = next((line for line in reversed(lines) if "error" in line.lower()), "Litestream gave no reason")
    return output.rpartition("error=")[2].removeprefix("Error: ").strip('". ')[:300]


def _yaml(config: dict[str, object]) -> str:
    return json.dumps(config, indent=1, ensure_ascii=False)


def _environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LITESTREAM_")}
    # Litestream cannot use this variable together with an endpoint. Go reads the other.
    if bundle := environment.pop("AWS_CA_BUNDLE", None):
        environment["SSL_CERT_FILE"] = bundle
    return environment
