"""Small traces for the tests of the library and the Python package."""

import struct

import traces

HOST_ID, GUEST_ID = 0x1111222233334444, 0x5555666677778888
TRACE_ID, GUEST = 11, 13


def varied(**layout):
    """Several pages on each of three CPUs, with losses, long gaps, graphs and an instance."""
    trace = traces.Trace(**layout).cpus(4).task(7, "bash").task(9, "make")
    for i in range(400):
        time, cpu = 1_000_000_000 + i * 1000 + i // 100 * 10**9, (0, 1, 3)[i % 3]
        trace.switch(time, cpu, (7, "bash"), (9 * (i % 2), "make" if i % 2 else "swapper"))
        trace.marker(time, 1, 9, f"step {i} " + "x" * (i % 7 * 30))
        if i % 50 == 0:
            entry = dict(func="@schedule", depth=0)
            trace.add(time + 10, cpu, 7, "funcgraph_entry", **entry)
            trace.add(time + 30, cpu, 7, "funcgraph_exit", calltime=5, rettime=25, **entry)
            trace.add(time + 40, cpu, 7, "function", ip="@vfs_read", parent_ip="@ksys_read")
        if i in (150, 250):
            trace.lost(3, 12 if i == 150 else None)
    trace.instance("net")
    for i in range(100):
        trace.add(1_000_000_500 + i * 1000, i % 2, 9, "sched_waking", comm="bash", pid=7, prio=i)
    return trace


def host_and_guest():
    """Two files. The host ran the guest's two CPUs as the threads 501 and 502."""
    option = b"vm\0" + struct.pack("<QI4I", GUEST_ID, 2, 1, 502, 0, 501)
    host = varied().option(TRACE_ID, struct.pack("<Q", HOST_ID)).option(GUEST, option)
    guest = traces.Trace().option(TRACE_ID, struct.pack("<Q", GUEST_ID))
    guest.marker(1.0, 0, 1, "boot").marker(1.00002, 1, 1, "idle")
    return host.write("host.dat"), guest.write("guest.dat")
