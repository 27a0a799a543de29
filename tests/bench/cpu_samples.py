"""Flame graphs of CPU samples: beside `perf script`, and with many distinct stacks."""

import random
import shutil
from pathlib import Path

import harness
import profiles
from framework import Bench, Skip
from perfdata import Profile

BASE, SAMPLES, FRAMES, FUNCTIONS = 0x7F0000000000, 200_000, 16, 2000


def write_profile(folder: Path, nr_stacks: int) -> Path:
    """Stacks of random frames share next to nothing, which is the worst for a tree."""
    library, path, pick = folder / "libwork.so", folder / "perf.data", random.Random(1)
    _, places = profiles.build(library, [f"function_{n}" for n in range(FUNCTIONS)])
    addresses = [BASE + offset for offset in places.values()]
    stacks = [pick.choices(addresses, k=FRAMES) for _ in range(nr_stacks)]
    data = Profile().name(0, 1, "app").map(0, 1, BASE, 1 << 20, library)
    for number in range(SAMPLES):
        data.hit((number + 1) * 10**6, 1, user=stacks[number % nr_stacks])
    path.write_bytes(data.file())
    path.chmod(0o644)
    return path


def run(bench: Bench) -> None:
    if not shutil.which("perf"):
        raise Skip("perf is not installed")
    ours, theirs = bench.scratch / "ours.txt", bench.scratch / "theirs.txt"
    for name, nr_stacks in ("repeated", SAMPLES // 40), ("distinct", SAMPLES):
        if not bench.wants(name):
            continue
        path = write_profile(bench.scratch, nr_stacks)
        pipeline = f'perf {profiles.PERF_SCRIPT} -f -i "$1" | awk "$2"'
        perf = bench.command("sh", "-c", pipeline, "sh", path, profiles.FOLD, output=theirs)
        both = '"$1" import "$2" && "$1" flamegraph --folded'
        whole = bench.command("sh", "-c", both, "sh", harness.program(), path)
        folded = bench.ours("flamegraph", "--folded", output=ours)
        if profiles.weights(ours.read_text()) != profiles.weights(theirs.read_text()):
            raise RuntimeError("the folded stacks differ from those of perf script")
        target = 5 if name == "repeated" else None
        bench.compare(f"{name}: flamegraph --folded", folded, perf, at_least=target)
        bench.compare(f"{name}: with import", whole, perf)
        if name == "distinct":
            peak = max(folded.peak_mib, bench.ours("flamegraph").peak_mib)
            bench.figure("distinct: 200,000 stacks of 16", peak, "MiB", at_most=150)
