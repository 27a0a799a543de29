"""`query`: its tables and functions, and that no shortcut of its planner changes an answer."""

import json
import os
import random
import re
import resource
import sqlite3

import harness
import pytest
import traces
from harness import corpus, ours

TASKS = [(0, "swapper"), (11, "sh"), (12, "Sh"), (13, "two words"), (14, "make"), (15, "make")]


def query(sql, *args, **options):
    """The rows, as lists."""
    text = ours("query", "--format", "json", sql, *args, **options).stdout
    return json.loads(text, object_pairs_hook=lambda pairs: [value for _, value in pairs])


@pytest.fixture
def small():
    trace = traces.Trace().task(7, "bash").task(9, "sleep").option(5, "Linux box 6.1.0 x86_64")
    trace.switch(1000, 0, (0, "swapper"), (7, "bash"), state=0)
    trace.add(1100, 0, 7, "sys_enter", id=257, args=[1, 2, 3, 4, 5, 6])
    trace.stack(1101, 0, 7, "do_open", "do_syscall_64")
    trace.add(1200, 0, 7, "sched_waking", comm="sleep", pid=9, prio=120, target_cpu=1)
    trace.add(1210, 0, 7, "sched_wakeup", comm="sleep", pid=9, prio=120, target_cpu=1)
    trace.add(1300, 0, 7, "sys_exit", id=257, ret=-2)
    trace.switch(1510, 1, (0, "swapper"), (9, "sleep"), state=0)
    trace.marker(1600, 1, 9, "hello")
    trace.switch(2000, 0, (7, "bash"), (0, "swapper"), state=2)
    trace.switch(2510, 1, (9, "sleep"), (0, "swapper"))
    return trace.instance("net").add(3000, 1, 9, "function", ip="@tcp_sendmsg").write()


def test_an_event_type_is_a_table(small):
    text = ours("query", "--format", "csv", "SELECT * FROM sched_waking").stdout
    assert text.splitlines() == [
        "ts,cpu,pid,comm,field_comm,field_pid,prio,target_cpu,stack",
        "1200,0,7,bash,sleep,9,120,1,",
    ]
    assert query('SELECT count(*) FROM "sched:sched_switch"') == [[4]]
    assert query("SELECT buf, ksym(ip) FROM print") == [["hello", "tracing_mark_write"]]
    assert query("SELECT name, text, instance FROM events WHERE ts = 3000") == [
        ["function", " tcp_sendmsg <-- 0x0", "net"]
    ]


def test_fields_have_their_types():
    fields = "s8 a; u64 b; u8 c[3]; s16 d[2]; const char *e; const char *f; __data_loc char[] ts"
    values = dict(a=-1, b=2**64 - 2, c=[1, 2, 255], d=[-1, 5], e="&known", f=0x1234, ts="late")
    for layout in {}, dict(big_endian=True, long_size=4):
        trace = traces.Trace(**layout).define("test/kinds", fields)
        trace.add(1, 0, 1, "kinds", **values).write()
        assert query("SELECT a, b, hex(c), d ->> 0, e, f, field_ts FROM kinds") == [
            [-1, -2, "0102FF", -1, "known", "0x1234", "late"]
        ]


def test_spans_are_tables(small):
    assert query("SELECT ts, end_ts, duration, cpu, comm, state FROM runs") == [
        [1000, 2000, 1000, 0, "bash", "D"],
        [1510, 2510, 1000, 1, "sleep", "S"],
    ]
    assert query("SELECT duration, pid, waker_comm, waker_context FROM wakeups") == [
        [300, 9, "bash", "task"]
    ]
    assert query("SELECT name, duration, number, result FROM spans WHERE kind = 'syscall'") == [
        ["openat", 200, 257, -2]
    ]
    assert query("SELECT syscall_name(id), errno_name(ret) FROM sys_exit") == [["openat", "ENOENT"]]


