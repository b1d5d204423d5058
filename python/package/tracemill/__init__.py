"""Reads Darshan, Cube, TAU, Global Arrays and H3LPR files as Arrow, and converts them to Parquet.

An input is a file, a folder, an archive, a converted dataset, or a file's content as `bytes`. Functions take
one, several, or a mapping from names to contents, and the keywords of `Options`.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from . import _native
from ._errors import ArgumentError, DamageError, DatasetError, FileError, NoSourceError, TracemillError
from ._report import DamagedSource, DamageWarning, Diagnostic, Report, warn_of_damage
from ._request import Identity, Inputs, Names, Options, Request, StrPath, Target, as_list
from ._tables import Stream, Summary

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "ArgumentError",
    "DamageError",
    "DamageWarning",
    "DamagedSource",
    "DatasetError",
    "Diagnostic",
    "FileError",
    "NoSourceError",
    "Options",
    "Report",
    "Stream",
    "Summary",
    "TracemillError",
    "convert",
    "darshan_files",
    "darshan_jobs",
    "ga_stats",
    "profile",
    "read",
    "tables",
]
__version__ = _native.VERSION


def read(inputs: Inputs, table: str, columns: Names | None = None, **options: Unpack[Options]) -> Stream:
    """One table as a lazy Arrow stream, as in `polars.DataFrame(read("logs", "darshan_posix"))`.

    Columns that are not named are not built.
    """
    return Stream(Request(inputs, options), table, None if columns is None else as_list(columns))


def convert(
    inputs: Inputs,
    output: StrPath,
    *,
    tables: Names | None = None,
    partition_by: Names = (),
    identity: Identity | None = None,
    anonymize_key: bytes | None = None,
    public_mounts: Names = (),
    shard: tuple[int, int] | None = None,
    **options: Unpack[Options],
) -> Report:
    """Writes a Parquet dataset, or adds the new and changed sources to it, as in `convert("logs", "lake")`.

    The dataset remembers its options. `shard` is an index from 0 and a count. After Ctrl-C, the same call
    finishes the job.
    """
    target = replace(Target.of(output, tables, partition_by, identity, anonymize_key, public_mounts), shard=shard)
    return warn_of_damage(_native.convert(Request(inputs, options, needs_names=True), target))


def tables(name: str | None = None) -> Summary:
    """A row for each table, or for each column of the one that is named, with its description."""
    return Summary(_native.tables(name), Report())


def darshan_jobs(
    inputs: Inputs,
    *,
    modules: Names = (),
    include_names: Names = (),
    exclude_names: Names = (),
    limit: int | None = None,
    **options: Unpack[Options],
) -> Summary:
    """A row per log and module, from the most bytes down. Record names are chosen by regular expressions."""
    choice = as_list(modules), as_list(include_names), as_list(exclude_names)
    return Summary(*_native.darshan_jobs(Request(inputs, options), choice, limit))


def darshan_files(
    inputs: Inputs,
    *,
    modules: Names = (),
    include_names: Names = (),
    exclude_names: Names = (),
    limit: int | None = None,
    **options: Unpack[Options],
) -> Summary:
    """A row per file and module over all logs, with the arguments of `darshan_jobs`."""
    choice = as_list(modules), as_list(include_names), as_list(exclude_names)
    return Summary(*_native.darshan_files(Request(inputs, options), choice, limit))


def ga_stats(inputs: Inputs, **options: Unpack[Options]) -> Summary:
    """The count and time of Global Arrays accesses by run, process, array and operation."""
    return Summary(*_native.ga_stats(Request(inputs, options)))


def profile(inputs: Inputs, metric: str | None = None, **options: Unpack[Options]) -> Summary:
    """Any format as a row per source, metric and call path, with statistics over the ranks."""
    return Summary(*_native.profile(Request(inputs, options), metric))
