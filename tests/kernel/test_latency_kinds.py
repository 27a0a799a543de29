"""Locks against perf, and timerlat against the kernel's own text."""

import os
import re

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
    run threads perf lock contention -t -x,
    run callers perf lock contention -x,
    run preset trace-cmd record --preset lock sh contend
    chmod a+r perf.data
"""


def perf_rows(result):
    lines = (result.stdout + result.stderr).splitlines()
    return [line.split(", ") for line in lines if line[:1].isdigit()]


@pytest.mark.skipif("TRACE_CMD_SLOW" not in os.environ, reason="slow; TRACE_CMD_SLOW=1 runs it")
@pytest.mark.guest(CONTEND + PERF, programs=["perf"], timeout=120)
def test_locks_agree_with_perf(guest):
    theirs = [tuple(map(int, row[:3] + row[4:5])) for row in perf_rows(guest.result("threads"))]
    ours("import", guest.path("perf.data"))
    tasks = ask("latency", "lock", "--by", "task")["groups"]
    assert theirs and sorted(columns(tasks, "count total_ns max_ns pid")) == sorted(theirs)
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
    assert "stop tracing hit on cpu 1" in ours("report", guest.path("stop.dat")).stdout
    sources = ask("latency", "osnoise", guest.path("noise.dat"))["groups"]
    assert "irq local_timer" in {row["name"] for row in sources}
    assert guest.result("wrong").returncode == 2
    assert guest.text("after") == guest.text("before")
