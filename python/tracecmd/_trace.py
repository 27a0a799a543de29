"""An open trace."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple, Optional, Union

from . import _native
from ._errors import DamageError, DamageWarning, TraceWarning, UsageError
from ._selection import Names, Numbers, encode, select
from ._tables import Column, Rows, make_columns, make_dataframe

if TYPE_CHECKING:
    import pandas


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


def _warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called into this package."""
    frame: Optional[FrameType] = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


class Trace:
    """A trace.dat file.

    Damage raises DamageError as soon as it is met. With `salvage`, it gives a DamageWarning, and
    all that is intact is read. Without `plugins`, event text is that of `trace-cmd report -N`.

    Methods that read events take the same selection: `start` (included) and `end` (left out), in
    the units of Event.ts; a `cpu`, `pid`, `comm` (a glob) or `filter` (as for report -F), or
    several of each; and an `instance`, where "" is the top buffer.
    """

    def __init__(
        self,
        path: Union[str, bytes, os.PathLike[str], os.PathLike[bytes]] = "trace.dat",
        *,
        salvage: bool = False,
        plugins: bool = True,
    ) -> None:
        self.path = os.fsdecode(path)
        self._salvage = salvage
        self._told: set[str] = set()
        self._input: Optional[_native.Input] = _native.Input(os.fsencode(path), plugins)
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
        filter: Names = None,
        instance: Optional[str] = None,
    ) -> Iterator[_native.Event]:
        """The events of one type ("EVENT" or "SYSTEM:EVENT"), of several or of all, by time."""
        source = self._open()
        reader = source.reader(select(name, start, end, cpu, pid, comm, filter, instance))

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
        filter: Names = None,
        instance: Optional[str] = None,
        all_columns: bool = False,
    ) -> dict[str, Column]:
        """The events of one type as columns: ts, cpu, pid, comm, and then the fields.

        Numbers are memoryviews of 64-bit integers, strings are TextColumns, and arrays are lists.
        A field whose name is taken becomes field_NAME, as in SQL. With `all_columns`, the derived
        columns follow, such as FIELD_name and FIELD_string.
        """
        source = self._open()
        selection = select([name], start, end, cpu, pid, comm, filter, instance)
        native = source.columns(selection, all_columns)
        self._check(source)
        return make_columns(native)

    def dataframe(
        self,
        name: str,
        *,
        start: Optional[int] = None,
        end: Optional[int] = None,
        cpu: Numbers = None,
        pid: Numbers = None,
        comm: Names = None,
        filter: Names = None,
        instance: Optional[str] = None,
        all_columns: bool = False,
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
                filter=filter,
                instance=instance,
                all_columns=all_columns,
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
        instance: Optional[str] = None,
    ) -> Rows:
        """Runs SQL over the tables of trace-cmd-query(1)."""
        source = self._open()
        selection = select(None, start, end, cpu, pid, comm, instance=instance)
        names, rows = source.query(encode(sql), selection)
        self._check(source)
        return Rows(names, rows)
