"""Shards on a real Slurm write what one run writes, or are refused."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.nightly

HERE = Path(__file__).resolve().parent
SCRIPT = HERE.parent / "slurm/convert.sbatch"
ARRAY = ["sbatch", "--wait", "--array=1-4", "--cpus-per-task=1", SCRIPT]
SHARD = ["tracemill", "convert", "--shard", "slurm"]
ALLOCATION = ["salloc", "--ntasks=3"]
# What `salloc` starts its shell with, where a site sets `use_interactive_step`.
INTERACTIVE = [*ALLOCATION, "srun", "--interactive", "--preserve-env"]
FIRST_TASK = ["srun", "--ntasks=3", "sh", "-c", '[ "$SLURM_PROCID" != 0 ] || "$@"', "sh"]


@pytest.fixture
def launch(archive, tmp_path):
    def run(command):
        line = [HERE / "with_slurm", *command, archive, "-o", tmp_path / "lake"]
        return subprocess.run(line, cwd=tmp_path, timeout=120, text=True, stderr=subprocess.PIPE, check=False)

    return run


LAUNCHES = {
    "array": (ARRAY, 4),
    "step": (["srun", "--ntasks=3", *SHARD], 3),
    "array from an allocation": ([*ALLOCATION, *ARRAY], 4),
    "array from its interactive step": ([*INTERACTIVE, *ARRAY], 4),
    "array from a step": ([*FIRST_TASK, *ARRAY], 4),
    "step from the interactive step": ([*INTERACTIVE, "srun", "--ntasks=3", *SHARD], 3),
    "step with fewer tasks": ([*ALLOCATION, "srun", "--ntasks=2", "--preserve-env", *SHARD], 2),
}


@pytest.mark.parametrize(("command", "count"), LAUNCHES.values(), ids=LAUNCHES)
def test_shards_equal_one_run(tracemill, launch, archive, tmp_path, command, count):
    lake, finished = tmp_path / "lake", launch(command)
    assert finished.returncode == 0, finished.stderr

    owners = {tuple(manifest.stem.split("_")[1:]) for manifest in lake.glob("_tracemill/segments/*.json")}
    assert len(owners) > 1
    assert {int(of) for _, of in owners} == {count}
    tracemill("verify", lake)
    for table in ("sources", "darshan_posix", "darshan_dxt"):
        stored, raw = (tracemill("cat", table, at, "--as", "csv").splitlines() for at in (lake, archive))
        assert sorted(stored) == sorted(raw)


@pytest.mark.parametrize("shell", [ALLOCATION, INTERACTIVE], ids=["allocation", "interactive step"])
@pytest.mark.parametrize("command", [SHARD, ["bash", SCRIPT]], ids=["command", "script"])
def test_a_process_without_siblings_is_refused(launch, tmp_path, shell, command):
    finished = launch([*shell, *command])
    assert finished.returncode == 2
    assert "cannot take a shard from Slurm" in finished.stderr
    assert not (tmp_path / "lake").exists()


def test_verify_names_the_shards_that_never_ran(launch, tmp_path):
    finished = launch([*FIRST_TASK, *SHARD])
    assert "shard 0/3: " in finished.stderr
    verified = subprocess.run(["tracemill", "verify", tmp_path / "lake"], capture_output=True, text=True)
    assert verified.returncode == 1
    assert "2 of 3 shards never finished (1/3, 2/3)" in verified.stdout + verified.stderr


def test_dask_converts_on_workers_that_are_jobs(tracemill, archive, tmp_path):
    lake, example = tmp_path / "lake", HERE.parent / "slurm/convert_with_dask.py"
    line = [HERE / "with_slurm", sys.executable, example, archive, lake]
    assert "ok=24" in subprocess.check_output(line, cwd=tmp_path, timeout=200, text=True)
    assert list(tmp_path.glob("slurm-*.out"))
    tracemill("verify", lake)
    stored, raw = (
        tracemill("cat", "darshan_posix", at, "--as", "csv").splitlines() for at in (lake, archive)
    )
    assert sorted(stored) == sorted(raw)
