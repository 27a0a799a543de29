"""The lines of `report`, on generated traces."""

import re
import struct
import subprocess

import harness
import oracle
import pytest
import traces
from harness import debian, ours
from traces import Trace

BASH, CAT, IDLE = (7, "bash"), (9, "cat"), (0, "swapper/0")


def lines(*args, **options):
    """The lines after the heading."""
    return ours("report", *args, **options).stdout.splitlines()[1:]


def bodies(*args):
    return [re.sub(r"^.*?\d: \w+: +", "", line) for line in lines(*args)]


def tasks(*args):
    return [line.split(" [")[0].strip() for line in lines(*args)]


def wake(trace, time, cpu, waker, task, **fields):
    fields = dict(comm=task[1], pid=task[0], prio=120, target_cpu=cpu) | fields
    return trace.add(time, cpu, waker, "sched_wakeup", **fields)


def call(trace, time, cpu, name, ns=500, depth=0, exit_cpu=None):
    trace.add(time, cpu, 7, "funcgraph_entry", func=f"@{name}", depth=depth)
    times = dict(calltime=time, rettime=time + ns)
    cpu = cpu if exit_cpu is None else exit_cpu
    return trace.add(time + 2, cpu, 7, "funcgraph_exit", func=f"@{name}", depth=depth, **times)


def varied(**layout):
    """Every kind of line that Debian's report gets right."""
    trace = Trace(**layout).task(*BASH)
    wake(trace, 1.0, 0, 7, CAT, common_flags=0x09, common_preempt_count=0x12)
    trace.switch(1.0000015, 0, BASH, CAT).stack(1.0000016, 0, 7, "schedule+0x20", "do_idle")
    trace.switch(1.5, 0, CAT, IDLE, state=2).marker(1.6, 1, 9, "hello")
    for time, (name, parent) in enumerate(["ba", "cb", "dc", "eb", "xy", "cx"]):
        trace.add(2.0 + time, 1, 9, "function", ip=f"@{name}", parent_ip=f"@{parent}+0x10")
    for digits in range(12):
        call(trace, (10 + digits) * 10**9, 0, "leaf", ns=10**digits + 1, depth=digits)
    trace.add(30.0, 0, 7, "funcgraph_entry", func="@outer")
    trace.add(30.1, 1, 9, "kmalloc", call_site="@alloc+0x30", ptr=0x1000, gfp_flags=8)
    trace.add(30.2, 0, 7, "funcgraph_exit", func="@outer", calltime=0, rettime=20000)
    trace.add(30.3, 0, 7, "hrtimer_expire_entry", hrtimer=0x50, now=7, function="@tick")
    return trace.lost(1, 12).marker(31.0, 1, 9, "after").lost(0).marker(32.0, 0, 7, "again")


def test_the_default_layout():
    trace = Trace().task(*BASH).switch(1.0000015, 1, BASH, IDLE).marker(123456.25, 0, 4000000, "hi")
    assert ours("report", trace.write()).stdout == (
        "cpus=2\n"
        "            bash-7     [001]     1.000002: sched_switch:         "
        "bash:7 [120] S ==> swapper/0:0 [120]\n"
        "           <...>-4000000 [000] 123456.250000: print:                "
        "tracing_mark_write: hi\n"
    )


@pytest.mark.parametrize(
    "flags",
    ["", "-t --ts-diff", "-l", "-N", "-L", "-R", "-w", "-I", "-r sched -n func.*", "--raw-ts"]
    + ["--align-ts --cpu 1", "-O parent -O ftrace:offset -O fgraph:tailprint -O depth=1"]
    + ["-O indent", "-F funcgraph_entry", "--pid 9"],
)
def test_the_text_is_debians(flags):
    faults = oracle.assert_same_report(varied().write(), *flags.split())
    assert dict(faults) == ({"stack_depth": 1} if flags in ("-N", "-L", "-R") else {})


@pytest.mark.parametrize("layout", [dict(big_endian=True), dict(long_size=4, big_endian=True)])
def test_byte_order_makes_no_difference(layout):
    little = varied(**layout | dict(big_endian=False)).write("little.dat")
    assert lines(varied(**layout).write()) == lines(little)


