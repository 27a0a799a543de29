"""export to JSON, CSV and CTF, and what all formats share."""

import collections
import csv
import json
import os
import re
import resource
import shutil
import signal
from pathlib import Path

import harness
import pytest
import traces
from harness import debian, ours

NASTY = b'q"\\,;\n\x1b[0m\xff\xc3\xa9'
NASTY_TEXT = 'q"\\,;\n\x1b[0m\ufffd\u00e9'
ALL_TYPES = "s8 small; u64 big; s64 low; char name[16]; __data_loc char[] text; s16 pair[2];"
ALL_TYPES += "__data_loc u32[] list; void * pointer; __rel_loc char[] near"
ALL_VALUES = dict(
    small=-3, big=2**64 - 1, low=-(2**63), name="sixteen-letters!", text=NASTY_TEXT
)
ALL_VALUES.update(pair=[-1, 2], list=[7, 8, 9], pointer=0xC0FFEE, near="")
EXTENSIONS = ["json", "csv", "ctf", "pftrace"]


def sample(path="trace.dat", **layout):
    trace = traces.Trace(**layout).task(7, "bash").define("test/types", ALL_TYPES)
    trace.add(1.0, 0, 7, "types", **{**ALL_VALUES, "text": NASTY + b"\0"}, common_flags=9)
    trace.switch(2.0, 1, (7, "bash"), (8, "sh")).stack(2.0, 1, 7, "schedule", "do_idle")
    trace.lost(0, 12).add(3.0, 0, 8, "function", ip="@vfs_read+8", parent_ip=5)
    trace.add(4.0, 0, 8, "bprint", ip="@probe", fmt="&%d: %s\n", buf="pack:u32:5,str:five")
    return trace.instance("net").lost(1).add(5.0, 1, 0, "softirq_entry", vec=3).write(path)


def exported(*args, **options):
    text = ours("export", "--format", "json", *args, encoding=None, **options).stdout.decode()
    return [json.loads(line) for line in text.split("\n")[:-1]]


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(path):
    path = Path(path)
    return {p.name: p.read_bytes() for p in path.iterdir()} if path.is_dir() else path.read_bytes()


def babeltrace(folder):
    if not shutil.which("babeltrace2"):
        pytest.skip("babeltrace2 is not installed")
    return harness.run("babeltrace2", "--clock-cycles", "--no-delta", folder)


STRING = r'"(?:[^"\\]|\\.)*"'
ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v"))


def ctf_value(text):
    def unescape(found):
        code = found[1]
        return chr(int(code[1:], 16)) if len(code) == 3 else ESCAPES.get(code, code)

    if text.startswith('"'):
        return re.sub(r"\\(x[0-9a-f]{2}|.)", unescape, text[1:-1])
    if text.startswith("["):
        return [int(item, 0) for item in re.findall(r"= (-?\w+)", text)]
    return int(text, 0)


def ctf_event(line):
    """The time, the name, the context and the fields in a line of babeltrace2's."""
    time, name, rest = re.match(r"\[(\d+)\] (?:\S+ )?(\S+): (.*)", line).groups()
    pairs = re.findall(rf"(\w+) = ({STRING}|\[ (?:\[\d+\] = -?\w+,? )*\]|-?\w+)", rest)
    pairs = [(key, ctf_value(value)) for key, value in pairs if not re.match("_.*_length$", key)]
    end = [key for key, _ in pairs].index("preempt_count") + 1
    return int(time), name, dict(pairs[:end]), dict(pairs[end:])


