"""Each command beside what no program could beat, and the share of its work that is serial."""

from framework import Bench, Word

WORK = [
    ("sched", "report"),
    ("sched-zstd", "report"),
    ("function", "report"),
    ("mixed", "report"),
    ("sched", "summary"),
    ("wakeups", "latency wakeup"),
    ("wakeups-zstd", "latency wakeup"),
    ("sched", "export --format json -o -"),
    ("sched", "export --format perfetto -o -"),
]


def limit(bench: Bench, name: str, output_bytes: int) -> tuple[float, str]:
    """One core's time to read the file, to decompress it, and to make the output's bytes."""
    read = bench.command("dd", f"if={bench.input(name)}", "bs=256K").seconds
    unpack = 0.0
    if name.endswith("-zstd"):
        # In frames of a chunk's size, since each chunk is compressed alone.
        plain, frames = bench.input(name.removesuffix("-zstd")), bench.scratch / "frames.zst"
        bench.command(
            "split", "-b", "256K", "--filter", "zstd -q -c", plain, output=frames, repeat=1
        )
        unpack = bench.command("zstd", "-d", "-c", frames).seconds
    zeros = ["dd", "if=/dev/zero", "bs=256K", "iflag=count_bytes", f"count={output_bytes}"]
    write = bench.command(*zeros).seconds
    return read + unpack + write, f"read {read:.3f}, decompress {unpack:.3f}, write {write:.3f} s"


def run(bench: Bench) -> None:
    for name, line in WORK:
        label = f"{name}: {line.replace(' --format', '').removesuffix(' -o -')}"
        if not bench.wants(label):
            continue
        words: list[Word] = [*line.split(), "-i", bench.input(name)]
        bench.ours(*words, output=bench.scratch / "out", repeat=1)
        least, parts = limit(bench, name, (bench.scratch / "out").stat().st_size)
        (bench.scratch / "out").unlink()
        one, two = (bench.ours(*words, "--threads", n).seconds for n in (1, 2))
        bench.figure(label, two / least, "x its limit", detail=f"{two:.3f} s; {parts}")
        # Amdahl's law, from the times on one thread and on two.
        serial = min(1.0, max(0.0, 2 * two / one - 1))
        allowed = ", ".join(f"{1 / (serial + (1 - serial) / n):.1f}x at {n}" for n in (16, 64))
        bench.figure("  serial share", 100 * serial, "%", detail=f"allows {allowed} cores")
