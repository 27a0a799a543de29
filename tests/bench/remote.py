"""The error that time sync leaves, beside Debian's. It boots a guest."""

import shutil

import guest
import harness
import timesync
from framework import Bench, Skip

RUNS = [timesync.Run("vsock", "ours", "ours"), timesync.Run("vsock", "debian", "debian")]


def run(bench: Bench) -> None:
    if not bench.wants("time sync"):
        return
    if not shutil.which("qemu-system-x86_64") or not harness.DEBIAN.exists():
        raise Skip("it needs QEMU and Debian's trace-cmd")
    job = guest.Job(timesync.script(RUNS), modules=timesync.MODULES)
    outcome = guest.run(job, bench.scratch / "guest")
    if outcome.status != 0:
        raise RuntimeError(outcome.output)
    for pairing in RUNS:
        timeline = timesync.Timeline(outcome.folder / pairing.folder)
        bench.figure(
            f"time sync error, {pairing.client}",
            timeline.error() / 1000,
            "us",
            detail=f"{len(timeline.out_of_order())} of {timesync.ROUNDS} rounds out of order",
        )
