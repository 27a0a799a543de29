"""Persistent ring buffers, across a warm reboot."""

import re

import harness
import pytest

# A kernel at a random address can land on what reserve_mem would take, but never on memmap's.
FIXED = "memmap=2M$0x30000000 trace_instance=persistent^traceoff@0x30000000:2M"
ADVISED = "reserve_mem=4M:2M:trace trace_instance=persistent^traceoff@trace"
ACROSS_A_REBOOT = """
    P=$T/instances/persistent
    if ! rebooted; then
        run sized trace-cmd record --persistent -b 100 -e sched_switch
        trace-cmd record --persistent -e sched_switch -e kmalloc -f 'bytes_req > 2000' \\
            -e rcu_utilization >said
        for n in 1 2 3; do taskset $((1 + n % 2)) sh -c "echo mark $n >$P/trace_marker"; done
        echo 0 >$P/tracing_on
        cat $P/trace >before
        warm_reboot
    fi
    cat $P/last_boot_info >info
    run refused trace-cmd record --persistent -e sched_switch
    run dated trace-cmd extract --persistent --date
    trace-cmd extract --persistent -o earlier.dat
    few_symbols ' (_s?text|tracing_mark_(raw_)?write)$'
    trace-cmd record --persistent -e sched_process_exec sh -c "echo anew >$P/trace_marker"
    trace-cmd extract --persistent -o now.dat
"""


def case(kernel, parameters):
    job = pytest.mark.guest(ACROSS_A_REBOOT, kernel=kernel, parameters=parameters, reboots=True)
    return pytest.param(parameters, marks=[job, harness.slow], id=f"{kernel}-{parameters[:6]}")


def events(text):
    """The pid, CPU, time and what has an address in it, of each event."""
    found = []
    for pid, cpu, time, body in re.findall(r"-(\d+) +\[(\d+)\].*? (\d+\.\d{6}): (.*)", text):
        named = re.search(r"call_site=\(?(\w+)|(tracing_mark_write: .*)|((Start|End) .*)", body)
        found.append((int(pid), int(cpu), time, named and named[named.lastindex]))
    return sorted(found, key=str)


@pytest.mark.parametrize(
    "parameters",
    [
        case("6.12", FIXED),
        case("6.12", ADVISED + " nokaslr"),
        case("newest", FIXED),
        case("newest", ADVISED + " nokaslr"),
    ],
)
def test_the_last_boot_is_read_with_its_own_addresses(guest, parameters):
    before = events(guest.text("before"))
    assert events(harness.ours("report", "-N", guest.path("earlier.dat")).stdout) == before
    named = {event[3] for event in before}
    assert {f"tracing_mark_write: mark {n}" for n in (1, 2, 3)} < named
    assert "Start context switch" in named and len(named) > 8
    assert "extract --persistent" in guest.text("said")
    saved = harness.ours("dump", "--cmd-lines", guest.path("earlier.dat")).stdout
    assert not re.search(r"^\d+ \w", saved, re.M)

    for name, status, text in [
        ("sized", 2, "sets the size"),
        ("refused", 1, "holds the events of an earlier boot"),
        ("dated", 2, "time of day is not known"),
    ]:
        assert guest.result(name).returncode == status and text in guest.result(name).stderr
    now = harness.ours("report", guest.path("now.dat")).stdout
    assert re.search(r" sh-\d+ .* tracing_mark_write: anew", now) and "sched_switch" not in now


@pytest.mark.guest(
    """
    run none trace-cmd record --persistent -e sched_switch
    run sized trace-cmd record --persistent -b 5000 -e sched_switch
    run output trace-cmd record --persistent -o x.dat -e sched_switch
    run extract trace-cmd extract --persistent
    """
)
def test_without_one_the_parameters_are_printed(guest):
    for name in "none", "extract":
        assert guest.result(name).returncode == 1 and ADVISED in guest.result(name).stderr
    assert "reserve_mem=10M:" in guest.result("sized").stderr
    assert guest.result("output").returncode == 2 and "-o" in guest.result("output").stderr
