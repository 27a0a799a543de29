"""Our text for every kind of event, beside the kernel's own."""

import re

import pytest
from harness import debian, ours
from kernel_text import compare
from scripts import EVERYTHING

SCSI = """
    module=$(grep -l name=scsi_debug /modules/*.ko)
    keep() {
        echo 0 >$T/events/scsi/enable
        cat $T/trace >$1.txt
        trace-cmd extract -o $1.dat
    }
    plug() {
        until rmmod scsi_debug; do usleep 200000; done
        echo 1 >$T/events/scsi/enable
        echo 1 >$T/tracing_on
        insmod $module "$@"
        until [ -b /dev/sda ] && dd if=/dev/sda of=/dev/null count=1; do usleep 200000; done
        dd if=/dev/zero of=/dev/sda bs=4k count=2 conv=fsync
    }
    plug lbpu=1 dif=2 dix=1
    blkdiscard -l 65536 /dev/sda || true
    keep disk
    plug zbc=managed dev_size_mb=16 zone_size_mb=4
    for action in open close finish reset; do /usr/sbin/blkzone $action -o 8192 -c 1 /dev/sda; done
    keep zoned
"""

JOURNAL = """
    truncate -s 8M /tmp/disk
    /usr/sbin/mke2fs -q -t ext4 -O has_journal /tmp/disk
    mkdir /tmp/mounted
    mount -t ext4 -o loop /tmp/disk /tmp/mounted
    echo 1 >$T/events/jbd2/enable
    echo 1 >$T/events/ext4/enable
    cp /etc/passwd /tmp/mounted
    usleep 200000
    umount /tmp/mounted
    echo 0 >$T/events/enable
    cat $T/trace >kernel.txt
    few_symbols '\\[(ext4|jbd2)\\]'
    trace-cmd extract -o journal.dat
    rm -r /tmp/disk /tmp/mounted
"""

FUNCTIONS = """
    keep() {
        echo 1 >$T/tracing_on
        cat /etc/passwd >/tmp/copy
        mkdir /tmp/folder
        rm -r /tmp/copy /tmp/folder
        echo 0 >$T/tracing_on
        cat $T/trace >$1.txt
        trace-cmd extract -o $1.dat
    }
    start() {
        echo 0 >$T/tracing_on
        echo $1 >$T/current_tracer
        echo 1 >$T/options/$2
    }
    echo do_sys_openat2 vfs_open do_mmap hrtimer_start_range_ns >$T/set_ftrace_filter
    start function func-args
    keep function
    start function_graph funcgraph-args
    keep graph
"""

SYSCALLS = """
    echo 1 >$T/events/syscalls/enable
    echo 'hello, "world"' >/tmp/a
    printf 'a\\tb\\001\\377\\\\' >>/tmp/a
    printf '\\001\\002' >>/tmp/a
    seq 100 >>/tmp/a
    mv /tmp/a /tmp/b
    ln -s /tmp/b /tmp/c
    cat /tmp/c /tmp/$(seq -s x 100) >/dev/null || true
    hostname "$(hostname)"
    rm /tmp/b /tmp/c
    echo 0 >$T/events/syscalls/enable
    cat $T/trace >kernel.txt
    trace-cmd extract -o calls.dat
"""

# The kernel shows these relative to the moment of printing, which no trace holds.
UNKNOWABLE = {"writeback_single_inode", "writeback_single_inode_start"}


def everything_on(kernel):
    mark = pytest.mark.guest(EVERYTHING, modules=["loop"], kernel=kernel, timeout=120)
    return pytest.param(kernel, marks=mark)


def compare_files(guest, text, trace):
    result = ours("report", "-N", guest.path(trace))
    return compare(guest.text(text), result.stdout)


@pytest.mark.parametrize("kernel", [everything_on("6.12"), everything_on("newest")])
def test_events_read_as_the_kernel_shows_them(guest, kernel):
    fired, different = compare_files(guest, "kernel.txt", "all.dat")
    assert len(fired) >= 200 and {"formats_open", "writeback_mark_inode_dirty"} <= fired
    assert {name: texts for name, texts in different.items() if name not in UNKNOWABLE} == {}
    assert len(different) <= len(fired) / 100


@pytest.mark.parametrize("kernel", [everything_on("6.12"), everything_on("newest")])
def test_check_events_names_the_few_formats_that_need_the_kernel(guest, kernel):
    result = guest.result("check")
    failed, total = map(int, re.search(r"(\d+) of (\d+) event formats", result.stderr).groups())
    assert result.returncode == 1
    assert failed == len(result.stdout.splitlines()) <= total / 50
    assert "writeback:writeback_single_inode: the print format needs" in result.stdout
    assert all("the print format needs" in line for line in result.stdout.splitlines())
    assert set(re.findall(r"value of (\w+)", result.stdout)) == {"jiffies"}


@pytest.mark.guest(EVERYTHING, modules=["loop"], kernel="newest", timeout=120)
def test_debian_names_the_enumerators_of_our_recording(guest):
    shown = debian("report", "-F", "writeback_mark_inode_dirty", guest.path("all.dat")).stdout
    assert "flags=I_DIRTY_SYNC" in shown


@pytest.mark.guest(SYSCALLS, kernel="newest")
def test_the_data_of_system_calls_reads_as_the_kernel_shows_it(guest):
    data = r"buf: 0x\w+ (.*), count:"
    wanted = re.findall(r"sys_write\(.*" + data, guest.text("kernel.txt"))
    shown = re.findall("sys_enter_write: .*" + data, ours("report", guest.path("calls.dat")).stdout)
    assert "(01:02)" in wanted and any(text.endswith('"...') for text in wanted)
    assert shown == wanted
    assert compare_files(guest, "kernel.txt", "calls.dat")[1] == {}


def calls(text):
    """The kernel shows a negative int as unsigned, and marks a structure that is in a register."""
    text = re.sub(r"\(STRUCT\)\[(\w+)\]", r"\1", text).replace(f"={2**32 - 100},", "=-100,")
    return re.findall(r"\w+\(\w+=.*\)(?:;| \{)?", text)


@pytest.mark.guest(FUNCTIONS, kernel="newest", timeout=90)
@pytest.mark.parametrize("name", ["function", "graph"])
def test_arguments_read_as_the_kernel_shows_them(guest, name):
    shown = calls(ours("report", guest.path(f"{name}.dat")).stdout)
    assert len({call.split("(")[0] for call in shown}) == 4
    assert shown == calls(guest.text(f"{name}.txt"))


@pytest.mark.guest(SCSI, modules=["sd_mod", "scsi_debug"], programs=["blkzone"])
def test_scsi_commands_read_as_the_kernel_shows_them(guest):
    for name, word in ("disk", "regions=1"), ("zoned", "FINISH_ZONE zone=8192"):
        fired, different = compare_files(guest, f"{name}.txt", f"{name}.dat")
        assert {"scsi_dispatch_cmd_start", "scsi_dispatch_cmd_done"} <= fired
        assert word in guest.text(f"{name}.txt")
        assert different == {}


@pytest.mark.guest(
    JOURNAL, modules=["loop", "ext4"], programs=["/usr/sbin/mke2fs"], kernel="newest"
)
def test_a_modules_events_and_times_in_ticks_read_as_the_kernel_shows_them(guest):
    fired, different = compare_files(guest, "kernel.txt", "journal.dat")
    assert {"jbd2_run_stats", "ext4_es_insert_extent"} <= fired
    assert re.search(r"jbd2_run_stats: .* running [1-9]", guest.text("kernel.txt"))
    assert different == {}
