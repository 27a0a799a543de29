"""The analyses on what a real kernel recorded, and every command of the cookbook."""

import json
import re
import shlex

import bpf_objects
import harness
import pytest

MS = 10**6
OBJECTS = bpf_objects.folder()

HOG = """
    trace-cmd record --preset sched hog 200 >hog.out
    run text trace-cmd latency wakeup --comm sleeper
    run json trace-cmd latency wakeup --format json --worst 20
"""


@pytest.mark.guest(HOG)
def test_latency_names_the_sleeper_the_delay_and_the_hog(guest):
    printed = re.search(r"^(\d+) (\d+) (\d+)$", guest.text("hog.out"), re.M)
    hog, sleeper, measured = map(int, printed.groups())
    answer = json.loads(guest.result("json").stdout)
    worst = next(case for case in answer["worst"] if case["pid"] == sleeper)
    assert (worst["comm"], worst["waker"], worst["waker_pid"]) == ("sleeper", "hog", hog)
    assert 200 * MS <= worst["duration_ns"] <= measured * 1.01
    causes = [cause for cause in answer["causes"] if cause["rank"] == worst["rank"]]
    assert (causes[0]["name"], causes[0]["pid"]) == ("hog", hog)
    assert sum(cause["time_ns"] for cause in causes) == worst["duration_ns"]
    assert "irq local_timer" in [cause["name"] for cause in causes]
    story = (
        rf"^1\. \d+ ms from .*: sleeper-{sleeper} .*\n +Woken by hog-{hog} .*\n.*\n.* hog-{hog} "
    )
    story += r"\(prio 49\)"
    assert re.search(story, guest.result("text").stdout, re.M)


def recipes():
    """The commands under each heading of the cookbook that is a question."""
    page = (harness.ROOT / "Documentation/trace-cmd-cookbook.7.adoc").read_text()
    sections = re.findall(r"^=== (.*)\n((?:(?!=).*\n)*)", page, re.M)
    command = re.compile(r"^[#$] ((?:.*\\\n)*.*)", re.M)
    return [(question, command.findall(body)) for question, body in sections]


# What each answer must show, by a word of its question. A stall of the emulator can make any task
# or call the slowest, so these ask little of the order.
ANSWERS = {
    "CPU time": r"^hog +\d+ +[\d.]+ ms",
    "burns": r"% +[\d,]+ +keep_cpu$",
    "opened": r"app-\d+ .* faults: ",
    "late": r"^sleeper +\d+ .* ms (.|\n)* waited for CPU \d\n +Woken by ",
    "request stall": r"^The worst stall: (.|\n)* of app-\d+, from ",
    "interrupts": r"^irq local_timer +\d",
    "system calls": r"nanosleep = 0 in sleep-\d+.*\n.* asleep \(S\), woken by ",
    "kernel function": r"^vfs_read +\d+ (.|\n)*^app;vfs_read;",
    "blocked": r"^sleep;.*nanosleep;.*schedule.* \d+$",
    "disk": r"^\d+:0 read +\d",
    "worse": r"^\(all\) +\d+ +\d+ .* ms +[\d.]+ ms +[-+][\d.]+%",
    "work items": r"^[1-9][\d,]* pairs",
    "locks": r"^mutex 0x[0-9a-f]+ from \w*pipe_\w+ +\d(.|\n)*^Time asleep",
    "memory": r"^[a-z_]\S* +[\d,]+ +[\d,]+$",
    "wrong": r"^file +kind +figure(.|\n)*^Baseline +one\.dat",
    "once a day": r"^The trigger: [\d.]+ m?s of ",
    "deeply": r"^Time in idle states\nCPU \d +state \d+ [\d.]+%",
}

APP = """#!/bin/sh
read -r version </proc/version
read -r setting </etc/app.conf
hog 30
dd if=/dev/nullb0 of=/dev/null bs=4k count=4 iflag=direct 2>/dev/null
sleep 0.2
echo 1 >/proc/sys/vm/stat_refresh
"""


SERVER = """#!/bin/sh
for i in 1 2 3 4; do dd if=/dev/zero bs=64k count=300 2>/dev/null & done | cat >/dev/null
"""


def cookbook_script():
    lines = [f"printf %s {shlex.quote(APP)} >app", "chmod +x app"]
    lines += [f"printf %s {shlex.quote(SERVER)} >server", "chmod +x server"]
    lines += ["echo setting >/etc/app.conf", f"cp {OBJECTS}/fail-open.o fail-open.bpf.o"]
    for number, (_, commands) in enumerate(recipes()):
        lines.append(f"run {number} sh -ec {shlex.quote(chr(10).join(commands))}")
    return "\n".join([*lines, "rm *.dat /etc/app.conf"])


@pytest.mark.parametrize("number", range(len(ANSWERS)), ids=list(ANSWERS))
@pytest.mark.guest(cookbook_script(), modules=["null_blk"], programs=[OBJECTS], timeout=240)
def test_cookbook(guest, number):
    assert len(recipes()) == len(ANSWERS)
    question, commands = recipes()[number]
    word, expected = list(ANSWERS.items())[number]
    assert word in question and commands[0].startswith("trace-cmd record ")
    result = guest.result(str(number))
    assert result.returncode == 0, result.stderr
    assert re.search(expected, result.stdout, re.M), result.stdout