def test_a_stack_goes_with_its_own_event():
    trace = traces.Trace()
    count = 5000  # Several batches, so that some stacks are in the one after their event's.
    for i in range(count):
        trace.add(10 * i, 0, 1, "sys_exit", id=i)
        trace.add(10 * i + 1, 1, 2, "sys_enter", id=i).stack(10 * i + 2, 1, 2, "other_cpu")
        if i % 3 == 0:
            trace.add(10 * i + 3, 0, 1, "softirq_raise", common_flags=8)
            trace.add(10 * i + 4, 0, 1, "kernel_stack", size=1, caller="@irq", common_flags=8)
        if i % 2:
            trace.add(10 * i + 5, 0, 1, "sys_enter", id=i)
        trace.stack(10 * i + 6, 0, 1, f"f{i % 7}", "main")
    trace.write()
    wanted = [[None if i % 2 else f"f{i % 7}\nmain"] for i in range(count)]
    assert query("SELECT stack FROM sys_exit") == wanted
    assert query("SELECT stack FROM events WHERE name = 'sys_exit'") == wanted


@pytest.mark.parametrize(
    "call, wanted",
    [
        ("percentile(x, 0)", 1),
        ("percentile(x, 7)", 70),
        ("percentile(x, 99.9)", 999),
        ("percentile(x, 100)", 1000),
        ("median(x / 100)", 5),
        ("median(iif(x % 2, x + 0.5, x))", 500),
        ("median(-x / 4.0)", -125.25),
        ("percentile(x + 9007199254740992, 0.1)", 9007199254740993),
        ("median(NULL)", None),
        ("quantize(NULL)", None),
    ],
)
def test_percentiles_are_by_nearest_rank(small, call, wanted):
    numbers = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 1000)"
    assert query(f"{numbers} SELECT {call} FROM n") == [[wanted]]


def test_quantize_draws_as_dtrace_does(small):
    values = "VALUES (-2, 1), (0, 1), (2, 1), (3, 1), (4, 4)"
    assert query(f"SELECT quantize(column1, column2) FROM ({values})")[0][0].splitlines() == [
        "           value  ------------- Distribution ------------- count",
        "              -4 |                                         0",
        "              -2 |@@@@@                                    1",
        "              -1 |                                         0",
        "               0 |@@@@@                                    1",
        "               1 |                                         0",
        "               2 |@@@@@@@@@@                               2",
        "               4 |@@@@@@@@@@@@@@@@@@@@                     4",
        "               8 |                                         0",
    ]
    extremes = "VALUES (-9223372036854775808), (9223372036854775807)"
    assert len(query(f"SELECT quantize(column1) FROM ({extremes})")[0][0].splitlines()) == 129


@pytest.mark.parametrize(
    "flags, events, runs",
    [
        (["--cpu", 1], 4, 1),
        (["--from", "+500ns"], 5, 1),
        (["--to", "0.000002"], 9, 1),
        (["--pid", 9], 3, 1),
        (["--comm", "ba*"], 6, 1),
        (["-B", "net"], 1, 0),
    ],
)
def test_the_selection_applies_to_every_table(small, flags, events, runs):
    sql = "SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM runs)"
    assert query(sql, *flags) == [[events, runs]]


def test_conditions_narrow_the_selection(small):
    assert query("SELECT ts FROM events WHERE cpu = 0", "--cpu", 1) == []
    assert query("SELECT ts FROM events WHERE ts < 1600", "--from", "+500ns") == [[1510]]


def test_the_schema_lists_what_is_there(small):
    tables = {name: (rows, columns) for name, rows, columns in query("--schema")}
    assert list(tables)[:4] == ["events", "runs", "wakeups", "spans"]
    assert tables["sys_exit"][0] == 1 and tables["sched_switch"][0] == 4
    assert tables["sys_exit"][1].startswith("ts, cpu, pid, comm, id, ret, [text], stack")


def test_statements_run_in_turn_and_may_come_from_a_file(small, work):
    (work / "q.sql").write_text("CREATE VIEW v AS SELECT pid FROM runs;\nSELECT * FROM v; -- end")
    assert ours("query", "-f", "q.sql", "--format=csv", small).stdout.split() == ["pid", "7", "9"]
    assert ours("query", "ATTACH 'o.db' AS o; CREATE TABLE o.r AS SELECT * FROM runs").stdout == ""
    assert sqlite3.connect("o.db").execute("SELECT sum(duration) FROM r").fetchall() == [(2000,)]


