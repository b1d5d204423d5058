"""Checks that DuckDB, Polars and pandas read every table of a dataset alike, with default options."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl


def check_table(tracemill: str, lake: Path, table: str) -> None:
    described = subprocess.check_output([tracemill, "tables", table, "--as", "jsonl"])
    columns = [json.loads(line) for line in described.splitlines()]
    # Ids are what a careless reader rounds, so their exact values are compared.
    ids = [column["column"] for column in columns if column["column"] in ("source_id", "record_id")]
    printed = subprocess.run(
        [tracemill, "cat", table, lake, "--as", "jsonl", "--columns", ",".join(ids)], capture_output=True
    )
    if printed.returncode not in (0, 3):
        sys.exit(printed.stderr.decode())
    expected = sorted(tuple(map(int, json.loads(line).values())) for line in printed.stdout.splitlines())
    frames = {
        "DuckDB": duckdb.read_parquet(f"{lake}/{table}/*.parquet").df(),
        "Polars": pl.read_parquet(lake / table).to_pandas(),
        "pandas": pd.read_parquet(lake / table),
    }
    for reader, frame in frames.items():
        if list(frame.columns) != [column["column"] for column in columns]:
            sys.exit(f"{reader} sees other columns in {table}: {list(frame.columns)}")
        if sorted(zip(*(frame[name].tolist() for name in ids), strict=True)) != expected:
            sys.exit(f"{reader} sees other rows in {table}")


def main() -> None:
    tracemill, lake = sys.argv[1], Path(sys.argv[2])
    tables = sorted(folder.name for folder in lake.iterdir() if not folder.name.startswith("_"))
    if "sources" not in tables:
        sys.exit(f"{lake} is not a dataset")
    for table in tables:
        check_table(tracemill, lake, table)
    print(f"DuckDB, Polars and pandas agree on {len(tables)} tables")


if __name__ == "__main__":
    main()
