"""`summary` on traces whose every figure is known."""

import csv
import io

import pytest
import traces
from harness import ours
from scenes import DEAD, IDLE, PREEMPTED, Scene, ask, columns

A, B = (10, "alpha"), (20, "beta")
TASKS = "comm pid cpu_time_ns runs preempted longest_run_ns"


def two_cpus(**layout):
    scene = Scene(**layout).option(5, "Linux box 6.12.0 x86_64")
    scene.switch(1000, 0, IDLE, A).switch(3000, 0, A, B, PREEMPTED).switch(3500, 0, B, IDLE)
    scene.switch(3200, 1, IDLE, A).switch(4200, 1, A, IDLE).switch(5000, 1, IDLE, B)
    return scene.softirq(1100, 1600, 0, A).irq(1200, 1300, 0, A)


@pytest.mark.parametrize("layout", [{}, dict(big_endian=True), dict(long_size=4)], ids=str)
def test_every_figure(layout):
    answer = ask("summary", two_cpus(**layout).write())
    assert columns([answer["trace"]], "uname cpus clock start_ns duration_ns events lost") == [
        ("Linux box 6.12.0 x86_64", 2, "local", 1000, 4000, 10, 0)
    ]
    assert answer["trace"]["runs_left_out"] == 4
    assert columns(answer["tasks"], TASKS) == [
        ("alpha", 10, 3000, 2, 1, 2000),
        ("beta", 20, 500, 1, 0, 500),
    ]
    assert columns(answer["cpus"], "cpu busy_ns idle_ns unknown_ns irq_ns busy_percent events") == [
        (0, 2500, 0, 1500, 500, 62.5, 7),
        (1, 1000, 800, 2200, 0, 25, 3),
    ]
    assert columns(answer["events"], "event system count")[0] == ("sched_switch", "sched", 6)
    busy = [(row["start_ns"], row["busy_ns"]) for row in answer["timeline"]]
    runs = [(1000, 3000), (3000, 3500), (3200, 4200)]
    assert len(busy) == 40 and sum(row["events"] for row in answer["timeline"]) == 10
    for start, time in busy:
        assert time == sum(max(0, min(b, start + 101) - max(a, start)) for a, b in runs)


def test_text_fits_a_screen_and_follows_the_locale():
    scene = Scene()
    for n in range(100):
        task = (100 + n, f"task{n}")
        scene.switch(1000, n, IDLE, task).switch(2000 + n, n, task, IDLE)
    scene.write()
    plain = ours("summary").stdout
    assert plain.isascii() and len(plain.splitlines()) < 45
    assert max(map(len, plain.splitlines())) <= 100
    assert "task99  199   1.10 us" in plain and "and 92 more" in plain
    assert "█" in ours("summary", env={"LC_ALL": "C.UTF-8"}).stdout


def test_a_reused_pid_is_another_task_and_a_renamed_task_is_not():
    scene = Scene().switch(100, 0, IDLE, (7, "sh")).switch(200, 0, (7, "sh"), IDLE)
    scene.switch(300, 0, IDLE, (7, "sh")).switch(600, 0, (7, "ls"), IDLE, DEAD)
    scene.switch(700, 0, IDLE, (7, "cat")).switch(750, 0, (7, "cat"), IDLE)
    # This one's exit is not in the trace, but the birth of the next is, three times over.
    scene.add(800, 0, 1, "task_newtask", pid=7, comm="init")
    scene.add(801, 0, 1, "sched_process_fork", child_pid=7, child_comm="init")
    scene.wake(802, 0, (1, "init"), (7, "init"), 0, "sched_wakeup_new")
    scene.switch(900, 0, IDLE, (7, "init")).switch(920, 0, (7, "init"), IDLE)
    assert columns(ask("summary", scene.write())["tasks"], "comm pid cpu_time_ns") == [
        ("ls", 7, 400),
        ("cat", 7, 50),
        ("init", 7, 20),
    ]


def test_the_states_are_those_of_the_files_own_kernel():
    """Before Linux 4.14, 64 was a dead task and 16 a zombie; now 64 is a parked one."""
    fields = "char prev_comm[16]; int prev_pid; int prev_prio; long prev_state; "
    fields += "char next_comm[16]; int next_pid; int next_prio"
    old = '"%s", __print_flags(REC->prev_state, "|", { 1, "S"} , { 2, "D" }, { 64, "x" })'
    for scene, tasks in (Scene().define("sched/sched_switch", fields, old), 2), (Scene(), 1):
        scene.switch(100, 0, IDLE, A).switch(200, 0, A, IDLE, 64)
        scene.switch(300, 0, IDLE, A).switch(400, 0, A, IDLE)
        assert len(ask("summary", scene.write())["tasks"]) == tasks


