"""CPU samples: from perf.data, and in `flamegraph`, `summary`, `latency` and pprof."""

import gzip
import random
import shutil
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import harness
import perfdata
import profiles
import pytest
from harness import ours
from imported import load, rows
from perfdata import Profile
from scenes import IDLE, PREEMPTED, Scene, ask, columns

HOG, SLEEPER = (10, "hog"), (20, "sleeper")
MS, BASE = 10**6, 0x7F0000000000
SVG = "{http://www.w3.org/2000/svg}"
FIELDS = "u64 period; u64 ip; u32 kernel_frames; u32 size; u64 caller[8]"


class Sampled(Scene):
    def __init__(self):
        super().__init__()
        self.task(*HOG).task(*SLEEPER).define("trace_cmd/cpu_sample", FIELDS)

    def hit(self, time, task, stack, period=100, cpu=0, user=()):
        """The kernel's part is folded: "outer;inner"."""
        frames = [f"@{name}" for name in reversed(stack.split(";"))]
        sizes = dict(kernel_frames=len(frames), size=len(frames) + len(user))
        fields = dict(period=period, caller=[*frames, *user], **sizes)
        return self.add(time, cpu, task[0], "cpu_sample", **fields)


def busy():
    scene = Sampled().hit(100, HOG, "main;walk;walk").hit(200, HOG, "main;walk;walk")
    scene.hit(300, HOG, "main;sort", 500).hit(400, SLEEPER, "main", 300, cpu=1, user=[0x4010])
    return scene.hit(500, IDLE, "rest")


def folded(*flags):
    return ours("flamegraph", "--folded", *flags).stdout.splitlines()


def test_a_flame_graph_of_cpu_time():
    busy().write()
    hog = ["hog;main;sort 500", "hog;main;walk;walk 200"]
    assert folded() == folded("--cpu-time") == ["<idle>;rest 100", *hog, "sleeper;0x4010;main 300"]
    assert folded("--comm", "h*") == folded("--pid", 10) == hog
    assert folded("--from", "+50ns", "--to", "+150ns") == ["hog;main;walk;walk 100"]
    assert "CPU time, by samples: 1.10 us" in ours("flamegraph", "-o", "-").stdout
    in_sql = ask("query", "SELECT sum(weight) AS n FROM flamegraph_stacks('cpu-time')")
    assert in_sql == [dict(n=1100)]
    busy().add(600, 0, 10, "kfree").stack(600, 0, 10, "kfree").write()
    assert folded() == ["hog;kfree 1"] and len(folded("--cpu-time")) == 4
    ours("flamegraph", "--cpu-time", "--off-cpu", status=2)


def test_a_trace_without_samples():
    Scene().switch(100, 0, HOG, SLEEPER).write()
    for command in "flamegraph --cpu-time", "export -o out.pprof":
        assert "record --sample" in ours(*command.split(), status=1).stderr
    assert not Path("out.pprof").exists() and "functions" not in ask("summary")


def test_the_change_since_a_baseline():
    Sampled().hit(1, HOG, "main;sort", 100).hit(2, HOG, "main;walk;walk", 400).hit(
        3, HOG, "main;old;older", 70
    ).write("before.dat")
    busy().write()
    flags = "--baseline", "before.dat", "--pid", 10
    wanted = ["hog;main;old;older 70 0", "hog;main;sort 100 500", "hog;main;walk;walk 400 200"]
    assert folded(*flags) == wanted
    text = ours("flamegraph", *flags, "-o", "-").stdout
    assert "700 ns (was 570 ns, +22.8%)" in text and "are gone: 70 ns" in text
    boxes = [box for box in ElementTree.fromstring(text).iter(f"{SVG}svg") if box.get("data-left")]
    fills = {box[0].text: bytes.fromhex(box[1].get("fill")[1:]) for box in boxes}
    red, blue = (
        fills[title]
        for title in (
            "sort (500 ns, 71.43%; was 100 ns, +400.0%)",
            "walk (200 ns, 28.57%; was 400 ns, -50.0%)",
        )
    )
    assert red[0] - red[2] > blue[2] - blue[0] > 0 and len(boxes) == 6
    assert "would be lost" in ours("flamegraph", *flags, "-o", "before.dat", status=2).stderr
    Scene().task(*HOG).call(100, 200, 0, HOG, "read").write("before.dat")
    assert "baseline one of calls" in ours("flamegraph", *flags, status=2).stderr
    Scene().task(*HOG).call(100, 400, 0, HOG, "read").write()
    assert folded(*flags) == ["hog;read 100 300"]


