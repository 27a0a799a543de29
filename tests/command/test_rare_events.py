"""A question about some event types reads only the chunks that the index says have them."""

import functools
from pathlib import Path

import anatomy
import harness
import pytest
import traces
from harness import ours

FIXTURE = "written/event-ids/v7-zstd.dat"
PER_CHUNK = 64  # markers, each of which fills a page
QUESTIONS = [
    ["report", "-F", "rare"],
    ["report", "-F", "rare: n > 1", "-F", "sched_waking"],
    ["report", "-F", "rare", "--from", "+300us"],
    ["report", "-F", "kernel_stack"],
    ["query", "SELECT *, lost_before FROM rare"],
    ["query", "SELECT n, count(*) FROM rare GROUP BY n"],
    ["query", "SELECT ts, comm FROM kernel_stack"],
]


def script():
    """Task 8 is named only by an event, in a chunk of its own. CPU 0's second chunk is idle."""
    trace = traces.Trace().task(7, "saved").define("test/rare", "int n")
    for page in range(12 * PER_CHUNK):
        time, (chunk, place) = 10**6 + 1000 * page, divmod(page, PER_CHUNK)
        if (chunk, place) == (6, 9):
            trace.lost(0, 5)
        trace.marker(time, 0, 7, "x" * 3900).marker(time + 1, 1, 7, "y" * 3900)
        if place == 5 and chunk in (0, 8, 11):
            trace.add(time + 2, 0, 8 if chunk == 11 else 7, "rare", n=chunk)
            trace.stack(time + 3, 0, 7, "inner", "outer")
        if (chunk, place) == (4, 5):
            trace.add(time + 4, 1, 7, "sched_waking", pid=8, comm="learnt")
        if (chunk, place) == (9, 0):
            trace.stack(time + 5, 1, 7, "of_a_marker")
    return "\n".join(trace.lines)


@functools.cache
def written(compression):
    path = harness.new_folder("rare") / "trace.dat"
    return traces.generate(script(), path, compression=compression)


def answer(words, path, status=0):
    return ours(*words, "-i", path, status=status).stdout


@pytest.mark.parametrize("words", QUESTIONS, ids=" ".join)
def test_the_index_changes_no_answer(words):
    expected = answer(words, written("none"))
    assert answer(words, written("zstd")) == answer(words, harness.fixture(FIXTURE)) == expected


def test_stacks_losses_and_names_come_along():
    lines = answer(QUESTIONS[0], written("zstd"))
    assert lines == ours("report", "-F", "rare", "--ts-check", written("zstd")).stdout
    assert (lines.count(" rare: "), lines.count("=> inner"), lines.count("of_a")) == (3, 3, 0)
    assert "CPU:0 [5 EVENTS DROPPED]" in lines
    sql = "SELECT n, comm, lost_before FROM rare"
    rows = answer(["query", "--format", "csv", sql], written("zstd")).split()
    assert rows[1:] == ["0,saved,0", "8,saved,5", "11,learnt,0"]


@pytest.mark.parametrize("words", [QUESTIONS[0], QUESTIONS[4], QUESTIONS[5]], ids=" ".join)
def test_other_chunks_are_not_read(words):
    data = written("zstd").read_bytes()
    idle = anatomy.chunks(data, anatomy.cpus(data)[0])[1]
    Path("bad.dat").write_bytes(anatomy.flipped(data, idle.end - 2))
    assert answer(words, "bad.dat") == answer(words, written("zstd"))
    answer(["report"], "bad.dat", status=3)


def test_debian_reads_a_file_with_such_an_index():
    path = harness.fixture(FIXTURE)
    assert harness.debian("report", path).stdout.count(" rare: ") == 3
