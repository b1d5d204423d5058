"""The oldest and the newest readers open every table, and lose no row to a filter."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("read_filtered.py")


@pytest.fixture(params=["oldest", "newest"])
def check(request, tools, tracemill):
    python = tools / "old-readers/bin/python" if request.param == "oldest" else sys.executable

    def check_tables(lake, columns):
        arguments = [part for table, column in columns.items() for part in (lake / table, column)]
        readings = subprocess.check_output([python, SCRIPT, *arguments], text=True).splitlines()
        assert len(readings) == 4 * len(columns)
        rows = {table: tracemill("cat", table, lake, "--as", "jsonl").count("\n") for table in columns}
        for reading in map(json.loads, readings):
            assert reading["rows"] == rows[Path(reading["folder"]).name], reading
            for condition, (in_files, in_memory) in reading["filtered"].items():
                assert in_files == in_memory, (reading["reader"], reading["folder"], condition)

    return check_tables


def test_every_table_opens(tracemill, samples, check, tmp_path):
    tracemill("convert", samples, "-o", tmp_path)

    def filtered_column(table):
        columns = map(json.loads, tracemill("tables", table, "--as", "jsonl").splitlines())
        return next((column["column"] for column in columns if column["type"] == "float64"), "source_id")

    columns = {folder.name: filtered_column(folder.name) for folder in tmp_path.glob("[a-z]*")}
    assert columns["cube_values"] != "source_id"
    check(tmp_path, columns)


def test_no_filter_loses_a_nan_or_a_zero(tracemill, check, tmp_path):
    # Each run of `convert` writes a file with bounds of its own.
    for number, values in enumerate(["1 nan 1", "nan", "2 2 nan", "0", "-0", "-0 5", "-5 0", "-inf inf"]):
        lines = [f'"f{index}" 1 0 {value} 1 0 GROUP="A"\n' for index, value in enumerate(values.split())]
        profile = tmp_path / f"runs/{number}/profile.0.0.0"
        profile.parent.mkdir(parents=True)
        head = f"{len(lines)} templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
        profile.write_text(f"{head}{''.join(lines)}0 aggregates\n")
        tracemill("convert", tmp_path / "runs", "-o", tmp_path / "lake")
    assert tracemill("cat", "tau_timers", tmp_path / "lake", "--as", "csv").count("NaN") == 3
    check(tmp_path / "lake", {"tau_timers": "exclusive"})
