"""The Python package. tests/command/test_python.py runs this, without root, beside its traces."""

import contextlib
import gc
import os
import signal
import sys
import threading
import time
import tracemalloc
import warnings
from pathlib import Path

import pytest
import tracecmd
from tracecmd import Trace

SECOND = 10**9


@pytest.fixture
def trace():
    with Trace(Path("varied.dat")) as opened:
        yield opened


def test_an_event(trace):
    event = list(trace.events("sched:sched_switch"))[1]
    assert (event.ts, event.cpu, event.pid, event.comm) == (SECOND + 1000, 1, 7, "bash")
    assert (event.system, event.name, event.instance, event.lost) == (
        "sched",
        "sched_switch",
        "",
        0,
    )
    assert (event["next_comm"], event["next_pid"], event["common_pid"]) == ("make", 9, 7)
    assert event.text == "bash:7 [120] S ==> make:9 [120]"
    assert dict(event) == event.fields and list(event) == event.keys() == list(event.fields)
    assert "next_pid" in event and 5 not in event and "common_pid" not in event.fields
    assert event.get("nope") is None and event.get("nope", 3) == 3 and event.get("prev_pid") == 7
    assert "'next_pid': 9" in repr(event) and event.data[8:13] == b"bash\0"
    with pytest.raises(KeyError, match="nope"):
        event["nope"]
    with pytest.raises(TypeError):
        tracecmd.Event()


def test_lines_are_those_of_report(trace):
    lines = "\n".join(str(event) for event in trace.events(["sched_switch", "sched_waking"]))
    assert lines.splitlines() == Path("varied.txt").read_text().splitlines()[1:]


def test_without_plugins():
    event = next(Trace("varied.dat", plugins=False).events("sched_switch"))
    assert event.text.startswith("prev_comm=bash prev_pid=7 ")


def test_a_frame_with_derived_columns():
    frame = Trace("pointers.dat").dataframe("pointers", all_columns=True)
    assert frame.s_string.isna().tolist() == [False, True] and frame.s_string[0] == "known"
    assert frame.never_string.isna().all() and frame.s_address[1] == 5


def test_kinds_of_field():
    trace = Trace("odd.dat")
    first, unknown = trace
    wanted = dict(small=-3, big=2**64 - 1, numbers=(1, -2), raw=b"\1\2\3\4", s="a\udcffb", ts=5)
    assert first.fields == wanted and first.comm == "caf\udce9"
    assert (unknown.name, unknown.fields, unknown.get("a")) == ("", {}, None) and unknown.text
    columns = trace.columns("kinds")
    assert list(columns) == [
        "ts",
        "cpu",
        "pid",
        "comm",
        "small",
        "big",
        "numbers",
        "raw",
        "s",
        "field_ts",
    ]
    assert [column[0] for column in columns.values()][4:] == list(wanted.values())
    wanted["s"] = "a\\xffb"
    assert trace.dataframe("kinds").iloc[0].tolist()[4:] == list(wanted.values())
    assert trace.query("select s from kinds").dataframe().s.tolist() == [wanted["s"]]


def test_selection(trace):
    def picked(name=None, **selection):
        return [(event.ts, event.cpu, event.name) for event in trace.events(name, **selection)]

    def expected(test):
        found = [(event.ts, event.cpu, event.name) for event in trace if test(event)]
        assert found
        return found

    window = range(SECOND + 2000, SECOND + 9000)
    assert picked(start=window.start, end=window.stop) == expected(lambda e: e.ts in window)
    assert picked(cpu=3) == expected(lambda e: e.cpu == 3)
    assert picked(cpu=range(2), pid=9) == expected(lambda e: e.cpu < 2 and e.pid == 9)
    assert picked(comm="ma*") == expected(lambda e: e.comm == "make")
    assert picked(instance="net") == expected(lambda e: e.instance == "net")
    assert picked(filter="sched_waking: prio > 97") == expected(lambda e: e.get("prio", 0) > 97)
    for nothing in dict(cpu=[]), dict(name=[]), dict(end=0), dict(start=9, end=3), dict(cpu=99):
        assert picked(**nothing) == []


