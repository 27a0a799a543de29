"""The error that time sync leaves, beside Debian's. It boots a guest."""

import shutil

import guest
import harness
import timesync
from framework import Bench, Skip

PAIRINGS = [("ours", "ours"), ("debian", "ours"), ("debian", "debian")]
RUNS = [timesync.Run("vsock", client, agent) for client, agent in PAIRINGS]


def run(bench: Bench) -> None:
    if not bench.wants("time sync"):
        return
    if not shutil.which("qemu-system-x86_64") or not harness.DEBIAN.exists():
        raise Skip("it needs QEMU and Debian's trace-cmd")
    job = guest.Job(timesync.script(RUNS), modules=timesync.MODULES)
    outcome = guest.run(job, bench.scratch / "guest")
    if outcome.status != 0:
        raise RuntimeError(outcome.output)
    for pairing, (client, agent) in zip(RUNS, PAIRINGS):
        timeline = timesync.Timeline(outcome.folder / pairing.folder)
        bench.figure(
            f"time sync error, {client} to {agent}",
            timeline.error() / 1000,
            "us",
            detail=f"{len(timeline.out_of_order())} of {timesync.ROUNDS} rounds out of order",
        )
