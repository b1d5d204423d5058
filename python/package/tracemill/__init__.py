"""Says why HPC runs were slow, and reads their traces and profiles as Arrow.

The formats are Darshan, Cube, TAU, OTF2, Global Arrays and H3LPR. An input is a file, a folder, an archive, a
converted dataset, or a file's content as `bytes`. Functions take one, several, or a mapping from names to
contents, and as `**options` the keywords of `Options` or `ViewOptions`: the selection (`since`, `user`, `job`
and others), the view (`focus`, `without`, `ranks`), `threads` and `memory`.

Each is named after the command that gives the same table.
"""

from . import _native
from ._dataset import (
    Compaction,
    Fault,
    Removal,
    Repair,
    Verification,
    compact,
    convert,
    remove,
    repair,
    verify,
)
from ._diagnosis import Page, diagnose, report, summary
from ._errors import ArgumentError, DamageError, DatasetError, FileError, NoSourceError, TracemillError
from ._formats import (
    cube_stat,
    darshan_files,
    darshan_io,
    darshan_jobs,
    darshan_reduce,
    ga_stats,
    otf2_matrix,
    otf2_timeline,
    otf2_waits,
    tau_metadata,
)
from ._profiles import Comparison, compare, diff, profile, ranks, scaling, top
from ._report import DamagedSource, DamageWarning, Diagnostic, GapWarning, Report
from ._request import Options, Selection, ViewOptions
from ._tables import Stream, Summary, read, tables

__all__ = [
    "ArgumentError",
    "Compaction",
    "Comparison",
    "DamageError",
    "DamageWarning",
    "DamagedSource",
    "DatasetError",
    "Diagnostic",
    "Fault",
    "FileError",
    "GapWarning",
    "NoSourceError",
    "Options",
    "Page",
    "Removal",
    "Repair",
    "Report",
    "Selection",
    "Stream",
    "Summary",
    "TracemillError",
    "Verification",
    "ViewOptions",
    "compact",
    "compare",
    "convert",
    "cube_stat",
    "darshan_files",
    "darshan_io",
    "darshan_jobs",
    "darshan_reduce",
    "diagnose",
    "diff",
    "ga_stats",
    "otf2_matrix",
    "otf2_timeline",
    "otf2_waits",
    "profile",
    "ranks",
    "read",
    "remove",
    "repair",
    "report",
    "scaling",
    "summary",
    "tables",
    "tau_metadata",
    "top",
    "verify",
]
__version__ = _native.VERSION
