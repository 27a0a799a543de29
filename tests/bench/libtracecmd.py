"""The library beside Debian's, and frames and Arrow beside the parsing of Debian's report."""

import sys
from pathlib import Path

import harness
import library
from framework import Bench, Measure, Skip


def with_each_library(bench: Bench, mode: str, path: Path) -> list[tuple[Measure, float]]:
    """For ours and for Debian's: the whole run, and the seconds that the program measured."""
    program, said = library.built_for_debian("speed"), bench.scratch / "said"
    results, checksums = [], set()
    for env in library.environment(), {}:
        measure = bench.command(program, mode, path, output=said, env=env)
        checksum, seconds = said.read_text().split()
        results.append((measure, float(seconds)))
        checksums.add(checksum)
    if len(checksums) != 1:
        raise RuntimeError(f"{mode}: the libraries read different records")
    return results


def random_reads(bench: Bench, label: str, path: Path, target: float = 1) -> None:
    (ours, our_seconds), (theirs, their_seconds) = with_each_library(bench, "random", path)
    detail = f"{our_seconds:.3f} s against {their_seconds:.3f} s"
    bench.figure(label, their_seconds / our_seconds, "x as fast", at_least=target, detail=detail)
    detail = f"against {theirs.peak_mib:.0f} MiB"
    bench.figure("  its peak memory", ours.peak_mib, "MiB", at_most=64, detail=detail)


def frames(bench: Bench) -> None:
    script, said = harness.reachable(library.PROGRAMS) / "frames.py", bench.scratch / "said"
    argv = [sys.executable, script, harness.DEBIAN, bench.input("sched")]
    bench.command(*argv, output=said, env=library.python_environment(), repeat=1)
    rows, ours, theirs, arrow = map(float, said.read_text().split())
    detail = f"{ours:.3f} s against {theirs:.3f} s; {rows:.0f} equal rows"
    bench.figure("dataframe, sched", theirs / ours, "x as fast", at_least=30, detail=detail)
    detail = f"{arrow:.3f} s against {theirs:.3f} s"
    bench.figure("arrow, sched", theirs / arrow, "x as fast", at_least=100, detail=detail)
    small, large = (
        bench.command(
            sys.executable,
            script.with_name("streams.py"),
            bench.input(name),
            env=library.python_environment(),
            repeat=1,
        ).peak_mib
        for name in ("sched", "sched-x10")
    )
    detail = f"{large:.0f} MiB against {small:.0f} MiB"
    bench.figure(
        "  its memory at 10 times the size", large / small, "x", at_most=1.2, detail=detail
    )


def run(bench: Bench) -> None:
    if not library.has_debian():
        raise Skip("Debian's libtracecmd-dev is not installed")
    for mode, label in ("iterate", "iterate_events"), ("read", "read_data"):
        if bench.wants(label):
            (ours, _), (theirs, _) = with_each_library(bench, mode, bench.input("sched-zstd"))
            bench.compare(f"{label}, sched-zstd", ours, theirs, 3 if mode == "iterate" else None)
    if bench.wants("read_at"):
        for name in "sched", "sched-zstd":
            random_reads(bench, f"read_at, {name}", bench.input(name))
        # Debian's best case: few chunks to search, all still in memory from the first pass.
        converted = bench.scratch / "ours.dat"
        harness.ours("convert", "-i", bench.input("sched"), "-o", converted)
        random_reads(bench, "read_at, sched as we compress it", converted, target=2)
    if bench.wants("dataframe") or bench.wants("arrow"):
        frames(bench)
