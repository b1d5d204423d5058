"""Converts a folder of logs to one Parquet file per module with PyDarshan: INPUT OUTPUT public|internals."""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import darshan
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Record = dict[str, Any]
NOT_COUNTERS = {"HEATMAP", "LUSTRE", "APMPI", "APXC", "MDHIM"}
FLUSH_ROWS = 100_000


def counter_table(records: list[Record], names: dict[str, list[str]]) -> pa.Table:
    columns = {key: [record[key] for record in records] for key in ("log", "rank", "name")}
    table = pa.table({"id": pa.array([record["id"] for record in records], pa.uint64()), **columns})
    for kind in ("counters", "fcounters"):
        stacked = np.stack([record[kind] for record in records])
        for name, values in zip(names[kind], stacked.T, strict=True):
            table = table.append_column(name, pa.array(values))
    return table


def segments(record: Record) -> list[Record]:
    shared = {"log": record["log"], "rank": record["rank"], "name": record["name"]}
    return [shared | {"op": op} | segment for op in ("write", "read") for segment in record[f"{op}_segments"]]


class Output:
    def __init__(self, folder: Path, uses_internals: bool) -> None:
        self.uses_internals = uses_internals
        self.folder = folder
        self.pending: dict[str, list[Record]] = defaultdict(list)
        self.names: dict[str, dict[str, list[str]]] = {}
        self.writers: dict[str, pq.ParquetWriter] = {}
        self.rows: dict[str, int] = defaultdict(int)

    def add(self, report: darshan.DarshanReport, module: str, log: int) -> None:
        is_dxt = module.startswith("DXT")
        (report.mod_read_all_dxt_records if is_dxt else report.mod_read_all_records)(module)
        collection = report.records[module]
        # The public call copies every record, which the private list avoids.
        for record in collection._records if self.uses_internals else collection.to_numpy():
            record.update(log=log, name=report.name_records[record["id"]])
            self.pending[module] += segments(record) if is_dxt else [record]
        if not is_dxt:
            self.names[module] = report.counters[module]
        if len(self.pending[module]) >= FLUSH_ROWS:
            self.flush(module)

    def flush(self, module: str) -> None:
        if not (rows := self.pending.pop(module)):
            return
        table = (
            counter_table(rows, self.names[module]) if module in self.names else pa.Table.from_pylist(rows)
        )
        if module not in self.writers:
            path = self.folder / f"{module.replace('/', '')}.parquet"
            self.writers[module] = pq.ParquetWriter(path, table.schema, compression="zstd")
        self.writers[module].write_table(table)
        self.rows[module] += len(rows)

    def close(self) -> None:
        for module in list(self.pending):
            self.flush(module)
        for writer in self.writers.values():
            writer.close()


def main() -> None:
    startup = time.process_time()
    output = Output(Path(sys.argv[2]), sys.argv[3] == "internals")
    output.folder.mkdir()
    for log, path in enumerate(sorted(Path(sys.argv[1]).rglob("*.darshan"))):
        with darshan.DarshanReport(str(path), read_all=False) as report:
            for module in report.modules.keys() - NOT_COUNTERS:
                output.add(report, module, log)
    output.close()
    answer = [output.rows["POSIX"], output.rows["DXT_POSIX"] + output.rows["DXT_MPIIO"]]
    print(json.dumps({"answer": answer, "startup": startup}))


if __name__ == "__main__":
    main()
