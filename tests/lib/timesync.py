"""Records through agents in a guest, between two trace clocks that drift apart by 100 ppm."""

import re
import statistics
from typing import NamedTuple

import harness

MODULES = ("vsock_loopback",)
PROGRAM = {"ours": "trace-cmd", "debian": "debian"}
MARKS = 300
ROUNDS = 200


class Run(NamedTuple):
    way: str  # "tcp" or "vsock"
    client: str
    agent: str
    interval: int = 0

    @property
    def folder(self):
        return f"{self.way}-{self.client}-{self.agent}"


def script(runs):
    # tai is decades ahead of mono_raw, and follows the kernel's frequency correction.
    lines = [". /etc/remote.sh", "adjtimex -q -f $((100 << 16))"]
    markers = "$T/instances/host/trace_marker $T/trace_marker"
    for port, run in enumerate(runs, 900):
        flags, address = ("-N 127.0.0.1", "127.0.0.1") if run.way == "tcp" else ("", "1")
        lines += [
            # Between two of Debian's, each probe over TCP waits for two delayed acknowledgements.
            f"limit={200 if run == ('tcp', 'debian', 'debian', 0) else 30}",
            f"serve {run.folder} {PROGRAM[run.agent]} agent {flags} -p {port}",
            f"ready {run.folder}",
            f"client {run.folder} {PROGRAM[run.client]} record --tsync-interval {run.interval}"
            " -B host -C mono_raw -e sched_process_exec"
            f" -A {address}:{port} -C tai -e sched_process_exit /tmp/once-tracing"
            f' sh -c "markers {MARKS}; ping-pong {ROUNDS} 5000 {markers}"',
        ]
    return "\n".join([*lines, "adjtimex -q -f 0"])


def files_in(folder):
    """The client's own file, and the agent's."""
    (agent,) = folder.glob("trace-*.dat")
    return folder / "trace.dat", agent


class Timeline:
    """The markers of tests/tools/ping-pong.c, from one merged report."""

    def __init__(self, folder, *options):
        host, guest = files_in(folder)
        text = harness.ours("report", "-t", *options, "-i", host, "-i", guest).stdout
        pattern = r"\] *(\d+)\.?(\d{9}): .* (ping|pong|before|between|after) (\d+)$"
        found = re.findall(pattern, text, re.M)
        self.times = {(word, int(n)): int(whole + part) for whole, part, word, n in found}

    def errors(self):
        """For each round, how many ns the guest's clock is ahead."""
        t = self.times
        return [t["between", n] - (t["before", n] + t["after", n]) // 2 for n in range(ROUNDS)]

    def error(self):
        """The worst of the medians of each tenth, in ns: single rounds are noisy."""
        errors, step = self.errors(), ROUNDS // 10
        return max(abs(statistics.median(errors[n : n + step])) for n in range(0, ROUNDS, step))

    def drift_ppm(self):
        errors, half = self.errors(), ROUNDS // 2
        return statistics.median(
            (errors[n + half] - errors[n])
            / (self.times["before", n + half] - self.times["before", n])
            * 1e6
            for n in range(half)
        )

    def out_of_order(self):
        """The rounds in which an answer shows before its cause, or after its effect."""
        t = self.times
        return [n for n in range(ROUNDS) if not t["ping", n] < t["pong", n] < t["before", n]]
