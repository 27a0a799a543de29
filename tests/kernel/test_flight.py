"""A flight recorder that triggers itself, and rotation."""

import re

import ftrace
import harness
import pytest
from ftrace import succeeded
from harness import ROOT, debian, ours
from scenes import ask


START = """
    few_symbols '_[se]text|tracing_mark_write'
    start() {
        local name=$1; shift
        trace-cmd record -o $name.dat "$@" >$name.out 2>$name.err &
        pid=$!
        await "grep -q Ctrl $name.out" || { cat $name.err; false; }
    }
    stop() { kill -INT $pid; finish $1 $pid; }
    memory() { awk '/RssAnon/ { print $2 }' /proc/$pid/status; }
"""

quick = pytest.mark.guest(
    START
    + """
    settings -q >before
    start late --flight --when 'wakeup > 200ms' --comm sleeper --before 300ms --after 100ms \\
        --exec 'echo ran >>"$1.log"'
    ls $T/instances >instances; cat $T/events/enable >top
    hog 20; hog 250 >hog.1; await '[ -e late.dat.1.log ]'
    hog 250 >hog.2; await '[ -e late.dat.2.log ]'
    kill -USR1 $pid; await '[ -e late.dat.3 ]'
    stop late

    killed() { sleep 9 & kill -$1 $!; wait $! || true; }
    start 'kill' --flight --when 'signal_generate: sig == 9' -e sched_switch --after 0 --rate 1/h
    killed TERM; killed KILL; await '[ -e kill.dat.1 ]'
    killed KILL; killed KILL; stop kill
    run field trace-cmd record --flight --when 'signal_generate: sgi == 9'
    settings -q >after

    start all -p nop --rotate 64K
    for round in 1 2 3; do markers 1500; await "[ -e all.dat.$round ]"; done
    stop all

    start tight --flight --when 'print: buf ~ "mark 0 9999*"' -p nop --memory 64K --max-files 1
    markers 10000 -c 0; finish tight $pid

    cp all.dat.1 few.dat.2
    run first trace-cmd record -p nop -o few.dat --rotate 100ms --keep 5 --max-files 2
    cp few.dat.1 few.dat.9
    run second trace-cmd record -p nop -o few.dat --rotate 100ms --keep 2 --max-files 2
    """
)


def series(guest, name):
    """The files, by their numbers."""
    paths = [path for path in guest.folder.glob(f"{name}.dat.*") if path.suffix[1:].isdigit()]
    return dict(sorted((int(path.suffix[1:]), path) for path in paths))


def all_markers(paths):
    numbers = {}
    for path in paths:
        for cpu, more in ftrace.markers(ours("report", path).stdout).items():
            numbers.setdefault(cpu, []).extend(more)
    return numbers


def assert_blames_the_hog(path):
    answer = ask("why", path)
    assert answer["delay"]["chosen"] == "trigger"
    assert answer["causes"][0]["blocker"].startswith("hog-")
    return answer["delay"]


def assert_memory_is_flat(guest):
    memory = [int(kib) for kib in guest.text("memory").split()]
    half = len(memory) // 2
    assert max(memory[half:]) < 1.25 * max(memory[:half])


@quick
@pytest.mark.parametrize("number", [1, 2])
def test_a_latency_saves_its_window(guest, number):
    succeeded(guest, "late")
    path = guest.path(f"late.dat.{number}")
    delay = assert_blames_the_hog(path)
    assert delay["pid"] == int(guest.text(f"hog.{number}").split()[1])
    assert delay["duration_ns"] >= 250e6
    report = ours("report", "-t", path).stdout
    times = [int(whole + part) for whole, part in re.findall(r" (\d+)\.(\d{9}): ", report)]
    assert delay["start_ns"] - 300e6 <= min(times) < delay["start_ns"]
    assert delay["end_ns"] < max(times) <= delay["end_ns"] + 100e6
    said = rf"'wakeup > 200ms' by \d+ ms of sleeper-{delay['pid']} on CPU 1"
    assert re.search(rf"trigger: +{said}.*\n.*sched_switch:.*==> sleeper", report)
    assert re.search(rf"trigger: +{said}", debian("report", path).stdout)
    assert re.search(rf"^Trigger +{said}", ours("summary", path).stdout, re.M)


