"""Turns keyword arguments into the selection and the options that the extension takes."""

import operator
from collections.abc import Iterable
from typing import Optional, Union

from ._errors import UsageError

Names = Union[str, Iterable[str], None]
Numbers = Union[int, Iterable[int], None]
Texts = list[bytes]
Processes = Union[int, str, Iterable[Union[int, str]], None]
Selection = tuple[Texts, Texts, Texts, Texts, list[int], list[int], Optional[str], int, int, Texts]

_LAST_TIME = 2**64 - 1


def encode(text: str) -> bytes:
    return str.encode(text, "utf-8", "surrogateescape")


def _texts(names: Names) -> Optional[Texts]:
    if names is None:
        return None
    return [encode(name) for name in ([names] if isinstance(names, str) else names)]


def _numbers(numbers: Numbers) -> Optional[list[int]]:
    if numbers is None:
        return None
    return [operator.index(n) for n in (numbers if isinstance(numbers, Iterable) else [numbers])]


def _processes(given: Processes) -> Optional[Texts]:
    if given is None:
        return None
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [encode(str(process)) for process in several]


def _time(value: int) -> int:
    if isinstance(value, float):
        raise TypeError(f"a time is an int, in nanoseconds like Event.ts, not {value!r}")
    return min(max(operator.index(value), 0), _LAST_TIME)


def around(time: int, width: int = 100_000_000) -> dict[str, int]:
    """The `start` and `end` of a range with `time` in its middle: trace.events(**around(ts))."""
    half = _time(width) // 2
    return {"start": max(_time(time) - half, 0), "end": _time(time) + half + 1}


def ts_range(start: Optional[int], end: Optional[int]) -> tuple[int, int]:
    """For the library, in which an end of 0 is no end."""
    if end is None:
        return _time(start or 0), 0
    return (_time(start or 0), _time(end)) if _time(end) else (1, 1)


def arguments(options: dict[str, object]) -> Texts:
    """OPTION=VALUE for each value, or each of a list. None is the default."""
    texts = []
    for name, given in options.items():
        for value in given if isinstance(given, (list, tuple, set)) else [given]:
            if value is not None:
                texts.append(encode(f"{name}={int(value) if isinstance(value, bool) else value}"))
    return texts


def select(
    name: Names = None,
    start: Optional[int] = None,
    end: Optional[int] = None,
    cpu: Numbers = None,
    pid: Numbers = None,
    comm: Names = None,
    filter: Names = None,
    instance: Optional[str] = None,
    process: Processes = None,
) -> Selection:
    processes = _processes(process)
    events, filters, comms = _texts(name), _texts(filter), _texts(comm)
    cpus, pids = _numbers(cpu), _numbers(pid)
    if cpus and min(cpus) < 0:
        raise UsageError(f"there is no CPU {min(cpus)}")
    first, stop = _time(start or 0), _LAST_TIME if end is None else _time(end)
    # The library takes an empty list, or an end of 0, to mean everything. Here they mean nothing.
    if stop <= first or [] in (events, comms, cpus, pids, processes):
        first = stop = _LAST_TIME
    elif end is None:
        stop = 0
    return (
        events or [],
        filters or [],
        [],
        comms or [],
        cpus or [],
        pids or [],
        instance,
        first,
        stop,
        processes or [],
    )