def test_the_hottest_functions():
    busy().write()
    assert columns(ask("summary")["functions"], "function mode self_ns total_ns samples") == [
        ("sort", "kernel", 500, 500, 1),
        ("main", "kernel", 300, 1000, 1),
        ("walk", "kernel", 200, 200, 2),
        ("0x4010", "user", 0, 300, 0),
    ]
    assert columns(ask("summary", "--cpu", 1, "-n", 1)["functions"], "self_percent") == [(100,)]
    assert "50.0%  " in (text := ours("summary", "-n", 1).stdout) and "sort\nand 3 more" in text
    assert ask("query", "SELECT count(*) AS n FROM summary_functions") == [dict(n=4)]


def test_a_worst_case_names_the_code_that_held_the_cpu():
    scene = Sampled().switch(10, 0, IDLE, HOG).wake(100, 0, HOG, SLEEPER, 0)
    scene.hit(50, HOG, "early").hit(150, (30, "other"), "elsewhere", cpu=1)
    scene.hit(200, HOG, "rare;spin").hit(300, HOG, "main;spin").hit(400, HOG, "main;spin")
    scene.hit(450, HOG, "a;b;c;d", user=[0x4010]).switch(500, 0, HOG, SLEEPER, PREEMPTED)
    scene.hit(550, SLEEPER, "late").switch(600, 0, SLEEPER, HOG).wake(700, 0, HOG, SLEEPER, 0)
    scene.hit(750, HOG, "second").switch(800, 0, HOG, SLEEPER, PREEMPTED).write()
    assert columns(ask("latency", "wakeup")["code"], "rank pid function samples percent stack") == [
        (1, 10, "spin", 3, 75, "hog;main;spin"),
        (1, 10, "d", 1, 25, "hog;0x4010;a;b;c;d"),
        (2, 10, "second", 1, 100, "hog;second"),
    ]
    first, second = ours("latency", "wakeup").stdout.split("\n2. ")
    assert "hog-10 in spin < main\n" in first and "hog-10 in d < c < ... < 0x4010" in first
    assert "hog-10 in second\n" in second
    assert columns(ask("latency", "preempt")["code"], "comm function") == [("sleeper", "late")]


def decode(data):
    """A protocol buffer: the values of each field."""
    fields, stream = defaultdict(list), iter(data)

    def number(byte):
        return byte if byte < 128 else byte - 128 + (number(next(stream)) << 7)

    for byte in stream:
        key, value = number(byte), number(next(stream))
        fields[key >> 3].append(bytes(next(stream) for _ in range(value)) if key & 7 else value)
    return fields


def test_pprof_holds_the_flame_graph():
    ours("export", busy().write(), "-o", "cpu.pprof")
    profile = decode(gzip.decompress(Path("cpu.pprof").read_bytes()))
    texts = [text.decode() for text in profile[6]]
    kinds = [(texts[kind[1][0]], texts[kind[2][0]]) for kind in map(decode, profile[1])]
    assert texts[0] == "" and kinds == [("samples", "count"), ("cpu", "nanoseconds")]
    functions = {each[1][0]: texts[each[2][0]] for each in map(decode, profile[5])}
    places = {each[1][0]: functions[decode(each[4][0])[1][0]] for each in map(decode, profile[4])}
    found = []
    for sample in map(decode, profile[2]):
        labels = {texts[label[1][0]]: label for label in map(decode, sample[3])}
        stack = [texts[labels["thread"][2][0]], *(places[at] for at in reversed(sample[1]))]
        found.append((f"{';'.join(stack)} {sample[2][1]}", sample[2][0], labels["tid"][3][0]))
    assert sorted(found) == list(zip(folded(), [1, 1, 2, 1], [0, 10, 10, 20]))
    assert profile[10] == [400] and len(profile[4]) == len(places) == 5


