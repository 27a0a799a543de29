"""record --sample, and the names of user addresses, read where the binaries are absent."""

import re
from collections import Counter

import ftrace
import harness
import pytest
from ftrace import succeeded
from harness import BUILD, debian, ours

BURN = BUILD / "tests/tools/burn"
PROGRAMS = [BURN / name for name in "burn-c libplugin-c.so burn-cpp libplugin-cpp.so".split()]
START = rf"""
    echo 2 >/proc/sys/kernel/randomize_va_space
    mkdir /tmp/app; cp {BURN}/* /tmp/app
    c='/tmp/app/burn-c /tmp/app/libplugin-c.so'; cpp='/tmp/app/burn-cpp /tmp/app/libplugin-cpp.so'
    record() {{ name=$1; shift; run $name trace-cmd record -o $name.dat "$@"; }}
"""
END = "\n    rm -r /tmp/app\n"


def in_guest(script, **options):
    return pytest.mark.guest(START + script + END, programs=PROGRAMS, timeout=120, **options)


CORE = r"""
    few_symbols ' [tT] (do_syscall_64|entry_SYSCALL_64.*|__x64_sys_read|el0_svc.*)$'
    record c --preset sched --sample sh -c "$c 2000; dd if=/dev/zero of=/dev/null bs=1M count=50"
    record cpp --preset sched --sample=99 --unwind dwarf sh -c "$cpp 2500; sleep 0.1"
    record stacks -e sys_enter_clock_gettime -O userstacktrace -F $c 200
    record clock --sample -C local true
    record rate --sample=0 true
    record alone -e sched --unwind dwarf true
    record method --sample --unwind lbr true
    record twice --sample -B other --sample true
    record agent -A 127.0.0.1:7400 --sample true
"""
core = in_guest(CORE)
MODES = r"""
    . /etc/remote.sh
    mkdir /tmp/private
    record namespace --sample -F -c unshare -m sh -c "mount -t tmpfs none /tmp/private
        cp /tmp/app/* /tmp/private; cd /tmp/private; ./burn-c ./libplugin-c.so 1000"
    mkdir /tmp/gone; cp /tmp/app/* /tmp/gone; /tmp/gone/burn-c /tmp/gone/libplugin-c.so 5000 &
    await "grep -q plugin /proc/$!/maps"; rm -r /tmp/gone
    record deleted --sample -P $! --duration 1s; kill $!; wait
    record flight --flight --sample $c 1000
    record small --flight -b 4 --sample $c 1000
    record v6 --file-version 6 --private --sample -C boot -e sched_process_exec $c 1000
    record frozen --sample=199 --unwind dwarf sh -c "kill -STOP \$PPID; $c 1000; kill -CONT \$PPID"
    run stream trace-cmd stream --sample $c 200

    serve listener trace-cmd listen -p 7400; ready listener
    run sent trace-cmd record -N 127.0.0.1:7400 -t --sample $c 1000
    serve old debian listen -p 7401; ready old
    run sent-old trace-cmd record -N 127.0.0.1:7401 -t --sample $c 200
    kill $(cat listener/server.pid old/server.pid); wait

    trace-cmd record -o killed.dat --sample sh -c "$c 1000; touch burnt; sleep 60" &
    await '[ -e burnt ] && grep -rq thirty killed.dat.spool'; sleep 1; kill -KILL $!
    await '! pidof ftrace-guard >/dev/null'; run restore trace-cmd restore
"""


def modes(test):
    skip = harness.slow
    return skip(in_guest(MODES, kernel="6.1")(test))


def stacks(path, task, *flags):
    """The weight of each of the task's stacks, whose frames go from the outermost in."""
    lines = (
        line.rpartition(" ")
        for line in ours("flamegraph", "--folded", *flags, path).stdout.splitlines()
    )
    return {stack: int(weight) for stack, _, weight in lines if stack.startswith(f"{task};")}


def shares(path, task, *names):
    """The percentage of the task's CPU time that each function has, with those that it calls."""
    found = stacks(path, task, "--cpu-time")
    times = (sum(found[stack] for stack in found if name in stack.split(";")) for name in names)
    return [100 * time / sum(found.values()) for time in times]


def assert_70_30(path, task="burn-c", names=("seventy", "thirty")):
    """Of the time in main(): under emulation, the dynamic loader takes a tenth of a second."""
    main, *parts = shares(path, task, "main", *names)
    assert main > 70
    assert [100 * part / main for part in parts] == pytest.approx([70, 30], abs=5)


@core
def test_samples_name_the_code_of_a_program_that_is_gone(guest):
    assert ftrace.totals(succeeded(guest, "c"))[1] == 0
    assert_70_30(guest.path("c.dat"))


