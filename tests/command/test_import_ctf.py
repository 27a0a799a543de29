"""`import` on CTF traces."""

import random
import struct
import textwrap
from pathlib import Path

import babeltrace
import harness
import pytest
from imported import bodies, load, rows

HEAD = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 32; align = 8; signed = true; } := s32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { %s };
clock { name = monotonic; uuid = "%s"; freq = %d; offset_s = 1700000000; };
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := stamp;
stream {
    packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u64 content_size;
        u64 packet_size; u64 events_discarded; u32 cpu_id; };
    event.header := struct { u32 id; stamp timestamp; };
};
"""
BOOT = "11111111-2222-3333-4444-555555555555"
KERNEL = 'domain = "kernel"; tracer_name = "lttng-modules"; kernel_release = "6.1.0";'
SWITCH = "string prev_comm; s32 prev_tid; s32 prev_prio; s32 prev_state;"
SWITCH += "string next_comm; s32 next_tid; s32 next_prio;"


def packed(value):
    if isinstance(value, int):
        return struct.pack("<i", value)
    return value.encode() + b"\0" if isinstance(value, str) else value


def packet(*events, cpu=0, discarded=0):
    """An event is its time, its type's index, and values: 32-bit numbers, text or bytes."""
    body = b"".join(
        struct.pack("<IQ", kind, time) + b"".join(map(packed, values))
        for time, kind, *values in events
    )
    bits = 8 * (48 + len(body))
    times = events[0][0], events[-1][0]
    return struct.pack("<I5QI", 0xC1FC1FC1, *times, bits, bits, discarded, cpu) + body


def write(types, *streams, folder="ctf", env="", boot=BOOT, hertz=10**9):
    Path(folder).mkdir(parents=True)
    text = HEAD % (env, boot, hertz)
    for number, (name, fields) in enumerate(types.items()):
        text += f'event {{ name = "{name}"; id = {number}; fields := struct {{ {fields} }}; }};\n'
    Path(folder, "metadata").write_text(text)
    for number, stream in enumerate(streams):
        Path(folder, f"stream{number}").write_bytes(stream)


def numbered(cpu, count=8):
    return [packet((10 * n, 0, n), (10 * n + 1, 0, -n), cpu=cpu) for n in range(1, count + 1)]


@pytest.mark.parametrize("name", harness.corpus_names("ctf"))
def test_the_corpus_is_what_babeltrace_prints(name):
    babeltrace.check_import(harness.corpus(name))
    assert len(rows(program=harness.debian)) == len(rows())


def test_a_recording_of_lttng_ust():
    assert babeltrace.check_import(harness.fixture("ctf/lttng-ust")) > 0
    assert "EVENTS DROPPED" in harness.ours("report").stdout
    assert {row.comm for row in rows()} <= {"sort", "sort-ust"}


def test_kernel_events_get_the_names_of_ftrace_and_a_task():
    types = {
        "sched_switch": SWITCH,
        "sched_wakeup": "string comm; s32 tid; s32 prio; s32 target_cpu;",
        "syscall_entry_read": "s32 fd;",
        "syscall_exit_read": "s32 ret;",
        "irq_softirq_entry": "u32 vec;",
        "block_rq_issue": "u32 rwbs;",
    }
    first = packet(
        (1000, 2, 3),
        (2000, 1, "rt", 8, -91, 0),
        (5000, 0, "cat", 7, 20, 1, "rt", 8, -91),
        (6000, 4, 1),
        (7000, 0, "rt", 8, -91, 256, "cat", 7, 20),
        (9000, 3, 42),
    )
    full = packet((10000, 5, 0x421), discarded=5)
    after = packet((20000, 4, 9), (21000, 0, "sh", 9, 20, 2, "cat", 7, 20), discarded=5)
    write(types, first + full + after, env=KERNEL)
    assert "that had lost 5" in harness.ours("import", "ctf").stderr
    assert [f"{row.comm}-{row.pid}" for row in rows()] == (
        ["cat-7"] * 3 + ["rt-8"] * 2 + ["cat-7"] * 2 + ["sh-9"] * 2
    )
    for program in harness.ours, harness.debian:
        text = bodies("-N", program=program)
        assert text[:2] == [
            "sys_enter_read: fd=3",
            "sched_wakeup: comm=rt pid=8 prio=9 target_cpu=0",
        ]
        assert "prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=rt" in text[2]
        assert text[3] == "softirq_entry: vec=1" and "prev_state=R+ " in text[4]
        assert text[6] == "block_rq_issue: rwbs=FWS"
    assert "rwbs=FWS\nCPU:0 [5 EVENTS DROPPED]" in harness.ours("report").stdout
    assert "3.00" in harness.ours("latency", "wakeup").stdout
    assert "8.00" in harness.ours("latency", "syscall").stdout


def test_every_kind_of_field():
    fields = """floating_point { exp_dig = 11; mant_dig = 53; align = 8; } real;
        enum : u8 { off, "on" = 1, bad } mode;
        variant <mode> { u32 off; string on; u8 bad; } choice;
        struct { s32 x; struct { s32 y; } in; } point;
        u8 n; s32 list[n]; u8 pair[2]; string words[2]; u32 common_pid; u32 point_x;"""
    values = struct.pack("<d", 0.1), b"\1", "yes", -1, 2, b"\2", -3, 4, b"\5\6", "a", "b", 7, 8
    write({"my app:tick!": fields}, packet((3, 0, *values)), hertz=1000)
    assert "events with the pid -1" in harness.ours("import", "ctf").stderr
    (event,) = babeltrace.imported()
    assert (event["ts"], event["system"], event["event"]) == (3000000, "my_app", "tick_")
    assert event["fields"] == dict(
        real="0.1", mode=1, choice="yes", point_x=-1, point_in_y=2, n=2, list=[-3, 4], pair=[5, 6],
        words="[a,b]", ctf_common_pid=7, point_x_2=8,
    )  # fmt: skip
    assert " mode=on " in bodies()[0]
    harness.ours("import", "ctf", "--date")
    assert rows()[0].time == "1700000000.003000"


