"""Results in bulk: the columns of an event type, and the rows of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Optional, Union, overload

from ._selection import encode

if TYPE_CHECKING:
    import pandas
    import pyarrow


class TextColumn(Sequence[Optional[str]]):
    """A column of strings, each stored once: item i is categories[codes[i]].

    The code is -1, and the item None, where the trace lacks the text of a derived column.
    """

    def __init__(self, codes: memoryview, categories: list[str]) -> None:
        self.codes = codes
        self.categories = categories

    def __len__(self) -> int:
        return len(self.codes)

    @overload
    def __getitem__(self, index: int) -> Optional[str]:
        ...

    @overload
    def __getitem__(self, index: slice) -> TextColumn:
        ...

    def __getitem__(self, index: Union[int, slice]) -> Union[str, None, TextColumn]:
        if isinstance(index, slice):
            return TextColumn(self.codes[index], self.categories)
        code = self.codes[index]
        return None if code < 0 else self.categories[code]

    def __repr__(self) -> str:
        return f"<TextColumn of {len(self)} items, {len(self.categories)} distinct>"


Column = Union[memoryview, TextColumn, list[Any]]
NativeColumn = tuple[str, str, Any, Optional[list[bytes]]]


def make_columns(native: Iterable[NativeColumn]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name, layout, values, texts in native:
        while name in columns:
            name = f"field_{name}"
        column = memoryview(values).cast(layout) if layout else values
        if texts is not None:
            column = TextColumn(column, [text.decode("utf-8", "surrogateescape") for text in texts])
        columns[name] = column
    return columns


def _valid(text: str) -> str:
    """pandas cannot hash surrogates, so bytes that are not UTF-8 are spelt out instead."""
    if text.isascii():
        return text
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def make_dataframe(columns: dict[str, Column]) -> pandas.DataFrame:
    import numpy
    import pandas

    def convert(column: Column) -> Any:
        if isinstance(column, TextColumn):
            distinct = pandas.Categorical(
                pandas.Series(map(_valid, column.categories), dtype=object)
            )
            # The code -1 takes the last item, and so stays -1.
            known = numpy.append(distinct.codes, numpy.int8(-1))
            codes = known.take(numpy.asarray(column.codes))
            return pandas.Categorical.from_codes(codes, dtype=distinct.dtype)
        if isinstance(column, memoryview):
            return numpy.frombuffer(column, "int64" if column.format == "q" else "uint64")
        return pandas.Series(column, dtype=object)

    return pandas.DataFrame({name: convert(column) for name, column in columns.items()}, copy=False)


class ArrowTable:
    """A table for pyarrow, Polars, DuckDB and the like. Each use of it reads the trace anew."""

    def __init__(self, open_stream: Callable[[], object]) -> None:
        self._open_stream = open_stream
        self._unread = [open_stream()]  # so that a wrong name or query raises at once

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._unread.pop() if self._unread else self._open_stream()


NativeTable = tuple[tuple[tuple[str, int, int], ...], list[tuple[Any, ...]]]

# By enum tracecmd_unit.
_UNITS = (None, "count", "ns", "ticks", "ns", "ticks", "percent", "bytes")
_INTEGER, _REAL, _TEXT, _UNSIGNED = 1, 2, 3, 5


def _series(values: list[Any], kind: int) -> pandas.Series[Any]:
    """Whatever fits is signed, so that differences are too. A null makes no integer a float."""
    import pandas

    dtype: Any = "float64" if kind == _REAL else object
    if kind in (_INTEGER, _UNSIGNED):
        dtype = "UInt64" if max(filter(None, values), default=0) >= 2**63 else "Int64"
        dtype = dtype if None in values else dtype.lower()
    series: pandas.Series[Any] = pandas.Series(values, dtype=dtype)
    return series


class Rows(list[tuple[Any, ...]]):
    """A table: a list of tuples, with the names of the columns, and the units of some."""

    def __init__(self, columns: tuple[str, ...], rows: Iterable[tuple[Any, ...]]) -> None:
        super().__init__(rows)
        self.columns = columns
        self.units: dict[str, str] = {}
        self._types: list[int] = []

    def dataframe(self) -> pandas.DataFrame:
        import pandas

        rows = [[_valid(item) if isinstance(item, str) else item for item in row] for row in self]
        if not any(self._types):
            return pandas.DataFrame(rows, columns=list(self.columns))
        columns = enumerate(zip(self.columns, self._types))
        frame = pandas.DataFrame(
            {name: _series([row[i] for row in rows], kind) for i, (name, kind) in columns}
        )
        frame.attrs["units"] = dict(self.units)
        return frame

    def arrow(self) -> pyarrow.Table:
        """Readers of Arrow take any list for a list of columns, so Rows is no stream itself."""
        import pyarrow

        def convert(value: Any) -> Any:
            return encode(value).decode("utf-8", "replace") if isinstance(value, str) else value

        types = {_INTEGER: "int64", _REAL: "double", _TEXT: "string", _UNSIGNED: "uint64"}
        arrays = [
            pyarrow.array([convert(row[i]) for row in self], types.get(kind))
            for i, kind in enumerate(self._types or [0] * len(self.columns))
        ]
        return pyarrow.table(arrays, list(self.columns))


def make_rows(native: NativeTable) -> Rows:
    columns, values = native
    rows = Rows(tuple(name for name, _, _ in columns), values)
    rows.units = {name: text for name, _, unit in columns if (text := _UNITS[unit])}
    rows._types = [kind for _, kind, _ in columns]
    return rows
