"""The names of user addresses: from a trace's tables, from binaries, and from perf maps."""

import json
import random
import shutil
import struct
import subprocess
from pathlib import Path

import harness
import library
import pytest
import traces

OFFSET, PROCMAPS, TSC2NSEC, MAPPINGS, USER_NAMES = 7, 10, 14, 0x4002, 0x4003
BASE, BUILD_ID, JIT = 0x7F0000000000, bytes(range(1, 21)), 2
SOURCE = """volatile int sink;
static inline __attribute__((always_inline)) void store() { sink = 1; }
namespace db { struct Table { static void get(); };
void Table::get() { store(); } }
"""


def record(kind, layout, *numbers, tail=b""):
    body = struct.pack("<" + layout, *numbers) + tail
    return struct.pack("<HH", kind, len(body)) + body


def file(number, path, build_id=b"", flags=0):
    return record(1, "QIB", number, flags, len(build_id), tail=build_id + path.encode() + b"\0")


def mapping(time, pid, number, start=BASE, offset=0):
    return record(2, "QIQQQQ", time, pid, number, start, 0x10000, offset)


def name(number, offset, text):
    return record(6, "QQQ", number, 0x100, offset, tail=text.encode() + b"\0")


def carried():
    """Process 7 has the thread 8, forks 9, and then runs another program."""
    trace = traces.Trace().task(7, "app")
    tables = file(1, "/absent/app", BUILD_ID, 1) + mapping(0, 7, 1)
    tables += record(3, "QIII", 5, 7, 8, 0) + record(3, "QIII", 6, 9, 9, 7) + record(4, "QI", 30, 7)
    tables += (
        file(2, "/absent/next", BUILD_ID[::-1], 1) + mapping(31, 7, 2) + record(5, "QI", 60, 9)
    )
    names = name(1, 0x100, "_ZN2db5Table3getEi") + name(1, 0x200, "_Znwm")
    names += name(2, 0x100, "_ZN4core3fmt5write17h0123456789abcdefE")
    trace.option(MAPPINGS, tables).option(USER_NAMES, names)
    for time, pid in (10, 7), (20, 8), (40, 7), (50, 9):
        trace.add(time, 0, pid, "sched_waking", pid=1)
        trace.add(time, 0, pid, "user_stack", caller=[BASE + 0x100, BASE + 0x300, 0x42])
    return trace


BEFORE = ["db::Table::get", "operator new", "0x42"]
CARRIED = [BEFORE, BEFORE, ["core::fmt::write", "next+0x300", "0x42"], BEFORE]


def stacks(*args):
    """The names in each user stack, and the warnings."""
    result = harness.ours("export", "--format", "json", "-o", "-", *args)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    found = [e["fields"]["caller_symbol"] for e in events if e["event"] == "user_stack"]
    return found, result.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A library, and the offset of its function."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "table.cc").write_text(SOURCE)
    flags = ["-O1", "-g", "-shared", "-fPIC", "-nostdlib", "-fcf-protection=none"]
    flags += ["-fvisibility=hidden", f"-Wl,--build-id=0x{BUILD_ID.hex()}"]
    subprocess.run(["g++", *flags, "table.cc", "-o", "libdb.so"], cwd=folder, check=True)
    symbols = subprocess.check_output(["nm", "libdb.so"], cwd=folder, text=True).splitlines()
    return folder / "libdb.so", next(int(line.split()[0], 16) for line in symbols if "get" in line)


@pytest.fixture
def offset(built):
    """Puts the library in root/lib, and writes a trace that does not carry its names."""
    Path("root/lib").mkdir(parents=True)
    shutil.copy(built[0], "root/lib")
    trace = traces.Trace().option(MAPPINGS, file(1, "/lib/libdb.so", BUILD_ID) + mapping(0, 7, 1))
    trace.add(1, 0, 7, "sched_waking", pid=1)
    trace.add(1, 0, 7, "user_stack", caller=[BASE + built[1]]).write()
    return built[1]


