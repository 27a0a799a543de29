"""Reads the trace.dat files of trace-cmd. See tracecmd(3py).

    with tracecmd.Trace("trace.dat") as trace:
        for event in trace.events("sched_switch"):
            print(event.ts, event.cpu, event["next_comm"])
        frame = trace.dataframe("sched_switch")
"""

from ._errors import (
    DamageError,
    DamageWarning,
    Error,
    FormatError,
    TraceWarning,
    UnsupportedError,
    UsageError,
)
from ._files import Traces
from ._native import VERSION, Event
from ._selection import around
from ._tables import ArrowTable, Column, Rows, TextColumn
from ._trace import Counts, EventType, Imported, Info, Trace, import_trace

__version__: str = VERSION
__all__ = [
    "ArrowTable",
    "Column",
    "Counts",
    "DamageError",
    "DamageWarning",
    "Error",
    "Event",
    "EventType",
    "FormatError",
    "Imported",
    "Info",
    "Rows",
    "TextColumn",
    "Trace",
    "TraceWarning",
    "Traces",
    "UnsupportedError",
    "UsageError",
    "around",
    "import_trace",
]
