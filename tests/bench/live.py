"""A live histogram of system calls, beside bpftrace doing the same. It boots a guest."""

import re
import shutil
from pathlib import Path

import guest
from framework import Bench, Skip

CALLS, ROUNDS = 20000, 3
BPFTRACE = """
tracepoint:raw_syscalls:sys_enter { @start[tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /@start[tid]/ {
    @ns[args->id] = hist(nsecs - @start[tid]); delete(@start[tid]);
}
"""
TOOLS = {
    "live": "trace-cmd latency syscall --live -b 8000 -- /bin/sh work",
    "in-kernel": "trace-cmd latency syscall --live --in-kernel -- /bin/sh work",
    "bpftrace": "bpftrace job.bt -c '/bin/sh work'",
}
# Each tool runs its command once it is tracing, so the command sees when that is.
SCRIPT = f"""
cat >job.bt <<'END'{BPFTRACE}END
cat >work <<'END'
read -r ready _ </proc/uptime; echo "ready=$ready "
for round in $(seq {ROUNDS}); do pace {CALLS}; done
grep VmHWM /proc/$PPID/status
grep MemFree /proc/meminfo
END
measure() {{
    name=$1; shift; grep MemFree /proc/meminfo >$name; echo "began=$(now) " >>$name
    "$@" >>$name 2>&1
}}
bpftrace --version; trace-cmd --version
measure alone sh work
""" + "".join(
    f"measure {name} {command}\n" for name, command in TOOLS.items()
)
JOB = guest.Job(SCRIPT, programs=("bpftrace",), timeout=200)


def figures(path: Path) -> dict[str, float]:
    text = path.read_text()

    def numbers(pattern: str) -> list[float]:
        return [float(found) for found in re.findall(pattern + r"\s*([\d.]+)", text)]

    return {
        "start": numbers("ready=")[0] - numbers("began=")[0],
        "memory": numbers("VmHWM:")[0] / 1024,
        "machine": (numbers("MemFree:")[0] - numbers("MemFree:")[1]) / 1024,
        "took": min(numbers("took=")),
    }


def report(bench: Bench, folder: Path) -> None:
    alone, theirs = figures(folder / "alone"), figures(folder / "bpftrace")
    for name in "live", "in-kernel":
        ours = figures(folder / name)
        for key, label, unit, target in [
            ("start", "time to start", "s", 0.2),
            ("memory", "peak resident memory", "MiB", 0.2),
            ("machine", "free memory taken, with the kernel's", "MiB", None),
        ]:
            detail = f"{ours[key]:.2f} {unit} against {theirs[key]:.2f} {unit}"
            ratio = ours[key] / theirs[key]
            bench.figure(f"{name}: {label}", ratio, "x", at_most=target, detail=detail)
    for name in TOOLS:
        took = figures(folder / name)["took"]
        detail = f"{took:.2f} s against {alone['took']:.2f} s untraced"
        bench.figure(f"{name}: the workload's time", took / alone["took"], "x", detail=detail)


def run(bench: Bench) -> None:
    if not shutil.which("qemu-system-x86_64") or not shutil.which("bpftrace"):
        raise Skip("it needs QEMU and bpftrace")
    outcome = guest.run(JOB, bench.scratch / "live")
    if outcome.status != 0:
        raise RuntimeError(outcome.output)
    report(bench, outcome.folder)
