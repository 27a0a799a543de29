"""A real KVM host: the emulated guest runs a guest of its own, and records it."""

import re

import guest as runner
import harness
import kvm_pair
import pytest
from harness import debian, ours
from scenes import ask

MARKS = 1000
HOG_MS = 500
HOST = "-e kvm_entry -e kvm_exit -e sched_switch -e sched_waking"
GUEST = "-e sched_switch -e sched_waking -e irq -e local_timer_entry"
WORK = f"markers {MARKS} -b 40 -d 2000"
KERNEL = runner.CACHE / "6.12/vmlinuz"
FIRMWARE = [
    "/usr/share/seabios",
    "/usr/share/qemu/linuxboot_dma.bin",
    "/usr/share/qemu/kvmvapic.bin",
]
PORTS = " ".join(
    f"-chardev pipe,id=trace{cpu},path=/var/lib/trace-cmd/virt/vm/trace-pipe-cpu{cpu}"
    f" -device virtserialport,chardev=trace{cpu},name=trace-pipe-cpu{cpu}"
    for cpu in (0, 1)
)

SCRIPT = f"""
. /etc/kvm.sh
record() {{
    local name=$1
    shift
    mkdir $name
    client $name trace-cmd record --verbose {HOST} "$@"
}}
# The host's hog comes while a task of the guest sleeps for 10 ms, or while one waits for its CPU.
cat >/tmp/sleeping <<'END'
inside 'markers 100000 -c 1 -d 10000 & await "grep -q nanosleep /proc/$!/wchan"'
hog {HOG_MS}
inside 'usleep 50000; kill $!'
END
cat >/tmp/waiting <<'END'
inside 'hog 2500 & await "grep -q \\" 50 1 \\" /proc/$!/stat"'
hog {HOG_MS}
inside 'wait $!'
END

trace-cmd setup-guest -c 2 vm
boot_vm {KERNEL} -name guest=vm,debug-threads=on {PORTS}
# Without debugfs, time sync is by ptp. On the TSC, its error can be held against KVM's offset.
record ptp-vsock -C tsc2nsec --no-fifos -A vm {GUEST} inside {WORK}
record ptp-fifos -C tsc2nsec -A vm {GUEST} inside {WORK}
mount -t debugfs none /sys/kernel/debug
record kvm-vsock --no-fifos -A vm {GUEST} inside {WORK}
record kvm-fifos -A vm {GUEST} inside {WORK}
record sleeping -A vm {GUEST} sh /tmp/sleeping
record waiting -A vm {GUEST} sh /tmp/waiting

serve proxy trace-cmd agent --verbose -P 3
ready proxy
client proxy inside trace-cmd record --verbose -C x86-tsc {GUEST} \\
    --proxy 2 --name host -C tsc2nsec {HOST} {WORK}
timeout 20 inside 'tar c trace*.dat | base64' | base64 -d | tar x -C proxy || true
serve listen trace-cmd listen -V -p 12345
ready listen
client listen inside trace-cmd record -V 2:12345 {GUEST} {WORK}
await 'grep -q Saved listen/server.log' || true
end_vm

boot_vm {KERNEL}
record unnamed -A 3 --name vm {GUEST} inside {WORK}
end_vm
"""

pytestmark = [
    harness.slow,
    pytest.mark.guest(
        SCRIPT,
        modules=["kvm-amd", "vhost_vsock", "vmw_vsock_virtio_transport"],
        programs=["qemu-system-x86_64", KERNEL, *FIRMWARE],
        # Only with a TSC that it trusts does the kernel give the rate that tsc2nsec needs.
        parameters="tsc=reliable",
        # With two, the inner kernel takes interrupts that it has masked, and soon deadlocks.
        cpus=1,
        timeout=210,
    ),
]
WAYS = ["kvm-vsock", "kvm-fifos", "ptp-vsock", "ptp-fifos"]


def files(guest, name):
    """The host's, and the guest's."""
    result = guest.result(f"{name}/client")
    assert result.returncode == 0, result.stdout + result.stderr
    names = ("trace-host.dat", "trace.dat") if name == "proxy" else ("trace.dat", "trace-vm.dat")
    return [guest.path(name) / each for each in names]


