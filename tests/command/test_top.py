"""`top` replaying traces whose every figure is known, in print and on a terminal."""

import json
import os
import random
import signal
from collections import Counter
from pathlib import Path

import harness
import pytest
from harness import ours
from peers import until
from scenes import DEAD, IDLE, PREEMPTED, Scene, ask, columns

MS = 10**6
A, B, C = (10, "alpha"), (20, "beta"), (30, "gamma")
FIGURES = "comm cpu_time_ns wait_ns worst_wakeup_ns switches"


def intervals(scene, *flags):
    text = ours("top", "--every", "10ms", "--format", "json", *flags, scene.write()).stdout
    return [json.loads(line) for line in text.splitlines()]


def in_ms(rows, names=FIGURES):
    def scale(name, value):
        return value / MS if name.endswith("_ns") and value else value

    return [tuple(scale(name, row[name]) for name in names.split()) for row in rows]


def hog_and_victim():
    """Alpha has CPU 0 from 100 ms to 135 ms, and beta waits for it from 104 ms on."""
    scene = Scene().switch(100 * MS, 0, IDLE, A).wake(104 * MS, 0, A, B, 0)
    scene.switch(135 * MS, 0, A, B, PREEMPTED).switch(137 * MS, 0, B, A)
    scene.switch(102 * MS, 1, IDLE, C).switch(103 * MS, 1, C, IDLE)
    scene.syscall(102 * MS + 1, 102 * MS + 9, 1, C, 0, -2)
    scene.syscall(102 * MS + 10, 102 * MS + 12, 1, C, 0).irq(101 * MS, 102 * MS, 0, A)
    return scene.softirq(105 * MS, 107 * MS, 1, IDLE).option(5, "Linux box 6.12.0 x86_64")


def test_runs_and_waits_count_in_each_interval_that_they_touch():
    found = intervals(hog_and_victim())
    assert [in_ms(one["tasks"]) for one in found] == [
        [("alpha", 10, 0, 0, 0), ("gamma", 1, 0, 0, 1), ("beta", 0, 6, 6, 0)],
        [("alpha", 10, 0, 0, 0), ("beta", 0, 10, 16, 0)],
        [("alpha", 10, 0, 0, 0), ("beta", 0, 10, 26, 0)],
        [("alpha", 5, 2, 0, 1), ("beta", 2, 5, 31, 1)],
    ]
    totals = in_ms([one["interval"] for one in found], "start_ns duration_ns cpu_percent events")
    assert totals == [(100, 10, 55, 12), (110, 10, 50, 0), (120, 10, 50, 0), (130, 7, 50, 2)]


def test_interrupts_and_system_calls():
    first = intervals(hog_and_victim())[0]
    names = "irqs irq_time_ns syscalls"
    assert in_ms(first["tasks"], names) == [(1, 1, 0), (0, 0, 2), (0, 0, 0)]
    assert in_ms([first["interval"]], names) == [(2, 3, 2)]
    assert in_ms(first["interrupts"], "name kind count time_ns") == [
        ("NET_RX", "softirq", 1, 2),
        ("eth0", "irq", 1, 1),
    ]
    assert columns(first["syscalls"], "name count errors time_ns longest_ns") == [
        ("read", 2, 1, 10, 8)
    ]


def test_a_task_that_never_switches_is_known_by_its_other_events():
    scene = Scene().task(*A).switch(100 * MS, 1, IDLE, B).switch(121 * MS, 1, B, IDLE)
    found = intervals(scene.irq(103 * MS, 104 * MS, 0, A), "--pid", "10")
    assert [in_ms(one["tasks"], "comm cpu_percent") for one in found] == [[("alpha", 100)]] * 3
    assert found[0]["interval"]["syscalls"] is None


