"""What a file says of its own recording is told by every reader, and kept by every copy."""

import shutil
import struct
from pathlib import Path

import harness
import pytest
import traces
from harness import debian, ours
from peers import Listener

NOTICE, INCOMPLETE = 0x4000, 0x4001
READERS = [
    "report",
    "report --stat",
    "report --cpus",
    "summary",
    "latency wakeup",
    "query select(1)",
    "export --format json",
    "split -o part",
    "convert -o copy.dat",
    "hist",
    "flamegraph",
    "dump",
    "dump -v",
]


def scene(*options):
    trace = traces.Trace().task(7, "bash").task(8, "sh")
    for number, text in options:
        trace.option(number, text)
    trace.add(1.0, 0, 7, "sched_waking", comm="sh", pid=8)
    trace.switch(1.1, 0, (7, "bash"), (8, "sh")).stack(1.1, 0, 7, "schedule")
    return trace.switch(1.2, 0, (8, "sh"), (7, "bash"))


def both(path="trace.dat", **stored):
    return scene((NOTICE, "stopped"), (INCOMPLETE, "CPU 1 is gone")).write(path, **stored)


def assert_has_both(path):
    said = ours("report", path, status=3).stderr
    assert f"warning: {path}: stopped\n" in said
    assert f"{path}: the file is incomplete:\n    CPU 1 is gone\n" in said


@pytest.mark.parametrize("command", READERS)
def test_every_reader_tells(command):
    scene((NOTICE, "one"), (NOTICE, "two\n\x1b[2J")).write()
    said = ours(*command.split()).stderr
    assert said.count("warning: trace.dat: one\n") == 1
    assert "warning: trace.dat: two\\x0a\\x1b[2J\n" in said
    scene((INCOMPLETE, "one"), (INCOMPLETE, "two\x1b")).write()
    said = ours(*command.split(), status=3).stderr
    assert "trace.dat: the file is incomplete:\n    one\n    two\\x1b\n" in said


@pytest.mark.parametrize("stored", ["v6", "v7-zstd"])
def test_copies_keep_them_and_other_readers_pass_over_them(stored):
    plain = scene().write("plain.dat")
    both()
    ours("convert", *traces.flags(stored), "-o", "copy.dat", status=3)
    ours("split", *traces.flags(stored), "--trim", "--top", "-r", "-e", 2, "-o", "p", status=3)
    for path in "copy.dat", "p.0001", "p.0002":
        assert_has_both(path)
    assert ours("report", "copy.dat", status=3).stdout == ours("report", plain).stdout
    assert debian("report", "copy.dat").stdout == debian("report", plain).stdout
    shown = ours("dump", "--options", "copy.dat", status=3).stdout
    assert "[Option NOTICE, 8 bytes]\nstopped\n" in shown
    assert "[Option INCOMPLETE, 14 bytes]\nCPU 1 is gone\n" in shown


def test_attach_keeps_them():
    paths = both("host.dat"), both("guest.dat", **traces.FORMATS["v6"])
    said = ours("attach", "-s", 5, *paths, 50, status=3).stderr
    assert said.count("is incomplete") == 2 and "the files were attached" in said
    for path in paths:
        assert_has_both(path)
    assert "Option GUEST" in ours("dump", "--options", "host.dat", status=3).stdout


@pytest.mark.parametrize("flags", [[], ["-p"]], ids=" ".join)
def test_listen_keeps_them(flags):
    with Listener() as listener:
        listener.replay(both(), *flags).communicate()
        assert_has_both(listener.saved()[0])


def test_restore_keeps_them():
    folder = shutil.copytree(harness.FIXTURES / "written/trace.dat.spool", Path("trace.dat.spool"))
    folder.chmod(0o777)
    with open(folder / "journal", "ab") as journal:
        for number, text in (NOTICE, b"stopped\0"), (INCOMPLETE, b"CPU 1 is gone\0"):
            journal.write(struct.pack("<IIQ", 4, number, len(text)) + text)
    ours("restore")
    assert_has_both("trace.dat")


def test_a_flood_of_them_is_cut_short():
    scene(*[(NOTICE, f"number {n}") for n in range(100)]).write()
    said = ours("report").stderr.splitlines()
    assert len(said) == 65 and "and 36 more" in said[-1]


def test_the_file_of_an_earlier_release_tells():
    assert_has_both(harness.fixture("written/notices/v7-zstd.dat"))