def test_the_written_fixture_names_frames_by_thread_and_time():
    found, warnings = stacks("-i", harness.fixture("written/user-names/v7-zstd.dat"))
    assert found == CARRIED
    assert "warning" not in warnings


def test_every_reader_has_the_names():
    carried().write()
    frames = "=> db::Table::get (7f0000000100)\n=> operator new (7f0000000300)\n=> 0x42\n"
    assert f"<user stack trace>\n{frames}" in harness.ours("report").stdout
    assert "db::" not in harness.ours("report", "-N").stdout
    assert (
        "operator new;db::Table::get" in harness.ours("flamegraph", "--stacks", "--folded").stdout
    )
    rows = harness.ours("query", "--format", "csv", "select stack from sched_waking").stdout
    assert "db::Table::get\noperator new\n0x42" in rows
    assert "offset=0x200 _Znwm" in harness.ours("dump", "--options").stdout
    assert stacks("-i", "trace.dat", "--ts-offset", "1000")[0] == CARRIED
    assert "user_stack" in harness.debian("report").stdout


def test_copies_keep_the_names():
    carried().write()
    harness.ours("convert", "--file-version", 6, "-i", "trace.dat", "-o", "old.dat")
    harness.ours("split", "-i", "old.dat", "-o", "part.dat")
    assert stacks("-i", next(Path().glob("part.dat*")))[0] == CARRIED


def test_report_names_uprobes_and_samples():
    trace = carried().symbol(0xFFFFFFFF81000000, "in_kernel").symbol(0xFFFFFFFF81000100, "end")
    fields = "unsigned long __probe_func; unsigned long __probe_ret_ip; int n"
    text = '"(%lx <- %lx) n=%d", REC->__probe_func, REC->__probe_ret_ip, REC->n'
    trace.define("uprobes/back", fields, text)
    fields = "u32 kernel_frames; u32 size; u64 caller[2]"
    trace.define("trace_cmd/cpu_sample", fields, '"size=%u", REC->size')
    trace.add(51, 0, 9, "back", __probe_func=BASE + 0x100, __probe_ret_ip=BASE + 0x210, n=3)
    trace.add(52, 0, 9, "back", __probe_func=0x10, __probe_ret_ip=0x20, n=4)
    callers = [0xFFFFFFFF81000010, BASE + 0x200]
    trace.add(53, 0, 9, "cpu_sample", kernel_frames=1, size=2, caller=callers).write()
    text = harness.ours("report").stdout
    assert "(db::Table::get <- operator new) n=3\n" in text and "(10 <- 20) n=4\n" in text
    assert "size=2\n=> in_kernel (ffffffff81000010)\n=> operator new (7f0000000200)\n" in text


def test_symfs_gives_names_and_lines(offset):
    found, warnings = stacks()
    assert found == [[f"libdb.so+{offset:#x}"]] and "--symfs" in warnings
    assert stacks("--symfs", "root")[0] == stacks("--symfs", "root/lib")[0] == [["db::Table::get"]]
    lines = ["store (table.cc:2)", "db::Table::get (table.cc:4)"]
    assert stacks("--symfs", "root", "--lines")[0] == [lines]
    text = harness.ours("report", "--symfs", "root", "--lines").stdout
    assert f"=> {lines[0]} (inlined)\n=> {lines[1]} ({BASE + offset:x})\n" in text
    assert "nowhere" in harness.ours("report", "--symfs", "nowhere", status=1).stderr


@pytest.mark.parametrize(
    "place", ["lib/libdb.debug", f"usr/lib/debug/.build-id/01/{BUILD_ID[1:].hex()}.debug"]
)
def test_a_stripped_binary_is_named_by_its_debug_file(offset, place):
    binary = "root/lib/libdb.so"
    subprocess.run(["objcopy", "--only-keep-debug", binary, "libdb.debug"], check=True)
    subprocess.run(["objcopy", "-S", "--add-gnu-debuglink=libdb.debug", binary], check=True)
    assert stacks("--symfs", "root")[0] == [[f"libdb.so+{offset:#x}"]]
    Path("root", place).parent.mkdir(parents=True, exist_ok=True)
    shutil.move("libdb.debug", Path("root", place))
    assert stacks("--symfs", "root", "--lines")[0][0][-1] == "db::Table::get (table.cc:4)"


