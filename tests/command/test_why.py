"""Critical paths."""

import os
import shlex
import struct

import pytest
from harness import corpus, corpus_names, ours
from scenes import BLOCKED, IDLE, IN_IRQ, PREEMPTED, Scene, ask, columns, with_rare_events

A, B, HOG = (10, "alpha"), (20, "beta"), (30, "hog")
THOROUGH = "TRACE_CMD_THOROUGH" in os.environ
SHAPE = "start_ns end_ns depth comm state blocker"


def path(*flags):
    return columns(ask("why", *flags)["segments"], SHAPE)


def between(start, end, pid=10):
    return "--pid", str(pid), "--from", f"{start}ns", "--to", f"{end}ns"


def behind_a_disk():
    s = with_rare_events().switch(100, 0, IDLE, A).switch(100, 1, IDLE, B)
    s.add(900, 0, 10, "contention_begin", lock_addr=0x1000, flags=32)
    s.switch(1000, 0, A, IDLE, BLOCKED).stack(1001, 0, 10, "schedule", "table_insert")
    s.irq(1200, 1300, 1, B).switch(2000, 1, B, HOG, BLOCKED).stack(2001, 1, 20, "vfs_fsync")
    request = dict(dev=8 << 20, sector=64, nr_sector=8, rwbs="WS")
    s.add(2500, 1, 30, "block_rq_issue", **request).irq(5900, 6100, 1, HOG, 24, "ahci")
    s.add(5950, 1, 30, "block_rq_complete", **request).wake(6000, 1, HOG, B, 1, flags=IN_IRQ)
    s.switch(7000, 1, HOG, B, PREEMPTED).wake(7900, 1, B, A, 0, "sched_waking")
    s.wake(8000, 0, IDLE, A, 0, flags=IN_IRQ).switch(8500, 0, IDLE, A)
    s.add(8600, 0, 10, "contention_end", lock_addr=0x1000)
    return s.switch(9000, 0, A, IDLE).switch(9500, 1, B, IDLE)


def test_the_worst_stall_is_followed_to_the_disk():
    behind_a_disk().write()
    assert path() == [
        (900, 1000, 0, "alpha", "running", None),
        (1000, 1200, 1, "beta", "running", None),
        (1200, 1300, 1, "beta", "interrupted", "irq 19 eth0"),
        (1300, 2000, 1, "beta", "running", None),
        (2000, 2500, 1, "beta", "blocked", "disk queue 8:0 write"),
        (2500, 6000, 1, "beta", "blocked", "disk 8:0 write"),
        (6000, 6100, 1, "beta", "runnable", "irq 24 ahci"),
        (6100, 7000, 1, "beta", "runnable", "hog-30"),
        (7000, 7900, 1, "beta", "running", None),
        (7900, 8000, 0, "alpha", "blocked", "wakeup"),
        (8000, 8500, 0, "alpha", "runnable", "<idle>"),
        (8500, 8600, 0, "alpha", "running", None),
    ]
    answer = ask("why")
    assert columns(answer["waits"], "start_ns end_ns lock blocker_pid stack") == [
        (1000, 7900, "mutex 0x1000", 20, "schedule < table_insert")
    ]
    assert columns(answer["causes"][:2], "duration_ns segments stack") == [
        (3500, 1, "vfs_fsync"),
        (1800, 3, None),
    ]
    assert path("--worst", "lock") == path()
    assert path("--worst", "sleep:2") == path("--comm", "beta") == path(*between(2000, 7000, 20))
    sql = "SELECT sum(duration) t FROM why_segments('task=10', 'from=1500ns', 'to=3us')"
    assert ask("query", sql) == [{"t": 1500}]


def test_latency_shows_the_head_and_the_command():
    behind_a_disk().write("a b.dat")
    text = ours("latency", "lock", "a b.dat").stdout
    assert "beta-20 blocked (D) on disk 8:0 write" in text and "at vfs_fsync" in text
    command = shlex.split(text.split("All of it: trace-cmd ")[1])
    assert ask(*command)["segments"] == ask("why", "a b.dat")["segments"]
    head = ask("latency", "lock", "a b.dat")["paths"]
    assert sum(row["duration_ns"] for row in head if row["lock"] is None) == 7700


def test_a_timer_through_a_work_queue():
    s = with_rare_events().define("timer/hrtimer_expire_entry", "void *hrtimer; void *function")
    s.switch(100, 0, IDLE, A).switch(200, 0, A, HOG).switch(300, 0, HOG, IDLE)
    s.add(990, 0, 0, "hrtimer_expire_entry", function="@hrtimer_wakeup")
    s.wake(1000, 0, IDLE, HOG, 0, flags=IN_IRQ).switch(1000, 0, IDLE, HOG)
    s.wake(1100, 0, HOG, B, 0).switch(1100, 0, HOG, B)
    s.add(1100, 0, 20, "workqueue_execute_start", work=8, function="@flush_it")
    s.wake(1500, 0, B, A, 0).add(1500, 0, 20, "workqueue_execute_end", work=8)
    s.switch(1500, 0, B, A).write()
    assert columns(ask("why", "--pid", "10")["segments"], SHAPE + " work") == [
        (200, 300, 2, "hog", "running", None, None),
        (300, 1000, 2, "hog", "blocked", "timer hrtimer_wakeup", None),
        (1000, 1100, 2, "hog", "running", None, None),
        (1100, 1500, 1, "beta", "running", None, "flush_it"),
    ]
    assert "--pid or --comm" in ours("why", status=1).stderr


