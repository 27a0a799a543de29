"""Traces whose spans are easy to get wrong: missing data, like requests, changes of identity."""

import pytest
from harness import fixture, ours
from scenes import DEAD, IDLE, IN_IRQ, PREEMPTED, Scene, ask, columns

A, B, C = (10, "alpha"), (20, "beta"), (30, "gamma")
CPUSTAT, NOTICE, INCOMPLETE = 2, 0x4000, 0x4001
US, MS, S = 10**3, 10**6, 10**9


def imported(case):
    ours("import", fixture(f"cases/{case}.txt"), "-o", "trace.dat")
    return "trace.dat"


def spans(path, names, where):
    sql = f"select {', '.join(names.split())} from spans where {where} order by ts, end_ts"
    return columns(ask("query", "-i", path, sql), names)


def worst(kind, path, names="name comm duration_ns"):
    answer = ask("latency", kind, path, "--worst", 20)
    return sorted(columns(answer["worst"], names)), answer["total"]["left_out"]


def test_an_overwritten_cpu_was_not_idle():
    path = imported("overwritten-buffer")
    assert worst("wakeup", path, "comm duration_ns") == ([("third", 150 * US)], 1)
    assert ask("summary", path)["trace"]["kernel_lost"] == 8995
    assert "8,995" in ours("summary", path).stdout


@pytest.mark.parametrize("dropped, expected", [(0, ([(5000,)], 0)), (7, ([], 1))])
def test_a_cpu_whose_buffer_filled_was_not_idle(dropped, expected):
    scene = Scene().option(CPUSTAT, f"CPU: 1\noverrun: 0\ndropped events: {dropped}\n")
    scene.switch(100, 1, IDLE, C).wake(1000, 0, B, A, 1).switch(6000, 0, B, A)
    assert worst("wakeup", scene.write(), "duration_ns") == expected


def move(scene, time, task, origin, destination):
    fields = dict(pid=task[0], comm=task[1], orig_cpu=origin, dest_cpu=destination)
    return scene.add(time, 0, B[0], "sched_migrate_task", **fields)


@pytest.mark.parametrize("moves", [[(0, 1)], [(1, 0)]], ids=["there", "back"])
@pytest.mark.parametrize("data", ["whole", "masked", "lost"])
def test_a_preempted_task_that_was_moved_to_a_cpu_without_data(moves, data):
    scene = Scene().cpus(2).switch(1000, 0, A, B, PREEMPTED)
    move(scene, 2000, A, *moves[0]).switch(9000, 0, B, A)
    if data != "masked":
        scene.irq(500, 600, 1, C).irq(9500, 9600, 1, C)
    if data == "lost":
        scene.lose(9500, 1)
    expected = ([(8000,)], 0) if data == "whole" else ([], 1)
    assert worst("preempt", scene.write(), "duration_ns") == expected


def test_a_task_that_is_woken_from_a_masked_cpu_has_run_there():
    scene = Scene().cpus(2).syscall(500, 9500, 0, A, 0).switch(1000, 0, A, B)
    scene.wake(8000, 0, B, A, 1, "sched_waking").wake(8100, 0, B, A, 0).switch(9000, 0, B, A)
    path = scene.write()
    assert spans(path, "kind duration", "pid = 10") == [("wakeup", 900)]
    assert worst("syscall", path) == ([], 1)


def test_like_requests_in_flight():
    assert worst("block", imported("block-in-flight")) == (
        [
            ("259:0 flush", "kworker/0:1H", 5 * MS),
            ("259:0 flush", "kworker/1:1H", 5 * MS),
            ("8:0 read", "fio-a", 10 * MS),
            ("8:0 read", "fio-b", 10 * MS),
            ("8:0 write", "dd", 1 * MS),
        ],
        0,
    )


class Disk(Scene):
    def __init__(self):
        super().__init__()
        self.define("block/block_rq_requeue", "u32 dev; u64 sector; u32 nr_sector; char rwbs[8]")
        self.task(*A).task(*B).task(*C)

    def note(self, time, event, rwbs="R", sector=64, count=8, task=IDLE, cpu=0):
        fields = dict(dev=8 << 20, sector=sector, nr_sector=count, rwbs=rwbs)
        return self.add(time, cpu, task[0], f"block_rq_{event}", **fields)

    def times(self):
        return worst("block", self.write(), "comm duration_ns")


def test_like_requests_keep_their_tasks_through_a_scheduler():
    disk = Disk().note(10, "insert", task=A).note(20, "insert", task=B)
    disk.note(30, "issue", task=C).note(40, "issue", task=C).note(50, "requeue", task=C)
    disk.note(60, "insert", task=C).note(70, "issue", task=C)
    disk.note(130, "complete").note(270, "complete")
    assert disk.times() == ([("alpha", 100), ("beta", 200)], 0)


