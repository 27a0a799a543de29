"""`report` on other people's traces, against Debian's."""

import csv
import os
import re
from collections import Counter

import oracle
import pytest
from harness import SANITIZED, corpus, corpus_names, ours

NAMES = [name for name in corpus_names("dat") if "truncated" not in name]
FLAGS = ["-N", "-R", "-t", "-l"]


@pytest.mark.parametrize("name", NAMES)
def test_every_event_is_there_and_can_be_printed(name):
    with open(corpus("SOURCES.tsv")) as table:
        listed = {row["file"]: row["events"] for row in csv.DictReader(table, delimiter="\t")}
    result = ours("report", corpus(name))
    events = len(oracle.split(result.stdout)[0]) - 1
    assert events == int(listed[name]) if listed[name].isdigit() else events > 0
    assert result.stderr == ""


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.plain
@pytest.mark.skipif(SANITIZED, reason="the run without sanitizers compares the same text")
def test_the_text_is_debians_but_for_its_faults(name):
    copy = None
    if re.search("zlib|option8", name):
        copy = "copy.dat"
        ours("convert", "-i", corpus(name), "-o", copy, "--compression", "none")
    oracle.assert_same_report(corpus(name), debians_copy=copy)
    # Debian's runs take most of the time, so the files take turns with the flags.
    for flag in FLAGS if "TRACE_CMD_THOROUGH" in os.environ else [FLAGS[NAMES.index(name) % 4]]:
        oracle.assert_same_report(corpus(name), flag, debians_copy=copy)


def test_task_states_are_those_that_the_kernel_would_print():
    path = corpus("dat/v7zstd-6.10-sched.dat")
    states = re.findall(r"\] (\S+) ==> ", ours("report", path).stdout)
    assert states == re.findall(r"prev_state=(\S+)", ours("report", "-N", path).stdout)
    assert len(states) == 1196 and {"I", "Z", "R+"} <= set(states)
    assert oracle.assert_same_report(path) == Counter(task_state=488)
