"""split."""

import os
from pathlib import Path

import harness
import pytest
import traces
from harness import debian, ours


def lines(path, *flags, reader=ours):
    """The report without its heading."""
    return reader("report", "-t", *flags, path).stdout.splitlines()[1:]


def parts(base):
    return sorted(Path().glob(f"{base}.*"))


def numbers(path, reader=ours):
    return [int(line.split()[-1]) for line in lines(path, reader=reader) if "mark " in line]


def ticking(count=100, **stored):
    """A marker each millisecond from 10 s, in turn on CPUs 0, 0 and 1."""
    trace = traces.Trace().task(7, "bash")
    for n in range(count):
        trace.marker(10_000_000_000 + n * 1_000_000, n % 3 // 2, 7, f"mark {n}")
    return trace.write(**stored)


def with_instances():
    trace = traces.Trace().option(5, "Linux host 6.1.0 x86_64").option(7, "1000000000")
    for text in "top stats", "\nBuffer: net\n\n", "net stats", "\nBuffer: disk\n\n", "disk stats":
        trace.option(2, text)
    trace.marker(1.0, 0, 7, "mark 0").lost(0, 5).marker(2.0, 0, 7, "mark 1")
    trace.instance("net", 8192, "mono").marker(3.0, 1, 7, "mark 2")
    return trace.instance("disk").lost(0).marker(4.0, 0, 7, "mark 3").write()


def owners(path):
    """The buffer and the number of each marker."""
    found = [line.split() for line in lines(path) if "mark " in line]
    return [(words[0][:-1] if words[0].endswith(":") else "", int(words[-1])) for words in found]


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["10.012", "10.020"],
        ["0.0", "10.005"],
        ["-e", 7],
        ["-r", "-e", 300],
        ["-r", "-c", "-e", 300],
        ["-r", "-p", 2],
        ["-m", 10, "10.0025"],
        ["-r", "-m", 250],
        ["-r", "-c", "-u", 250000],
        ["-s", 1],
        ["-C", 1],
    ],
    ids=lambda flags: " ".join(map(str, flags)),
)
def test_files_are_those_of_debian(flags):
    ticking(1100, version=6)
    ours("split", "-o", "ours", *flags)
    debian("split", "-o", "theirs", *flags)
    assert [path.suffix for path in parts("ours")] == [path.suffix for path in parts("theirs")]
    assert list(map(numbers, parts("ours"))) == list(map(numbers, parts("theirs")))
    assert lines(parts("ours")[0], reader=debian) == lines(parts("ours")[0])


def test_repeating_between_two_times_makes_a_file_a_window():
    ticking()
    ours("split", "-r", "-m", 20, "10.010", "+60ms")
    windows = [range(10, 31), range(31, 52), range(52, 61)]
    assert list(map(numbers, parts("trace.dat"))) == list(map(list, windows))


def test_everything_is_kept():
    source = with_instances()
    ours("split", "-o", "all")
    for reader in ours, debian:
        for flags in [], ["--stat"], ["--uname"]:
            shown, expected = (lines(path, *flags, reader=reader) for path in ("all.1", source))
            assert [line for line in shown if "offset" not in line and "size" not in line] == [
                line for line in expected if "offset" not in line and "size" not in line
            ]
    ours("split", "-r", "-e", 1, "-o", "one")
    joined = [line.strip() for path in parts("one") for line in lines(path)]
    assert joined == [line.strip() for line in lines(source)]
    assert sum("EVENTS DROPPED" in line for line in joined) == 2


def test_times_are_those_that_report_shows():
    with_instances()
    ours("split", "3.0", "4.0")
    assert numbers("trace.dat.1") == [1, 2]
    assert " 3.000000000: " in lines("trace.dat.1")[-2]


@pytest.mark.parametrize(
    "flags, expected, statistics",
    [
        (["--top"], [("", 0), ("", 1)], "top stats"),
        (["-B", "net"], [("net", 2)], "Buffer: net net stats"),
        (["-B", "net", "-t"], [("", 2)], "net stats"),
        (
            ["--top", "-b", "old", "-B", "disk", "-t", "-B", "net"],
            [("old", 0), ("old", 1), ("net", 2), ("", 3)],
            "disk stats Buffer: old top stats Buffer: net net stats",
        ),
    ],
)
def test_buffers_are_chosen_and_renamed(flags, expected, statistics):
    with_instances()
    ours("split", *flags)
    assert owners("trace.dat.1") == expected
    assert numbers("trace.dat.1", debian) == [number for _, number in expected]
    shown = lines("trace.dat.1", "--stat", reader=debian)
    assert " ".join(line for line in shown if " stats" in line or "Buffer" in line) == statistics