def test_requests_for_one_sector_are_told_apart_by_size():
    disk = Disk().note(10, "issue", count=16, task=A).note(20, "issue", task=B)
    disk.note(50, "complete").note(110, "complete", count=16)
    assert disk.times() == ([("alpha", 100), ("beta", 30)], 0)


def test_flushes_of_two_queues_may_overtake():
    disk = Disk().note(10, "issue", "FF", 0, 0, A).note(20, "issue", "FF", 0, 0, B, cpu=1)
    disk.note(50, "complete", "FF", 0, 0, cpu=1).note(110, "complete", "FF", 0, 0)
    assert disk.times() == ([("alpha", 100), ("beta", 30)], 0)


def test_a_lost_completion_does_not_shift_the_later_ones():
    disk = Disk().note(10, "issue", task=A).lose(500, 1).irq(500, 510, 1, C)
    assert disk.note(1000, "issue", task=B).note(1030, "complete").times() == ([("beta", 30)], 1)


OPERATIONS = {
    "ZR": "zone reset",
    "ZRS": "zone reset",
    "ZRA": "zone reset all",
    "ZF": "zone finish",
    "ZO": "zone open",
    "ZC": "zone close",
    "ZAS": "zone append",
    "WZ": "write zeroes",
    "DE": "secure erase",
    "DS": "discard",
    "FWFSM": "write",
    "RAM": "read",
    "FF": "flush",
    "NF": "other",
}


def test_the_names_of_operations():
    disk = Disk()
    for i, rwbs in enumerate(OPERATIONS):
        disk.note(100 * i + 1, "issue", rwbs).note(100 * i + 50, "complete", rwbs)
    names = [name for (name,) in spans(disk.write(), "name", "kind = 'block'")]
    assert names == [f"8:0 {name}" for name in OPERATIONS.values()]


def test_zones_are_told_apart_and_an_append_ends_where_it_was_written():
    disk = Disk().note(10, "issue", "ZR", 0, 0, A).note(20, "issue", "ZR", 4096, 0, B)
    disk.note(50, "complete", "ZR", 4096, 0).note(110, "complete", "ZR", 0, 0)
    disk.note(200, "issue", "ZA", 0, task=A).note(210, "issue", "ZA", 4096, task=B)
    disk.note(250, "complete", "ZA", 4104).note(500, "complete", "ZA", 24)
    assert disk.times() == ([("alpha", 100), ("alpha", 300), ("beta", 30), ("beta", 40)], 0)


def test_exec_from_a_thread():
    path = imported("exec-from-thread")
    assert columns(ask("summary", path)["tasks"], "comm pid cpu_time_ns") == [
        ("worker", 100, S - 210 * US),
        ("app", 100, 200 * US),
        ("app", 101, 150 * US),
    ]
    assert worst("syscall", path, "comm pid duration_ns") == ([("worker", 100, 400 * US)], 0)
    profile = ours("report", "--profile", path).stdout
    assert "sys_enter:59 (1) Total: 400000 " in profile


def test_a_leader_dies_under_the_pid_of_the_thread_that_execs():
    thread = (11, "alpha")
    scene = Scene().switch(100, 0, IDLE, thread).switch(100, 1, IDLE, A)
    scene.syscall(200, 900, 0, thread, 59).switch(500, 1, thread, IDLE, DEAD)
    scene.events = [(*e[:2], 10, *e[3:]) if e[3] == "sys_exit" else e for e in scene.events]
    scene.add(700, 0, 10, "sched_process_exec", filename="/bin/new", pid=10, old_pid=11)
    path = scene.switch(2000, 0, (10, "new"), IDLE).write()
    assert spans(path, "kind comm pid duration", "pid > 0") == [
        ("run", "alpha", 10, 400),
        ("run", "new", 10, 1900),
        ("syscall", "new", 10, 700),
    ]


def test_a_thread_that_names_another_keeps_its_own_name():
    path = imported("rename-without-pid")
    assert spans(path, "pid comm", "kind = 'syscall'") == [(100, "server")] * 2


def test_a_rename_without_a_pid_goes_to_the_task_that_was_saved_so():
    scene = Scene().define("task/task_rename", "char oldcomm[16]; char newcomm[16]")
    scene.task(*A).task(11, "pool").task(12, "itself")
    for time, pid in (100, 12), (200, 11):
        scene.add(time, 0, 10, "task_newtask", pid=pid, comm="alpha")
    scene.add(300, 0, 10, "task_rename", oldcomm="alpha", newcomm="pool")
    scene.add(400, 0, 12, "task_rename", oldcomm="alpha", newcomm="itself")
    for pid in 10, 11, 12:
        scene.syscall(100 * pid, 100 * pid + 50, 0, (pid,), 0)
    assert spans(scene.write(), "comm", "kind = 'syscall'") == [("alpha",), ("pool",), ("itself",)]


