"""Checks of what other programs make of the command's output. They take `tracemill` from the PATH."""

import subprocess
from pathlib import Path

import pytest
from darshan_logs import with_job_id

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def samples():
    return ROOT / "samples"


@pytest.fixture(scope="session")
def tools():
    """Where the scripts in `.ci` put the programs that need a place of their own."""
    return ROOT / "target/tools"


@pytest.fixture(scope="session")
def tracemill():
    def run(*arguments):
        return subprocess.check_output(["tracemill", *arguments], text=True)

    return run


@pytest.fixture
def archive(samples, tmp_path):
    """The logs of three users in the folders of three months, and one outside any month."""
    logs = sorted(samples.glob("darshan/runtime/demo_*.darshan"))
    for number in range(24):
        log = logs[number % len(logs)]
        folder = tmp_path / "logs" / (f"2024/{1 + number // 8}/1" if number else "stray")
        folder.mkdir(parents=True, exist_ok=True)
        name = log.name.replace("demo", ["ada", "bo", "cy"][number % 3]).replace("_id", f"_id{number}")
        (folder / name).write_bytes(with_job_id(log.read_bytes(), 1000 + number))
    return tmp_path / "logs"
