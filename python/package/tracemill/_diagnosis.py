"""Summaries, findings and the report."""

from __future__ import annotations

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from . import _native
from ._errors import FileError
from ._report import Report, warn_of_damage
from ._request import Inputs, Request, StrPath, ViewOptions
from ._tables import Summary

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Page:
    """A report as one page of `html`, which a notebook shows inline, and the `report` of its scan."""

    html: str = field(repr=False)
    report: Report

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook, and the base keeps its links in the frame.
        page = html.escape(self.html.replace("<meta", '<base href="about:srcdoc"><meta', 1))
        style = "width:100%;height:80vh;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def summary(
    inputs: Inputs, *, scaling: Literal["strong", "weak"] | None = None, **options: Unpack[ViewOptions]
) -> Summary:
    """A row per run: its time, where that went, and its efficiencies or its I/O."""
    return Summary(_native.summary(Request(inputs, options, ViewOptions), scaling))


def diagnose(
    inputs: Inputs,
    *,
    by: Literal["code", "user", "program"] | None = None,
    thresholds: StrPath | None = None,
    **options: Unpack[ViewOptions],
) -> Summary:
    """A row per finding, or `by` group with the core-hours at stake. `thresholds` is a TOML file."""
    return Summary(_native.diagnose(Request(inputs, options, ViewOptions), by, thresholds))


def report(
    inputs: Inputs,
    output: StrPath | None = None,
    *,
    title: str = "Performance report",
    metric: str | None = None,
    thresholds: StrPath | None = None,
    by: str = "ranks",
    repeat: str | None = None,
    weak: bool = False,
    **options: Unpack[ViewOptions],
) -> Page:
    """Each run's summary, findings and pictures. It is also written to `output`, if that is given."""
    if output is not None and Path(output).is_file() and Path(output).suffix not in (".html", ".htm"):
        raise FileError(f"{str(output)!r} exists and is not named like a page, so it is not replaced")
    request = Request(inputs, options, ViewOptions)
    page = Page(*_native.report(request, metric, title, (by, repeat, weak), thresholds))
    if output is not None:
        Path(output).write_text(page.html, encoding="utf-8")
    warn_of_damage(page.report)
    return page
