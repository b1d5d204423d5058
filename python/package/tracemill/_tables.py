"""What Polars, DuckDB, pyarrow and pandas take, through Arrow's PyCapsule interface."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from . import _native
from ._report import GapWarning, Report, warn_of_damage
from ._request import Inputs, Names, Options, Request, as_list

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Unpack


class Stream:
    """One table of some inputs. Nothing is read until a library takes it, and each that does reads anew.

    `report` is that of the latest reading that came to its end, and `None` before.
    """

    def __init__(self, request: Request, table: str, columns: list[str] | None) -> None:
        self._request, self._table, self._columns = request, table, columns
        self.report: Report | None = None
        # A wrong name is reported here, and not from inside another library.
        self.__arrow_c_schema__()

    def __arrow_c_schema__(self) -> object:
        return _native.schema(self._table, self._columns)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.stream(self._request, self._table, self._columns, self._end)

    def _end(self, report: Report) -> None:
        self.report = report
        warn_of_damage(report)

    def __repr__(self) -> str:
        return f"<tracemill.Stream of {self._table}>"


class Summary:
    """A table that is already computed, and the `report` of the scan behind it.

    It prints as the command does, for the first 20 runs or rows.
    """

    _FRAMES_TO_CALLER = 2

    def __init__(self, answer: _native.Answer) -> None:
        self._answer, self.report = answer, answer.report()
        warn_of_damage(self.report, frames_above=self._FRAMES_TO_CALLER)
        for gap in answer.warnings:
            # Quoting keeps an input's control characters from the terminal.
            warnings.warn(repr(gap)[1:-1], GapWarning, stacklevel=self._FRAMES_TO_CALLER + 1)

    def __arrow_c_schema__(self) -> object:
        return self._answer.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._answer.stream()

    def to_pandas(self) -> pandas.DataFrame:
        """The table as a data frame, which takes pandas and pyarrow."""
        import pyarrow

        return pyarrow.table(self).to_pandas()

    def __repr__(self) -> str:
        return f"{self._answer.text().rstrip()}\n[rows in the table: {self._answer.row_count():,}]"


def read(inputs: Inputs, table: str, columns: Names | None = None, **options: Unpack[Options]) -> Stream:
    """One table as a lazy Arrow stream, as in `polars.DataFrame(read("logs", "darshan_posix"))`.

    Columns that are not named are not built.
    """
    return Stream(Request(inputs, options), table, None if columns is None else as_list(columns))


def tables(name: str | None = None) -> Summary:
    """A row for each table, or for each column of the one that is named, with its description."""
    return Summary(_native.tables(name))
