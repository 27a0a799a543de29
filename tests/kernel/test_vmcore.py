"""Traces out of the cores of guests that panicked, against what their kernels showed before."""

import mmap
import os
import random
import re
import shutil
import struct
import subprocess
from collections import Counter

import harness
import kernel_text
import pytest
from guest import CACHE
from harness import debian, ours, slow

INSTANCES = ["", "one", "two"]
CRASH = """
    here=$PWD
    cd $T
    echo 'p:formats_open do_sys_openat2 name=+0($arg2):ustring dfd=$arg1:s32' >kprobe_events
    mkdir instances/one instances/two
    echo local >trace_clock
    echo mono >instances/two/trace_clock
    [ ! -e buffer_subbuf_size_kb ] || echo 16 >instances/two/buffer_subbuf_size_kb
    for at in . instances/*; do echo 48 >$at/buffer_size_kb; done
    echo 1 >instances/one/snapshot
    markers 20 -i one
    echo 1 >instances/one/snapshot
    markers 2500 -i one
    markers 2500 -i two
    markers 2500
    for event in sched/sched_switch sched/sched_process_exec rcu/rcu_utilization 9p/9p_client_req \\
            kprobes/formats_open syscalls/sys_enter_close irq/softirq_entry; do
        echo $event | tr / : >>set_event
        cat events/$event/format >"$here/${event#*/}.format"
    done
    ls /out >/dev/null
    echo >set_event
    # A larger ring keeps what it has, so that the last markers push nothing out.
    for at in . instances/*; do echo 96 >$at/buffer_size_kb; done
    cat trace >"$here/.txt"
    for name in one two; do cat instances/$name/trace >"$here/$name.txt"; done
    cat instances/one/snapshot >"$here/one.snapshot.txt"
    cat instances/one/per_cpu/cpu1/stats >"$here/stats"
    cd "$here"
    cat /proc/kallsyms >kallsyms
    last() { markers 3; markers 3 -i one; markers 3 -i two; }
    crash last
"""
DUMP_ON_OOPS = """
    echo 1 >/proc/sys/kernel/ftrace_dump_on_oops
    echo 12 >$T/buffer_size_kb
    markers 500
    crash
"""
# The second kernel's init ends at once, so that it panics too, which ends the guest.
KDUMP = f"""
    mkdir -p second/proc second/tmp second/bin
    cp /busybox/busybox /usr/local/bin/trace-cmd-static second/bin
    cp --parents /usr/bin/time /lib64/ld-* /lib/*/libc.so.6 second
    cat >second/init <<'END'
    #!/bin/busybox sh
    busybox mount -t proc proc /proc
    /usr/bin/time -f 'kdump: peak %M' trace-cmd-static import /proc/vmcore -o /crash.dat
    echo "kdump: status $?"
    trace-cmd-static report /crash.dat | busybox grep ' mark ' >/marks
    echo "kdump: $(busybox wc -l </marks) marks"
    echo "kdump: $(busybox tail -n 1 /marks)"
    busybox sleep 1
    END
    chmod +x second/init
    (cd second && find . | cpio -o -H newc >/tmp/initrd && rm -r ../second)
    kexec -p {CACHE}/6.12/vmlinuz --initrd=/tmp/initrd \\
        --append='console=ttyS0 quiet nr_cpus=1 irqpoll reset_devices mitigations=off PATH=/bin'
    echo 256 >$T/buffer_size_kb
    markers 1000 -c 0
    markers 1000 -c 1
    crash
"""
STATIC = harness.BUILD / "trace-cmd-static"
MARK = re.compile(r"mark (\d) (\d+)")


def crashing(script=CRASH, kernel="6.12", memory=256):
    return pytest.mark.guest(script, kernel=kernel, memory=memory, crash=True)


KERNELS = [
    pytest.param("6.1", marks=crashing(kernel="6.1")),
    pytest.param("6.12", marks=crashing()),
    pytest.param("6.12-rt", marks=[crashing(kernel="6.12-rt"), slow]),
    pytest.param("newest", marks=crashing(kernel="newest")),
]


