"""The analyses give the same tables to the command line, SQL, C and Python."""

import json
from pathlib import Path

import harness
import library
import pytest
from harness import ours
from scenes import IDLE, Scene, ask

A, B = (10, "alpha"), (20, "beta")


@pytest.fixture(autouse=True)
def trace():
    scene = Scene().task(*A).task(*B)
    for i in range(1, 40):
        task, at = (A, B)[i % 2], i * 10_000
        scene.wake(at, 0, IDLE, task, 0).switch(at + i * 17, 0, IDLE, task)
        scene.irq(at + 1000, at + 1000 + i, 0, task).switch(at + 5000, 0, task, IDLE)
    return scene.write()


def python(code):
    code = f"print(json.dumps({code}, default=lambda missing: None))"
    code = f"import json, tracecmd; trace = tracecmd.Trace(); {code}"
    return json.loads(library.python("-c", code).stdout)


def as_list(table):
    return table if isinstance(table, list) else [table]


@pytest.mark.parametrize(
    "command, arguments",
    [
        ("summary", {}),
        ("latency wakeup", dict(kind="wakeup")),
        ("latency wakeup --by comm --top 1", dict(kind="wakeup", by="comm", top=1)),
        ("latency irq --worst 5", dict(kind="irq", worst=5)),
    ],
)
def test_every_table_is_the_same_everywhere(command, arguments):
    name, wanted = command.split()[0], ask(*command.split())
    rows = "[dict(zip(rows.columns, row)) for row in rows]"
    got = python(f"{{key: {rows} for key, rows in trace.tables({name!r}, **{arguments}).items()}}")
    assert list(got) == list(wanted) and len(got) > 3
    listed = ", ".join(f"'{key}={value}'" for key, value in arguments.items())
    for table in wanted:
        in_sql = ask("query", f"SELECT * FROM {name}_{table}({listed})")
        for row, ours_, sql in zip(as_list(wanted[table]), got[table], in_sql, strict=True):
            assert ours_ == pytest.approx(row, rel=0, abs=0.01)
            row = {key.removesuffix("_ns"): value for key, value in row.items()}
            assert sql == pytest.approx(dict.fromkeys(sql) | row, rel=0, abs=0.01)


def test_the_manuals_program_gets_the_figures_of_the_frame():
    page = harness.ROOT / "Documentation/tracecmd_analysis_new.3.adoc"
    (code,) = library.examples(page, "c")
    assert len(code.splitlines()) <= 30
    Path("example.c").write_text(code)
    said = harness.run(library.built_for_ours(Path("example.c")), env=library.environment()).stdout
    in_c = [dict(word.split("=") for word in line.split()) for line in said.splitlines()]
    groups = ask("latency", "wakeup")["groups"]
    assert [group["max_ns"] for group in groups] == [39 * 17, 38 * 17]
    assert in_c == [{k: str(v) for k, v in row.items() if type(v) is int} for row in groups]
    assert python("trace.latency('wakeup').to_dict('records')") == groups


def test_frames():
    types, units, tasks, change = python(
        "[(f := trace.latency('wakeup', table='causes')).dtypes.astype(str).to_dict(),"
        " f.attrs['units'], trace.summary(comm='beta').pid.tolist(),"
        " trace.latency('wakeup', baseline=trace).to_dict('records')]"
    )
    assert (types["time_ns"], units["time_ns"], tasks) == ("int64", "ns", [20])
    assert change == ask("latency", "wakeup", "--baseline", "trace.dat")["groups"]


def test_an_analysis_in_a_join_and_with_a_selection():
    sql = """SELECT g.name, g.count, count(*) AS n FROM wakeups w JOIN latency_groups('wakeup') g
        USING (pid) GROUP BY 1"""
    assert ask("query", sql, "--pid", "20") == [dict(name="beta", count=20, n=20)]
    sql = """WITH kinds(kind) AS (VALUES ('irq'), ('wakeup'))
        SELECT kinds.kind, max FROM kinds, latency_total(kinds.kind)"""
    assert ask("query", sql) == [dict(kind="irq", max=39), dict(kind="wakeup", max=39 * 17)]


@pytest.mark.parametrize(
    "name, table",
    [("flamegraph", "stacks"), ("profile", "events"), ("hist", "calls"), ("mem", "functions")],
)
def test_the_other_analyses(name, table):
    scene = Scene().task(*A).call(100, 900, 0, A, "vfs_read").syscall(50, 950, 0, A, 0)
    scene.add(990, 0, 10, "function", ip="@vfs_read", parent_ip="@ksys_read")
    scene.add(995, 0, 10, "kmalloc", call_site="@vfs_read", ptr=8, bytes_req=9, bytes_alloc=16)
    scene.write()
    rows = python(f"trace.table({name!r})")
    in_sql = ask("query", f"SELECT * FROM {name}_{table}")
    signed = [[v - 2**64 if type(v) is int and v >= 2**63 else v for v in row] for row in rows]
    assert rows and signed == [list(row.values()) for row in in_sql]
    assert python(f"len(trace.{name}())") == len(rows)


def test_a_flame_graph_is_drawn():
    Scene().task(*A).call(100, 900, 0, A, "vfs_read").write()
    python("trace.flamegraph_svg('ours.svg')")
    assert Path("ours.svg").read_text() == ours("flamegraph", "-o", "-").stdout


def test_an_event_keeps_its_name():
    Scene().define("t/summary_events", "int x").add(1, 0, 1, "summary_events", x=7).write()
    assert ask("query", "SELECT x FROM summary_events") == [dict(x=7)]
    assert ask("query", 'SELECT count FROM "summary.events"') == [dict(count=1)]


@pytest.mark.parametrize(
    "call, words",
    [("", "a kind"), ("'nope'", "nope"), ("'wakeup', 'nope=1'", "sort"), ("NULL", "is NULL")],
)
def test_wrong_arguments(call, words):
    assert words in ours("query", f"SELECT * FROM latency_groups({call})", status=2).stderr
