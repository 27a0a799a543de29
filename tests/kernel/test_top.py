"""`top` and the selectors of `stream`, on a running kernel."""

import json
import re

import ftrace
import harness
import pytest
from ftrace import succeeded
from harness import debian, ours
from scenes import ask

START = r"""
    few_symbols; settings -q >before
    export LC_ALL=C.UTF-8 SHELL=/bin/sh
    taskset -p 1 $$ >/dev/null
    taskset 2 sh -c 'echo -n hog >/proc/self/comm; while :; do :; done' & hog=$!
    echo $hog >hog.pid; renice -n -20 -p $hog

    echo 'stty -g >stty.before; echo earlier; trace-cmd top --every 500ms
        echo $? >top.status; stty -g >stty.after; echo ended; read line' >session
    screen() { await "tmux capture-pane -p >$1.screen; grep -q '$2' $1.screen"; }
    ended() {
        screen last ended
        tmux display -p '#{alternate_on} #{cursor_flag}' >modes; tmux kill-server
    }
    tmux -f /dev/null new-session -d -x 80 -y 24 sh session
    screen first ' hog$'; ls $T/instances >instances
"""
KEYS = r"""
    tmux resize-window -x 100 -y 40
    await 'tmux capture-pane -p >resized.screen; tail -n 1 resized.screen | grep -q quit'
    tmux send-keys s; screen saved aved
    tmux send-keys q; ended

    kill $hog; threads 3 >threads.out & echo $! >threads.pid; await 'grep -q ready threads.out'
    run json trace-cmd top --format json --every 300ms --count 3
    settings -q >after
"""
SIGNALS = r"""
    kill -TERM $(pidof trace-cmd); ended

    echo -1 >/proc/sys/kernel/sched_rt_runtime_us; chrt -f -p 50 $hog
    trace-cmd top --no-irqs --no-syscalls --format json --every 200ms >alone.out & top=$!
    await '[ $(wc -l <alone.out) -ge 2 ]'
    kill $hog; kill -INT $top; finish alone $top
    echo 950000 >/proc/sys/kernel/sched_rt_runtime_us
    (set +e; trace-cmd top --every 100ms 2>head.err; echo $? >head.status) | head -n 4 >head.out
    settings -q >after
"""
PROGRAMS = ["tmux", "/lib/x86_64-linux-gnu/libncursesw.so.6", "/lib/terminfo"]
PROGRAMS += ["/usr/lib/locale/C.utf8"]
top = pytest.mark.guest(START + KEYS, programs=PROGRAMS)
signals = pytest.mark.guest(START + SIGNALS, programs=[*PROGRAMS, "chrt"])


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@top
@pytest.mark.parametrize("name, height", [("first", 24), ("resized", 40)])
def test_the_screen_shows_the_hog_first(guest, name, height):
    lines = guest.text(f"{name}.screen").splitlines()
    first = lines[4].split()
    assert (first[0], first[-1]) == (guest.text("hog.pid").strip(), "hog")
    assert len(lines) == height and "q quit" in lines[-1]


@pytest.mark.parametrize(
    "way", [pytest.param("q", marks=top), pytest.param("SIGTERM", marks=[signals, harness.slow])]
)
def test_the_terminal_and_the_kernel_are_restored(guest, way):
    assert re.fullmatch(r"trace-cmd-\d+\n", guest.text("instances"))
    assert guest.text("top.status") == "0\n" and guest.text("modes") == "0 1\n"
    assert guest.text("last.screen").startswith("earlier\n")
    assert guest.text("stty.before") == guest.text("stty.after")
    assert guest.text("before") == guest.text("after")


@top
def test_a_key_saves_the_last_seconds(guest):
    path = guest.path("trace.dat.1")
    for name in "saved", "last":
        assert "Saved trace.dat.1: " in guest.text(f"{name}.screen")
    assert ask("top", "--every", "1m", "-i", path)["tasks"][0]["comm"] == "hog"
    assert {"sched_switch", "sys_enter", "softirq_entry"} <= ftrace.names(path)
    assert "sched_switch" in debian("report", path).stdout


@top
def test_json_has_tasks_processes_interrupts_and_system_calls(guest):
    found = objects(succeeded(guest, "json"))
    assert [one["interval"]["duration_ns"] for one in found] == [300_000_000] * 3
    assert all(one["interval"]["cpu_percent"] <= 100 for one in found)
    pid, last = int(guest.text("threads.pid")), found[-1]
    threads = [task for task in last["tasks"] if task["tgid"] == pid]
    (process,) = (row for row in last["processes"] if row["pid"] == pid)
    assert process["comm"] == "threads" and process["threads"] == len(threads) >= 3
    assert process["syscalls"] == sum(task["syscalls"] for task in threads) > 0
    assert process["worst_wakeup_ns"] > 0
    assert "local_timer" in {row["name"] for row in last["interrupts"]}
    assert "clock_nanosleep" in {row["name"] for row in last["syscalls"]}


@harness.slow
@signals
def test_a_task_that_causes_no_event_still_shows(guest):
    assert guest.text("alone.status") == "0\n"
    for one in objects(guest.text("alone.out"))[:2]:
        (hog,) = (task for task in one["tasks"] if task["comm"] == "hog")
        assert hog["cpu_percent"] > 50 and hog["irqs"] is None and hog["syscalls"] is None


@harness.slow
@signals
def test_it_ends_quietly_with_its_reader(guest):
    assert "% of 2 CPUs" in succeeded(guest, "head") and guest.text("head.err") == ""


STREAM = r"""
    few_symbols
    marks='-e sched_process_exec markers 20'
    run json trace-cmd stream --format json $marks
    run cpu trace-cmd stream --cpu 1 $marks
    run filter trace-cmd stream --filter 'print: buf ~ "*mark 0 1[0-9]*"' $marks
    run comm trace-cmd stream --comm markers -e sched_process_exec sh -c '/busybox/true; markers 2'
    run record trace-cmd record $marks
"""
stream = pytest.mark.guest(STREAM)


@stream
def test_stream_prints_the_rows_of_a_json_export(guest):
    def steady(rows):
        """Without what differs from one run to the next."""
        for row in rows:
            fields = {key: value for key, value in row["fields"].items() if "pid" not in key}
            yield json.dumps(
                [list(row), row["comm"], row["event"], row["tgid"] - row["pid"], fields]
            )

    ours("export", "-i", guest.path("trace.dat"), "-o", "rows.json")
    with open("rows.json") as file:
        exported = sorted(steady(objects(file.read())))
    assert len(exported) == 41 and sorted(steady(objects(succeeded(guest, "json")))) == exported


@stream
def test_stream_selects(guest):
    assert ftrace.markers(succeeded(guest, "cpu")) == {1: list(range(20))}
    assert ftrace.markers(succeeded(guest, "filter")) == {0: list(range(10, 20))}
    events = ftrace.parse(succeeded(guest, "comm"))
    assert {event.task for event in events} == {"markers"} and len(events) == 5
