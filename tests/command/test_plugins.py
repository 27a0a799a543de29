"""Plugins: the project's own, other people's, and the twins of the stock ones."""

import re
import shutil
import struct
import subprocess
from pathlib import Path

import harness
import pytest
from harness import ours
from traces import Trace

STOCK = next(Path("/usr/lib").glob("*/traceevent/plugins"), None)

HELPFUL = """
#include <event-parse.h>

static unsigned long long twice(struct trace_seq *s, unsigned long long *args)
{
    return 2 * args[0];
}

static int name_task(struct trace_seq *s, struct tep_record *record, struct tep_event *event,
                     void *context)
{
    tep_register_comm(event->tep, "named", 50);
    trace_seq_printf(s, "%s %s \\033 ", tep_data_comm_from_pid(event->tep, 60),
                     tep_find_event_by_name(event->tep, "test", "unused") ? "all" : "few");
    return 1;
}

int TEP_PLUGIN_LOADER(struct tep_handle *tep)
{
    tep_register_print_function(tep, twice, TEP_FUNC_ARG_INT, "twice", TEP_FUNC_ARG_INT,
                                TEP_FUNC_ARG_VOID);
    tep_register_event_handler(tep, -1, "power", "cpu_idle", name_task, NULL);
    return 0;
}
"""


def build(source, folder):
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    flags = subprocess.check_output("pkg-config --cflags --libs libtraceevent".split(), text=True)
    command = ["cc", "-shared", "-fPIC", "-o", folder / "plugin_test.so", "-xc", "-"]
    subprocess.run(command + flags.split(), input=source, text=True, check=True)
    return str(folder)


def bodies(*args, **options):
    return re.findall(r"^.*?\d: \w+: +(.*)", ours("report", *args, **options).stdout, re.M)


@pytest.mark.parametrize("folder", [".local/lib/traceevent/plugins", ".trace-cmd/plugins"])
def test_the_manuals_plugin_works(folder, work):
    page = (harness.ROOT / "Documentation/trace-cmd-plugins.7.adoc").read_text()
    build(page.split("----\n")[1], folder)
    Trace().add(1.0, 0, 7, "irq_handler_entry", irq=4, name="tty").write()
    home = dict(env={"HOME": str(work)})
    assert bodies(**home) == bodies("-L", **home) == ["interrupt 4"]
    assert bodies("-O", "irq:loud", **home) == ["interrupt 4!"]
    for copies in 2, 3:
        assert bodies("-O", "loud", *["trace.dat"] * copies, **home) == ["interrupt 4!"] * copies
    assert bodies("-N", **home) == bodies("-n", "irq", **home) == ["irq=4 name=tty"]
    assert "  plugin:\tirq\n  option:\tloud\n" in ours("options", **home).stdout


def test_helpers_and_handlers_share_the_files_state():
    env = {"TRACEEVENT_PLUGIN_DIR": build(HELPFUL, "plugins")}
    trace = Trace().define("test/unused", "int a")
    trace.define("test/sum", "int a", '"%d", twice(REC->a)')
    trace.switch(1.0, 0, (60, "learnt"), (0, "swapper")).add(2.0, 0, 50, "cpu_idle", state=3)
    trace.add(3.0, 0, 50, "sum", a=21).write()
    assert bodies(env=env)[1:] == ["learnt all \\x1b state=3 cpu_id=0", "42"]
    result = ours("report", env=env)
    assert re.findall(r"(\S+)-50", result.stdout) == ["<...>", "named"] and result.stderr == ""


def test_a_broken_plugin_or_an_unknown_option_is_a_warning():
    folder = build("int unrelated;", "plugins")
    Path(folder, "text.so").write_text("no object")
    Trace().marker(1.0, 0, 7, "a").write()
    result = ours("report", "-O", "fgraph:dept", env={"TRACEEVENT_PLUGIN_DIR": folder})
    assert result.stdout.endswith(": a\n")
    for cause in "plugin_test.so is not a plugin", "text.so", "did you mean 'fgraph:depth'":
        assert cause in result.stderr
    assert "takes 0, 1, false or true" in ours("report", "-O", "depth=maybe").stderr
    assert ours("report", "-O", "depth=true", "-O", "syscalls:arch=s390x").stderr == ""


@pytest.mark.skipif(not STOCK, reason="libtraceevent's stock plugins are not installed")
@pytest.mark.parametrize("layout", [{}, dict(big_endian=True, long_size=4)])
@pytest.mark.parametrize("options", ["", "-O parent=1 -O offset=1"])
def test_twins_print_what_the_stock_plugins_do(layout, options):
    trace = Trace(**layout).define("tlb/tlb_flush", "int reason; unsigned long pages")
    timer = "void * hrtimer; void * function; s64 expires; s64 softexpires"
    trace.define("timer/hrtimer_start", timer)
    futex = dict(uaddr=1, op=0, val=20, utime=30, uaddr2=40, val3=2**40)
    trace.define("syscalls/sys_enter_futex", "; ".join(f"u64 {name}" for name in futex))
    for step in range(16):
        trace.add(1.0, 0, 7, "sys_enter_futex", **futex | dict(op=step | step % 4 << 7))
        trace.add(1.0, 0, 7, "tlb_flush", reason=step % 4, pages=step - 1)
        trace.add(1.0, 0, 7, "function", ip=f"@f{step % 5}", parent_ip=f"@f{step % 3}+0x4")
    for code in "@tick", 0x10:
        trace.add(1.0, 0, 7, "hrtimer_start", hrtimer=5, function=code, expires=9, softexpires=8)
        trace.add(1.0, 0, 7, "hrtimer_expire_entry", hrtimer=5, now=7, function=code)
        trace.add(1.0, 0, 7, "kfree", call_site=code, ptr=0x1000)
        trace.add(1.0, 0, 7, "function", ip=code, parent_ip=0x20)
        trace.add(1.0, 0, 7, "kernel_stack", size=2, caller=[code, "@f1+0x8"])
    trace.add(1.0, 0, 7, "sched_wakeup_new", comm="cat", pid=9, prio=120, target_cpu=1234)
    trace.switch(2.0, 0, (7, "fifteen-letters"), (9, "cat"), state=2).marker(3.0, 0, 7, "x").write()
    env = {"TRACEEVENT_PLUGIN_DIR": str(shutil.copytree(STOCK, Path("copies").resolve()))}
    # The stock function plugin does not free all that it holds.
    env["ASAN_OPTIONS"] = "detect_leaks=0"
    copies = ours("report", "-L", "-V", *options.split(), env=env)
    assert "copies/plugin_kmem.so" in copies.stderr
    assert ours("report", *options.split()).stdout == copies.stdout


