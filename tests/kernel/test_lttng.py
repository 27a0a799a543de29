"""`import` on what lttng-ust records, beside a recording of the kernel."""

import os
import re
import shutil
from pathlib import Path

import babeltrace
import harness
import pytest
from imported import parse

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
WRAPPER = LIBRARIES / "liblttng-ust-libc-wrapper.so.1"
PROGRAMS = ["lttng", "lttng-sessiond", LIBRARIES / "lttng/libexec/lttng-consumerd", WRAPPER]
PROGRAMS += [LIBRARIES / "liblttng-ust-tracepoint.so.1", "/usr/bin/sort", "/usr/share/xml/lttng"]


@pytest.mark.skipif(
    not os.environ.get("TRACE_CMD_SLOW") or not shutil.which("lttng-sessiond"),
    reason="slow; TRACE_CMD_SLOW=1 runs it, with lttng-tools and liblttng-ust1",
)
@pytest.mark.guest(
    f"""
    few_symbols
    mkdir -p /dev/shm && mount -t tmpfs shm /dev/shm
    grep -qs ^root: /etc/passwd || echo root:x:0:0::/tmp:/bin/sh >>/etc/passwd
    lttng-sessiond --no-kernel &
    await "lttng list"
    lttng --no-sessiond create fresh --output "$PWD/lttng"
    lttng enable-channel -u small --subbuf-size 4096 --num-subbuf 2 --read-timer 2000000
    lttng add-context -u -c small -t vtid -t procname
    lttng enable-event -u -c small 'lttng_ust_libc:*,lttng_ust_statedump:*'
    lttng start
    echo 'for i in $(seq 18); do
        LTTNG_UST_REGISTER_TIMEOUT=-1 LD_PRELOAD={WRAPPER} /usr/bin/sort /proc/version
        [ $((i % 6)) != 0 ] || sleep 2
    done' >/tmp/load
    trace-cmd record -C mono -e sched_switch -o kernel.dat sh /tmp/load
    lttng destroy
    umount -l /dev/shm
    """,
    programs=PROGRAMS,
)
def test_a_fresh_recording(guest):
    assert babeltrace.check_import(guest.path("lttng")) > 0
    both = harness.ours("report", "-t", "-i", guest.path("kernel.dat"), "-i", "trace.dat").stdout
    running, checked = {}, 0
    for row in parse(re.sub(r"(?m)^ *\S+\.dat: ", "", both)):
        if row.name == "sched_switch":
            running[row.cpu] = int(re.search(r"==> .*:(\d+) ", row.body)[1])
        else:
            checked += running[row.cpu] == row.pid
    # A program may move to another CPU while it writes an event.
    assert checked >= 0.95 * len(babeltrace.imported())
