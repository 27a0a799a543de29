"""What the live questions refuse before they touch the kernel."""

import pytest
from harness import ours

REFUSALS = {
    "latency wakeup --every 1s": "need --live",
    "latency wakeup --in-kernel": "needs --live",
    "latency wakeup --live --every 1ms": "the least is 10ms",
    "latency wakeup --live -i a.dat": "are for a file",
    "latency wakeup --live --from +1s": "are for a file",
    "latency wakeup --live --baseline a.dat": "cannot go with --live",
    "latency marker --live": "record them instead",
    "latency function --live": "--name GLOB",
    "latency irq --live --in-kernel": "is for wakeup, syscall, block and lock",
    "latency block --live --in-kernel --by task": "--by takes name, cpu",
    "latency syscall --live --in-kernel --by cpu --name read": "rows that are by name",
    "latency wakeup --live --in-kernel --worst 1": "no worst cases",
    'latency wakeup --live --in-kernel --comm a"b': "double quote",
    "latency wakeup --live --in-kernel --process 1": "not by --process",
    "query --live --schema": "cannot go with --live",
    "query -e sched_switch SELECT": "-e needs --live",
    "show --format json": "for --hist alone",
    "record -e sched_switch -o - --flight": "-o - cannot go with",
}


@pytest.mark.parametrize("line", REFUSALS)
def test_a_mistake_is_named(line):
    assert REFUSALS[line] in ours(*line.split(), status=2).stderr
