"""Locks, sleeps, timers, noise, exits, work items, reclaim, and pairs with longer keys."""

import random
from pathlib import Path

import harness
import pytest
from harness import ours
from scenes import BLOCKED, IDLE, IN_IRQ, RARE_EVENTS, ask, columns, with_rare_events

A, B = (10, "alpha"), (20, "beta")
TEXT, TABLE_LOCK, HEAP = 0xFFFFFFFF81000000, 0xFFFFFFFF83000000, 0xFFFF888000001000
SPIN, WRITE, MUTEX = 1, 4, 32


def scene():
    s = with_rare_events().task(*A).task(*B)
    for at, name in (0, "_stext"), (0x100, "spin_it"), (0x200, "poll_it"), (0x300, "last_one"):
        s.symbol(TEXT + at, name)
    return s.symbol(TABLE_LOCK, "table_lock").symbol(TABLE_LOCK + 64, "after_it")


def totals(kind, *flags):
    return columns(ask("latency", kind, *flags)["groups"], "name count total_ns")


def contended():
    s = scene().switch(100, 0, IDLE, A).switch(100, 1, IDLE, B)
    s.add(1000, 0, 10, "contention_begin", lock_addr=TABLE_LOCK + 8, flags=MUTEX | SPIN)
    s.stack(1001, 0, 10, "__mutex_lock.constprop.0", "table_insert", "vfs_write")
    s.add(1100, 0, 10, "contention_begin", lock_addr=TABLE_LOCK + 8, flags=MUTEX)
    s.add(1150, 0, 10, "contention_begin", lock_addr=HEAP, flags=SPIN, common_flags=IN_IRQ)
    s.add(1170, 0, 10, "contention_end", lock_addr=HEAP, common_flags=IN_IRQ)
    s.switch(1200, 0, A, IDLE, BLOCKED)
    s.stack(1201, 0, 10, "__schedule", "schedule", "table_insert", "vfs_write")
    s.wake(5000, 1, B, A, 0).switch(5500, 0, IDLE, A)
    return s.add(6000, 0, 10, "contention_end", lock_addr=TABLE_LOCK + 8)


def test_a_mutex_has_its_symbol_caller_and_releaser():
    contended().write()
    assert totals("lock") == [
        ("mutex table_lock+0x8 from table_insert", 1, 5000),
        (f"spinlock {HEAP:#x}", 1, 20),
    ]
    for by, name in dict(
        type="mutex",
        lock="table_lock+0x8",
        caller="table_insert",
        stack="table_insert < vfs_write",
        waker="beta",
        cpu="CPU 0",
    ).items():
        assert totals("lock", "--by", by, "--name", "table_lock*") == [(name, 1, 5000)]
    text = ours("latency", "lock").stdout
    assert "Released by beta-20 on CPU 1." in text and "3.80 us  76.0%  asleep (D)" in text
    sql = "select type, name, waker_comm, duration from spans where kind = 'lock' order by ts"
    assert "mutex,table_lock+0x8,beta,5000" in ours("query", "--format", "csv", sql).stdout


def test_a_lock_across_lost_events_is_left_out_once():
    total = ask("latency", "lock", contended().lose(5500, 0).write())["total"]
    assert (total["count"], total["left_out"]) == (1, 1)


def test_sleeps_by_stack_and_waker():
    contended().write()
    assert totals("sleep") == [("table_insert < vfs_write (D), woken by beta", 1, 4300)]
    assert "is not task, comm or name" in ours("latency", "sleep", "--by", "type", status=2).stderr


def test_only_futex_calls_that_waited_count():
    s = scene()
    for time, op, result in (100, 128, 0), (1000, 129, 1), (2000, 137, -11), (3000, 6, -110):
        s.add(time, 0, 10, "sys_enter_futex", uaddr=0x7000, op=op).wake(time + 5, 1, B, A, 0)
        s.add(time + 10 + op, 0, 10, "sys_exit_futex", ret=result)
    answer = ask("latency", "lock", s.write())
    assert columns(answer["worst"], "name duration_ns waker") == [
        ("futex 0x7000", 138, "beta"),
        ("futex:PI 0x7000", 16, None),
    ]
    assert answer["total"]["left_out"] == 0


def noisy():
    s = scene().add(2000, 1, 20, "timerlat", seqnum=7, context=0, timer_latency=1000)
    s.add(2300, 1, 20, "irq_noise", duration=500, desc="local_timer", vector=236)
    s.add(2800, 1, 20, "softirq_noise", duration=400, vector=1).add(
        2900, 0, 0, "nmi_noise", duration=9
    )
    s.add(5900, 1, 20, "thread_noise", duration=3000, comm="beta", pid=20)
    s.add(6000, 1, 10, "timerlat", seqnum=7, context=1, timer_latency=5000)
    s.add(7000, 1, 10, "sample_threshold", duration=70, interference=0)
    return s.add(8000, 1, 10, "sample_threshold", duration=80, interference=1)


def test_timerlat_is_split_into_interrupt_and_thread():
    answer = ask("latency", "timerlat", noisy().write())
    assert columns(answer["groups"], "name max_ns self_ns") == [
        ("CPU 1 thread", 5000, 4000),
        ("CPU 1 irq", 1000, 1000),
    ]
    assert columns(answer["causes"], "rank name time_ns") == [
        (1, "thread beta", 3000),
        (1, "until the timer's interrupt", 1000),
        (1, "softirq TIMER", 400),
        (1, "irq local_timer", 300),
    ]


