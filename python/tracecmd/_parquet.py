"""trace-cmd export --format parquet, which gives main() its options as KEY=VALUE."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Optional
from urllib.parse import quote

import pyarrow
import pyarrow.parquet

from ._errors import Error, UsageError
from ._fleet import FILES, ORIGIN, SPAN_TABLES, Member, expand, merge, printable

Options = dict[str, list[str]]
# The names that no event type can have.
_OWN = ("events", "files", *SPAN_TABLES)
_FAILED, _USAGE, _DAMAGED = 1, 2, 3


def _say(message: object) -> None:
    print("trace-cmd:", printable(str(message)).replace("\n", "\n  "), file=sys.stderr)


def _selection(member: Member, options: Options) -> dict[str, Any]:
    def bound(key: str, past: int) -> Optional[int]:
        if not options[key]:
            return None
        relative, time, ticks = map(int, options[key][0].split(","))
        time = time if member.info.nanoseconds else ticks or time
        return time + relative * member.info.first_ts + past

    selection: dict[str, Any] = {"start": bound("from", 0), "end": bound("to", 1)}
    if selection["end"] and selection["end"] <= (selection["start"] or 0):
        raise UsageError(f"{member.file}: the time range ends before it starts")
    selection.update({key: [int(n) for n in options[key]] or None for key in ("cpu", "pid")})
    return {**selection, **{key: options[key] or None for key in ("comm", "process")}}


def _tables(member: Member) -> dict[str, str]:
    """From the name of each table that has rows, or may have, to its name in the file."""
    if not member.trace:
        return {}
    types: set[tuple[str, str]] = set()
    for batch in pyarrow.RecordBatchReader.from_stream(
        member.trace.arrow("events", ["system", "name"])
    ):
        distinct = pyarrow.table(batch).drop_null().group_by(["system", "name"]).aggregate([])
        types.update(zip(distinct["system"].to_pylist(), distinct["name"].to_pylist()))
    names = [*_OWN, *(name for _, name in types)]
    tables = {
        name if names.count(name) == 1 else f"{system}:{name}": f"{system}:{name}"
        for system, name in sorted(types)
    }
    return {**tables, **{name: name for name in SPAN_TABLES}}


def _fields(member: Member, table: str, all_columns: bool) -> dict[str, pyarrow.Field]:
    every, usual = member.fields(table, True), member.fields(table, all_columns)
    extra = ("instance",) if table in SPAN_TABLES else ("instance", "stack")
    return {name: field for name, field in every.items() if name in usual or name in extra}


def _write(path: Path, batches: Iterable[pyarrow.RecordBatch]) -> None:
    """A table without rows leaves no file."""
    writer = None
    for batch in batches:
        if not writer:
            path.parent.mkdir(parents=True, exist_ok=True)
            sink = path.open("wb")
            writer = pyarrow.parquet.ParquetWriter(sink, batch.schema, compression="zstd")
        writer.write_batch(batch)
    if writer:
        writer.close()
        sink.close()


def _place(table: str, member: Member, index: int) -> Path:
    """A trace chooses these names, so none may lead out of the folder."""
    folder = quote(table.replace(":", "."), safe="")
    folder = "%2E" + folder[1:] if folder.startswith(".") else folder
    return Path(folder, f"host={quote(member.host[:64], safe='')}", f"part-{index:05}.parquet")


def _export(folder: Path, options: Options) -> int:
    paths = expand(options["input"] or ["trace.dat"])
    if not paths:
        raise Error(f"there is no .dat file in {', '.join(options['input'])}")
    opening = {"lines": bool(options["lines"]), "symfs": next(iter(options["symfs"]), None)}
    asked = {name: name for name in options["table"] if name != "files"}
    columns: dict[str, dict[str, pyarrow.DataType]] = defaultdict(dict)
    plans, opened = [], False
    for path in paths:
        member = Member(path, **opening)
        opened |= member.trace is not None
        plans.append(asked if options["table"] else _tables(member))
        for table, name in plans[-1].items():
            merge(columns[table], _fields(member, name, bool(options["all_columns"])))
    if not opened:
        raise Error(member.damage)
    for table in asked:
        if not columns[table]:
            raise UsageError(f"no input has a table '{table}'")

    status = 0
    for index, (path, plan) in enumerate(zip(paths, plans)):
        member = Member(path, **opening)
        for table, name in plan.items() if member.trace else ():
            schema = pyarrow.schema([ORIGIN[1], *columns[table].items()])
            batches = member.batches(name, schema, **_selection(member, options))
            _write(folder / _place(table, member, index), batches)
        row = member.description().select(FILES.names[1:])
        _write(folder / _place("files", member, index), [row])
        if member.damage:
            _say(member.damage)
            status = _DAMAGED
    return status


def _export_whole(options: Options) -> int:
    output = Path(options["output"][0]).resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise Error(f"{options['output'][0]} is in the way: name a new folder, or an empty one")
    draft = output.with_name(f"{output.name}.{os.getpid()}-0.tmp")
    draft.mkdir()
    try:
        if output.exists():
            shutil.copymode(output, draft)
        status = _export(draft, options)
        draft.rename(output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    if status:
        _say(f"all that was intact is in {options['output'][0]}")
    return status


def main(words: list[str]) -> int:
    options: Options = defaultdict(list)
    for word in words:
        key, _, value = word.partition("=")
        options[key].append(value)
    warnings.showwarning = lambda message, *place, **more: _say(message)
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        return _export_whole(options)
    except KeyboardInterrupt:
        _say("interrupted")
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except (Error, pyarrow.ArrowException) as error:
        _say(error)
        return _USAGE if isinstance(error, UsageError) else _FAILED
    return _FAILED
