"""`latency` on traces whose every figure is known."""

import collections
import random
import re

import pytest
from harness import ours
from scenes import BLOCKED, DEAD, IDLE, IN_IRQ, PREEMPTED, Scene, ask, columns

A, B, HOG = (10, "alpha"), (20, "beta"), (30, "hog")
FIGURES = "name count p50_ns p99_ns max_ns total_ns"
TIMES = "name count total_ns self_ns"
X86 = "Linux box 6.12.0 x86_64"


def measure(kind, scene, *flags):
    return ask("latency", *kind.split(), scene.write(), *flags)


def durations(answer):
    return sorted(case["duration_ns"] for case in answer["worst"]), answer["total"]["left_out"]


def delayed():
    """The hog has had CPU 1 since before the trace began."""
    scene = Scene().task(*B).irq(900, 1200, 0, B, 24, "nvme0")
    scene.wake(950, 0, B, A, 1, "sched_waking", IN_IRQ).wake(1000, 1, HOG, A, 1, flags=IN_IRQ)
    scene.irq(980, 1100, 1, HOG).softirq(2000, 3000, 1, HOG).irq(2100, 2400, 1, HOG)
    return scene.switch(8000, 1, HOG, (40, "other"), PREEMPTED).switch(9000, 1, (40, "other"), A)


def test_a_wakeup_and_its_causes():
    answer = measure("wakeup", delayed(), "--comm", "alpha")
    assert columns(answer["groups"], FIGURES) == [("alpha", 1, 8000, 8000, 8000, 8000)]
    waker = "start_ns cpu waker waker_cpu waker_context waker_interrupt"
    assert columns(answer["worst"], waker) == [(1000, 1, "beta", 0, "irq", "nvme0")]
    assert columns(answer["causes"], "name pid time_ns count") == [
        ("hog", 30, 5900, 1),
        ("other", 40, 1000, 1),
        ("softirq NET_RX", None, 700, 1),
        ("irq 19 eth0", None, 400, 2),
    ]
    assert (
        ours("latency", "wakeup")
        .stdout.split("   Critical path:\n")[0]
        .endswith(
            "1. 8.00 us from 0.000001: alpha-10 (prio 120) waited for CPU 1\n"
            "   Woken by irq nvme0 on CPU 0.\n"
            "   Meanwhile CPU 1 ran:\n"
            "     5.90 us  73.8%  hog-30 (prio 120)\n"
            "     1.00 us  12.5%  other-40 (prio 120)\n"
            "      700 ns   8.8%  softirq NET_RX\n"
            "      400 ns   5.0%  irq 19 eth0, 2 times\n"
        )
    )


def test_a_task_that_moves_while_it_waits_has_causes_on_both_cpus():
    scene = Scene().switch(10, 0, IDLE, HOG).switch(10, 1, IDLE, B).wake(100, 0, HOG, A, 0)
    answer = measure("wakeup", scene.switch(600, 1, B, A))
    assert sorted(columns(answer["causes"], "cpu name time_ns")) == [
        (0, "hog", 500),
        (1, "beta", 500),
    ]
    assert "CPU 0, where it was first queued" in ours("latency", "wakeup").stdout


def test_a_wakeup_that_finds_the_task_running_is_no_wait():
    scene = Scene().switch(10, 0, IDLE, A).wake(20, 1, B, A, 0)
    scene.switch(5000, 0, A, HOG, PREEMPTED).switch(5300, 0, HOG, A)
    assert durations(measure("wakeup", scene)) == ([], 0)
    assert durations(measure("preempt", scene)) == ([300], 0)


def test_sched_waking_alone():
    scene = Scene().switch(10, 0, IDLE, A).wake(90, 1, B, A, 0, "sched_waking")
    scene.switch(100, 0, A, IDLE).switch(130, 0, IDLE, A).switch(200, 0, A, IDLE)
    scene.wake(500, 1, B, A, 0, "sched_waking").switch(570, 1, B, A)
    assert durations(measure("wakeup", scene)) == ([30, 70], 0)


def test_a_failed_wakeup_of_an_old_kernel_is_none():
    fields = "char comm[16]; int pid; int prio; int success; int target_cpu"
    scene = Scene().define("sched/sched_wakeup", fields)
    scene.add(100, 0, 0, "sched_wakeup", pid=10, success=1)
    scene.add(150, 0, 0, "sched_wakeup", pid=10, success=0).switch(200, 0, IDLE, A)
    assert durations(measure("wakeup", scene)) == ([100], 0)


