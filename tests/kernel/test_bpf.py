"""record --bpf: the examples, the types of records and maps, and what is refused."""

import re

import bpf_objects
import harness
import pytest

OBJECTS = bpf_objects.folder()


def job(script, **options):
    start = f"few_symbols; cp {OBJECTS}/*.o .\n"
    return pytest.mark.guest(start + script + "\nrm *.o", programs=[OBJECTS], **options)


def rows(path, sql):
    lines = harness.ours("query", "--format", "csv", "-i", path, sql).stdout.splitlines()
    return lines[1:]


def reports(path):
    return [harness.ours("report", path).stdout, harness.debian("report", path).stdout]


EXAMPLES = job(
    """
    echo hello >a; echo world >b
    run examples trace-cmd record --private -e sched_switch --bpf opens.o --bpf syscalls.o \\
        sh -c 'for i in 1 2 3 4 5; do cat a b; usleep 1000; done'
    { await 'test -e go'; cat a; } &
    run running trace-cmd record -o running.dat -P $! --bpf opens.o \\
        sh -c "touch go; while [ -s /proc/$!/exe ]; do usleep 20000; done"
    cat $T/events/bpf_trace/bpf_trace_printk/enable >printk
    grep -c bpf_trace_printk $T/trace >>printk || true
    """
)


@EXAMPLES
def test_records_lie_in_order_among_switches(guest):
    assert guest.result("examples").returncode == 0, guest.result("examples").stderr
    for report in reports(guest.path("trace.dat")):
        running, paths, times = {}, [], []
        events = re.findall(r"-(\d+) +\[(\d+)\].* (\d+\.\d+): (\w+): +(.*)", report)
        for pid, cpu, time, name, body in events:
            times.append(float(time))
            if name == "sched_switch":
                running[cpu] = re.search(r"==> .*:(\d+) \[", body)[1]
            elif name == "opens":
                assert running.get(cpu, pid) == pid
                paths += re.findall(r"^flags=0 path=([ab])$", body)
        assert paths == ["a", "b"] * 5 and times == sorted(times) and running
        assert re.search(r"cat-\d+ .* bpf_trace_printk: +first call of 257\n", report)


@EXAMPLES
def test_a_map_is_a_table(guest):
    path = guest.path("trace.dat")
    counted = rows(path, "SELECT sum(value) FROM bpf_calls WHERE number = 257")
    assert counted == rows(path, "SELECT count(*) FROM opens")
    assert rows(path, "SELECT value FROM bpf_calls WHERE comm = 'cat' AND number = 231") == ["5"]


@EXAMPLES
def test_the_children_of_a_running_task_are_traced(guest):
    assert rows(guest.path("running.dat"), "SELECT count(*) FROM opens WHERE path = 'a'") == ["1"]


@EXAMPLES
def test_printing_leaves_the_top_buffer_alone(guest):
    assert guest.text("printk").split() == ["0", "0"]


TYPES = job(
    """
    mount -t bpf bpf /sys/fs/bpf
    run types trace-cmd record -o types.dat --bpf types.o --bpf flood.o --bpf-set small=-128 \\
        --bpf-set large=0xffffffffffffffff --bpf-set mood=SAD taskset 2 sync
    ls /sys/fs/bpf >pinned; umount /sys/fs/bpf
    run places trace-cmd record -o places.dat --bpf places.o sync
    run stream trace-cmd stream --bpf types.o sync
    run flight trace-cmd record --flight -o flight.dat --bpf types.o sync
    """
)


@TYPES
def test_each_type_is_printed(guest):
    wanted = (
        "small=-128 large=18446744073709551615 mood=SAD where=0xabc low=-3 high=300 point_x=-1 "
        r"point_y=2 bytes=0102ff list=\S*5.\S*6\S* full=full rest=tail\n"
    )
    for report in reports(guest.path("types.dat")):
        assert re.search(r"sync-\d+ +\[001\].* typed: +" + wanted, report), report
        assert re.search(r"bare: +data=6162\n", report)
    assert "records of bare that have the time of their reading" in guest.result("types").stderr
    assert re.search(r"typed: +small=0 .*rest=tail\n", guest.result("stream").stdout)


@TYPES
def test_variables_and_maps_of_each_cpu_are_tables(guest):
    path = guest.path("types.dat")
    assert rows(path, "SELECT * FROM bpf_each") == ['0,0,0,"[0,0,0]"', '1,0,GLAD,"[1,-2,3]"']
    variables = rows(path, "SELECT name, value FROM bpf_globals ORDER BY name")
    assert variables == ["large,-1", "mood,SAD", "small,-128", "syncs,1"]
    assert "each" not in guest.text("pinned")


@TYPES
def test_a_program_needs_none_of_our_headers(guest):
    found = rows(guest.path("places.dat"), "SELECT comm, place FROM hits")
    assert found == ["sync,1", "sync,2", "sync,3"]


@TYPES
def test_a_flight_recording_has_records_and_tables(guest):
    sql = "SELECT rest, value FROM typed, bpf_globals WHERE bpf_globals.name = 'syncs'"
    assert rows(guest.path("flight.dat.1"), sql) == ["tail,1"]


