"""One question for each of several traces, answered in tables with a first column `file`."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from ._tables import Rows
from ._trace import Path, Trace


def _append(whole: Rows, file: str, part: Rows) -> None:
    """A table has every column that any file gave it. SQL may give two columns one name."""
    types = part._types or [0] * len(part.columns)
    names = ["field_file" if n == "file" and not t else n for n, t in zip(part.columns, types)]
    places = []
    for index, name in enumerate(names):
        namesakes = names[:index].count(name)
        if whole.columns.count(name) <= namesakes:
            whole.columns += (name,)
            whole._types.append(types[index])
            whole[:] = [(*row, None) for row in whole]
        places.append([at for at, other in enumerate(whole.columns) if other == name][namesakes])
    whole.units.update(part.units)
    for row in part:
        values = {**dict(zip(places, row)), 0: file}
        whole.append(tuple(values.get(at) for at in range(len(whole.columns))))


def _no_rows() -> Rows:
    rows = Rows(("file",), [])
    rows._types.append(0)
    return rows


class Traces:
    """Several trace.dat files, of which only one is open at a time. See Trace."""

    def __init__(self, paths: Iterable[Path], *, salvage: bool = False) -> None:
        if isinstance(paths, (str, bytes)):
            raise TypeError("Traces takes a list of paths; Trace takes one")
        self.paths = [os.fsdecode(path) for path in paths]
        self._salvage = salvage

    def _gather(self, ask: Callable[[Trace], dict[str, Rows]]) -> dict[str, Rows]:
        tables: dict[str, Rows] = {}
        for path in self.paths:
            with Trace(path, salvage=self._salvage) as trace:
                for name, rows in ask(trace).items():
                    _append(tables.setdefault(name, _no_rows()), path, rows)
        return tables

    def tables(self, analysis: str, /, **options: Any) -> dict[str, Rows]:
        return self._gather(lambda trace: trace.tables(analysis, **options))

    def table(self, analysis: str, table: str = "", /, **options: Any) -> Rows:
        found = self._gather(lambda trace: {"": trace.table(analysis, table, **options)})
        return found.get("", _no_rows())

    def query(self, sql: str, **selection: Any) -> Rows:
        """Runs the SQL on each file by itself."""
        return self._gather(lambda trace: {"": trace.query(sql, **selection)}).get("", _no_rows())
