"""Shards on a real Slurm write what one run writes."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ARRAY = ["sbatch", "--wait", "--array=1-4", "--cpus-per-task=1", HERE.parent / "slurm/convert.sbatch"]
STEP = ["srun", "--ntasks=3", "tracemill", "convert", "--shard", "slurm"]


@pytest.mark.parametrize(("launch", "count"), [(ARRAY, "4"), (STEP, "3")], ids=["sbatch", "srun"])
def test_shards_equal_one_run(tracemill, archive, tmp_path, launch, count):
    lake = tmp_path / "lake"
    subprocess.run([HERE / "with_slurm", *launch, archive, "-o", lake], cwd=tmp_path, check=True, timeout=120)

    owners = {tuple(manifest.stem.split("_")[1:]) for manifest in lake.glob("_tracemill/segments/*.json")}
    assert len(owners) > 1
    assert {of for _, of in owners} == {count}
    tracemill("verify", lake)
    for table in ("sources", "darshan_posix", "darshan_dxt"):
        stored, raw = (tracemill("cat", table, at, "--as", "csv").splitlines() for at in (lake, archive))
        assert sorted(stored) == sorted(raw)
