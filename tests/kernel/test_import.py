"""One buffer of a real kernel, taken in several ways, gives the same events and answers."""

import json
import re

import harness
import pytest
from imported import counts, perf_script_rows, rows

MICROSECOND = 1000


def imported(guest, name, *flags):
    summary = harness.ours("import", guest.path(name), "-o", f"{name}.dat", *flags).stderr
    return f"{name}.dat", counts(summary)[-1]


def nanoseconds(row):
    return int(row.time.replace(".", ""))


def by_cpu(path, *flags):
    """Times that were rounded to the same microsecond leave the order across CPUs open."""
    return sorted(rows("-t", *flags, path=path), key=lambda row: row.cpu)


def assert_same_events(path, reference, from_zero=False):
    got, wanted = by_cpu(path, "-N"), by_cpu(reference, "-N")
    assert len(wanted) > 30
    assert [(row.pid, row.cpu, row.name, row.body) for row in got] == [
        (row.pid, row.cpu, row.name, row.body) for row in wanted
    ]
    errors = [nanoseconds(a) - nanoseconds(b) for a, b in zip(got, wanted)]
    assert max(errors) - min(errors) <= MICROSECOND
    assert from_zero or max(map(abs, errors)) <= MICROSECOND / 2


def answer(path, *question):
    return json.loads(harness.ours(*question, "--format=json", "--top=0", path).stdout)


def assert_same_answers(path, reference):
    """Each span is right to the microsecond, so a sum may be off by one for each."""
    for question, table, count, single, total in [
        (["summary"], "tasks", "runs", "longest_run_ns", "cpu_time_ns"),
        (["latency", "wakeup"], "groups", "count", "max_ns", "total_ns"),
    ]:
        got, wanted = (
            {row["pid"]: row for row in answer(trace, *question)[table]}
            for trace in (path, reference)
        )
        assert wanted and got.keys() == wanted.keys()
        for pid, row in wanted.items():
            assert got[pid][count] == row[count]
            assert abs(got[pid][single] - row[single]) <= MICROSECOND
            assert abs(got[pid][total] - row[total]) <= MICROSECOND * row[count]


SCHEDULER = """
    fill() {
        trace-cmd start -e sched -e irq -e cpu_idle
        sleep 0.1; ls / >/dev/null; sleep 0.1
        trace-cmd stop
    }
    fill
    cat $T/trace >text
    for option in latency-format record-tgid noirq-info; do
        echo $option >$T/trace_options
        cat $T/trace >$option
        echo nolatency-format >$T/trace_options
    done
    echo norecord-tgid >$T/trace_options
    echo irq-info >$T/trace_options
    trace-cmd extract -o extracted.dat

    # A dump empties the buffer, as extract does.
    fill
    cat $T/trace >undumped
    dmesg -c >/dev/null
    echo z >/proc/sysrq-trigger
    dmesg -r >dump
    trace-cmd reset
"""


@pytest.mark.guest(SCHEDULER)
@pytest.mark.parametrize("layout", ["text", "latency-format", "record-tgid", "noirq-info"])
def test_text_agrees_with_extract(guest, layout):
    path, unused = imported(guest, layout)
    assert not unused
    assert_same_events(path, guest.path("extracted.dat"), from_zero=layout == "latency-format")
    assert_same_answers(path, guest.path("extracted.dat"))


@pytest.mark.guest(SCHEDULER)
def test_a_console_dump_agrees_with_the_text(guest):
    assert "Dumping ftrace buffer" in guest.text("dump")
    path, reference = imported(guest, "dump")[0], imported(guest, "undumped")[0]
    assert_same_events(path, reference, from_zero=True)
    assert_same_answers(path, reference)


FUNCTIONS = """
    trace-cmd start -p function_graph -g vfs_read --max-graph-depth 4 -e sched_switch
    cat /proc/version >/dev/null; sleep 0.05
    trace-cmd stop
    cat $T/trace >bare
    for option in funcgraph-abstime funcgraph-proc; do echo $option >$T/trace_options; done
    cat $T/trace >full
    for option in funcgraph-abstime funcgraph-proc; do echo no$option >$T/trace_options; done
    trace-cmd extract -o graph.dat
    trace-cmd reset

    trace-cmd start -p function -l vfs_read -l vfs_open --func-stack
    cat /proc/version >/dev/null
    trace-cmd stop
    cat $T/trace >stacks
    trace-cmd extract -o stacks-extracted.dat
    trace-cmd reset
"""


@pytest.mark.guest(FUNCTIONS)
@pytest.mark.parametrize("layout", ["bare", "full"])
def test_function_graph_agrees_with_extract(guest, layout):
    def calls(path):
        pattern = r"<-- (\S+) \((\d+)\) \(start: (\w+) +end: (\w+)"
        found = (re.match(pattern, row.body) for row in by_cpu(path, "-N"))
        return [(m[1], m[2], int(m[4], 16) - int(m[3], 16)) for m in found if m]

    path, unused = imported(guest, layout)
    got, wanted = calls(path), calls(guest.path("graph.dat"))
    assert not unused and wanted
    assert [call[:2] for call in got] == [call[:2] for call in wanted]
    # The kernel prints seven digits at most.
    assert [call[2] for call in got] == pytest.approx([call[2] for call in wanted], rel=1e-6)


@pytest.mark.guest(FUNCTIONS)
def test_stacks_agree_with_extract(guest):
    def names(path):
        text = harness.ours("report", "--cpu", 0, "-O", "parent", path).stdout
        text += harness.ours("report", "--cpu", 1, "-O", "parent", path).stdout
        return re.findall(r"function: +(.*)|=> ([a-z_]\S*)", text)

    path, unused = imported(guest, "stacks")
    assert not unused and ("", "do_syscall_64") in names(path)
    assert names(path) == names(guest.path("stacks-extracted.dat"))


PERF = """
    perf record -q -a -g -e sched:sched_switch -B -N -o file sleep 0.2
    perf record -q -a -z -e sched:sched_switch -B -N -o - sleep 0.2 >pipe
    perf script --ns -G -i file >file.txt
    perf script --ns -G -i - <pipe >pipe.txt
    trace-cmd import file -o here.dat
    chmod a+r file
"""


@pytest.mark.guest(PERF, programs=["perf"], timeout=90)
@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_perf_data_agrees_with_perf_script(guest, mode):
    path, unused = imported(guest, mode)
    got = [row for row in rows("-t", "-N", path=path) if row.name == "sched_switch"]
    wanted = perf_script_rows(guest.text(f"{mode}.txt"))
    assert not unused and len(wanted) > 3
    # perf has no pid for a task that is exiting, and renames a task when it runs a program.
    assert sorted(row[2:] for row in got) == sorted(row[2:] for row in wanted)
    assert {row[1:4] for row in wanted if row.pid >= 0} <= {row[1:4] for row in got}


@pytest.mark.guest(PERF, programs=["perf"], timeout=90)
def test_the_traced_machine_names_its_own_call_chains(guest):
    assert "=> __schedule (" in harness.ours("report", guest.path("here.dat")).stdout
