"""latency --live, --in-kernel and query --live, against a recording of the same workload."""

import csv
import json
import re

import harness
import pytest
from ftrace import succeeded
from harness import debian, ours

PRELUDE = r"""
    few_symbols; echo 1410 >$T/buffer_size_kb; settings -q >before
    live() { name=$1; shift; run $name trace-cmd latency "$@"; }
    # three KIND PRESET OPTIONS COMMAND...: one run of the command is seen in all three ways.
    three() {
        kind=$1 preset=$2 options="--format json $3"; shift 3
        ask="trace-cmd latency $kind --live --every 300ms $options"
        inner="$ask --in-kernel -- sh -c '$* >/dev/null' >$kind.kernel"
        run $kind trace-cmd record -b 8000 --preset $preset -e task -e sched_process_exec \
            -o $kind.dat sh -c "$ask -b 8000 -- sh -c \"$inner\" >$kind.live"
    }
"""
EPILOGUE = r"""
    settings -q >after; ls $T/instances >left; cat $T/synthetic_events >>left
    dmesg | grep -A20 'WARNING:' >warnings || true
"""
COUNTS = rf"""{PRELUDE}
    three syscall syscalls '--comm pace' pace 3000 0.6
    three wakeup sched '--comm pace --by comm' pace 300 0.6
{EPILOGUE}"""
MORE_COUNTS = rf"""{PRELUDE}
    three block block '' dd if=/dev/nullb0 of=/dev/null bs=4k count=9000 iflag=direct
    cp /proc/self/exe /tmp/dd
    echo 'for i in 1 2 3 4; do /tmp/dd if=/dev/zero bs=256k count=30 of=/tmp/one & done; wait
        for i in 1 2 3 4; do /tmp/dd if=/dev/zero bs=64k count=200 & done | cat >/dev/null' >c
    three lock lock '--comm dd --by type' sh c
    live task syscall --live --in-kernel --by task --comm pace --format json pace 500
    live cpu wakeup --live --in-kernel --by cpu --cpu 1 --format json hog 50
    sh -c 'while :; do usleep 20000; done' & pid=$!; echo $pid >pid
    live pid syscall --live --pid $pid --by task --format json -- \
        sh -c 'cat $T/instances/*/set_event_pid >pushed; sleep 0.3'
    kill $pid
    live process syscall --live --process pace --by process --format json pace 500 0.2
    live text wakeup --live --in-kernel hog 50
    for kind in preempt sleep irq block lock reclaim workqueue; do
        live kind-$kind $kind --live --duration 0.3
    done
    live kind-between --between sys_enter.common_pid sys_exit.common_pid --live pace 20
    trace-cmd latency lock --live --in-kernel --every 50ms >killed & pid=$!
    await 'grep -q lost killed'; kill -9 $pid
    await '! grep -q . $T/synthetic_events'
{EPILOGUE}"""
counted = pytest.mark.guest(COUNTS)
more = pytest.mark.guest(MORE_COUNTS, modules=["null_blk"], timeout=150)


