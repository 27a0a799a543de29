"""The speed and memory of `export`, against Debian's `report` of the same trace."""

import shutil
from pathlib import Path

from framework import Bench, Measure

FORMATS = ["perfetto", "ctf", "json", "csv"]


def export(bench: Bench, name: str, path: Path) -> Measure:
    """Like the report, a single file goes to /dev/null. A folder has to go to the disk."""
    folder = bench.scratch / "export"
    output = folder if name in ("ctf", "csv") else Path("/dev/null")
    measure = bench.ours("export", "--format", name, "-i", path, "-o", output)
    shutil.rmtree(folder, ignore_errors=True)
    return measure


def run(bench: Bench) -> None:
    wanted = [name for name in FORMATS if bench.wants(name)]
    if wanted:
        theirs = bench.debian("report", bench.input("sched"))
    for name in wanted:
        bench.compare(name, export(bench, name, bench.input("sched")), theirs, at_least=35)
    for name in FORMATS:
        if bench.wants(f"memory-{name}"):
            once, tenfold = (export(bench, name, bench.input(i)) for i in ("sched", "sched-x10"))
            growth, detail = tenfold.peak_mib / once.peak_mib, f"{tenfold.peak_mib:.0f} MiB"
            label = f"{name}: peak memory at ten times the input"
            bench.figure(label, growth, "x", at_most=1.5, detail=detail)
