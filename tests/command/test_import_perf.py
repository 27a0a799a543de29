"""`import` on perf.data."""

import gzip
import shutil
import struct
import time
from pathlib import Path

import harness
import perfdata as perf
import pytest
from imported import bodies, counts, load, perf_script_rows, rows
from perfdata import PerfData


def usual(**options):
    """Out of order, as perf writes one CPU's buffer after another."""
    data = PerfData(**options).name(0, 10, "parent")
    data.sample(3000, 1, 11, -3).lost(3500, 1, 40).sample(4000, 1, 77, 4)
    data.sample(1000, 0, 10, 1).fork(2000, 11, 10).sample(2500, 0, 10, 0, sample_id=2)
    return data


USUAL = [
    ("parent", 10, 0, "0.000001000", "ping", "value is 1"),
    ("parent", 11, 1, "0.000003000", "ping", "value is -3"),
    ("saved", 77, 1, "0.000004000", "ping", "value is 4"),
]


@pytest.mark.parametrize("mode", [PerfData.file, PerfData.pipe])
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("long_size", [4, 8])
def test_modes_and_machines(mode, big_endian, long_size):
    summary = load(mode(usual(big_endian=big_endian, long_size=long_size)))
    assert counts(summary) == [4, 3, 1]
    assert "not of tracepoints were left out: 1" in summary and "had lost 40" in summary
    for program in harness.ours, harness.debian:
        assert rows("-t", program=program) == USUAL
        text = program("report").stdout
        assert text.startswith("cpus=4\n") and "-3\nCPU:1 [40 EVENTS DROPPED]" in text
    assert "Linux box 6.1.0-test s390x" in harness.ours("report", "--uname").stdout
    assert "trace-cmd import" in harness.ours("report", "input", status=1).stderr


@pytest.mark.parametrize(
    "fields",
    [
        perf.USUAL ^ perf.ID | perf.IDENTIFIER,
        perf.USUAL | perf.ADDR | perf.STREAM_ID | perf.READ | perf.CALLCHAIN,
    ],
)
def test_sample_layouts(fields):
    load(usual(fields=fields).file())
    assert rows("-t") == USUAL


def test_compressed_and_piped():
    data = gzip.compress(usual().compress().file())
    harness.ours("import", "-", input=data, encoding=None)
    assert rows("-t") == USUAL


@pytest.mark.parametrize("big_endian, long_size", [(False, 8), (True, 4)])
def test_call_chains_become_stacks(big_endian, long_size):
    data = PerfData(big_endian, long_size, perf.USUAL | perf.CALLCHAIN)
    data.sample(1000, 0, 10, 1, [perf.KERNEL, 0xC0000104, 0xC0000008, perf.USER, 0x400123])
    assert "--kallsyms" in load(data.sample(2000, 0, 10, 2).file())
    Path("symbols").write_text("c0000000 T outer\nc0000100 T inner\nc0000200 T _etext\n")
    assert "warning" not in load(data.file(), "--kallsyms", "symbols")
    for program in harness.ours, harness.debian:
        names = [row.name for row in rows(program=program)]
        assert names == ["ping", "kernel_stack", "user_stack", "ping"]
        text = program("report").stdout
        assert "=> inner (c0000104)\n=> outer (c0000008)\n" in text and "400123" in text


def test_names_clock_and_large_records():
    data = PerfData(big_endian=True, clock=time.CLOCK_MONOTONIC).name(0, 1, "old")
    load(data.name(5, 1, "in a namespace").sample(9, 0, 1, 7, pid=4242, padding=8000).file())
    assert [row[:2] for row in rows()] == [("in a namespace", 4242)]
    assert "[mono]" in harness.ours("dump", "--options").stdout


def test_what_samples_lack_is_said():
    assert "are on CPU 0" in load(usual(fields=perf.USUAL ^ perf.CPU).file())
    assert "perf record -e" in load(usual(fields=perf.USUAL ^ perf.RAW).file(), status=1)


def test_damage():
    assert "all after it are lost" in load(usual().sample(9, 0, 1, 9).pipe()[:-10], status=3)
    assert rows("-t") == USUAL
    for odd in dict(cpu=10**6), dict(cpu=0, sample_id=5):
        summary = load(usual().sample(9, tid=1, value=9, **odd).file(), status=3)
        assert "damaged samples were left out: 1" in summary and len(bodies()) == 3
    assert "event formats at its end are missing" in load(usual().file()[:500], status=1)
    assert "cut short" in load(usual().file()[:-4], status=3)


@pytest.mark.parametrize("name", harness.corpus_names("perf"))
def test_corpus(name):
    path = harness.corpus(name)
    assert "trace-cmd import" in harness.ours("report", path, status=1).stderr
    samples, used, unused = counts(harness.ours("import", path).stderr)
    found = [row for row in rows("-t", "-N") if not row.name.endswith("_stack")]
    assert samples == used == len(found) > 0 and not unused
    theirs = rows("-t", "-N", program=harness.debian)
    assert [row[:5] for row in theirs] == [row[:5] for row in rows("-t", "-N")]


def for_older_perf(path):
    """A copy whose attributes end where Linux 6.1's do, since its perf refuses longer ones."""
    data, known = bytearray(path.read_bytes()), 128
    if struct.unpack_from("<Q", data, 8) == (16,):  # A pipe has no table of them.
        return path
    stride, start, size = struct.unpack_from("<3Q", data, 16)
    table = bytearray()
    for entry in (data[at:][:stride] for at in range(start, start + size, stride)):
        attribute, ids = entry[:-16][:known], entry[-16:]
        struct.pack_into("<I", attribute, 4, len(attribute))
        table += attribute + ids
    struct.pack_into(f"{len(table)}s", data, start, table)
    struct.pack_into("<3Q", data, 16, len(attribute) + 16, start, len(table))
    Path("older.data").write_bytes(data)
    return "older.data"


@pytest.mark.parametrize("name", harness.corpus_names("perf"))
def test_the_samples_are_those_of_perf_script(name):
    path = harness.corpus(name)
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    harness.ours("import", path)
    found = [row for row in rows("-t", "-N") if not row.name.endswith("_stack")]
    script = harness.run("perf", "script", "--ns", "-f", "-G", "-i", for_older_perf(path))
    wanted = perf_script_rows(script.stdout)
    if name == "perf/linuxtracepoints.perf.data":
        # It was recorded in a pid namespace: perf shows that one's pids, and we the kernel's.
        assert len(found) == 539 and [row[2:] for row in found] == [row[2:] for row in wanted]
        assert all(row.comm == other.comm for row, other in zip(found, wanted) if other.pid > 0)
    else:
        assert found and [row[:5] for row in found] == [row[:5] for row in wanted]