@pytest.fixture
def library():
    """Its path, its build id, and an address in each function once it is mapped at BASE."""
    path = Path("libwork.so").resolve()
    build_id, places = profiles.build(path, ["outer", "middle", "inner"])
    return path, build_id, {name: BASE + offset for name, offset in places.items()}


@pytest.mark.parametrize("big_endian", [False, True])
def test_perf_samples_follow_forks_and_execs(library, big_endian):
    path, build_id, at = library
    data = Profile(big_endian=big_endian).name(0, 10, "sh").map(0, 10, BASE, 0x4000, path)
    data.build_ids[path] = build_id
    data.hit(50, 11, user=[at["outer"]]).exec(40, 11, "app").fork(20, 11, 10)
    data.hit(30, 11, [0xC0000104], [at["inner"], at["outer"]]).hit(
        60, 12, [], [at["middle"]], pid=10
    )
    Path("symbols").write_text("c0000100 T fault\nc0000200 T _etext\n")
    assert "warning" not in load(data.name(0, 12, "worker").file(), "--kallsyms", "symbols")
    path.unlink()
    wanted = [f"app;{at['outer']:#x}", "sh;outer;inner;fault", "worker;middle"]
    assert folded() == [f"{stack} {MS}" for stack in wanted]
    theirs = [row.body for row in rows(program=harness.debian) if row.name == "cpu_sample"]
    assert len(theirs) == 3 and theirs[0] == f"period={MS} ip=0xc0000104"


def test_perf_binaries_come_from_symfs_and_only_the_right_build(library):
    path, build_id, at = library
    data = Profile(chains=False).name(0, 1, "app").map(0, 1, BASE, 0x4000, "/libwork.so")
    data.hit(10, 1, user=[at["inner"]]).build_ids["/libwork.so"] = build_id
    load(data.file(), "--symfs", path.parent)
    assert folded() == [f"app;inner {MS}"]
    data.build_ids["/libwork.so"] = b"\1" * 20
    assert "libwork.so" in load(data.file(), "--symfs", path.parent)
    assert folded() == [f"app;libwork.so+{at['inner'] - BASE:#x} {MS}"]


def test_an_address_changes_its_name_with_its_mapping(library):
    path, _, at = library
    data = Profile().name(0, 1, "app").map(0, 1, BASE, 0x4000, path).hit(10, 1, user=[at["outer"]])
    data.map(20, 1, BASE + at["outer"] - at["inner"], 0x4000, path).hit(30, 1, user=[at["outer"]])
    load(data.file())
    assert folded() == [f"app;inner {MS}", f"app;outer {MS}"]


def test_cycles_become_time_in_proportion():
    for frequency, wanted in (1000, [MS // 2, 3 * MS // 2]), (None, [10, 30]):
        data = Profile(perfdata.HARDWARE, frequency).hit(1, 1, [8], period=10)
        said = load(data.hit(2, 1, [9], period=30).file())
        assert [int(line.split()[1]) for line in folded()] == wanted
        assert ("counts as a nanosecond" in said) == (not frequency)


def test_samples_before_a_cut_are_kept():
    assert "cut short" in load(Profile().hit(1, 1, [8]).hit(2, 1, [9]).file()[:-20], status=3)
    assert folded() == [f"<...>;0x8 {MS}"]


def test_folded_stacks_equal_those_of_perf_script(library):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    (path, _, at), pick = library, random.Random(1)
    data = Profile().name(0, 1, "app").map(0, 1, BASE, 0x4000, path)
    for time in range(1, 500):
        frames = pick.choices([*at.values(), 0x1234], k=pick.randint(1, 5))
        data.hit(time, 1, user=frames, period=pick.randint(1, MS))
    load(data.file())
    script = harness.run("perf", *profiles.PERF_SCRIPT.split(), "-f", "-i", "input").stdout
    theirs = profiles.weights(harness.run("awk", profiles.FOLD, input=script).stdout)
    assert len(theirs) > 100 and profiles.weights("\n".join(folded())) == theirs