def test_another_build_is_never_used(offset):
    binary = Path("root/lib/libdb.so")
    binary.write_bytes(binary.read_bytes().replace(BUILD_ID, BUILD_ID[::-1]))
    found, warnings = stacks("--symfs", "root")
    assert found == [[f"libdb.so+{offset:#x}"]]
    assert BUILD_ID.hex() in warnings and BUILD_ID[::-1].hex() in warnings


def test_damaged_binaries_cost_only_their_own_names(built, offset):
    chance, whole, trace = random.Random(13), built[0].read_bytes(), traces.Trace()
    used = [i for i, byte in enumerate(whole) if byte]
    for pid in range(1, 201):
        data = bytearray(whole)
        if pid < 200:
            for at in chance.sample(used, 8):
                data[at] = chance.choice([0, 255, chance.randrange(256)])
            data = data if pid % 8 else data[: chance.choice(used)]
        Path(f"root/{pid}.so").write_bytes(data)
        trace.option(MAPPINGS, file(pid, f"/{pid}.so", BUILD_ID) + mapping(0, pid, pid))
        trace.add(pid, 0, pid, "user_stack", caller=[BASE + offset])
    trace.write()
    found, _ = stacks("--symfs", "root", "--lines")
    assert len(found) == 200 and found[-1][-1] == "db::Table::get (table.cc:4)"


def test_a_damaged_table_keeps_what_came_before():
    carried().option(USER_NAMES, name(1, 0x100, "cut")[:-3]).write()
    found, warnings = stacks()
    assert found == CARRIED and "a table is damaged" in warnings


def test_saved_process_maps_name_the_frames_of_threads(offset):
    trace = traces.Trace().option(PROCMAPS, f"7 1 app\n{BASE:x} {BASE + 0x9000:x} /lib/libdb.so\n")
    trace.add(1, 0, 8, "user_stack", tgid=7, caller=[BASE + offset]).write()
    found, warnings = stacks("--symfs", "root")
    assert found == [["db::Table::get"]] and "no build id" in warnings


@pytest.mark.parametrize("start, between, end", [("", "\n", "\n"), ("\ufeff", " \r\n\r\n", "")])
def test_a_perf_map_names_jit_code(start, between, end):
    lines = ["1000 100 old", "nonsense", "0x1000 10 JS:*run app.js"]
    Path("root/tmp").mkdir(parents=True)
    Path("root/tmp/perf-7.map").write_bytes((start + between.join(lines) + end).encode())
    tables = file(1, "/tmp/perf-7.map", flags=JIT) + mapping(0, 7, 1, 0x1000, 0x1000)
    trace = traces.Trace().option(MAPPINGS, tables)
    trace.add(1, 0, 7, "user_stack", caller=[0x1008, 0x1020, 0x2000]).write()
    assert stacks("--symfs", "root")[0] == [["JS:*run app.js", "old", "0x2000"]]


def test_python_takes_symfs_and_lines(offset):
    script = """import tracecmd
trace = tracecmd.Trace(symfs="root", lines=True)
print(*(event["caller_symbol"] for event in trace.events("user_stack")))
"""
    assert (
        library.python("-c", script).stdout == "store (table.cc:2)\ndb::Table::get (table.cc:4)\n"
    )


@pytest.mark.parametrize("correction", [(OFFSET, "1000"), (TSC2NSEC, struct.pack("<IIQ", 7, 1, 0))])
def test_python_names_frames_at_their_uncorrected_times(correction):
    carried().option(*correction).write()
    script = """import json, tracecmd
print(json.dumps([e["caller_symbol"].splitlines() for e in tracecmd.Trace().events("user_stack")]))
"""
    assert json.loads(library.python("-c", script).stdout) == CARRIED