def test_a_run_across_a_loss_or_a_missing_switch_is_left_out():
    scene = Scene().switch(100, 0, IDLE, A).switch(200, 0, A, B).lose(900, 0, 12)
    scene.switch(900, 0, B, A).switch(950, 0, A, B).switch(990, 0, (30, "gamma"), IDLE)
    scene.switch(100, 1, IDLE, (40, "delta")).switch(800, 1, (40, "delta"), IDLE)
    scene.lose(995, 1).switch(995, 1, IDLE, A).option(2, "CPU: 0\noverrun: 12\ndropped events: 5\n")
    answer = ask("summary", scene.write())
    assert columns(answer["tasks"], "comm cpu_time_ns") == [("delta", 700), ("alpha", 150)]
    assert columns([answer["trace"]], "lost losses uncounted_losses kernel_lost runs_left_out") == [
        (12, 2, 1, 17, 8)
    ]
    assert "more than 12 events, in 2 places; the kernel counted 17" in ours("summary").stdout


@pytest.mark.parametrize(
    "flags, tasks, events",
    [
        ("--from 0.000002 --to 0.0000034", [("alpha", 1200), ("beta", 400)], 2),
        ("--from +100ns --to +150ns", [("alpha", 50)], 1),
        ("--cpu 1", [("alpha", 1000)], 3),
        ("--pid 20", [("beta", 500)], 1),
        ("--comm al*", [("alpha", 3000)], 6),
        ("--from 9", [], 0),
    ],
)
def test_selection(flags, tasks, events):
    answer = ask("summary", two_cpus().write(), *flags.split())
    assert columns(answer["tasks"], "comm cpu_time_ns") == tasks
    assert answer["trace"]["events"] == events
    assert sum(row["busy_ns"] for row in answer["timeline"]) == sum(time for _, time in tasks)


def test_instances_that_repeat_events_count_once():
    scene = Scene().switch(100, 0, IDLE, A).switch(300, 0, A, IDLE).instance("copy")
    scene.switch(101, 0, IDLE, A).switch(302, 0, A, IDLE)
    scene.switch(100, 1, IDLE, B).switch(150, 1, B, IDLE).write()
    assert columns(ask("summary")["tasks"], "comm cpu_time_ns") == [("alpha", 200), ("beta", 50)]
    assert "-B chooses" in ours("summary").stderr
    assert columns(ask("summary")["events"], "instance count") == [("copy", 4), (None, 2)]
    assert ask("summary", "-B", "copy")["tasks"][0]["cpu_time_ns"] == 201
    assert len(ask("summary", "-B", "")["tasks"]) == 1
    assert "its buffers are '', 'copy'" in ours("summary", "-B", "cop", status=2).stderr


def test_an_instance_with_a_counter_clock_is_kept_apart():
    scene = two_cpus().instance("tsc", clock="x86-tsc")
    scene.switch(10**12, 0, IDLE, A).switch(10**12 + 7000, 0, A, IDLE).write()
    assert "use -B tsc" in ours("summary").stderr
    assert ask("summary")["trace"]["duration_ns"] == 4000
    answer = ask("summary", "-B", "tsc", "--to", 10**12 + 6000)
    assert columns(answer["tasks"], "comm cpu_time_ticks") == [("alpha", 6000)]
    assert sum(row["busy_ticks"] for row in answer["timeline"]) == 6000
    assert "7,000 ticks" in ours("summary", "-B", "tsc").stdout


def test_without_switches_it_counts_events_and_says_what_to_record():
    scene = Scene().task(*A).irq(100, 200, 0, A).irq(300, 350, 0, A).irq(400, 410, 0, IDLE)
    assert columns(ask("summary", scene.write())["tasks"], "comm events cpu_time_ns") == [
        ("alpha", 4, None),
        ("<idle>", 2, None),
    ]
    assert "trace-cmd record --preset sched" in ours("summary").stdout


def test_an_empty_trace():
    assert "Events    0 of 0 types" in ours("summary", Scene().cpus(2).write()).stdout
    assert ask("summary")["timeline"] == []


def test_names_stay_text():
    evil = (5, b"=1,\x1b[2J\n\xff".decode(errors="surrogateescape"))
    Scene().switch(100, 0, IDLE, evil).switch(200, 0, evil, IDLE).write()
    assert r"=1,\x1b[2J\x0a\xff" in ours("summary").stdout
    assert ask("summary")["tasks"][0]["comm"] == "=1,\x1b[2J\n\ufffd"
    (row,) = csv.DictReader(io.StringIO(ours("summary", "--format", "csv").stdout))
    assert row["comm"].startswith("'=1,\\x1b") and row["cpu_time_ns"] == "100"


def test_failures():
    path = two_cpus().write(**traces.FORMATS["v6"])
    assert "trace, cpus, tasks" in ours("summary", "--table", "task", status=2).stderr
    assert "not text, csv or json" in ours("summary", "--format", "xml", status=2).stderr
    assert "ends before it starts" in ours("summary", "--from", 2, "--to", 1, status=2).stderr
    assert "absent.dat" in ours("summary", "absent.dat", status=1).stderr
    with open("/dev/full", "w") as full:
        assert "No space left" in ours("summary", stdout=full, status=1).stderr
    path.write_bytes(path.read_bytes()[:-4090])
    assert ask("summary", status=3)["tasks"][0]["cpu_time_ns"] == 2000
