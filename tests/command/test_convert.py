"""convert, and the files that the writer makes."""

import os
import resource
import signal
from pathlib import Path

import harness
import pytest
import traces
from harness import debian, ours

DEBIAN_READS = ["v6", "v7-none", "v7-zstd"]
WRITTEN = harness.FIXTURES / "written"


def sample(**layout):
    trace = traces.Trace(**layout).cpus(4).task(7, "bash").option(5, "Linux host 6.1.0 x86_64")
    trace.option(2, "CPU: 0\nentries: 3\n").option(2, "\nBuffer: net\n\n").option(2, "CPU: 1\n")
    trace.option(7, "500")
    for n in range(300):
        trace.marker(1_000_000_000 + 1000 * n, 1 + 2 * (n % 2), 7, f"mark {n} {'x' * (n % 130)}")
    trace.lost(1, 12).switch(2.0, 1, (7, "bash"), (8, "sh")).stack(2.0, 1, 7, "schedule", "do_idle")
    return trace.instance("net", 16384).add(1.5, 2, 7, "function", ip="@tcp_sendmsg")


def report(path, *flags, reader=ours):
    return reader("report", "-t", *flags, path).stdout


def markers(count, **stored):
    trace = traces.Trace()
    for n in range(count):
        trace.marker(1_000_000_000 + 1000 * n, n % 2, 7, f"mark {n} {n * 2654435761:0200x}")
    return trace.write("in.dat", **stored)


@pytest.mark.parametrize("layout", [{}, dict(big_endian=True, long_size=4)], ids=["le64", "be32"])
@pytest.mark.parametrize("name", DEBIAN_READS)
def test_debian_reads_what_we_write(name, layout):
    source = sample(**layout).write("in.dat", compression="zlib")
    ours("convert", "-i", source, *traces.flags(name), "out.dat")
    text = report("out.dat", reader=debian)
    assert report("out.dat") == report(source)
    assert text.split() == report(source).split()
    assert text.count("mark ") == 300 and "CPU:1 [12 EVENTS DROPPED]" in text
    assert report("out.dat", "--stat", reader=debian).count("CPU: ") == 2
    assert "host 6.1.0" in report("out.dat", "--uname", reader=debian)
    debian("dump", "-v", "-i", "out.dat")


@pytest.mark.parametrize("name", DEBIAN_READS)
def test_debian_converts_what_we_write(name):
    """With 4 KiB little-endian pages: its own writer spoils any others. Some CPUs are empty."""
    trace = traces.Trace().cpus(4).marker(1.0, 0, 7, "first").marker(2.0, 2, 7, "second")
    source = trace.instance("net").marker(3.0, 1, 7, "third").write(**traces.FORMATS[name])
    debian("convert", "-o", "theirs.dat", "--compression", "none")
    assert report("theirs.dat") == report(source)


@pytest.mark.parametrize("name", DEBIAN_READS)
def test_debian_reads_latency_text(name):
    source = traces.Trace().latency("# tracer: irqsoff\nlast line\n").write("in.dat")
    ours("convert", "-i", source, *traces.flags(name), "out.dat")
    assert report("out.dat", reader=debian) == "cpus=1\n# tracer: irqsoff\nlast line\n\n"
    assert report("out.dat") == report(source)


def test_debian_reads_an_instance_with_large_pages_beside_an_empty_top_buffer():
    path = traces.Trace().instance("big", 65536).marker(0, 1, 7, "alone").write()
    assert report(path, reader=debian).count("alone") == report(path).count("alone") == 1


@pytest.mark.parametrize("name", harness.corpus_names("dat"))
def test_real_traces_survive_every_format(name):
    source = harness.corpus(name)
    before = ours("report", "-t", source)
    # That file ends where Debian ends a recording of no events, so it cannot be called damaged.
    assert ("or it was cut short" in before.stderr) == ("truncated" in name)
    ours("convert", "-i", source, "-o", "out.dat")
    ours("convert", "-i", "out.dat", "-o", "out.dat", *traces.flags("v6"))
    assert report("out.dat") == before.stdout


def test_the_default_is_zstd_and_any_is_the_best_that_fits():
    sample().write(version=6)
    for flags, start in [
        ([], b"7\0\0\x08\0\x40\0\0zstd\0"),
        (["--compression", "any"], b"7\0\0\x08\0\x40\0\0zstd\0"),
        (["--compression", "any", "--file-version", 6], b"6\0"),
    ]:
        ours("convert", *flags, "out.dat")
        assert Path("out.dat").read_bytes()[10:].startswith(start)


