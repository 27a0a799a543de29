"""The speed and memory of `summary`, `latency` and `flamegraph`."""

import json

import harness
from framework import Bench, Measure, Word

# The sched input may have no wakeup events, and then `latency wakeup` reads it all only to say so.
# `latency preempt` does the same work on its switches, and the wakeups input has both.
QUESTIONS = {
    "sched": ["summary", "latency wakeup", "latency preempt"],
    "wakeups": ["summary", "latency wakeup", "latency sleep", "top"],
}
FLAT = 1.5
AS_FAST, AS_FAST_AGAIN, MOST_MIB = 80, 1000, 32


def ask(bench: Bench, question: str, name: str, again: bool = False) -> Measure:
    argv: list[Word] = [*question.split(), bench.input(name)]
    answer = harness.ours(*argv, status=None)
    status = 1 if name.startswith("sched") and "has no wakeup events" in answer.stderr else 0
    if again:
        return bench.again(*argv, status=status)
    return bench.command(harness.program(), *argv, status=status)


def last_window(bench: Bench) -> None:
    path, cache = bench.input("sched-x10"), {"XDG_CACHE_HOME": str(bench.scratch)}
    end = json.loads(harness.ours("summary", "--format", "json", path).stdout)["trace"]["end_ns"]
    start = end - 50_000_000
    whole: list[Word] = [harness.program(), "latency", "preempt", path]
    window = [*whole, "--from", f"{start // 10**9}.{start % 10**9:09}"]
    first = bench.command(*window, env=cache, repeat=1).seconds
    full, part = (bench.command(*argv, env=cache).seconds for argv in (whole, window))
    detail = f"{part:.4f} s against {full:.3f} s; {first:.3f} s to index"
    label = "sched-x10: latency, last 50 ms"
    bench.figure(label, 100 * part / full, "% of all", at_most=1, detail=detail)


def why_window(bench: Bench) -> None:
    path, cache = bench.input("sched-x10"), {"XDG_CACHE_HOME": str(bench.scratch)}
    summary = json.loads(harness.ours("summary", "--format", "json", path).stdout)
    start = (summary["trace"]["start_ns"] + summary["trace"]["end_ns"]) // 2
    pid = next(task["pid"] for task in summary["tasks"] if task["pid"])
    window: list[Word] = [harness.program(), "why", path, "--pid", str(pid)]
    window += ["--from", f"{start}ns", "--to", f"{start + 80_000_000}ns"]
    bench.command(*window, env=cache, repeat=1)
    part, full = bench.command(*window, env=cache).seconds, ask(bench, "summary", "sched-x10")
    share, detail = 100 * part / full.seconds, f"{part:.4f} s against {full.seconds:.3f} s"
    bench.figure("sched-x10: why, 80 ms", share, "% of summary", at_most=2, detail=detail)


def other_kinds(bench: Bench) -> None:
    ours, wakeup = (
        ask(bench, f"latency {kind}", "wakeups").seconds for kind in ("sleep", "wakeup")
    )
    detail = f"{ours:.3f} s against {wakeup:.3f} s"
    bench.figure("wakeups: latency sleep", ours / wakeup, "x wakeup", at_most=1.5, detail=detail)
    reference = ask(bench, "latency wakeup", "kinds").seconds
    theirs = bench.debian("report", bench.input("kinds"))
    for kind in "lock timerlat osnoise irqsoff kvm workqueue reclaim".split():
        once, tenfold = (ask(bench, f"latency {kind}", name) for name in ("kinds", "kinds-x10"))
        label = f"kinds: latency {kind}"
        bench.compare(label, once, theirs, at_least=AS_FAST)
        bench.figure(label, once.seconds / reference, "x wakeup", at_most=1.5)
        bench.figure(label, tenfold.peak_mib / once.peak_mib, "x memory", at_most=FLAT)


def many_files(bench: Bench) -> None:
    path = bench.input("sched")
    argv: list[Word] = [harness.program(), "summary", "--format", "json"]
    few, many = (bench.command(*argv, *[path] * count, repeat=1) for count in (3, 30))
    bench.figure("summary of 30 files", many.peak_mib / few.peak_mib, "x memory", at_most=FLAT)


def second_summary(bench: Bench, name: str, theirs: Measure) -> None:
    again = bench.again("summary", bench.input(name), repeat=10)
    bench.compare(f"{name}: summary, again", again, theirs, at_least=AS_FAST_AGAIN)


def speed(bench: Bench, question: str, name: str, theirs: Measure) -> None:
    label, target = f"{name}: {question}", 20 if question == "top" else AS_FAST
    bench.compare(label, ask(bench, question, name), theirs, at_least=target)
    if question.startswith("latency"):
        indexed = ask(bench, question, name, again=True)
        bench.compare(f"{label}, indexed", indexed, theirs, at_least=target)


def run(bench: Bench) -> None:
    if bench.wants("memory files"):
        many_files(bench)
    if bench.wants("speed kinds"):
        other_kinds(bench)
    if bench.wants("window sched"):
        last_window(bench)
    if bench.wants("window why"):
        why_window(bench)
    for name, questions in QUESTIONS.items():
        if bench.wants(f"speed {name}"):
            theirs = bench.debian("report", bench.input(name))
            for question in questions:
                speed(bench, question, name, theirs)
            second_summary(bench, name, theirs)
        for question in questions if bench.wants(f"memory {name}") else []:
            once, tenfold = (ask(bench, question, each).peak_mib for each in (name, f"{name}-x10"))
            detail = f"{tenfold:.1f} MiB against {once:.1f} MiB"
            label = f"{name}-x10: {question}"
            bench.figure(label, tenfold / once, "x memory", at_most=FLAT, detail=detail)
            bench.figure(label, tenfold, "MiB", at_most=MOST_MIB)
    if bench.wants("speed graph"):
        theirs = bench.debian("report", bench.input("graph"))
        speed(bench, "latency function", "graph", theirs)
        bench.compare("graph: flamegraph", ask(bench, "flamegraph", "graph"), theirs)
