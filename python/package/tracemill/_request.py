"""Arguments, in the plain form that the native module takes and that Dask can send."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict

from ._errors import ArgumentError

StrPath: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = StrPath | bytes
Inputs: TypeAlias = Input | Iterable[Input] | Mapping[str, bytes]
Names: TypeAlias = str | Iterable[str]
Identity: TypeAlias = Literal["content", "path", "name"]


class Options(TypedDict, total=False):
    """The keywords that every function takes. They are the command's options, with sizes in bytes."""

    threads: int
    memory: int
    temp_dir: StrPath
    format: str
    include: Names
    exclude: Names
    param: Names
    metrics: Names
    remap: bool
    strict: bool
    limits: Mapping[str, int]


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


class Request:
    def __init__(self, inputs: Inputs, options: Options, needs_names: bool = False) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.inputs = _inputs(inputs, needs_names)
        self.threads = options.get("threads")
        self.memory = options.get("memory")
        self.temp_dir = options.get("temp_dir")
        self.format = options.get("format")
        self.include = as_list(options.get("include", ()))
        self.exclude = as_list(options.get("exclude", ()))
        self.param = as_list(options.get("param", ()))
        self.metrics = as_list(options.get("metrics", ()))
        self.remap = options.get("remap", False)
        self.strict = options.get("strict", False)
        self.limits = dict(options.get("limits", {}))


@dataclass(frozen=True)
class Target:
    output: str
    tables: list[str] | None
    partition_by: list[str]
    identity: Identity | None
    anonymize_key: bytes | None
    public_mounts: list[str]
    shard: tuple[int, int] | None = None

    @classmethod
    def of(
        cls, output: StrPath, tables: Names | None, partition_by: Names, identity: Identity | None, key: bytes | None, public_mounts: Names
    ) -> "Target":
        chosen = None if tables is None else as_list(tables)
        return cls(_absolute(output), chosen, as_list(partition_by), identity, key, as_list(public_mounts))