@pytest.mark.parametrize(
    "args, message",
    [
        ([], "no query was given"),
        ([" ; "], "the query is empty"),
        (["SELECT 1,\n  nope FROM runs"], "no such column: nope\n    nope FROM runs\n    ^"),
        (['SELECT "nope" FROM runs'], "no such column: nope"),
        (["SELECT sum(nope) FROM runs"], "SELECT sum(nope) FROM runs\n"),
        (["SELECT * FROM sched_swich"], "did you mean 'sched_switch'?"),
        (["SELECT * FROM kmalloc"], "trace-cmd record -e kmalloc"),
        (["SELECT percentile(ts, 101) FROM events"], "from 0 to 100"),
        (["SELECT quantize(comm) FROM events"], "quantize() takes numbers"),
        (["DELETE FROM events"], "may not be modified"),
        (["--schema", "-f", "x"], "cannot go with"),
        (["--format", "xml", "SELECT 1"], "xml"),
    ],
)
def test_a_wrong_query_says_why(small, args, message):
    result = ours("query", *args, status=2)
    assert message in result.stderr and not result.stdout


def test_an_empty_table_says_what_would_fill_it():
    traces.Trace().define("kmem/unused", "int a").marker(1, 0, 1, "x").write()
    assert "record -e kmem:unused" in ours("query", "SELECT * FROM unused").stderr
    assert "trace-cmd record" in ours("query", "SELECT * FROM wakeups").stderr
    assert ours("query", "SELECT * FROM print WHERE ts > 5").stderr == ""


def test_text_from_the_trace_stays_text():
    name = '=1,"\x1b[2J'
    traces.Trace().task(1, name).marker(1, 0, 1, "x").write()
    assert query("SELECT comm FROM events") == [[name]]
    assert "\x1b" not in ours("query", "SELECT comm FROM events").stdout


def test_a_full_disk_is_a_failure(small):
    with open("/dev/full", "w") as full:
        assert "No space" in ours("query", "SELECT * FROM events", stdout=full, status=1).stderr


@pytest.fixture(scope="module")
def busy():
    """A trace with ties in time, and plain SQLite tables of the same rows."""
    rng, trace, now = random.Random(7), traces.Trace(), 10**9
    running = [TASKS[0]] * 3
    for task in TASKS[1:]:
        trace.task(*task)
    for _ in range(2500):
        now += rng.choice([0, 0, 1, 5000, 90000])
        cpu, task = rng.randrange(3), rng.choice(TASKS)
        if task[0] and task in running:
            trace.add(now, cpu, running[cpu][0], "sys_exit", id=rng.randrange(4), ret=now % 5 - 2)
        elif task[0] and rng.random() < 0.5:
            trace.add(now, cpu, running[cpu][0], "sched_wakeup", comm=task[1], pid=task[0])
        elif task != running[cpu]:
            trace.switch(now, cpu, running[cpu], task)
            running[cpu] = task
    path = trace.write(harness.new_folder("query") / "busy.dat")
    db = sqlite3.connect(":memory:")
    for table in "events", "sched_switch", "sched_wakeup", "sys_exit", "runs", "wakeups", "spans":
        columns = query(f"SELECT name, type FROM pragma_table_info('{table}')", path)
        db.execute(f"CREATE TABLE {table}({', '.join(' '.join(pair) for pair in columns)})")
        marks = ", ".join("?" * len(columns))
        db.executemany(
            f"INSERT INTO {table} VALUES ({marks})", query(f"SELECT * FROM {table}", path)
        )
    return path, db


