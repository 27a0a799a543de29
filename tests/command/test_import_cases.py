"""Texts as other kernels, options and tools print them, and the answers that they must give."""

import json
from pathlib import Path

import harness
import pytest
from imported import bodies, fields, load, query, rows

CASES = Path(__file__).parents[1] / "fixtures/cases"


def load_case(name, **options):
    return load((CASES / name).read_bytes(), **options)


def test_overwritten_events_are_lost_before_each_cpus_first():
    load_case("overwritten-buffer.txt")
    assert "the kernel counted 8,995" in harness.ours("summary").stdout
    for program in harness.ours, harness.debian:
        lines = program("report", "trace.dat").stdout.splitlines()
        assert [lines[1], lines[3]] == ["CPU:0 [EVENTS DROPPED]", "CPU:1 [EVENTS DROPPED]"]


def test_the_only_cpu_lost_all_that_was_overwritten():
    load("# entries-in-buffer/entries-written: 1/9   #P:4\nsh-7 [002] .... 2.0: e: n=1\n")
    assert "Lost      8 events, in 1 place\n" in harness.ours("summary").stdout


def test_where_a_cpu_starts_is_marked_without_the_header():
    load(
        "a-7 [000] .... 1.0: e: n=1\n##### CPU 1 buffer started ####\nb-8 [001] .... 2.0: e: n=2\n"
    )
    report = harness.ours("report").stdout
    assert report.count("DROPPED") == 1 and "CPU:1 [EVENTS DROPPED]" in report


@pytest.mark.parametrize("key", ["^C", "^C^C", "^Z", "^\\"])
def test_a_key_that_the_terminal_echoed(key):
    said = load((CASES / "control-c.txt").read_text().replace("^C", key))
    assert "line 5: a terminal's ^C" in said
    assert query("select bytes from my_copy where bytes > 85") == [["100"], ["90"]]


def test_perf_script():
    assert "3 events" in load_case("perf-script.txt")
    assert [row[:3] + row[4:5] for row in rows()] == [
        ("<idle>", 0, 0, "sched_wakeup"),
        ("<idle>", 0, 0, "sched_switch"),
        ("pump", 40, 0, "sched_switch"),
    ]
    groups = json.loads(harness.ours("latency", "wakeup", "--format=json").stdout)["groups"]
    assert [(group["pid"], group["max_ns"]) for group in groups] == [(40, 100000)]


def test_perf_script_with_threads_periods_and_call_chains():
    load(
        "Web Content 7/8 [001] 1.000000001:          1 xhci-hcd:my_event: name=x\n"
        "\tffffffff81000010 schedule+0x1c ([kernel.kallsyms])\n"
        "\t           1a2b0 read+0x10 (/usr/lib/libc.so.6)\n"
        "\t            4010 [unknown] (/usr/bin/app)\n\n"
    )
    assert rows("-t")[0] == ("Web Content", 8, 1, "1.000000001", "my_event", "name=x")
    assert [body.split(":")[0] for body in bodies()] == ["my_event", "kernel_stack", "user_stack"]
    assert "=> schedule" in harness.ours("report").stdout
    assert "columns cannot be read" in load("a 7 [001] 1.000001: 9 cycles:ppp: 4010 f\n", status=1)


@pytest.mark.parametrize("ending", [b"\r\n", b"\r\r\n"])
def test_atrace_through_a_terminal(ending):
    said = load((CASES / "atrace-z-crlf.bin").read_bytes().replace(b"\r\n", ending), status=1)
    assert "is damaged" in said and "adb shell" in said and "adb exec-out" in said


def test_atrace_that_ends_before_its_first_event():
    assert "cut short" in load(b"TRACE:\n\x78\x9c\x95\x98", status=1)


def test_system_calls_with_their_data():
    load_case("syscalls-6.19.txt")
    assert query("select dfd, filename, __filename_val, flags, mode from sys_enter_openat") == [
        ["4294967196", "140737488347136", "/etc/passwd", str(0o2000000), "0"],
        ["12", "94000000000000", "a, b: 10, c", str(0o1101), str(0o644)],
    ]
    assert query("select fd, count, hex(__buf_val) from sys_enter_write") == [
        ["1", "3", "68690A"],
        ["1", "4096", "66643A203130"],
    ]
    assert list(fields("sys_enter_write")) == ["fd", "buf", "count", "__buf_val", "__buf_text"]
    assert fields("sys_enter_getpid") == {}
    for program in harness.ours, harness.debian:
        shown = bodies(program=program)
        assert shown[0].endswith('"/etc/passwd", flags: O_RDONLY|O_CLOEXEC, mode: 0000')
        assert shown[2].endswith('"a, b: 10, c", flags: O_WRONLY|O_CREAT|O_TRUNC, mode: 0644')
        assert shown[6].endswith(', ...) "x, fd: 10, count: 99, y"..., count: 0x00001000')


def test_an_argument_called_nr_is_not_the_calls_number():
    load_case("syscalls-6.19.txt")
    assert query("select nr from sys_enter_io_submit") == [["1"]]
    assert query("select number is 1 from spans where name = 'io_submit'") == [["0"]]


def test_data_that_imitates_the_end_of_its_argument():
    data = '", count: 1'
    call = f'sys_write(fd: 1, buf: 0x10 ({data.encode().hex(":")}) "{data}", count: 0xb)'
    load(f"sh-7 [000] .... 1.0: {call}\n")
    assert query("select count, __buf_val from sys_enter_write") == [["11", data]]


def test_workqueue():
    load_case("workqueue.txt")
    between = "--between", "workqueue_queue_work.work", "workqueue_execute_start.work"
    groups = json.loads(harness.ours("latency", *between, "--format=json").stdout)["groups"]
    assert [group["max_ns"] for group in groups] == [300000]
    assert query("select work, struct, ksym(function) from workqueue_queue_work") == [
        [str(0x1234ABCD), str(0x1234ABCD), "drain_fn"]
    ]
    assert query("select distinct system from events") == [["workqueue"]]


def test_the_option_fields():
    assert "warning" not in load_case("option-fields.txt")
    assert query("select pid, duration, state from runs") == [["101", "500000000", "S"]]
    load("sh-7 [000] .... 1.0: e: a=0xffffffff (-1) b='x'(120) c=(0) d=0x100000000 (4294967296)\n")
    assert query("select a, b, c, d from e") == [["-1", "120", "0", "4294967296"]]


def test_probes_have_their_addresses():
    load(
        "sh-7 [000] .... 1.0: in: (f+0x0/0x9)\n"
        "sh-7 [000] .... 2.0: out: (g+0x4/0x9 <- f) ret=0\n"
    )
    assert query('select ksym(__probe_ip) from "in"') == [["f"]]
    assert query("select ksym(__probe_ret_ip), ksym(__probe_func) from out") == [["g", "f"]]


def test_a_subsystems_events_are_all_kept_if_their_layout_varies():
    events = ["kfree: call_site=f+0x1/0x2 ptr=0000000000000010", "kfree: new 1", "kfree: new 2"]
    said = load("".join(f"sh-7 [000] .... 1.0: {event}\n" for event in events))
    assert "kfree is not in a known layout" in said and bodies() == events
