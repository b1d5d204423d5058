"""Groups Global Arrays process files as `ga stats` does, on one thread: INPUT OUTPUT polars|duckdb."""

import json
import os
import sys
import time
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import duckdb
import polars as pl
from ga_convert import NARROW, WIDE

Groups = list[tuple[int, ...]]


def with_polars(files: list[str]) -> Groups:
    schema = pl.Schema([(name, pl.Int32()) for name in NARROW] + [(name, pl.Int64()) for name in WIDE])
    events = pl.scan_csv(files, separator=" ", has_header=False, schema=schema, quote_char=None)
    us = pl.col("us")
    groups = events.with_columns(us=pl.col("finish") - pl.col("start")).group_by("process", "handle", "op")
    figures = groups.agg(pl.len(), total=us.sum(), min=us.min(), max=us.max())
    return figures.collect(engine="streaming").rows()


def with_duckdb(files: list[str]) -> Groups:
    columns = dict.fromkeys(NARROW, "INTEGER") | dict.fromkeys(WIDE, "BIGINT")
    events = f"read_csv({files}, delim = ' ', header = false, auto_detect = false, columns = {columns})"
    query = f"""select process, handle, op, count(*), sum(us), min(us), max(us)
    from (select *, finish - start as us from {events}) group by all"""
    return duckdb.connect(config={"threads": 1}).execute(query).fetchall()


def main() -> None:
    startup = time.process_time()
    summarise = {"polars": with_polars, "duckdb": with_duckdb}[sys.argv[3]]
    groups = summarise(sorted(map(str, Path(sys.argv[1]).glob("[0-9]*"))))
    print(
        json.dumps(
            {"answer": [sum(group[column] for group in groups) for column in (3, 4)], "startup": startup}
        )
    )


if __name__ == "__main__":
    main()
