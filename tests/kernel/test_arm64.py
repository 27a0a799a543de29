"""What only an arm64 guest can show. `make test-arm64` runs these, with some of the other tests."""

import re

import arm64
import ftrace
import harness
import pytest
from ftrace import succeeded
from harness import BUILD, ours

READERS = {
    "report": "report -O decode",
    "summary": "summary",
    "wakeups": "latency wakeup",
    "syscalls": "latency syscall",
    "irqs": "latency irq",
    "export": "export --format json -o -",
}
PLUGIN = BUILD / "lib/plugins/plugin_syscalls.so"
EVERYDAY = f"""
    few_symbols
    export TRACEEVENT_PLUGIN_DIR={PLUGIN.parent}
    printf 'caf\\303\\251 \\377\\n' >text
    run record trace-cmd record -e sched -e irq -e ipi -e raw_syscalls \\
        sh -c 'cat text >$T/trace_marker; taskset 1 sleep 0.1; taskset 2 sleep 0.1'
""" + "".join(
    f"    run {name} trace-cmd {words} -i trace.dat\n" for name, words in READERS.items()
)
everyday = pytest.mark.guest(EVERYDAY, programs=[PLUGIN], kernel=arm64.KERNEL)

BURN = BUILD / "tests/tools/burn"
# Return addresses are signed, and addresses have 52 bits, in five levels of page tables.
recent_cpu = pytest.mark.guest(
    f"""
    few_symbols
    run fp trace-cmd record -o fp.dat --sample {BURN}/burn-c {BURN}/libplugin-c.so 800
    run dwarf trace-cmd record -o dwarf.dat --sample --unwind dwarf \\
        {BURN}/burn-cpp {BURN}/libplugin-cpp.so 800
    cat /proc/cpuinfo >cpuinfo
    echo 64 >$T/buffer_size_kb
    crash markers 100
    """,
    programs=[BURN / name for name in "burn-c libplugin-c.so burn-cpp libplugin-cpp.so".split()],
    kernel=arm64.KERNEL,
    cpu="max,pauth-impdef=on,sve=off",
    memory=256,
    crash=True,
)


@everyday
@pytest.mark.parametrize("name", READERS)
def test_both_architectures_read_a_trace_alike(guest, name):
    here = ours(*READERS[name].split(), "-i", "trace.dat", cwd=guest.folder)
    assert succeeded(guest, name) == here.stdout != ""


@everyday
def test_system_calls_and_interrupts_have_arm64s_names(guest):
    assert "aarch64" in guest.text("summary.out")
    assert {"openat", "execve", "clock_nanosleep"} <= set(guest.text("syscalls.out").split())
    assert re.search("arch_timer", guest.text("irqs.out"))
    assert re.search("Function call|Rescheduling", guest.text("irqs.out"))


@recent_cpu
@pytest.mark.parametrize("name, function", [("fp", "thirty"), ("dwarf", "db::pack")])
def test_signed_return_addresses_are_unwound(guest, name, function):
    assert "paca" in guest.text("cpuinfo").split()
    folded = ours("flamegraph", "--folded", "--cpu-time", guest.path(f"{name}.dat")).stdout
    stacks = [line for line in folded.splitlines() if f";{function}" in line]
    assert stacks and all(f";main;{function}" in stack for stack in stacks)


@recent_cpu
@pytest.mark.parametrize("program", ["trace-cmd/trace-cmd", "trace-cmd-static"])
def test_a_core_with_52_bit_addresses(guest, program):
    assert b"NUMBER(TCR_EL1_T1SZ)=0xc\n" in guest.path("vmcore").read_bytes()
    report = harness.run(harness.reachable(BUILD / program), "report", guest.path("vmcore"))
    assert ftrace.markers(report.stdout) == {0: list(range(100)), 1: list(range(100))}
