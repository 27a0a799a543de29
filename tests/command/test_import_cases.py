"""Texts as other kernels, options and tools print them, and the answers that they must give."""

import json
from pathlib import Path

import harness
import pytest
from imported import bodies, load, rows

CASES = Path(__file__).parents[1] / "fixtures/cases"


def load_case(name, **options):
    return load((CASES / name).read_bytes(), **options)


def query(sql):
    lines = harness.ours("query", "--format=csv", sql).stdout.splitlines()
    return lines[1:]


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
    assert query("select bytes from my_copy where bytes > 85") == ["100", "90"]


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
