"""Time ranges read through checkpoints, which never change an answer."""

import json
import os
import shutil
from pathlib import Path

import harness
import pytest
import traces
from disorder import script
from harness import ours

FIXTURE = "written/checkpoints/v7-zstd.dat"
QUESTIONS = [
    "summary --from +60us --to +61us",
    "summary --from +50us --to +70us --comm t1",
    "latency preempt --from +60us --to +75us",
    "flamegraph --off-cpu --from +60us --to +65us",
]


def generate(text):
    harness.run(harness.tool("generate"), "trace.dat", input=text)
    return "trace.dat"


def compare(path, seed, cache="cache"):
    env = {"XDG_CACHE_HOME": str(Path(cache).absolute())}
    return [*map(int, harness.run(harness.tool("windows"), path, seed, env=env).stdout.split())]


def cached():
    return sorted(Path("cache/trace-cmd").glob("*"))


@pytest.mark.parametrize("seed, instances", [(1, [""]), (2, [""]), (3, ["", "other"])])
def test_a_window_is_cut_from_the_whole(seed, instances):
    spans, _ = compare(generate(script(seed, 12000, instances)), seed)
    assert spans > 100 and cached()


@pytest.mark.parametrize(
    "name",
    [
        "v7zstd-6.10-sched.dat",
        "v7zstd-6.9-syscalls-stacks.dat",
        "rpi-arm32-3x-sched.dat",
        "azure-5.0-all-events.dat",
    ],
)
def test_a_window_of_a_real_trace_is_cut_from_the_whole(name):
    spans, _ = compare(harness.corpus(f"dat/{name}"), 1)
    assert spans


def test_a_stale_damaged_or_unwritable_cache_changes_nothing():
    expected = compare(generate(script(4, 9000)), 4)
    for number, path in enumerate(cached()):
        data = bytearray(path.read_bytes())
        data[len(data) // 2 if number % 2 else -20] ^= 1
        path.write_bytes(data)
    assert compare("trace.dat", 4) == expected
    assert compare("trace.dat", 4, cache="/dev/null/cache") == expected
    before, old = cached(), os.stat("trace.dat")
    compare(generate(script(5, 9000)), 4)
    os.utime("trace.dat", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert set(cached()) - set(before)


def test_the_cache_is_bounded():
    compare(generate(script(4, 3000)), 4)
    old = cached()[0].with_name("old.checkpoints")
    with old.open("wb") as file:
        file.truncate(1 << 30)
    os.utime(old, (1, 1))
    compare(generate(script(5, 3000)), 4)
    assert cached() and not old.exists()


def long_trace(length=1000):
    """Just long enough for checkpoints."""
    trace, tasks = traces.Trace(), [(7, "one"), (8, "other")]
    for n in range(1200):
        trace.marker(10**6 + length * n, 0, tasks[n % 2][0], "x" * 3000)
        trace.switch(10**6 + length * n + n // 2, 0, tasks[n % 2], tasks[1 - n % 2], state=0)
    return trace.write()


def ask(*words, cache="cache"):
    return ours(*words, env={"XDG_CACHE_HOME": str(Path(cache).absolute())}).stdout


def test_latency_builds_no_checkpoints_by_a_second_pass():
    assert json.loads(ask("latency", "preempt", "--format", "json", long_trace()))["paths"]
    assert not cached()


def test_a_kept_summary_is_that_of_a_fresh_pass():
    long_trace()
    for options in "", "--format json", "-n 1", "--table findings", "--pid 7", "--by process":
        words = ["summary", *options.split()]
        assert ask(*words) == ask(*words) == ask(*words, cache="/dev/null")
    before = {path: path.stat().st_ino for path in cached()}
    expected = ask("summary")
    assert len(before) == 3 and before == {path: path.stat().st_ino for path in cached()}
    for path in before:
        path.write_bytes(path.read_bytes().replace(b"other", b"wrong"))
    assert ask("summary") == expected
    long_trace(2000)
    assert expected != ask("summary") == ask("summary", cache="/dev/null")


def answers(path):
    return [ours(*line.split(), path).stdout.replace(str(path), "") for line in QUESTIONS]


@pytest.mark.parametrize("layout", ["older", "current"])
def test_a_section_of_checkpoints_changes_nothing(layout):
    indexed = shutil.copy(harness.fixture(FIXTURE), "indexed.dat")
    ours("convert", "-i", indexed, "-o", "another.dat")
    if layout == "current":
        ours("convert", "-i", "another.dat", "-o", "current.dat")
        indexed = "current.dat"
        harness.run(harness.tool("windows"), indexed, "embed")
    assert os.path.getsize("another.dat") < os.path.getsize(indexed)
    assert answers(indexed) == answers("another.dat")
    assert compare(indexed, 1) == compare("another.dat", 1)
    assert ours("report", indexed).stdout == ours("report", "another.dat").stdout
    assert (
        harness.debian("report", indexed).stdout == harness.debian("report", "another.dat").stdout
    )
    data = bytearray(Path(indexed).read_bytes())
    start = os.path.getsize("another.dat") + 16
    data[start:-400:97] = bytes(len(data[start:-400:97]))
    Path(indexed).write_bytes(data)
    assert answers(indexed) == answers("another.dat")


def test_a_task_is_selected_by_its_pid_or_its_name():
    path = generate(
        "task 1 one\ntask 2 two\ntask 3 three\n"
        + "".join(f"{n}0 0 {n} print buf=B|1|m{n}\n{n}5 0 {n} print buf=E|\n" for n in (1, 2, 3))
    )
    text = ours("latency", "marker", path, "--pid", 1, "--comm", "two").stdout
    assert "m1" in text and "m2" in text and "m3" not in text