def test_a_call_starts_at_its_entry_under_nosleep_time():
    rows = spans(imported("graph-nosleep-time"), "name ts end_ts duration", "kind = 'function'")
    assert rows == [
        ("do_nanosleep", 10 * S, 11 * S + 9 * US, 9 * US),
        ("hrtimer_start", 10 * S + US, 10 * S + 2 * US, US),
        ("schedule", 10 * S + 3 * US, 11 * S + 6 * US, 3 * US),
        ("dequeue_task", 10 * S + 4 * US, 10 * S + 5 * US, US),
        ("hrtimer_cancel", 11 * S + 7 * US, 11 * S + 8 * US, US),
    ]


def with_stacks(order):
    scene = Scene().task(*A).switch(100, 0, A, B).switch(1100, 0, B, A)
    scene.add(2000, 0, 10, "cpu_idle", state=1)
    for start in 101, 2001:
        for time, half in enumerate(order, start):
            if half == "k":
                scene.stack(time, 0, 10, "inner", "outer")
            elif half == "u":
                scene.add(time, 0, 10, "user_stack", caller=[0x4010, 0x4020])
            elif start > 2000:
                scene.add(time, 0, 10, "cpu_frequency", common_flags=IN_IRQ)
    return scene.write()


@pytest.mark.parametrize("order", ["ku", "uk", "uik", "kiu"])
def test_an_event_has_one_stack_whatever_the_order(order):
    path = with_stacks(order)
    whole = "alpha;0x4020;0x4010;outer;inner"
    assert ours("flamegraph", "--folded", path).stdout == f"{whole} 2\n"
    assert ours("flamegraph", "--folded", "--off-cpu", path).stdout == f"{whole} 1000\n"
    for command in ["hist"], ["report", "--profile"]:
        text = ours(*command, "-i", path).stdout
        words = [word for word in text.split() if word in whole.split(";")[1:]]
        assert words == ["inner", "outer", "0x4010", "0x4020"] * 2
        assert "user_stack" not in text


def test_a_stack_of_a_thousand_frames_is_whole():
    scene = Scene(page_size=16384).task(*A).add(100, 0, 10, "cpu_idle")
    path = scene.stack(101, 0, 10, *(f"f{i}x" for i in range(1000))).write()
    assert ours("flamegraph", "--folded", path).stdout.count(";") == 1000
    for command in ["hist"], ["report", "--profile"]:
        assert "f999x" in ours(*command, "-i", path).stdout
    (row,) = ask("query", "-i", path, "select stack from cpu_idle")
    assert len(row["stack"].split()) == 1000


def test_the_limit_of_nesting_is_named():
    scene = Scene()
    for depth in range(1100):
        scene.call(1 + depth, 9000 - depth, 0, A, "deep", depth)
        scene.marker(1 + depth, 1, 20, "B|20|deep")
    path = scene.write()
    for kind, limit in ("function", "1,024 nested calls"), ("marker", "1,024 nested markers"):
        assert f"past the limit of {limit}" in ours("latency", kind, path).stdout
        assert limit in ours("latency", kind, path, "--format", "csv").stderr
    assert "1,024 nested calls" in ours("flamegraph", "--folded", path).stderr


@pytest.mark.parametrize("entries", ['{ 0, "HI" }, { 1, "OWN" }', '{ HI_S, "HI" }, { O_S, "OWN" }'])
def test_softirqs_have_the_names_of_the_files_own_kernel(entries):
    scene = Scene()
    for event in "entry", "exit":
        printed = f'"%s", __print_symbolic(REC->vec, {entries})'
        scene.define(f"irq/softirq_{event}", "unsigned int vec", printed)
    path = scene.softirq(100, 200, 0, A, 1).softirq(300, 400, 0, A, 5).write()
    assert spans(path, "name", "kind = 'softirq'") == [("OWN",), ("IRQ_POLL",)]
    profile = ours("report", "--profile", path).stdout
    assert "softirq_entry:OWN " in profile and "softirq_entry:IRQ_POLL " in profile


def test_an_argument_called_nr_is_not_the_number_of_the_call():
    scene = Scene().define("syscalls/sys_enter_io_submit", "unsigned long nr")
    scene.define("syscalls/sys_exit_io_submit", "long ret")
    scene.add(100, 0, 10, "sys_enter_io_submit", nr=3).add(200, 0, 10, "sys_exit_io_submit")
    assert spans(scene.write(), "name number", "kind = 'syscall'")[0][1] != 3


def test_summary_shows_what_befell_the_recording():
    scene = Scene().option(NOTICE, "tracing stopped").option(INCOMPLETE, "CPU 1 is \x1b[1mcut")
    path = scene.option(NOTICE, "again").switch(100, 0, A, B).write()
    assert columns(ask("summary", path, status=3)["notices"], "kind text") == [
        ("notice", "tracing stopped"),
        ("incomplete", "CPU 1 is \x1b[1mcut"),
        ("notice", "again"),
    ]
    text = ours("summary", path, status=3).stdout
    assert "\nNotice    tracing stopped\nMissing   CPU 1 is " in text and "\x1b" not in text
    assert ask("summary", Scene().switch(100, 0, A, B).write())["notices"] == []