@quick
def test_each_file_is_given_to_the_command_once(guest):
    assert list(series(guest, "late")) == [1, 2, 3]
    assert [guest.text(f"late.dat.{n}.log") for n in (1, 2, 3)] == ["ran\n"] * 3
    assert "Trigger   SIGUSR1" in ours("summary", guest.path("late.dat.3")).stdout


@quick
def test_the_instance_is_private_and_the_kernel_is_left_as_found(guest):
    assert guest.text("instances").startswith("trace-cmd-") and guest.text("top") == "0\n"
    assert guest.text("after") == guest.text("before")


@quick
def test_an_event_triggers_within_the_rate(guest):
    succeeded(guest, "kill")
    assert list(series(guest, "kill")) == [1]
    assert "triggers over the rate, and not saved: 2" in guest.text("kill.err")
    report = ours("report", guest.path("kill.dat.1")).stdout
    assert re.search(r"trigger: +'signal_generate: sig == 9' by sh-.*\n.*sig=9 ", report)
    assert ask("why", guest.path("kill.dat.1"))["delay"]["chosen"] == "time before the trigger"


@quick
def test_a_window_that_does_not_fit_starts_late_and_says_so(guest):
    succeeded(guest, "tight")
    result = ours("report", guest.path("tight.dat.1"))
    numbers = ftrace.markers(result.stdout)[0]
    assert 1000 < len(numbers) < 3000 and numbers == list(range(numbers[0], 10000))
    assert "starts late, for it did not fit in 64.0 KiB" in result.stderr


@quick
def test_a_wrong_field_is_refused(guest):
    result = guest.result("field")
    assert result.returncode == 2 and "there is no field 'sgi'" in result.stderr


@quick
def test_rotation_puts_each_event_in_one_file(guest):
    succeeded(guest, "all")
    assert "warning" not in guest.text("all.err")
    paths = list(series(guest, "all").values())
    assert len(paths) >= 4
    assert all_markers(paths) == {cpu: list(range(1500)) * 3 for cpu in (0, 1)}
    for path in paths[:3]:
        assert re.search(r"markers-\d+ .* tracing_mark_write: mark", debian("report", path).stdout)


@quick
def test_keep_deletes_only_its_own_series(guest):
    succeeded(guest, "first")
    succeeded(guest, "second")
    assert list(series(guest, "few")) == [2, 4, 5, 9]


# The emulator runs one CPU at a time, so a second one would be late whenever the first is busy.
@harness.slow
@pytest.mark.guest(
    START
    + """
    echo 0 >/sys/devices/system/cpu/cpu1/online
    start stall --flight --when 'wakeup > 10ms'
    for third in 1 2 3; do
        wait=$((2 + RANDOM % 14))
        sleep $wait; hog 50 >>hogs; sleep $((20 - wait))
    done
    stop stall
    echo 1 >/sys/devices/system/cpu/cpu1/online
    """,
    timeout=100,
)
def test_three_stalls_in_a_minute_leave_three_files(guest):
    succeeded(guest, "stall")
    assert list(series(guest, "stall")) == [1, 2, 3]
    for path in series(guest, "stall").values():
        assert_blames_the_hog(path)


@harness.slow
@pytest.mark.guest(
    START
    + """
    start million -p nop -b 8000 --rotate 1M
    markers 500000 -b 1000 -d 70000 &
    while [ -e /proc/$! ]; do memory >>memory; sleep 0.2; done
    stop million
    """,
    timeout=120,
)
def test_a_million_markers_across_twenty_rotations(guest):
    succeeded(guest, "million")
    paths = series(guest, "million").values()
    assert len(paths) > 20
    assert all_markers(paths) == {cpu: list(range(500000)) for cpu in (0, 1)}
    assert_memory_is_flat(guest)