def test_a_reused_pid_has_its_own_row():
    scene = Scene().wake(100, 0, IDLE, A, 0).switch(110, 0, IDLE, A).switch(200, 0, A, IDLE, DEAD)
    scene.wake(300, 0, IDLE, A, 0, "sched_wakeup_new").switch(350, 0, IDLE, A)
    assert columns(measure("wakeup", scene)["groups"], "pid max_ns") == [(10, 50), (10, 10)]
    assert columns(measure("wakeup", scene, "--by", "comm")["groups"], "count") == [(2,)]


def test_losses_break_only_the_wakeups_that_they_may_hide():
    scene = Scene().switch(10, 0, IDLE, HOG).switch(10, 1, B, IDLE).switch(10, 2, A, IDLE)
    scene.wake(100, 0, HOG, A, 2).lose(5000, 2, 9).switch(5000, 2, IDLE, A)
    scene.wake(200, 0, HOG, B, 1).switch(240, 1, IDLE, B).wake(6000, 0, HOG, (50, "last"), 1)
    assert durations(measure("wakeup", scene)) == ([40], 2)


def test_a_wakeup_queued_on_a_cpu_whose_loss_is_not_yet_marked():
    scene = Scene().switch(10, 0, IDLE, HOG).switch(10, 1, A, IDLE).wake(100, 0, HOG, A, 1)
    scene.switch(9000, 0, HOG, A).lose(9500, 1, 400).switch(9500, 1, B, IDLE)
    assert durations(measure("wakeup", scene)) == ([], 1)


def test_wakeups_and_switches_in_different_instances():
    scene = Scene().wake(100, 0, IDLE, A, 0).instance("other").switch(170, 0, IDLE, A)
    scene.instance("noisy").lose(120, 0, 5).add(120, 0, 0, "cpu_idle")
    assert durations(measure("wakeup", scene)) == ([70], 0)


def test_nested_interrupts():
    scene = Scene().define("nmi/nmi_handler", "void * handler; s64 delta_ns; int handled")
    scene.softirq(100, 1000, 0, A).irq(200, 500, 0, A).irq(600, 650, 0, A, 20)
    scene.add(300, 0, 10, "local_timer_entry").add(340, 0, 10, "local_timer_exit")
    scene.add(320, 0, 10, "nmi_handler", handler="@perf_nmi", delta_ns=7)
    scene.add(50, 1, 0, "irq_handler_exit", irq=5).add(2000, 1, 0, "softirq_entry", vec=1)
    answer = measure("irq", scene)
    assert columns(answer["groups"], TIMES) == [
        ("softirq NET_RX", 1, 900, 550),
        ("irq 19 eth0", 1, 300, 260),
        ("irq 20 eth0", 1, 50, 50),
        ("irq local_timer", 1, 40, 33),
        ("irq perf_nmi", 1, 7, 7),
    ]
    assert answer["total"]["left_out"] == 2
    assert [c["time_ns"] for c in answer["causes"] if c["rank"] == 1] == [550, 260, 50, 33, 7]
    assert measure("irq", scene, "--name", "eth0")["total"]["count"] == 2


def test_a_softirq_that_is_preempted_on_a_real_time_kernel():
    scene = Scene().softirq(100, 1000, 0, A).switch(200, 0, A, B, PREEMPTED)
    scene.softirq(300, 400, 0, B).switch(900, 0, B, A)
    assert columns(measure("irq", scene)["groups"], TIMES) == [("softirq NET_RX", 2, 1000, 300)]


@pytest.mark.parametrize("layout", [{}, dict(big_endian=True, long_size=4)], ids=str)
def test_a_call_follows_its_task_across_cpus(layout):
    scene = Scene(**layout).call(100, 2000, 0, A, "read", end_cpu=1).call(200, 300, 0, A, "lock", 1)
    scene.call(400, 1500, 0, A, "schedule", 1, end_cpu=1).call(1600, 1650, 1, A, "lock", 1)
    scene.call(500, 1700, 0, B, "write").call(10, 40, 1, IDLE, "idle").call(20, 90, 2, IDLE, "idle")
    answer = measure("function", scene)
    assert columns(answer["groups"], TIMES) == [
        ("read", 1, 1900, 650),
        ("write", 1, 1200, 1200),
        ("schedule", 1, 1100, 1100),
        ("lock", 2, 150, 150),
        ("idle", 2, 100, 100),
    ]
    assert columns(answer["worst"], "name start_cpu cpu")[:2] == [("read", 0, 1), ("write", 0, 0)]
    assert columns(answer["causes"], "name time_ns")[:3] == [
        ("schedule", 1100),
        ("read", 650),
        ("lock", 150),
    ]
    assert durations(measure("function", scene, "--name", "lo*")) == ([50, 100], 0)


