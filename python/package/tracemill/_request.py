"""Arguments, in the plain form that the native module takes and that Dask can send."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, TypeVar, cast

from ._errors import ArgumentError

StrPath: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = StrPath | bytes
Inputs: TypeAlias = Input | Iterable[Input] | Mapping[str, bytes]
Names: TypeAlias = str | Iterable[str]
Date: TypeAlias = str | date
Ranks: TypeAlias = str | int | Iterable[int]
# A fraction, or text such as "5%".
Share: TypeAlias = float | str
_Number = TypeVar("_Number", bound=float | None)
Identity: TypeAlias = Literal["content", "path", "name"]


class Resources(TypedDict, total=False):
    """What a job may use. `memory` is in bytes."""

    threads: int
    memory: int


class Selection(TypedDict, total=False):
    """Which sources count. Dates are in UTC, and both ends are included."""

    since: Date
    until: Date
    user: str | int | Iterable[str | int]
    job: int | Iterable[int]
    program: Names
    include: Names
    exclude: Names


class RemovalOptions(Resources, Selection, total=False):
    pass


class Options(Resources, Selection, total=False):
    """The keywords of every function that has inputs. They are the command's options."""

    temp_dir: StrPath
    format: str
    param: Names
    metrics: Names
    remap: bool
    strict: bool
    limits: Mapping[str, int]


class ViewOptions(Options, total=False):
    """With the part of a profile or a trace that an analysis looks at."""

    focus: Names
    without: Names
    ranks: Ranks
    all_threads: bool


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _absolute(path: StrPath) -> str:
    """A stream may be read, and a task run, in another working folder."""
    return str(Path(path).absolute())


def _inputs(inputs: Inputs, needs_names: bool) -> list[str | tuple[str, bytes]]:
    if isinstance(inputs, Mapping):
        return [(name, bytes(content)) for name, content in inputs.items()]
    each = [inputs] if isinstance(inputs, str | bytes | os.PathLike) else list(inputs)
    if needs_names and any(isinstance(item, bytes) for item in each):
        raise ArgumentError("a dataset knows a source by its name, so give bytes as {name: bytes}")
    return [
        (f"bytes-{at}", item) if isinstance(item, bytes) else _absolute(item) for at, item in enumerate(each)
    ]


def as_fraction(share: Share) -> float:
    if isinstance(share, str) and re.fullmatch(r"\d*\.?\d+ ?%", share):
        return float(share.removesuffix("%")) / 100
    if isinstance(share, str) or not 0 <= share < 1:
        raise ArgumentError(f"expected a fraction such as 0.05, or text such as '5%', and not {share!r}")
    return share


def checked(name: str, value: _Number, meaning: str = "a whole number") -> _Number:
    """Refuses what the native module could only call a failed conversion."""
    kind = numbers.Integral if "whole" in meaning else numbers.Real
    if value is not None and not (isinstance(value, kind) and float(value) >= 0):
        raise ArgumentError(f"`{name}` must be {meaning} of at least 0, and not {value!r}")
    return value


def _texts(values: str | int | Iterable[str | int]) -> list[str]:
    is_single = isinstance(values, str) or not isinstance(values, Iterable)
    return [str(value) for value in ([values] if is_single else cast(Iterable[object], values))]


def _date(day: Date | None) -> str | None:
    if isinstance(day, datetime):
        return f"{day.astimezone(UTC) if day.tzinfo else day:%Y-%m-%dT%H:%M:%S}"
    return None if day is None else str(day)


class _Selection:
    def __init__(self, options: Selection) -> None:
        self.since = _date(options.get("since"))
        self.until = _date(options.get("until"))
        self.user = _texts(options.get("user", ()))
        jobs = _texts(options.get("job", ()))
        if not all(job.removeprefix("-").isdecimal() for job in jobs):
            raise ArgumentError(f"`job` must be a whole number or several, and not {options.get('job')!r}")
        self.job = [int(job) for job in jobs]
        self.program = as_list(options.get("program", ()))
        self.include = as_list(options.get("include", ()))
        self.exclude = as_list(options.get("exclude", ()))
        # An empty list would otherwise select everything.
        for name in ("user", "job", "program"):
            if name in options and not vars(self)[name]:
                raise ArgumentError(f"`{name}` is empty, so no source can match")


class _Extent:
    def __init__(self, options: ViewOptions) -> None:
        self.focus = as_list(options.get("focus", ()))
        self.without = as_list(options.get("without", ()))
        self.ranks = ",".join(_texts(options["ranks"])) if "ranks" in options else None
        self.all_threads = options.get("all_threads", False)


def check_keywords(given: Mapping[str, object], allowed: type) -> None:
    if unknown := given.keys() - allowed.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


class Request:
    def __init__(
        self, inputs: Inputs, given: Mapping[str, object], allowed: type = Options, needs_names: bool = False
    ) -> None:
        check_keywords(given, allowed)
        options = cast(ViewOptions, {name: value for name, value in given.items() if value is not None})
        self.inputs = _inputs(inputs, needs_names)
        self.threads = checked("threads", options.get("threads"))
        self.memory = checked("memory", options.get("memory"), "a whole number of bytes")
        self.temp_dir = options.get("temp_dir")
        self.format = options.get("format")
        self.selection = _Selection(options)
        self.param = as_list(options.get("param", ()))
        self.metrics = as_list(options.get("metrics", ()))
        self.remap = options.get("remap", False)
        self.strict = options.get("strict", False)
        self.limits = dict(options.get("limits", {}))
        self.extent = _Extent(options)


@dataclass(frozen=True)
class Target:
    output: str
    tables: list[str] | None
    partition_by: list[str]
    identity: Identity | None
    anonymize_key: bytes | None
    public_mounts: list[str]
    readmit: bool
    shard: tuple[int, int] | None = None

    @classmethod
    def of(
        cls,
        output: StrPath,
        tables: Names | None,
        partition_by: Names,
        identity: Identity | None,
        key: bytes | None,
        public_mounts: Names,
        readmit: bool,
    ) -> "Target":
        chosen = None if tables is None else as_list(tables)
        return cls(
            _absolute(output), chosen, as_list(partition_by), identity, key, as_list(public_mounts), readmit
        )
