"""Usage: read_filtered.py FOLDER COLUMN [FOLDER COLUMN ...]

Reads each folder of Parquet files with the readers of this environment, and prints a line of JSON for each:
its rows, and for some filters on COLUMN, the rows that they leave when they are applied to the files and
when they are applied in memory. Wrong bounds in a footer make those two differ.
"""

import json
import operator
import sys
from collections.abc import Callable
from typing import Any

import datafusion
import duckdb
import polars
import pyarrow.compute
import pyarrow.dataset

OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
FILTERS = [(sign, value) for sign in OPERATORS for value in (0, 2, 1000)]

# The rows of a table, and how to count those of the files and of the copy in memory that pass a filter.
Counter = Callable[[str, int], tuple[int, int]]
Reading = tuple[int, Counter]


def with_sql(count: Callable[[str], int], column: str) -> Reading:
    def passing(sign: str, value: int) -> tuple[int, int]:
        condition = f'"{column}" {sign} {value}'
        # No reader can take bounds through the sum.
        opaque = f"cast({condition} as int) + 1 = 2"
        return count(f"files where {condition}"), count(f"files where {opaque}")

    return count("files"), passing


def with_duckdb(folder: str, column: str) -> Reading:
    database = duckdb.connect()
    database.execute(f"create view files as from '{folder}/*.parquet'")
    database.execute("create table held as from files")
    return with_sql(lambda rows: database.execute(f"select count(*) from {rows}").fetchall()[0][0], column)


def with_datafusion(folder: str, column: str) -> Reading:
    context = datafusion.SessionContext()
    context.register_parquet("files", folder)
    context.table("files").collect()
    return with_sql(lambda rows: context.sql(f"select count(*) n from {rows}").to_pydict()["n"][0], column)


def with_polars(folder: str, column: str) -> Reading:
    files = polars.scan_parquet(f"{folder}/*.parquet")
    held = files.collect()

    def passing(sign: str, value: int) -> tuple[int, int]:
        condition = OPERATORS[sign](polars.col(column), value)
        return len(files.filter(condition).collect()), len(held.filter(condition))

    return len(held), passing


def with_pyarrow(folder: str, column: str) -> Reading:
    files = pyarrow.dataset.dataset(folder)
    held = files.to_table()

    def passing(sign: str, value: int) -> tuple[int, int]:
        condition: Any = OPERATORS[sign](pyarrow.compute.field(column), value)
        return len(files.to_table(filter=condition)), len(held.filter(condition))

    return len(held), passing


READERS = {
    "DuckDB": with_duckdb,
    "DataFusion": with_datafusion,
    "Polars": with_polars,
    "pyarrow": with_pyarrow,
}

for folder, column in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    for reader, read in READERS.items():
        rows, passing = read(folder, column)
        filtered = {f"{sign} {value}": passing(sign, value) for sign, value in FILTERS}
        print(json.dumps({"folder": folder, "reader": reader, "rows": rows, "filtered": filtered}))
