"""Each command beside what no program could beat, and the share of its work that is serial."""

import contextlib
import re
import shlex
import statistics
import subprocess
import time
from pathlib import Path

import harness
from framework import UNCACHED, Bench, Word

RUNS = "'SELECT comm, sum(duration) FROM runs GROUP BY comm'"
# An "indexed" case finds the checkpoints that an earlier run has left.
WORK = {
    "sched: report": "report",
    "sched-zstd: report": "report",
    "function: report": "report",
    "graph: report": "report",
    "mixed: report": "report",
    "small: report": "report",
    "sched: summary": "summary",
    "wakeups: latency": "latency wakeup",
    "wakeups: latency, indexed": "latency wakeup",
    "wakeups-zstd: latency": "latency wakeup",
    "sched: query of events": "query 'SELECT name, count(*) FROM events GROUP BY name'",
    "sched: query of spans": f"query {RUNS}",
    "sched: query of spans, indexed": f"query {RUNS}",
    "sched: export json": "export --format json -o -",
    "sched: export perfetto": "export --format perfetto -o -",
}
MANY_THREADS = 32
POLL_SECONDS = 0.002


def unpacking(bench: Bench, name: str) -> float:
    """The time of zstd on frames like the file's: each chunk is one, and so are all symbols."""
    plain, frames = bench.scratch / "symbols", bench.scratch / "frames.zst"
    if name == "small":
        bench.ours("dump", "--kallsyms", "-i", bench.input(name), output=plain, repeat=1)
        bench.command("zstd", "-q", "-c", plain, output=frames, repeat=1)
    elif name.endswith("-zstd"):
        plain = bench.input(name.removesuffix("-zstd"))
        pack = ["split", "-b", "256K", "--filter", "zstd -q -c"]
        bench.command(*pack, plain, output=frames, repeat=1)
    else:
        return 0.0
    return bench.command("zstd", "-d", "-c", frames).seconds


def limit(bench: Bench, name: str, output_bytes: int) -> tuple[float, str]:
    """One core's time to read the file, to decompress it, and to make the output's bytes."""
    read = bench.command("dd", f"if={bench.input(name)}", "bs=256K").seconds
    unpack = unpacking(bench, name)
    zeros = ["dd", "if=/dev/zero", "bs=256K", "iflag=count_bytes", f"count={output_bytes}"]
    write = bench.command(*zeros).seconds
    return read + unpack + write, f"read {read:.3f}, decompress {unpack:.3f}, write {write:.3f} s"


def serial_share(words: list[Word], env: dict[str, str]) -> float:
    """The share of the CPU time that the longest stage takes when threads are many.

    That is the busiest thread, or the reading in order that threads take turns at.
    """
    argv = [harness.program(), *map(str, words), f"--threads={MANY_THREADS}", "--verbose=debug"]
    threads: dict[Path, int] = {}
    with subprocess.Popen(
        argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env, **harness.unprivileged()
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):
                for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat"):
                    threads[path] = int(path.read_text().split()[0])
            time.sleep(POLL_SECONDS)
        said = process.communicate()[1].decode()
    if process.returncode:
        raise RuntimeError(said)
    reading = sum(map(int, re.findall(r"reading in order took (\d+) ns", said)))
    return max(reading, *threads.values()) / sum(threads.values())


def run(bench: Bench) -> None:
    for label, line in WORK.items():
        if not bench.wants(label):
            continue
        name = label.partition(":")[0]
        env = {"XDG_CACHE_HOME": str(bench.scratch)} if "indexed" in label else UNCACHED
        words: list[Word] = [*shlex.split(line), "-i", bench.input(name)]
        bench.command(harness.program(), *words, output=bench.scratch / "out", env=env, repeat=1)
        least, parts = limit(bench, name, (bench.scratch / "out").stat().st_size)
        (bench.scratch / "out").unlink()
        ours = bench.command(harness.program(), *words, env=env).seconds
        bench.figure(label, ours / least, "x its limit", detail=f"{ours:.3f} s; {parts}")
        serial = statistics.median(serial_share(words, env) for _ in range(5))
        # The other stages run beside the longest, not after it.
        allowed = ", ".join(f"{min(cores, 1 / serial):.1f}x at {cores}" for cores in (16, 64))
        bench.figure("  serial share", 100 * serial, "%", detail=f"allows {allowed} cores")
