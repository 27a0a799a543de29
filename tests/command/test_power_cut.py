"""What must outlive a loss of power is synced, and in an order that leaves no moment without it."""

import re
from pathlib import Path

import harness
import peers
import pytest
import traces
from peers import Client, Listener, Recording

# The leak checker cannot work in a traced process.
STRACE = ["strace", "-DfyqqE", "ASAN_OPTIONS=detect_leaks=0", "-o", "calls", "--seccomp-bpf"]
STRACE += ["-e", "trace=/^(fsync|rename|unlink|pwrite64)"]


def calls():
    return Path("calls").read_text()


def traced(*args):
    traces.Trace().marker(1.0, 0, 7, "text").stack(1.0, 0, 7, "schedule").write()
    harness.run(*STRACE, harness.program(), *args)
    return calls()


def then_its_name(name):
    return rf'(.*\n)*.*rename.*"(.*/)?{name}".* = 0\n.*fsync\(\d+<{re.escape(str(Path.cwd()))}>'


@pytest.mark.parametrize(
    "command, name",
    [
        ("convert -o out", "out"),
        ("split -o out", "out.1"),
        ("export --format json -o out", "out"),
        ("flamegraph -o out.svg", "out.svg"),
    ],
)
def test_a_file_is_synced_and_then_its_name(command, name):
    assert re.search(r"fsync\(.* = 0\n" + then_its_name(name), traced(*command.split()))


@pytest.mark.parametrize("kind", ["csv", "ctf"])
def test_so_is_a_folder_with_all_in_it(kind):
    for _ in "new", "replaced":
        made = traced("export", "--format", kind, "-o", "out")
        synced = re.findall(r"fsync\(\d+<.*\.tmp/?(.*)>", made.partition("rename")[0])
        assert sorted(synced) == sorted(["", *(path.name for path in Path("out").iterdir())])
        assert re.search(then_its_name("out"), made)


def test_a_spool_is_synced_beside_its_reader_and_a_chunk_before_its_pages_go():
    trace = traces.Trace().task(7, "writer")
    for n in range(300):
        trace.marker(10**9 + n, 0, 7, "x" * 980)
    recording = Recording(trace.write("v6.dat", **traces.FORMATS["v6"]))
    compressed = trace.write()
    with Listener(wrapper=STRACE) as listener:
        client = listener.replay(compressed, "-w")
        assert client.stdout.readline() == "begun\n"
        client.stdin.write("\n")
        client.stdin.flush()
        older = Client(listener, recording).begin().send_pages()
        for awaited in r"unlink.*/0-0-0\.raw", r"fsync.*/0-0-262144\.raw":
            peers.until(lambda: re.search(awaited, calls()), 20)
        peers.until(
            lambda: re.search(rf"fsync.*:{older.port}\.dat\.spool/0-0-0\.raw>", calls()), 20
        )
        made = calls()
        older.end()
        client.communicate("\n")
    assert re.search(r"(?s)fsync\S*0-0\.packed>.*fsync\S*\.spool>.*unlink\S*.*0-0-0\.raw", made)
    for name in "journal", "part-0", "0-0-262144.raw":
        assert re.search(rf"fsync\S*{name}>", made), name
    readers = set(re.findall(r"(?m)^(\d+) +pwrite64.*\.raw>", made))
    assert len(readers) == 2 and not readers & set(re.findall(r"(?m)^(\d+) +fsync", made))