def test_long_values_are_cut():
    write({"big": "string text; u32 n;"}, packet((1, 0, "x" * 70000, 5)))
    assert "cut at 48000 bytes: 1" in harness.ours("import", "ctf").stderr
    assert babeltrace.imported()[0]["fields"] == dict(text="x" * 48000, n=5)


def test_programs_get_an_instance_and_their_tasks_from_the_kernel():
    switch = packet((1, 0, "a", 7, 20, 1, "app", 8, 20))
    write({"sched_switch": SWITCH}, switch, folder="all/kernel", env=KERNEL)
    write({"app:tick": "u32 n;"}, packet((2, 0, 5)), folder="all/ust/uid/0")
    harness.ours("import", "all")
    event = babeltrace.imported()[1]
    assert (event["instance"], event["comm"], event["pid"]) == ("ust", "app", 8)
    write({"app:tick": "u32 n;"}, packet((2, 0, 5)), folder="all/other", boot=BOOT[:-1] + "6")
    assert "kernel and other do not share a clock" in harness.ours("import", "all", status=2).stderr


def test_damage_costs_only_its_packets():
    hurt, cut = numbered(0), numbered(1)
    hurt[2] = hurt[2][:48] + b"\xff" + hurt[2][49:]
    write({"tick": "s32 n;"}, b"".join(hurt), b"".join(cut)[:-3], b"".join(numbered(2)), b"junk")
    said = harness.ours("import", "ctf", status=3).stderr
    for part in "stream0: bytes 160 to 240", "stream1: bytes 560 to 637", "stream3: bytes 0 to 4":
        assert part in said
    assert all(" E " not in line and " W " not in line for line in said.splitlines())
    found = {(event["cpu"], event["fields"]["n"]) for event in babeltrace.imported(status=3)}
    every = {(cpu, n) for cpu in range(3) for n in range(-8, 9) if n}
    assert every - found == {(0, 3), (0, -3), (1, 8), (1, -8)} and found < every
    assert "CPU:0 [EVENTS DROPPED]" in harness.ours("report", status=3).stdout


def test_what_is_no_trace():
    Path("empty").mkdir()
    assert "no CTF trace" in harness.ours("import", "empty", status=1).stderr
    write({"tick": "s32 n"}, packet((1, 0, 1)))
    assert "ctf: metadata: it is damaged" in harness.ours("import", "ctf", status=1).stderr
    Path("ctf/metadata").write_bytes(harness.fixture("ctf/lttng-ust/metadata").read_bytes()[:4969])
    assert "its packets is cut short" in harness.ours("import", "ctf", status=1).stderr
    write({"tick": "s32 n;"}, folder="quiet")
    assert "has no events" in harness.ours("import", "quiet", status=1).stderr
    Path("text").write_text("a-1 [000] 1.000000: tick: n=1\n")
    assert "CTF" in harness.ours("import", "text", "--date", status=2).stderr
    assert not Path("trace.dat").exists()


@pytest.mark.parametrize("seed", range(8))
def test_random_damage_never_ends_the_program(seed):
    dice = random.Random(seed)
    write({"tick": "u32 n; u8 data[n];"}, b"".join(packet((n, 0, 2, b"ab")) for n in range(4)))
    victim = Path("ctf", dice.choice(["metadata", "stream0", "stream0"]))
    data = bytearray(victim.read_bytes())
    for _ in range(3):
        data[dice.randrange(len(data))] = dice.randrange(256)
    victim.write_bytes(data)
    result = harness.ours("import", "ctf", status=None)
    assert result.returncode in (0, 1, 3) and Path("trace.dat").exists() == (result.returncode != 1)
    assert "ASSERT" not in result.stderr and result.stdout == ""


def check_round_trip(path):
    harness.ours("export", "--format", "ctf", "-i", path, "-o", "ctf")
    harness.ours("import", "ctf", "-o", "back.dat")
    before, after = (
        harness.ours("latency", "wakeup", "-i", name).stdout for name in (path, "back.dat")
    )
    assert before.replace(str(path), "back.dat") == after


def test_an_export_comes_back():
    switch = "sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state={} ==> "
    switch += "next_comm={} next_pid={} next_prio=120"
    text = f"""
        b-8 [000] d..2. 1.000010: {switch.format("b", 8, "D", "a", 7)}
        b-8 [000] d..2. 1.000011: <stack trace>
         => schedule
         => pipe_read
        a-7 [000] d.h2. 1.000020: sched_wakeup: comm=b pid=8 prio=120 target_cpu=000
        a-7 [000] d..2. 1.000050: {switch.format("a", 7, "R+", "b", 8)}
    """
    load(textwrap.dedent(text), "-o", "first.dat")
    check_round_trip("first.dat")
    for pattern in "=> pipe_read", "d.h2", "a:7 [120] R+ ==> b:8":
        assert pattern in harness.ours("report", "-l", "back.dat").stdout


@pytest.mark.parametrize(
    "name", ["v7zstd-6.10-sched", "v7zstd-6.9-syscalls-stacks", "azure-5.0-all-events"]
)
def test_an_export_of_the_corpus_comes_back(name):
    check_round_trip(harness.corpus(f"dat/{name}.dat"))
