"""Converts Global Arrays process files to Parquet on one thread: INPUT OUTPUT pyarrow|polars|duckdb."""

import json
import os
import sys
import time
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

NARROW = ["process", "handle", "ilo", "ihi", "jlo", "jhi", "op"]
WIDE = ["start", "finish"]


def with_pyarrow(files: list[str], output: str) -> None:
    pa.set_cpu_count(1)
    schema = pa.schema([(name, pa.int32()) for name in NARROW] + [(name, pa.int64()) for name in WIDE])
    encodings = dict.fromkeys(WIDE, "DELTA_BINARY_PACKED")
    with pq.ParquetWriter(
        output, schema, compression="zstd", use_dictionary=NARROW, column_encoding=encodings
    ) as writer:
        for file in files:
            reading = pyarrow.csv.ReadOptions(column_names=schema.names, use_threads=False)
            parsing, converting = (
                pyarrow.csv.ParseOptions(delimiter=" "),
                pyarrow.csv.ConvertOptions(column_types=schema),
            )
            writer.write_table(pyarrow.csv.read_csv(file, reading, parsing, converting))


def with_polars(files: list[str], output: str) -> None:
    schema = pl.Schema([(name, pl.Int32()) for name in NARROW] + [(name, pl.Int64()) for name in WIDE])
    pl.scan_csv(files, separator=" ", has_header=False, schema=schema, quote_char=None).sink_parquet(
        output, compression_level=1
    )


def with_duckdb(files: list[str], output: str) -> None:
    columns = dict.fromkeys(NARROW, "INTEGER") | dict.fromkeys(WIDE, "BIGINT")
    rows = f"from read_csv({files}, delim = ' ', header = false, columns = {columns})"
    duckdb.connect(config={"threads": 1}).execute(
        f"copy ({rows}) to '{output}' (compression zstd, compression_level 1)"
    )


def main() -> None:
    startup = time.process_time()
    output = Path(sys.argv[2]) / "events.parquet"
    output.parent.mkdir()
    convert = {"pyarrow": with_pyarrow, "polars": with_polars, "duckdb": with_duckdb}[sys.argv[3]]
    convert(sorted(map(str, Path(sys.argv[1]).glob("[0-9]*"))), str(output))
    # Reading the answer back is no part of the job, and is left out with the start-up.
    converted = time.process_time()
    answer = duckdb.execute(f"select count(*), sum(finish - start) from '{output}'").fetchall()[0]
    print(json.dumps({"answer": answer, "startup": startup + time.process_time() - converted}))


if __name__ == "__main__":
    main()
