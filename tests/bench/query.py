"""The speed and memory of `query`."""

from framework import Bench

QUERIES = {
    "events by name": "SELECT name, count(*) FROM events GROUP BY name",
    "switches by task": "SELECT next_comm, count(*) FROM sched_switch GROUP BY next_comm",
    "CPU time by task": "SELECT comm, sum(duration) FROM runs GROUP BY comm",
    "p99 of runs by task": "SELECT comm, percentile(duration, 99) FROM runs GROUP BY comm",
}
RARE = "sched_process_exec"


def run(bench: Bench) -> None:
    if bench.wants("speed"):
        path = bench.input("sched")
        theirs = bench.debian("report", path)
        for label, sql in QUERIES.items():
            target = 40 if "percentile" in sql else 80
            bench.compare(label, bench.ours("query", sql, path), theirs, at_least=target)
            if "FROM runs" in sql:
                indexed = bench.again("query", sql, path)
                bench.compare(f"{label}, indexed", indexed, theirs, at_least=target)
    if bench.wants("rare"):
        path = bench.input("mixed-zstd")
        theirs = bench.debian("report", "-F", RARE, path)
        bench.compare("a rare event: report -F", bench.ours("report", "-F", RARE, path), theirs)
        rows = bench.ours("query", f"SELECT * FROM {RARE}", path)
        bench.compare("a rare event: query", rows, theirs)
    if bench.wants("memory"):
        for label, sql in QUERIES.items():
            once = bench.ours("query", sql, bench.input("sched"), repeat=1)
            tenfold = bench.ours("query", sql, bench.input("sched-x10"), repeat=1)
            detail = f"{once.peak_mib:.1f} MiB, then {tenfold.peak_mib:.1f}"
            growth = tenfold.peak_mib / once.peak_mib
            bench.figure(f"{label}: memory at x10", growth, "x", at_most=1.5, detail=detail)
            bench.figure(f"{label}: memory at x10", tenfold.peak_mib, "MiB", at_most=32)