def test_any_number_of_threads_gives_the_same_bytes():
    trace = Trace()
    for step in range(12000):
        time, cpu = 10**9 + 100 * step, step % 3
        call(trace, time, cpu, f"f{step % 50}")
        trace.switch(time + 5, cpu, (100 + step // 9, f"t{step}"), (101 + step // 9, "next"))
        trace.add(time + 6, cpu, 7, "function", ip=f"@f{step % 7}", parent_ip=f"@f{step % 5}")
    path = trace.write()
    one, *others = (lines("--threads", n, "--ts-diff", path) for n in (1, 2, 7))
    assert len(one) == 36000 and all(other == one for other in others)
    assert sum(line.endswith("();") for line in one) == 12000


def test_names_are_learnt_after_the_line_and_the_first_one_stays():
    trace = Trace().switch(1.0, 0, (5, "two words"), (6, "old")).marker(2.0, 0, 5, "x")
    path = trace.switch(3.0, 0, (6, "new"), IDLE).marker(4.0, 0, 6, "y").write()
    assert tasks(path) == ["<...>-5", "two words-5", "old-6", "old-6"]
    for flags in ["-N"], ["-R"], ["-n", "sched_switch"], ["-F", "print"]:
        assert {name[:5] for name in tasks(*flags, path)} == {"<...>"}


def test_task_states_are_the_letters_of_the_files_own_format():
    trace = Trace()
    for time, state in enumerate([0, 1, 2, 0x10, 0x20, 0x80, 0x100]):
        trace.switch(float(time), 0, (7, "prev_state=Q"), CAT, state=state)
    assert [body.split()[2] for body in bodies(trace.write())] == "R S D X Z I R+".split()


def test_a_deadline_tasks_priority_is_negative():
    assert bodies(wake(Trace(), 1.0, 0, 7, CAT, prio=-1).write()) == ["cat:9 [-1] CPU:000"]


@pytest.mark.parametrize(
    "release, letters",
    [
        ("6.13.0", {0x48: "..Z", 0x40: "..z", 0x80: "b..", 0x81: "D..", 0x18: "..H", 0x04: ".N."}),
        ("6.13.0", {0x02: ".l.", 0x22: ".L.", 0x06: ".b.", 0x26: ".B."}),
        ("4.19.0-rt1", {0x02: "X..", 0x80: ".l."}),
    ],
)
def test_flags_have_the_kernels_letters(release, letters):
    trace = Trace().option(5, f"Linux box {release} x86_64")
    for flags in letters:
        trace.add(1.0, 0, 7, "cpu_idle", common_flags=flags, common_preempt_count=0x1A)
    path, wanted = trace.write(), [f"{text}a1" for text in letters.values()]
    assert [line.split()[1][1:] for line in lines("-l", path)] == wanted
    assert [line.split()[2] for line in lines("--flags", path)] == wanted


def test_a_call_that_moved_cpu_or_lost_events_is_not_folded():
    trace = call(Trace(), 1000, 0, "moved", exit_cpu=1)
    trace.add(2000, 0, 7, "funcgraph_entry", func="@cut").lost(0, 4)
    trace.add(2001, 0, 7, "funcgraph_exit", func="@cut")
    shown = [line.split("|  ")[-1] for line in lines(trace.write())]
    assert shown == ["moved() {", "}", "cut() {", "CPU:0 [4 EVENTS DROPPED]", "}"]
    moved = call(Trace(), 1000, 0, "moved", exit_cpu=1).write()
    assert oracle.assert_same_report(moved) == {"moved_cpu": 1}


def test_a_leaf_is_folded_across_a_busy_instance():
    trace = Trace().add(1, 0, 7, "funcgraph_entry", func="@sleep")
    trace.add(10**6, 0, 7, "funcgraph_exit", func="@sleep").instance("busy")
    for time in range(10, 20010):
        trace.add(time, 0, 7, "cpu_idle")
    shown = lines(trace.write())
    assert len(shown) == 20001 and shown[0].endswith("sleep();")


@pytest.mark.parametrize(
    "option, values",
    [
        ([], ["0x2a", "-22", "-2"]),
        (["-O", "fgraph:retval-dec"], ["42", "-22", "-2"]),
        (["-O", "retval-hex"], ["0x2a", "0xffffffffffffffea", "0xfffffffe"]),
        (["-O", "fgraph:retval-skip"], []),
    ],
)
def test_graphs_show_return_values(option, values):
    fields = "unsigned long func; unsigned long retval; int depth; u64 calltime; u64 rettime"
    trace = Trace().define("ftrace/funcgraph_exit", fields)
    trace.add(1.0, 0, 7, "funcgraph_entry", func="@f")
    for value in 42, 2**64 - 22, 2**32 - 2:
        trace.add(1.0, 0, 7, "funcgraph_exit", func="@f", retval=value)
    shown = [line.split("|  ")[1] for line in lines(*option, trace.write())]
    endings = [f" (ret={value})" for value in values] or [""] * 3
    assert shown == [start + end for start, end in zip(["f();", "}", "}"], endings)]


def test_function_arguments_are_shown_if_they_were_recorded():
    trace = Trace().define("ftrace/function", "long ip; long parent_ip; unsigned long args[]")
    trace.define("ftrace/funcgraph_entry", "long func; long depth; unsigned long args[]")
    trace.add(1.0, 0, 7, "function", ip="@f", args=[1, 255]).add(1.0, 0, 7, "function", ip="@f")
    trace.add(1.0, 0, 7, "funcgraph_entry", func="@g", args=[2])
    assert bodies(trace.write()) == ["f(0x1, 0xff)", "f", "|  g(0x2) {"]


def test_function_arguments_are_named_from_btf():
    names = b"\0int\0fd\0close\0"
    integer = struct.pack("<IIII", 1, 1 << 24, 4, 1 << 24 | 32)
    prototype = struct.pack("<IIIII", 0, 13 << 24 | 1, 1, names.index(b"fd"), 1)
    types = integer + prototype + struct.pack("<III", names.index(b"close"), 12 << 24, 2)
    header = struct.pack("<HBBIIIII", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(names))
    trace = Trace().define("ftrace/function", "long ip; long parent_ip; unsigned long args[]")
    trace.part("btf", header + types + names).add(1.0, 0, 7, "function", ip="@close", args=[3, 9])
    assert bodies(trace.write()) == ["close(fd=3)"]


def test_a_profile_takes_the_place_of_the_events():
    trace = Trace().task(*BASH).task(*CAT).switch(1.0, 0, BASH, CAT).switch(1.5, 0, CAT, BASH)
    text = ours("report", "--profile", trace.write()).stdout
    assert text.startswith("cpus=1\n") and "task: bash-7" in text and "500000000" in text
    assert "without --profile" in ours("report", "-G", "trace.dat").stderr


def test_formats_can_be_checked():
    assert ours("report", "--check-events", varied().write()).stderr == ""
    broken = Trace().define("test/odd", "int a", '"%d", REC->a +').write()
    result = ours("report", "--check-events", broken, status=1)
    assert "test:odd" in result.stdout + result.stderr


def test_a_loss_outlives_the_filter_that_hides_its_event():
    trace = Trace().lost(0, 5).marker(1.0, 0, 7, "a").lost(0, 6).marker(2.0, 0, 7, "b")
    trace.add(2.5, 1, 7, "cpu_idle").add(3.0, 0, 7, "cpu_idle")
    shown = lines("-F", "cpu_idle", trace.write())
    assert len(shown) == 3 and shown[1] == "CPU:0 [11 EVENTS DROPPED]"


def test_instances_and_files_are_named():
    first = Trace().marker(1.0, 0, 7, "a").instance("net").lost(0, 3).marker(3.0, 0, 7, "c")
    first.write("a.dat")
    Trace().marker(2.0, 0, 7, "b").instance("disk").marker(4.0, 0, 7, "d").write("long.dat")
    assert [line[:10] for line in lines("a.dat")] == [" " * 10, "net: CPU:0", "net:      "]
    merged = ours("report", "a.dat", "long.dat").stdout
    assert merged == ours("report", "-i", "a.dat", "-i", "long.dat").stdout
    names = [line[:8].strip() for line in merged.splitlines()]
    assert names == ["a.dat", "long.dat", "a.dat", "long.dat", "net", "net", "disk"]
    first.write("b.dat")
    assert "a.dat:net: " in lines("a.dat", "b.dat")[3]


def test_a_filter_is_for_the_file_before_it_or_for_all():
    for name in "ab":
        Trace().marker(1.0, 0, 7, name).add(2.0, 0, 7, "cpu_idle").write(f"{name}.dat")
    assert len(lines("-i", "a.dat", "-F", "print")) == len(lines("-F", "print", "a.dat")) == 1
    assert len(lines("-F", "print", "-i", "a.dat", "-i", "b.dat")) == 1 + 2
    assert len(lines("a.dat", "b.dat", "-F", "print")) == 1 + 2
    assert len(lines("-i", "a.dat", "-F", "print", "-i", "b.dat")) == 1 + 3
    assert "cpu_idle" in lines("-v", "-F", "print", "a.dat")[0]


def test_tasks_and_times_can_be_chosen():
    trace = wake(Trace().task(*BASH).task(*CAT), 10.0, 0, 7, CAT).marker(11.0, 0, 7, "b")
    path = trace.switch(12.0, 0, BASH, CAT).marker(13.0, 0, 9, "c").write()

    def times(*args):
        return [float(re.search(r"(\d+\.\d+):", line)[1]) for line in lines(*args, path)]

    assert times("--pid", 9) == times("--comm", "c*") == [10, 12, 13]
    assert times("--from", 11, "--to", "+2s") == [11, 12]
    assert times("--pid", 9, "-F", "print") == [13]


def test_interrupt_contexts_can_be_hidden():
    trace = Trace()
    for flags in 0, 8, 16:
        trace.add(1.0, 0, 7, "cpu_idle", state=flags, common_flags=flags)
    path = trace.write()
    assert [body.split()[0] for body in bodies("-I", path)] == ["state=0", "state=16"]
    assert [body.split()[0] for body in bodies("-S", path)] == ["state=0", "state=8"]


def test_times_can_be_moved_and_converted():
    path = Trace().clock("x86-tsc").marker(3000, 0, 7, "a").write()
    assert "[000]        3000: " in lines(path)[0]
    assert "[000]        2000: " in lines("-i", path, "--ts-offset", "-1000")[0]
    assert "[000]     1.500000: " in lines("--ts2secs", 2000, path)[0]
    assert "after the -i" in ours("report", "--ts-offset", 1, path, status=2).stderr


def test_dates_are_in_the_local_time_zone():
    path = Trace().option(1, hex(1700000000 * 10**6)).marker(1.25, 0, 7, "a").write()
    assert " 1700000001.250000: " in lines(path)[0]
    assert "     1.250000: " in lines("--nodate", path)[0]
    assert "] 2023-11-14T22:13:21.250000: " in lines("--date", path)[0]
    assert "T23:13:21.250000000: " in lines("--date", "-t", path, env={"TZ": "CET-1"})[0]
    plain = Trace().marker(1.25, 0, 7, "a").write("plain.dat")
    assert "not recorded with --date" in ours("report", "--date", plain, status=1).stderr


def test_times_that_go_back_are_pointed_out():
    path = Trace().marker(5.0, 0, 7, "a").lost(0).marker(6.0, 0, 7, "b").write(version=6)
    late, early = (n.to_bytes(8, "little") for n in (6 * 10**9, 4 * 10**9))
    path.write_bytes(path.read_bytes().replace(late, early))
    assert ours("report", path).stderr == ""
    assert "cpu 0 went backwards" in ours("report", "--ts-check", path).stderr


def test_wakeup_latencies():
    trace = wake(Trace(), 1.0, 0, 7, CAT).switch(1.000002, 0, BASH, CAT)
    shown = lines("-w", wake(trace, 2.0, 0, 9, BASH).switch(2.000005, 0, CAT, BASH).write())
    assert shown[1].endswith(" Latency: 2.000 usecs")
    assert shown[5:8] == [
        "Average wakeup latency: 3.500 usecs",
        "Maximum Latency: 5.000 usecs at timestamp: 2.000005",
        "Minimum Latency: 2.000 usecs at timestamp: 1.000002",
    ]


@pytest.mark.parametrize("stored", ["v6", "v7-zstd"])
def test_a_latency_tracers_text_is_shown_whole(stored):
    trace = Trace().cpus(2).latency("# tracer: irqsoff\n\x1b[2J\n")
    assert lines(trace.write(**traces.FORMATS[stored])) == ["# tracer: irqsoff", "\\x1b[2J", ""]


def test_an_unknown_id_is_a_raw_line():
    trace = Trace().task(*BASH)
    for _ in range(2):
        trace.raw(1.0, 0, bytes.fromhex("3930000007000000deadbeef"))
    result = ours("report", trace.marker(2.0, 0, 7, "next").write())
    assert result.stdout.count("bash-7     [000]     1.000000: unknown_event: ") == 2
    assert " id=12345 data=deadbeef\n" in result.stdout and result.stdout.endswith("next\n")
    assert result.stderr.count("warning") == 1


@pytest.mark.parametrize("expression", ["no_such_function(REC->a)", "1 / (REC->a - 5)"])
def test_what_cannot_be_printed_is_raw_with_one_warning(expression):
    trace = Trace().define("test/odd", "int a", f'"%d", {expression}')
    path = trace.add(1.0, 0, 7, "odd", a=5).add(2.0, 0, 7, "odd", a=5).write()
    assert bodies(path) == ["a=5", "a=5"]
    assert ours("report", path).stderr.count("test:odd is shown as raw fields: ") == 1
    assert ours("report", "-q", path).stderr == ""


@pytest.mark.parametrize("flags", ["", "-l", "-N", "-R"])
def test_control_characters_do_not_reach_the_terminal(flags):
    evil = (8, "a\x1b[2J\r\udc9bé")
    trace = Trace().instance("\x1b]0;x").task(7, "\x1b[1mé").switch(1.0, 0, BASH, evil)
    trace.marker(2.0, 0, 8, "\x07\x1b[31m\tcafé").marker(3.0, 0, 7, "x" * 3000 + "\x7f")
    text = ours("report", *flags.split(), trace.write(), encoding=None).stdout.decode()
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)
    assert "\\x1b" in text and "é" in text


@pytest.mark.parametrize("flags", ["", "--threads 1", "-f", "--stat"])
def test_a_full_disk_is_a_failure(flags):
    with open("/dev/full", "w") as full:
        result = ours("report", *flags.split(), varied().write(), stdout=full, status=1)
    assert "No space left" in result.stderr


def test_a_closed_pipe_ends_it_quietly():
    trace = Trace()
    for time in range(30000):
        trace.add(time, 0, 7, "cpu_idle")
    command = f"{harness.program()} report {trace.write()} | head -1"
    assert harness.run("sh", "-c", command, stderr=subprocess.STDOUT).stdout == "cpus=1\n"


def test_the_patterns_of_other_tools_match():
    """LISA and trappy read -N -t, and gpuvis -l."""
    path = varied().write()
    text = ours("report", *"-N -t -F sched_switch -F print -r sched --".split(), path).stdout
    found = re.findall(r"^ *(.+)-(\d+) +\[(\d+)\] +(\d+\.\d{9}): (\w+): +(.*)$", text, re.M)
    assert [match[4] for match in found if match[4] != "kernel_stack"] == (
        ["sched_switch"] * 2 + ["print"] * 3
    )
    assert found[0][5].startswith("prev_comm=bash prev_pid=7 prev_prio=120 prev_state=1 ")
    assert text.startswith("cpus=2\n") and "\nCPU:1 [12 EVENTS DROPPED]\n" in text
    assert "sched:sched_switch" in ours("report", "-N", "-E", "--", path).stdout.split()
    assert re.search(r"^[0-9a-f]{16} schedule$", ours("report", "-N", "-f", path).stdout, re.M)
    assert re.match(r" +bash-7 +0d\.h21 +1\.000000: ", lines("-l", path)[0])


@pytest.mark.parametrize(
    "flags",
    ["-e", "-f", "-P", "-E", "--cpus", "--first-event --last-event", "--last-event -t"]
    + ["--first-event --raw-ts", "--stat", "--uname", "--version", "--event sched:wake"]
    + ["-T -F sched_switch:next_pid==1"],
)
def test_listings_are_debians(flags):
    trace = varied().option(5, "Linux box 6.1.0 x86_64").option(2, "CPU: 0\nentries: 0\n")
    path = trace.printk(0x1000, 'say "%d"\n').symbol(0x20, "tiny", "module").write(version=6)
    mine, theirs = (run("report", *flags.split(), path).stdout for run in (ours, debian))
    assert mine == theirs


def test_formats_are_listed_from_any_version():
    path = varied().write(version=7)
    assert ours("report", "--event", "GRAPH", path).stdout.count("name: ") == 2
    assert "\nsystem: sched\nname: sched_" in ours("report", "--events", path).stdout


def test_cpus_of_instances_are_listed():
    Trace().marker(1.0, 0, 7, "a").instance("net").marker(2.0, 3, 7, "b").write()
    assert lines("--cpus") == ["  0", "List of CPUs in trace.dat instance net with data:", "  3"]


@pytest.mark.parametrize(
    "args, cause",
    [
        (["-r", "\\("], "not a regular expression"),
        (["--event", "a:\\("], "not a regular expression"),
        (["-F", "sched_switch: next_pid =="], "next_pid =="),
        (["--threads", "0"], "--threads"),
        (["--date", "--nodate"], "cannot go with"),
    ],
)
def test_wrong_usage_prints_no_report(args, cause):
    result = ours("report", *args, varied().write(), status=2)
    assert result.stdout == "" and cause in result.stderr