@pytest.mark.parametrize("layout", [{}, dict(big_endian=True, long_size=4)], ids=["le64", "be32"])
def test_json_has_exact_values(layout):
    sample(**layout)
    types, switch, stack, function, printk, softirq = exported()
    common = dict(ts=10**9, cpu=0, pid=7, comm="bash", flags=9, preempt_count=0)
    assert types == dict(common, system="test", event="types", fields=ALL_VALUES)
    assert switch["fields"]["next_comm"] == "sh"
    assert stack["fields"]["caller_symbol"] == ["schedule", "do_idle"]
    assert len(stack["fields"]["caller"]) == 2
    assert function["lost"] == 12 and function["comm"] == "sh"
    assert function["fields"]["ip_symbol"] == "vfs_read"
    assert function["fields"]["parent_ip_symbol"] is None
    assert printk["fields"]["message"] == "5: five" and printk["fields"]["fmt_string"] == "%d: %s\n"
    assert (softirq["instance"], softirq["lost"]) == ("net", -1)


def test_json_agrees_with_debians_raw_fields():
    path = harness.corpus("dat/v7zstd-6.10-sched.dat")
    lines = debian("report", "-R", "-t", path).stdout.splitlines()[1:]
    events = exported(path)
    assert len(events) == len(lines) == 3562
    for event, line in zip(events, lines):
        assert f"[{event['cpu']:03}] {event['ts'] // 10**9}.{event['ts'] % 10**9:09}:" in line
        if event["event"] == "sched_switch":
            assert line.endswith(" ".join(f"{k}={v}" for k, v in event["fields"].items()))


def test_odd_records_and_names_are_exported():
    trace = traces.Trace().define("a/same", "int x; int x; u8 y[]; int _y_length")
    trace.define("b/same", "u64 struct").define("c/../up", "").define("d/lost-events", "")
    trace.add(1, 0, 1, "a/same").add(2, 0, 1, "b/same").add(3, 0, 1, "../up")
    trace.add(4, 0, 1, "lost-events").raw(5, 0, bytes([2, 0, 0, 0, 1, 0, 0, 0]))
    trace.raw(6, 0, b"\xff" * 8).raw(7, 0, b"\x01\x02\x03\x04").write()
    events = exported()
    assert list(events[0]["fields"]) == ["x", "x_1", "y", "_y_length"]
    assert [event["fields"] for event in events[4:]] == [
        dict(struct=None),
        dict(data=[255] * 8),
        dict(data=[1, 2, 3, 4]),
    ]
    ours("export", "-o", "out.csv")
    names = ["_._up.csv", "lost-events.2.csv", "same.2.csv", "same.csv", "unknown.csv"]
    assert sorted(path.name for path in Path("out.csv").glob("*.csv")) == names
    ours("export", "-o", "out.ctf")
    result = babeltrace("out.ctf")
    assert len(result.stdout.splitlines()) == 7 and result.stderr == ""


def test_csv_has_a_file_for_each_type():
    sample()
    ours("export", "-o", "out.csv")
    assert len(list(Path("out.csv").glob("*.csv"))) == 7
    common = dict(ts="1000000000", cpu="0", instance="", pid="7", comm="bash", flags="9")
    expected = {f"common_{key}": value for key, value in common.items()}
    expected.update({key: str(value) for key, value in ALL_VALUES.items()})
    expected.update(pair="[-1 2]", list="[7 8 9]", text='q"\\,;\n\\x1b[0m\\xff\u00e9')
    assert table("out.csv/types.csv") == [dict(expected, common_preempt_count="0")]
    assert table("out.csv/kernel_stack.csv")[0]["caller_symbol"] == "schedule do_idle"
    losses = [tuple(row.values()) for row in table("out.csv/lost-events.csv")]
    assert losses == [("3000000000", "0", "", "12"), ("5000000000", "1", "net", "-1")]


def test_csv_text_never_becomes_a_formula():
    formulas = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1", '=A("x")']
    trace = traces.Trace().define("a/text", "__data_loc char[] text")
    for pid, text in enumerate(formulas, 1):
        trace.task(pid, "=cmd").add(pid, 0, pid, "text", text=text)
    trace.write()
    ours("export", "--format", "csv", "-o", "out")
    rows = table("out/text.csv")
    assert [row["text"].replace("\\x0d", "\r") for row in rows] == [f"'{f}" for f in formulas]
    assert {row["common_comm"] for row in rows} == {"'=cmd"}


