"""Our tables against PyDarshan's and pycubexr's."""

import darshan
import polars as pl
import pytest
from pycubexr import CubexParser

import tracemill


@pytest.mark.parametrize(("module", "table"), [("POSIX", "posix"), ("MPI-IO", "mpiio"), ("STDIO", "stdio")])
def test_counters_equal_pydarshans(samples, module, table):
    compared = 0
    for log in samples.glob("darshan/runtime/demo_*"):
        ours = pl.DataFrame(tracemill.read(log, f"darshan_{table}")).rename({"record_id": "id"})
        ours = ours.with_columns(pl.col(pl.Int64, pl.Float64).fill_null(-1))
        with darshan.DarshanReport(str(log), read_all=True) as report:
            frames = report.records[module].to_df().values() if module in report.records else []
            for theirs in frames:
                assert ours.select(list(theirs)).to_dict(as_series=False) == theirs.to_dict("list")
            assert ours["file_name"].to_list() == [report.name_records[id] for id in ours["id"]]
        assert bool(frames) == bool(len(ours))
        compared += len(ours)
    assert compared


def test_segments_equal_pydarshans(log):
    ours = pl.DataFrame(tracemill.read(log, "darshan_dxt")).filter(module="POSIX")
    with darshan.DarshanReport(str(log), read_all=True) as report:
        theirs = [
            (record["rank"], op, *(segment[key] for key in ("offset", "length", "start_time", "end_time")))
            for record in report.records["DXT_POSIX"].to_dict()
            for op in ("write", "read")
            for segment in record[f"{op}_segments"]
        ]
    assert theirs and ours.select("rank", "op", "offset", "length", "start_s", "end_s").rows() == theirs


# The other samples have several roots, which pycubexr refuses.
@pytest.mark.parametrize("name", ["clustered", "tasks"])
@pytest.mark.parametrize("metric", ["time", "visits"])
def test_cube_values_equal_pycubexrs(samples, name, metric):
    file = samples / f"cube/{name}.cubex"
    rows = pl.DataFrame(tracemill.read(file, "cube_values", metrics=metric))
    ours = {(cnode, location): sides for cnode, location, *sides in rows.drop("source_id", "metric").rows()}
    assert ours
    with CubexParser(file) as cube:
        values, cnodes = cube.get_metric_values(cube.get_metric_by_name(metric)), list(cube.get_root_cnodes())
        for cnode in cnodes:
            cnodes.extend(cnode.get_children())
            inclusive = values.cnode_values(cnode, convert_to_inclusive=True)
            exclusive = values.cnode_values(cnode, convert_to_exclusive=True)
            for location, theirs in enumerate(zip(inclusive, exclusive, strict=True)):
                assert ours.pop((cnode.id, location), [0, 0]) == pytest.approx(theirs, abs=1e-9)
    assert not ours