def test_a_wakeup_during_a_preemption_is_one_wait():
    scene = Scene().switch(100 * MS, 0, IDLE, A).switch(101 * MS, 0, A, B, PREEMPTED)
    scene.wake(103 * MS, 0, B, A, 0).switch(115 * MS, 0, B, A)
    waits = [in_ms(one["tasks"], "wait_ns") for one in intervals(scene, "--comm", "alpha")]
    assert waits == [[(9,)], [(5,)]]


def test_losses_are_shown_and_what_they_hide_is_left_out():
    scene = Scene().switch(100 * MS, 0, IDLE, A).switch(102 * MS, 0, A, B, PREEMPTED)
    scene.lose(115 * MS, 0, 77).switch(115 * MS, 0, IDLE, C).switch(130 * MS, 0, C, IDLE)
    found = intervals(scene)
    assert [(one["interval"]["lost"], one["interval"]["losses"]) for one in found] == [
        (0, 0),
        (77, 1),
        (0, 0),
    ]
    assert [in_ms(one["tasks"], "comm cpu_time_ns wait_ns") for one in found] == [
        [("alpha", 2, 0), ("beta", 0, 0)],
        [("gamma", 5, 0)],
        [("gamma", 10, 0)],
    ]
    lines = ours("top", "--every", "10ms", "trace.dat").stdout
    assert lines.count("no events lost") == 2 and "77 EVENTS LOST" in lines


def test_threads_add_up_to_processes_and_a_reused_pid_is_another_task():
    worker, again = (11, "worker"), (11, "again")
    scene = Scene().switch(100 * MS, 0, IDLE, A).switch(103 * MS, 0, A, worker)
    scene.add(101 * MS, 0, 10, "task_newtask", pid=11, comm="alpha", clone_flags=0x10000)
    scene.switch(105 * MS, 0, worker, again, DEAD).switch(106 * MS, 0, again, IDLE)
    (only,) = intervals(scene)
    assert in_ms(only["tasks"], "comm tgid cpu_time_ns") == [
        ("alpha", 10, 3),
        ("worker", 10, 2),
        ("again", 10, 1),
    ]
    assert in_ms(only["processes"], "comm pid threads cpu_time_ns") == [("alpha", 10, 3, 6)]


