"""Whatever shares out its work, on enough data to keep several threads busy.

They are made for ThreadSanitizer, which runs the suite `threads`.
"""

import functools
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anatomy
import harness
import pytest
import served
import traces
from harness import ours

STEPS, CPUS, TEXT = 4000, 4, 0xFFFFFFFF81000000


@functools.cache
def busy():
    """Several chunks on each CPU, and so many symbols that a thread of their own indexes them."""
    dice = random.Random(1)
    symbols = (f"{TEXT + 64 * n:x} T f{n}_{dice.randbytes(8).hex()}\n" for n in range(40000))
    trace = traces.Trace().part("kallsyms", "".join(symbols))
    for step in range(STEPS):
        time, cpu, pid = 10**9 + 1000 * step, step % CPUS, 100 + step % 36
        following, ip = 100 + (step + CPUS) % 36, TEXT + 64 * (step % 50)
        trace.add(time, cpu, pid, "funcgraph_entry", func=ip, depth=0)
        trace.add(time + 9, cpu, pid, "funcgraph_exit", func=ip, calltime=time, rettime=time + 9)
        trace.add(time + 10, cpu, pid, "function", ip=ip, parent_ip=ip + 64)
        trace.marker(time + 20, cpu, pid, dice.randbytes(300).hex())
        trace.add(time + 30, cpu, pid, "sched_waking", comm=f"t{following}", pid=following)
        trace.switch(time + 40, cpu, (pid, f"t{pid}"), (following, f"t{following}"))
        trace.add(time + 41, cpu, pid, "kernel_stack", size=2, caller=[ip, ip + 64])
        if step % 1000 == 999:
            trace.lost(cpu, 3)
    return trace.write(harness.new_folder("busy") / "trace.dat")


def assert_same_for_any_threads(command, path, status=0):
    def outcome(threads):
        folder = harness.new_folder("threads")
        argv = [*command.split(), "--threads", threads, "-i", path]
        result = ours(*argv, cwd=folder, encoding=None, status=status)
        files = {file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
        assert result.stdout or files
        return result.stdout, files

    same = outcome(1) == outcome(4)  # Pytest would take minutes to show the difference.
    assert same


@pytest.mark.parametrize(
    "command",
    [
        "report",
        "report -N -l --ts-diff",
        "report -w -F sched_switch -F sched_waking",
        "report --profile",
        "summary",
        "latency wakeup",
        "latency function",
        "flamegraph --folded",
        "query select/**/comm,count(*)/**/from/**/events/**/group/**/by/**/1",
        "query select/**/name,count(*),median(ts)/**/from/**/events/**/group/**/by/**/1",
        "query select/**/comm,median(duration)/**/from/**/runs/**/group/**/by/**/1",
        "convert -o out.dat",
        "convert --compression zlib -o out.dat",
        "split --trim -o out.dat",
        "export --format perfetto -o out",
        "export --format json -o out",
        "export --format ctf -o out",
        "export --format csv -o out",
    ],
)
def test_threads_change_no_result(command):
    assert_same_for_any_threads(command, busy())


@pytest.mark.parametrize("command", ["report", "summary", "export --format json -o out"])
def test_threads_change_nothing_that_is_salvaged(command):
    data = busy().read_bytes()
    chunk = anatomy.chunks(data, anatomy.cpus(data)[1])[1]
    Path("bad.dat").write_bytes(anatomy.flipped(data, chunk.end - 2))
    assert_same_for_any_threads(command, Path("bad.dat").resolve(), status=3)


def test_threads_share_a_handle_of_the_library_and_have_their_own():
    said = harness.run(harness.tool("share-input"), busy()).stdout
    assert said == f"{7 * STEPS} {7 * STEPS}\n" * 3


@pytest.mark.parametrize("limit, kept", [(0, 500), (100, 100)])
def test_each_cpu_feeds_the_spool_from_its_own_thread(limit, kept):
    said = harness.run(harness.tool("feed-spool"), "trace.dat", limit * 4096).stdout
    assert int(said) == 4 * kept * 4096
    assert ours("report").stdout == "cpus=4\n"


def test_the_viewer_answers_many_at_once_while_it_indexes():
    questions = [
        ("tiles", dict(tracks="activity,0.run.0,0.function.100", to=10**6)),
        ("span", dict(track="0.events.0", time=40)),
        ("events", dict(limit=50)),
        ("analysis", dict(name="latency", arg="wakeup", to=10**6)),
        ("sql", dict(q="SELECT count(*) FROM runs")),
        ("tracks", {}),
    ]
    with served.view(busy()) as server:

        def answer(question):
            connection = server.connect()
            connection.request("GET", server.path(question[0], **question[1]))
            response = connection.getresponse()
            assert response.status == 200
            return response.read()

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(answer, questions))
            server.indexed()
            assert list(pool.map(answer, 2 * questions)) == 2 * list(map(answer, questions))
