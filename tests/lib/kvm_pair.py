"""Holds a guest's events against the times at which its host was in the guest."""

import bisect
import re

from harness import debian, ours

EVENT = re.compile(r"-(\d+) +\[(\d+)\] *(\d+)\.?(\d{9}): (\w+): *(.*)")


def events(path, *options):
    """Each as pid, CPU, time, name and text."""
    found = EVENT.findall(ours("report", "-t", *options, path).stdout)
    return [(int(p), int(c), int(s + ns), name, text) for p, c, s, ns, name, text in found]


def listed_threads(host):
    """The thread of each virtual CPU, as the host's file lists them."""
    options = debian("dump", "--options", host).stdout
    return {int(cpu): int(pid) for cpu, pid in re.findall(r"^ +(\d+) (-?\d+) \[", options, re.M)}


class Pair:
    def __init__(self, host, guest):
        self.threads = {}  # of each virtual CPU, by kvm_entry
        self.runs = {}  # of each thread, from kvm_entry to kvm_exit
        entered, rows = {}, events(host)
        for pid, _, time, name, text in rows:
            if name == "kvm_entry":
                self.threads[int(re.match(r"vcpu (\d+)", text)[1])] = pid
                entered[pid] = time
            elif name == "kvm_exit" and pid in entered:
                self.runs.setdefault(pid, []).append((entered.pop(pid), time))
        self.events = [(cpu, time) for _, cpu, time, _, _ in events(guest)]

    def margins(self):
        """How many ns each event is inside a run of its virtual CPU: negative if it is outside.

        An agent starts before its host and stops after it, and those events are left out."""
        margins = []
        for cpu, time in self.events:
            runs = self.runs[self.threads[cpu]]
            if runs[0][0] <= time <= runs[-1][1]:
                at = bisect.bisect(runs, (time,))
                near = runs[max(at - 1, 0) : at + 1]
                margins.append(max(min(time - start, end - time) for start, end in near))
        return margins
