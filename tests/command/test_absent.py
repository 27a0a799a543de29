"""A CPU, time, task or buffer that the trace does not have is named, with what it does have."""

import pytest
import traces
from harness import ours

COMMANDS = ["report", "report --profile", "summary", "latency wakeup", "hist", "mem"]
COMMANDS += ["flamegraph --folded", "export --format json", "split -o out", "query select(1)"]
TASKS = "; it has some of bash-7, make-9"
TIMES = "; its times run from 10.000000000 to 12.000000000"


@pytest.fixture(autouse=True)
def trace(work):
    """The saved names have a task without events, and one that is only woken."""
    made = traces.Trace().cpus(6).task(7, "bash").task(9, "make").task(8, "stale").task(5, "woken")
    made.add(10.0, 0, 7, "sched_wakeup", comm="woken", pid=5).stack(10.0, 0, 7, "schedule")
    made.marker(11.0, 1, 7, "x").switch(12.0, 4, (9, "make"), (7, "bash"))
    made.instance("net").marker(11.0, 2, 7, "y").instance("unused").write()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "flags, message",
    [
        ("--cpu 99", "on CPU 99; it has some on CPUs 0-2,4"),
        ("--pid 8", "of pid 8" + TASKS),
        ("--comm mak", f"of a task named 'mak'{TASKS}\n  did you mean 'make'?"),
        ("--from +3", "as late as 13.000000000" + TIMES),
    ],
)
def test_every_command_says_so(command, flags, message):
    fails = "flamegraph" in command or ("latency" in command and "--from" in flags)
    result = ours(*command.split(), *flags.split(), status=int(fails))
    assert f"warning: trace.dat has no events {message}\n" in result.stderr


@pytest.mark.parametrize(
    "line, message",
    [
        ("report --cpu 0-7", "on CPUs 3,5-7; it has some on CPUs 0-2,4"),
        ("report --cpu 3 --pid 7", "on CPU 3; it has some on CPUs 0-2,4"),
        ("report --pid 7,6 --comm st*", "of pid 6 or a task named 'st*'" + TASKS),
        ("report --pid 9 --cpu 1", "of pid 9 on the chosen CPUs; it has some of bash-7"),
        ("report --pid 9 --to 11", "of pid 9 in the chosen time; it has some of bash-7"),
        ("report --to 2", f"as early as 2.000000000{TIMES}\n  a time that starts with + counts"),
        ("hist --pid 5", "of pid 5" + TASKS),
    ],
)
def test_the_message(line, message):
    stderr = ours(*line.split()).stderr
    assert stderr.startswith(f"trace-cmd: warning: trace.dat has no events {message}")
    assert stderr.count("warning") == 1


def test_only_the_chosen_buffer_counts():
    assert (
        "'net' of trace.dat has no events on CPU 0;" in ours("summary", "-Bnet", "--cpu=0").stderr
    )
    assert "'unused' of trace.dat has no events\n" in ours("summary", "-Bunused").stderr


def test_a_name_that_matches_nothing():
    assert "no event type that matches 'zz'" in ours("report", "--event", "zz").stderr
    assert "nothing to time that --name matches" in ours("latency", "wakeup", "--name=zz").stderr


def test_a_baseline_is_checked_too():
    other = traces.Trace().add(1.0, 0, 3, "sched_wakeup", comm="b", pid=4)
    other.switch(2.0, 0, (3, "a"), (4, "b")).write("other.dat")
    for files in [("trace.dat", "other.dat"), ("other.dat", "trace.dat")]:
        stderr = ours("latency", "wakeup", "--pid=7", "--baseline", *files).stderr
        assert "other.dat has no events of pid 7" in stderr and "trace.dat has no" not in stderr


@pytest.mark.parametrize(
    "line",
    ["report --pid 7,5 --comm ma*", "report --from 1 --to 99 --cpu 2,4", "report --from 12"]
    + ["report --pid 9 -F print", "summary --pid 5", "summary --comm woken", "report -q --cpu 9"]
    + ["report --event sched"],
)
def test_what_is_there_gets_no_warning(line):
    assert ours(*line.split()).stderr == ""
