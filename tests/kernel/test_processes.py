"""Recording whole processes and cgroups."""

import ftrace
import pytest
from ftrace import succeeded
from harness import ours

SCRIPT = r"""
    few_symbols
    cp "$(which threads)" /tmp/bystander; /tmp/bystander 1 >other & other=$!; echo $other >other.pid
    threads 4 >ready & pid=$!; echo $pid >pid
    await 'grep -q ready ready && grep -q ready other'; ls /proc/$pid/task >five
    record() { name=$1; shift; run $name trace-cmd record -q -o $name.dat "$@"; }
    # Waits until ftrace follows a task, and lets it run.
    cat >/tmp/seen <<'END'
        n=0
        while ! grep -qx $1 $T/set_event_pid && [ $((n += 1)) -lt 400 ]; do usleep 50000; done
        usleep 300000
END
    export T
    record grown -e sys_enter -e sched_switch --process threads sh -c "kill -USR1 $pid
        until [ \$(ls /proc/$pid/task | wc -l) = 6 ]; do usleep 10000; done
        sh /tmp/seen \$(ls /proc/$pid/task | sort -n | tail -n 1)"
    ls /proc/$pid/task >six
    run streamed trace-cmd stream -e sys_enter --process $pid sh /tmp/seen $pid
    run started trace-cmd start -q -e sys_enter --process $pid; cat $T/set_event_pid >listed
    trace-cmd stop; echo 0 >$T/events/enable; echo >$T/set_event_pid; echo >$T/set_ftrace_pid
    echo 0 >$T/options/event-fork; echo 0 >$T/options/function-fork; echo >$T/trace
    echo 1 >$T/tracing_on
    run mapped unshare -pf --mount-proc trace-cmd record -q -e sys_enter --proc-map -P 1 true
    run absent trace-cmd record -e sched_switch --process thread true
    run contained unshare -pf --mount-proc trace-cmd record -e sched_switch --process 1 true

    mkdir /tmp/cg; mount -t cgroup2 none /tmp/cg; mkdir -p /tmp/cg/service/part
    sh -c 'while :; do :; done' & hog=$!; echo $hog >hog
    record entered -e sys_enter --sample --cgroup /tmp/cg/service sh -c "
        echo $hog >/tmp/cg/service/cgroup.procs; echo $other >/tmp/cg/service/part/cgroup.procs
        sh /tmp/seen $hog; sh /tmp/seen $other"
    kill $hog; ls /proc/$other/task >others
    kill $pid $other; wait; rmdir /tmp/cg/service/part /tmp/cg/service; umount /tmp/cg
"""

pytestmark = pytest.mark.guest(SCRIPT)


def ids(guest, name):
    return {int(word) for word in guest.text(name).split()}


def column(guest, name, sql):
    succeeded(guest, name)
    lines = ours("query", "--format", "csv", "-i", guest.path(f"{name}.dat"), sql).stdout.split()
    return {int(line) for line in lines[1:]}


def test_a_process_is_followed_with_its_later_threads(guest):
    (pid,) = ids(guest, "pid")
    assert len(ids(guest, "five")) == 5 and len(ids(guest, "six")) == 6
    assert column(guest, "grown", "select pid from sys_enter") == ids(guest, "six")
    assert column(guest, "grown", f"select pid from events where tgid = {pid}") == ids(guest, "six")
    assert ftrace.events(guest.path("grown.dat"))


def test_stream_and_start_follow_a_process(guest):
    threads = {event.pid for event in ftrace.parse(succeeded(guest, "streamed"))}
    assert threads == ids(guest, "six") - ids(guest, "pid")
    succeeded(guest, "started")
    assert ids(guest, "listed") == ids(guest, "six")


def test_tasks_that_enter_a_cgroup_are_traced_and_sampled(guest):
    inside = ids(guest, "others") | ids(guest, "hog")
    assert column(guest, "entered", "select tgid from sys_enter") == ids(guest, "other.pid")
    assert ids(guest, "hog") <= column(guest, "entered", "select pid from cpu_sample") <= inside


def test_what_cannot_be_followed_is_explained(guest):
    assert guest.result("absent").returncode == 2
    assert "no running process is named 'thread'" in guest.text("absent.err")
    assert "did you mean 'threads'?" in guest.text("absent.err")
    assert guest.result("contained").returncode
    assert "host's pid namespace" in guest.text("contained.err")
    succeeded(guest, "mapped")
    assert "--proc-map saves nothing in a container" in guest.text("mapped.err")