def test_noise_by_source():
    noisy().write()
    assert totals("osnoise", "--by", "type") == [
        ("thread", 1, 3000),
        ("irq", 1, 500),
        ("softirq", 1, 400),
        ("hardware", 1, 70),
        ("nmi", 1, 9),
    ]


def test_exits_are_named_by_their_own_format():
    s = scene()
    for time, pid, reason, isa in (100, 10, 12, 1), (1000, 20, 48, 1), (2000, 10, 0x78, 2):
        s.add(time, 0, pid, "kvm_exit", exit_reason=reason, isa=isa)
        s.add(time + reason, 1, pid, "kvm_entry", vcpu_id=pid // 20)
    s.write()
    assert totals("kvm") == [
        ("hlt of vCPU 0", 1, 120),
        ("EPT_VIOLATION of vCPU 1", 1, 48),
        ("HLT of vCPU 0", 1, 12),
    ]


def test_irqsoff_spans_a_switch_but_not_idle_time():
    s = scene().add(100, 0, 10, "irq_disable", caller_offs=0x110, parent_offs=0x210)
    s.add(110, 0, 10, "preempt_disable", caller_offs=0x210, parent_offs=0x7F000000)
    s.switch(200, 0, A, B).add(400, 0, 20, "irq_enable").add(500, 0, 20, "preempt_enable")
    s.add(600, 0, 20, "preempt_disable", caller_offs=0x210).switch(700, 0, B, IDLE)
    s.switch(9000, 0, IDLE, A).add(9100, 0, 10, "preempt_enable").write()
    assert totals("irqsoff") == [
        ("preempt off in poll_it", 1, 390),
        ("irq off in spin_it < poll_it", 1, 300),
    ]


def test_work_items_and_reclaim():
    s = scene().add(100, 0, 10, "workqueue_queue_work", work=HEAP, function=TEXT + 0x200)
    s.add(900, 1, 20, "workqueue_execute_start", work=HEAP, function=TEXT + 0x200)
    s.add(910, 1, 20, "mm_vmscan_direct_reclaim_begin", order=2)
    s.add(950, 1, 20, "mm_vmscan_direct_reclaim_end", nr_reclaimed=32)
    s.add(960, 1, 20, "mm_compaction_begin").add(990, 1, 20, "mm_compaction_end", status=3)
    s.add(1000, 1, 20, "workqueue_execute_end", work=HEAP).write()
    assert totals("workqueue") == [("poll_it waiting", 1, 800), ("poll_it running", 1, 100)]
    assert totals("reclaim") == [("direct_reclaim", 1, 40), ("compaction", 1, 30)]
    assert "direct_reclaim of 32 pages in beta-20" in ours("latency", "reclaim").stdout


def test_keys_of_several_fields_conditions_and_groups():
    s = scene().add(100, 0, 10, "run", context=1, seqno=5, ring="gfx")
    s.add(200, 0, 10, "run", context=2, seqno=5, ring="dma").switch(300, 0, A, IDLE)
    s.add(400, 1, 0, "done", context=1, seqno=5).add(900, 1, 0, "done", context=2, seqno=5, error=4)
    s.switch(1000, 0, IDLE, A).write()
    short = ours("latency", "--between", "run.seqno", "done.seqno").stderr
    assert "differ in context in 1 of the pairs" in short and "keys collide: 1 of the run" in short
    both = "--between", "run.context,seqno", "done.context,seqno"
    result = ours("latency", *both)
    assert not result.stderr and "600 ns  85.7%  asleep (S)" in result.stdout
    assert totals(*both) == [("2,5", 1, 700), ("1,5", 1, 300)]
    assert totals(*both, "--by", "ring") == [("dma", 1, 700), ("gfx", 1, 300)]
    assert totals(*both, "--by", "done.error") == [("4", 1, 700), ("0", 1, 300)]
    picked = 'run.seqno if ring == "gfx"', "done.seqno if error != 0"
    assert totals("--between", *picked) == [("5", 1, 800)]
    for wrong in (
        ("run.context,seqno", "done.seqno"),
        ("run.seqno if rung == 1", "done.seqno"),
        ("run.seqno", "done.seqno", "--by", "rung"),
    ):
        assert not ours("latency", "--between", *wrong, status=2).stdout


@pytest.mark.parametrize("seed", range(2))
def test_checkpoints_hold_what_is_open(seed):
    s, pick = scene(), random.Random(seed)
    names = [name.split("/")[1] for name in RARE_EVENTS] + ["kvm_exit"]
    for time in range(1000, 60000, 10):
        cpu, task, name = pick.randrange(2), pick.choice([A, B]), pick.choice(names)
        declared = next((f for n, f in RARE_EVENTS.items() if n.endswith(f"/{name}")), "int isa")
        fields = [
            field.split()[-1].lstrip("*") for field in declared.split(";") if "[" not in field
        ]
        s.add(time, cpu, task[0], name, **{field: pick.randrange(3) for field in fields})
        if pick.random() < 0.1:
            s.stack(time + 1, cpu, task[0], pick.choice(["spin_it", "poll_it"]))
            s.wake(time + 2, cpu, task, pick.choice([A, B]), 0)
    env = {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    compared = harness.run(harness.tool("windows"), s.write(), seed, env=env).stdout.split()
    assert int(compared[0]) > 0
