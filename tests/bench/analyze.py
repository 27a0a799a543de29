"""The speed and memory of `summary`, `latency` and `flamegraph`."""

import harness
from framework import Bench, Measure, Word

# The sched input may have no wakeup events, and then `latency wakeup` reads it all only to say so.
# `latency preempt` does the same work on its switches, and the wakeups input has both.
QUESTIONS = {
    "sched": ["summary", "latency wakeup", "latency preempt"],
    "wakeups": ["summary", "latency wakeup"],
}
FLAT = 1.5


def ask(bench: Bench, question: str, name: str) -> Measure:
    argv: list[Word] = [*question.split(), bench.input(name)]
    answer = harness.ours(*argv, status=None)
    status = 1 if name.startswith("sched") and "has no wakeup events" in answer.stderr else 0
    return bench.command(harness.program(), *argv, status=status)


def run(bench: Bench) -> None:
    for name, questions in QUESTIONS.items():
        if bench.wants(f"speed {name}"):
            theirs = bench.debian("report", bench.input(name))
            for question in questions:
                label = f"{name}: {question}"
                bench.compare(label, ask(bench, question, name), theirs, at_least=20)
        for question in questions if bench.wants(f"memory {name}") else []:
            once, tenfold = (ask(bench, question, each).peak_mib for each in (name, f"{name}-x10"))
            detail = f"{tenfold:.1f} MiB against {once:.1f} MiB"
            label = f"{name}-x10: {question}"
            bench.figure(label, tenfold / once, "x memory", at_most=FLAT, detail=detail)
    if bench.wants("speed graph"):
        theirs = bench.debian("report", bench.input("graph"))
        for question in "latency function", "flamegraph":
            bench.compare(f"graph: {question}", ask(bench, question, "graph"), theirs)
