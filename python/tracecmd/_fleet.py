"""What Parquet and Spark share: one table over the traces of many machines and kernels."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Optional

import pyarrow

from ._errors import DamageError, FormatError, TraceWarning, UnsupportedError, UsageError
from ._selection import encode
from ._trace import Trace

SPAN_TABLES = ("runs", "wakeups", "spans")
ORIGIN = [pyarrow.field("host", pyarrow.string()), pyarrow.field("file", pyarrow.string())]
FILES = pyarrow.schema(
    [
        *ORIGIN,
        ("uname", pyarrow.string()),
        ("clock", pyarrow.string()),
        ("first_ts", pyarrow.int64()),
        ("last_ts", pyarrow.int64()),
        ("events", pyarrow.int64()),
        ("lost", pyarrow.int64()),
        ("damage", pyarrow.string()),
    ]
)


def valid(text: str) -> str:
    return encode(text).decode("utf-8", "replace")


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda c: f"\\x{ord(c[0]):02x}", valid(text))


def _signed(time: int) -> int:
    return time - 2**64 if time >= 2**63 else time


class _Quiet(Trace):
    """Most files of a fleet lack some table, and their damage is told once, at the end."""

    def _check(self, source: Any) -> None:
        while (message := source.take_message()) is not None:
            if not message.startswith(("the trace has no ", "the trace lacks ")):
                warnings.warn(f"{self.path}: {message}", TraceWarning)


class Member:
    """One file of a fleet. One that is no trace, or is cut too short to open, has no rows."""

    def __init__(self, path: str, **options: Any) -> None:
        self.file, self.host = valid(path), "unknown"
        self.trace: Optional[Trace] = None
        self._failure: Optional[str] = None
        try:
            self.trace = _Quiet(path, **options)
        except (DamageError, FormatError, UnsupportedError) as error:
            self._failure = str(error)
            return
        self.info = self.trace.info
        if len(words := (self.info.uname or "").split()) > 1:
            self.host = valid(words[1])

    @property
    def damage(self) -> Optional[str]:
        """All that has been met so far."""
        return self.trace._open().damage() if self.trace else self._failure

    def description(self) -> pyarrow.RecordBatch:
        """Its row of the table `files`. This reads the whole file."""
        row: dict[str, Any] = {"host": self.host, "file": self.file, "events": 0, "lost": 0}
        if self.trace:
            row["events"], row["lost"], _ = self.trace.count()
            row.update(first_ts=_signed(self.info.first_ts), last_ts=_signed(self.info.last_ts))
            row.update(uname=self.info.uname, clock=self.info.clock, lost=_signed(row["lost"]))
        row["damage"] = self.damage
        row = {key: valid(item) if isinstance(item, str) else item for key, item in row.items()}
        return pyarrow.RecordBatch.from_pylist([row], FILES)

    def fields(self, table: str, all_columns: bool) -> dict[str, pyarrow.Field]:
        """The table's columns by their names in a fleet; none if this kernel lacks the event."""
        if not self.trace:
            return {}
        try:
            empty = self.trace.arrow(table, all_columns=all_columns, ts=(0, 0))
        except (UsageError, DamageError, FormatError):
            return {}
        return {
            f"field_{field.name}" if field.name.lower() in ("host", "file") else field.name: field
            for field in pyarrow.RecordBatchReader.from_stream(empty).schema
        }

    def batches(
        self, table: str, schema: pyarrow.Schema, **selection: Any
    ) -> Iterator[pyarrow.RecordBatch]:
        """Decodes only the columns of `schema`. Those that this kernel lacks are null."""
        own = self.fields(table, all_columns=True)
        if not self.trace or not own:
            return
        names = [name for name in schema.names if name in own]
        stream = self.trace.arrow(table, [own[name].name for name in names], **selection)
        constants = {"host": self.host, "file": self.file}
        for batch in pyarrow.RecordBatchReader.from_stream(stream):
            columns = dict(zip(names, batch.columns))
            arrays = [
                _cast(columns[field.name], field.type)
                if field.name in columns
                else pyarrow.repeat(
                    pyarrow.scalar(constants.get(field.name), field.type), len(batch)
                )
                for field in schema
            ]
            yield pyarrow.RecordBatch.from_arrays(arrays, schema=schema)


def _cast(column: pyarrow.Array, wanted: pyarrow.DataType) -> pyarrow.Array:
    if column.type == wanted:
        return column
    if wanted == pyarrow.binary():
        column = column.cast(pyarrow.string())
    return column.cast(wanted)


def merge(into: dict[str, pyarrow.DataType], fields: dict[str, pyarrow.Field]) -> None:
    """A column whose type differs between kernels gets the one that holds the values of both."""
    widening = [pyarrow.int64(), pyarrow.string(), pyarrow.binary()]
    for name, field in fields.items():
        into[name] = max(into.get(name, field.type), field.type, key=widening.index)


def expand(paths: Iterable[str]) -> list[str]:
    """A folder stands for each NAME.dat and NAME.dat.N anywhere in it."""
    found = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
            continue
        inside = [os.path.join(top, name) for top, _, names in os.walk(path) for name in names]
        found += sorted(name for name in inside if re.search(r"\.dat(\.\d+)?$", name))
    return list(dict.fromkeys(found))
