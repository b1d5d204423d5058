from pathlib import Path

import pytest
from darshan_logs import with_job_id

SAMPLES = Path(__file__).resolve().parents[2] / "samples"


@pytest.fixture
def samples():
    return SAMPLES


@pytest.fixture
def log():
    return next(SAMPLES.glob("darshan/runtime/*id1005*"))


@pytest.fixture
def logs(log, tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for number in range(40):
        (folder / f"{number}.darshan").write_bytes(with_job_id(log.read_bytes(), number))
    return folder