def test_ctf_has_typed_fields_lttng_names_and_losses():
    sample(big_endian=True)
    ours("export", "-o", "out.ctf")
    result = babeltrace("out.ctf")
    types, switch, _, _, _, softirq = map(ctf_event, result.stdout.splitlines())
    context = dict(cpu_id=0, instance="", tid=7, procname="bash", flags=9, preempt_count=0)
    assert types == (10**9, "types", context, ALL_VALUES)
    assert (switch[1], switch[3]["prev_tid"], switch[3]["next_tid"]) == ("sched_switch", 7, 8)
    assert (softirq[1], softirq[2]["instance"]) == ("irq_softirq_entry", "net")
    losses = re.findall(r"discarded (\d+) events? between \[([^]]*)\] and \[([^]]*)", result.stderr)
    times = [f"00:00:0{second}.000000000" for second in range(6)]
    assert losses == [("12", times[1], times[3]), ("1", times[5], times[5])]


def test_ctf_times_never_go_back():
    source = traces.Trace().marker(5, 0, 1, "x" * 3000).marker(9, 0, 1, "y" * 3000).write(version=6)
    data = bytearray(source.read_bytes())
    data[-4096] = 2
    source.write_bytes(data)
    assert "1 events had a time that goes back" in ours("export", "-o", "out.ctf").stderr
    assert [ctf_event(line)[0] for line in babeltrace("out.ctf").stdout.splitlines()] == [5, 5]


def same_in_ctf(event, line):
    time, _, context, fields = ctf_event(line)
    assert (time, context["tid"], context["procname"]) == (event["ts"], event["pid"], event["comm"])
    expected = [
        " ".join(value) if key == "caller_symbol" else "" if value is None else value
        for key, value in event["fields"].items()
    ]
    assert list(fields.values()) == expected, line


@pytest.mark.parametrize("name", harness.corpus_names("dat"))
def test_real_traces_read_the_same_in_ctf(name):
    path = harness.corpus(name)
    ours("export", path, "-o", "out.ctf")
    result = babeltrace("out.ctf")
    assert all("Tracer discarded" in line for line in result.stderr.splitlines())
    theirs, mine = collections.defaultdict(list), collections.defaultdict(list)
    for line in result.stdout.split("\n")[:-1]:
        theirs[re.search(r"cpu_id = (\d+)", line)[1]].append(line)
    for line in ours("export", path, "--format", "json").stdout.split("\n")[:-1]:
        mine[re.search(r'"cpu":(\d+)', line)[1]].append(line)
    assert {cpu: len(lines) for cpu, lines in theirs.items()} == {
        cpu: len(lines) for cpu, lines in mine.items()
    }
    # Parsing is slow, so by default only the first events of each type are compared on each CPU.
    limit = float("inf") if "TRACE_CMD_THOROUGH" in os.environ else 20
    for cpu, lines in mine.items():
        seen = collections.Counter()
        for line, other in zip(lines, theirs[cpu]):
            kind = other[: other.index(": {")].rpartition(" ")[2]
            seen[kind] += 1
            if seen[kind] <= limit:
                same_in_ctf(json.loads(line), other)


