"""The account of a scan."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

_MOST_NAMED = 100


@dataclass(frozen=True)
class Diagnostic:
    """One problem in a source, as in the `diagnostics` table."""

    severity: Literal["error", "warning"]
    code: str
    part: str | None
    offset: int | None
    line: int | None
    message: str


@dataclass(frozen=True)
class DamagedSource:
    """A source that lost some rows or all. Its location is its path, and its member in an archive."""

    location: str
    status: Literal["partial", "failed"]
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Report:
    """Counts of sources, the bytes read, the rows by table, and the first 100 damaged sources.

    A dataset already held the `unchanged` ones, and has met the `copies` among them at a new path. It has
    `replaced` some of its sources, `kept_out` those that were removed from it, and left out the `lesser`
    ones, which are cut or unreadable versions of what it holds. A shard leaves the `deferred` ones, which
    have changed, to a run without shards. `reached_again` counts what several inputs led to, and was read
    once. A sum over raw files counts the `copies` that it left out. The reports of shards add up with `+`.
    """

    ok: int = 0
    partial: int = 0
    failed: int = 0
    skipped: int = 0
    unchanged: int = 0
    deferred: int = 0
    bytes: int = 0
    rows: Mapping[str, int] = field(default_factory=dict)
    damaged: tuple[DamagedSource, ...] = ()
    reached_again: int = 0
    copies: int = 0
    kept_out: int = 0
    replaced: int = 0
    lesser: int = 0

    @property
    def has_damage(self) -> bool:
        return self.partial + self.failed > 0

    def __add__(self, other: "Report") -> "Report":
        counts = {
            name: count + vars(other)[name] for name, count in vars(self).items() if isinstance(count, int)
        }
        rows = dict(Counter(self.rows) + Counter(other.rows))
        return Report(**counts, rows=rows, damaged=(self.damaged + other.damaged)[:_MOST_NAMED])


class DamageWarning(UserWarning):
    """Some sources are damaged, and only what is intact in them was read. `report` says what was lost."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        first = self.report.damaged[0]
        cause = next((problem.message for problem in first.diagnostics if problem.severity == "error"), "")
        # Quoting keeps an input's control characters from the terminal.
        example = f"{first.location!r}: {cause!r}"
        return f"{self.report.partial} partial and {self.report.failed} failed, first {example}"


class GapWarning(UserWarning):
    """A result leaves something out, such as sources that lack the metric."""


def warn_of_damage(report: Report, frames_above: int = 1) -> Report:
    if report.has_damage:
        warnings.warn(DamageWarning(report), stacklevel=2 + frames_above)
    return report
