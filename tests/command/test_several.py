"""The analyses of several files at once."""

import json
import struct
from pathlib import Path
from xml.etree import ElementTree

import library
import pytest
from harness import ours, run
from scenes import IDLE, PREEMPTED, Scene, ask, columns

A, B = (10, "alpha"), (20, "beta")
FILES = "a.dat", "b.dat"


def busy(time):
    scene = Scene().wake(500, 0, IDLE, A, 0).switch(1000, 0, IDLE, A)
    return scene.call(1100, 900 + time, 0, A, "vfs_read").switch(1000 + time, 0, A, IDLE)


@pytest.fixture
def two():
    busy(1000).write("a.dat")
    busy(3000).write("b.dat")


@pytest.mark.parametrize("command", ["summary", "latency wakeup"])
def test_tables_are_those_of_each_file(two, command):
    expected = {}
    for path in FILES:
        for name, rows in ask(*command.split(), path).items():
            rows = rows if isinstance(rows, list) else [rows]
            expected.setdefault(name, []).extend({"file": path, **row} for row in rows)
    assert ask(*command.split(), "-i", "a.dat", "b.dat") == expected


@pytest.mark.parametrize("command", ["summary", "latency wakeup", "hist", "mem"])
def test_text_has_a_heading_for_each(two, command):
    parts = [f"==> {path} <==\n" + ours(*command.split(), path).stdout for path in FILES]
    assert ours(*command.split(), *FILES).stdout == "\n".join(parts)


def test_the_library(two):
    program = library.built_for_ours(library.PROGRAMS / "gather.c")
    assert run(program, *FILES, env=library.environment()).stdout == "a.dat alpha\nb.dat alpha\n"


def test_query(two):
    sql = "SELECT sum(duration) n, 1 n, NULL file FROM runs WHERE pid"
    lines = ours("query", sql, *FILES, "--format", "csv").stdout.split()
    assert lines == ["file,n,n,field_file", "a.dat,1000,1,", "b.dat,3000,1,"]


def test_flamegraph(two):
    lines = ours("flamegraph", "--folded", *FILES).stdout.splitlines()
    assert lines == ["a.dat;alpha;vfs_read 800", "b.dat;alpha;vfs_read 2800"]
    ours("flamegraph", *FILES)
    boxes = [
        (box[-1].text, int(box.get("data-left")), int(box.get("data-weight")))
        for box in ElementTree.parse("flamegraph.svg").iterfind(".//*[@data-left]")
    ]
    assert boxes[:2] == [("all", 0, 3600), ("a.dat", 0, 800)]
    assert boxes[4:] == [(name, 800, 2800) for name in ("b.dat", "alpha", "vfs_read")]


def test_a_bad_file_does_not_stop_the_rest(two):
    scene = Scene()
    for n in range(200):
        scene.switch(n * 100 + 10, 0, IDLE, A).switch(n * 100 + 20, 0, A, IDLE)
    cut = Path(scene.write("cut.dat", version=6, compression="none"))
    cut.write_bytes(cut.read_bytes()[:-6000])
    result = ours("summary", "a.dat", "cut.dat", "b.dat", "--format", "json", status=3)
    assert "cut.dat" in result.stderr
    files = [row["file"] for row in json.loads(result.stdout)["tasks"]]
    assert files == ["a.dat", "cut.dat", "b.dat"]
    result = ours("summary", "cut.dat", "gone.dat", "b.dat", "--format", "csv", status=1)
    assert "gone.dat" in result.stderr and "cut.dat" in result.stderr
    assert "b.dat,alpha" in result.stdout


def test_a_guest_is_told_what_its_host_ran():
    vcpu, hog = (300, "CPU 0/KVM"), (400, "hog")
    host = Scene().option(13, b"vm\0" + struct.pack("<QIII", 77, 1, 0, 300))
    host.switch(10000, 2, IDLE, vcpu).switch(12000, 2, vcpu, hog, PREEMPTED)
    host.switch(17000, 2, hog, B).switch(18000, 2, B, vcpu).switch(30000, 2, vcpu, IDLE)
    host.wake(9000, 2, IDLE, vcpu, 2).write("host.dat")
    guest = Scene().option(11, struct.pack("<Q", 77))
    guest.option(12, struct.pack("<QIIIQqQ", 5, 0, 1, 1, 0, 10000, 1))
    guest.wake(1000, 0, IDLE, A, 0).switch(9000, 0, IDLE, A).write("guest.dat")
    steal = ask("latency", "wakeup", "guest.dat", "host.dat")["steal"]
    assert columns(steal, "file vcpu state host_cpu comm start_ns time_ns") == [
        ("guest.dat", 0, "preempted", 2, "hog", 12000, 5000),
        ("guest.dat", 0, "preempted", 2, "beta", 17000, 1000),
    ]
    text = ours("latency", "wakeup", "host.dat", "guest.dat").stdout
    assert "vCPU 0 was preempted for 5.00 us from 0.000012: the host's CPU 2 ran hog (400)" in text
    sql = "SELECT sum(time) t FROM latency_steal('wakeup', 'host=host.dat')"
    assert ask("query", sql, "guest.dat") == [{"t": 6000}]
