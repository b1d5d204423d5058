"""Projects a command's speed-up on a machine that has a core for each of its threads.

The command is pinned to one core, on which its runnable threads take equal turns. CPU time that passes while
k of them are runnable would take a k-th as long on many cores. That leaves out memory bandwidth, the disk and
contention in the kernel, so it is an upper bound, which shows what the design makes serial.
"""

import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from timing import Command

PAUSE_SECONDS = 0.002


@dataclass
class Projection:
    cpu: float
    seconds: float


def count_runnable(pid: int) -> int:
    def is_runnable(thread: Path) -> bool:
        try:
            return (thread / "stat").read_text().rsplit(") ", 1)[1][0] == "R"
        except OSError:
            return False

    return sum(map(is_runnable, Path(f"/proc/{pid}/task").iterdir()))


def project_once(command: Command, output: Path) -> Projection:
    shutil.rmtree(output, ignore_errors=True)
    core, total = str(max(os.sched_getaffinity(0))), Projection(0, 0)
    with subprocess.Popen(["taskset", "--cpu-list", core, *command], stdout=subprocess.DEVNULL) as process:
        # Linux numbers a process's CPU clock by its id.
        clock = ~process.pid * 8 + 2
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            runnable = max(count_runnable(process.pid), 1)
            passed = time.clock_gettime(clock) - total.cpu
            total = Projection(total.cpu + passed, total.seconds + passed / runnable)
            time.sleep(PAUSE_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return total


def project(command: Command, output: Path, runs: int) -> Projection:
    each = [project_once(command, output) for _ in range(runs)]
    return Projection(
        statistics.median(run.cpu for run in each), statistics.median(run.seconds for run in each)
    )
