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


def assert_same_requests(guest):
    wanted = re.findall(r"\d\.\d{6}: +(\d+,\d+ .*)", guest.text("kernel.txt"))
    shown = re.findall(r" blktrace: +(.*)", ours("report", guest.path("blk.dat")).stdout)
    assert {"Q", "G", "D", "C"} <= {line.split()[1] for line in wanted}
    assert shown == wanted


@pytest.mark.guest(BLOCK, modules=["null_blk"], timeout=40)
def test_blk_records_read_as_the_kernel_shows_them(guest):
    assert_same_requests(guest)


ZONED = """
    mount -t configfs configfs /sys/kernel/config
    disk=/sys/kernel/config/nullb/zoned
    mkdir $disk
    for setting in size=64 zone_size=4 zoned=1 memory_backed=1 discard=1 power=1; do
        echo ${setting#*=} >$disk/${setting%=*}
    done
    echo blk >$T/current_tracer
    echo 1 >/sys/block/zoned/trace/enable
    dd if=/dev/zero of=/dev/zoned bs=4k count=2 oflag=direct conv=fsync
    for action in open close finish reset; do blkzone $action -o 8192 -c 1 /dev/zoned; done
    blkzone reset /dev/zoned
    dd if=/dev/zoned of=/dev/null bs=4k count=8
    echo 0 >$T/tracing_on
    echo 0 >/sys/block/zoned/trace/enable
    cat $T/trace >kernel.txt
    trace-cmd extract -o blk.dat
    rmdir $disk
    umount /sys/kernel/config
"""


@pytest.mark.guest(ZONED, modules=["null_blk"], programs=["blkzone"], kernel="newest")
def test_the_wider_blk_records_of_a_zoned_disk_read_as_the_kernel_shows_them(guest):
    assert_same_requests(guest)
