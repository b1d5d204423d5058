"""Measures whole processes."""

import json
import resource
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]


@dataclass
class Timing:
    cpu: float
    wall: float
    rss_mib: float
    answer: list[float] | None
    output_bytes: int


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(command: Command, output: Path, keeps_output: bool = True) -> Timing:
    """Measures through GNU time, since a child of Python would inherit this process's peak RSS.

    A peer prints JSON with its answer, and the CPU time of its start-up, which is left out.
    """
    shutil.rmtree(output, ignore_errors=True)
    usage = output.with_name("usage.txt")
    before, started = children_seconds(), time.perf_counter()
    stdout = subprocess.PIPE if keeps_output else subprocess.DEVNULL
    timed: Command = ["time", "-f", "%M", "-o", usage, *command]
    printed = subprocess.run(timed, stdout=stdout, text=True, check=True).stdout or ""
    wall, cpu = time.perf_counter() - started, children_seconds() - before
    said = json.loads(printed) if printed.startswith('{"answer"') else {}
    written = sum(file.stat().st_size for file in output.rglob("*.parquet"))
    return Timing(
        cpu - said.get("startup", 0), wall, int(usage.read_text()) / 1024, said.get("answer"), written
    )


def measure(commands: dict[str, Command], output: Path, runs: int) -> dict[str, Timing]:
    """Takes turns between the commands, so that a busy spell hits them all."""
    rounds = [{name: run_once(command, output) for name, command in commands.items()} for _ in range(runs)]

    def median(timings: list[Timing]) -> Timing:
        cpu, wall = (
            statistics.median(each.cpu for each in timings),
            statistics.median(each.wall for each in timings),
        )
        return Timing(
            cpu, wall, max(each.rss_mib for each in timings), timings[0].answer, timings[0].output_bytes
        )

    return {name: median([each[name] for each in rounds]) for name in commands}
