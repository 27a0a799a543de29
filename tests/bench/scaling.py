"""What ten times as much of one thing costs, on generated traces."""

import harness
from framework import Bench

USUAL = dict(events=100_000, cpus=8, tasks=100, types=20, instances=2, depth=10)
COMMANDS = ["report", "summary", "latency wakeup", "flamegraph --folded", "export -o out.pftrace"]
# Events and frames are the work itself. The other things only spread the same work out.
GROWTH = dict(events=11, depth=11)
SPREAD = 2


def script(events: int, cpus: int, tasks: int, types: int, instances: int, depth: int) -> str:
    lines = [f'event bench/kind{n} "int value"' for n in range(types)]
    lines += [f"task {100 + n} task{n}" for n in range(tasks)]
    running, turns = [0] * cpus, events // 4
    for turn in range(turns):
        time, cpu, pid = 10**6 + 1000 * turn, turn % cpus, 100 + turn % tasks
        old, running[cpu] = running[cpu], pid
        callers = ",".join(f"@f{(turn % 7 + level) % 120}" for level in range(depth))
        lines += [
            'instance ""',
            f"{time} {cpu} {old} sched_wakeup pid={pid} comm=task{pid - 100} target_cpu={cpu}",
            f"{time + 100} {cpu} {old} sched_switch prev_pid={old} prev_comm=task{old - 100}"
            f" prev_state=1 next_pid={pid} next_comm=task{pid - 100}",
            f"{time + 200} {cpu} {pid} kernel_stack size={depth} caller={callers}",
            f"instance more{turn // cpus % instances}",
            f"{time + 300} {cpu} {pid} kind{turn % types} value={turn}",
        ]
    return "\n".join(lines)


def measure(bench: Bench, sizes: dict[str, int]) -> list[tuple[float, float]]:
    harness.run(harness.tool("generate"), "trace.dat", input=script(**sizes), cwd=bench.scratch)
    runs = (bench.ours(*line.split()) for line in COMMANDS)
    return [(run.seconds, run.peak_mib) for run in runs]


def run(bench: Bench) -> None:
    usual = measure(bench, USUAL)
    for name in filter(bench.wants, USUAL):
        large = measure(bench, USUAL | {name: 10 * USUAL[name]})
        ratios = [after[0] / before[0] for before, after in zip(usual, large)]
        each = ", ".join(f"{line.split()[0]} {x:.1f}" for line, x in zip(COMMANDS, ratios))
        detail = f"{each}; at most {max(peak for _, peak in large):.0f} MiB"
        bench.figure(
            f"ten times the {name}", max(ratios), "x", None, GROWTH.get(name, SPREAD), detail
        )