@pytest.mark.parametrize(
    "flags",
    [["-F", "types: small < 0"], ["-v", "-F", "sched"], ["--pid", 8], ["-I", "--to", "+2s"]],
    ids=lambda flags: flags[0],
)
def test_it_selects_as_report_does(flags):
    sample()
    shown = re.findall(r" (\d)\.000000: (\w+):", ours("report", *flags).stdout)
    assert [(str(e["ts"] // 10**9), e["event"]) for e in exported(*flags)] == shown
    assert 0 < len(shown) < 6


def test_several_inputs_share_a_timeline():
    sample("a.dat"), sample("b.dat", long_size=4)
    inputs = ["-F", "types", "a.dat", "-F", "function", "-i", "b.dat", "--ts-offset", 500]
    order = [(event["input"], event["ts"]) for event in exported(*inputs)]
    assert order == [("a.dat", 10**9), ("b.dat", 10**9 + 500), ("a.dat", 3 * 10**9)]
    ours("export", *inputs, "-o", "out.csv")
    assert [row["common_input"] for row in table("out.csv/types.csv")] == ["a.dat", "b.dat"]
    for _ in range(2):
        ours("export", *inputs, "-o", "out.ctf")
    lines = babeltrace("out.ctf").stdout.splitlines()
    assert [ctf_event(line)[0] for line in lines] == [ts for _, ts in order]


def test_a_counter_clock_is_told_or_converted():
    traces.Trace().clock("x86-tsc").marker(3000, 0, 1, "x").write()
    assert "only counts" in ours("export", "-o", "out.pftrace").stderr
    assert exported("trace.dat", "--ts2secs", 1000)[0]["ts"] == 3 * 10**9
    assert exported("--ts2secs", 1000, "trace.dat")[0]["ts"] == 3 * 10**9


def many(count, cpus=4):
    trace = traces.Trace()
    for n in range(count):
        trace.switch(1000 * n, n % cpus, (n, f"t{n}"), (n + cpus, f"t{n + cpus}"))
    return trace.write(version=6)


def limited(limit, value):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(limit, (value, value))

    return dict(preexec_fn=apply)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_output_is_the_same_for_any_threads_and_survives_a_full_disk(extension):
    many(9000, cpus=200)
    out = f"out.{extension}"
    ours("export", "-o", out, "--threads", 1)
    first = contents(out)
    ours("export", "-o", out, "--threads", 3, **limited(resource.RLIMIT_NOFILE, 32))
    assert contents(out) == first
    failed = ours("export", "-o", out, status=1, **limited(resource.RLIMIT_FSIZE, 1000))
    assert f"{out}: cannot write: File too large" in failed.stderr
    assert contents(out) == first and sorted(os.listdir()) == [out, "trace.dat"]


def test_a_damaged_input_gives_what_is_intact():
    source = many(2000)
    os.truncate(source, source.stat().st_size - 9000)
    count = ours("report", status=3).stdout.count("sched_switch")
    assert len(exported(status=3)) == count > 1000


def test_a_folder_with_other_files_is_never_replaced():
    sample()
    ours("export", "-o", "out.csv/")
    ours("export", "-o", "out.csv", "-F", "types")
    assert [path.name for path in Path("out.csv").glob("*.csv")] == ["types.csv"]
    Path("out.csv/mine.csv").write_text("precious")
    assert "has mine.csv, which no export made" in ours("export", "-o", "out.csv", status=1).stderr
    assert Path("out.csv/mine.csv").read_text() == "precious"


@pytest.mark.parametrize(
    "flags, status, message",
    [
        ([], 2, "which format?"),
        (["-o", "out.txt"], 2, "which format?"),
        (["--format", "perfeto"], 2, "perfetto"),
        (["--format", "ctf"], 2, "makes a folder"),
        (["--format", "csv", "-o", "."], 2, "cannot be '.'"),
        (["--format", "json", "-o", "trace.dat"], 2, "is an input"),
        (["--ts-offset", 1, "-o", "out.json"], 2, "must come after the -i"),
        (["-F", "types: nothing == 1", "-o", "out.ctf"], 2, "nothing"),
        (["absent.dat", "-o", "out.json"], 1, "absent.dat"),
        (["-o", "no/out.ctf"], 1, "no/out.ctf: cannot create"),
        (["--format", "json", "-o", "/dev/full"], 1, "No space left"),
    ],
)
def test_mistakes(flags, status, message):
    sample()
    assert message in ours("export", *flags, status=status).stderr
    assert os.listdir() == ["trace.dat"]
