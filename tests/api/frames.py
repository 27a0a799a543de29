"""frames.py TRACE_CMD FILE: makes the frame of sched_switch in two ways, which must agree.

It prints the rows, and the seconds of Trace.dataframe(), of parsing a report, and of Trace.arrow().
"""

import re
import subprocess
import sys
import time
from collections.abc import Callable

import pandas
import streams
import tracecmd

LINE = re.compile(
    r"^ *(?P<comm>.+)-(?P<pid>\d+) +\[(?P<cpu>\d+)\] +(?P<ts>\d+\.\d+): sched_switch: +"
    r"prev_comm=(?P<prev_comm>.*) prev_pid=(?P<prev_pid>\d+) prev_prio=(?P<prev_prio>-?\d+) "
    r"prev_state=(?P<prev_state>\w+) "
    r"next_comm=(?P<next_comm>.*) next_pid=(?P<next_pid>\d+) next_prio=(?P<next_prio>-?\d+)$",
    re.M,
)


def from_library() -> pandas.DataFrame:
    with tracecmd.Trace(sys.argv[2]) as trace:
        return trace.dataframe("sched_switch")


def from_report() -> pandas.DataFrame:
    """With the flags that LISA gives, and one pass of one pattern over all the text."""
    flags = ["-N", "-t", "-F", "sched_switch", "-r", "sched_switch"]
    text = subprocess.check_output([sys.argv[1], "report", *flags, sys.argv[2]], text=True)
    frame = pandas.DataFrame(LINE.findall(text), columns=list(LINE.groupindex))
    frame["ts"] = [stamp.replace(".", "") for stamp in frame.ts]
    frame["prev_state"] = [int(state, 0) for state in frame.prev_state]
    return frame.astype({name: "int64" for name in frame if "comm" not in name})


def timed(make: Callable[[], pandas.DataFrame]) -> tuple[float, pandas.DataFrame]:
    start = time.perf_counter()
    frame = make()
    return time.perf_counter() - start, frame


def main() -> None:
    our_seconds, ours = min((timed(from_library) for _ in range(3)), key=lambda run: run[0])
    their_seconds, theirs = timed(from_report)
    assert sorted(ours) == sorted(theirs)
    for name in ours:
        differs = ours[name].to_numpy() != theirs[name].to_numpy()
        # Such a report knows only the saved names. We learn the others from the events.
        if name == "comm":
            differs &= theirs[name].to_numpy() != "<...>"
        assert len(ours) == len(theirs) and not differs.any(), name
    rows, arrow_seconds = min(
        (streams.timed(sys.argv[2]) for _ in range(3)), key=lambda run: run[1]
    )
    assert rows == len(theirs)
    print(len(ours), our_seconds, their_seconds, arrow_seconds)


if __name__ == "__main__":
    main()