@pytest.mark.parametrize("seed", range(3))
def test_the_intervals_add_up_to_the_whole(seed):
    draw, scene, now = random.Random(seed), Scene(), 100 * MS
    running, since, ran, waited = IDLE, {}, Counter(), Counter()
    for _ in range(3000):
        following = draw.choice([task for task in (A, B, C) if task != running])
        scene.switch(now, 0, running, following, PREEMPTED)
        waited[following[1]] += now - since.pop(following, now)
        since[running], running = now, following
        step = draw.choice([1, MS // 10, draw.randrange(1, MS), 10 * MS])
        ran[running[1]], now = ran[running[1]] + step, now + step
    scene.switch(now, 0, running, IDLE)
    waited.update({task[1]: now - start for task, start in since.items() if task != IDLE})
    rows = [row for one in intervals(scene) for row in one["tasks"]]
    whole = ask("query", "select comm, cpu_time as cpu_time_ns, wait as wait_ns from top_tasks")
    for name, expected in ("cpu_time_ns", ran), ("wait_ns", waited):
        for found in rows, whole:
            assert {n: sum(r[name] for r in found if r["comm"] == n) for n in ran} == expected


def test_choices():
    scene = hog_and_victim()
    (one,) = intervals(scene, "--count", "1", "--sort", "wakeup", "-n", "1", "--table", "tasks")
    assert list(one) == ["interval", "tasks"] and columns(one["tasks"], "pid") == [(20,)]
    assert in_ms(intervals(scene, "--cpu", "1")[0]["tasks"], "comm") == [("gamma",)]
    cut = intervals(scene, "--from", "+12ms", "--to", "+25ms", "--pid", "20")
    assert [in_ms(one["tasks"], "wait_ns worst_wakeup_ns") for one in cut] == [
        [(10, 18)],
        [(3, 21)],
    ]


def test_a_long_silence_is_one_interval():
    scene = Scene().switch(100 * MS, 0, IDLE, A).switch(100 * MS + 10**16, 0, A, IDLE)
    lengths = [one["tasks"][0]["cpu_time_ns"] for one in intervals(scene)]
    assert lengths == [10 * MS, 10**16 - 20 * MS, 10 * MS]


@pytest.mark.parametrize(
    "flags, status, message",
    [
        ("-i trace.dat", 1, "has no sched_switch events"),
        ("-i trace.dat --no-irqs", 2, "they are for tracing"),
        ("-i trace.dat --sort size", 2, "is not cpu, wait"),
        ("-i trace.dat --every 1ms", 2, "the least is 10ms"),
        ("--from 1", 2, "need -i FILE"),
        ("-o saved.dat", 2, "on a terminal"),
        ("--no-syscalls --table syscalls", 2, "not traced"),
    ],
)
def test_refusals(flags, status, message):
    Scene().irq(1, 2, 0, A).write()
    assert message in ours("top", *flags.split(), status=status).stderr


class Terminal:
    """A tmux of its own, whose shell runs `top` and then says how that left the terminal."""

    def __init__(self, *flags):
        script = """stty -g >before; echo earlier; sh -c 'echo $$ >pid; exec "$@"' sh "$@"
            status=$?; stty -g >after; echo "status $status"; read line"""
        command = ["sh", "-c", f"ulimit -c 0; {script}", "sh", harness.program(), "top", *flags]
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", *command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *words):
        env = {"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        return harness.run("tmux", "-S", "tmux", "-f", "/dev/null", *words, env=env).stdout

    def shows(self, text, *keys):
        if keys:
            self.tmux("send-keys", *keys)
        until(lambda: text in self.tmux("capture-pane", "-p"), 20)
        return self.tmux("capture-pane", "-p").splitlines()

    def assert_restored(self, status):
        assert self.shows(f"status {status}")[0] == "earlier"
        modes = self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}")
        assert modes == "0 1 0\n" and Path("before").read_text() == Path("after").read_text()


def test_keys_and_resizing():
    scene = hog_and_victim()
    for n in range(40):
        name = "\x1b]0;owned\x07" if n == 39 else f"tâche{n}"
        scene.switch(100 * MS, 2 + n, IDLE, (100 + n, name))
        scene.switch(100 * MS + 40 - n, 2 + n, (100 + n, name), IDLE)
    with Terminal("--every", "1m", scene.write()) as terminal:
        lines = terminal.shows("*CPU%")
        assert lines[4].split() == "10 94.6 2.00 ms 0 ns 1 1 0 alpha".split()
        assert lines[22].endswith("tâche15")
        assert terminal.shows("*WAIT", "w")[4].endswith("beta")
        assert terminal.shows("PROCESS", "c", "p")[4].endswith("alpha")
        assert terminal.shows("INTERRUPT", "Tab")[4].endswith("NET_RX")
        terminal.shows("sort by WAKEUP", "h")
        assert terminal.shows("owned", "q", "t", "NPage", "NPage")[22].endswith(r"\x1b]0;owned\x07")
        for width, height in (10, 2), (100, 50):
            terminal.tmux("resize-window", "-x", str(width), "-y", str(height))
        until(lambda: terminal.shows("q quit")[49].startswith("h help"), 20)
        terminal.shows("End of the trace", "n")
        terminal.tmux("send-keys", "q")
        terminal.assert_restored(0)
    assert "\x1b" not in ours("top", "-n", "0", "trace.dat").stdout


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1", "ABRT"])
def test_a_signal_restores_the_terminal(name):
    number = signal.Signals[f"SIG{name}"]
    with Terminal(hog_and_victim().write()) as terminal:
        terminal.shows("alpha")
        os.kill(int(Path("pid").read_text()), number)
        terminal.assert_restored(128 + number)
