"""Scripts for the guest whose results the tests of several files share."""

# Every event that a short workload causes, as kernel.txt and all.dat.
EVERYTHING = """
    here=$PWD
    cd /sys/kernel/tracing
    echo 'p:formats_open do_sys_openat2 name=+0($arg2):ustring dfd=$arg1:s32' >kprobe_events
    echo 8192 >buffer_size_kb
    echo 0 >tracing_on
    echo 1 >events/enable
    truncate -s 4M /tmp/disk
    losetup /dev/loop0 /tmp/disk
    ip link set lo up
    nc -l -p 999 >/dev/null &
    usleep 200000

    echo 1 >tracing_on
    dd if=/dev/zero of=/dev/loop0 bs=4k count=4 conv=fsync
    echo hello | nc 127.0.0.1 999 || true
    ping -c 1 127.0.0.1
    sleep 9 &
    kill $!
    mkdir /tmp/folder
    taskset 2 cp /etc/passwd /tmp/folder
    echo hello >trace_marker
    echo 0 >tracing_on

    echo 0 >events/enable
    cat trace >"$here/kernel.txt"
    cd "$here"
    trace-cmd extract -o all.dat
    run check trace-cmd check-events -N
    losetup -d /dev/loop0
    rm -r /tmp/disk /tmp/folder
    echo >/sys/kernel/tracing/kprobe_events
"""