def rows(sql, path="trace.dat", status=0):
    text = ours("query", "--format", "csv", sql, path, status=status).stdout
    return [tuple(line.split(",", 3)) for line in text.splitlines()[1:]]


def report_of(instance, path="trace.dat"):
    """The lines of one instance, without its name."""
    found = re.findall(r"^(?: *(\S+): )?( *.+-\d+ +\[\d+\] .*)", report(path), re.M)
    return [line for name, line in found if name == instance]


def report(path):
    return ours("report", "-N", path).stdout


def heads(lines):
    """The task, CPU and time of each event."""
    found = (re.match(r" *(.+-\d+) +\[(\d+)\] (?:\S{5,7} )? *(\d+\.\d+):", line) for line in lines)
    return sorted(match.groups() for match in found if match)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_core_gives_what_the_kernel_showed_and_the_markers_after(guest, kernel):
    ours("import", guest.path("vmcore"))
    for name in [*INSTANCES, "one.snapshot"]:
        wanted, lines = guest.text(f"{name}.txt"), report_of(name)
        if name in INSTANCES:
            assert len(heads(wanted.splitlines())) < 5000, "the ring has wrapped"
            late = sorted(MARK.search(line).groups() for line in lines[-6:])
            assert late == [(str(cpu), str(n)) for cpu in range(2) for n in range(3)]
            del lines[-6:]
        assert heads(lines) == heads(wanted.splitlines()) != []
        fired, different = kernel_text.compare(wanted, "\n".join(lines))
        assert different == {}
        assert name or {path.stem for path in guest.folder.glob("*.format")} < fired


@pytest.mark.parametrize("kernel", KERNELS)
def test_formats_symbols_clocks_and_losses_are_the_kernels(guest, kernel):
    ours("import", guest.path("vmcore"))
    formats = ours("dump", "--events").stdout
    for path in guest.folder.glob("*.format"):
        assert path.read_text() in formats
    symbols = set(ours("dump", "--kallsyms").stdout.splitlines())
    # The kernel also lists generated code and labels, and tells which of a module's are exported.
    wanted = guest.text("kallsyms").splitlines()
    left_out = re.compile(r"\[(bpf|__builtin__\w+)\]| \.L| \$[dx]\b")
    wanted = [line for line in wanted if not left_out.search(line)]
    assert {line.lower() for line in wanted} <= {line.lower() for line in symbols}
    stats = ours("report", "--stat").stdout.split("Buffer: one\n")[1].split("CPU: 1")[1]
    assert re.search(r"^overrun: [1-9].*", guest.text("stats"), re.M)[0] in stats
    assert re.search(r'"two".*\n.*mono', ours("dump", "--options").stdout)


@crashing()
def test_the_panic_is_the_end_of_the_trace_and_in_the_summary(guest):
    lines = ours("report", guest.path("vmcore")).stdout.splitlines()
    assert "end Kernel panic - not syncing: sysrq triggered crash" in lines[-1]
    panic = next(i for i, line in enumerate(lines) if "Kernel panic" in line)
    assert not any(
        MARK.search(line) for line in lines[panic:] if not line.lstrip().startswith("two")
    )
    printed = re.findall(r"^\[ *[\d.]+\] (.*\S)", guest.text("console"), re.M)
    logged = {line.split(" kmsg: ", 1)[-1].split("kmsg: ")[-1].strip() for line in lines}
    assert len(printed) > 20 and {line.strip() for line in printed} <= logged
    summary = ours("summary", guest.path("vmcore")).stdout
    cpu, pid = re.search(r"CPU: (\d) .*PID: (\d+)", guest.text("console")).groups()
    assert f"panicked on CPU {cpu}: sysrq triggered crash" in summary
    assert f"CPU {cpu} ran sh-{pid}" in summary


@crashing()
def test_debian_reads_the_import(guest):
    ours("import", guest.path("vmcore"))
    assert MARK.findall(debian("report").stdout) == MARK.findall(ours("report").stdout) != []