QUESTIONS = """
SELECT ts, name FROM events WHERE ts > 1020000000 AND ts <= 1.021e9 + 0.5 AND cpu = 1
SELECT count(*) FROM events WHERE ts >= '1020000000' AND cpu = '2' AND pid < 'text'
SELECT count(*) FROM events WHERE cpu = 1.5 OR cpu = -1 OR cpu = 99999 OR ts < -5 OR ts = NULL
SELECT count(*), sum(ts), min(ts), avg(pid) FROM events WHERE cpu = 7
SELECT count(*) FROM events WHERE cpu IN (0, 2) AND (pid = 11 OR ts > 1030000000)
SELECT count(*) FROM events WHERE comm = 'sh' COLLATE NOCASE
SELECT min(ts) FROM events WHERE comm = 'two words'
SELECT max(ts) FROM sys_exit WHERE ret = -2
SELECT ts, duration, comm FROM runs WHERE ts >= 1020000000 AND end_ts < 1022000000 AND cpu = 0
SELECT ts, waker_comm FROM wakeups WHERE ts > 1040000000
SELECT kind, count(*), max(self) FROM spans WHERE kind = 'sleep' AND ts > 1010000000
SELECT comm, count(*), sum(duration), min(duration), avg(self) FROM runs GROUP BY comm
SELECT comm, count(DISTINCT cpu), count(state), max(duration) FROM runs AS r GROUP BY r.comm
SELECT cpu, max(duration), pid FROM runs GROUP BY cpu HAVING count(*) > 1 ORDER BY count(*)
SELECT [comm], "count"(*), sum(`duration`), avg(r."self") FROM "runs" AS r GROUP BY "comm"
SELECT comm, /* count(*) ' */ count(/**/*), sum(cpu) FROM runs GROUP BY comm -- ' max(ts)
SELECT 'a\\', 'it''s sum(cpu)', count('cpu'), count(*) AS "sum(""cpu)" FROM runs GROUP BY cpu
SELECT 'a\\', 'it''s sum(cpu)', count(*) AS [from], sum(pid) AS "sum(""cpu)" FROM runs GROUP BY cpu
SELECT cpu, count(*), "total"(pid) FROM runs GROUP BY cpu
SELECT cpu, count(*), length([group_concat](pid)) FROM runs GROUP BY cpu
SELECT count(*) FROM runs WHERE cpu = 1 UNION ALL VALUES (1)
SELECT cpu, count(*), (SELECT count(*)) FROM runs GROUP BY cpu
SELECT pid % 2, count(*), SUM(ret) FROM sys_exit WHERE id != 1 GROUP BY 1
SELECT count(*), sum(ret * 2), total(ret), count(*) FILTER (WHERE id = 1) FROM sys_exit
SELECT count(stack), count(waker_pid), sum(waker_pid), count(*) FROM wakeups, (SELECT NULL stack)
SELECT count(number), sum(number), avg(number), min(name), count(*) FROM spans
SELECT comm, 'count(*)', count(*) AS n, count(*) OVER () FROM events GROUP BY comm ORDER BY comm
SELECT lower(comm), count(*) FROM events GROUP BY comm COLLATE NOCASE
SELECT text, name, count(*) FROM events GROUP BY text, name
SELECT next_comm, cpu, group_concat(ts % 97) FROM sched_switch GROUP BY 1, 2
SELECT ts / 10000000, count(*), max(pid) FROM events GROUP BY 1
SELECT DISTINCT state, comm FROM runs
SELECT comm, cpu FROM events ORDER BY comm DESC, cpu LIMIT 400 OFFSET 300
SELECT number, kind FROM spans GROUP BY number, kind ORDER BY number, kind DESC
SELECT ts FROM runs ORDER BY ts LIMIT 50
SELECT ts FROM events ORDER BY ts DESC LIMIT 50
SELECT count(*), sum(s.ts - w.ts) FROM sched_wakeup w JOIN sched_switch s ON next_pid = field_pid
SELECT count(*) FROM sched_wakeup JOIN runs ON runs.comm = field_comm AND runs.cpu = 1
SELECT r.comm, count(*) FROM runs r JOIN events e ON e.cpu = r.cpu
    AND e.ts >= r.ts AND e.ts < r.end_ts GROUP BY r.comm
SELECT ts, (SELECT min(ts) FROM sched_switch WHERE next_pid = field_pid AND ts > w.ts),
    (SELECT max(ts) FROM runs WHERE pid = field_pid AND ts < w.ts),
    (SELECT ts FROM events WHERE cpu = w.cpu AND ts < w.ts ORDER BY ts DESC LIMIT 1),
    (SELECT count(*) FROM sys_exit WHERE id = 1) FROM sched_wakeup w
SELECT count(*) FROM sched_wakeup JOIN sched_switch ON next_pid = field_pid OR prev_pid = field_pid
SELECT count(*), sum(e.ts) FROM sys_exit x JOIN events e ON e.ts = x.ts OR e.ts = x.ts + x.id
SELECT count(*), count(a.ts), count(b.ts) FROM sys_exit a FULL JOIN events b ON b.ts = a.ts + 1
SELECT count(*), count(b.ts) FROM wakeups a LEFT JOIN runs b ON b.ts = a.end_ts AND b.pid = a.pid
SELECT count(*) FROM sys_exit a, sys_exit b WHERE a.id + 1 = b.ret * 2
"""