@harness.slow
@pytest.mark.guest(
    START
    + """
    pids=$(cat /proc/sys/kernel/pid_max); echo 4194304 >/proc/sys/kernel/pid_max
    start churn --flight --when 'wakeup > 200ms' --comm sleeper --before 0 --memory 2M -b 8000
    for round in $(seq 20); do churn 5000; memory >>memory; done
    hog 250; await '[ -e churn.dat.1 ]'
    stop churn
    echo $pids >/proc/sys/kernel/pid_max
    """,
    timeout=300,
)
def test_tasks_that_have_ended_are_forgotten(guest):
    succeeded(guest, "churn")
    (path,) = series(guest, "churn").values()
    assert_blames_the_hog(path)
    assert len(ours("dump", "--cmd-lines", path).stdout.splitlines()) < 30000
    assert_memory_is_flat(guest)


UNIT = ROOT / "packaging/systemd/trace-cmd-flight.service"


# systemd is the first process of a pid namespace, where /usr/bin/trace-cmd is ours.
@harness.slow
@pytest.mark.guest(
    START
    + f"""
    mkdir -p /etc/systemd/system /var/lib /etc/default
    echo 0123456789abcdef0123456789abcdef >/etc/machine-id
    cp {UNIT} /etc/systemd/system
    echo 'FLIGHT_OPTIONS="--comm sleeper --keep 2"' >/etc/default/trace-cmd
    for target in sysinit basic shutdown; do
        printf '[Unit]\\nDefaultDependencies=no\\n' >/etc/systemd/system/$target.target
    done
    mkdir /etc/systemd/system/{UNIT.name}.d
    printf '[Service]\\nRestartSec=0\\nStandardOutput=append:%s\\n' $PWD/journal \\
        >/etc/systemd/system/{UNIT.name}.d/test.conf
    echo on >/proc/sys/kernel/printk_devkmsg
    settings -q >before
    container=test unshare -pfm --mount-proc sh -c '
        mount --bind /usr/local/bin/trace-cmd /usr/bin/trace-cmd
        mount -t cgroup2 none /sys/fs/cgroup
        mkdir /sys/fs/cgroup/manager; echo 0 >/sys/fs/cgroup/manager/cgroup.procs
        mount --bind /tmp/few-symbols /proc/kallsyms
        exec /lib/systemd/systemd --system --unit=basic.target --log-target=kmsg' >manager 2>&1 &
    trap 'dmesg | grep systemd; cat manager journal' EXIT
    await '[ -S /proc/$(pidof systemd)/root/run/systemd/private ]'
    ctl() {{ nsenter -t $(pidof systemd) -p -m systemctl "$@" {UNIT.name}; }}
    files=/var/lib/trace-cmd-flight
    ctl start; await 'grep -q Ctrl journal'
    hog 150; await "[ -e $files/trace.dat.1 ]"
    ctl kill --kill-whom=main -s KILL; await '[ $(grep -c Ctrl journal) = 2 ]'
    ls $T/instances >instances
    for number in 2 3; do hog 150; await "[ -e $files/trace.dat.$number ]"; done
    ctl show -p ActiveState,NRestarts >running
    ctl stop; ctl show -p ActiveState,Result >stopped
    settings -q >after
    stat -c %a $files/* >modes; mv $files/* .; rm -r /etc/default /etc/systemd /etc/machine-id
    """,
    programs=["/lib/systemd/systemd", "systemctl", UNIT],
    timeout=90,
)
def test_the_service_saves_restarts_and_stops_under_systemd(guest):
    assert set(guest.text("running").split()) == {"ActiveState=active", "NRestarts=1"}
    assert set(guest.text("stopped").split()) == {"ActiveState=inactive", "Result=success"}
    assert len(guest.text("instances").split()) == 1
    assert guest.text("after") == guest.text("before")
    assert list(series(guest, "trace")) == [2, 3] and guest.text("modes").split() == ["600"] * 2
    for path in series(guest, "trace").values():
        assert_blames_the_hog(path)
