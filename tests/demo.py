"""Records a short workload under a real kernel, in a guest, and shows what came of it."""

import shlex
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent / "lib"))

import guest  # noqa: E402

RECORD = (
    "trace-cmd record --preset sched sh -c 'for i in 1 2 3; do ls -R /etc | wc -l; sleep 0.1; done'"
)
REPORT_LINES = 25


def main() -> int:
    folder = guest.BUILD / "demo"
    print(f"In a QEMU guest:\n\n# {RECORD}", flush=True)
    outcome = guest.run(guest.Job(RECORD), folder)
    print(outcome.output)
    if outcome.status != 0:
        return 1
    program, trace = guest.BUILD / "trace-cmd/trace-cmd", folder / "trace.dat"
    for command, limit in ("report", REPORT_LINES), ("summary", None):
        lines = subprocess.check_output([program, command, trace], text=True).splitlines()
        print(f"$ trace-cmd {command}", *lines[:limit], sep="\n")
        print(f"... and {len(lines) - limit} more lines\n" if limit else "")
    print("Try:", shlex.join([str(program), "latency", "wakeup", str(trace)]))
    print("To see it in a browser:", shlex.join([str(program), "view", str(trace)]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
