import os
import pickle
import signal
import subprocess
import sys
import threading

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tracemill

WRITTEN = "POSIX_BYTES_WRITTEN"
EVENT = b"0 -1000 1 1 1 1 1 5 6\n"


def test_every_library_takes_a_stream(log):
    stream = tracemill.read(log, "darshan_posix", ["file_name", WRITTEN])
    assert stream.report is None
    table = pa.table(stream)
    total = sum(table[WRITTEN].to_pylist())
    assert table.column_names == ["file_name", WRITTEN] and total > 0
    assert pl.DataFrame(stream)[WRITTEN].sum() == total
    assert pd.DataFrame.from_arrow(stream)[WRITTEN].sum() == total
    assert duckdb.sql(f"select sum({WRITTEN}) from stream").fetchall() == [(total,)]
    assert (stream.report.ok, stream.report.rows) == (1, {"darshan_posix": table.num_rows})


def test_every_table_reaches_every_library(samples):
    for name in pa.table(tracemill.tables())["table"].to_pylist():
        stream = tracemill.read(samples, name)
        table = pa.table(stream)
        table.validate(full=True)
        assert table.column_names == pa.table(tracemill.tables(name))["column"].to_pylist()
        assert len(pl.DataFrame(stream)) == len(duckdb.sql("from stream").df()) == table.num_rows


def test_buffers_are_not_copied_into_arrow(log):
    before = pa.total_allocated_bytes()
    table = pa.table(tracemill.read(log, "darshan_dxt"))
    assert table.nbytes > 10_000 and pa.total_allocated_bytes() == before


def test_a_stream_is_read_only_as_far_as_it_is_pulled(tmp_path):
    (tmp_path / "000").write_bytes(EVENT * 1_000_000)
    stream = tracemill.read(tmp_path, "ga_events", threads=1)
    reader = pa.RecordBatchReader.from_stream(stream)
    first = reader.read_next_batch().num_rows
    assert stream.report is None and first + reader.read_all().num_rows == 1_000_000 > first


def test_inputs_are_strings_paths_or_bytes(log, monkeypatch):
    def job_ids(inputs):
        return pa.table(tracemill.read(inputs, "darshan_jobs", "job_id"))["job_id"].to_pylist()

    content = log.read_bytes()
    for inputs in (str(log), log, content, {"named": content}, log.parent.glob("*id1005*")):
        assert job_ids(inputs) == [1005]
    assert job_ids([log, content, content]) == [1005] * 3
    monkeypatch.chdir(log.parent)
    stream = tracemill.read(log.name, "darshan_jobs")
    monkeypatch.chdir("/")
    assert pa.table(stream).num_rows == 1


def test_damage_warns_and_can_be_inspected(log):
    cut = {"cut\x1b.darshan": log.read_bytes()[:3000]}
    for job in (pa.table, pl.DataFrame, lambda stream: duckdb.from_arrow(stream).fetchall()):
        stream = tracemill.read(cut, "darshan_posix")
        with pytest.warns(tracemill.DamageWarning, match=r"1 partial.*cut\\x1b") as caught:
            job(stream)
        assert pickle.loads(pickle.dumps(caught[0].message)).report == stream.report
    problem = stream.report.damaged[0].diagnostics[0]
    assert (problem.code, problem.offset) == ("truncated", 3000)
    with pytest.warns(tracemill.DamageWarning) as caught:
        assert tracemill.darshan_jobs(cut).report.has_damage
    assert caught[0].filename == __file__
    with pytest.raises(tracemill.DamageError, match="byte 3000"):
        tracemill.profile(cut, strict=True)


def test_errors_have_their_classes(log, tmp_path):
    with pytest.raises(tracemill.ArgumentError, match="did you mean `darshan_posix`"):
        tracemill.read(log, "darshan_posx")
    with pytest.raises(ValueError, match="no column"):
        tracemill.read(log, "darshan_posix", ["nothing"])
    with pytest.raises(TypeError, match="thread"):
        tracemill.read(log, "sources", thread=1)
    with pytest.raises(tracemill.FileError, match="absent"):
        pa.table(tracemill.read(tmp_path / "absent", "sources"))
    with pytest.raises(tracemill.NoSourceError):
        tracemill.ga_stats(tmp_path)
    with pytest.raises(tracemill.DatasetError, match="neither empty nor a dataset"):
        tracemill.convert(log, log.parent)
    with pytest.raises(tracemill.TracemillError, match="name"):
        tracemill.convert(log.read_bytes(), tmp_path / "lake")


def test_conversion_takes_its_options_and_is_incremental(logs, tmp_path):
    options = {"tables": "darshan_jobs", "param": r"(?<digit>\d)\.darshan", "partition_by": "digit"}
    assert tracemill.convert(logs, tmp_path / "lake", exclude="1?.*", **options).ok == 30
    again = tracemill.convert(logs, tmp_path / "lake", **options)
    assert (again.ok, again.unchanged) == (10, 30)
    assert len(pl.read_parquet(tmp_path / "lake/darshan_jobs/digit=7")) == 4
    tracemill.convert(logs, tmp_path / "public", anonymize_key=b"secret")
    assert "simulate" not in pl.read_parquet(tmp_path / "public/darshan_jobs")["exe"][0]


def test_other_threads_run_during_a_scan(tmp_path):
    # The scan can end only once this thread has fed it, which takes the GIL.
    os.mkfifo(tmp_path / "000")
    results = []
    scan = threading.Thread(target=lambda: results.append(tracemill.ga_stats(tmp_path / "000")))
    scan.start()
    (tmp_path / "000").write_bytes(EVENT * 100_000)
    scan.join()
    assert pa.table(results[0])["events"].to_pylist() == [100_000]


@pytest.mark.parametrize(
    "job",
    [
        "tracemill.convert(inputs, 'lake')",
        "tracemill.ga_stats(inputs)",
        "try: pyarrow.table(tracemill.read(inputs, 'ga_events', 'op'))\nfinally: print('handled')",
        "sum(1 for _ in pyarrow.RecordBatchReader.from_stream(tracemill.read(inputs, 'ga_events', 'op')))",
    ],
)
def test_ctrl_c_interrupts(job, tmp_path):
    # Twenty billion events would outlast the timeout on any machine.
    program = f"""
import os, signal, threading, pyarrow, tracemill
content = {EVENT!r} * 1_000_000
inputs = {{f"{{run}}/000": content for run in range(20_000)}}
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
{job}"""
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, timeout=60)
    assert ended.returncode == -signal.SIGINT and b"KeyboardInterrupt" in ended.stderr
