"""Whatever holds a trace opens, and whatever does not says why."""

import csv
import gzip
import lzma
import os
import resource
import struct
import subprocess
from pathlib import Path

import anatomy
import harness
import pytest
import traces
from harness import ours

# SOURCES.tsv counts the lines of a report, in which a leaf call's two events are one.
RECORDS = {
    "dat/v7none-6.8-ppc64le-64k-128cpu-funcgraph.dat": 110784,
    "dat/gpuvis-private-option8.dat": 53507,
}


def sample(events=300, **layout):
    trace = traces.Trace(**layout).task(7, "bash")
    for i in range(events):
        trace.marker(10**9 + 1000 * i, i % 3, 7, f"marker {i} " + "x" * (i % 150))
    return trace


def zstd(data):
    """A frame of raw blocks, which needs no compressor."""
    blocks = [data[start:][: 1 << 16] for start in range(0, len(data), 1 << 16)]
    headers = [len(block) << 3 | (block is blocks[-1]) for block in blocks]
    body = b"".join(h.to_bytes(3, "little") + block for h, block in zip(headers, blocks))
    return b"\x28\xb5\x2f\xfd\x00\x38" + body


WRAPPERS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstd}


def piped(data, *args, **options):
    return ours(*args, input=data, encoding=None, **options)


@pytest.mark.parametrize("name", harness.corpus_names("dat"))
def test_the_corpus_has_its_events(name):
    path = harness.corpus(name)
    with open(harness.corpus("SOURCES.tsv")) as table:
        row = next(row for row in csv.DictReader(table, delimiter="\t") if row["file"] == name)
    counted = harness.run(harness.tool("count-events"), path, 2).stdout
    assert int(counted) == (RECORDS.get(name) or int(row["events"]))
    assert "is a valid" in ours("dump", "-v", path).stdout


@pytest.mark.parametrize("stored", traces.FORMATS)
@pytest.mark.parametrize("layout", [dict(big_endian=True), dict(big_endian=True, long_size=4)])
def test_every_way_to_store_it_reads_the_same(stored, layout):
    wanted = ours("report", sample().write("plain.dat", version=6, compression="none")).stdout
    assert ours("report", sample(**layout).write(**traces.FORMATS[stored])).stdout == wanted


@pytest.mark.parametrize("wrapper", [*WRAPPERS, None])
def test_wrappers_and_pipes(wrapper):
    path = sample(4000).write(compression="none")
    wanted = ours("report", path).stdout
    wrap, data = WRAPPERS.get(wrapper, bytes), path.read_bytes()
    # Two members in a row, as parallel compressors and `cat` make them.
    wrapped = wrap(data[:5000]) + wrap(data[5000:])
    Path("wrapped").write_bytes(wrapped)
    assert ours("report", "wrapped").stdout == wanted
    assert piped(wrapped, "report", "-").stdout.decode() == wanted
    with open("wrapped", "rb") as redirected:
        assert ours("report", "-i", "-", stdin=redirected).stdout == wanted
    assert sorted(os.listdir()) == ["trace.dat", "wrapped"]


def test_a_named_pipe():
    path = sample().write()
    os.mkfifo("fifo")
    with subprocess.Popen(["sh", "-c", "cat trace.dat >fifo"]):
        assert ours("report", "fifo").stdout == ours("report", path).stdout


