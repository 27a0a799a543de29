"""The analyses against small scripts over the text of Debian's `report`, on real traces."""

import collections
import functools
import re

import pytest
from harness import corpus, corpus_names, debian, ours
from scenes import ask

SCHED = [
    "rpi-arm32-3x-sched",
    "trappy-arm64-raw-sched",
    "lisa-arm64-rtapp-bprint",
    "i686-listen-network",
    "azure-5.0-all-events",
    "v7zstd-5.15-stacks-perfclock",
    "v7zstd-6.9-syscalls-stacks",
    "v7zstd-6.10-sched",
]
LINE = re.compile(r"^.*-(\d+) +\[(\d+)\] +(\d+)\.(\d{9}): (\w+): +(.*)$", re.M)
Event = collections.namedtuple("Event", "pid cpu time name fields")


def trace(name):
    return corpus(f"dat/{name}.dat")


@functools.cache
def events(name):
    text = debian("report", "-R", "-t", trace(name)).stdout
    assert "EVENTS DROPPED" not in text
    return [
        Event(int(pid), int(cpu), int(s + ns), event, dict(re.findall(r"(\w+)=(\S*)", rest)))
        for pid, cpu, s, ns, event, rest in LINE.findall(text)
    ]


@pytest.mark.parametrize("name", SCHED)
def test_cpu_time(name):
    running, expected = {}, collections.Counter()
    for event in (event for event in events(name) if event.name == "sched_switch"):
        pid, since = running.get(event.cpu, (None, None))
        if pid and pid == int(event.fields["prev_pid"]):
            expected[pid] += event.time - since
        running[event.cpu] = int(event.fields["next_pid"]), event.time
    found = collections.Counter()
    for task in ask("summary", trace(name))["tasks"]:
        found[task["pid"]] += task["cpu_time_ns"]
    assert found == expected and found


@pytest.mark.parametrize("name", SCHED[3:])
def test_every_wakeup(name):
    woken, running, expected = {}, set(), []
    for event in events(name):
        if event.name in ("sched_waking", "sched_wakeup", "sched_wakeup_new"):
            woken[event.fields["pid"]] = event.time
            if event.name != "sched_waking" and event.fields["pid"] in running:
                del woken[event.fields["pid"]]
        elif event.name == "sched_switch":
            previous, following = event.fields["prev_pid"], event.fields["next_pid"]
            if previous in woken and int(event.fields["prev_state"], 0) & 0xFF:
                woken[previous] = event.time
            else:
                woken.pop(previous, None)
            running = running - {previous} | {following}
            if following in woken:
                expected.append((event.time - woken.pop(following), event.time, int(following)))
    answer = ask("latency", "wakeup", "--worst", 20, trace(name))
    assert answer["total"]["count"] == len(expected) > 0
    assert answer["total"]["total_ns"] == sum(time for time, _, _ in expected)
    worst = [(case["duration_ns"], case["end_ns"], case["pid"]) for case in answer["worst"]]
    assert sorted(worst) == sorted(expected)[-20:]


@pytest.mark.parametrize("name", [name for name in SCHED[3:] if "perfclock" not in name])
def test_the_worst_wakeup_of_report_w(name):
    text = debian("report", "-w", "-t", trace(name)).stdout
    found = re.search(r"Maximum Latency: ([\d.]+) usecs at timestamp: ([\d.]+)", text)
    worst = ask("latency", "wakeup", trace(name))["worst"][0]
    assert worst["duration_ns"] == int(found[1].replace(".", ""))
    assert worst["end_ns"] == pytest.approx(float(found[2]) * 1e9, abs=1000)


def test_call_durations():
    name = "v7none-6.8-ppc64le-64k-128cpu-funcgraph"
    expected = collections.Counter()
    for exit in (event.fields for event in events(name) if event.name == "funcgraph_exit"):
        expected[exit["func"]] += int(exit["rettime"], 16) - int(exit["calltime"], 16)
    rows = ask("latency", "function", trace(name))["groups"]
    assert {row["name"]: row["total_ns"] for row in rows} == expected and expected


def test_stack_counts():
    path = trace("v7zstd-6.9-syscalls-stacks")
    stacks = re.findall(r"(?:^=> .*\n)+", debian("report", path).stdout, re.M)
    names = (re.findall(r"^=> (\S+)", stack, re.M) for stack in stacks)
    found = collections.Counter()
    for line in ours("flamegraph", "--folded", path).stdout.splitlines():
        frames, count = line.split(";", 1)[1].rsplit(" ", 1)
        found[frames] += int(count)
    assert found == collections.Counter(";".join(reversed(each)) for each in names) and found


@pytest.mark.parametrize("name", corpus_names("dat"))
def test_any_trace_gets_an_answer_or_advice(name):
    path = corpus(name)
    assert "Machine" in ours("summary", path).stdout
    for question in "latency wakeup", "latency irq", "latency syscall", "flamegraph -o -":
        result = ours(*question.split(), path, status=None)
        advised = "to get them: trace-cmd record" in result.stderr
        assert (result.returncode, advised) == (1, True) or (
            not result.returncode and result.stdout
        )
