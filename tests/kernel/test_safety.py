"""The recorder leaves the kernel as it found it, and loses as little as can be."""

import random
import re

import ftrace
import pytest
from ftrace import succeeded
from harness import debian, ours

WAYS = ["normal", "INT", "KILL", "killall", "stream", "flag", "missing", "unrunnable", "full"]
LEAVE_NO_TRACE = r"""
    few_symbols
    cd $T
    echo 'p:mine vfs_fsync' >kprobe_events; echo 1 >events/kprobes/mine/enable
    echo 'vfs_fs*' >set_ftrace_filter; echo 'vfs_mknod:stacktrace' >>set_ftrace_filter
    echo kfree >set_ftrace_notrace; echo function >current_tracer
    echo 1 >events/irq/softirq_entry/enable; echo 'vec == 9' >events/irq/softirq_entry/filter
    echo 1 >events/sched/sched_switch/enable; echo 'prev_pid == 1' >events/sched/sched_switch/filter
    echo 'traceoff if pid == -1' >events/sched/sched_waking/trigger
    echo 1 >set_event_pid; echo global >trace_clock; echo 0 >options/irq-info; echo 0 >tracing_on
    echo 500 >buffer_size_kb; echo 700 >per_cpu/cpu1/buffer_size_kb
    mkdir instances/theirs; echo 1 >instances/theirs/events/timer/hrtimer_init/enable
    cd - >/dev/null
    dump() { settings; grep . $T/per_cpu/*/buffer_size_kb; }
    dump >before

    set -f
    flags='-p function_graph -l ksys_* -g ksys_read --max-graph-depth 2 -b 300 -C mono -M 1 -T
        -e sched_switch -f next_pid>0 -e sched_waking -R stacktrace -O irq-info --kprobe vfs_read
        -B theirs -e irq -B new -e sched --kretprobe vfs_read'
    record() { set -f; trace-cmd record $flags "$@"; }
    background() { name=$1; shift; set -f; "$@" $flags >$name.out 2>$name.err & set +f; }
    ended() { set +f; dump >$1.after; }

    run normal record settings -q; ended normal; cp trace.dat earlier.dat
    for signal in INT KILL; do
        background $signal trace-cmd record -o $signal.dat; await "grep -q Ctrl $signal.out"
        kill -$signal $!; start=$(now); finish $signal $!
        await '! pidof ftrace-guard >/dev/null'; echo $start $(now) >$signal.time
        ended $signal
    done
    background killall setsid trace-cmd record -o killall.dat; await 'grep -q Ctrl killall.out'
    grep -lx trace-cmd /proc/[0-9]*/comm | cut -d/ -f3 | xargs kill -KILL
    kill -KILL -$! 2>/dev/null || true; finish killall $!
    await '[ ! -e $T/instances/new ] && ! pidof ftrace-guard >/dev/null'; ended killall
    background stream trace-cmd stream; await 'grep -q Ctrl stream.err'
    kill -TERM $!; finish stream $!; ended stream
    run flag record -e sched_wakeup -R nonsense true; ended flag
    run missing record nonesuch; ended missing
    echo '#!/nonesuch' >broken; chmod +x broken; run unrunnable record ./broken; ended unrunnable
    ls >files

    mkdir small; mount -t tmpfs -o size=600k small small; cp earlier.dat small/trace.dat
    run full record -B theirs -o small/trace.dat --compression none markers 30000 -i theirs
    ended full
    cmp earlier.dat small/trace.dat; cmp earlier.dat trace.dat
    mount -o remount,size=20m small
    (cd small; run ../restored trace-cmd restore; cp trace.dat ../restored.dat)
"""
leave_no_trace = pytest.mark.guest(LEAVE_NO_TRACE, timeout=200)


@leave_no_trace
@pytest.mark.parametrize("way", WAYS)
def test_every_setting_is_as_before(guest, way):
    statuses = {"KILL": 137, "killall": 137, "normal": 0, "INT": 0, "stream": 0}
    assert guest.result(way).returncode == statuses.get(way, 1), guest.text(f"{way}.err")
    assert guest.text(f"{way}.after") == guest.text("before")


@leave_no_trace
def test_the_settings_had_been_changed(guest):
    before, during = (ftrace.settings(guest.text(name)) for name in ("before", "normal.out"))
    changed = {path for path in before if during.get(path) != before[path]}
    assert {"current_tracer", "dynamic_events", "set_ftrace_filter", "set_event_pid"} <= changed
    assert {"trace_clock", "buffer_size_kb", "instances/theirs/set_event"} <= changed
    assert "events/sched/sched_switch/filter" in changed


@leave_no_trace
def test_a_command_that_cannot_start_leaves_no_spool(guest):
    assert "cannot run nonesuch" in guest.text("missing.err")
    assert "cannot run ./broken" in guest.text("unrunnable.err")
    assert "trace.dat.spool" not in guest.text("files")


@leave_no_trace
def test_a_full_disk_is_told_and_recovered_from(guest):
    assert re.search("No space left.*trace-cmd restore", guest.text("full.err"), re.S)
    assert "restored from" in succeeded(guest, "restored")
    numbers = ftrace.markers(debian("report", guest.path("restored.dat")).stdout)
    assert sum(len(run) for run in numbers.values()) > 1000
    assert all(run == list(range(len(run))) for run in numbers.values())


