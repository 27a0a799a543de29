"""Recording a real kernel, from end to end."""

import re

import ftrace
import oracle
import pytest
from ftrace import succeeded
from harness import debian, ours

KINDS = {
    "events": ("-e sched -e irq", {"sched_switch", "softirq_entry"}),
    "function": ("-p function -l 'vfs_*' -l 'ksys_*' -n vfs_statx", {"function"}),
    "graph": ("-p function_graph -l 'vfs_*' -l 'ksys_*'", {"funcgraph_entry", "funcgraph_exit"}),
}
BOTH_TOOLS = "few_symbols ' (vfs|ksys|do_sys|__x64_sys)_'\n" + "".join(
    f"{tool} record {flags} -o {tool}-{kind}.dat sh -c 'ls -lR /etc; sleep 0.05' >/dev/null\n"
    for tool in ("trace-cmd", "debian")
    for kind, (flags, _) in KINDS.items()
)


def on_kernels(script, *kernels, **options):
    return [
        pytest.param(kernel, marks=pytest.mark.guest(script, kernel=kernel, **options))
        for kernel in kernels
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("tool", ["trace-cmd", "debian"])
@pytest.mark.parametrize("kernel", on_kernels(BOTH_TOOLS, "6.1", "6.12", timeout=120))
def test_both_tools_read_the_recordings_of_both_alike(guest, kernel, tool, kind):
    path = guest.path(f"{tool}-{kind}.dat")
    assert KINDS[kind][1] <= ftrace.names(path)
    oracle.assert_same_report(path)


MARKERS = """
    few_symbols
    run large trace-cmd record -p nop -b 8000 -o large.dat markers 50000
    run tiny trace-cmd record -p nop -b 4 -s 20000 -o tiny.dat markers 50000
"""


@pytest.mark.parametrize("kernel", on_kernels(MARKERS, "6.1", "6.12"))
def test_every_marker_is_kept_once_and_in_order(guest, kernel):
    assert ftrace.totals(succeeded(guest, "large")) == (100000, 0)
    assert "events lost" not in guest.text("large.out")
    for tool in ours, debian:
        text = tool("report", guest.path("large.dat")).stdout
        assert ftrace.markers(text) == {0: list(range(50000)), 1: list(range(50000))}


@pytest.mark.parametrize("kernel", on_kernels(MARKERS, "6.1", "6.12"))
def test_kept_and_lost_add_up_with_a_tiny_buffer(guest, kernel):
    said = succeeded(guest, "tiny")
    kept, lost = ftrace.totals(said)
    text = ours("report", guest.path("tiny.dat")).stdout
    assert lost > 0 and kept + lost == 100000
    assert sum(len(numbers) for numbers in ftrace.markers(text).values()) == kept
    assert sum(map(int, re.findall(r"^CPU \d+: (\d+) events lost$", said, re.M))) == lost
    assert sum(map(int, re.findall(r"\[(\d+) EVENTS DROPPED\]", text))) == lost
    assert "raise -b" in said


EXTRACT = """
    trace-cmd start -e sched -e irq
    ls -lR /etc >/dev/null; sleep 0.1
    trace-cmd stop
    cat $T/trace >kernel.txt
    run extract trace-cmd extract
"""


@pytest.mark.parametrize("kernel", on_kernels(EXTRACT, "6.1", "6.12"))
def test_extract_gives_what_the_kernel_showed(guest, kernel):
    shown = re.findall(r"-(\d+) +\[(\d+)\] \S+ +(\S+): (\w+): (.*)", guest.text("kernel.txt"))
    events = ftrace.events(guest.path("trace.dat"), "-N")
    assert len(shown) > 100 and ftrace.totals(succeeded(guest, "extract")) == (len(shown), 0)
    for event, (pid, cpu, time, name, body) in zip(events, shown, strict=True):
        assert event[2:] == (int(pid), int(cpu), float(time), name, body)


FORMATS = {
    "default": ("", b"7\0", b"zstd\0"),
    "any": ("--compression any", b"7\0", b"zstd\0"),
    "zlib": ("--compression zlib", b"7\0", b"zlib\0"),
    "none": ("--file-version 7 --compression none", b"7\0", b"none\0"),
    "six": ("--file-version 6", b"6\0", b"header_page\0"),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.guest(
    "few_symbols\n"
    + "".join(
        f"trace-cmd record -p nop {row[0]} -o {name}.dat markers 500\n"
        for name, row in FORMATS.items()
    )
)
def test_file_formats(guest, name):
    path = guest.path(f"{name}.dat")
    head = path.read_bytes()[:40]
    assert head[10:12] == FORMATS[name][1] and head[18:].startswith(FORMATS[name][2])
    ours("dump", "-v", "-i", path)
    for tool in [ours] if name == "zlib" else [ours, debian]:
        assert ftrace.markers(tool("report", path).stdout)[1] == list(range(500))


ENDINGS = """
    few_symbols
    for signal in INT TERM HUP; do
        trace-cmd record -p nop -o $signal.dat >$signal.out 2>$signal.err &
        await "grep -q Ctrl $signal.out"
        markers 10
        kill -$signal $!
        finish $signal $!
    done
    run failing trace-cmd record -p nop -o failing.dat sh -c 'markers 10; exit 7'
    run timed trace-cmd record -p nop --duration 700ms -o timed.dat \
        sh -c 'echo $$ >pid; echo first >$T/trace_marker; exec sleep 30'
    await "! kill -0 $(cat pid) || grep -q Z /proc/$(cat pid)/stat"
    script -qc 'trace-cmd record -e sched_switch -o shown.dat sleep 1.2' /dev/null >terminal
"""


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "failing"])
@pytest.mark.guest(ENDINGS, programs=["script"])
def test_each_ending_drains_the_last_pages(guest, name):
    assert ftrace.totals(succeeded(guest, name)) == (20, 0)
    assert len(ftrace.events(guest.path(f"{name}.dat"))) == 20
    assert ("exited with status 7" in guest.text(f"{name}.err")) == (name == "failing")


