"""No argument is dropped in silence: an option that comes twice adds, warns or is refused."""

import os
import re
from pathlib import Path

import pytest
import traces
from harness import ROOT, ours

COMMANDS = sorted(
    path.name[len("trace-cmd-") : -len(".1.adoc")] for path in ROOT.glob("Documentation/*-*-*.1.*")
)
RECORDERS = ["record", "start", "set", "stream", "profile"]
TRACING = "-e --preset --kprobe --kretprobe --uprobe -f -R -l -n -g -P -O -B -H -A --proxy"
TRACING += " --usdt --process --cgroup --bpf --bpf-set"
SELECTING = "--cpu --pid --comm --process"
# The options that use each of their values. Any other must say that it drops one.
ADDS = {
    **dict.fromkeys(RECORDERS, TRACING),
    **dict.fromkeys(["stop", "restart", "clear", "stat"], "-B"),
    **dict.fromkeys(["summary", "hist", "mem", "why"], f"{SELECTING} -i"),
    "record": f"{TRACING} {SELECTING} --when --hosts",
    "stream": f"{TRACING} {SELECTING} --filter",
    "top": SELECTING,
    "view": "-i",
    "attach": "-s",
    "extract": "-B -O",
    "reset": "-B -k",
    "show": "--hist --trigger",
    "check-events": "-O",
    "report": f"{SELECTING} -i -F -r -n -O -H",
    "export": f"{SELECTING} -i -F --table",
    "split": f"{SELECTING} -F -C -B",
    "query": f"{SELECTING} -i -e",
    "latency": f"{SELECTING} -i --name",
    "flamegraph": f"{SELECTING} -i -e",
}
# What an option needs before it.
AFTER = {
    **{(command, flag): ["-e", "x"] for command in RECORDERS for flag in ["-f", "-R"]},
    ("record", "--name"): ["-A", "host"],
    ("report", "--ts-offset"): ["-i", "x"],
    ("export", "--ts-offset"): ["-i", "x"],
    ("split", "-b"): ["--top"],
}
VALUES = {"PRESET": "sched|irq", "PROBE": "/a:b|/a:c", "[LEVEL]": "warning|info"}
VALUES |= {"DIR": "/|.", "SIZE": "4M|8M", "NAME=VALUE": "a=4|b=8"}
VALUES |= {"CONDITION": "wakeup > 4ms|wakeup > 8ms", "N/TIME": "4/m|8/m", "LIMIT": "4M|8M"}


def options_with_values(command):
    rows = r"^  (?:(-\w)(?:, --[\w-]+)?|    (--[\w-]+))(?: (\S+)|\[=?(\S+)\])(?:  |$)"
    for letter, name, value, optional in re.findall(rows, ours(command, "-h").stdout, re.M):
        yield letter or name, value or f"[{optional}]"


def twice(flag, value):
    value, attached = VALUES.get(value, value), value.startswith("[")
    values = value.split("|")[:2] if "|" in value else ["4", "8"]
    if flag in ["--kprobe", "--kretprobe"]:
        values = ["vfs_read", "vfs_write"]
    if flag == "--process":
        values = [str(os.getpid()), str(os.getppid())]
    if flag == "--hosts":
        for name in values:
            Path(name).write_text(f"host{name}\n")
    if flag == "--cgroup":
        values = [os.path.abspath(name) for name in ("one", "two")]
        for folder in values:
            os.makedirs(folder, exist_ok=True)
            Path(folder, "cgroup.threads").touch()
    if attached:
        return [flag + "=" * flag.startswith("--") + one for one in values]
    return [flag, values[0], flag, values[1]]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_adds_warns_or_refuses(command):
    """--help ends each line, so nothing runs."""
    options = dict(options_with_values(command))
    assert "--verbose" in options
    silent = []
    for flag, value in options.items():
        before = AFTER.get((command, flag), [])
        words = twice(flag, value)
        ours(command, *before, *words[: len(words) // 2], "--help")
        result = ours(command, *before, *words, "--help", status=None)
        assert result.returncode in (0, 2)
        if not re.search(rf"{flag}(: | has no effect)", result.stderr):
            silent.append(flag)
    assert set(silent) - set(ADDS.get(command, "").split()) == set()


@pytest.mark.parametrize(
    "line",
    ["split", "dump", "check-events"] + ["convert -o out", "import -o out", "restore -o out"],
)
def test_a_second_input_is_refused(line):
    result = ours(*line.split(), "-i", "a.dat", "-i", "b.dat", status=2)
    assert "-i: only one can be given, not both 'a.dat' and 'b.dat'" in result.stderr


@pytest.mark.parametrize(
    "line",
    ["summary -B a --instance b", "latency irq --baseline a --baseline b", "summary - -"]
    + ["summary --around 1 --from 1", "report --to 2 --around 1", "hist --around 1,x", "dump a b"]
    + ["check-events a b", "convert a b", "import a b", "split 1 2 3", "options a", "version a"]
    + ["report --comm ,"],
)
def test_what_cannot_be_used_is_refused(line):
    ours(*line.split(), status=2)
    assert os.listdir() == []


def test_the_last_value_wins_with_a_warning():
    traces.Trace().marker(1.0, 0, 1, "x").write()
    result = ours("convert", "-o", "a.dat", "--output", "b.dat")
    assert (
        result.stderr == "trace-cmd: warning: --output: given again, so 'b.dat' replaces 'a.dat'\n"
    )
    assert sorted(os.listdir()) == ["b.dat", "trace.dat"]


@pytest.mark.parametrize(
    "line, warns",
    [
        ("convert -o a -o a", False),
        ("summary -i a -i a", False),
        ("report --to 1 --to 2 -q", False),
        ("report -Vinfo --verbose=debug", True),
        ("report --ts2secs 1 -i a --ts2secs 2 --ts-offset 1 -i b --ts-offset 2", False),
        ("record -b 3 -B x -b 1 -B y -b 2", False),
        ("record -B x -b 1 -B y -b 2 -B x -b 3", True),
        ("record -C mono -A x -C local --name a -A y -C boot --name b", False),
        ("record -A x -b 1 -b 2", True),
        ("reset -b 1 -B x -b 2 -a -b 3", False),
        ("split --top -b a -B x -b b", False),
    ],
)
def test_only_a_value_that_is_lost_warns(line, warns):
    assert bool(ours(*line.split(), "--help").stderr) == warns
