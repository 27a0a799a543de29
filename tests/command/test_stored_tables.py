"""Tables that a file holds, such as BPF maps."""

import struct

import harness
import pytest
from harness import debian, ours
from traces import Trace

TABLE = 0x4008


def payload(order="<", count=1):
    head = b"counts\0" + struct.pack(order + "I", 2) + b"name\0\4" + b"value\0\1"
    row = struct.pack(order + "BI2sBq", 4, 2, b"ab", 1, -7)
    return head + row * count + struct.pack(order + "BBd", 0, 3, 0.5)


def write(*payloads, **layout):
    trace = Trace(**layout)
    trace.marker(1000, 0, 1, "x")
    for one in payloads:
        trace.option(TABLE, one)
    trace.write()


def ask(*words, **options):
    return ours("query", "--format", "csv", *words, **options)


@pytest.mark.parametrize("order", "<>")
def test_a_stored_table_is_read_in_sql(order):
    write(payload(order, 3), payload(order), big_endian=order == ">")
    assert ask("SELECT * FROM counts").stdout.splitlines() == ["name,value", "ab,-7", ",0.5"]
    assert 'counts,,"name, value"' in ask("--schema").stdout


def test_a_long_table_is_read_whole():
    write(payload(count=10000))
    assert ask("SELECT sum(value) FROM counts").stdout.split()[1] == "-69999.5"


def test_a_bad_table_is_damage_and_spares_the_rest():
    write(payload()[:-1])
    result = ask("SELECT count(*) FROM events", status=3)
    assert result.stdout.split()[1] == "1" and "the stored table 'counts'" in result.stderr


def test_a_recording_with_bpf_keeps_its_records_and_maps():
    path = harness.fixture("written/bpf/v7-zstd.dat")
    assert "mood=SAD" in debian("report", path).stdout
    ours("convert", "-i", path, "-o", "v6.dat", "--file-version", "6")
    for name in path, "v6.dat":
        sql = "SELECT small, slots FROM typed JOIN bpf_each USING (cpu)"
        assert ask("-i", name, sql).stdout.splitlines()[1:] == ['-128,"[1,-2,3]"']
