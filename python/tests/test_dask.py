import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
import tracemill.dask
from darshan_logs import with_job_id
from distributed import Client, LocalCluster

import tracemill


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def assert_holds(lake, inputs):
    subprocess.run([sys.executable, "-m", "tracemill", "verify", lake], check=True)
    for table in ("darshan_jobs", "darshan_dxt"):
        stored, raw = (pl.DataFrame(tracemill.read(at, table)) for at in (lake, inputs))
        assert sorted(stored.rows(), key=repr) == sorted(raw.rows(), key=repr)


def test_shards_give_one_report_and_changed_sources_are_replaced(client, logs, log, tmp_path):
    lake = tmp_path / "lake"
    report = tracemill.dask.convert(client, logs, lake, shards=4)
    assert report == tracemill.convert(logs, tmp_path / "alone")
    (logs / "7.darshan").write_bytes(with_job_id(log.read_bytes(), 77))
    report = tracemill.dask.convert(client, logs, lake, shards=3)
    assert (report.ok, report.unchanged, report.replaced, report.deferred) == (1, 39, 1, 0)
    assert_holds(lake, logs)


def test_shards_that_meet_the_same_content_leave_it_once(client, logs, tmp_path):
    for copy in ("mirror", "backup"):
        shutil.copytree(logs, tmp_path / copy)
    tracemill.dask.convert(
        client, [logs, tmp_path / "mirror", tmp_path / "backup"], tmp_path / "lake", shards=5
    )
    assert tracemill.verify(tmp_path / "lake")
    assert sorted(pl.read_parquet(tmp_path / "lake/darshan_jobs")["job_id"]) == list(range(40))


def test_a_trace_is_one_source_of_one_shard(client, samples, tmp_path):
    traces, lake = samples / "otf2", tmp_path / "lake"
    with warnings.catch_warnings(action="ignore", category=tracemill.DamageWarning):
        tracemill.dask.convert(client, traces, lake, shards=3)
        tracemill.convert(traces, tmp_path / "alone")
    for table in ("otf2_traces", "otf2_calls", "otf2_messages"):
        sharded, alone = (pl.read_parquet(at / table).rows() for at in (lake, tmp_path / "alone"))
        assert sharded and sorted(sharded, key=repr) == sorted(alone, key=repr)


def holders(path, pids):
    def files(pid):
        return {os.path.realpath(entry.path) for entry in os.scandir(f"/proc/{pid}/fd")}

    return [pid for pid in pids if str(path) in files(pid)]


def test_a_worker_that_is_killed_in_a_shard_loses_and_doubles_nothing(client, logs, tmp_path):
    # A pipe holds its shard up after the logs, until the test lets it go on.
    lake, pipe, trace = tmp_path / "lake", tmp_path / "000", b"0 -1000 1 1 1 1 1 5 6\n" * 10
    os.mkfifo(pipe)
    workers = list(client.run(os.getpid).values())
    with ThreadPoolExecutor() as threads:
        conversion = threads.submit(tracemill.dask.convert, client, [logs, pipe], lake, shards=4)
        with pipe.open("wb"):
            while not (reading := holders(pipe, workers)):
                time.sleep(0.01)
            os.kill(reading[0], signal.SIGKILL)
            while os.path.exists(f"/proc/{reading[0]}"):
                time.sleep(0.01)
        pipe.write_bytes(trace)
        report = conversion.result(timeout=60)
    assert report.ok + report.unchanged == 41
    assert len(pl.read_parquet(lake / "ga_events")) == 10
    assert_holds(lake, logs)
