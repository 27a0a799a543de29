"""The benchmarks' inputs: real traces, repeated until they are large.

They come from the shared corpus if it is beside the checkout, and otherwise from recordings made
in a guest. Repeated data compresses too well, so measure speed and memory on it, never file size.
"""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

import guest
import harness
import scenes

GAP_NS = 60 * 10**9  # longer than the last page of any CPU lasts


@dataclass(frozen=True)
class Seed:
    corpus: str
    recording: str  # the arguments of `record` that give a trace of the same kind


BUSY = "sh -c 'for i in $(seq 40); do ls /proc | wc; done'"
SEEDS = {
    "sched": Seed("rpi-arm32-3x-sched.dat", f"-e sched_switch -e sched_wakeup {BUSY}"),
    "wakeups": Seed("v7zstd-6.10-sched.dat", f"-e sched {BUSY}"),
    "function": Seed("i686-4.13-function.dat", "-p function -F ls /proc"),
    "graph": Seed("v7none-6.8-ppc64le-64k-128cpu-funcgraph.dat", "-p function_graph -F ls /proc"),
    "mixed": Seed("azure-5.0-all-events.dat", "-e all ls /proc"),
    # A stock kernel has no trace_printk(), so markers stand in for it.
    "bprint": Seed(
        "lisa-arm64-rtapp-bprint.dat",
        "-e sched_switch sh -c 'for i in $(seq 3000); do echo step=$i of a long loop; done"
        " >/sys/kernel/tracing/trace_marker'",
    ),
    "small": Seed("v7zstd-6.9-syscalls-stacks.dat", "-e syscalls -T -F true"),
}
# The seed and the MiB of each. Any of them may also be asked for as NAME-zstd.
TILED = {
    "sched": ("sched", 128),
    "wakeups": ("wakeups", 128),
    "function": ("function", 48),
    "graph": ("graph", 128),
    "mixed": ("mixed", 96),
    "bprint": ("bprint", 64),
    "kinds": ("kinds", 32),
    "kinds-x10": ("kinds", 320),
    "sched-x10": ("sched", 1280),
    "sched-x40": ("sched", 5120),
    "wakeups-x10": ("wakeups", 1280),
}
NAMES = [*TILED, *(f"{name}-zstd" for name in TILED), "small"]


def read_layout(data: bytes) -> tuple[str, int, int, list[tuple[int, int]]]:
    """A version 6 file's byte order, page size, CPU table offset, and each CPU's (offset, size)."""
    order = ">" if data[12] else "<"
    source = io.BytesIO(data)
    source.seek(14)

    def number(code: str) -> int:
        return int(struct.unpack(order + code, source.read(struct.calcsize(code)))[0])

    def skip_blocks(code: str, count: int = 1) -> None:
        for _ in range(count):
            source.seek(number(code), io.SEEK_CUR)

    def skip_name() -> None:
        source.seek(data.index(0, source.tell()) + 1)

    page = number("I")
    for _ in ("header_page", "header_event"):
        skip_name()
        skip_blocks("Q")
    skip_blocks("Q", number("I"))
    for _ in range(number("I")):
        skip_name()
        skip_blocks("Q", number("I"))
    for code in "IIQ":  # symbols, printk formats, task names
        skip_blocks(code)
    cpus = number("I")
    if source.read(10).startswith(b"options"):
        while number("H"):
            skip_blocks("I")
        source.read(10)
    return order, page, source.tell(), [(number("Q"), number("Q")) for _ in range(cpus)]


def tile(source: Path, target: Path, mib: int) -> None:
    """Repeats each CPU's pages, later each time. `source` is version 6, with one buffer."""
    data = source.read_bytes()
    order, page, table, cpus = read_layout(data)
    stamp = struct.Struct(order + "Q")
    times = [stamp.unpack_from(data, at)[0] for o, n in cpus for at in range(o, o + n, page)]
    period = max(times) - min(times) + GAP_NS
    copies = max(1, (mib << 20) // sum(size for _, size in cpus))
    start = min(offset for offset, size in cpus if size)
    head = bytearray(data[:start])
    for cpu, (_, size) in enumerate(cpus):
        struct.pack_into(order + "QQ", head, table + 16 * cpu, start, size * copies)
        start += size * copies
    with open(target, "wb") as out:
        out.write(head)
        for offset, size in cpus:
            pages = bytearray(data[offset : offset + size])
            for _ in range(copies):
                out.write(pages)
                for at in range(0, size, page):
                    stamp.pack_into(pages, at, stamp.unpack_from(pages, at)[0] + period)


def every_kind(path: Path) -> Path:
    """Generated, since no kernel at hand has them all: a span of each kind, again and again."""
    scene, one, other = scenes.with_rare_events(), (10, "one"), (20, "other")
    names = """contention_begin contention_end timerlat nmi_noise irq_disable irq_enable kvm_exit
        kvm_entry workqueue_queue_work workqueue_execute_start workqueue_execute_end
        mm_compaction_begin mm_compaction_end""".split()
    for turn in range(2000):
        time = 10**6 + turn * 10**5
        scene.wake(time, 0, other, one, 0).switch(time + turn, 0, other, one)
        for place, name in enumerate(names):
            scene.add(time + 3000 + place * (turn + 1), 0, one[0], name)
        scene.switch(time + 90000, 0, one, other)
    return Path(scene.write(path))


def seed(name: str, folder: Path) -> Path:
    if name == "kinds":
        return every_kind(harness.new_folder("seed") / "kinds.dat")
    shared = harness.SHARED / "corpus/dat" / SEEDS[name].corpus
    if shared.exists():
        return Path(harness.reachable(shared))
    recorded = folder / "recorded"
    if not (recorded / f"{name}.dat").exists():
        print("  (recording the inputs in a guest)", flush=True)
        script = "".join(
            f"trace-cmd record -b 8000 -o {each}.dat {SEEDS[each].recording} >/dev/null\n"
            for each in SEEDS
        )
        outcome = guest.run(guest.Job(script + "chmod a+r *.dat", timeout=300), recorded)
        if outcome.status != 0:
            raise RuntimeError(f"recording the inputs failed:\n{outcome.output}")
        recorded.chmod(0o755)
    return recorded / f"{name}.dat"


def provide(name: str, folder: Path) -> Path:
    """The input of this name in `folder`, made if it is not there."""
    target = folder / f"{name}.dat"
    if target.exists():
        return target
    if name == "small":
        return seed(name, folder)
    if not folder.exists():
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    if name.endswith("-zstd"):
        plain = provide(name.removesuffix("-zstd"), folder)
        harness.ours("convert", "-i", plain, "-o", target, "--compression", "zstd")
        return target
    seed_name, mib = TILED[name]
    source, partial = seed(seed_name, folder), target.with_suffix(".partial")
    if not source.read_bytes().startswith(b"\x17\x08\x44tracing6\0"):
        converted = harness.new_folder("seed") / "seed.dat"
        harness.ours("convert", "-i", source, "-o", converted, "--file-version", "6")
        source = converted
    tile(source, partial, mib)
    partial.chmod(0o644)
    return partial.rename(target)
