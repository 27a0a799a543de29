"""Our text for every kind of event, beside the kernel's own."""

import re
from collections import defaultdict

import pytest
from harness import ours

EVERYTHING = """
    here=$PWD
    cd /sys/kernel/tracing
    echo 'p:formats_open do_sys_openat2 name=+0($arg2):ustring dfd=$arg1:s32' >kprobe_events
    echo 8192 >buffer_size_kb
    echo 0 >tracing_on
    echo 1 >events/enable
    truncate -s 4M /tmp/disk
    losetup /dev/loop0 /tmp/disk
    ip link set lo up
    nc -l -p 999 >/dev/null &
    usleep 200000

    echo 1 >tracing_on
    dd if=/dev/zero of=/dev/loop0 bs=4k count=4 conv=fsync
    echo hello | nc 127.0.0.1 999 || true
    ping -c 1 127.0.0.1
    sleep 9 &
    kill $!
    mkdir /tmp/folder
    taskset 2 cp /etc/passwd /tmp/folder
    echo hello >trace_marker
    echo 0 >tracing_on

    echo 0 >events/enable
    cat trace >"$here/kernel.txt"
    cd "$here"
    trace-cmd extract -o all.dat
    run check trace-cmd check-events -N
    losetup -d /dev/loop0
    rm -r /tmp/disk /tmp/folder
    echo >/sys/kernel/tracing/kprobe_events
"""

LINE = re.compile(r" *.*?-\d+ +\[(\d+)\] (?:\S{5} )? *\d+\.\d{6}: (.*)")
# The kernel shows these relative to the moment of printing, which no trace holds.
UNKNOWABLE = {"writeback_single_inode", "writeback_single_inode_start"}


def events_by_cpu(text):
    """What follows the timestamp of each event, for each CPU in turn."""
    cpus, last = defaultdict(list), None
    for line in text.splitlines():
        if match := LINE.fullmatch(line):
            last = cpus[int(match[1])]
            last.append(match[2])
        elif last:
            last[-1] += "\n" + line
    return [event for cpu in sorted(cpus) for event in cpus[cpu]]


def numbers(text):
    """The names and values of a system call, whose format file differs from the kernel's line."""
    values = re.findall(r"(\w+): (?:0x)?([0-9a-f]+)|(?:-> |^)0x([0-9a-f]+)$", text)
    return [(name, int(value or result, 16)) for name, value, result in values]


def same_text(name, text, kernel):
    """Equal, but for the forms of %p, %ps and %pS that trace-cmd-formats(7) describes."""
    if name.startswith(("sys_enter_", "sys_exit_")):
        return numbers(text) == numbers(kernel)
    if name != "print":
        kernel = kernel.removeprefix(f"{name}:")
    kernel = re.sub(r"(\+0x[0-9a-f]+)/0x[0-9a-f]+(?: \[\w+\])?", r"\1", kernel.strip())
    kernel = re.sub(r"((?:function|func|call_site)[= ]\w+) \[\w+\]", r"\1", kernel)
    # A pointer, of which the kernel shows a hash.
    pattern = re.sub(r"\\\(nil\\\)", "0{16}", re.escape(text.strip()))
    pattern = re.sub(r"0x[0-9a-f]{4,16}\b", r"(?:\g<0>|0{8}[0-9a-f]{8})", pattern)
    return bool(re.fullmatch(pattern, kernel))


def compare(kernel_text, report_text):
    """The event types that fired, and an example for each that we print otherwise."""
    wanted, shown = events_by_cpu(kernel_text), events_by_cpu(report_text)
    assert len(shown) == len(wanted)
    fired, different = set(), {}
    for kernel, line in zip(wanted, shown):
        name, text = re.fullmatch(r"(\w+): *(.*)", line, re.DOTALL).groups()
        fired.add(name)
        # A probe's address is a symbol for the kernel, and a number in its format file.
        if name == "formats_open":
            kernel, text = (re.sub(r"\(\S+\)", "()", either, 1) for either in (kernel, text))
        if name not in different and not same_text(name, text, kernel):
            different[name] = (text, kernel)
    return fired, different


@pytest.mark.guest(EVERYTHING, modules=["loop"], timeout=120)
def test_events_read_as_the_kernel_shows_them(guest):
    report = ours("report", "-N", guest.path("all.dat")).stdout
    fired, different = compare(guest.text("kernel.txt"), report)
    assert len(fired) >= 200 and "formats_open" in fired
    assert {name: texts for name, texts in different.items() if name not in UNKNOWABLE} == {}
    assert len(different) <= len(fired) / 100


@pytest.mark.guest(EVERYTHING, modules=["loop"], timeout=120)
def test_check_events_names_the_few_formats_that_need_the_kernel(guest):
    result = guest.result("check")
    failed, total = map(int, re.search(r"(\d+) of (\d+) event formats", result.stderr).groups())
    assert result.returncode == 1
    assert failed == len(result.stdout.splitlines()) <= total / 50
    assert "writeback:writeback_single_inode: the print format needs" in result.stdout
    assert all("the print format needs" in line for line in result.stdout.splitlines())