def test_calls_with_an_end_missing_or_a_loss_inside():
    scene = Scene().leave(50, 0, A, "early", 0, 1).call(100, 900, 0, A, "outer")
    scene.call(110, 130, 0, A, "before", 1).lose(500, 0, 3).call(500, 540, 0, A, "after", 1)
    scene.enter(1000, 0, A, "endless", 0).call(1100, 1105, 0, A, "next")
    answer = measure("function", scene)
    assert columns(answer["groups"], "name total_ns") == [
        ("after", 40),
        ("before", 20),
        ("next", 5),
    ]
    assert answer["total"]["left_out"] == 3


@pytest.mark.parametrize("clock, start", [("mono", "start_ns"), ("counter", "start_ticks")])
def test_a_call_lasts_as_long_as_the_kernel_measured(clock, start):
    scene = Scene().clock(clock).enter(5000, 0, A, "outer", 0).enter(5100, 0, A, "inner", 1)
    scene.leave(5200, 0, A, "inner", 1, 180, 300).leave(5300, 0, A, "outer", 0, 100, 400)
    answer = measure("function", scene)
    assert columns(answer["groups"], TIMES) == [("outer", 1, 300, 180), ("inner", 1, 120, 120)]
    assert answer["worst"][0][start] == 5000
    assert columns(answer["causes"], "time_ns") == [(180,), (120,)]


def test_exits_alone_as_under_tracing_thresh():
    scene = Scene().leave(900, 0, A, "inner", 3, 200).leave(1000, 0, A, "outer", 2, 100)
    assert columns(measure("function", scene)["groups"], TIMES) == [
        ("outer", 1, 900, None),
        ("inner", 1, 700, None),
    ]


def test_a_system_call_is_split_by_what_its_task_did():
    scene = Scene().option(5, X86).syscall(100, 2000, 0, A, 74, -5).irq(150, 170, 0, A)
    scene.switch(300, 0, A, B, BLOCKED).wake(1300, 0, B, A, 0).switch(1800, 0, B, A)
    answer = measure("syscall", scene)
    assert columns(answer["worst"], "name result") == [("fsync", -5)]
    assert columns(answer["causes"], "name time_ns") == [
        ("asleep (D), woken by beta-20 on CPU 0", 1000),
        ("waiting for a CPU", 500),
        ("running", 380),
        ("irq 19 eth0", 20),
    ]
    assert "fsync = -EIO in alpha-10" in ours("latency", "syscall").stdout


def test_system_calls_seen_twice_count_once():
    scene = Scene().option(5, X86).syscall(100, 200, 0, A, 0).syscall(300, 310, 0, A, 9999)
    scene.add(101, 0, 10, "sys_enter_read").add(201, 0, 10, "sys_exit_read")
    scene.add(400, 0, 10, "sys_enter", id=15).add(405, 0, 10, "sys_exit", id=-1)
    scene.add(500, 0, 10, "sys_enter", id=1).add(600, 0, 10, "sys_exit", id=3)
    scene.add(700, 1, 20, "sys_enter_read").add(720, 1, 20, "sys_exit_read")
    answer = measure("syscall", scene)
    assert columns(answer["groups"], "name count total_ns") == [
        ("read", 2, 120),
        ("syscall_9999", 1, 10),
        ("rt_sigreturn", 1, 5),
    ]
    assert (answer["total"]["left_out"], answer["causes"]) == (2, [])


def test_fork_and_exit_have_one_end_by_nature():
    scene = Scene().option(5, X86).syscall(100, 200, 0, A, 56, 20)
    scene.add(150, 1, 20, "sys_exit", id=56).add(300, 1, 20, "sys_enter", id=231)
    assert durations(measure("syscall", scene)) == ([100], 0)


