"""Arrow and Parquet with their real readers, and Spark. `make test-fleet` installs those."""

import json
import os
import shutil
from pathlib import Path

import harness
import library
import pytest
import samples
import scenes

PAGE = harness.ROOT / "Documentation/trace-cmd-fleet.7.adoc"
UNAME = 5
NR_SMALL, CUT, WORST = 200, 5, 77
IDLE, HOG, SERVER = scenes.IDLE, (20, "hog"), (10, "server")
# Each is for one file in `query`, and gets `file` before its columns and its groups in the others.
QUESTIONS = {
    "wakeups": ("count(*), sum(duration), max(duration), sum(ts % 1009)", "wakeups", ""),
    "runs": ("cpu, count(*), sum(duration), sum(self), count(DISTINCT comm)", "runs", "cpu"),
    "spans": ("kind, count(*), sum(duration)", "spans", "kind"),
    "range": ("count(*), min(ts), max(end_ts)", "wakeups WHERE ts >= 2000000 AND ts < 9000000", ""),
    "events": ("field_comm, count(*), sum(field_pid)", "sched_wakeup", "field_comm"),
}


def environment():
    prefix = harness.reachable(os.environ["TRACE_CMD_FLEET"])
    return {**library.python_environment(), "PATH": f"{prefix}/bin:{os.environ['PATH']}"}


def python(*args, env={}, **options):
    return harness.run("python3", *args, env={**environment(), **env}, **options)


def export(*args, **options):
    return harness.ours("export", *args, env=environment(), **options)


def machine(number, turns):
    """Of three kernels: they differ in byte order, word size, fields, and a field's type."""
    kernel = number % 3
    scene = scenes.Scene(big_endian=kernel == 1, long_size=4 if kernel == 1 else 8)
    scene.option(UNAME, f"Linux web{number % 40} {3 + kernel}.0 x86_64").task(*HOG).task(*SERVER)
    woken = dict(pid=SERVER[0], comm=SERVER[1], prio=120)
    if kernel == 0:
        woken["success"] = 1
        fields = "char comm[16]; pid_t pid; int prio; int success; int target_cpu"
        scene.define("sched/sched_wakeup", fields)
    if kernel:
        scene.define("t/job", "int id; int host" if kernel == 1 else "char id[8]")
        scene.add(500, 0, 0, "job", id=7 if kernel == 1 else "seven")
    for turn in range(turns):
        time, cpu = 10**6 + turn * 10**5, turn % 2
        wait = 80_000 if (number, turn) == (WORST, 9) else 1000 + (number * 31 + turn * 17) % 9000
        scene.switch(time, cpu, IDLE, HOG)
        scene.add(time + 100, cpu, HOG[0], "sched_wakeup", target_cpu=cpu, **woken)
        scene.switch(time + 100 + wait, cpu, HOG, SERVER).switch(time + 90_000, cpu, SERVER, IDLE)
    return scene


@pytest.fixture(scope="module")
def fleet():
    folder = harness.new_folder("fleet")
    for name in "traces/small", "traces/large":
        (folder / name).mkdir(parents=True)
        (folder / name).chmod(0o777)
    for number in range(NR_SMALL):
        stored = dict(version=6, compression="none") if number % 5 == 0 else {}
        machine(number, 100).write(folder / f"traces/small/{number}.dat", **stored)
    cut = folder / f"traces/small/{CUT}.dat"
    os.truncate(cut, cut.stat().st_size - 6000)
    whole = machine(2, 25_000).write(folder / "whole")
    harness.ours("convert", "-i", whole, "-o", folder / "traces/large/large.dat")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def by_query(fleet, name):
    columns, table, key = QUESTIONS[name]
    sql = f"SELECT {columns} FROM {table}" + (f" GROUP BY {key}" if key else "")
    paths = sorted(fleet.glob("traces/*/*.dat"))
    said = harness.ours("query", "--format", "json", sql, *paths, status=3).stdout
    return sorted(list(row.values()) for row in json.loads(said))


def ask(fleet, engine, **options):
    questions = {
        name: f"SELECT file, {columns} FROM {table} GROUP BY file{key and ', '}{key}"
        for name, (columns, table, key) in QUESTIONS.items()
    }
    questions.update(
        worst=library.examples(PAGE, "sql")[0],
        merged="SELECT count(*), count(success) FROM sched_wakeup WHERE file LIKE '%/small/1_.dat'",
        job="SELECT id, count(*), count(field_host) FROM job GROUP BY id ORDER BY id",
        damaged="SELECT host, file, events > 0 FROM files WHERE damage IS NOT NULL",
    )
    script = shutil.copy(harness.ROOT / "tests/fleet/ask.py", fleet)
    said = python(script, engine, input=json.dumps(questions), cwd=fleet, timeout=900, **options)
    answers = json.loads(said.stdout)
    for name in QUESTIONS:
        assert sorted(answers[name]) == by_query(fleet, name), name
    assert len(answers["wakeups"]) == NR_SMALL + 1 and len(answers["worst"]) == 40
    worst = f"{fleet}/traces/small/{WORST}.dat"
    assert answers["worst"][0] == ["web37", worst, "server", 80_000, "hog", 80_000]
    assert answers["merged"] == [[1000, 300]]
    assert answers["job"] == [["7", 67, 67], ["seven", 67, 0]]
    assert answers["damaged"] == [["web5", f"{fleet}/traces/small/{CUT}.dat", True]]
    return answers