@pytest.mark.guest(ENDINGS, programs=["script"])
def test_duration_ends_the_recording_and_its_command(guest):
    assert ftrace.totals(succeeded(guest, "timed")) == (1, 0)


@pytest.mark.guest(ENDINGS, programs=["script"])
def test_a_terminal_gets_a_live_line(guest):
    assert re.search(r"recording: \d\.\d s, [\d.]+ \w+, \d+ events, 0 lost", guest.text("terminal"))
    assert "recording:" not in guest.text("timed.err")


MISTAKES = {
    "event": ("-e sched_swich", 2, "did you mean 'sched_switch'"),
    "system": ("-e shed:sched_switch", 2, "did you mean 'sched:sched_switch'"),
    "tracer": ("-p function_grpah", 2, "did you mean 'function_graph'"),
    "function": ("-p function -l vfs_raed", 2, "did you mean 'vfs_read'"),
    "field": ("-e sched_switch -f 'nxt_pid == 1'", 2, "did you mean 'next_pid'"),
    "filter": ("-e sched_switch -f 'next_pid == x'", 2, "the kernel says"),
    "clock": ("-e sched -C monno", 2, "did you mean 'mono'"),
    "option": ("-e sched -O nooverwrit", 2, "did you mean 'nooverwrite'"),
    "refused": ("-e sched -O test_nop_refuse", 1, "refused '1' for"),
    "trigger": ("-e sched_switch -R nonsense", 1, "refused 'nonsense'"),
    "probe": ("--kprobe vfs_raed", 1, "the kernel says"),
    "symbol": ("--uprobe /usr/local/bin/markers:mian", 2, "did you mean 'main'"),
    "preset": ("--preset shed", 2, "did you mean 'sched'"),
    "mask": ("-e sched -M 10", 2, "has CPU 4, and the last is 1"),
    "nothing": ("", 2, "no event or tracer"),
    "order": ("-f 'pid == 1' -e sched", 2, "must follow the -e"),
    "children": ("-e sched -c", 2, "-c needs -F or -P"),
    "user": ("-e sched --user nemo", 2, "no user 'nemo'"),
    "stacks": ("-p function --func-stack", 2, "add --force"),
    "stacks-option": ("-p function -O func_stack_trace -l '*'", 2, "add --force"),
    "folder": ("-e sched -o /nowhere/trace.dat", 1, "/nowhere"),
    "irqsoff": ("-p irqsoff", 1, "needs CONFIG_IRQSOFF_TRACER"),
    "retval": ("-p function_graph -O funcgraph-retval", 1, "CONFIG_FUNCTION_GRAPH_RETVAL"),
    "counter": ("-e sched -C counter --date", 2, "--date needs a clock that counts time"),
}
MISTAKEN = (
    "few_symbols; echo 1410 >$T/buffer_size_kb; settings >before\n"
    + "".join(f"run {name} trace-cmd record {row[0]} true\n" for name, row in MISTAKES.items())
    + "run rights su nobody -c 'trace-cmd record -e sched true'\n"
    + "settings >after; ls >files"
)


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.guest(MISTAKEN)
def test_a_mistake_is_explained(guest, name):
    result = guest.result(name)
    assert result.returncode == MISTAKES[name][1] and MISTAKES[name][2] in result.stderr


@pytest.mark.guest(MISTAKEN)
def test_mistakes_change_nothing(guest):
    assert guest.result("rights").returncode == 1
    assert "tracing needs root" in guest.text("rights.err")
    assert guest.text("after") == guest.text("before")
    assert "trace.dat" not in guest.text("files")


@pytest.mark.guest(
    "run old trace-cmd record -e sched --subbuf-size 8 true\n"
    "run graph trace-cmd record -B x -p function_graph true; ls $T/instances >instances",
    kernel="6.1",
)
def test_what_an_older_kernel_lacks_is_named(guest):
    assert guest.result("old").returncode == 1 and "needs Linux 6.8" in guest.text("old.err")
    assert "only in the top buffer" in guest.text("graph.err") and not guest.text("instances")
