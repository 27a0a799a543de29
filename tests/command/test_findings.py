"""What `summary` tells beyond CPU time: power, findings, a baseline; and --around."""

import shlex

import pytest
from harness import ours
from scenes import IDLE, PREEMPTED, Scene, ask, columns

A, B = (10, "alpha"), (20, "beta")
MS = 1_000_000
AWAKE = 2**32 - 1


def powered():
    scene = Scene()
    for event in "cpu_idle", "cpu_frequency":
        scene.define(f"power/{event}", "u32 state; u32 cpu_id")
    for time, state in (1000, 1), (1400, AWAKE), (2000, 2), (3000, AWAKE), (4500, 1):
        scene.add(time, 1, 0, "cpu_idle", state=state, cpu_id=1)
    for time, khz in (1000, 800000), (2000, 800000), (4000, 2000000), (5000, 800000):
        scene.add(time, 0, 0, "cpu_frequency", state=khz, cpu_id=1)
    return scene


def test_residency():
    answer = ask("summary", powered().write())
    idle = columns(answer["idle_states"], "cpu state time_ns percent entries")
    assert idle == [(1, 1, 900, 22.5, 2), (1, 2, 1000, 25, 1)]
    speeds = columns(answer["frequencies"], "cpu khz time_ns entries")
    assert speeds == [(1, 800000, 3000, 2), (1, 2000000, 1000, 1)]
    assert "CPU 1   800 MHz 75.0%, 2000 MHz 25.0%" in ours("summary").stdout
    assert ask("query", "SELECT sum(time) t FROM summary_idle_states") == [{"t": 1900}]


def test_residency_in_a_range_and_across_a_loss():
    answer = ask("summary", powered().write(), "--around", "3500ns,2us")
    assert columns(answer["idle_states"], "state time_ns") == [(1, 0), (2, 500)]
    assert columns(answer["frequencies"], "khz time_ns") == [(800000, 1500), (2000000, 500)]
    answer = ask("summary", powered().lose(3000, 1, 5).write())
    assert columns(answer["idle_states"], "state time_ns") == [(1, 900), (2, 0)]


def waiting(time):
    scene = Scene().switch(MS, 0, IDLE, A).switch(2 * MS, 0, A, B, PREEMPTED)
    return scene.switch(2 * MS + time, 0, B, A).switch(3 * MS + time, 0, A, IDLE)


def storm(count):
    scene = Scene()
    for n in range(count):
        scene.irq(MS + n * 10_000, MS + n * 10_000 + 100, 0, A)
    return scene


def contended(count):
    scene = Scene().define("lock/contention_begin", "u64 lock_addr; u32 flags")
    scene.define("lock/contention_end", "u64 lock_addr; int ret")
    for n in range(count):
        scene.add((2 * n + 1) * MS, 0, 10, "contention_begin", lock_addr=4096, flags=32)
        scene.add((2 * n + 2) * MS, 0, 10, "contention_end", lock_addr=4096, ret=0)
    return scene


@pytest.mark.parametrize(
    "scene, found, shown",
    [
        (lambda: waiting(200 * MS), ("starved", 200 * MS, 10, 0, 2 * MS), "200 ms"),
        (lambda: contended(10), ("hot_lock", 10 * MS, 10, 0, MS), "mutex"),
        (lambda: storm(5000), ("irq_storm", 5000, None, 0, MS), "5,000"),
        (lambda: Scene().irq(MS, 51 * MS, 0, A), ("irq_storm", 50 * MS, None, 0, MS), "eth0"),
        (lambda: waiting(MS).lose(3 * MS, 0, 77), ("lost_events", 77, None, 0, 3 * MS), "77"),
    ],
)
def test_a_finding_and_its_command(scene, found, shown):
    path = scene().write("it's a.dat")
    findings = ask("summary", path)["findings"]
    assert columns(findings, "kind figure pid cpu time_ns") == [found]
    command = findings[0]["command"]
    assert ours("summary", path).stdout.endswith(f"    {command}\n")
    assert shown in ours(*shlex.split(command)[1:]).stdout


def test_nothing_is_found_under_the_thresholds():
    for scene in waiting(200 * MS - 1), storm(4999), contended(9):
        assert ask("summary", scene.write())["findings"] == []
        assert "wrong" not in ours("summary").stdout


def test_baseline():
    waiting(2 * MS).write("old.dat")
    waiting(3 * MS).write()
    answer = ask("summary", "--baseline", "old.dat")
    names = "comm cpu_time_ns baseline_cpu_time_ns cpu_time_change_percent"
    assert columns(answer["tasks"], names) == [
        ("beta", 3 * MS, 2 * MS, 50),
        ("alpha", 2 * MS, 2 * MS, 0),
    ]
    assert columns(answer["events"], "event count baseline_count") == [("sched_switch", 4, 4)]
    assert "5.00 ms, before 4.00 ms (+25.0%)" in ours("summary", "--baseline", "old.dat").stdout


@pytest.mark.parametrize(
    "around, start, end",
    [("0.1", "0.05", "0.15"), ("+1ms,1ms", "+500us", "+1500us"), ("1ms,4ms", "0", "3ms")],
)
def test_around_is_a_range(around, start, end):
    waiting(100 * MS).write()
    text = ours("report", "--around", around).stdout
    assert text == ours("report", "--from", start, "--to", end).stdout != ours("report").stdout
    assert "sched_switch" in text