@TYPES
def test_dropped_records_are_counted(guest):
    result = harness.ours("report", guest.path("types.dat"))
    dropped = re.findall(r"\[(\d+) EVENTS DROPPED|recording: (\d+)", result.stdout + result.stderr)
    lost = sum(int(marked or last) for marked, last in dropped)
    assert lost > 0 and lost + result.stdout.count(" flood: ") == 300
    assert re.search(rf"\b{lost}\b.* lost", guest.text("types.out") + guest.text("types.err"))


REFUSALS = {
    "fail-open.o": (2, "the program fail_open is in the section lsm/file_open\n.*--destructive"),
    "signal-at.o": (2, r"may change the system: it calls bpf_send_signal\(\)"),
    "hidden-write.o": (2, r"it calls bpf_probe_write_user\(\)"),
    "override.o": (2, r"it calls bpf_override_return\(\)"),
    "modify.o": (2, "is in the section fmod_ret/f"),
    "kfunc.o": (2, r"it calls crash_kexec\(\)"),
    "future.o": (2, "function number 9999"),
    "xdp.o --destructive": (1, "the section xdp, which cannot be attached"),
    "/etc/passwd": (1, "/etc/passwd: not a BPF object"),
    "types.o --bpf types.o": (2, "has a map named typed too"),
    "types.o --bpf-set smal=1": (2, "no BPF object has a variable 'smal'\n.*small"),
    "types.o --bpf-set small=128": (2, "small: .*127"),
    "types.o -C local": (2, "need the clock mono"),
    "unsafe.o": (1, r"(?s)refused the program 'on_sync'.*invalid mem access 'map_value_or_null'"),
    "nowhere.o": (1, "cannot attach lost to tp/no/such"),
}


@job(
    "".join(
        f"run {number} trace-cmd record --bpf {words} touch ran\n"
        for number, words in enumerate(REFUSALS)
    )
    + "run nobody trace-cmd record --bpf opens.o"
)
def test_refusals_say_why(guest):
    for number, (status, reason) in enumerate(REFUSALS.values()):
        result = guest.result(str(number))
        assert result.returncode == status and re.search(reason, result.stderr), result
    assert "give a command, -P or --process" in guest.result("nobody").stderr
    assert not guest.path("ran").exists() and not guest.path("trace.dat").exists()


FAULTS = """
    echo hello >a; echo world >b; mkfifo /tmp/go /tmp/done; mkdir /tmp/proc
    mount -t proc proc /tmp/proc
    inject="trace-cmd record --destructive --bpf fail-open.o --bpf-set path=$PWD/a"
    { read -r _ </tmp/go; run other cat a; echo >/tmp/done; } &
    run traced $inject --bpf-set error=ENOSPC \\
        sh -c 'echo >/tmp/go; read -r _ </tmp/done; cat a b; cat a'

    $inject -o killed.dat --bpf syscalls.o sh -c 'trap "" TERM; cat a; echo >/tmp/go
        read -r _ </tmp/done; cat a; echo >/tmp/go' >survivor 2>&1 &
    read -r _ </tmp/go
    cat $T/enabled_functions >attached
    kill -KILL $!; wait $! || true
    await '! grep -q "bpf_prog_.*_\\(fail_open\\|count_call\\|trace_cmd\\)" /tmp/proc/kallsyms'
    await "grep -q 0 $T/events/bpf_trace/bpf_trace_printk/enable"
    echo >/tmp/done; read -r _ </tmp/go
    cat $T/enabled_functions >left
    umount /tmp/proc; rm -r /tmp/go /tmp/done /tmp/proc killed.dat*
    run signal trace-cmd record -o signal.dat --destructive --bpf signal-at.o --bpf-set nth=50 \\
        dd if=/dev/zero of=/dev/null
"""
KERNELS = [
    pytest.param("6.12", marks=job(FAULTS, timeout=40)),
    *(
        pytest.param(k, marks=[job(FAULTS, kernel=k, timeout=40), harness.slow])
        for k in ("6.1", "newest")
    ),
]


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_fault_reaches_only_the_command_and_ends_with_the_recorder(guest, kernel):
    traced, other = guest.result("traced"), guest.result("other")
    assert traced.stderr.count("can't open 'a': No space left on device") == 2, traced.stderr
    assert "world\n" in traced.stdout and "hello" not in traced.stdout
    assert (other.returncode, other.stdout) == (0, "hello\n")
    assert rows(guest.path("trace.dat"), "SELECT comm, error FROM faults") == ["cat,28"] * 2
    assert re.search(r"(?s)Input/output error.*hello", guest.text("survivor"))
    assert "bpf_lsm_file_open" in guest.text("attached") and guest.text("left") == ""
    assert "dd ended by a signal: Killed" in guest.result("signal").stderr
    assert rows(
        guest.path("signal.dat"), "SELECT value FROM bpf_globals WHERE name = 'nr_calls'"
    ) == ["50"]
