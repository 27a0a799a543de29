"""Reading beside perf and Babeltrace, on the same events. They are recorded in a guest."""

import shutil

import guest
import harness
from framework import Bench, Skip

SCRIPT = """
perf sched record -q -m 8192 -B -N -o perf.data -- perf bench sched pipe -l 40000 >/dev/null
chmod a+r perf.data
"""


def run(bench: Bench) -> None:
    if not all(map(shutil.which, ["qemu-system-x86_64", "perf", "babeltrace2"])):
        raise Skip("it needs QEMU, perf and babeltrace2")
    outcome = guest.run(guest.Job(SCRIPT, programs=("perf",), timeout=120), bench.scratch)
    if outcome.status != 0:
        raise RuntimeError(outcome.output)
    print(" ", harness.ours("import", "perf.data", cwd=bench.scratch).stderr.splitlines()[-2])
    harness.ours("export", "--format", "ctf", "-o", "ctf", cwd=bench.scratch)
    report, latency = bench.ours("report"), bench.ours("latency", "wakeup")
    bench.compare("report: perf script", report, bench.command("perf", "script", "-f"))
    bench.compare("report: babeltrace2", report, bench.command("babeltrace2", "ctf"))
    bench.compare("report: Debian's", report, bench.debian("report"))
    theirs = bench.command("perf", "sched", "latency", "-f")
    bench.compare("latency wakeup: perf sched latency", latency, theirs)
