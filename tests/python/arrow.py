"""Arrow streams, with SQL as their oracle. tests/command/test_python.py runs this."""

import gc
import sys
from collections import Counter

import pytest
import streams
import tracecmd
from tracecmd import Trace

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 33000) "


def by_sql(trace, table, names, **selection):
    def valid(value):
        is_text = isinstance(value, str)
        return value.encode(errors="surrogateescape").decode(errors="replace") if is_text else value

    columns = ", ".join(f'"{name}"' for name in names)
    rows = trace.query(f"SELECT {columns} FROM {table}", **selection)
    return [tuple(map(valid, row)) for row in rows]


@pytest.mark.parametrize("all_columns", [False, True])
@pytest.mark.parametrize(
    "path, table",
    [
        *(("varied.dat", name) for name in ("events", "sched_switch", "print", "spans")),
        *(("busy.dat", name) for name in ("runs", "wakeups", "spans")),
        ("odd.dat", "kinds"),
        ("odd.dat", "events"),
        ("pointers.dat", "pointers"),
        ("names.dat", "named"),
    ],
)
def test_a_table_is_that_of_sql(path, table, all_columns):
    trace = Trace(path)
    stream = trace.arrow(table, all_columns=all_columns)
    names = [name for name, _ in streams.schema(stream)]
    assert ("instance" in names) == all_columns
    assert streams.rows(stream) == by_sql(trace, table, names) != []


def test_text_is_made_valid_and_types_are_fixed():
    stream = Trace("odd.dat").arrow("kinds", ["comm", "s", "big", "raw", "numbers"])
    assert [kind for _, kind in streams.schema(stream)] == list("uulzu")
    assert streams.rows(stream) == [("caf\ufffd", "a\ufffdb", -1, b"\1\2\3\4", "[1,-2]")]


def test_a_selection():
    trace, selection = Trace("varied.dat"), dict(cpu=1, start=2 * 10**9, end=3 * 10**9)
    rows = streams.rows(trace.arrow("sched_switch", ["next_pid", "ts"], **selection))
    assert rows == by_sql(trace, "sched_switch", ["next_pid", "ts"], **selection) != []


@pytest.mark.parametrize("table", ["events", "sched_switch", "runs", "wakeups", "spans"])
def test_ranges_that_adjoin_give_each_row_once(table):
    trace = Trace("busy.dat")
    whole = streams.rows(trace.arrow(table))
    cuts = [None, *sorted(row[0] for row in whole)[:: len(whole) // 7], None]
    parts = [streams.rows(trace.arrow(table, ts=ends)) for ends in zip(cuts, cuts[1:])]
    assert Counter(row for part in parts for row in part) == Counter(whole)
    assert sum(map(bool, parts)) >= 7 and streams.rows(trace.arrow(table, ts=(0, 0))) == []


def test_the_types_of_a_query():
    sql = "VALUES (1, 1, 1, x'00', NULL), (NULL, 2.5, 'a', 'b', NULL)"
    stream = Trace("varied.dat").arrow_query(sql)
    assert [kind for _, kind in streams.schema(stream)] == list("lguzu")
    assert streams.rows(stream) == [(1, 1.0, "1", b"\0", None), (None, 2.5, "a", b"b", None)]


def test_a_column_without_values_has_the_type_of_its_table():
    stream = Trace("varied.dat").arrow_query("SELECT ts, comm FROM runs WHERE pid = -5")
    assert streams.schema(stream) == [("ts", "l"), ("comm", "u")] and streams.rows(stream) == []


def test_batches_and_a_type_that_changes_after_the_first():
    trace = Trace("varied.dat")
    stream = trace.arrow_query(COUNTING + "SELECT iif(i % 9, i, NULL), 'n' || i FROM n")
    assert [batch.length for batch in streams.batches(stream)] == [32768, 233]
    assert streams.rows(stream) == [(i if i % 9 else None, f"n{i}") for i in range(33001)]
    with pytest.raises(OSError, match="the column x changes its type(.|\n)*CAST"):
        list(
            streams.batches(
                trace.arrow_query(COUNTING + "SELECT max(i, 32900.5 * (i = 32900)) x FROM n")
            )
        )


def test_an_analysis():
    trace, sql = Trace("busy.dat"), "SELECT * FROM summary_tasks"
    assert streams.rows(trace.arrow_query(sql)) == trace.query(sql) != []


def test_mistakes_raise_at_once():
    trace = Trace("varied.dat")
    for ask, words in [
        (lambda: trace.arrow("sched_swich"), "sched_switch"),
        (lambda: trace.arrow("runs", ["duraton"]), "duration"),
        (lambda: trace.arrow("runs", filter="sched_switch"), "no filter"),
        (lambda: trace.arrow_query("SELECT nope"), "no such column"),
    ]:
        with pytest.raises(tracecmd.UsageError, match=words):
            ask()


def test_damage():
    with pytest.raises(OSError, match="flipped.dat(.|\n)*salvage=True"):
        streams.rows(Trace("flipped.dat").arrow())
    with pytest.warns(tracecmd.DamageWarning, match="flipped.dat"):
        trace = Trace("flipped.dat", salvage=True)
        assert len(streams.rows(trace.arrow())) == trace.count().events > 100


def test_a_stream_outlives_its_trace_and_then_lets_it_go():
    with Trace("varied.dat") as trace:
        source, stream = trace._input, trace.arrow("sched_switch")
    assert len(streams.rows(stream)) == 400
    del stream
    gc.collect()
    assert sys.getrefcount(source) == 2