def test_a_pipe_needs_no_temporary_folder():
    path = sample().write()
    result = piped(path.read_bytes(), "report", "-", env={"TMPDIR": "/nonexistent"})
    assert result.stdout.decode() == ours("report", path).stdout


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_cut_wrapper_yields_what_it_has(wrapper):
    path = sample(6000).write(version=6, compression="none")
    wrapped = WRAPPERS[wrapper](path.read_bytes())
    result = piped(wrapped[: len(wrapped) * 8 // 10], "report", "-", status=3)
    kept = set(result.stdout.decode().splitlines())
    assert len(kept) > 3000 and kept < set(ours("report", path).stdout.splitlines())
    assert f"the {wrapper} wrapper: it is cut short" in result.stderr.decode()


def test_a_wrappers_checksum_counts():
    wrapped = gzip.compress(sample().write().read_bytes())
    result = piped(anatomy.flipped(wrapped, len(wrapped) - 6), "report", "-", status=3)
    assert b"incorrect data check" in result.stderr


@pytest.mark.parametrize(
    "contents, cause",
    [
        (b"", "the file is empty"),
        (b"\x7fELF\2\1\1\0" * 9, "not a trace.dat file"),
        (b"# tracer: nop\n#\n bash-7 [000] 1.0: x: y\n", "run 'trace-cmd import'"),
        (gzip.compress(b"# tracer: nop\n"), "run 'trace-cmd import'"),
        (b"PERFILE2" + bytes(200), "perf data\n.*run 'trace-cmd import'"),
        (b"\x17\x08Dtrac", "cut short"),
        (b"\x17\x08Dtracing6\0\0\x08\0\x10\0\0header_p", "cut short"),
        (b"\x17\x08Dtracing8\0" + bytes(50), "version is '8'"),
        (b"\x17\x08Dtracing6\0\2\x08\0\x10\0\0", "byte order"),
        (b"\x17\x08Dtracing6\0\0\x03\0\x10\0\0", "a long has 3 bytes"),
        (b"\x17\x08Dtracing6\0\0\x08\1\x10\0\0", "page size of 4097"),
        (b"\x17\x08Dtracing7\0\0\x08\0\x10\0\0lz4\0\0" + bytes(8), "compressed with 'lz4'"),
        (b"\x1f\x8b" + bytes(40), "gzip wrapper"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_no_trace_says_why(contents, cause):
    Path("input").write_bytes(contents)
    result = ours("report", "input", status=1)
    assert not result.stdout and "input: " in result.stderr
    assert all(part in result.stderr for part in cause.split("\n.*"))


@pytest.mark.parametrize(
    "path, cause", [("absent", "No such file"), (".", "Is a directory"), ("/dev/zero", "not a")]
)
def test_what_is_no_file_says_why(path, cause):
    assert cause in ours("report", path, status=1).stderr


def test_a_header_that_claims_too_much_is_refused():
    six = sample().write("6.dat", version=6, compression="none").read_bytes()
    seven = sample().write("7.dat").read_bytes()
    table = anatomy.cpus(seven)[0].entry - 4
    for data, cause in [
        (anatomy.patched(six, six.index(b"options  ") - 4, "I", 8193), "limit is 8192"),
        (anatomy.patched(six, 14, "I", 1 << 30), "limit is 16777216"),
        (anatomy.patched(six, 30, "Q", 1 << 60), "header_page: need 1152921504606846976 bytes"),
        (anatomy.patched(six, anatomy.cpus(six)[1].entry + 8, "Q", 1 << 41), "1 TiB"),
        (anatomy.patched(seven, anatomy.option(seven, 8), "I", 1 << 31), "limit is 8192"),
        (anatomy.patched(seven, table - 4, "I", 1 << 20), "limit is 8192"),
        (anatomy.patched(seven, table, "I", 0xFFFFFFFF), "limit is 8192"),
    ]:
        Path("bad.dat").write_bytes(data)
        result = ours("report", "bad.dat", status=1)
        assert cause in result.stderr and not result.stdout


def test_a_private_option_8_is_no_count_of_cpus():
    data = (
        sample().option(99, "25412 20337\n7 7\n").write(version=6, compression="none").read_bytes()
    )
    Path("8.dat").write_bytes(anatomy.patched(data, data.index(b"25412") - 6, "H", 8))
    assert ours("report", "8.dat").stdout == ours("report").stdout


def test_an_empty_version_is_6():
    data = sample().write(version=6, compression="none").read_bytes()
    padding = anatomy.cpus(data)[0].offset - 1
    Path("old.dat").write_bytes(data[:10] + data[11:padding] + b"\0" + data[padding:])
    assert ours("report", "old.dat").stdout == ours("report").stdout


def test_a_file_that_ends_before_its_empty_data_gets_a_warning():
    traces.Trace().cpus(1).write()
    harness.debian("convert", "--file-version", 6, "-i", "trace.dat", "-o", "empty.dat")
    assert "nothing was recorded, or it was cut short" in ours("report", "empty.dat").stderr


def test_what_debian_splits_off_can_be_read():
    sample().instance("dropped").marker(1.0, 0, 7, "x").write(version=6, compression="none")
    harness.debian("split", "-i", "trace.dat", "-o", "part", "-e", 50)
    result = ours("report", "part.1")
    assert result.stdout.split() == harness.debian("report", "part.1").stdout.split()
    assert "'dropped' is listed, but was not saved" in result.stderr


def test_bytes_after_the_last_section_are_allowed():
    path = sample().write()
    for tail in [b"\0" * 5, b"\0" * 5000, b"junk" * 9]:
        Path("longer.dat").write_bytes(path.read_bytes() + tail)
        assert ours("report", "longer.dat").stdout == ours("report").stdout


def test_link_chunks_are_followed():
    data = anatomy.without_index(sample().write().read_bytes())
    first, *_, last = anatomy.cpus(data)
    (chunk,) = anatomy.chunks(data, first)
    # CPU 0 becomes a link over the other CPUs' data, and its chunk moves behind them.
    gap = len(data) - chunk.offset - 8
    linked = anatomy.patched(data, first.offset, "IIIII", 2, gap, 0, 0x184D2A50, gap - 8)
    linked = anatomy.patched(linked, first.entry + 8, "Q", 4) + data[slice(chunk.offset, chunk.end)]
    section = anatomy.section(data, anatomy.BUFFER).offset
    Path("linked.dat").write_bytes(
        anatomy.patched(linked, section + 8, "Q", len(linked) - section - 16)
    )
    assert last.offset > first.offset
    assert ours("report", "linked.dat").stdout == ours("report").stdout


@pytest.mark.parametrize("stored", ["v6", "v7-zstd"])
def test_512_cpus_need_few_descriptors(stored):
    trace = traces.Trace()
    for i in range(1024):
        trace.marker(1000 + i, 511 - i % 512, 1, i)
    trace.write(**traces.FORMATS[stored])
    result = ours("report", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)))
    assert [int(line.split()[-1]) for line in result.stdout.splitlines()[1:]] == list(range(1024))


@pytest.mark.parametrize("big_endian", [False, True])
def test_a_payload_of_112_bytes_may_end_a_page(big_endian):
    trace = traces.Trace(big_endian=big_endian)
    trace.define("t/big", "int n; char pad[100]", '"%d", REC->n')
    trace.define("t/small", "int n; int pad", '"%d", REC->n')
    # 4080 bytes are one record of 20, and 35 of 116.
    for n in range(80):
        trace.add(1000 + n, 0, 1, "big" if n else "small", n=n)
    data = trace.write(version=6, compression="none").read_bytes()
    assert struct.pack(">Q" if big_endian else "<Q", 4080) in data
    assert [int(line.split()[-1]) for line in ours("report").stdout.splitlines()[1:]] == list(
        range(80)
    )


def test_data_beyond_4_gib_is_found():
    data = sample().write(version=6, compression="none").read_bytes()
    last, far = anatomy.cpus(data)[-1], 5 << 30
    with open("sparse.dat", "wb") as sparse:
        sparse.write(anatomy.patched(data, last.entry, "Q", far)[: last.offset])
        sparse.seek(far)
        sparse.write(data[slice(last.offset, None)])
    assert ours("report", "sparse.dat").stdout == ours("report").stdout


@pytest.mark.plain(only=True)  # The sanitizers use memory of their own.
def test_memory_does_not_grow_with_data_or_cpus():
    """512 CPUs with 4.25 MiB each: more than 2 GiB, from copies of one chunk."""
    trace = traces.Trace().cpus(512)
    for i in range(80):
        trace.marker(1000, 0, 1, "x" * 4000)
    data = anatomy.without_index(trace.write().read_bytes())
    cpus = anatomy.cpus(data)
    chunk = anatomy.chunks(data, cpus[0])[0]
    count = (2 << 30) // 512 // chunk.size + 1
    run = struct.pack("<I", count) + data[slice(chunk.offset, chunk.end)] * count
    big = bytearray(data[: cpus[0].offset])
    for cpu in cpus:
        struct.pack_into("<QQ", big, cpu.entry, len(big), len(run))
        big += run
    section = anatomy.section(data, anatomy.BUFFER).offset
    Path("big.dat").write_bytes(anatomy.patched(big, section + 8, "Q", len(big) - section - 16))
    limit = (resource.RLIMIT_AS, (100 << 20, 100 << 20))
    result = harness.run(
        harness.tool("count-events"), "big.dat", preexec_fn=lambda: resource.setrlimit(*limit)
    )
    assert int(result.stdout) == 512 * count * chunk.size // 4096
