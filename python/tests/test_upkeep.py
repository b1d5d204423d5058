import polars as pl
import pytest

import tracemill


def job_ids(lake):
    return sorted(pl.read_parquet(lake / "darshan_jobs")["job_id"])


def test_what_is_removed_stays_out_until_it_is_readmitted(logs, tmp_path):
    lake = tmp_path / "lake"
    tracemill.convert(logs, lake)
    with pytest.raises(tracemill.TracemillError, match="nothing is selected"):
        tracemill.remove(lake)
    preview = tracemill.remove(lake, job=range(10), dry_run=True)
    assert (preview.sources, preview.others, len(job_ids(lake))) == (10, 30, 40)
    assert tracemill.remove(lake, job=range(10)) == preview
    assert tracemill.convert(logs, lake).kept_out == 10
    assert job_ids(lake) == list(range(10, 40))
    assert tracemill.convert(logs, lake, readmit=True).ok == 10
    compaction = tracemill.compact(lake, threads=1)
    assert compaction.segments_before > compaction.segments_after == 1
    assert job_ids(lake) == list(range(40))


def test_a_lost_file_is_found_and_read_again(logs, tmp_path):
    lake = tmp_path / "lake"
    tracemill.convert(logs, lake)
    assert tracemill.verify(lake).sources == 40
    lost = next(lake.glob("darshan_jobs/*.parquet"))
    lost.unlink()
    found = tracemill.verify(lake)
    assert not found and found.faults[0].path == lost
    assert tracemill.repair(lake).sources_to_read_again > 0
    tracemill.convert(logs, lake)
    assert tracemill.verify(lake) and job_ids(lake) == list(range(40))