def assert_every_mark(path):
    for reader in ours, debian:
        text = reader("report", path).stdout
        for cpu in 0, 1:
            assert [int(n) for n in re.findall(rf"mark {cpu} (\d+)", text)] == list(range(MARKS))


@pytest.mark.parametrize("name", WAYS)
def test_every_mark_arrives_by_the_way_that_was_meant(guest, name):
    assert_every_mark(files(guest, name)[1])
    said = guest.result(f"{name}/client").stderr
    assert f"time sync by {name[:3]}" in said
    assert ("through FIFOs" in said) == name.endswith("fifos")


@pytest.mark.parametrize("name", ["kvm-vsock", "kvm-fifos", "proxy", "unnamed"])
def test_guest_events_lie_between_entry_and_exit(guest, name):
    margins = kvm_pair.Pair(*files(guest, name)).margins()
    print(f"{name}: {len(margins)} events, the nearest {min(margins)} ns inside")
    assert len(margins) > 2 * MARKS and min(margins) > 0


def raw_and_shown(path):
    """The CPU of each event, and its time in ticks of the guest, and in ns of the host."""
    raw, shown = (
        sorted((cpu, time) for _, cpu, time, _, _ in kvm_pair.events(path, *options))
        for options in (["--raw-ts"], [])
    )
    return [(cpu, tick, time) for (cpu, tick), (_, time) in zip(raw, shown, strict=True)]


@pytest.mark.parametrize("name", ["ptp-vsock", "ptp-fifos"])
def test_ptp_is_within_the_error_that_it_states(guest, name):
    """Under emulation a probe takes milliseconds, and a virtual CPU runs for 0.1 ms at a time.

    So events lie between entry and exit only once the error is taken out."""
    (_, tick0, ns0), *_, (_, tick1, ns1) = sorted(
        raw_and_shown(files(guest, "kvm-vsock")[1]), key=lambda event: event[1]
    )
    pair, errors = kvm_pair.Pair(*files(guest, name)), []
    as_shown, pair.events = pair.margins(), []
    for cpu, tick, time in raw_and_shown(files(guest, name)[1]):
        exact = ns0 + (tick - tick0) * (ns1 - ns0) // (tick1 - tick0)
        pair.events.append((cpu, exact))
        errors.append(abs(time - exact))
    number, unit = re.search(r"at most (\S+) (.s)", guest.result(f"{name}/client").stderr).groups()
    outside = f"{sum(margin <= 0 for margin in as_shown)} of {len(as_shown)} events outside"
    print(f"{name}: off by up to {max(errors)} ns, stated {number} {unit}; {outside}")
    assert max(errors) <= float(number) * {"us": 1e3, "ms": 1e6}[unit]
    assert min(pair.margins()) > 0


@pytest.mark.parametrize("name", [*WAYS, "proxy", "unnamed"])
def test_each_virtual_cpu_has_its_thread(guest, name):
    host, own = files(guest, name)
    threads = kvm_pair.listed_threads(host)
    assert sorted(threads) == [0, 1] and threads == kvm_pair.Pair(host, own).threads


def test_a_guest_records_to_a_listener_on_its_host(guest):
    assert guest.result("listen/client").returncode == 0
    (path,) = guest.path("listen").glob("trace.*.dat")
    assert_every_mark(path)


@pytest.mark.parametrize("name, task", [("sleeping", "markers"), ("waiting", "sleeper")])
def test_why_blames_the_hog_of_the_host(guest, name, task):
    causes = ask("why", "--comm", task, *files(guest, name))["causes"]
    stolen = sum(row["duration_ns"] for row in causes if row["host_comm"] == "hog")
    assert 0.9 < stolen / (HOG_MS * 1e6) < 1.2


def test_latency_tells_what_the_host_stole(guest):
    first = ask("latency", "wakeup", "--comm", "sleeper", *files(guest, "waiting"))["steal"][0]
    assert (first["vcpu"], first["state"], first["comm"]) == (1, "preempted", "hog")
    assert 0.9 < first["time_ns"] / (HOG_MS * 1e6) < 1.2
