"""What the readers make of real CPU samples, ours and perf's."""

import re
import shutil

import harness
import profiles
import pytest
from scenes import ask

PERF = """
    perf record -q -e cpu-clock -F 999 -g -N -o perf.data \\
        sh -c 'hog 300; dd if=/dev/zero of=/dev/null count=20000' >/dev/null 2>&1
    cat /proc/kallsyms >kallsyms
    chmod a+r perf.data kallsyms
    mkdir root
    cp -L --parents $(which hog) root
"""


@pytest.mark.guest(PERF, programs=["perf"], timeout=90)
def test_folded_stacks_equal_those_of_perf_script(guest):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    path = guest.path("perf.data")
    flags = "--kallsyms", guest.path("kallsyms"), "--symfs", guest.path("root")
    harness.ours("import", path, *flags)
    ours = profiles.weights(harness.ours("flamegraph", "--folded").stdout)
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
