"""Timing and stopping a process together with those that it started.

Run as a program, this is a worker's guard. It waits for its standard input to close, which
happens however the runner ends, and then stops the worker and all that the worker started.
"""

from __future__ import annotations

import os
import shutil
import signal
import sys
import time
from contextlib import suppress

import psutil

#: Time for ``mpirun`` or ``srun`` to stop its ranks on other machines, before it is killed.
GRACE_SECONDS = 3.0


def cpu_seconds() -> float:
    """CPU time of this process and of the programs that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def stop_family(leader: int) -> None:
    """Stop a process that began a session of its own, and all that it started.

    The process may be dead already, but must not have been waited for: until then, no other can
    get its number.
    """
    family = _family(leader)
    for process in family:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in family | _family(leader):
        with suppress(psutil.Error):
            process.kill()


def _family(leader: int) -> set[psutil.Process]:
    """Orphans are known by their session, and ranks that began their own by their parents."""
    members = [leader]
    if sys.platform != "win32":
        for pid in psutil.pids():
            with suppress(OSError):
                if pid > 0 and os.getsid(pid) == leader:
                    members.append(pid)
    family: set[psutil.Process] = set()
    for pid in members:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process not in family:
                family |= {process, *process.children(recursive=True)}
    return family


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def guard(worker: int, scratch: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # One may be sent to every Python at once.
    sys.stdin.read()
    stop_family(worker)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    guard(int(sys.argv[1]), sys.argv[2])
