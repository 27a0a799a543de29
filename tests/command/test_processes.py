"""Selecting and grouping by process, in traces that tell of processes in different ways."""

import csv
import json
from pathlib import Path

import imported
import library
import pytest
import traces
from harness import debian, fixture, ours

TASKS = {10: ("server", 10), 11: ("worker", 10), 12: ("worker", 10), 20: ("worker", 20)}


def line(pid, time, body, with_tgid):
    name, tgid = TASKS[pid]
    column = f"({tgid:7}) " if with_tgid else ""
    return f"{name:>16}-{pid:<7} {column}[000] ..... {time:.6f}: {body}\n"


@pytest.fixture(params=["column", "births"])
def trace(request, work):
    """Each task is woken, and runs for a second after half a second."""
    column = request.param == "column"
    text = ""
    for parent, child, flags in (
        [] if column else [(10, 11, 0x10F00), (11, 12, 0x10F00), (10, 20, 0)]
    ):
        body = f"task_newtask: pid={child} comm=worker clone_flags={flags:x} oom_score_adj=0"
        text += line(parent, 1, body, False)
    order = [10, 11, 12, 20, 10, 11]
    for time, (old, new) in enumerate(zip(order, order[1:]), 2):
        waking = f"sched_waking: comm={TASKS[new][0]} pid={new} prio=120 target_cpu=000"
        switch = (
            f"sched_switch: prev_comm={TASKS[old][0]} prev_pid={old} prev_prio=120 prev_state=S"
            f" ==> next_comm={TASKS[new][0]} next_pid={new} next_prio=120"
        )
        text += line(old, time - 0.5, waking, column) + line(old, time, switch, column)
    text += line(20, 7, "tracing_mark_write: alone", column)
    imported.load(text.encode())


def rows(*words):
    return list(csv.DictReader(ours(*words, "--format", "csv").stdout.splitlines()))


@pytest.mark.parametrize("process", ["10", "12", "server", "serv*"])
@pytest.mark.parametrize("command", ["report", "summary", "latency wakeup"])
def test_a_process_is_all_its_threads(trace, command, process):
    result = ours(*command.split(), "--process", process)
    assert result.stdout == ours(*command.split(), "--pid", "10,11,12").stdout
    assert result.stdout != ours(*command.split()).stdout and not result.stderr


def test_a_name_is_that_of_the_main_thread(trace):
    assert ours("report", "--process", "worker").stdout == ours("report", "--pid", "20").stdout


def test_grouping(trace):
    tasks = rows("summary", "--by", "process")
    assert [(r["comm"], r["pid"], r["runs"]) for r in tasks] == [
        ("server", "10", "3"),
        ("worker", "20", "1"),
    ]
    groups = rows("latency", "wakeup", "--by", "process")
    assert {(r["name"], r["pid"], r["count"]) for r in groups} == {
        ("server", "10", "4"),
        ("worker", "20", "1"),
    }


def test_the_tgid_column(trace):
    expected = {(pid, tgid) for pid, (_, tgid) in TASKS.items()}
    for table in "events", "sched_switch", "runs":
        found = rows("query", f"select pid, tgid from {table}")
        assert {(int(r["pid"]), int(r["tgid"])) for r in found} == expected
        assert "tgid" not in rows("query", f"select * from {table}")[0]
    events = map(json.loads, ours("export", "--format", "json").stdout.splitlines())
    assert {(event["pid"], event["tgid"]) for event in events} == expected
    ours("export", "--format", "csv", "-o", "out")
    found = csv.DictReader(Path("out/sched_switch.csv").read_text().splitlines())
    assert {(int(r["common_pid"]), int(r["common_tgid"])) for r in found} == expected


def test_an_absent_process_is_named(trace):
    said = ours("report", "--process", "99,servr").stderr
    assert "has no events of process 99 or a process named 'servr'" in said
    assert "did you mean 'server'?" in said


def test_a_trace_without_processes_says_so(work):
    traces.Trace().task(7, "bash").marker(1.0, 0, 7, "x").marker(2.0, 0, 8, "y").write()
    result = ours("report", "--process", "bash")
    assert result.stdout == ours("report", "--pid", "7").stdout
    assert "does not say which threads belong together" in result.stderr
    assert rows("query", "select count(tgid) n from events") == [{"n": "0"}]


def test_a_recording_says_which_threads_belong_together(work):
    path = fixture("written/processes/v7-zstd.dat")
    assert not debian("report", "-i", path).stderr
    ours("convert", "-i", path, "-o", "v6.dat", "--file-version", "6")
    ours("split", "-i", path, "-o", "part.dat", "--process", "threads")
    for name in path, "v6.dat", *Path().glob("part.dat*"):
        found = rows("query", "-i", name, "select pid from events where tgid = 168")
        assert {int(row["pid"]) for row in found} == {168, 171, 173, 174, 175, 189}


def test_python(trace):
    script = """if True:
        import tracecmd
        with tracecmd.Trace("trace.dat") as trace:
            assert {(e.pid, e.tgid) for e in trace.events("print", process=20)} == {(20, 20)}
            assert list(trace.columns("sched_switch", tgid=True)["tgid"]) == [10, 10, 10, 20, 10]
            assert len(trace.table("summary", by="process", process="server")) == 1
    """
    library.python("-c", script)
