"""Locks against perf, and timerlat against the kernel's own text."""

import re

import harness
import pytest
from harness import ours
from scenes import ask, columns

CONTEND = """
    cat >contend <<'END'
    for i in 1 2 3 4; do dd if=/dev/zero bs=64k count=300 2>/dev/null & done | cat >/dev/null
    for i in 1 2 3; do (for j in $(seq 8); do mkdir /tmp/d$i; rmdir /tmp/d$i; done) & done; wait
    END
"""
PERF = """
    perf record -q -a -g -e lock:contention_begin -e lock:contention_end -B -N -m 1024 sh contend
    run threads perf lock contention -t
    run callers perf lock contention; cat /proc/kallsyms >kallsyms
    run preset trace-cmd record --preset lock sh contend
    chmod a+r perf.data
"""


UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
TIME = r" +([\d.]+) +(ns|us|ms|s)"


def perf_rows(result):
    """The count, total, maximum, and the two last columns."""
    row = re.compile(rf"^ *(\d+){TIME * 3} +(\S+) +(\S+)", re.M)
    for count, total, unit, most, its_unit, _, _, *rest in row.findall(result.stderr):
        yield int(count), float(total) * UNITS[unit], float(most) * UNITS[its_unit], *rest


@harness.slow
@pytest.mark.guest(CONTEND + PERF, programs=["perf"], timeout=120)
def test_locks_agree_with_perf(guest):
    ours("import", guest.path("perf.data"), "--kallsyms", guest.path("kallsyms"))
    theirs = {int(row[3]): row[:3] for row in perf_rows(guest.result("threads"))}
    tasks = ask("latency", "lock", "--by", "task")["groups"]
    assert theirs and {task["pid"] for task in tasks} == set(theirs)
    for pid, count, *times in columns(tasks, "pid count total_ns max_ns"):
        # perf prints two decimals.
        assert (count, times) == (theirs[pid][0], pytest.approx(theirs[pid][1:], rel=0.005))
    # perf skips a fixed number of frames, so its caller may be further out than ours.
    count, _, _, its_type, caller = max(perf_rows(guest.result("callers")))
    stacks = ask("latency", "lock", "--by", "stack", "--name", f"{its_type} *")["groups"]
    through = [row for row in stacks if caller.split("+")[0] in row["name"].split(" < ")]
    assert sum(row["count"] for row in through) >= count
    callers = ask("latency", "lock", "--by", "caller", guest.path("trace.dat"))["groups"]
    assert any("pipe" in row["name"] for row in callers)


TIMERLAT = """
    few_symbols; cat $T/osnoise/cpus $T/osnoise/*_us $T/osnoise/print_stack >before
    trace-cmd start -p timerlat -e osnoise --tracer-cpus 1 --tracer-period 5ms
    usleep 200000; trace-cmd stop; cat $T/trace >text; trace-cmd extract -o same.dat
    trace-cmd reset; echo 1000 >$T/osnoise/timerlat_period_us; head -n 1 before >$T/osnoise/cpus
    run stop timeout 20 trace-cmd record -p timerlat --tracer-cpus 1 --tracer-period 5ms \\
        --stop-at-total 1us --stack-at 1us -o stop.dat
    run noise trace-cmd record -p osnoise -e osnoise --tracer-cpus 1 --tracer-period 20ms \\
        --tracer-runtime 10ms -o noise.dat sleep 0.2
    run wrong trace-cmd record -e sched_switch --stop-at 1ms true
    cat $T/osnoise/cpus $T/osnoise/*_us $T/osnoise/print_stack >after
"""
timerlat = pytest.mark.guest(TIMERLAT, kernel="6.12-rt")


@timerlat
def test_timerlat_agrees_with_the_kernel(guest):
    samples = re.findall(r"context +(irq|thread) timer_latency +(\d+) ns", guest.text("text"))
    answer = ask("latency", "timerlat", guest.path("same.dat"))
    for context in "irq", "thread":
        times = [int(time) for each, time in samples if each == context]
        row = (f"CPU 1 {context}", len(times), max(times))
        assert row in columns(answer["groups"], "name count max_ns")
    assert len(answer["groups"]) == 2
    assert "irq local_timer" in {cause["name"] for cause in answer["causes"]}


@timerlat
def test_the_threshold_ends_the_recording_and_the_settings_come_back(guest):
    assert guest.result("stop").returncode == 0
    assert "stop threshold" in guest.result("stop").stderr
    report = ours("report", guest.path("stop.dat")).stdout
    assert report.count("context:1") == report.count("kernel_stack:") == 1
    sources = ask("latency", "osnoise", guest.path("noise.dat"))["groups"]
    assert "irq local_timer" in {row["name"] for row in sources}
    assert guest.result("wrong").returncode == 2
    assert guest.text("after") == guest.text("before")