def filtered(guest, *flags):
    """A copy that makedumpfile has made. That wants the program headers right after ELF's own."""
    shutil.copy(guest.path("vmcore"), "whole")
    with open("whole", "r+b") as core, mmap.mmap(core.fileno(), 0) as memory:
        (start,), (count,) = struct.unpack_from("<Q", memory, 32), struct.unpack_from(
            "<H", memory, 56
        )
        memory.move(64, start, 56 * count)
        struct.pack_into("<QQ", memory, 32, 64, 0)
        struct.pack_into("<HH", memory, 60, 0, 0)
    command = ["makedumpfile", "-d", "31", *flags, "whole"]
    with open("copy" if "-F" in flags else "said", "wb") as out:
        subprocess.run(command + ["copy"] * ("-F" not in flags), stdout=out, check=True)
    os.chmod("copy", 0o644)
    return "copy"


@crashing(kernel="6.1")
@pytest.mark.parametrize("flags", ["-c", "-E", "-l -F"])
def test_a_filtered_copy_gives_the_same(guest, flags):
    assert report(filtered(guest, *flags.split())) == report(guest.path("vmcore"))


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_static_program_gives_the_same(guest, kernel):
    if not STATIC.exists():
        pytest.skip("it needs `make static`")
    result = harness.run(harness.reachable(STATIC), "report", "-N", guest.path("vmcore"))
    assert result.stdout == report(guest.path("vmcore"))


@slow
@pytest.mark.guest(
    KDUMP,
    parameters="crashkernel=320M",
    programs=["kexec", "/usr/bin/time", CACHE / "6.12/vmlinuz"],
    crash=True,
    timeout=120,
)
def test_the_kdump_kernel_saves_the_trace_in_little_memory(guest):
    console = guest.text("console")
    assert re.findall(r"^kdump: .*(mark \d \d+)", console, re.M)[-1] == "mark 1 999"
    assert "kdump: 2000 marks" in console and "kdump: status 0" in console
    peak = int(re.search(r"kdump: peak (\d+)", console)[1])
    print(f"{peak} KiB")
    assert peak < 64 << 10


@crashing()
def test_a_core_in_a_wrapper_or_a_pipe(guest):
    wanted = report(guest.path("vmcore"))
    harness.run("zstd", "-q", "-1", guest.path("vmcore"), "-o", "vmcore.zst")
    assert report("vmcore.zst") == wanted
    with open("vmcore.zst", "rb") as pipe:
        ours("import", "-", stdin=pipe)
    assert report("trace.dat") == wanted


@crashing(DUMP_ON_OOPS)
def test_the_kernels_dump_and_the_core_of_the_same_crash_agree(guest):
    ours("import", guest.path("console"), "-o", "text.dat", status=None)
    sql = "select cpu, (ts + 500) / 1000, pid, text from events where name = 'print' order by 1, 2"
    printed = rows(sql, "text.dat")
    assert 100 < len(printed) < 1000
    assert rows(sql, guest.path("vmcore")) == printed


@crashing("crash", kernel="6.1")
@slow
def test_a_core_with_tracing_off_says_how_to_turn_it_on(guest):
    result = ours("report", guest.path("vmcore"))
    assert "tracing was off" in result.stderr and "trace_event=" in result.stderr
    assert "Kernel panic" in result.stdout


def pages_read(core):
    """The offsets of the core's pages that an import reads, but for its long tables."""
    trace = ["strace", "-o", "calls", "-e", "trace=pread64", "-P", core]
    harness.run(*trace, harness.program(), "import", core)
    with open("calls") as calls:
        pages = {int(at) & ~4095 for at in re.findall(r", (\d+)\) += \d+$", calls.read(), re.M)}
    pages = {at for at in pages if at + 4096 <= os.path.getsize(core)}
    in_table = {at for at in pages if all(at + step * 4096 in pages for step in range(-8, 40))}
    return sorted(pages - in_table), sorted(in_table)