def test_one_end_alone_brings_advice():
    Scene().add(100, 0, 10, "softirq_entry").add(200, 0, 10, "softirq_entry").write()
    assert ours("latency", "irq").stdout.splitlines()[1:] == [
        "0 interrupts; 2 more left out, cut by the trace's ends or by missing events",
        "To record both ends: trace-cmd record --preset irq",
    ]


def test_a_task_has_its_new_name_after_exec():
    scene = Scene().option(5, X86).task(10, "ls").switch(10, 0, IDLE, (10, "sh"))
    scene.syscall(20, 25, 0, A, 3).syscall(100, 200, 0, A, 59).syscall(300, 310, 0, A, 0)
    assert columns(measure("syscall", scene, "--comm", "ls")["groups"], "name") == [
        ("execve",),
        ("read",),
    ]


def test_block_requests():
    scene = Scene().task(*A).task(*B)

    def note(time, event, sector, count, rwbs, pid=0, minor=0):
        fields = dict(dev=8 << 20 | minor, sector=sector, nr_sector=count, rwbs=rwbs)
        scene.add(time, 0, pid, f"block_rq_{event}", **fields)

    note(50, "insert", 64, 16, "WS", pid=10)
    note(100, "issue", 64, 16, "WS", pid=20)
    note(110, "issue", 64, 8, "RA", pid=20, minor=16)
    note(200, "complete", 64, 8, "WS")
    note(210, "complete", 64, 8, "RA", minor=16)
    note(700, "complete", 72, 8, "WS")
    note(800, "issue", 0, 0, "FF", pid=20)
    note(830, "complete", 2**64 - 1, 0, "FF")
    note(831, "complete", 0, 0, "WS")
    note(900, "complete", 8, 8, "R")
    answer = measure("block", scene)
    assert columns(answer["worst"], "name comm duration_ns sector bytes") == [
        ("8:0 write", "alpha", 600, 64, 8192),
        ("8:16 read", "beta", 100, 64, 4096),
        ("8:0 flush", "beta", 30, 0, 0),
    ]
    assert answer["total"]["left_out"] == 1


def test_markers():
    scene = Scene().marker(50, 0, 10, "E").marker(100, 0, 10, "B|10|frame")
    scene.marker(110, 1, 20, "B|10|other|thread").marker(200, 0, 10, "B|10|draw")
    scene.marker(250, 0, 10, "Error: no marker").marker(260, 0, 10, "C|10|count|3")
    scene.marker(300, 0, 10, "E|10").marker(310, 1, 20, "E").marker(900, 1, 10, "E|10|frame")
    answer = measure("marker", scene)
    assert columns(answer["groups"], TIMES) == [
        ("frame", 1, 800, 700),
        ("other|thread", 1, 200, 200),
        ("draw", 1, 100, 100),
    ]
    assert answer["total"]["left_out"] == 1


def jobs():
    scene = Scene().define("app/sent", "int id; char to[8]; u8 raw[4]")
    scene.define("app/done", "long job; __data_loc char[] by")
    scene.add(100, 0, 10, "sent", id=-1, to="x").add(200, 0, 10, "sent", id=2, to="y")
    scene.add(450, 0, 10, "sent", id=2, to="z").add(500, 1, 20, "done", job=2, by="y")
    return scene.add(900, 1, 20, "done", job=-1, by="x").add(950, 1, 20, "done", job=7, by="w")


@pytest.mark.parametrize(
    "ends, rows, left_out",
    [
        ("sent.id app:done.job", [("-1", 800), ("2", 50)], 2),
        ("sent.to done.by", [("x", 800), ("y", 300)], 2),
        ("sent.common_cpu sent.common_cpu", [("0", 350)], 2),
    ],
)
def test_between(ends, rows, left_out):
    answer = ask("latency", jobs().write(), "--between", *ends.split())
    assert columns(answer["groups"], "name total_ns") == rows
    assert answer["total"]["left_out"] == left_out


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("", 2, "give one of wakeup|"),
        ("wakeups", 2, "did you mean 'wakeup'"),
        ("irq - -", 2, "only once"),
        ("irq --by pid", 2, "not task, comm or name"),
        ("irq --sort mean", 2, "not max, p99"),
        ("irq --baseline trace.dat --worst 1", 2, "no worst cases"),
        ("--between sent.id", 2, "two values"),
        ("--between sent done", 2, "not EVENT.field"),
        ("--between snet.id done.job", 2, "did you mean 'sent'"),
        ("--between sent.job done.job", 2, "its fields are id, to, raw"),
        ("--between sent.to done.job", 2, "a text and the other a number"),
        ("--between sent.raw done.job", 2, "is an array"),
        ("--between sent.id done.job --from 5", 1, "record -e sent -e done"),
        ("wakeup", 1, "record --preset sched"),
        ("irq", 1, "record --preset irq"),
        ("syscall", 1, "record --preset syscalls"),
        ("block", 1, "record --preset block"),
        ("function", 1, "record -p function_graph"),
        ("marker", 1, "trace_marker"),
    ],
)
def test_wrong_questions(line, status, message):
    jobs().write()
    result = ours("latency", *line.split(), status=status)
    assert message in result.stderr and not result.stdout


