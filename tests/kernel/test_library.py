"""Recording through libtracecmd, and with the static binary."""

import harness
import pytest

STATIC = harness.BUILD / "trace-cmd-static"


def syncs(path):
    return harness.debian("report", path).stdout.count("sys_enter_sync")


@pytest.mark.guest(
    """
    settings() {
        cat $T/set_event $T/set_event_pid $T/trace_clock $T/events/syscalls/sys_enter_sync/filter
        ls $T/instances
    }
    settings >before
    run stop record-itself stop stop.dat syscalls:sys_enter_sync
    run free record-itself free free.dat sys_enter_sync side
    run unknown record-itself stop unknown.dat sys_enter_snyc
    run nowhere record-itself stop /no/such/folder/x.dat sys_enter_sync
    settings >after
    run die record-itself die die.dat sys_enter_sync
    await 'settings | cmp -s before -'
    run restore trace-cmd restore -o die.dat die.dat.spool
    """
)
def test_a_program_records_itself(guest):
    assert guest.result("stop").stdout == "5 events, 0 lost\n", guest.result("stop").stderr
    assert guest.result("free").returncode == 0
    assert guest.result("restore").returncode == 0, guest.result("restore").stderr
    assert [syncs(guest.path(f"{name}.dat")) for name in ("stop", "free", "die")] == [5, 5, 5]
    assert "side:" in harness.debian("report", guest.path("free.dat")).stdout
    assert "sys_enter_sync" in guest.result("unknown").stderr
    assert "/no/such/folder" in guest.result("nowhere").stderr
    assert not guest.path("unknown.dat").exists()
    assert guest.text("after") == guest.text("before")


@pytest.mark.skipif(not STATIC.exists(), reason="it needs `make static`")
@pytest.mark.guest(
    """
    root=/work/bare
    mkdir -p $root/proc $root/sys
    cp /usr/local/bin/trace-cmd-static $root/trace-cmd
    cp /busybox/busybox $root
    mount -t proc proc $root/proc
    mount -t sysfs sysfs $root/sys
    run record chroot $root /trace-cmd record -e sys_enter_sync -e sched_switch /busybox sync
    run report chroot $root /trace-cmd report
    cp $root/trace.dat .
    """
)
def test_the_static_binary_needs_no_library(guest):
    assert guest.result("record").returncode == 0, guest.result("record").stderr
    assert syncs(guest.path("trace.dat")) == 1
    report = guest.result("report")
    assert report.stderr == ""
    assert report.stdout == harness.ours("report", guest.path("trace.dat")).stdout