@pytest.mark.parametrize("sql", re.split(r"\n(?=\S)", QUESTIONS.strip()))
def test_answers_are_those_of_plain_tables(busy, sql):
    path, db = busy
    answer, wanted = query(sql, path), [list(row) for row in db.execute(sql)]
    if not re.search(r"ORDER BY [^()]*$", sql):
        answer, wanted = sorted(answer, key=repr), sorted(wanted, key=repr)
    assert wanted and answer == wanted


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT cpu, percentile(duration{0}, 99.5), median(self{0}), count(*) FROM runs GROUP BY 1",
        "SELECT name, percentile(ts{0}, 0), percentile(e.pid{0}, 75) FROM events e GROUP BY name",
        "SELECT median(number{0}), sum(number) FROM spans",
        "SELECT median(ts{0}), count(*) FROM events WHERE pid = -1",
        "SELECT ts % 3, median(duration{0}) FROM runs GROUP BY 1",
    ],
)
def test_the_percentile_of_a_column_is_that_of_an_expression(busy, sql):
    assert query(sql.format(""), busy[0]) == query(sql.format(" + 0"), busy[0])


def test_groups_of_each_cpu_outgrow_their_memory():
    trace = traces.Trace()
    for n in range(24000):
        trace.add(1000 + n, n % 2, 7, "sys_exit", id=n // 3, ret=n)
    sql = "SELECT id, count(*), sum(ret), median(ret) FROM sys_exit GROUP BY id"
    assert query(sql, trace.write()) == [[n, 3, 9 * n + 3, 3 * n + 1] for n in range(8000)]


def test_a_sum_overflows_only_if_it_must():
    trace = traces.Trace().define("test/big", "s64 x; int key")
    for time, (key, x) in enumerate([(0, 2**62), (0, 2**62 - 1), (1, 2**62), (1, 2**62)]):
        trace.add(time + 1, 0, 1, "big", x=x, key=key)
    trace.write()
    assert query("SELECT sum(x) FROM big WHERE key = 0") == [[2**63 - 1]]
    assert query("SELECT avg(x), count(*) FROM big WHERE key = 1") == [[2.0**62, 2]]
    assert "overflow" in ours("query", "SELECT sum(x) FROM big", status=2).stderr


def test_a_large_inner_table_is_sorted_in_pieces():
    trace = traces.Trace().define("t/e", "int key")
    for i in range(17000):
        trace.add(i + 1, 0, 1, "e", key=i % 8500)
    trace.write()
    sql = "SELECT count(*), sum(b.ts - a.ts) FROM e a JOIN e b ON a.key = b.key AND b.ts > a.ts"
    assert query(sql) == [[8500, 8500 * 8500]]


def test_groups_that_outgrow_memory_are_merged():
    count, trace = 12000, traces.Trace()
    for i in range(count):
        trace.script(f"{i + 1} 0 {i % 5} print buf={i % 9000:05}{'x' * 1500}")
    trace.write()
    sql = "SELECT pid, sum(length(buf)), group_concat(substr(buf, 1, 5)) FROM print GROUP BY pid"
    assert query(sql) == [
        [pid, count // 5 * 1505, ",".join(f"{i % 9000:05}" for i in range(pid, count, 5))]
        for pid in range(5)
    ]
    counts = query("SELECT substr(buf, 1, 5), count(*) FROM print GROUP BY buf")
    assert counts == [[f"{i:05}", 2 if i < 3000 else 1] for i in range(9000)]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    refused = ours("query", sql, status=1, preexec_fn=limit_files, restore_signals=False)
    assert "TMPDIR" in refused.stderr and not refused.stdout


def test_a_full_temporary_file_of_sqlite_is_explained(small):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 9000)"
    sql += " SELECT zeroblob(1000) || i FROM n ORDER BY -i"
    refused = ours("query", sql, status=1, preexec_fn=limit_files, restore_signals=False)
    assert "the query's temporary file: File too large" in refused.stderr
    assert "set TMPDIR" in refused.stderr and not refused.stdout


@pytest.mark.parametrize("table", ["events", "sched_switch", "runs"])
def test_a_rowid_is_the_same_in_any_order(small, table):
    plain = query(f"SELECT rowid, ts FROM {table}")
    assert len({rowid for rowid, _ in plain}) == len(plain) > 1
    for order in "cpu", "comm DESC, pid", "ts DESC", "rowid":
        assert sorted(query(f"SELECT _rowid_, ts FROM {table} ORDER BY {order}")) == sorted(plain)
    grouped = query(f"SELECT max(oid), count(*) FROM {table} GROUP BY cpu")
    assert grouped == query(f"SELECT max(rowid), count(*) FROM {table} GROUP BY cpu + 0")


def test_only_a_rowid_leaves_grouping_to_sqlite(small):
    plan = "EXPLAIN QUERY PLAN SELECT max({}) FROM sched_switch GROUP BY cpu"
    assert "B-TREE" in str(query(plan.format("rowid")))
    assert "B-TREE" not in str(query(plan.format("pid")))


def test_spans_past_a_limit_are_not_left_out_in_silence():
    trace = traces.Trace()
    for depth in range(10000):
        trace.add(depth, 0, 7, "funcgraph_entry", func="@f", depth=depth)
    trace.write()
    assert "limit of" in ours("query", "SELECT count(*) FROM spans").stderr
    assert "limit of" in ours("export", "-o", "out.pftrace").stderr


def test_a_second_input_is_read_too(small):
    other = traces.Trace().add(1, 0, 7, "kfree").write("other.dat")
    for inputs in ["-i", small, "-i", other], ["-i", small, other], [small, other]:
        answer = ours("query", "SELECT count(*) FROM events", *inputs, "--format", "csv")
        assert answer.stdout.splitlines()[2:] == [f"{other},1"]


def test_data_that_the_conditions_leave_out_is_not_read():
    trace = traces.Trace()
    for i in range(40000):
        trace.add(1000 + i, i % 2, 1, "sys_exit", id=i)
    path = trace.write(**traces.FORMATS["v6"])
    # A page in the second half of the last CPU's data claims more bytes than it has.
    with open(path, "r+b") as file:
        file.seek(os.path.getsize(path) - 10 * 4096 + 8)
        file.write(b"\xff\xff\xff\x00")
    assert 39000 < query("SELECT count(*) FROM events", status=3)[0][0] < 40000
    assert query("SELECT count(*) FROM events WHERE cpu = 0") == [[20000]]
    assert query("SELECT count(*) FROM sys_exit WHERE ts BETWEEN 2001 AND 3000") == [[1000]]


def test_counts_are_those_of_the_report():
    path = corpus("dat/azure-5.0-all-events.dat")
    lines = re.findall(r"\d\.\d{6}: (\w+):", harness.debian("report", "-R", path).stdout)
    wanted = [[name, lines.count(name)] for name in sorted(set(lines))]
    assert query("SELECT name, count(*) FROM events GROUP BY name", path) == wanted


def test_the_examples_of_the_manual_run(small):
    page = (harness.ROOT / "Documentation/trace-cmd-query.1.adoc").read_text()
    examples = re.findall(r"^\$ trace-cmd query .(.*?).\n----", page, re.MULTILINE | re.DOTALL)
    traces.Trace().add(1, 0, 1, "kmalloc", call_site="@f").write("kmem.dat")
    assert len(examples) == 5
    for sql in examples:
        result = ours("query", sql, "kmem.dat" if "kmalloc" in sql else small)
        assert len(result.stdout.splitlines()) > 1 or "ATTACH" in sql
