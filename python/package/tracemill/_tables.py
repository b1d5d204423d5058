"""What Polars, DuckDB, pyarrow and pandas take, through Arrow's PyCapsule interface."""

from . import _native
from ._report import Report, warn_of_damage
from ._request import Request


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
    """A small table that is already computed, and the `report` of the scan behind it."""

    def __init__(self, rows: _native.Rows, report: Report) -> None:
        self._rows, self.report = rows, report
        warn_of_damage(report, frames_above=2)

    def __arrow_c_schema__(self) -> object:
        return self._rows.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.stream()
