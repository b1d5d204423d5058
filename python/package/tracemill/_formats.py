"""Each format's own analyses. They pass over the sources of other formats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from . import _native
from ._request import Inputs, Names, Options, Ranks, Request, ViewOptions, as_list, check_keywords, checked
from ._tables import Summary

if TYPE_CHECKING:
    from typing_extensions import Unpack

_NANOSECONDS = 1e9


def darshan_jobs(
    inputs: Inputs,
    *,
    modules: Names = (),
    include_names: Names = (),
    exclude_names: Names = (),
    order_by: str = "total_bytes",
    limit: int | None = None,
    **options: Unpack[Options],
) -> Summary:
    """A row per log and module, from the largest down. Record names are chosen by regular expressions."""
    choice = as_list(modules), as_list(include_names), as_list(exclude_names)
    return Summary(_native.darshan_jobs(Request(inputs, options), choice, order_by, checked("limit", limit)))


def darshan_files(
    inputs: Inputs,
    *,
    modules: Names = (),
    include_names: Names = (),
    exclude_names: Names = (),
    order_by: str = "total_bytes",
    limit: int | None = None,
    **options: Unpack[Options],
) -> Summary:
    """A row per file and module over all logs, with the arguments of `darshan_jobs`."""
    choice = as_list(modules), as_list(include_names), as_list(exclude_names)
    return Summary(_native.darshan_files(Request(inputs, options), choice, order_by, checked("limit", limit)))


def darshan_io(
    inputs: Inputs,
    *,
    by: Names = (),
    include_names: Names = (),
    exclude_names: Names = (),
    order_by: str | None = None,
    limit: int | None = None,
    **options: Unpack[Options],
) -> Summary:
    """Bytes, operations and access sizes in groups such as `["user", "month"]`. Each byte counts once."""
    choice = as_list(()), as_list(include_names), as_list(exclude_names)
    order = order_by or (None if limit is None else "total_bytes")
    return Summary(
        _native.darshan_io(Request(inputs, options), choice, as_list(by), order, checked("limit", limit))
    )


def darshan_reduce(inputs: Inputs, module: str = "POSIX", **options: Unpack[Options]) -> Summary:
    """A row per log and file, with a module's records combined over the ranks."""
    return Summary(_native.darshan_reduce(Request(inputs, options), module))


def cube_stat(
    inputs: Inputs, *, routines: Names = (), top: int | None = None, **options: Unpack[Options]
) -> Summary:
    """The `metrics`, or else the time, of some routines or of the `top` regions by exclusive time."""
    # The time orders the regions, so it is read even if it is not shown.
    shown = as_list(options.pop("metrics", ()))
    return Summary(_native.cube_stat(Request(inputs, options), shown, as_list(routines), top))


def tau_metadata(inputs: Inputs, *, keys: Names = (), **options: Unpack[Options]) -> Summary:
    """Each thread's metadata, with what it inherits."""
    return Summary(_native.tau_metadata(Request(inputs, options), as_list(keys)))


def ga_stats(inputs: Inputs, **options: Unpack[Options]) -> Summary:
    """The count and time of Global Arrays accesses by run, process, array and operation."""
    return Summary(_native.ga_stats(Request(inputs, options)))


def otf2_matrix(
    inputs: Inputs, *, by: Literal["rank", "node"] = "rank", **options: Unpack[Options]
) -> Summary:
    """The messages and bytes between ranks or nodes."""
    return Summary(_native.otf2_matrix(Request(inputs, options), by))


def otf2_timeline(
    inputs: Inputs,
    *,
    by: Literal["region", "paradigm"] = "region",
    bins: int | None = None,
    ranks: Ranks | None = None,
    start: float = 0,
    end: float | None = None,
    **options: Unpack[Options],
) -> Summary:
    """The time of each region or paradigm in steps. `start` and `end` are seconds of the trace."""
    check_keywords(options, Options)
    request = Request(inputs, {**options, "ranks": ranks}, ViewOptions)
    start, end = checked("start", start, "seconds"), checked("end", end, "seconds")
    end_ns = None if end is None else round(end * _NANOSECONDS)
    return Summary(
        _native.otf2_timeline(request, by, checked("bins", bins), round(start * _NANOSECONDS), end_ns)
    )


def otf2_waits(inputs: Inputs, **options: Unpack[Options]) -> Summary:
    """The time lost to late senders and at collective operations, by call path, rank and cause."""
    return Summary(_native.otf2_waits(Request(inputs, options)))