def test_duckdb_on_the_export_agrees_with_query(fleet):
    said = export("-o", fleet / "all.parquet", fleet / "traces", status=3).stderr
    assert f"small/{CUT}.dat" in said and "all that was intact is in" in said
    ask(fleet, "duckdb")


def test_spark_agrees_with_query(fleet):
    # The workers write in Spark's own folder.
    where = "import pyspark; print(pyspark.__path__[0])"
    home = harness.new_folder("spark")
    for part in Path(python("-c", where).stdout.strip()).iterdir():
        (home / part.name).symlink_to(part)
    env = dict(SPARK_HOME=str(home), SPARK_SCALA_VERSION="2.13", PYSPARK_PYTHON="python3")
    env.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
    # Three JVMs that live for a minute would spend most of it in the optimizing compiler.
    env.update(JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    answers = ask(fleet, "spark", env=env)
    columns, (tasks, *sums) = answers["split"]
    assert answers["workers"] == 2 and columns == ["ts", "duration"] and tasks > 1
    assert sums == next(row[1:3] for row in answers["wakeups"] if "large" in row[0])
    assert any(f"small/{CUT}.dat" in log.read_text() for log in home.glob("work/*/*/stderr"))


def test_spark_is_given_only_the_parts_in_a_time_range(fleet):
    script = f"""if True:
        from tracecmd.spark import TraceDataSource
        options = dict(path="{fleet}/traces/large", partition_bytes="1", table="runs")
        source = TraceDataSource(options)
        reader = source.reader(source.schema())
        assert len(reader.partitions()) > 1
        source = TraceDataSource(dict(options, ts_start="1100001", ts_end="1300001"))
        reader = source.reader(source.schema())
        (part,) = reader.partitions()
        print(*(ts for batch in reader.read(part) for ts in batch["ts"].to_pylist()))
    """
    sql = "SELECT ts FROM runs WHERE ts > 1100000 AND ts <= 1300000"
    expected = harness.ours("query", "--format", "csv", sql, fleet / "traces/large/large.dat")
    assert python("-c", script).stdout.split() == expected.stdout.split()[1:] != []


def test_pyarrow_polars_and_duckdb_read_a_trace():
    samples.varied().instance("").task(11, b"caf\xe9").marker(10**10, 1, 11, "\udcff").write()
    script = """if True:
        import duckdb, polars, pyarrow, tracecmd
        trace = tracecmd.Trace()
        for name in "events", "print", "spans":
            stream = trace.arrow(name, all_columns=True)
            table = pyarrow.table(stream)
            table.validate(full=True)
            assert polars.DataFrame(stream).rows() == duckdb.sql("FROM stream").fetchall()
            assert [(len(table),)] == trace.query(f"SELECT count(*) FROM {name}")
        sql = "SELECT comm, avg(ts) FROM events GROUP BY comm"
        assert pyarrow.table(trace.arrow_query(sql)) == trace.query(sql).arrow()
        events = trace.table("summary", "events")
        assert len(events.arrow()) == len(events) > 0
        print(ascii(pyarrow.table(trace.arrow("print", ["comm", "buf"])).to_pylist()[-1]))
    """
    assert python("-c", script).stdout == ascii({"comm": "caf\ufffd", "buf": "\ufffd"}) + "\n"


def test_the_options_of_the_export():
    machine(1, 50).write("a.dat")
    Path("junk.dat").write_text("this is no trace")
    selection = "--from", "+2ms", "--to", "+4ms", "--cpu", 1, "--comm", "serv*"
    export("--format=parquet", "-o", "out", "--table=runs", "--all-columns", *selection, "a.dat")
    assert sorted(str(path) for path in Path("out").rglob("*.parquet")) == [
        f"out/{table}/host=web1/part-00000.parquet" for table in ("files", "runs")
    ]
    script = "import pyarrow.parquet as p; print(*p.read_table('out/runs')['task'].to_pylist())"
    tasks = harness.ours("query", "--format=csv", *selection, "SELECT task FROM runs", "a.dat")
    assert python("-c", script).stdout.split() == tasks.stdout.split()[1:] != []

    for words, status, cause in [
        ("-o out --format parquet a.dat", 1, "out is in the way"),
        ("-o x.parquet --table nope a.dat", 2, "no input has a table 'nope'"),
        ("-o x.parquet a.dat missing.dat", 1, "missing.dat"),
        ("-o x.parquet junk.dat", 1, "junk.dat"),
    ]:
        assert cause in export(*words.split(), status=status).stderr
        assert list(Path().glob("x.*")) == []
    assert "junk.dat" in export("-o", "x.parquet", "junk.dat", "a.dat", status=3).stderr
    assert Path("x.parquet/files/host=unknown").is_dir()


def test_names_from_a_trace_stay_in_the_folder():
    scene = machine(1, 1).write("a.dat", version=6, compression="none")
    Path("a.dat").write_bytes(scene.read_bytes().replace(b"Linux web1", b"Linux ../."))
    export("-o", "x.parquet", "a.dat")
    assert {path.name for path in Path("x.parquet").glob("*/*")} == {"host=..%2F."}
