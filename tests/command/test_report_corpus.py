"""`report` on other people's traces, against Debian's."""

import csv
import os
import re

import faults
import oracle
import pytest
from faults import FLAGS, NAMES
from harness import corpus, ours


@pytest.mark.parametrize("name", NAMES)
def test_every_event_is_there_and_can_be_printed(name):
    with open(corpus("SOURCES.tsv")) as table:
        listed = {row["file"]: row["events"] for row in csv.DictReader(table, delimiter="\t")}
    result = ours("report", corpus(name))
    events = len(oracle.split(result.stdout)[0]) - 1
    assert events == int(listed[name]) if listed[name].isdigit() else events > 0
    assert result.stderr == ""


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.plain(only=True)
def test_the_text_is_debians_but_for_its_faults(name):
    # Debian's runs take most of the time, so the files take turns with the flags.
    turn = [FLAGS[0], FLAGS[1:][NAMES.index(name) % len(FLAGS[1:])]]
    for flag in FLAGS if "TRACE_CMD_THOROUGH" in os.environ else turn:
        assert faults.count(name, flag) == faults.pinned()[name, flag], f"{flag}: see faults.txt"


def test_task_states_are_those_that_the_kernel_would_print():
    path = corpus("dat/v7zstd-6.10-sched.dat")
    states = re.findall(r"\] (\S+) ==> ", ours("report", path).stdout)
    assert states == re.findall(r"prev_state=(\S+)", ours("report", "-N", path).stdout)
    assert len(states) == 1196 and {"I", "Z", "R+"} <= set(states)