def test_the_file_is_the_same_for_any_threads_and_through_pipes():
    source = markers(4000, version=6)
    ours("convert", "-i", source, "--threads", 1, "one.dat")
    piped = ours("convert", "-i-", "-o-", "--threads", 5, input=source.read_bytes(), encoding=None)
    assert piped.stdout == Path("one.dat").read_bytes()


def test_btf_is_kept_in_version_7_and_its_loss_is_told_in_version_6():
    source = sample().part("btf", b"the bytes of BTF").write("in.dat")
    ours("convert", "-i", source, "--compression", "none", "plain.dat")
    ours("convert", "-i", "plain.dat", "--compression", "none", "again.dat")
    assert b"the bytes of BTF" in Path("again.dat").read_bytes()
    assert "BTF" in ours("convert", "-i", source, "--file-version", 6, "old.dat").stderr


@pytest.mark.parametrize("name", ["v6", "v7-zstd"])
def test_a_cut_file_is_salvaged(name):
    source = markers(6000, **traces.FORMATS[name])
    os.truncate(source, source.stat().st_size * 9 // 10)
    intact = ours("report", "-t", source, status=3).stdout
    result = ours("convert", "-i", source, "-o", "out.dat", status=3)
    assert "cpu 1" in result.stderr.lower() and "out.dat" in result.stderr
    assert report("out.dat") == intact
    assert 4000 < intact.count("mark ") < 6000


def test_a_hole_in_the_middle_becomes_a_mark_of_lost_events():
    source = markers(200, version=6)
    data = bytearray(source.read_bytes())
    page = data.index(b"mark 50 ") // 4096 * 4096
    data[page + 8 : page + 12] = b"\xff\xff\xff\x00"
    source.write_bytes(data)
    intact = ours("report", "-t", source, status=3).stdout
    ours("convert", "-i", source, "-o", "out.dat", status=3)
    for reader in ours, debian:
        text = report("out.dat", reader=reader)
        assert text.count("CPU:0 [EVENTS DROPPED]\n") == 1
        assert text.replace("CPU:0 [EVENTS DROPPED]\n", "") == intact


def test_512_cpus_need_few_descriptors():
    trace = traces.Trace()
    for n in range(1024):
        trace.marker(1_000_000_000 + n, n % 512, 7, f"mark {n}")
    source = trace.write()
    few = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    ours("convert", "out.dat", "--file-version", 6, **few)
    ours("split", "-i", "out.dat", "-r", "-c", "-e", 1, **few)
    assert report("out.dat") == report(source)
    assert [report(f"out.dat.000{n}").count("mark ") for n in (1, 2)] == [512, 512]


def small_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def test_a_failed_write_leaves_the_input_even_if_it_is_the_output():
    source = markers(2000)
    before = source.read_bytes()
    flags = ["-i", source, "--compression", "none", "-o"]
    result = ours("convert", *flags, source, status=1, preexec_fn=small_disk)
    assert "in.dat: cannot write: File too large" in result.stderr
    assert "No space left" in ours("convert", *flags, "/dev/full", status=1).stderr
    assert source.read_bytes() == before and os.listdir() == ["in.dat"]


@pytest.mark.parametrize(
    "flags, status, message",
    [
        ([], 2, "name the file to write"),
        (["trace.dat", "out.dat"], 2, "the input goes after -i"),
        (["--compression", "lz4", "out.dat"], 2, "unknown compression 'lz4'"),
        (["--compression", "zstd", "--file-version", 6, "out.dat"], 2, "cannot be compressed"),
        (["-i", "absent.dat", "out.dat"], 1, "absent.dat"),
        (["no/out.dat"], 1, "no/out.dat: cannot create"),
    ],
)
def test_mistakes(flags, status, message):
    traces.generate("")
    assert message in ours("convert", *flags, status=status).stderr
    assert os.listdir() == ["trace.dat"]


@pytest.mark.parametrize("name", sorted(path.name for path in WRITTEN.glob("*.dat")))
def test_the_files_of_earlier_releases_open(name):
    expected = (WRITTEN / "report.txt").read_text()
    if "be32" in name:
        expected = expected.replace("ffffffff81", "c1")
    assert report(harness.fixture(f"written/{name}")).split() == expected.split()
