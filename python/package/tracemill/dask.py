"""Conversion on a Dask cluster whose workers see the inputs and the dataset under the same paths."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from . import _native
from ._errors import ArgumentError
from ._report import Report, warn_of_damage
from ._request import Identity, Inputs, Names, Options, Request, StrPath, Target

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack

__all__ = ["convert"]


def _convert_shard(request: Request, target: Target) -> Report:
    return _native.convert(request, target)


def convert(
    client: Client,
    inputs: Inputs,
    output: StrPath,
    *,
    shards: int,
    retries: int = 2,
    tables: Names | None = None,
    partition_by: Names = (),
    identity: Identity | None = None,
    anonymize_key: bytes | None = None,
    public_mounts: Names = (),
    readmit: bool = False,
    **options: Unpack[Options],
) -> Report:
    """Like `tracemill.convert`, as one task per shard, each on one thread unless `threads` is given.

    A task that is run again goes on from its last commit, and counts what came before as `unchanged`.
    Sources that have changed are replaced by one further task, once the shards have ended.
    """
    if shards < 1:
        raise ArgumentError("there must be at least one shard")
    options.setdefault("threads", 1)
    request = Request(inputs, options, needs_names=True)
    whole = Target.of(output, tables, partition_by, identity, anonymize_key, public_mounts, readmit)

    def run(targets: list[Target]) -> Report:
        tasks = client.map(_convert_shard, [request] * len(targets), targets, pure=False, retries=retries)
        return sum((task.result() for task in tasks), Report())

    report = run([replace(whole, shard=(index, shards)) for index in range(shards)])
    if report.deferred:
        report = replace(report, deferred=0) + replace(run([whole]), unchanged=0, copies=0, kept_out=0)
    return warn_of_damage(report)