def intervals(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def summed(answers, table, key):
    counts = {}
    for row in (row for answer in answers for row in answer[table]):
        counts[row[key]] = counts.get(row[key], 0) + row["count"]
    return counts


def three_ways(guest, kind, *options):
    succeeded(guest, kind)
    said = ours("latency", kind, "--format", "json", *options, guest.path(f"{kind}.dat")).stdout
    ways = [[json.loads(said)], *(intervals(guest.text(f"{kind}.{w}")) for w in ("live", "kernel"))]
    for way in ways[1:]:
        spans = [answer["interval"] for answer in way]
        assert [span["lost_events"] for span in spans] == [0] * len(spans)
        assert [span["start_ns"] for span in spans[1:]] == [span["end_ns"] for span in spans[:-1]]
    for way in ways:
        assert sum(summed(way, "histogram", "from_ns").values()) == sum(
            summed(way, "groups", "name").values()
        )
    return [summed(way, "groups", "name") for way in ways]


def assert_left_as_found(guest):
    assert guest.text("after") == guest.text("before")
    assert guest.text("left") + guest.text("warnings") == ""


@counted
def test_system_calls_count_the_same_in_all_three_ways(guest):
    recorded, live, kernel = three_ways(guest, "syscall", "--comm", "pace")
    assert max(recorded.values()) >= 3000
    assert recorded == live == kernel
    assert len(intervals(guest.text("syscall.kernel"))) > 1


@counted
def test_wakeups_count_the_same_in_all_three_ways(guest):
    recorded, live, kernel = three_ways(guest, "wakeup", "--comm", "pace", "--by", "comm")
    assert recorded["pace"] > 0 and recorded == live == kernel
    assert_left_as_found(guest)


@harness.slow
@more
def test_requests_and_locks_count_the_same_in_all_three_ways(guest):
    recorded, live, kernel = three_ways(guest, "block")
    assert list(recorded.values()) == [9000] and recorded == live == kernel
    recorded, live, kernel = three_ways(guest, "lock", "--comm", "dd", "--by", "type")
    assert recorded and recorded == live == kernel


@harness.slow
@more
def test_every_kind_runs_live_and_leaves_nothing_even_if_killed(guest):
    for path in guest.folder.glob("kind-*.status"):
        assert "events lost <==" in succeeded(guest, path.stem)
    assert summed(intervals(guest.text("task.out")), "groups", "name")["pace"] > 500
    assert list(summed(intervals(guest.text("cpu.out")), "groups", "name")) == ["CPU 1"]
    assert re.search(r"^sleeper .* \d\d\.\d ms", guest.text("text.out"), re.M)
    assert summed(intervals(guest.text("process.out")), "groups", "name")["pace"] > 500
    assert guest.text("pushed") == guest.text("pid")
    assert list(summed(intervals(guest.text("pid.out")), "groups", "pid")) == [
        int(guest.text("pid"))
    ]
    assert_left_as_found(guest)


TRACERS = r"""
    few_symbols ' [Tt] vfs_'
    run function trace-cmd latency function --live --name vfs_statx pace 20
    run timerlat trace-cmd latency timerlat --live --duration 0.3
    run osnoise trace-cmd latency osnoise --live --duration 0.3
"""


@harness.slow
@pytest.mark.guest(TRACERS, kernel="6.12-rt")
def test_the_kinds_of_tracers_run_live(guest):
    assert re.search(r"^vfs_statx +\d\d ", succeeded(guest, "function"), re.M)
    assert re.search(r"^CPU 0 irq ", succeeded(guest, "timerlat"), re.M)
    assert "Noise" in succeeded(guest, "osnoise")


QUERIES = r"""
    few_symbols
    ask() { name=$1; shift; run $name trace-cmd query --live "$@"; }
    ask filtered --format csv --every 200ms \
        "SELECT comm, count(*) AS n FROM signal_generate WHERE sig = 28 AND code <= 0 GROUP BY 1" \
        -- sh -c 'cat $T/instances/*/events/signal/signal_generate/filter >filter
            cat $T/instances/*/set_event >events
            for i in 1 2 3; do kill -WINCH $$; kill -CONT $$; usleep 150000; done'
    ask lossy -b 8 --format json "SELECT count(*) AS n FROM sys_enter_newfstatat" \
        -- sh -c 'kill -STOP $PPID; pace 3000 >/dev/null; kill -CONT $PPID'
    ask spans "SELECT comm FROM wakeups WHERE duration > 4e7 AND comm = 'sleeper'" hog 50
    ask vague "SELECT count(*) FROM events"
    ask wrong "SELECT count(*) FROM sched_swich"
    ask joined "SELECT count(*) FROM signal_generate a JOIN signal_generate b ON b.ts > a.ts
        WHERE a.sig = 28 AND b.sig = 18" -- sh -c 'kill -WINCH $$; kill -CONT $$; kill -URG $$'
    trace-cmd record -o - -e sys_enter_sync sh -c 'sync; echo noise' 2>piped.err | cat >piped.dat
"""
queried = pytest.mark.guest(QUERIES)


@queried
def test_a_live_query_traces_only_what_it_reads(guest):
    rows = list(csv.DictReader(succeeded(guest, "filtered").splitlines()))
    assert sum(int(row["n"] or 0) for row in rows) == 3
    assert {row["comm"] for row in rows} - {""} == {"sh"}
    assert len({row["interval"] for row in rows}) > 1
    assert guest.text("events") == "signal:signal_generate\n"
    assert sorted(guest.text("filter").strip("()\n").split(" && ")) == ["code <= 0", "sig == 28"]
    assert succeeded(guest, "joined").split()[-1] == "1"
    assert "comm\nsleeper\n" in succeeded(guest, "spans")


@queried
def test_a_live_query_tells_what_was_lost(guest):
    (answer,) = intervals(succeeded(guest, "lossy"))
    assert answer["interval"]["lost_events"] > 2000
    assert answer["interval"]["lost_events"] + answer["query"][0]["n"] >= 3000


@queried
def test_a_live_query_must_name_events_that_exist(guest):
    assert guest.result("vague").returncode == guest.result("wrong").returncode == 2
    assert "does not say what to trace" in guest.text("vague.err")
    assert "no such table: sched_swich" in guest.text("wrong.err")


@queried
def test_a_recording_goes_down_a_pipe(guest):
    assert "noise" in guest.text("piped.err")
    for tool in ours, debian:
        assert "sys_enter_sync" in tool("report", guest.path("piped.dat")).stdout


HISTOGRAMS = r"""
    few_symbols ' [Tt] .*(kmalloc|alloc_pipe)'; cp /proc/self/exe '/tmp/a, b } c'
    cat >show <<'END'
        '/tmp/a, b } c' 2>/dev/null; echo | cat; stat / >/dev/null; sleep 0.05
        for event in kmalloc sys_enter sched_switch sched_process_exec; do
            trace-cmd show -B h --hist $event >$event.text
            trace-cmd show -B h --hist $event --format json >$event.json
        done
        trace-cmd show -B h --hist sched_process_exec --format csv >exec.csv
        trace-cmd show -B h --hist kmalloc --format text >kmalloc.table
END
    run record trace-cmd record -B h -v \
        -e kmalloc -R 'hist:keys=call_site.sym,bytes_req.log2:vals=bytes_alloc.hex' \
            -R 'hist:keys=stacktrace,bytes_req.buckets=64:vals=bytes_req:size=128' \
        -e raw_syscalls:sys_enter -R 'hist:keys=common_pid.execname,id.syscall' \
        -e sched_switch -R 'hist:keys=next_comm:p=next_prio:onmax($p).save(prev_comm,prev_pid)' \
        -e sched_process_exec -R 'hist:keys=filename:vals=hitcount,pid.percent' sh show
"""


@pytest.mark.guest(HISTOGRAMS)
def test_histograms_are_tables_in_show_and_in_the_file(guest):
    assert "hist_kmalloc_2 was full" in guest.text("record.err")
    shown = {}
    for event in "kmalloc", "sys_enter", "sched_switch", "sched_process_exec":
        tables = json.loads(guest.text(f"{event}.json"))
        assert [len(tables[row["name"]]) for row in tables["hists"]] == [
            row["entries"] for row in tables["hists"]
        ]
        shown |= tables
    for row in shown["hist_kmalloc"] + shown["hist_kmalloc_2"]:
        assert row.get("bytes_req_last", 63) % 64 == 63 and row.get("bytes_alloc", 8) % 8 == 0
    assert "alloc_pipe_info" in {row["call_site_symbol"] for row in shown["hist_kmalloc"]}
    assert ("sh", 61, "sys_wait4") in {
        (row["common_pid_comm"], row["id"], row["id_name"]) for row in shown["hist_sys_enter"]
    }
    assert 120 in {row["max"] for row in shown["hist_sched_switch"]}
    assert '"/tmp/a, b } c",1,' in guest.text("exec.csv")
    sql = "SELECT hitcount FROM hist_sched_process_exec WHERE filename = '/tmp/a, b } c'"
    assert ours("query", "--format=csv", sql, guest.path("trace.dat")).stdout == "hitcount\n1\n"
    sql = "SELECT count(*) AS n FROM hists WHERE instance = 'h'"
    assert ours("query", "--format=csv", sql, guest.path("trace.dat")).stdout == "n\n5\n"