@pytest.mark.skipif(not STOCK, reason="libtraceevent's stock plugins are not installed")
def test_every_reason_for_a_tlb_flush_has_its_name():
    trace = Trace().define("tlb/tlb_flush", "int reason; unsigned long pages")
    for reason in 4, 5:
        trace.add(1.0, 0, 7, "tlb_flush", reason=reason, pages=1)
    wanted = ["pages=1 reason=remote ipi send (4)", "pages=1 reason=remote wrong CPU (5)"]
    assert bodies(trace.write()) == wanted


def syscall_trace(machine, path, **layout):
    trace = Trace(**layout).option(5, f"Linux box 6.1.0 {machine}")
    trace.add(1.0, 0, 7, "sys_enter", id=63, args=[1, 2, 3, 4, 5, 255])
    trace.add(2.0, 0, 7, "sys_exit", id=63, ret=-2).add(3.0, 0, 7, "sys_exit", id=9999, ret=-512)
    for result in -11, 16:
        trace.add(4.0, 0, 7, "sys_exit_read", ret=result)
    return trace.write(path)


def test_system_calls_are_named_for_each_files_machine():
    first = syscall_trace("x86_64", "a.dat")
    assert bodies(first)[1] == "NR 63 = -2"
    assert bodies("-O", "syscalls:decode", first) == [
        "uname (1, 2, 3, 4, 5, ff)",
        "uname = -2 (ENOENT)",
        "NR 9999 = -512 (ERESTARTSYS)",
        "-11 (EAGAIN)",
        "0x10",
    ]
    others = syscall_trace("aarch64", "b.dat"), syscall_trace("i686", "c.dat", long_size=4)
    exits = bodies("-O", "decode", "-F", "sys_exit: id == 63", first, *others)
    assert exits == [f"{name} = -2 (ENOENT)" for name in ("uname", "read", "dup2")]
    assert bodies("-O", "decode", "-O", "syscalls:arch=aarch64", first)[0].startswith("read ")


def test_blk_records_are_shown_as_the_kernel_does():
    trace = Trace().task(7, "dd").add(0.5, 0, 7, "user_stack")
    block_id = int(re.search(r"ID: (\d+)", ours("report", "--events", trace.write()).stdout)[1]) + 1
    write, sync, command, notice = 2 << 16, 8 << 16, 0x200 << 16, 0x400 << 16
    cases = [
        (1 | write | sync, 4096, b"", "Q  WS 2048 + 8 [dd]"),
        (8, 512, b"", "C   R 2048 + 1 [0]"),
        (7 | command, 36, b"\x12\0\0\x24\0\0", "D   R 36 (12 00 00 24 00 ..) [dd]"),
        (9, 0, b"", "P   N [dd]"),
        (10, 0, struct.pack(">Q", 3), "U   N [dd] 3"),
        (13, 512, struct.pack(">Q", 2050), "X   R 2048 / 2050 [dd]"),
        (15, 512, struct.pack(">IIQ", 8 << 20 | 1, 0, 5), "A   R 2048 + 1 <- (8,1) 5"),
        (2 | notice, 0, b"a note", "m   N a note"),
        (9 | 256, 0, struct.pack("<Q", 0x2A), "2a,0  P   N [dd]"),
    ]
    for action, size, data, _ in cases:
        fields = block_id, 0, 7, 0, 2048, size, action, 7, 8 << 20 | 16, 0, 0, len(data)
        trace.raw(1.0, 0, struct.pack("<HHiQQIIIIIHH", *fields) + data + bytes(-len(data) % 4))
    shown = [" ".join(body.split(None, 1)) for body in bodies("-F", "blktrace", trace.write())]
    assert shown == [f"8,16 {text}" for *_, text in cases]


def test_blk_records_are_wider_in_a_newer_kernel():
    trace = Trace().option(5, "Linux box 7.3.8 x86_64").task(7, "dd").add(0.5, 0, 7, "user_stack")
    block_id = int(re.search(r"ID: (\d+)", ours("report", "--events", trace.write()).stdout)[1]) + 1
    fields = block_id, 0, 7, 0, 2048, 512, 7, 13 | 2 << 16, 8 << 20 | 16, 0, 0, 8
    trace.raw(1.0, 0, struct.pack("<HHiQQIIQIIHH12x", *fields) + struct.pack(">Q", 2050))
    assert bodies("-F", "blktrace", trace.write()) == ["8,16   X   W 2048 / 2050 [dd]"]
