"""What only a real kernel can show of `report`."""

import re

import pytest
from harness import ours

BLOCK = """
    cd /sys/kernel/tracing
    echo blk >current_tracer
    echo 1 >/sys/block/nullb0/trace/enable
    dd if=/dev/zero of=/dev/nullb0 bs=4k count=64 conv=fsync
    dd if=/dev/nullb0 of=/dev/null bs=4k count=8 iflag=direct
    echo 0 >tracing_on
    echo 0 >/sys/block/nullb0/trace/enable
    cd "$OLDPWD"
    cat /sys/kernel/tracing/trace >kernel.txt
    trace-cmd extract -o blk.dat
"""


@pytest.mark.guest(BLOCK, modules=["null_blk"], timeout=40)
def test_blk_records_read_as_the_kernel_shows_them(guest):
    wanted = re.findall(r"\d\.\d{6}: +(\d+,\d+ .*)", guest.text("kernel.txt"))
    shown = re.findall(r" blktrace: +(.*)", ours("report", guest.path("blk.dat")).stdout)
    assert {"Q", "G", "D", "C"} <= {line.split()[1] for line in wanted}
    assert shown == wanted