def busy():
    trace = traces.Trace().task(7, "bash").task(8, "sh")
    for n in range(2000):
        trace.symbol(0xFFFFFFFFA0000000 + 0x100 * n, f"unused_{n * 2654435761:x}", "module")
    trace.symbol(0xFFFFFFFF80000000, "_stext").symbol(0xFFFFFFFF80000100, "by_offset")
    trace.symbol(0xFFFFFFFF80000200, "after").printk(0x1234, "never printed")
    trace.define("a/offsets", "u32 offs", '"%pS", (void *)((unsigned long)(_stext) + REC->offs)')
    trace.switch(1.0, 0, (7, "bash"), (8, "sh")).add(1.0, 1, 9, "softirq_entry", common_flags=0x10)
    trace.stack(1.1, 0, 7, "schedule", "do_idle")
    trace.lost(0, 3).add(2.0, 0, 8, "kmalloc", call_site="@allocate+0x10", bytes_req=8)
    trace.add(3.0, 0, 8, "bprint", ip="@probe", fmt="&%pS\n", buf="pack:long:@argument+4")
    return trace.add(4.0, 1, 7, "offsets", offs=0x104, common_flags=8).write()


@pytest.mark.parametrize(
    "flags",
    [
        ["-F", "sched_switch: next_pid == 8"],
        ["-v", "-F", "kmalloc"],
        ["--pid", 8],
        ["--comm", "ba*", "--cpu", 1],
        ["-I", "-S"],
        ["--from", "+1s", "--to", "3.0"],
    ],
    ids=lambda flags: flags[0],
)
def test_it_selects_as_report_does(flags):
    source = busy()
    ours("split", *flags)
    assert lines("trace.dat.1") == lines(source, *flags)
    assert 0 < len(lines("trace.dat.1")) < len(lines(source))


def test_a_stack_stays_with_its_event():
    busy()
    ours("split", "-r", "-e", 1)
    first, second = map(lines, parts("trace.dat")[:2])
    assert "sched_switch" in first[0] and "kernel_stack" in first[1]
    assert len(second) == 1 and "softirq_entry" in second[0]


def test_a_trimmed_cut_is_small_and_reads_the_same():
    source = busy()
    ours("split", "-o", "whole", "1.5")
    ours("split", "-o", "trimmed", "--trim", "1.5")
    for reader in ours, debian:
        assert lines("trimmed.1", reader=reader) == lines("whole.1", reader=reader)
    assert "argument+0x4" in lines("trimmed.1")[-2]
    assert "by_offset+0x4" in lines("trimmed.1", reader=debian)[-1]
    assert os.path.getsize("trimmed.1") < source.stat().st_size / 5
    kept = ours("report", "-E", "trimmed.1").stdout + ours("report", "-P", "trimmed.1").stdout
    assert "kmalloc" in kept and "sched_switch" not in kept and "never printed" not in kept


@pytest.mark.parametrize(
    "name", ["azure-5.0-all-events", "lisa-arm64-rtapp-bprint", "v7zstd-6.9-syscalls-stacks"]
)
def test_real_traces_read_the_same_when_trimmed(name):
    source = harness.corpus(f"dat/{name}.dat")
    ours("split", "-i", source, "-o", "out", "--trim", "--compression", "zstd")
    assert lines("out.1") == lines(source)
    assert os.path.getsize("out.1") < source.stat().st_size / 10


@pytest.mark.parametrize("name", traces.FORMATS)
def test_the_format_is_the_inputs(name):
    source = ticking(**traces.FORMATS[name])
    ours("split")
    assert Path("trace.dat.1").read_bytes() == source.read_bytes()


def test_an_empty_cut_is_told():
    ticking()
    assert "no event was selected" in ours("split", "99").stderr
    assert lines("trace.dat.1") == lines("trace.dat.1", reader=debian) == []


def test_a_damaged_input_gives_what_is_intact():
    source = ticking(2000, version=6)
    os.truncate(source, source.stat().st_size - 5000)
    intact = ours("report", "-t", source, status=3).stdout.splitlines()[1:]
    ours("split", status=3)
    assert lines("trace.dat.1") == intact


def test_latency_text_cannot_be_cut():
    traces.Trace().latency("# tracer: wakeup\n").write()
    assert "cannot be cut" in ours("split", "-e", 1, status=1).stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-s", 1, "-e", 1], "only one of"),
        (["-e", 0], "-e"),
        (["5", "3"], "ends before it starts"),
        (["1", "2", "3"], "only a start and an end"),
        (["--from", 1, "2"], "the start is given twice"),
        (["trace.dat"], "the input goes after -i"),
        (["-i", "-"], "with -o"),
        (["-B", "nett"], "its instances: net, disk"),
        (["-t"], "must come after the -B"),
        (["-b", "old"], "must come after the --top"),
        (["--top", "-B", "net", "-t"], "cannot both be 'top'"),
        (["-B", "net", "-B", "net"], "twice"),
        (["-F", "print: nothing == 1"], "nothing"),
    ],
)
def test_mistakes(flags, message):
    with_instances()
    assert message in ours("split", *flags, status=2).stderr
    assert os.listdir() == ["trace.dat"]
