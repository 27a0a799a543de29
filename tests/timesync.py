"""Measures time sync in a guest, between two trace clocks that drift apart by 100 ppm."""

import re
import statistics

import harness

MODULES = ("vsock_loopback",)
ROUNDS = 200
PROGRAM = {"ours": "trace-cmd", "debian": "debian"}


def script(*runs):
    """A run is (client, agent, options of record), and leaves a folder named by folder_of()."""
    # tai is decades ahead of mono_raw, and follows the kernel's frequency correction.
    lines = [". /etc/remote.sh", "adjtimex -q -f $((100 << 16))"]
    for port, run in enumerate(runs, 900):
        client, agent, options = run
        name = folder_of(run)
        lines += [
            f"serve {name} {PROGRAM[agent]} agent -p {port}",
            f"ready {name} {port}",
            f"client {name} {PROGRAM[client]} record {options}"
            " -B host -C mono_raw -e sched_process_exec"
            f" -A 1:{port} --name guest -C tai -e sched_process_exit /tmp/once-tracing"
            f" ping-pong {ROUNDS} 10000 $T/instances/host/trace_marker $T/trace_marker",
        ]
    return "\n".join([*lines, "adjtimex -q -f 0"])


def folder_of(run):
    return "-".join(re.findall(r"\w+", " ".join(run)))


class Timeline:
    """The markers of tests/tools/ping-pong.c, from one merged report."""

    def __init__(self, folder, *options):
        files = ["-i", folder / "trace.dat", "-i", folder / "trace-guest.dat"]
        text = harness.ours("report", "-t", *options, *files).stdout
        pattern = r" (\d+)\.?(\d{9}): .* (ping|pong|before|between|after) (\d+)$"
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
