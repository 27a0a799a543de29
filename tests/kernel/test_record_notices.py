"""A recording says what it lacks, and why: on the terminal, and in its file."""

import re

import ftrace
import pytest
from ftrace import succeeded
from harness import debian, ours

DISTURBED = r"""
    few_symbols
    record() { name=$1; shift; run $name trace-cmd record -o $name.dat "$@"; }
    record calm -e sched_switch -e signal_generate -T sleep 0.6
    record reset -e sched_switch sh -c 'trace-cmd reset; sleep 0.3'
    record traceoff -e sched_switch -e sys_enter_sync -R traceoff sh -c 'sync; sleep 0.3'
    record blink -e sched_switch sh -c 'echo 0 >$T/tracing_on; echo 1 >$T/tracing_on'
    record cleared -B side -e sched_switch trace-cmd clear -B side
    record filtered -e sched_switch sh -c 'echo next_pid==1 >$T/events/sched/sched_switch/filter'
    record taken -e sched_switch sh -c 'echo 1 >$T/snapshot; echo 0 >$T/snapshot'
    run stream trace-cmd stream -e sys_enter_sync sh -c 'sync; trace-cmd stop'
    run flight trace-cmd record --flight -o flight.dat -e sched_switch trace-cmd stop

    trace-cmd record -o killed.dat -e sched_switch sh -c \
        'trap "touch ended; exit" TERM; trace-cmd stop; while :; do sleep 0.1; done' 2>killed.err &
    await 'grep -q stopped killed.err'; sleep 0.2; kill -KILL $!; await '[ -e ended ]'
    await '! pidof ftrace-guard >/dev/null'; run restore trace-cmd restore; dmesg >dmesg
"""
disturbed = pytest.mark.guest(DISTURBED, timeout=90)
WHEN = r" by [\d.]+ \w?s into the recording"
NOTICES = {
    "reset": f"the settings were changed{WHEN}: set_event",
    "traceoff": f"tracing was stopped{WHEN}: a traceoff trigger",
    "blink": f"tracing (was stopped|may have been off for a moment){WHEN}: a program wrote",
    "cleared": f"instance side: the buffer was cleared{WHEN}",
    "filtered": f"the settings were changed{WHEN}: events/sched/sched_switch/filter",
    "taken": f"the snapshot was taken, cleared or freed{WHEN}",
}


def assert_told(path, notice):
    assert re.search(notice, ours("report", path).stderr)
    assert re.search(notice, ours("summary", path).stdout)
    assert debian("report", path).stdout.startswith("cpus=2")


@disturbed
@pytest.mark.parametrize("name", NOTICES)
def test_a_disturbed_recording_says_so(guest, name):
    assert "it was stopped or changed" in succeeded(guest, name)
    assert re.search(NOTICES[name], guest.text(f"{name}.err"))
    assert_told(guest.path(f"{name}.dat"), NOTICES[name])


@disturbed
def test_a_calm_recording_has_no_notice(guest):
    assert re.search(r"none lost, [\d.]+ KiB$", succeeded(guest, "calm"))
    assert guest.text("calm.err") == ours("report", guest.path("calm.dat")).stderr == ""


@disturbed
def test_every_mode_tells_that_tracing_stopped(guest):
    stopped = f"tracing was stopped{WHEN}: a program wrote to tracing_on"
    for name in "stream", "flight":
        assert re.search(stopped, guest.text(f"{name}.err"))
    assert_told(guest.path("flight.dat.1"), stopped)
    assert_told(guest.path("killed.dat"), stopped)


@disturbed
def test_the_command_of_a_killed_recorder_ends(guest):
    assert guest.path("ended").exists() and "a recorder was killed" in guest.text("dmesg")


@pytest.mark.guest(
    """
    few_symbols; echo 1 >$T/osnoise/stop_tracing_us
    run timerlat trace-cmd record -p timerlat sleep 0.5; echo 0 >$T/osnoise/stop_tracing_us
    """,
    kernel="6.12-rt",
)
def test_a_stop_threshold_is_told_of(guest):
    notice = f"tracing was stopped{WHEN}: the tracer reached its stop threshold"
    assert re.search(notice, guest.text("timerlat.err"))
    assert_told(guest.path("trace.dat"), notice)


GATHERED = r"""
    few_symbols; settings -q >before
    rare='trap : USR2; kill -USR2 $$; sleep 0.6; kill -USR2 $$; markers 3000'
    flags="-b 64 -e sched_switch -e signal_generate"
    run flight trace-cmd record --flight -o flight.dat $flags -R 'snapshot if sig==12' sh -c "$rare"
    run whole trace-cmd record --private -o whole.dat -p nop -e sys_enter_sync -R snapshot sh -c '
        cd $T/instances/*; echo mark 0 0 >trace_marker; sync; echo mark 0 1 >trace_marker'
    run stream trace-cmd stream -p function -l ksys_sync -l ksys_sync:snapshot sync
    run hist trace-cmd record -o hist.dat -e sys_enter_sync -R hist:keys=common_pid sync
    grep -c 'Snapshot is freed' $T/snapshot >freed; settings -q >after; ls >files
"""
gathered = pytest.mark.guest(GATHERED, timeout=90)


