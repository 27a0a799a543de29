"""An open trace."""

from __future__ import annotations

import os
import sys
import warnings
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, Optional, Union, cast

from . import _native
from ._errors import DamageError, DamageWarning, TraceWarning, UsageError
from ._selection import Names, Numbers, Processes, arguments, encode, select, ts_range
from ._tables import ArrowTable, Column, Rows, make_columns, make_dataframe, make_rows

if TYPE_CHECKING:
    import pandas

Path = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]


@dataclass(frozen=True)
class Info:
    """What a file says of itself. None is what it does not say."""

    uname: Optional[str]
    recorder: Optional[str]
    clock: Optional[str]
    nanoseconds: bool  # False if times are a bare counter
    first_ts: int
    last_ts: int
    cpus: int
    instances: tuple[str, ...]
    file_version: int
    compression: str
    page_size: int
    long_size: int
    latency_text: Optional[str]


class EventType(NamedTuple):
    system: str
    name: str
    id: int
    fields: dict[str, str]  # from a name to its C type


class Counts(NamedTuple):
    events: int
    lost: int
    uncounted_losses: int


class Imported(NamedTuple):
    events: int
    lost: int
    unused: int  # lines or samples that gave no event
    damaged: int  # those of the lines that looked like events


def _warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called into this package."""
    frame: Optional[FrameType] = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def import_trace(
    path: Path,
    output: Path = "trace.dat",
    *,
    kallsyms: Optional[Path] = None,
    machine: Optional[str] = None,
    compression: Optional[str] = None,
    file_version: int = 7,
    salvage: bool = False,
) -> Imported:
    """Makes a trace.dat from ftrace text or perf.data, as trace-cmd-import(1) does."""
    source, target, symbols = map(os.fsencode, (path, output, kallsyms or ""))
    counts, messages, damage = _native.import_trace(
        source, target, symbols, machine, compression, file_version
    )
    for message in messages:
        _warn(message, TraceWarning)
    if damage and not salvage:
        raise DamageError(damage)
    if damage:
        _warn(damage, DamageWarning)
    return Imported(*counts)


class Trace:
    """A trace.dat file.

    Damage raises DamageError as soon as it is met. With `salvage`, it gives a DamageWarning, and
    all that is intact is read. Without `plugins`, event text is that of `trace-cmd report -N`.
    `symfs` and `lines` name user frames as in trace-cmd-symbols(7).

    Methods that read events take the same selection: `start` (included) and `end` (left out), in
    the units of Event.ts; a `cpu`, `pid`, `comm` (a glob) or `filter` (as for report -F), or
    several of each; and an `instance`, where "" is the top buffer.
    """

    def __init__(
        self,
        path: Path = "trace.dat",
        *,
        salvage: bool = False,
        plugins: bool = True,
        symfs: Optional[Path] = None,
        lines: bool = False,
    ) -> None:
        self.path = os.fsdecode(path)
        self._salvage = salvage
        self._told: set[str] = set()
        self._input: Optional[_native.Input] = _native.Input(
            os.fsencode(path), plugins, os.fsencode(symfs or ""), lines
        )
        self._check(self._input)

    def close(self) -> None:
        """Ends the use of the trace. Events that were read from it go on working."""
        self._input = None

    @property
    def closed(self) -> bool:
        return self._input is None

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[_native.Event]:
        return self.events()

    def __repr__(self) -> str:
        return f"<{'closed ' * self.closed}Trace {self.path!r}>"

    def _open(self) -> _native.Input:
        if self._input is None:
            raise UsageError(f"{self.path}: the trace is closed")
        return self._input

    def _check(self, source: _native.Input) -> None:
        """Passes on what the library has noticed since the last call."""
        while (message := source.take_message()) is not None:
            _warn(message, TraceWarning)
        if (damage := source.damage()) is None:
            return
        if not self._salvage:
            raise DamageError(f"{damage}\nTrace(..., salvage=True) reads all that is intact")
        if not self._told.issuperset(lines := damage.splitlines()):
            self._told.update(lines)
            _warn(damage, DamageWarning)

    @property
    def info(self) -> Info:
        return Info(**self._open().info())

    @property
    def event_types(self) -> list[EventType]:
        """Every type that the file has a format for, whether or not it has such events."""
        return [EventType(*described) for described in self._open().event_types()]

    def symbol(self, address: int) -> Optional[str]:
        """The name of the kernel function, or other symbol, that holds an address."""
        return self._open().symbol(address)

    def events(
        self,
        name: Names = None,
        *,
        start: Optional[int] = None,
        end: Optional[int] = None,
        cpu: Numbers = None,
        pid: Numbers = None,
        comm: Names = None,
        process: Processes = None,
        filter: Names = None,
        instance: Optional[str] = None,
    ) -> Iterator[_native.Event]:
        """The events of one type ("EVENT" or "SYSTEM:EVENT"), of several or of all, by time."""
        source = self._open()
        reader = source.reader(select(name, start, end, cpu, pid, comm, filter, instance, process))

        def read() -> Iterator[_native.Event]:
            while batch := reader.read():
                if not self._salvage:
                    self._check(source)
                yield from batch
            self._check(source)

        return read()

    def count(
        self,
        name: Names = None,
        *,
        start: Optional[int] = None,
        end: Optional[int] = None,
        cpu: Numbers = None,
        instance: Optional[str] = None,
    ) -> Counts:
        """How many events there are, and how many the kernel lost among them."""
        source = self._open()
        counts = source.count(select(name, start, end, cpu, instance=instance))
        self._check(source)
        return Counts(*counts)

    def columns(
        self,
        name: str,
        *,
        start: Optional[int] = None,
        end: Optional[int] = None,
        cpu: Numbers = None,
        pid: Numbers = None,
        comm: Names = None,
        process: Processes = None,
        filter: Names = None,
        instance: Optional[str] = None,
        all_columns: bool = False,
        tgid: bool = False,
    ) -> dict[str, Column]:
        """The events of one type as columns: ts, cpu, pid, comm, and then the fields.

        Numbers are memoryviews of 64-bit integers, strings are TextColumns, and arrays are lists.
        A field whose name is taken becomes field_NAME, as in SQL. With `all_columns`, the derived
        columns follow, such as FIELD_name and FIELD_string. With `tgid`, the last column is the
        process, or -1 if unknown; a field of that name is kept instead.
        """
        source = self._open()
        selection = select([name], start, end, cpu, pid, comm, filter, instance, process)
        native = source.columns(selection, all_columns)
        self._check(source)
        columns = make_columns(native)
        if tgid and "tgid" not in columns:
            pids = cast(memoryview, columns["pid"])
            tgids = {thread: source.tgid(thread) for thread in set(pids)}
            columns["tgid"] = memoryview(array("q", map(tgids.__getitem__, pids)))
        return columns

    def dataframe(
        self,
        name: str,
        *,
        start: Optional[int] = None,
        end: Optional[int] = None,
        cpu: Numbers = None,
        pid: Numbers = None,
        comm: Names = None,
        process: Processes = None,
        filter: Names = None,
        instance: Optional[str] = None,
        all_columns: bool = False,
        tgid: bool = False,
    ) -> pandas.DataFrame:
        """columns() as a pandas frame, with strings as categories."""
        return make_dataframe(
            self.columns(
                name,
                start=start,
                end=end,
                cpu=cpu,
                pid=pid,
                comm=comm,
                process=process,
                filter=filter,
                instance=instance,
                all_columns=all_columns,
                tgid=tgid,
            )
        )

    def query(
        self,
        sql: str,
        *,
        start: Optional[int] = None,
        end: Optional[int] = None,
        cpu: Numbers = None,
        pid: Numbers = None,
        comm: Names = None,
        process: Processes = None,
        instance: Optional[str] = None,
    ) -> Rows:
        """Runs SQL over the tables of trace-cmd-query(1)."""
        source = self._open()
        selection = select(None, start, end, cpu, pid, comm, instance=instance, process=process)
        native = source.query(encode(sql), selection)
        self._check(source)
        return make_rows(native)

    def arrow(
        self,
        table: str = "events",
        columns: Optional[Iterable[str]] = None,
        *,
        all_columns: bool = False,
        ts: tuple[Optional[int], Optional[int]] = (None, None),
        **selection: Any,
    ) -> ArrowTable:
        """An event type's table, or "events", "runs", "wakeups" or "spans", for Arrow.

        `ts` keeps the rows whose ts is from its first time on and before its second, so that
        ranges that adjoin give each span once.
        """
        source, chosen = self._open(), select(None, **selection)
        wanted = [columns] if isinstance(columns, str) else columns
        names = None if wanted is None else [encode(name) for name in wanted]
        first, stop = ts_range(*ts)
        check = partial(self._check, source)
        return ArrowTable(
            partial(source.arrow, encode(table), chosen, names, all_columns, first, stop, check)
        )

    def arrow_query(self, sql: str, **selection: Any) -> ArrowTable:
        """What query() gives, for Arrow, without holding the rows."""
        source, chosen = self._open(), select(None, **selection)
        check = partial(self._check, source)
        return ArrowTable(partial(source.query_arrow, encode(sql), chosen, check))

    @property
    def checkpoints(self) -> list[int]:
        """Times from which spans can be read without the events before them."""
        return self._open().checkpoints()

    def _analyze(
        self, name: str, table: Optional[str], options: dict[str, Any], *picture: Any
    ) -> dict[str, Rows]:
        source = self._open()
        baseline: Optional[Trace] = options.pop("baseline", None)
        keywords = "start", "end", "cpu", "pid", "comm", "process", "instance"
        selection = select(**{key: options.pop(key, None) for key in keywords})
        other = baseline._open() if baseline else None
        tables = source.analyze(name, arguments(options), selection, other, table, *picture)
        self._check(source)
        if baseline and other:
            baseline._check(other)
        return {key: make_rows(native) for key, native in tables.items()}

    def tables(self, analysis: str, /, **options: Any) -> dict[str, Rows]:
        """All the tables of an analysis, such as "summary", from one reading.

        The keywords are the selection of query(), a `baseline` trace, and the analysis's options.
        """
        return self._analyze(analysis, None, options)

    def table(self, analysis: str, table: str = "", /, **options: Any) -> Rows:
        """One of tables(), by default the main one. The others are not worked out."""
        return self._analyze(analysis, table, options)[table]

    def summary(self, *, table: str = "", **options: Any) -> pandas.DataFrame:
        """A table of trace-cmd-summary(1): where the CPU time went."""
        return self.table("summary", table, **options).dataframe()

    def latency(
        self, kind: Optional[str] = None, *, table: str = "", **options: Any
    ) -> pandas.DataFrame:
        """A table of trace-cmd-latency(1): how long wakeups, calls or the like took."""
        return self.table("latency", table, kind=kind, **options).dataframe()

    def why(self, *, table: str = "", **options: Any) -> pandas.DataFrame:
        """A table of trace-cmd-why(1): the critical path of a delay."""
        return self.table("why", table, **options).dataframe()

    def flamegraph(self, *, table: str = "", **options: Any) -> pandas.DataFrame:
        """A table of trace-cmd-flamegraph(1): each stack and its weight."""
        return self.table("flamegraph", table, **options).dataframe()

    def flamegraph_svg(self, path: Path, title: Optional[str] = None, **options: Any) -> None:
        """Draws what flamegraph() gives."""
        self._analyze("flamegraph", None, options, os.fsencode(path), title)

    def profile(self, *, table: str = "", **options: Any) -> pandas.DataFrame:
        """A table of trace-cmd-profile(1): the time and the events of each task."""
        return self.table("profile", table, **options).dataframe()

    def hist(self, *, table: str = "", **options: Any) -> pandas.DataFrame:
        """A table of trace-cmd-hist(1): the call chains."""
        return self.table("hist", table, **options).dataframe()

    def mem(self, *, table: str = "", **options: Any) -> pandas.DataFrame:
        """A table of trace-cmd-mem(1): who allocated kernel memory."""
        return self.table("mem", table, **options).dataframe()

    def export(
        self,
        path: Path,
        format: Optional[str] = None,
        *,
        start: Optional[int] = None,
        end: Optional[int] = None,
        cpu: Numbers = None,
        pid: Numbers = None,
        comm: Names = None,
        process: Processes = None,
        filter: Names = None,
        all_columns: bool = False,
    ) -> int:
        """Writes "perfetto", "ctf", "json" or "csv", by default as the path ends; counts events."""
        source = self._open()
        selection = select(None, start, end, cpu, pid, comm, filter, process=process)
        events = source.export(os.fsencode(path), format, selection, all_columns)
        self._check(source)
        return events