def test_metadata(trace):
    info = trace.info
    assert (info.cpus, info.clock, info.instances, info.uname) == (4, "local", ("net",), None)
    assert (info.first_ts, info.last_ts) == (SECOND, max(event.ts for event in trace))
    assert trace.count() == (924, 12, 1) and trace.count("sched_waking", cpu=0).events == 50
    assert [event.lost for event in trace if event.lost] == [12, -1]
    switch = next(kind for kind in trace.event_types if kind.name == "sched_switch")
    assert switch.fields["next_pid"] == "pid_t"
    assert trace.symbol(next(trace.events("function"))["ip"]) == "vfs_read"
    assert trace.symbol(1) is None


@pytest.mark.parametrize("name", ["sched_switch", "print", "sched_waking"])
def test_columns_and_frames_agree_with_events(trace, name):
    rows = [(e.ts, e.cpu, e.pid, e.comm, *e.fields.values()) for e in trace.events(name)]
    assert list(zip(*trace.columns(name).values())) == rows
    assert list(trace.dataframe(name).itertuples(index=False, name=None)) == rows


def test_columns_are_buffers(trace):
    columns = trace.columns("sched_waking", cpu=1)
    assert columns["prio"].format == "q" and columns["prio"][:2].tolist() == [1, 3]
    assert (
        columns["comm"].categories == ["make"] and list(columns["field_comm"][:2]) == ["bash"] * 2
    )
    frame = trace.dataframe("sched_switch", cpu=99)
    assert frame.empty and str(frame.ts.dtype) == "int64" and frame.next_comm.dtype == "category"


def test_query(trace):
    rows = trace.query("select next_comm, count(*) n from sched_switch group by 1 order by 1")
    assert rows == [("make", 200), ("swapper", 200)] and rows.columns == ("next_comm", "n")
    assert rows.dataframe().n.sum() == 400
    assert trace.query("select count(*) from sched_switch", cpu=0) == [(134,)]
    assert trace.query("select count(*) from events", instance="net") == [(100,)]
    assert trace.query("select null, 1.5, x'01', ''") == [(None, 1.5, b"\1", "")]
    with pytest.raises(tracecmd.UsageError, match="nope"):
        trace.query("select nope from events")


def open_files():
    return len(os.listdir("/proc/self/fd"))


def test_events_outlive_their_trace():
    gc.collect()
    before = open_files()
    with Trace("varied.dat") as trace:
        events = list(trace.events("sched_switch"))
        unread = trace.events("print")
    with pytest.raises(ValueError, match="closed"):
        trace.events()
    del trace
    gc.collect()
    assert events[-1]["next_comm"] == "make" and "make:9" in events[-1].text
    assert len(list(unread)) == 400
    del events, unread
    assert open_files() == before


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda t: Trace("nope.dat"), FileNotFoundError, "nope.dat"),
        (lambda t: Trace("varied.txt"), tracecmd.FormatError, "varied.txt"),
        (lambda t: t.events("sched_swich"), tracecmd.UsageError, "did you mean"),
        (lambda t: t.columns("print", filter="print: ip =="), tracecmd.UsageError, "ip =="),
        (lambda t: t.events(instance="x"), tracecmd.UsageError, "no instance"),
        (lambda t: t.events(start=1.5), TypeError, "nanoseconds"),
        (lambda t: t.events(cpu=-1), tracecmd.UsageError, "CPU -1"),
        (lambda t: t.events(pid=2**40), OverflowError, ""),
        (lambda t: t.events("a\0b"), ValueError, "null"),
        (lambda t: t.columns(None), TypeError, ""),
    ],
)
def test_mistakes(trace, call, error, words):
    with pytest.raises(error, match=words):
        call(trace)


@pytest.mark.parametrize("path", ["cut.dat", "flipped.dat"])
@pytest.mark.parametrize("read", [list, lambda t: t.columns("print")["ts"]])
def test_damage(path, read):
    with pytest.raises(tracecmd.DamageError, match=rf"(?s){path}.*CPU \d"):
        read(Trace(path))
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        trace = Trace(path, salvage=True)
        assert 0 < len(read(trace)) == len(read(trace)) < len(read(Trace("varied.dat")))
    assert [(w.category, w.filename) for w in warned] == [(tracecmd.DamageWarning, __file__)]


