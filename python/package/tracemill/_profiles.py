"""The analyses of any format's call paths. Without a `metric` they show the time."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _native
from ._request import (
    Inputs,
    Request,
    Selection,
    Share,
    ViewOptions,
    as_fraction,
    as_list,
    check_keywords,
    checked,
)
from ._tables import Summary

if TYPE_CHECKING:
    from typing_extensions import Unpack

Verdict: TypeAlias = Literal["pass", "regression", "inconclusive", "incomparable"]


class Comparison(Summary):
    """The gate's `verdict`, with its reasons in `summary`, and a table of the paths that changed.

    `totals` are those of the baseline and the candidate. It is true if the verdict is a pass and no source is
    damaged, so `assert compare(...)` is a test.
    """

    _FRAMES_TO_CALLER = 3

    def __init__(
        self, answer: _native.Answer, verdict: Verdict, summary: str, totals: list[float] | None
    ) -> None:
        super().__init__(answer)
        self.verdict, self.summary, self.totals = verdict, summary, totals

    def __bool__(self) -> bool:
        return self.verdict == "pass" and not self.report.has_damage

    def __repr__(self) -> str:
        return self._answer.text()

    def _repr_markdown_(self) -> str:
        return self._answer.text()


def profile(inputs: Inputs, metric: str | None = None, **options: Unpack[ViewOptions]) -> Summary:
    """A row per source, metric and call path, with statistics over the ranks. Without a metric it has all."""
    return Summary(_native.profile(Request(inputs, options, ViewOptions), metric))


def top(
    inputs: Inputs,
    metric: str | None = None,
    *,
    limit: int | None = 20,
    inclusive: bool = False,
    callers: bool = False,
    **options: Unpack[ViewOptions],
) -> Summary:
    """Each source's `limit` hot spots, or all. With `callers`, a row is a region and its caller."""
    most = sys.maxsize if limit is None else checked("limit", limit)
    return Summary(_native.top(Request(inputs, options, ViewOptions), metric, most, inclusive, callers))


def ranks(inputs: Inputs, metric: str | None = None, **options: Unpack[ViewOptions]) -> Summary:
    """A row per rank and thread, with where it spent its time."""
    return Summary(_native.ranks(Request(inputs, options, ViewOptions), metric))


def scaling(
    inputs: Inputs,
    metric: str | None = None,
    *,
    by: str = "ranks",
    repeat: str | None = None,
    weak: bool = False,
    exclusive: bool = False,
    min_share: Share = 0.01,
    **options: Unpack[ViewOptions],
) -> Summary:
    """Each region against `ranks`, `threads` or a group of `param`, with speed-up and efficiency."""
    request = Request(inputs, options, ViewOptions)
    return Summary(_native.scaling(request, metric, (by, repeat, weak), exclusive, as_fraction(min_share)))


def _side(inputs: Inputs, own: Selection | None, options: ViewOptions) -> Request:
    own = own or {}
    check_keywords(own, Selection)
    exclude = as_list(options.get("exclude") or ()) + as_list(own.get("exclude") or ())
    return Request(inputs, {**options, **own, "exclude": exclude}, ViewOptions)


def diff(
    baseline: Inputs,
    candidate: Inputs,
    metric: str | None = None,
    *,
    inclusive: bool = False,
    regions: bool = False,
    baseline_selection: Selection | None = None,
    candidate_selection: Selection | None = None,
    **options: Unpack[ViewOptions],
) -> Summary:
    """The change of the whole run, and then of every call path, largest first."""
    sides = _side(baseline, baseline_selection, options), _side(candidate, candidate_selection, options)
    return Summary(_native.diff(sides, metric, inclusive, regions))


def compare(
    baseline: Inputs,
    candidate: Inputs,
    metric: str | None = None,
    *,
    threshold: Share = 0.05,
    min_share: Share = 0.01,
    min_change: float = 0,
    total_only: bool = False,
    baseline_selection: Selection | None = None,
    candidate_selection: Selection | None = None,
    **options: Unpack[ViewOptions],
) -> Comparison:
    """Tests whether the candidate runs are worse. Each source is a repetition."""
    sides = _side(baseline, baseline_selection, options), _side(candidate, candidate_selection, options)
    limits = as_fraction(threshold), as_fraction(min_share), checked("min_change", min_change, "a number")
    return Comparison(*_native.compare(sides, metric, limits, total_only))
