"""Critical paths of real stalls, whose lengths the workloads set."""

import harness
import pytest
from scenes import ask, columns

SCRIPT = """
    disk=/sys/kernel/config/nullb/slow
    mount -t configfs none /sys/kernel/config || true
    mkdir $disk; echo 2 >$disk/irqmode; echo 300000000 >$disk/completion_nsec; echo 1 >$disk/power
    cat >pipeline <<'END'
    (sleep 1; echo x) | (echo -n second >/proc/self/comm; read x; echo $x) |
        (echo -n third >/proc/self/comm; read x)
    END
    trace-cmd record --preset why -o inversion.dat taskset 2 stall
    trace-cmd record --preset why -o pipeline.dat sh pipeline
    trace-cmd record --preset why -o fsync.dat taskset 2 stall $(ls /dev/slow /dev/nullb1 2>&-)
    rmdir $disk
"""
pytestmark = [
    harness.slow,
    pytest.mark.guest(SCRIPT, modules=["null_blk"]),
]


def share(answer, **wanted):
    rows = [row for row in answer["segments"] if wanted.items() <= row.items()]
    return sum(row["percent"] for row in rows)


def test_priority_inversion(guest):
    answer = ask("why", "--comm", "waiter", guest.path("inversion.dat"))
    assert columns(answer["waits"], "comm")[0] == ("waiter",)
    assert answer["waits"][0]["lock"].startswith("futex")
    assert answer["causes"][0]["blocker"].startswith("hog-")
    assert share(answer, comm="holder", state="runnable", depth=1) == pytest.approx(75, abs=7.5)
    on_cpu = sum(share(answer, comm="holder", state=state) for state in ("running", "interrupted"))
    assert on_cpu == pytest.approx(25, abs=2.5)


def test_pipeline(guest):
    answer = ask("why", "--comm", "third", guest.path("pipeline.dat"))
    assert {("third", 0), ("second", 1)} <= set(columns(answer["waits"], "comm depth"))
    first = answer["causes"][0]
    assert first["blocker"] == "timer hrtimer_wakeup" and "do_nanosleep" in first["stack"]
    assert first["depth"] >= 2 and first["duration_ns"] == pytest.approx(1e9, rel=0.1)


def test_fsync_under_a_mutex(guest):
    answer = ask("why", "--comm", "waiter", guest.path("fsync.dat"))
    assert share(answer, comm="holder", blocker_kind="disk", depth=1) == pytest.approx(75, abs=7.5)
    assert "blkdev_fsync" in answer["causes"][0]["stack"]