def spoiled(page, chance):
    """As a disk, a filter or a wild write would leave it."""
    page = bytearray(page)
    pointers = [at for at in range(0, len(page), 8) if page[at + 7] == 0xFF]
    kind = chance.randrange(5) if pointers else chance.randrange(3)
    if kind < 2:
        return chance.randbytes(len(page)) if kind else bytes(len(page))
    if kind == 2:
        at = chance.randrange(0, len(page) - 1024, 512)
        page[at : at + 512] = bytes(512)
    for at in chance.sample(pointers, min(len(pointers), 4)) if kind > 2 else ():
        other = chance.choice(pointers)
        page[at : at + 8] = page[other : other + 8] if kind == 3 else chance.randbytes(8)
    return page


def events(path):
    sql = "select cpu, ts, text from events where instance is not 'kmsg'"
    found = ours("query", "--format", "csv", sql, path, status=None).stdout
    times = Counter(re.findall(r"^\d,\d+,", found, re.M))
    return times + Counter(re.findall(r"^(\d,\d+),.*(mark \d+ \d+)", found, re.M))


@crashing()
def test_a_damaged_core_costs_only_what_was_hit(guest):
    shutil.copy(guest.path("vmcore"), "core")
    scattered, tables = pages_read("core")
    whole, chance, statuses = events("trace.dat"), random.Random(17), Counter()
    rounds = 200 if harness.SLOW else 20

    def check(what):
        result = ours("import", "core", "-o", "out.dat", status=None, timeout=30)
        statuses[result.returncode] += 1
        assert result.returncode in (0, 1, 3), what
        if result.returncode == 1:
            assert re.search("^trace-cmd: core: .*(symbols|BTF|headers|VMCOREINFO)", result.stderr)
            return
        found = events("out.dat")
        times = {key for key in whole if isinstance(key, str)}
        assert not found - whole, what
        assert result.returncode == 3 or times <= set(found), what

    with open("core", "r+b", buffering=0) as core:
        for number in range(rounds * 4 // 5):
            at = chance.choice(scattered if number % 8 else tables)
            before = os.pread(core.fileno(), 4096, at)
            os.pwrite(core.fileno(), spoiled(before, chance), at)
            check(f"round {number}, at {at:#x}")
            os.pwrite(core.fileno(), before, at)
        for size in sorted(chance.sample(scattered, rounds // 5), reverse=True):
            core.truncate(size + chance.randrange(4096))
            check(f"cut at {size:#x}")
    print(statuses)
    assert statuses[3] and statuses[0]


@crashing()
def test_pages_that_were_filtered_out_cost_only_what_they_held(guest):
    # Debian 12's makedumpfile is older than this kernel, and takes some of its slabs for free.
    result = ours("import", filtered(guest, "-c"), status=None)
    found, whole = events("trace.dat"), events(guest.path("vmcore"))
    assert (result.returncode, "is not in the core" in result.stderr) in [(0, False), (3, True)]
    assert not found - whole and (found == whole or result.returncode == 3)


@crashing()
def test_events_that_interrupted_an_unfinished_one_are_kept(guest):
    shutil.copy(guest.path("vmcore"), "core")
    sql = "select cpu, ts, pid, text from events where instance = 'one' and cpu = 1"
    whole = rows(sql, "core")
    # Each tail page ends with the three last markers. Its writer is to have died in the first.
    with open("core", "r+b") as core, mmap.mmap(core.fileno(), 0) as memory:
        (headers,) = struct.unpack_from("<Q", memory, 32)
        (first_page,) = struct.unpack_from("<Q", memory, headers + 56 + 8)
        last = rb"mark 1 0\n.{16,40}mark 1 1\n.{16,40}mark 1 2\n(?!.{16,40}mark 1 3\n)"
        for at in [match.start() for match in re.finditer(last, memory, re.S)]:
            inside = (at - first_page) % 4096
            # The page's header has 16 bytes, and a marker's text follows 20 of its record.
            struct.pack_into("<Q", memory, at - inside + 8, inside - 16 - 20)
    result = ours("import", "core", status=None)
    assert "the instance one: CPU 1 stopped while it wrote an event" in result.stderr
    assert rows(sql) == whole[:-3] + whole[-2:]