def test_what_is_missing_is_unknown():
    behind_a_disk().lose(5900, 1).write()
    lost = [row for row in ask("why")["segments"] if row["state"] == "unknown"]
    assert columns(lost, "start_ns end_ns record") == [
        (2000, 5900, "trace-cmd record --preset why -b 65536")
    ]
    scene = Scene().switch(100, 0, IDLE, A).switch(200, 0, A, IDLE, BLOCKED)
    scene.stack(201, 0, 10, "hang").switch(900, 0, IDLE, B).write()
    assert path(*between(0, 5000))[1:] == [(200, 900, 0, "alpha", "blocked", "unknown")]
    text = ours("why", *between(0, 5000)).stdout
    assert "at hang" in text and "trace-cmd record --preset why" in text
    Scene().irq(1, 2, 0, A).write()
    assert "--preset why" in ours("why", status=1).stderr
    ours("why", "--worst", "irq", status=2)


def host_and_guest():
    """Task 300 of the host runs the guest's CPU 0, whose clock is 10,000 ns behind."""
    host = Scene().option(13, b"vm\0" + struct.pack("<QIII", 77, 1, 0, 300))
    guest = Scene().option(11, struct.pack("<Q", 77))
    return host, guest.option(12, struct.pack("<QIIIQqQ", 5, 0, 1, 1, 0, 10000, 1))


def test_a_late_interrupt_is_put_down_to_the_host():
    vcpu, (host, guest) = (300, "CPU 0/KVM"), host_and_guest()
    host.switch(10000, 2, IDLE, vcpu).switch(12500, 2, vcpu, IDLE, BLOCKED)
    host.wake(13000, 2, IDLE, vcpu, 2, flags=IN_IRQ).switch(14000, 2, IDLE, HOG)
    host.switch(17000, 2, HOG, vcpu).switch(30000, 2, vcpu, IDLE).write("host.dat")
    guest.switch(1000, 0, IDLE, A).switch(2000, 0, A, IDLE, BLOCKED)
    guest.wake(7500, 0, IDLE, A, 0, flags=IN_IRQ).switch(8000, 0, IDLE, A).write("guest.dat")
    flags = *between(12000, 17500), "guest.dat", "host.dat"
    assert columns(ask("why", *flags)["segments"], "start_ns end_ns state host_comm")[:3] == [
        (12000, 14000, "blocked", None),
        (14000, 17000, "blocked", "hog"),
        (17000, 17500, "blocked", None),
    ]
    assert "on irq; the vCPU was runnable on the host, behind hog" in ours("why", *flags).stdout


def test_a_guest_is_told_what_its_host_ran():
    vcpu, (host, guest) = (300, "CPU 0/KVM"), host_and_guest()
    host.switch(10000, 2, IDLE, vcpu).switch(12000, 2, vcpu, HOG, PREEMPTED)
    host.switch(17000, 2, HOG, vcpu).switch(30000, 2, vcpu, IDLE).write("host.dat")
    guest.switch(1000, 0, IDLE, A).switch(9000, 0, A, IDLE).write("guest.dat")
    rows = ask("why", *between(11000, 19000), "guest.dat", "host.dat")["segments"]
    assert columns(rows, "file start_ns end_ns state host_cpu host_comm") == [
        ("guest.dat", 11000, 12000, "running", None, None),
        ("guest.dat", 12000, 17000, "running", 2, "hog"),
        ("guest.dat", 17000, 19000, "running", None, None),
        ("host.dat", 11000, 19000, "unknown", None, None),
    ]


def test_a_path_longer_than_memory_holds():
    scene = Scene()
    for time in range(100, 900100, 100):
        scene.switch(time, 0, B, A, PREEMPTED).switch(time + 30, 0, A, B, PREEMPTED)
    scene.write()
    causes = ask("why", *between(100, 900000), "--table", "causes")
    assert columns(causes, "state segments duration_ns") == [
        ("runnable", 8999, 8999 * 70),
        ("running", 8999, 8999 * 30),
    ]


@pytest.mark.parametrize("name", corpus_names("dat"))
def test_segments_add_up_on_the_corpus(name):
    file = corpus(name)
    if not ours("latency", "preempt", "--worst", "0", file, status=None).stdout:
        assert ours("why", file, status=None).returncode in (1, 3)
        return
    tasks = ask("summary", "--table", "tasks", file, status=None)
    for pid in [task["pid"] for task in tasks if task["pid"] > 0][: None if THOROUGH else 1]:
        answer = ask("why", "--pid", str(pid), "--from", "+0", file, status=None)
        times = [answer["delay"]["start_ns"]]
        for start, end, duration in columns(answer["segments"], "start_ns end_ns duration_ns"):
            assert start == times[-1] and end - start == duration > 0
            times.append(end)
        assert times[-1] == answer["delay"]["end_ns"]
        assert sum(row["duration_ns"] for row in answer["causes"]) == times[-1] - times[0]
