"""Writing a dataset, and its upkeep."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native
from ._report import GapWarning, Report, warn_of_damage
from ._request import Identity, Inputs, Names, Options, RemovalOptions, Request, Resources, StrPath, Target

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Compaction:
    """What `compact` did."""

    segments_before: int
    segments_after: int
    upgraded_tables: list[str]
    repeats_dropped: int


@dataclass(frozen=True)
class Fault:
    """What is wrong with one file of a dataset."""

    path: Path
    problem: str


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if there is no fault.

    `unfinished_commits` and `is_unsettled` tell of a run that is at work or was killed, which is no fault.
    """

    sources: int
    files: int
    faults: list[Fault]
    unfinished_commits: int
    is_unsettled: bool

    def __bool__(self) -> bool:
        return not self.faults


@dataclass(frozen=True)
class Repair:
    """What `repair` did. If it `has_lost_journal`, repeat each `remove` after the next `convert`."""

    records_restored: int
    set_aside: list[Path]
    segments_dropped: int
    copies_dropped: int
    sources_to_read_again: int
    has_lost_journal: bool


@dataclass(frozen=True)
class Removal:
    """The `sources` and `rows` that go, the number of `others` that stay, and the first `locations`."""

    sources: int
    rows: int
    others: int
    locations: list[str]
    warnings: list[str]


def convert(
    inputs: Inputs,
    output: StrPath,
    *,
    tables: Names | None = None,
    partition_by: Names = (),
    identity: Identity | None = None,
    anonymize_key: bytes | None = None,
    public_mounts: Names = (),
    readmit: bool = False,
    shard: tuple[int, int] | None = None,
    **options: Unpack[Options],
) -> Report:
    """Writes a Parquet dataset, or adds the new and changed sources to it, as in `convert("logs", "lake")`.

    The dataset remembers its options. `readmit` takes in again what `remove` took out. `shard` is an
    index from 0 and a count. After Ctrl-C, the same call finishes the job.
    """
    target = Target.of(output, tables, partition_by, identity, anonymize_key, public_mounts, readmit)
    request = Request(inputs, options, needs_names=True)
    return warn_of_damage(_native.convert(request, replace(target, shard=shard)))


def compact(
    dataset: StrPath, *, anonymize_key: bytes | None = None, **options: Unpack[Resources]
) -> Compaction:
    """Joins a dataset's small files, and brings its old ones up to date."""
    return _native.compact(Request((), options, Resources), dataset, anonymize_key)


def verify(dataset: StrPath) -> Verification:
    """Checks a dataset's files, that no source is there twice, and that all shards finished."""
    return _native.verify(dataset)


def repair(dataset: StrPath, *, anonymize_key: bytes | None = None, **options: Unpack[Resources]) -> Repair:
    """Keeps what is intact and sets aside the rest, which the next `convert` reads again."""
    return _native.repair(Request((), options, Resources), dataset, anonymize_key)


def remove(
    dataset: StrPath,
    *,
    dry_run: bool = False,
    anonymize_key: bytes | None = None,
    **options: Unpack[RemovalOptions],
) -> Removal:
    """Takes the selected sources out, and keeps them out of later conversions. A selection is required."""
    removal = _native.remove(Request((), options, RemovalOptions), dataset, anonymize_key, dry_run)
    for gap in removal.warnings:
        warnings.warn(repr(gap)[1:-1], GapWarning, stacklevel=2)
    return removal
