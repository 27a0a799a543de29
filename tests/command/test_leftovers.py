"""What commands leave in a folder, and what they say when their surroundings fail them."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import harness
import peers
import pytest
import traces
from harness import ours


def markers(count, **stored):
    lines = (f'{10**9 + n} 0 7 print buf="{n:0900}\\n"' for n in range(count))
    return traces.generate("\n".join(lines), **stored)


def test_split_names_the_files_that_it_did_not_write():
    markers(12)
    Path("p.txt").touch()
    assert ours("split", "-r", "-e", 1, "-o", "p").stderr == ""
    assert ours("split", "-r", "-e", 1, "-o", "p").stderr == ""
    assert ours("split", "-r", "-e", 2, "-o", "./p").stderr.endswith(
        "did not write: p.0007 p.0008 p.0009 p.0010 p.0011 p.0012\n"
    )
    assert ours("split", "-o", "p").stderr.endswith(" p.0008 and 4 more, up to p.0012\n")
    assert ours("split", "-r", "-e", 1, "-o", "p").stderr.endswith("did not write: p.1\n")


def stalled_export(kind, **options):
    """It stalls on a warning to a full pipe, once it has made its temporary folder."""
    traces.Trace().clock("counter").marker(5, 0, 7, "a").instance("x").latency("text\n").write()
    ours_end, its_end = os.pipe2(os.O_NONBLOCK)
    os.write(its_end, bytes(1 << 20))
    os.set_blocking(its_end, True)
    os.set_blocking(ours_end, True)
    command = [harness.program(), "export", "--format", kind, "-o", "out"]
    export = peers.spawn(*command, stderr=its_end, **options)
    os.close(its_end)
    peers.until(lambda: list(Path().glob("out.*.tmp")))
    return export, open(ours_end, "rb")


@pytest.mark.parametrize("kind", ["csv", "ctf"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_export_leaves_nothing(kind, number):
    export, pipe = stalled_export(kind, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    with pipe:
        export.send_signal(number)
        assert export.wait(60) == -number
    assert os.listdir() == ["trace.dat"]


def test_an_ignored_signal_does_not_end_an_export():
    export, pipe = stalled_export(
        "csv", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    with pipe:
        export.send_signal(signal.SIGHUP)
        pipe.read()
    assert export.wait(60) == 0 and Path("out/print.csv").exists()


@pytest.mark.parametrize("kind, mode", [("csv", 0o700), ("ctf", 0o775), ("json", 0o664)])
def test_an_output_that_is_replaced_keeps_its_mode(kind, mode):
    markers(1)
    ours("export", "--format", kind, "-o", "out")
    os.chmod("out", mode)
    ours("export", "--format", kind, "-o", "out", umask=0o022)
    assert os.stat("out").st_mode & 0o777 == mode
    assert sorted(os.listdir()) == ["out", "trace.dat"]


@pytest.mark.parametrize("stored", ["v6", "v7-zstd"])
def test_an_input_that_is_truncated_while_it_is_read(stored):
    path = markers(20000, **traces.FORMATS[stored])
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    report = peers.spawn(harness.program(), "report", "--threads", 1, **pipes)
    first = ""
    while "print:" not in first:
        first += os.read(report.stdout.fileno(), 100).decode() or pytest.fail("it ended")
    os.truncate(path, 0)
    rest, said = report.communicate()
    shown = (first + rest).count("print:")
    assert report.returncode == 3 and 0 < shown < 20000
    share = re.search(r"CPU 0: the last ([\d.]+) MiB of its ([\d.]+) MiB of events", said)
    assert float(share[1]) / float(share[2]) == pytest.approx(1 - shown / 20000, abs=0.06)
    assert "are missing: " in said and "truncated while it was read" in said
    assert stored == "v6" or f"from 1.{shown:09} on" in said


def test_a_temporary_file_that_fails_names_tmpdir():
    markers(100)
    said = ours("convert", "-o", "-", env={"TMPDIR": "absent"}, status=1).stderr
    assert "absent: cannot create a temporary file: No such" in said and "TMPDIR" in said

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    for output in "-", "out.dat":
        flags = ["--compression", "none", "-o", output]
        said = ours("convert", *flags, preexec_fn=limit, status=1).stderr
        assert "File too large" in said and ("TMPDIR" in said) == (output == "-")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_split_leaves_the_files_as_they_were(number):
    """Its third file is a pipe without a reader, at which it stalls."""
    markers(5)
    Path("p.0001").write_text("old")
    os.chmod("p.0001", 0o666)
    os.mkfifo("p.0003")
    os.chmod("p.0003", 0o666)
    split = peers.spawn(
        harness.program(),
        *"split -r -e 1 -o p".split(),
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    peers.until(lambda: list(Path().glob("p.0002.*.tmp")))
    split.send_signal(number)
    # In case the signal came just before the pipe was opened.
    reader = os.open("p.0003", os.O_RDONLY | os.O_NONBLOCK)
    assert split.wait(60) == -number
    os.close(reader)
    assert sorted(os.listdir()) == ["p.0001", "p.0003", "trace.dat"]
    assert Path("p.0001").read_text() == "old"


@pytest.mark.parametrize("command", ["report", "split", "export --format json"])
def test_a_negation_that_no_filter_follows_is_named(command):
    markers(1)
    for flags in ["-v"], ["-F", "print", "-v"]:
        assert "-v has no effect" in ours(*command.split(), *flags).stderr
    assert "-v has" not in ours(*command.split(), "-v", "-F", "print: ip == 1").stderr
