"""The data source "tracedat" for Apache Spark 4.1 or later. See trace-cmd-fleet(7).

    tracecmd.spark.register(spark)
    spark.read.format("tracedat").option("table", "wakeups").load("traces/*.dat")
"""

from __future__ import annotations

import glob
import json
import math
import os
import sys
from collections.abc import Iterator
from typing import NamedTuple, Optional

import pyarrow
from pyspark.sql import SparkSession, datasource
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from ._errors import UsageError
from ._fleet import FILES, ORIGIN, Member, expand, merge, printable

__all__ = ["TraceDataSource", "register"]

_OPTIONS = ("table", "columns", "all_columns", "ts_start", "ts_end", "partition_bytes")
_PARTITION_BYTES = 64 << 20
# Opening a file costs about as much as reading this many bytes of it.
_OPENING_BYTES = 1 << 20


class _Part(NamedTuple):
    """The rows of one file from `start` on, and before `end`."""

    path: str
    start: Optional[int] = None
    end: Optional[int] = None


def _report(member: Member) -> None:
    if member.damage:
        print("tracedat:", printable(member.damage), file=sys.stderr, flush=True)


class _Reader(datasource.DataSourceReader):
    """It has no pushFilters(): Spark 4.1 keeps the parts that it planned with one query's filters
    for the frame's next query that has none, which would then silently lack rows.
    """

    def __init__(self, source: TraceDataSource, schema: StructType) -> None:
        self.paths, self.table, self.schema = source.paths, source.table, schema
        self.size = source.number("partition_bytes", least=1) or _PARTITION_BYTES
        self.start, self.end = source.number("ts_start"), source.number("ts_end")
        if self.table == "files" and (self.start, self.end) != (None, None):
            raise UsageError("the table files has no ts")

    def _split(self, path: str, size: int) -> list[_Part]:
        if self.table == "files":
            return [_Part(path)]
        trace = Member(path).trace if size > self.size else None
        times = trace.checkpoints if trace else []
        slices = len(times) + 1
        count = min(math.ceil(size / self.size), slices)
        cuts = [times[i * slices // count - 1] for i in range(1, count)]
        cuts = [t for t in cuts if t > (self.start or 0) and (self.end is None or t < self.end)]
        return [_Part(path, *ends) for ends in zip([self.start, *cuts], [*cuts, self.end])]

    def partitions(self) -> list[datasource.InputPartition]:
        """A large file is split at its checkpoints, and small ones share a task."""
        tasks: list[list[_Part]] = []
        room = 0
        for path in self.paths:
            size = os.path.getsize(path)
            parts = self._split(path, size)
            for part in parts:
                cost = max(size // len(parts), _OPENING_BYTES)
                if cost > room or len(parts) > 1:
                    tasks.append([])
                    room = self.size
                tasks[-1].append(part)
                room -= cost
        return [datasource.InputPartition(parts) for parts in tasks]

    def read(self, partition: datasource.InputPartition) -> Iterator[pyarrow.RecordBatch]:
        schema = to_arrow_schema(self.schema)
        for path, start, end in partition.value:
            member = Member(path)
            if self.table == "files":
                yield member.description().select(schema.names).cast(schema)
            else:
                yield from member.batches(self.table, schema, ts=(start, end))
            _report(member)


class TraceDataSource(datasource.DataSource):
    def __init__(self, options: dict[str, str]) -> None:
        super().__init__(options)
        for key in options:
            if key.lower() not in (*_OPTIONS, "path", "paths"):
                raise UsageError(f"tracedat has no option '{key}', only {', '.join(_OPTIONS)}")
        self.table = options.get("table", "events")
        self.paths: list[str] = []
        for pattern in (
            json.loads(options["paths"]) if "paths" in options else [options.get("path")]
        ):
            if not pattern:
                raise UsageError("tracedat needs a path: load('traces/*.dat')")
            matches = [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)
            if not (found := expand(sorted(matches))):
                raise FileNotFoundError(f"no trace matches {pattern}")
            self.paths += map(os.path.abspath, found)
        self.paths = list(dict.fromkeys(self.paths))

    @classmethod
    def name(cls) -> str:
        return "tracedat"

    def _merged(self, all_columns: bool) -> pyarrow.Schema:
        if self.table == "files":
            return FILES
        columns: dict[str, pyarrow.DataType] = {}
        for path in self.paths:
            member = Member(path)
            merge(columns, member.fields(self.table, all_columns))
            _report(member)
        if not columns:
            raise UsageError(f"none of the {len(self.paths)} files has a table '{self.table}'")
        return pyarrow.schema([*ORIGIN, *columns.items()])

    def schema(self) -> StructType:
        names = self.options.get("columns", "").replace(",", " ").split()
        all_columns = self.options.get("all_columns", "false").lower()
        if all_columns not in ("true", "false"):
            raise UsageError(f"all_columns is true or false, not '{all_columns}'")
        schema = self._merged(bool(names) or all_columns == "true")
        for name in names:
            if name not in schema.names:
                raise UsageError(f"{self.table} has no '{name}', only {', '.join(schema.names)}")
        return from_arrow_schema(pyarrow.schema(map(schema.field, names)) if names else schema)

    def number(self, key: str, least: int = 0) -> Optional[int]:
        if key not in self.options:
            return None
        if not (text := str(self.options[key])).isdecimal() or int(text) < least:
            raise UsageError(f"{key} is a whole number from {least} up, not '{text}'")
        return int(text)

    def reader(self, schema: StructType) -> datasource.DataSourceReader:
        return _Reader(self, schema)


def register(spark: SparkSession) -> None:
    """Adds the format "tracedat" to a session."""
    spark.dataSource.register(TraceDataSource)
