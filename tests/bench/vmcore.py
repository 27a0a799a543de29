"""`import` of the cores of two guests with the same ring buffers. It boots a guest for each."""

import guest
from framework import Bench

SCRIPT = "echo 1408 >$T/buffer_size_kb; markers 40000; crash"


def run(bench: Bench) -> None:
    taken = []
    for memory in 256, 1024:
        outcome = guest.run(guest.Job(SCRIPT, crash=True, memory=memory), bench.scratch)
        if outcome.status != 0:
            raise RuntimeError(outcome.output)
        taken.append(bench.ours("import", "vmcore"))
        for name in "vmcore", "console":
            (bench.scratch / name).unlink()
    small, large = taken
    detail = f"{large.seconds:.3f} s against {small.seconds:.3f} s"
    bench.figure("1 GiB: time", large.seconds / small.seconds, "x 256 MiB", None, 1.25, detail)
    detail = f"{large.peak_mib:.0f} MiB against {small.peak_mib:.0f} MiB"
    bench.figure("1 GiB: memory", large.peak_mib / small.peak_mib, "x 256 MiB", None, 1.1, detail)
