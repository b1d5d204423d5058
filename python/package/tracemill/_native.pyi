from collections.abc import Callable
from typing import TypeAlias, final

from ._report import Report
from ._request import Request, Target

__all__ = [
    "VERSION",
    "Rows",
    "convert",
    "darshan_files",
    "darshan_jobs",
    "ga_stats",
    "profile",
    "run_command",
    "schema",
    "stream",
    "tables",
]

_Choice: TypeAlias = tuple[list[str], list[str], list[str]]

VERSION: str

@final
class Rows:
    def schema(self) -> object: ...
    def stream(self) -> object: ...

def schema(table: str, columns: list[str] | None) -> object: ...
def stream(
    request: Request, table: str, columns: list[str] | None, on_end: Callable[[Report], None]
) -> object: ...
def convert(request: Request, target: Target) -> Report: ...
def tables(name: str | None) -> Rows: ...
def darshan_jobs(request: Request, choice: _Choice, limit: int | None) -> tuple[Rows, Report]: ...
def darshan_files(request: Request, choice: _Choice, limit: int | None) -> tuple[Rows, Report]: ...
def ga_stats(request: Request) -> tuple[Rows, Report]: ...
def profile(request: Request, metric: str | None) -> tuple[Rows, Report]: ...
def run_command(arguments: list[str]) -> int: ...
