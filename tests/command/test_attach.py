"""attach, setup-guest's checks, and the merging of a host's and a guest's files."""

import collections
import re
import struct
from pathlib import Path

import pytest
import traces
from harness import corpus, debian, ours

DATE, TSC2NSEC = 1, 14
BOTH = ["-i", "host.dat", "-i", "trace-vm.dat"]


def host(*entries):
    trace = traces.Trace().define("kvm/kvm_entry", "unsigned int vcpu_id")
    for pid, vcpu in entries:
        trace.add(1.0, 0, pid, "kvm_entry", vcpu_id=vcpu)
    return trace.marker(10.0, 0, 7, "step 1").marker(10.4, 1, 7, "step 4")


def guest(**layout):
    trace = traces.Trace(**layout).marker(3.1, 0, 7, "step 2").marker(5.5, 1, 7, "step 5")
    return trace.instance("net").marker(3.2, 0, 7, "step 3")


@pytest.fixture
def pair():
    host().write("host.dat")
    guest().write("trace-vm.dat")


def attach(*args, pids="50,51", status=0):
    return ours("attach", *args, "--", "host.dat", "trace-vm.dat", *pids.split(), status=status)


def steps(*args, reader=ours):
    found = re.findall(r" (\d+\.\d+): .* step (\d)", reader("report", *args).stdout)
    return [(float(time), int(step)) for time, step in found]


def options(path):
    return debian("dump", "--options", path).stdout


def threads():
    return [int(pid) for pid in re.findall(r" \d+ (-?\d+) \[guest cpu", options("host.dat"))]


@pytest.mark.parametrize("stored", ["v6", "v7-zstd"])
def test_attached_files_interleave_with_their_instances(stored):
    host().write("host.dat", **traces.FORMATS[stored])
    guest(big_endian=True).write("trace-vm.dat", **traces.FORMATS[stored])
    attach("-s", 7 * 10**9, "-s", 5 * 10**9)
    wanted = [(10.0, 1), (10.1, 2), (10.2, 3), (10.4, 4), (10.5, 5)]
    assert steps(*BOTH) == wanted
    assert steps(*BOTH, reader=debian)[1:] == [step for step in wanted if step[1] != 3]
    assert Path("host.dat").read_bytes()[10:11] == stored[1].encode()


def test_each_file_names_the_other_once_however_often_it_is_attached(pair):
    attach("-s", 1)
    attach("-s", -(10**9), pids="60 61")
    mine, theirs = options("host.dat"), options("trace-vm.dat")
    (host_id,), (guest_id,) = (re.findall(r"TRACEID.*\n(\w+)", text) for text in (mine, theirs))
    assert re.findall(r"(.*) \[Guest name\]\n(\w+)", mine) == [("vm", guest_id)]
    assert re.findall(r"(\w+) \[peer's trace id", theirs) == [host_id]
    assert threads() == [60, 61]
    assert steps("trace-vm.dat") == [(2.1, 2), (2.2, 3), (4.5, 5)]


@pytest.mark.parametrize("shift, first", [("0,3,1", 4.65), (f"{10**9},{2**48},48,5", 4.1)])
def test_scaling(pair, shift, first):
    attach("-s", shift)
    assert steps("trace-vm.dat")[0] == (first, 2)
    assert (first, 2) in steps("trace-vm.dat", reader=debian)


def test_the_guest_takes_the_conversions_of_the_host():
    host().option(TSC2NSEC, struct.pack("<IIQ", 1, 1, 0)).option(DATE, "0xf4240").write("host.dat")
    guest().option(TSC2NSEC, struct.pack("<IIQ", 9, 0, 0)).option(DATE, "7").write("trace-vm.dat")
    attach("-s", 7 * 10**9, "-s", 5 * 10**9)
    assert steps(*BOTH) == [(6.0, 1), (6.05, 2), (6.1, 3), (6.2, 4), (6.25, 5)]


@pytest.mark.parametrize(
    "entries, pids, wanted",
    [
        ([], "50", [50, -1]),
        ([(50, 4), (51, 0)], "50,51", [51, 50]),
        ([(51, 1), (53, 0)], "50 51 52 53", [53, 51]),
        ([(52, 1)], "50,51,52", [-1, 52]),
        ([(50, 1)], "50,51", [51, 50]),
    ],
)
def test_kvm_entry_tells_which_thread_runs_which_cpu(entries, pids, wanted):
    host(*entries).write("host.dat")
    guest().write("trace-vm.dat")
    assert "without -s" in attach(pids=pids).stderr
    assert threads() == wanted


def test_name_and_cpu_count(pair):
    attach("--name", "web", "-c", 3, "-s", 1, pids="50,51,52")
    assert threads() == [50, 51, 52] and "web [Guest name]" in options("host.dat")


@pytest.mark.parametrize(
    "args, pids, complaint",
    [
        ([], "", "give HOST_FILE"),
        ([], "x", "VCPU_PID"),
        ([], "1,2,3", "3 threads cannot run 2"),
        (["-c", 1], "1", "has 2 CPUs"),
        (["-s", "1,,2"], "1", "not OFFSET"),
        (["-s", "1,2,64"], "1", "-s 1,2,64"),
        (["-s", 1] * 3, "1", "3 times for 2 CPUs"),
    ],
)
def test_wrong_arguments_change_nothing(pair, args, pids, complaint):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert complaint in attach(*args, pids=pids, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_damaged_file_is_left_as_it_is(pair):
    path = guest().write("trace-vm.dat", version=6, compression="none")
    path.write_bytes(path.read_bytes()[:-3000])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "nothing was changed" in attach("-s", 1, status=1).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_file_is_not_its_own_guest(pair):
    assert "its own guest" in ours("attach", "host.dat", "./host.dat", 1, status=2).stderr


def test_a_real_kvm_pair_merges_into_one_ordered_report():
    files = [
        corpus(f"dat/v7zlib-{name}.dat") for name in ("6.5-kvm-pair-host", "5.15-kvm-pair-guest")
    ]
    text = ours("report", "-t", "-i", files[0], "-i", files[1]).stdout
    rows = re.findall(r"-(host|guest)\.dat: .*?-(\d+) +\[\d+\] +(\d+)\.(\d{9}): (\w+):", text)
    assert [row[0] for row in rows].count("host") == 11721 and len(rows) == 11721 + 90029
    times = [int(row[2] + row[3]) for row in rows]
    assert times == sorted(times)
    # Between its thread's kvm_exit and the next kvm_entry the guest does not run.
    guest_events, last_crossing = collections.Counter(), None
    for side, pid, _, _, event in rows:
        if side == "guest":
            guest_events[last_crossing] += 1
        elif pid == "483882" and event in ("kvm_entry", "kvm_exit"):
            last_crossing = event
    assert guest_events["kvm_entry"] > 89_000 and guest_events["kvm_exit"] == 0


@pytest.mark.parametrize(
    "args, complaint",
    [
        (["-c", 1], "the name of one guest"),
        (["-c", 1, "../etc"], "cannot name a guest"),
        (["-c", 1, ""], "cannot name a guest"),
        (["-c", 1, "-p", "999", "vm"], "not an octal mode"),
        (["-c", 1, "-g", "no-such-group", "vm"], "no group"),
    ],
)
def test_setup_guest_checks_its_arguments_first(args, complaint):
    assert complaint in ours("setup-guest", *args, status=2).stderr
