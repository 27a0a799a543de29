"""Traces for tests/tools/replay.c to send, and what became of them."""

import re

import traces
from harness import ours

MARKS = 600


def marked(count=MARKS, cpus=2, text=lambda: "", **layout):
    trace = traces.Trace(**layout).task(7, "writer")
    for n in range(count):
        for cpu in range(cpus):
            trace.marker(10**9 + 1000 * n + cpu, cpu, 7, f"mark {cpu} {n} {text()}")
    return trace


def report(path, status=0):
    return ours("report", "-t", path, status=status).stdout


def lacks(path):
    """The lines in which a file says how it is incomplete."""
    said = ours("report", path, status=3).stderr
    return [line.strip() for line in said.partition("the file is incomplete:\n")[2].splitlines()]


def marks(text, cpu):
    return [int(n) for n in re.findall(rf"mark {cpu} (\d+)", text)]


def finish(replay):
    _, errors = replay.communicate("\n\n", timeout=60)
    assert replay.returncode == 0, errors
    return errors


def step(replay, word):
    """Lets a client that was started with -w go on to its checkpoint `word`."""
    if word == "sent":
        replay.stdin.write("\n")
        replay.stdin.flush()
    assert replay.stdout.readline() == f"{word}\n", replay.stderr.read()
