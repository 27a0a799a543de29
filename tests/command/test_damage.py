"""A damaged file yields every intact event, says what is missing, and exits 3."""

import functools
import os
import random
import re
import resource
from pathlib import Path

import anatomy
import harness
import pytest
import traces
from harness import ours

CPUS = (0, 1, 3)
PER_PAGE = 4  # markers of about 1000 bytes
PAGES = 200  # on each CPU, which is several chunks
MEMORY_CAP = 512 << 20


def time_of(cpu, index):
    return f"{1 + index / 1000 + cpu / 10**6:.9f}"


@functools.cache
def original(stored):
    """The bytes of a trace whose markers start with their CPU and their number on it."""
    trace, noise = traces.Trace().cpus(4).task(7, "bash"), random.Random(1)
    for cpu in range(4):
        trace.option(
            2, f"CPU: {cpu}\nentries: 0\nread events: {PAGES * PER_PAGE * (cpu in CPUS)}\n"
        )
    for index in range(PAGES * PER_PAGE):
        for cpu in CPUS:
            text = f"<{cpu},{index}> {noise.randbytes(16).hex()}".ljust(980, ".")
            trace.marker(time_of(cpu, index), cpu, 7, text)
    if not stored.startswith("debian"):
        return trace.write("original.dat", **traces.FORMATS[stored]).read_bytes()
    trace.write("6.dat", **traces.FORMATS["v6"])
    flags = traces.flags(stored.replace("debian", "v7"))
    harness.debian("convert", *flags, "-i", "6.dat", "-o", "original.dat")
    return Path("original.dat").read_bytes()


def markers(text):
    """Each must be on the CPU that it names."""
    found = re.findall(r"\[(\d+)\].*<(\d+),(\d+)>", text)
    assert all(int(shown) == int(cpu) for shown, cpu, _ in found)
    return [(int(cpu), int(index)) for _, cpu, index in found]


def salvage(data, *flags, status=3):
    Path("bad.dat").write_bytes(data)
    result = ours("report", *flags, "bad.dat", status=status)
    return markers(result.stdout), result.stderr


def all_but(cpu=None, missing=()):
    everything = [(each, index) for index in range(PAGES * PER_PAGE) for each in CPUS]
    return [(each, index) for each, index in everything if each != cpu or index not in missing]


def events_in(chunks):
    return sum(chunk.size for chunk in chunks) // 4096 * PER_PAGE


@pytest.mark.parametrize("stored", ["v7-zstd", "v7-zlib", "debian-zstd"])
def test_a_cut_file_yields_all_its_whole_chunks(stored):
    data = original(stored)
    cut = len(data) * 9 // 10
    kept = events_in(c for c in anatomy.chunks(data, anatomy.cpus(data)[-1]) if c.end <= cut)
    events, message = salvage(data[:cut])
    assert 0 < kept < PAGES * PER_PAGE
    assert events == all_but(3, range(kept, PAGES * PER_PAGE))
    assert (
        f"CPU 3: events after {time_of(3, kept - 1)} are missing: the file is cut short" in message
    )


@pytest.mark.parametrize("stored", ["v6", "v7-none", "debian-none"])
def test_a_cut_page_yields_its_whole_records(stored):
    data = original(stored)
    events, message = salvage(data[: anatomy.cpus(data)[1].offset + 10 * 4096 + 2500])
    assert events == [event for event in all_but(1, range(42, 1000)) if event[0] != 3]
    assert f"CPU 1: events after {time_of(1, 41)} are missing" in message
    assert "CPU 3: all events are missing" in message


def test_cpus_that_lack_everything_share_a_line():
    trace = traces.Trace()
    for cpu in (0, 1, 2, 3, 5, 7, 8):
        trace.marker(1.0, cpu, 1, "x")
    data = trace.write(version=6, compression="none").read_bytes()
    assert "CPUs 1-3, 5, 7-8: all events" in salvage(data[: anatomy.cpus(data)[1].offset])[1]


