"""DuckDB, Polars, pandas, Spark and PyDarshan read what is written, with their default options."""

import json
from collections import Counter

import darshan
import duckdb
import pandas as pd
import polars as pl
import pytest

BYTES_BY_USER_AND_MONTH = """
select j.user, j.month, sum(p.POSIX_BYTES_WRITTEN)
from darshan_jobs j join darshan_posix p using (source_id) group by j.user, j.month"""
TABLES = ("darshan_jobs", "darshan_posix")


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession  # Only the nightly checks install it.

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
        builder.config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1")
        with builder.getOrCreate() as session:
            yield session


@pytest.fixture(params=["DuckDB", "Polars", "pandas", pytest.param("Spark", marks=pytest.mark.nightly)])
def read_table(request):
    def with_spark(folder):
        return request.getfixturevalue("spark").read.parquet(str(folder)).toArrow().to_pandas()

    return {
        "DuckDB": lambda folder: duckdb.read_parquet(f"{folder}/*.parquet").df(),
        "Polars": lambda folder: pl.read_parquet(folder).to_pandas(),
        "pandas": pd.read_parquet,
        "Spark": with_spark,
    }[request.param]


def test_every_reader_sees_every_table_whole(tracemill, samples, read_table, tmp_path):
    lake = tmp_path / "lake"
    tracemill("convert", samples, "-o", lake)
    tables = [folder.name for folder in lake.glob("[a-z]*")]
    assert "sources" in tables
    for table in tables:
        columns = [column["column"] for column in json_lines(tracemill("tables", table, "--as", "jsonl"))]
        # Ids are what a careless reader rounds, so their exact values are compared.
        ids = [name for name in columns if name in ("source_id", "record_id")]
        printed = json_lines(tracemill("cat", table, lake, "--as", "jsonl", "--columns", ",".join(ids)))
        expected = sorted(tuple(map(int, row.values())) for row in printed)
        frame = read_table(lake / table)
        assert list(frame.columns) == columns, table
        assert sorted(zip(*(map(int, frame[name].tolist()) for name in ids), strict=True)) == expected, table


def with_duckdb(lake, _):
    database = duckdb.connect()
    for table in TABLES:
        database.execute(f"create view {table} as from '{lake}/{table}/**/*.parquet'")
    return database.execute(BYTES_BY_USER_AND_MONTH).fetchall()


def with_polars(lake, _):
    jobs, posix = (pl.read_parquet(lake / table) for table in TABLES)
    joined = jobs.join(posix, on="source_id")
    return joined.group_by("user", "month").agg(pl.sum("POSIX_BYTES_WRITTEN")).rows()


def with_pandas(lake, _):
    jobs, posix = (pd.read_parquet(lake / table) for table in TABLES)
    joined = jobs.merge(posix.drop(columns="month"), on="source_id")
    sums = joined.groupby(["user", "month"], observed=True)["POSIX_BYTES_WRITTEN"].sum()
    return [(user, month, total) for (user, month), total in sums.items()]


def with_spark(lake, request):
    spark = request.getfixturevalue("spark")
    for table in TABLES:
        spark.read.parquet(str(lake / table)).createOrReplaceTempView(table)
    return spark.sql(BYTES_BY_USER_AND_MONTH).collect()


@pytest.mark.parametrize(
    "reader", [with_duckdb, with_polars, with_pandas, pytest.param(with_spark, marks=pytest.mark.nightly)]
)
def test_readers_agree_with_pydarshan_on_a_partitioned_dataset(tracemill, archive, request, tmp_path, reader):
    lake, expected = tmp_path / "lake", Counter()
    for log in archive.rglob("*.darshan"):
        month = -1 if log.parent.name == "stray" else int(log.parent.parent.name)
        with darshan.DarshanReport(str(log), read_all=True) as report:
            written = report.records["POSIX"].to_df()["counters"]["POSIX_BYTES_WRITTEN"].sum()
        expected[log.name.split("_")[0], month] += written
    options = (
        "--param",
        r"/(?<year>\d{4})/(?<month>\d+)/",
        "--param",
        "/(?<owner>ada|bo)_",
        "--partition-by",
        "owner,year,month",
    )
    tracemill("convert", archive, "-o", lake, *options)
    found = {(user, int(month)): total for user, month, total in reader(lake, request)}
    assert found == expected


def contents(log):
    with darshan.DarshanReport(str(log), read_all=True) as report:
        modules = set(report.records) & {"POSIX", "MPI-IO", "STDIO", "DXT_POSIX", "DXT_MPIIO"}
        return (
            report.metadata["exe"],
            report.mounts,
            {name: report.records[name].to_dict() for name in modules},
        )


def test_pydarshan_reads_the_same_records_from_a_rewritten_log(tracemill, samples, tmp_path):
    logs = list(samples.glob("darshan/runtime/demo_*.darshan"))
    assert logs
    for log in logs:
        tracemill("darshan", "rewrite", log, tmp_path / log.name)
        assert contents(tmp_path / log.name) == contents(log)


@pytest.fixture
def many_pages(tracemill, tmp_path):
    """A table whose columns have many pages, and its rows."""
    events = [(index % 977, index // 1000 % 25, index * 7919 % 5003) for index in range(100_000)]
    lines = (
        f"0 -1000 {low} {low} 1 1 {op} {index} {index + us}\n" for index, (low, op, us) in enumerate(events)
    )
    (tmp_path / "000").write_text("".join(lines))
    tracemill("convert", tmp_path / "000", "-o", tmp_path / "lake")
    return tmp_path / "lake/ga_events", events


def test_columns_of_many_pages_read_alike(many_pages, read_table):
    folder, events = many_pages
    frame = read_table(folder)
    assert list(frame[["ilo", "op", "duration_us"]].itertuples(index=False, name=None)) == events
    assert frame["op_name"].isna().tolist() == [not 1 <= op <= 18 for _, op, _ in events]


@pytest.mark.nightly
def test_spark_skips_pages_by_their_index(many_pages, spark):
    folder, _ = many_pages
    assert spark.read.parquet(str(folder)).where("seq between 70000 and 70009").count() == 10