def test_threads_share_a_trace(trace):
    texts, results = [event.text for event in trace.events("sched_switch")], []

    def read():
        results.append([event.text for event in trace.events("sched_switch")] == texts)

    threads = [threading.Thread(target=read) for _ in range(4)]
    for step in "start", "join":
        for thread in threads:
            getattr(thread, step)()
    assert results == [True] * 4


@pytest.mark.filterwarnings("ignore")
def test_nothing_leaks():
    def use():
        with Trace("odd.dat") as trace:
            [(repr(event), str(event), list(event)) for event in trace]
            trace.columns("kinds"), trace.info, trace.event_types, trace.query("select 'a', 1")
            with pytest.raises(tracecmd.UsageError):
                trace.events("nope")
        gc.collect()
        sys._clear_type_cache()

    use()
    references = sys.getrefcount(tracecmd.Event)
    growth = []
    tracemalloc.start()
    for _ in range(10):
        tracemalloc.clear_traces()
        use()
        growth.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    references -= sys.getrefcount(tracecmd.Event)
    assert (min(growth), references) == (0, 0)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM events a, events b, events c, events d, events e, events f",
        "WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT i FROM n ORDER BY -i",
        "WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n; SELECT 1",
    ],
)
def test_ctrl_c_ends_an_endless_query(trace, sql):
    """The timer ticks until its handler has run several times inside the one call."""
    inside = []

    def tick(number, frame):
        inside.append(frame.f_code.co_name == "query")
        if sum(inside) == 3 and inside[-1]:
            signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            trace.query(sql)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    assert trace.query("SELECT count(*) FROM events") == [(924,)]


LINE = "bash-7 [001] ..... 1.000001: tracing_mark_write: hello\n"


def test_import_and_export(trace, tmp_path):
    (tmp_path / "text").write_text(LINE * 2 + "what is this\n")
    assert tracecmd.import_trace(tmp_path / "text", tmp_path / "a.dat") == (2, 0, 1, 0)
    assert [event.comm for event in Trace(tmp_path / "a.dat")] == ["bash"] * 2
    assert trace.export(tmp_path / "a.json", filter="sched_waking") == 100
    assert len((tmp_path / "a.json").read_text().splitlines()) == 100
    with pytest.raises(tracecmd.UsageError, match="give a format"):
        trace.export(tmp_path / "a.what")
    with pytest.raises(tracecmd.UsageError, match="an input"):
        Trace(tmp_path / "a.dat").export(tmp_path / "a.dat", "json")
    with pytest.raises(tracecmd.UsageError, match="machine"):
        tracecmd.import_trace(tmp_path / "text", tmp_path / "b.dat", machine="abacus")


def test_ctrl_c_ends_an_endless_import(tmp_path):
    def feed():
        with contextlib.suppress(BrokenPipeError), open(tmp_path / "pipe", "w") as pipe:
            signal.raise_signal(signal.SIGINT)
            while True:
                pipe.write(LINE * 100)
                time.sleep(0.001)

    os.mkfifo(tmp_path / "pipe")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=feed, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        tracecmd.import_trace(tmp_path / "pipe", tmp_path / "a.dat")
    assert os.listdir(tmp_path) == ["pipe"]


def test_several_traces(trace):
    both = tracecmd.Traces(["varied.dat", "./varied.dat"])
    events = trace.table("summary", "events")
    gathered = both.tables("summary")["events"]
    assert events and gathered == [(path, *row) for path in both.paths for row in events]
    assert gathered.columns == ("file", *events.columns) and gathered.units == events.units
    assert both.table("summary", "trace").columns == trace.table("summary", "trace").columns
    rows = both.query("SELECT 1 n, 2 n, 3 file")
    assert rows.columns == ("file", "n", "n", "field_file") and rows[0] == ("varied.dat", 1, 2, 3)


def test_around(trace):
    near = [event.ts for event in trace.events(**tracecmd.around(SECOND + 500, 1000))]
    assert near and near == [event.ts for event in trace if SECOND <= event.ts <= SECOND + 1000]
