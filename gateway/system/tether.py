"""Runs a program that cannot outlive its parent: `tether.py become|watch PARENT_PID PROGRAM ARGUMENT...`.

`child.py` starts this as a script with no site packages, so it imports only the standard library.
"""

import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def _become(parent: int, command: list[str]) -> None:
    """Ask Linux to kill this process with its parent, then turn into the program."""
    import ctypes

    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL) != 0:
        raise OSError(ctypes.get_errno(), "prctl failed")
    # A parent that died before the request sends no signal.
    if os.getppid() == parent:
        os.execvp(command[0], command)


def _watch(command: list[str]) -> int:
    """Run the program until it ends or standard input closes, which it does when the parent dies."""
    import subprocess
    import threading

    program = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    signal.signal(signal.SIGTERM, lambda *_: program.terminate())

    def kill_when_alone() -> None:
        os.read(0, 1)
        program.kill()

    threading.Thread(target=kill_when_alone, daemon=True).start()
    return program.wait()


if __name__ == "__main__":
    way, parent, *command = sys.argv[1:]
    try:
        if way == "become":
            _become(int(parent), command)
        else:
            sys.exit(_watch(command))
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}.")