@core
def test_dwarf_unwinds_code_without_frame_pointers(guest):
    succeeded(guest, "cpp")
    path = guest.path("cpp.dat")
    assert_70_30(path, "burn-cpp", ("db::Table::scan", "db::pack"))
    for stack in stacks(path, "burn-cpp", "--cpu-time"):
        assert "db::" not in stack or re.match(
            r"burn-cpp;_start;__libc_start_main;[^;]+;main;db::", stack
        )


@core
def test_a_sample_in_the_kernel_has_both_stacks(guest):
    found = stacks(guest.path("c.dat"), "dd", "--cpu-time")
    assert any(re.search(r";busybox\+0x.*;(do_syscall_64|el0_svc)", stack) for stack in found)


@core
def test_samples_are_on_the_clock_of_the_other_events(guest):
    running, verdicts = {}, Counter()
    for event in ftrace.events(guest.path("c.dat"), "-t", "-R"):
        if event.name == "sched_switch":
            running[event.cpu] = int(re.search(r"next_pid=(\d+)", event.body)[1])
        elif event.name == "cpu_sample" and event.task == "burn-c":
            verdicts[running.get(event.cpu) == event.pid] += 1
    assert verdicts[True] > 100 and verdicts[False] <= verdicts[True] / 50


@core
def test_debian_prints_the_samples(guest):
    path = guest.path("cpp.dat")
    theirs = re.findall(r"cpu_sample: +period=10101010 ip=0x\w+", debian("report", path).stdout)
    assert len(theirs) == sum(event.name == "cpu_sample" for event in ftrace.events(path)) > 100


@core
def test_user_stacks_of_events_have_names(guest):
    succeeded(guest, "stacks")
    # On x86-64, libc's function has no frame, which hides its caller. On arm64 it is a jump.
    ending = ";main;(clock_gettime|seventy;__kernel_clock_gettime)"
    assert any(re.search(ending, stack) for stack in stacks(guest.path("stacks.dat"), "burn-c"))


@core
@pytest.mark.parametrize(
    "name, cause",
    [
        ("clock", "cannot stamp samples with the clock local"),
        ("rate", "0 is not between 1 and"),
        ("alone", "--unwind needs --sample"),
        ("method", "--unwind takes fp or dwarf"),
        ("twice", "only one buffer"),
        ("agent", "an agent takes no samples"),
    ],
)
def test_what_cannot_be_sampled_is_refused(guest, name, cause):
    assert guest.result(name).returncode == 2 and cause in guest.result(name).stderr
    assert not guest.path(f"{name}.dat").exists()


@modes
@pytest.mark.parametrize(
    "name", ["namespace.dat", "flight.dat.1", "v6.dat", "killed.dat", "listener/*.dat"]
)
def test_every_kind_of_recording_has_samples_and_names(guest, name):
    (path,) = guest.folder.glob(name)
    assert_70_30(path)


@modes
def test_only_the_followed_tasks_are_sampled(guest):
    tasks = {event.task for event in ftrace.events(guest.path("namespace.dat"))}
    assert "burn-c" in tasks and tasks <= {"burn-c", "cp", "mount", "sh", "unshare", "trace-cmd"}


@modes
def test_lost_samples_are_counted(guest):
    report = ours("report", guest.path("frozen.dat"))
    marks = re.findall(r"\[(\d+) EVENTS DROPPED\]", report.stdout)
    marks += re.findall(r"samples lost at the end of the recording: (\d+)", report.stderr)
    assert ftrace.totals(succeeded(guest, "frozen"))[1] == sum(map(int, marks)) > 0


@modes
def test_a_flight_recorder_keeps_the_newest_samples(guest):
    report = ours("report", guest.path("small.dat.1")).stdout
    assert re.search(r"\[\d+ EVENTS DROPPED\]", report)
    assert shares(guest.path("small.dat.1"), "burn-c", "thirty")[0] > 0


@modes
def test_a_running_program_whose_files_are_deleted_has_names(guest):
    assert min(shares(guest.path("deleted.dat"), "burn-c", "seventy", "thirty")) > 10


@modes
def test_debians_listener_gets_samples_without_names(guest):
    succeeded(guest, "sent-old")
    assert "no way to keep the names of user addresses" in guest.text("sent-old.err")
    assert any("cpu_sample" in ftrace.names(path) for path in guest.folder.glob("old/*.dat"))


@modes
def test_stream_prints_samples(guest):
    assert re.search(r"burn-c-\d+ .* cpu_sample:", succeeded(guest, "stream"))
