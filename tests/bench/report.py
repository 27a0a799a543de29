"""The speed and memory of `report`."""

import harness
from framework import Bench, Measure

# How many times as fast as Debian's each should be.
LARGE = {"sched": 35, "sched-zstd": 35, "function": 50, "graph": 50, "mixed": 50, "bprint": 50}


def speed(bench: Bench, name: str) -> None:
    path = bench.input(name)
    theirs = bench.debian("report", path)
    bench.compare(name, bench.ours("report", path), theirs, at_least=LARGE[name])
    one = bench.ours("report", "--threads", 1, path)
    bench.compare(f"{name}, one thread", one, theirs, at_least=8)
    if name == "sched":
        gain = one.seconds / bench.ours("report", "--threads", 2, path).seconds
        bench.figure(f"{name}, two threads over one", gain, "x as fast", at_least=1.7)


def median(runs: list[Measure]) -> Measure:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def small(bench: Bench) -> None:
    """The runs are short, so they take turns: a slow spell of the machine then hits both."""
    path = bench.input("small")
    mine, theirs = [], []
    for _ in range(15):
        mine.append(bench.ours("report", path, repeat=1))
        theirs.append(bench.debian("report", path, repeat=1))
    bench.compare("small, the median", median(mine), median(theirs), at_least=12)


def scale(bench: Bench, suffix: str) -> None:
    label, large = f"sched-x10{suffix}", bench.input(f"sched-x10{suffix}")
    # One short run is luckier than a long one, so ten of them stand against it, turn by turn.
    small, rounds = bench.input(f"sched{suffix}"), []
    for _ in range(3):
        ten = sum(bench.ours("report", small, repeat=1).seconds for _ in range(10))
        rounds.append((ten / 10, bench.ours("report", large, repeat=1)))
    tenfold = min((run for _, run in rounds), key=lambda run: run.seconds)
    growth = tenfold.seconds / min(once for once, _ in rounds)
    bench.figure(f"{label}: time", growth, "x sched's", at_most=11)
    bench.figure(f"{label}: peak memory", tenfold.peak_mib, "MiB", at_most=100)

    listing = harness.ours("report", "--last-event", large).stdout
    end = max(float(line.split(":")[1]) for line in listing.splitlines()[1:])
    text = bench.scratch / "window.txt"
    window = bench.ours("report", "--from", f"{end - 0.05:.6f}", large, output=text)
    lines = len(text.read_bytes().splitlines()) - 1
    share, detail = 100 * window.seconds / tenfold.seconds, f"{window.seconds:.3f} s, {lines} lines"
    bench.figure(f"{label}: the last 50 ms", share, "% of all", at_most=2, detail=detail)


def run(bench: Bench) -> None:
    for name in LARGE:
        if bench.wants(name):
            speed(bench, name)
    if bench.wants("small"):
        small(bench)
    for suffix in "", "-zstd":
        if bench.wants(f"scale{suffix}"):
            scale(bench, suffix)
