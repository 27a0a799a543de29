"""The recorder beside Debian's, under function tracing. It boots a guest for each case."""

import re
import shutil
from datetime import datetime
from pathlib import Path

import guest
import harness
from framework import MIB, Bench, Skip

TOOLS = ("trace-cmd", "debian")
PACED_CALLS, PACED_SECONDS = 19000, 30
FLAT_OUT_CALLS, ROUNDS = 30000, 5
CALLS = 100000  # of read, and as many of write

PACED = f"""
for tool in {" ".join(TOOLS)}; do
    $tool record -p function -F -o $tool.dat pace {PACED_CALLS} {PACED_SECONDS} >$tool.out 2>&1
    touch exited; stat -c "ready %z" $tool.dat >>$tool.out; stat -c "exited %z" exited >>$tool.out
done
trace-cmd record -p function -F pace {PACED_CALLS // 10} {PACED_SECONDS / 10} >short.out
"""
FLAT_OUT = f"""
few_symbols ' [Tt] [a-f]'
for round in $(seq {ROUNDS}); do for tool in {" ".join(TOOLS)}; do
    $tool record -p function -F pace {FLAT_OUT_CALLS} >$tool.$round 2>&1; rm trace.dat
done; done
"""
SMALL_RING = FLAT_OUT.replace("record -p", "record -b 1408 -p")
# What the recorder itself used is the time of all that ended, less the workload's own.
PEERS = f"""
few_symbols
work='time -f "took=%e user=%U system=%S " dd if=/dev/zero of=/dev/null bs=1 count={CALLS}'
for round in 1 2 3; do
    eval "$work" 2>none.$round
    for tool in {" ".join(TOOLS)} 'perf'; do
        flags='-b 16000'
        [ $tool != perf ] || flags='-a -B -N -q -m 4096'
        eval "time -f 'all_user=%U all_system=%S ' $tool record $flags -o out \\
            -e raw_syscalls:sys_enter -- $work" >$tool.$round 2>&1
        rm out
    done
done
"""


def boot(script: str, folder: Path) -> Path:
    outcome = guest.run(guest.Job(script, programs=("perf",), timeout=400), folder)
    if outcome.status != 0:
        raise RuntimeError(outcome.output)
    return outcome.folder


def figures(path: Path) -> dict[str, float]:
    text = path.read_text()
    found = {name: float(value) for name, value in re.findall(r"(\w+)=([\d.]+)\s", text)}
    found["lost"] = sum(map(float, re.findall(r"CPU \d+: (\d+) events lost", text)))
    found["pages"] = sum(map(float, re.findall(r"\((\d+) uncompressed\)", text)))
    for name, whole, fraction in re.findall(r"^(ready|exited) (\S+ [\d:]+)(\.\d+)", text, re.M):
        found[name] = datetime.fromisoformat(f"{whole}+00:00").timestamp() + float(fraction)
    return found


def paced(bench: Bench) -> None:
    folder = boot(PACED, bench.scratch / "paced")
    ours, theirs, short = (figures(folder / f"{name}.out") for name in (*TOOLS, "short"))
    # The file is ready at its last change. Either tool exits once the kernel is unpatched too.
    for moment, label, target in ("ready", "the file", 1 / 3), ("exited", "the exit", None):
        waits = [run[moment] - run["ended"] for run in (ours, theirs)]
        detail = f"{waits[0]:.1f} s against {waits[1]:.1f} s, for {theirs['pages'] / MIB:.0f} MiB"
        ratio = waits[0] / waits[1]
        bench.figure(f"paced: wait for {label}", ratio, "x", at_most=target, detail=detail)
    sizes = [(folder / f"{tool}.dat").stat().st_size / MIB for tool in TOOLS]
    detail = f"{sizes[0]:.2f} MiB against {sizes[1]:.2f} MiB"
    bench.figure("paced: file size", sizes[0] / sizes[1], "x", at_most=1, detail=detail)
    memory = [run["parent_kib"] / 1024 for run in (ours, short)]
    detail = f"{memory[0]:.1f} MiB against {memory[1]:.1f} MiB"
    bench.figure("paced: memory at 10x", memory[0] / memory[1], "x", at_most=1.2, detail=detail)


def flat_out(bench: Bench) -> None:
    folder = boot(FLAT_OUT, bench.scratch / "flat-out")
    runs = [[figures(path) for path in folder.glob(f"{tool}.*")] for tool in TOOLS]
    took = [min(run["took"] for run in tool) for tool in runs]
    lost = [sum(run["lost"] for run in tool) for tool in runs]
    detail = f"{took[0]:.2f} s against {took[1]:.2f} s"
    bench.figure("flat out: the workload's time", took[0] / took[1], "x", at_most=1, detail=detail)
    detail = f"against {lost[1]:.0f}"
    bench.figure("flat out: events lost", lost[0], "events", at_most=lost[1], detail=detail)


def small_ring(bench: Bench) -> None:
    folder = boot(SMALL_RING, bench.scratch / "small-ring")
    runs = [[figures(path) for path in folder.glob(f"{tool}.*")] for tool in TOOLS]
    ours, theirs = (sum(run["lost"] for run in tool) for tool in runs)
    took = [min(run["took"] for run in tool) for tool in runs]
    detail = f"against {theirs:.0f}; the workload took {took[0]:.2f} s against {took[1]:.2f} s"
    bench.figure("default ring: events lost", ours, "events", at_most=0, detail=detail)


def peers(bench: Bench) -> None:
    folder = boot(PEERS, bench.scratch / "peers")
    alone = min(figures(path)["took"] for path in folder.glob("none.*"))
    for tool in *TOOLS, "perf":
        runs = [figures(path) for path in folder.glob(f"{tool}.*")]
        own = min(r["all_user"] + r["all_system"] - r["user"] - r["system"] for r in runs)
        detail = f"the recorder's CPU time is {own * 1e6 / (2 * CALLS):.1f} us an event"
        slowdown = min(run["took"] for run in runs) / alone
        bench.figure(f"peers: workload under {tool}", slowdown, "x", detail=detail)


def run(bench: Bench) -> None:
    if not shutil.which("qemu-system-x86_64") or not harness.DEBIAN.exists():
        raise Skip("it needs QEMU and Debian's trace-cmd")
    if bench.wants("paced"):
        paced(bench)
    if bench.wants("flat out"):
        flat_out(bench)
    if bench.wants("default ring"):
        small_ring(bench)
    if bench.wants("peers"):
        peers(bench)
