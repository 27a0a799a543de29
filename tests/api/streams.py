"""Reads Arrow's C stream interface by its specification, without an Arrow library.

streams.py FILE prints the rows of sched_switch, and the seconds that their batches took.
"""

import ctypes
import struct
import sys
import time
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int, c_int64, c_void_p

import tracecmd


class Schema(Structure):
    pass


class Array(Structure):
    pass


Schema._fields_ = [
    *((name, c_char_p) for name in ("format", "name", "metadata")),
    *((name, c_int64) for name in ("flags", "n_children")),
    ("children", POINTER(POINTER(Schema))),
    ("dictionary", c_void_p),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
]
Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    *Schema._fields_[-3:],
]


class Stream(Structure):
    _fields_ = [
        *((name, CFUNCTYPE(c_int, c_void_p, c_void_p)) for name in ("get_schema", "get_next")),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
    ]


def _stream(capsule):
    unwrap = ctypes.pythonapi.PyCapsule_GetPointer
    unwrap.argtypes, unwrap.restype = [ctypes.py_object, c_char_p], POINTER(Stream)
    return unwrap(capsule, b"arrow_array_stream")


def schema(table):
    """The name and format of each column."""
    capsule, out = table.__arrow_c_stream__(), Schema()
    stream = _stream(capsule)
    assert stream[0].get_schema(stream, byref(out)) == 0 and out.format == b"+s"
    children = [out.children[i][0] for i in range(out.n_children)]
    columns = [(child.name.decode(), child.format.decode()) for child in children]
    out.release(byref(out))
    return columns


def batches(table):
    capsule, batch = table.__arrow_c_stream__(), Array()
    stream = _stream(capsule)
    while (status := stream[0].get_next(stream, byref(batch))) == 0 and batch.release:
        yield batch
        batch.release(byref(batch))
    if status:
        raise OSError(status, stream[0].get_last_error(stream).decode())


def _values(array, kind):
    def numbers(code, count):
        layout = struct.Struct(f"={count}{code}")
        return layout.unpack(ctypes.string_at(array.buffers[1], layout.size))

    assert array.n_buffers == 2 + (kind in "uz") and array.offset == 0
    if kind in "uz":
        ends = numbers("i", array.length + 1)
        data = ctypes.string_at(array.buffers[2], ends[-1])
        values = [data[start:end] for start, end in zip(ends, ends[1:])]
        values = [value.decode() for value in values] if kind == "u" else values
    else:
        values = numbers({"l": "q", "L": "Q", "g": "d"}[kind], array.length)
    if array.buffers[0]:
        bits = ctypes.string_at(array.buffers[0], (array.length + 7) // 8)
        values = [value if bits[i // 8] >> i % 8 & 1 else None for i, value in enumerate(values)]
    assert values.count(None) == array.null_count
    return values


def rows(table):
    kinds = [kind for _, kind in schema(table)]
    return [
        row
        for batch in batches(table)
        for row in zip(*(_values(batch.children[i][0], kind) for i, kind in enumerate(kinds)))
    ]


def timed(path):
    start = time.perf_counter()
    with tracecmd.Trace(path) as trace:
        count = sum(batch.length for batch in batches(trace.arrow("sched_switch")))
    return count, time.perf_counter() - start


if __name__ == "__main__":
    print(*timed(sys.argv[1]))
