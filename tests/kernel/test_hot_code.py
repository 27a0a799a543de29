"""What the readers make of real CPU samples, ours and perf's."""

import re
import shutil
import subprocess
from pathlib import Path

import harness
import profiles
import pytest
from scenes import ask

PERF = """
    perf record -q -e cpu-clock -F 999 -g -B -N -o perf.data \\
        sh -c 'hog 300; dd if=/dev/zero of=/dev/null count=20000' >/dev/null 2>&1
    cat /proc/kallsyms >kallsyms
    cp $(which hog) hog
    chmod a+r perf.data
"""


def plain_symbols(guest):
    """Options for one name at each address, since of several, perf and we may choose another."""
    lines = {}
    for address, kind, name, *module in map(str.split, guest.text("kallsyms").splitlines()):
        if address not in lines or name in ("_text", "_etext"):
            lines[address] = f"{address} {kind} {'in_a_module' if module else name}"
            lines[address] += "".join(f"\t{each}" for each in module)
    Path("kallsyms").write_text("\n".join([*lines.values(), ""]))
    Path("root/usr/local/bin").mkdir(parents=True)
    kept = "-Kmain", "-Kkeep_cpu", "-Ksleep_until_woken"
    subprocess.run(["strip", *kept, guest.path("hog"), "-oroot/usr/local/bin/hog"], check=True)
    return "--kallsyms", "kallsyms", "--symfs", Path("root").resolve()


@pytest.mark.guest(PERF, programs=["perf"], timeout=90)
def test_folded_stacks_equal_those_of_perf_script(guest):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    path, flags = guest.path("perf.data"), plain_symbols(guest)
    harness.ours("import", path, *flags)
    ours = profiles.weights(harness.ours("flamegraph", "--folded", *flags[2:]).stdout)
    script = harness.run("perf", *profiles.PERF_SCRIPT.split(), "-f", "-i", path, *flags).stdout
    assert ours == profiles.weights(harness.run("awk", profiles.FOLD, input=script).stdout)
    assert any(stack.endswith(";keep_cpu") for stack in ours)
    assert any(";vfs_read;" in stack for stack in ours)


@pytest.mark.guest("few_symbols; trace-cmd record --preset sched --sample hog 200 >hog.txt")
def test_latency_names_the_function_of_the_hog(guest):
    hog, sleeper, _ = map(int, guest.text("hog.txt").split()[:3])
    question = "latency", "wakeup", "--pid", sleeper, guest.path("trace.dat")
    first = ask(*question)["code"][0]
    assert (first["rank"], first["pid"], first["function"]) == (1, hog, "keep_cpu")
    assert re.search(rf"%  hog-{hog} in keep_cpu\b", harness.ours(*question).stdout)
    hottest = ask("summary", "--pid", hog, guest.path("trace.dat"))["functions"][0]
    assert (hottest["function"], hottest["mode"]) == ("keep_cpu", "user")