def calls_of(times):
    scene, now = Scene(), 1000
    for name, values in times.items():
        for value in values:
            scene.call(now, now + value, 0, A, name)
            now += value + 10
    return scene


def test_baseline():
    calls_of({"same": [50], "slower": [100, 200], "gone": [70]}).write("old.dat")
    calls_of({"same": [50], "slower": [150, 500, 100], "new": [9]}).write()
    answer = ask("latency", "function", "--baseline", "old.dat")
    names = "name count baseline_count p99_ns baseline_p99_ns p99_change_percent"
    assert columns(answer["groups"], names) == [
        ("slower", 3, 2, 500, 200, 150),
        ("gone", 0, 1, None, 70, None),
        ("new", 1, 0, 9, None, None),
        ("same", 1, 1, 50, 50, 0),
    ]
    assert columns([answer["total"]], "p50_ns baseline_p50_ns") == [(100, 70)]
    text = ours("latency", "function", "--baseline", "old.dat").stdout
    assert re.search(
        r"^slower +3 +2 +150 ns +100 ns +\+50.0% +500 ns +200 ns +\+150.0%", text, re.M
    )


def test_selection():
    scene = Scene().task(*A).task(*B).call(100, 200, 0, A, "f").call(300, 320, 1, B, "f")
    scene.call(400, 900, 0, A, "f", end_cpu=1)
    for flags, expected in {
        "--cpu 1": ([20, 500], 0),
        "--pid 10": ([100, 500], 0),
        "--comm b*": ([20], 0),
        "--from +50ns --to +500ns": ([20], 2),
        "--pid 99": ([], 0),
    }.items():
        assert durations(measure("function", scene, *flags.split())) == expected, flags


def test_percentiles_of_many_distinct_values_are_exact():
    """There are too many for one look, or for the buffer in which they wait."""
    rng = random.Random(7)
    times = {
        "wide": [int(2 ** rng.uniform(0, 34)) for _ in range(9000)],
        "narrow": [10**7 + rng.randrange(30000) for _ in range(12000)],
    }
    calls_of(times).write()
    for env in {}, {"TMPDIR": "/absent"}:
        answer = ask("latency", "function", "--sort", "p50", env=env)
        assert [row["name"] for row in answer["groups"]] == ["narrow", "wide"]
        everything = {**answer["total"], "name": None}
        for row in [everything, *answer["groups"]]:
            values = sorted(times.get(row["name"]) or sum(times.values(), []))
            ranks = [len(values) // 2, len(values) * 99 // 100, len(values)]
            assert columns([row], "p50_ns p99_ns max_ns") == [tuple(values[r - 1] for r in ranks)]
            buckets = answer["histograms"] if row["name"] else answer["histogram"]
            shown = [b for b in buckets if b.get("name") == row["name"] and b["count"]]
            powers = collections.Counter(1 << value.bit_length() for value in values)
            assert dict(columns(shown, "below_ns count")) == powers


def test_histograms_in_text():
    calls_of({"f": [5, 6, 20], "g": [0]}).write()
    assert (
        "Histogram of f\n"
        "   from  below  count\n"
        f"   4 ns   8 ns      2  {'#' * 30}\n"
        "   8 ns  16 ns      0\n"
        f"  16 ns  32 ns      1  {'#' * 15}\n"
    ) in ours("latency", "function", "--histograms").stdout
    assert ours("latency", "function", "--format", "csv", "-n", 1).stdout == (
        "name,pid,count,p50_ns,p99_ns,max_ns,total_ns,self_ns\nf,,3,6,20,20,31,31\n"
    )
