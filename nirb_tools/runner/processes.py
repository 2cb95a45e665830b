"""Timing and stopping a process together with those that it started."""

from __future__ import annotations

import os
import subprocess
import time
from contextlib import suppress
from typing import Any

import psutil


def cpu_seconds() -> float:
    """CPU time of this process and of the programs that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def kill_tree(process: subprocess.Popen[Any]) -> None:
    """Stop one of our own processes and its descendants, such as the ranks under ``mpirun``."""
    descendants = []
    if process.poll() is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    process.wait()