MOMENTS = random.Random(20).sample(range(50, 900), 20)
KILLS = f"""
    few_symbols
    for ms in {" ".join(map(str, MOMENTS))}; do
        mkdir $ms; cd $ms
        trace-cmd record -p nop -b 20000 markers 1000000 >/dev/null 2>&1 &
        await 'pidof markers >/dev/null'; usleep ${{ms}}000
        kill -KILL $!; killall -KILL markers || true; wait $! || true
        run restore trace-cmd restore; ls >files
        cd ..
    done
"""


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.guest(KILLS, timeout=150)
def test_a_killed_recording_restores_to_an_unbroken_prefix(guest, moment):
    succeeded(guest, f"{moment}/restore")
    assert "spool" not in guest.text(f"{moment}/files")
    text = debian("report", guest.path(f"{moment}/trace.dat")).stdout
    numbers = ftrace.markers(text)
    assert text.startswith("cpus=2") and (len(numbers) == 2 or moment < 600)
    assert all(run == list(range(len(run))) for run in numbers.values())


SHARING = r"""
    few_symbols; echo 1410 >$T/buffer_size_kb; settings -q >before
    trace-cmd record -e sched -b 300 --kprobe vfs_read -B x -e irq -o quick.dat >quick.out &
    await 'grep -q Ctrl quick.out'; start=$(now); kill -KILL $!
    await '! pidof ftrace-guard >/dev/null'; echo $start $(now) >guardian.time; settings -q >guarded
    rm -r quick.dat.spool

    trace-cmd record -e sched_process_exec >first.out 2>first.err & first=$!
    await 'grep -q Ctrl first.out'; echo $first >first.pid
    run second trace-cmd record -e irq -o second.dat true
    run extract trace-cmd extract -o second.dat
    run start trace-cmd start -e irq
    trace-cmd record --private -e sched_process_exit -o one.dat >one.out 2>one.err & one=$!
    await 'grep -q Ctrl one.out'
    run two trace-cmd record --private -e sched_process_fork -o two.dat sh -c 'markers 3; true'
    kill -INT $one; finish one $one; ls $T/instances >instances
    sleep 1; kill -KILL $first; wait $first || true
    run next trace-cmd record -e sched_switch true
    run other trace-cmd record -e sched_switch -o other.dat true
    cp trace.dat next.dat; run restore trace-cmd restore; cmp trace.dat next.dat

    set -- -e sched_switch -f 'prev_comm == "sh"' -b 900 -C mono -l vfs_read -p function \
        -B x --kprobe 'vfs_read n=$arg3' -T
    run dry trace-cmd record --dry-run -o dry.dat "$@" touch ran; settings -q >dry.after; ls >files
    trace-cmd start --dry-run "$@" >dry-start.out
    sh -e dry-start.out; settings -q >replayed; trace-cmd reset -t -a -d
    trace-cmd start "$@"; settings -q >started; trace-cmd reset -t -a -d

    cp /usr/local/bin/trace-cmd setuid; chmod 4755 setuid
    run setuid su nobody -c './setuid record -e sched -o /etc/owned true'
    run setuid-read su nobody -c './setuid report -i /sys/kernel/tracing/trace'

    mkdir /work/moved; umount $T; mount -t tracefs none /work/moved
    run moved trace-cmd show -f --tracing_on; umount /work/moved
    run unmounted trace-cmd record -e sched_switch -o unmounted.dat sleep 0.1
"""
sharing = pytest.mark.guest(SHARING, timeout=90)


@sharing
@pytest.mark.parametrize("name", ["second", "extract", "start"])
def test_a_second_recorder_is_refused_naming_the_first(guest, name):
    first = f"process {guest.text('first.pid').strip()} (trace-cmd record -e sched_process_exec)"
    assert guest.result(name).returncode == 1 and first in guest.text(f"{name}.err")


@sharing
def test_the_guardian_alone_restores(guest):
    assert guest.text("guarded") == guest.text("before")


@sharing
def test_private_recorders_run_side_by_side(guest):
    succeeded(guest, "one"), succeeded(guest, "two")
    assert ftrace.names(guest.path("one.dat")) == {"sched_process_exit"}
    assert ftrace.names(guest.path("two.dat")) == {"sched_process_fork"}
    assert guest.text("instances") == ""


@sharing
def test_the_next_run_tells_of_a_killed_one_which_is_whole_to_the_last_second(guest):
    assert "trace-cmd restore" in guest.text("next.err")
    assert "trace-cmd restore" in guest.text("other.err")
    assert "trace.dat.restored.1" in succeeded(guest, "restore")
    text = ours("report", guest.path("trace.dat.restored.1")).stdout
    assert ftrace.markers(text) == {0: [0, 1, 2], 1: [0, 1, 2]}
    assert "<...>" not in text and "filename=/usr/local/bin/markers" in text


@sharing
def test_a_dry_run_prints_what_a_real_one_does(guest):
    assert "echo mono > /sys/kernel/tracing/trace_clock\n" in succeeded(guest, "dry")
    assert guest.text("dry.after") == guest.text("before")
    assert not {"ran", "dry.dat"} & set(guest.text("files").split())
    assert guest.text("replayed") == guest.text("started") != guest.text("before")


@sharing
def test_setuid_gives_no_rights(guest):
    assert "tracing needs root" in guest.text("setuid.err")
    assert "Permission denied" in guest.text("setuid-read.err")


@sharing
def test_tracefs_is_found_or_mounted(guest):
    assert succeeded(guest, "moved").startswith("/work/moved/tracing_on\n")
    assert ftrace.totals(succeeded(guest, "unmounted"))[0] > 0