@pytest.mark.parametrize("stored", ["v7-zstd", "v7-zlib"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_bad_chunk_loses_only_itself(stored, threads):
    data = original(stored)
    chunks = anatomy.chunks(data, anatomy.cpus(data)[1])
    first, end = events_in(chunks[:1]), events_in(chunks[:2])
    events, message = salvage(anatomy.flipped(data, chunks[1].end - 2), "--threads", threads)
    assert events == all_but(1, range(first, end))
    assert f"CPU 1: events between {time_of(1, first - 1)} and {time_of(1, end)} are" in message
    assert f"the chunk at {chunks[1].offset:#x}" in message


@pytest.mark.parametrize("field, value", [(0, 100), (0, 1 << 31), (0, 0), (4, 12345), (8, 0)])
def test_the_chunks_after_a_bad_header_are_found_again(field, value):
    data = anatomy.without_index(original("v7-zstd"))
    chunks = anatomy.chunks(data, anatomy.cpus(data)[1])
    events, message = salvage(anatomy.patched(data, chunks[1].offset + field, "I", value))
    assert events == all_but(1, range(events_in(chunks[:1]), events_in(chunks[:2])))
    assert "CPU 1: events between" in message


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("count", [0, 1, 1 << 30])
def test_a_wrong_count_of_chunks_loses_nothing(indexed, count):
    data = original("v7-zstd") if indexed else anatomy.without_index(original("v7-zstd"))
    assert salvage(anatomy.patched(data, anatomy.cpus(data)[1].offset, "I", count))[0] == all_but()


def test_a_bad_page_loses_only_itself():
    data = original("v6")
    page = anatomy.cpus(data)[0].offset + 5 * 4096
    events, message = salvage(anatomy.patched(data, page + 8, "I", 5000))
    assert events == all_but(0, range(20, 24))
    assert (
        f"between {time_of(0, 19)} and {time_of(0, 24)} are missing: the page at {page:#x}"
        in message
    )


def test_blocks_that_were_never_written_are_missed():
    data = original("v6")
    events, message = salvage(anatomy.patched(data, anatomy.cpus(data)[1].offset + 4096, "12288x"))
    assert events == all_but(1, range(4, 16))
    assert f"between {time_of(1, 3)} and {time_of(1, 16)} are missing" in message
    assert message.count("blank") == 1


def test_times_in_the_message_are_those_of_the_report():
    data = original("v6")
    cut = data[: anatomy.cpus(data)[3].offset + 4096]
    Path("bad.dat").write_bytes(cut)
    result = ours("report", "-i", "bad.dat", "--ts-offset", 5 * 10**9, status=3)
    assert "events after 6.003003000" in result.stderr


def test_a_wrong_size_does_not_repeat_another_cpus_events():
    data = original("v6")
    first = anatomy.cpus(data)[0]
    events, message = salvage(anatomy.patched(data, first.entry + 8, "Q", first.size * 2))
    assert events == all_but() and "runs into another CPU's" in message


@pytest.mark.parametrize("piece", ["link", "loop", "options", "index", "symbols"])
def test_damaged_metadata_loses_no_event(piece):
    data = original("v7-zstd")
    options = anatomy.section(data, anatomy.OPTIONS).offset
    damaged = {
        "link": anatomy.patched(data, anatomy.first_link(data), "Q", 12345678),
        "loop": anatomy.patched(data, anatomy.option(data, 0), "Q", options),
        "options": anatomy.patched(data, options + 18, "I", 1 << 20),
        "index": anatomy.flipped(data, anatomy.section(data, anatomy.INDEX).offset + 50),
        "symbols": anatomy.flipped(data, anatomy.section(data, anatomy.KALLSYMS).offset + 40),
    }[piece]
    Path("bad.dat").write_bytes(damaged)
    found = re.findall(r"<(\d+),(\d+)>", ours("report", "bad.dat", status=3).stdout)
    assert [(int(cpu), int(index)) for cpu, index in found] == all_but()


def test_a_file_cut_in_its_metadata_is_refused():
    for stored in ["v6", "v7-zstd"]:
        events, message = salvage(original(stored)[:600], status=1)
        assert not events and "cut short" in message


@pytest.mark.parametrize("stored", ["v6", "v7-zstd", "debian-zstd"])
def test_convert_writes_the_salvage_as_a_clean_file(stored):
    data = original(stored)
    damaged = anatomy.flipped(data, anatomy.cpus(data)[0].offset + (10 if stored == "v6" else 12))
    events, _ = salvage(damaged[: len(data) * 9 // 10])
    ours("convert", "-i", "bad.dat", "-o", "clean.dat", status=3)
    assert markers(ours("report", "clean.dat").stdout) == events
    ours("dump", "-v", "clean.dat")


def test_validation_reads_what_a_report_does_not():
    data = original("v7-zstd")
    chunk = anatomy.chunks(data, anatomy.cpus(data)[0])[-1]
    for offset, cause in [
        (chunk.end - 1, "checksum"),
        (chunk.offset, "differs from the time index"),
        (anatomy.section(data, 20).offset + 30, "the printk formats"),
    ]:
        Path("bad.dat").write_bytes(anatomy.flipped(data, offset))
        ours("report", "--to", "1.001", "--threads", 1, "bad.dat")
        result = ours("dump", "-v", "bad.dat", status=3)
        assert cause in result.stderr and "valid" not in result.stdout


def varied():
    """A small trace with something for every command."""
    trace = traces.Trace().task(5, "five").option(1, "0x1234").option(14, bytes([1] + [0] * 15))
    trace.printk(0x1000, "%d and %s\n")
    for name in ["", "other"]:
        trace.instance(name)
        for i in range(40):
            time, cpu, pid = 10**9 + i * 10**6, i % 2, 5 + i % 3
            trace.add(time, cpu, pid, "sched_waking", pid=pid + 1, comm="w")
            trace.add(time + 1, cpu, pid, "sched_wakeup", pid=pid + 1, comm="w")
            trace.add(time + 2, cpu, pid, "funcgraph_entry", func=f"@f{i % 4}")
            trace.add(time + 3, cpu, pid, "kmalloc", call_site="@f1", ptr=i + 1, bytes_alloc=8)
            trace.add(time + 4, cpu, pid, "function", ip="@f2", parent_ip="@f1")
            trace.add(time + 5, cpu, pid, "bprint", ip="@f1", fmt=0x1000, buf=b"\5\0\0\0five\0")
            trace.add(time + 6, cpu, pid, "funcgraph_exit", func=f"@f{i % 4}", rettime=4)
            trace.marker(time + 7, cpu, pid, "E|5" if i % 2 else "B|5|work")
            trace.switch(time + 8, cpu, (pid, "a"), (pid + 1, "b")).stack(
                time + 9, cpu, pid, "f1", "f2"
            )
        trace.lost(0, 3).add(2.0, 0, 5, "irq_handler_entry", irq=1, name="timer")
    return trace


@pytest.mark.parametrize("stored", ["v7-zstd", "v7-zlib"])
def test_no_changed_byte_of_compressed_data_passes_unnoticed(stored):
    data = varied().write(**traces.FORMATS[stored]).read_bytes()
    wanted, dice = ours("report").stdout, random.Random(stored)
    places = []
    for section in anatomy.sections(data):
        start = section.offset + 16
        if anatomy.number(data, section.offset + 2, "H") & 1:
            places += [
                *range(start, start + 20, 4),
                *dice.choices(range(start, start + section.size), k=8),
            ]
    for offset in places[:: 5 if harness.SANITIZED else 1]:
        Path("bad.dat").write_bytes(anatomy.flipped(data, offset, 1 << dice.randrange(8)))
        result = ours("report", "bad.dat", status=None)
        assert result.returncode in (1, 3) or (result.returncode, result.stdout) == (
            0,
            wanted,
        ), offset


COMMANDS = [
    "report",
    "report -l -w --ts-diff --from +0.01",
    "report -R -F .*:common_pid>5",
    "report --profile",
    "report --stat --last-event",
    "check-events -i",
    "dump --all -v",
    "hist",
    "mem",
    "convert --file-version 6 -o out -i",
    "split --trim -o out -e 300 -i",
    "summary",
    "latency wakeup",
    "latency function",
    "flamegraph -o out",
    "query select/**/count(*),max(comm)/**/from/**/events",
    "export --format perfetto -o out",
    "export --format json -o out",
    "export --format ctf -o out",
]


def cap_memory():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    if not harness.SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def mutate(data, dice):
    if dice.random() < 0.3:
        return data[: dice.randrange(len(data))]
    damaged = bytearray(data)
    for _ in range(dice.choice([1, 1, 3, 20])):
        offset = dice.randrange(len(data))
        # Padding is most of a small file.
        while not any(data[offset:][:12]):
            offset = dice.randrange(len(data))
        damaged[offset] = dice.choice([0, 0x7F, 0xFF, dice.randrange(256)])
    return damaged


@functools.cache
def varied_files():
    return [varied().write(**stored).read_bytes() for stored in traces.FORMATS.values()]


@pytest.mark.plain
@pytest.mark.parametrize("command", COMMANDS)
def test_no_damage_crashes_or_hangs_a_command(command):
    """MUTATIONS in the environment asks for a longer run."""
    files, dice = varied_files(), random.Random(command)
    Path("good.dat").write_bytes(files[0])
    ours(*command.split(), "good.dat")
    for turn in range(int(os.environ.get("MUTATIONS", 6 if harness.SANITIZED else 32))):
        folder = harness.new_folder("mutant")
        (folder / "bad.dat").write_bytes(mutate(files[turn % len(files)], dice))
        result = ours(
            *command.split(), "bad.dat", cwd=folder, status=None, timeout=20, preexec_fn=cap_memory
        )
        assert result.returncode in (0, 1, 2, 3), f"turn {turn}: {result.stderr}"
        assert not re.search(
            "Sanitizer|runtime error", result.stderr
        ), f"turn {turn}: {result.stderr}"
        assert result.stderr or not result.returncode


@pytest.mark.parametrize("threads", [1, 2])
def test_symbols_that_prove_damaged_at_their_end_name_nothing(threads):
    """They are large enough to be indexed while they are being decompressed."""
    names, start = random.Random(1), 0xFFFFFFFF81000000
    text = "".join(f"{start + 64 * n:x} T f{n}_{names.randbytes(8).hex()}\n" for n in range(40000))
    trace = traces.Trace().part("kallsyms", text).add(1.0, 0, 7, "function", ip=start + 64 * 3)
    data = trace.write().read_bytes()
    assert re.search(r"function: +f3_", ours("report", "--threads", threads).stdout)
    symbols = anatomy.section(data, anatomy.KALLSYMS)
    Path("bad.dat").write_bytes(anatomy.flipped(data, symbols.offset + 16 + symbols.size - 1))
    result = ours("report", "--threads", threads, "bad.dat", status=3)
    assert re.search(r"function: +0xffffffff810000c0", result.stdout)
    assert "checksum" in result.stderr
