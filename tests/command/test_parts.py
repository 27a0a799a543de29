"""A trace with checkpoints is read in parts, side by side, and gives what one pass gives."""

import functools
import shutil
from pathlib import Path

import anatomy
import disorder
import harness
import pytest
import traces
from harness import ours

CHECKPOINTS = 0x4001
LATENCIES = [
    "wakeup --by waker",
    "preempt -n 0",
    "preempt --comm t1 --cpu 0-1",
    "sleep --by stack",
    "sleep --by task -n 2",
    "sleep --by process --sort p99",
    "function --name f1",
    "irq",
    "syscall --by comm",
    "block --by cpu",
    "marker",
]
QUERIES = [
    "SELECT comm, count(*), sum(self), percentile(duration, 90) FROM runs GROUP BY 1",
    "SELECT kind, name, max(duration), count(waker_comm) FROM spans WHERE cpu = 1 GROUP BY 1, 2",
    "SELECT stack, tgid, avg(duration) FROM spans GROUP BY 1, 2",
]
QUESTIONS = [["latency", *line.split()] for line in LATENCIES] + [["query", q] for q in QUERIES]


def with_checkpoints(script):
    path = traces.generate(script, harness.new_folder("parts") / "trace.dat")
    harness.run(harness.tool("windows"), path, "embed")
    return path


@functools.cache
def disordered():
    return with_checkpoints(disorder.script(7, 24000))


def ask(words, path, threads, status=0, cache="/dev/null"):
    """The answer with its warnings, and whether it was read in parts."""
    argv = [*words, "--format", "json", "--verbose=debug", "--threads", threads, "-i", path]
    result = ours(*argv, status=status, env={"XDG_CACHE_HOME": str(Path(cache).absolute())})
    said = [line for line in result.stderr.splitlines() if "reading the trace in" not in line]
    return (result.stdout, said), f"in {threads} parts" in result.stderr


def assert_parts_agree(words, path, status=0):
    whole, split = ask(words, path, 1, status)
    assert not split and ask(words, path, 3, status) == (whole, True)


@pytest.mark.parametrize("words", QUESTIONS, ids=" ".join)
def test_parts_give_what_one_pass_gives(words):
    assert_parts_agree(words, disordered())


def test_a_task_that_ends_in_a_later_part_keeps_its_time():
    """Among so many that have ended, the short ones are dropped."""
    trace, idle, count = traces.Trace(), (0, "swapper"), 3000
    for n in range(2 * count):
        time, task = 10**6 + n * 10**4, (100 + n, "short")
        if n in (0, 10, 2 * count - 800, 2 * count - 799):
            time += 5000
            trace.switch(time, 1, idle, (7, "long")).switch(time + 1, 1, (7, "long"), idle, 1)
            if n == 2 * count - 799:
                trace.switch(time + 2, 1, idle, (7, "long"))
                trace.switch(time + 3, 1, (7, "long"), idle, 16)
            continue
        trace.switch(time, 0, idle, task).switch(time + 1, 0, task, idle, 1)
        trace.switch(time + 99, 0, idle, task).switch(time + 100, 0, task, idle, 16)
    words = ["latency", "sleep", "--by", "task", "--sort", "count", "-n", "1"]
    path = with_checkpoints("\n".join(trace.lines))
    assert_parts_agree(words, path)
    assert '"long"' in ask(words, path, 3)[0][0]


@pytest.mark.parametrize("words", [QUESTIONS[1], QUESTIONS[-3]], ids=" ".join)
def test_damage_sends_the_reader_back_to_one_pass(words):
    data = disordered().read_bytes()
    section = anatomy.section(data, CHECKPOINTS)
    spoilt = bytearray(data)
    middle = slice(section.offset + 16, section.offset + section.size * 9 // 10, 97)
    spoilt[middle] = bytes(len(spoilt[middle]))
    Path("bad.dat").write_bytes(spoilt)
    assert_parts_agree(words, "bad.dat")
    chunk = anatomy.chunks(data, anatomy.cpus(data)[0])[0]
    Path("bad.dat").write_bytes(anatomy.flipped(data, chunk.end - 2))
    assert_parts_agree(words, "bad.dat", status=3)


@functools.cache
def long_trace():
    trace, tasks = traces.Trace(), [(7, "one"), (8, "other")]
    for n in range(64000):
        trace.switch(10**6 + 100 * n + n % 37, 0, tasks[n % 2], tasks[1 - n % 2], state=0)
    return trace.write(harness.new_folder("parts") / "trace.dat", compression="none")


@pytest.mark.parametrize("words", [QUESTIONS[1], QUESTIONS[-3]], ids=" ".join)
def test_a_first_question_leaves_checkpoints_for_the_next(words):
    path = shutil.copy(long_trace(), "trace.dat")
    first, split = ask(words, path, 2, cache="cache")
    assert not split and ask(words, path, 2, cache="cache") == (first, True)
    assert ask(words, path, 2) == (first, False)
