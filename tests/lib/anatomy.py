"""Finds the pieces of a little-endian trace.dat, so that tests can damage exactly one."""

import struct
from collections import namedtuple

Section = namedtuple("Section", "id offset size")  # `offset` is that of its header
Cpu = namedtuple("Cpu", "id entry offset size")  # `entry` is where its offset and size are stored
Chunk = namedtuple("Chunk", "offset end size")  # from its header to the end of its frame

OPTIONS, BUFFER, STRINGS, FORMATS, KALLSYMS, INDEX = 0, 3, 15, 18, 19, 0x4000


def number(data, offset, kind):
    return struct.unpack_from("<" + kind, data, offset)[0]


def patched(data, offset, kind, *values):
    copy = bytearray(data)
    struct.pack_into("<" + kind, copy, offset, *values)
    return bytes(copy)


def flipped(data, offset, mask=0xFF):
    return patched(data, offset, "B", data[offset] ^ mask)


def after_strings(data, offset, count):
    for _ in range(count):
        offset = data.index(b"\0", offset) + 1
    return offset


def first_link(data):
    """Where a version 7 header stores the offset of the options."""
    return after_strings(data, 18, 2)


def sections(data):
    offset = first_link(data) + 8
    while offset < len(data):
        yield Section(number(data, offset, "H"), offset, number(data, offset + 8, "Q"))
        offset += 16 + number(data, offset + 8, "Q")


def section(data, wanted):
    return next(found for found in sections(data) if found.id == wanted)


def option(data, wanted):
    """Where the payload of a version 7 file's first such option starts."""
    for found in sections(data):
        offset = found.offset + 16
        while found.id == OPTIONS and offset < found.offset + 16 + found.size:
            if number(data, offset, "H") == wanted:
                return offset + 6
            offset += 6 + number(data, offset + 2, "I")
    raise LookupError(wanted)


def cpus(data):
    """Those of the top buffer."""
    if data[10:11] == b"6":
        table = data.index(b"flyrecord\0") + 10
        count = number(data, data.index(b"options  \0") - 4, "I")
        entries = [(cpu, table + 16 * cpu) for cpu in range(count)]
    else:
        table = after_strings(data, option(data, BUFFER) + 8, 2) + 8
        places = range(table, table + 20 * number(data, table - 4, "I"), 20)
        entries = [(number(data, place, "I"), place + 4) for place in places]
    return [Cpu(cpu, entry, *struct.unpack_from("<QQ", data, entry)) for cpu, entry in entries]


def chunks(data, cpu):
    found, offset = [], cpu.offset + 4
    for _ in range(number(data, cpu.offset, "I") if cpu.size else 0):
        stored, size = struct.unpack_from("<II", data, offset)
        found.append(Chunk(offset, offset + 8 + stored, size))
        offset = found[-1].end
    return found


def without_index(data):
    """The same file, with the time index turned into a section that nobody knows."""
    return patched(data, section(data, INDEX).offset, "H", INDEX + 1)