@gathered
def test_each_snapshot_is_saved(guest):
    succeeded(guest, "flight")
    events = ftrace.events(guest.path("flight.dat.snapshot.1"))
    assert len([event for event in events if "sig=12 " in event.body]) == 2
    notice = f"a snapshot took {len(events)} events out .* they are in flight.dat.snapshot.1"
    assert re.search(notice, guest.text("flight.err"))
    assert_told(guest.path("flight.dat.1"), notice)
    assert "trace.dat.snapshot.1" in guest.text("stream.err")
    assert (guest.text("freed"), guest.text("after")) == ("1\n", guest.text("before"))
    assert "spool" not in guest.text("files")


@gathered
def test_a_file_and_its_snapshot_have_each_event_once(guest):
    texts = [ours("report", guest.path(name)).stdout for name in ("whole.dat.snapshot.1",)]
    texts.append(ours("report", guest.path("whole.dat")).stdout)
    assert ftrace.markers("".join(texts)) == {0: [0, 1]}


@gathered
def test_a_histogram_is_saved(guest):
    sql = "SELECT hitcount FROM hist_sys_enter_sync WHERE common_pid > 1"
    assert ours("query", "--format=csv", sql, guest.path("hist.dat")).stdout == "hitcount\n1\n"


EMPTY = r"""
    few_symbols
    threads 5 >ready & pid=$!; await 'grep -q ready ready'; ls /proc/$pid/task >threads
    record() { name=$1; shift; run $name trace-cmd record -o $name.dat "$@"; }
    record one -e sys_enter_clock_nanosleep -P $pid -c --duration 0.2
    record all -e sys_enter_clock_nanosleep -P $(xargs <threads | tr ' ' ,) --duration 0.2
    kill $pid
    record filter -e sched_switch -f 'next_pid < 0' true
    record child -e sys_enter_sync -F sh -c '/busybox/sync; true'
    record quiet -q -e sys_enter_sync true
    run stream trace-cmd stream -e sys_enter_sync true
    run extract trace-cmd extract

    trace-cmd set -B a; trace-cmd set -B b -e irq; trace-cmd start -B c -e irq
    trace-cmd record -k -B d -e irq true; mkdir $T/instances/theirs
    run reset trace-cmd reset -B a -B b -B c -B d -B theirs; ls $T/instances >instances
"""
empty = pytest.mark.guest(EMPTY, timeout=90)
CAUSES = {
    "one": "the threads of -P did nothing",
    "filter": "nothing passed the filter of -f",
    "child": "-c adds its threads and children",
    "quiet": "nothing that was traced happened",
    "stream": "nothing that was traced happened",
    "extract": "'trace-cmd start' comes first",
}


@empty
@pytest.mark.parametrize("name", CAUSES)
def test_a_recording_of_no_events_says_why(guest, name):
    succeeded(guest, name)
    assert re.search(
        f"there are no events; most likely, .*{CAUSES[name]}", guest.text(f"{name}.err")
    )


@empty
def test_the_threads_that_are_left_out_are_named(guest):
    first, *others = sorted(guest.text("threads").split(), key=int)
    advice = f"leaves out 5 more of its process: add -P {','.join(others)}\n"
    assert f"-P {first} names one thread" in guest.text("one.err")
    assert advice in guest.text("one.err") and guest.text("all.err") == ""
    assert {str(event.pid) for event in ftrace.events(guest.path("all.dat"))} == set(others)


@empty
def test_reset_removes_our_instances_and_tells_of_others(guest):
    succeeded(guest, "reset")
    assert guest.text("instances") == "theirs\n"
    assert re.fullmatch(r".*the instance theirs stays.*-d removes it\n", guest.text("reset.err"))


# The journal commits only every ten minutes, so whatever is on the disk was synced.
POWER_CUT = r"""
    few_symbols
    mkdir disk; mount -t ext4 -o commit=600,noauto_da_alloc /dev/vda disk; cd disk
    echo old >replaced.dat; sync
    trace-cmd record -p nop -o replaced.dat markers 2000
    trace-cmd record -p nop -o running.dat >/tmp/running &
    await 'grep -q Ctrl /tmp/running'; markers 2000; sleep SPOOL_SECONDS
    trace-cmd convert -i replaced.dat -o converted.dat --compression none
    trace-cmd export -i replaced.dat --format csv -o folder
    cut_power
"""
# What trace-cmd-record(1) says that a spool may lose.
SPOOL_SECONDS = 5.5


@pytest.mark.guest(POWER_CUT.replace("SPOOL_SECONDS", str(SPOOL_SECONDS)), power_cut=True)
def test_files_and_spools_outlast_a_power_cut(guest):
    ours("restore", cwd=guest.folder)
    for name in "replaced.dat", "converted.dat", "running.dat":
        text = ours("report", guest.path(name)).stdout
        assert ftrace.markers(text) == {0: list(range(2000)), 1: list(range(2000))}, name
    assert sum(path.read_text().count("mark ") for path in guest.path("folder").iterdir()) == 4000
