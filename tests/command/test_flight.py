"""The options of a flight recorder and of rotation, and the files that they leave."""

import pytest
from harness import debian, fixture, ours
from scenes import ask

WHEN = ["--flight", "--when", "wakeup > 1ms"]


@pytest.mark.parametrize(
    "words, said",
    [
        (["--when", "wakeup > 1ms"], "--when needs --flight"),
        (["--flight", "--when", "wakeups > 1ms"], "'wakeups' is not a kind of latency"),
        (["--flight", "--when", "wakeup > soon"], "'soon' is not a time"),
        (["--flight", "--when", "wakeup"], "neither 'KIND > TIME' nor 'EVENT: FILTER'"),
        (["--flight", "--when", "wakeup < 1ms"], "neither 'KIND > TIME' nor 'EVENT: FILTER'"),
        (["--flight", "--when", "signal_generate: sig =="], "signal_generate: sig =="),
        (["--flight", "--when", "function > 1ms"], "it needs a tracer"),
        (["--flight", "--when", "sched_switch", "--name", "x"], "--name needs a latency"),
        ([*WHEN, "--rate", "5"], "not a rate"),
        ([*WHEN, "--rotate", "1M"], "--rotate cannot go with --flight"),
        ([*WHEN, "-m", "100"], "--when cannot go with -m"),
        (["-e", "sched", "--flight", "--after", "0"], "--after needs --when"),
        (["-e", "sched", "--pid", "1"], "-P and --process choose the tasks"),
        (["-e", "sched", "--keep", "3"], "--keep needs --flight or --rotate"),
        (["-e", "sched", "--exec", "true"], "--exec needs --flight or --rotate"),
        (["-e", "sched", "--rotate", "100"], "neither a size such as 100M nor a time"),
        (["-e", "sched", "--rotate", "1K"], "the least is 64K"),
        (["-e", "sched", "--rotate", "1M", "--rotate", "2M"], "one size and one time"),
        (["-e", "sched", "--rotate", "1M", "--keep", "0"], "0 is not between 1 and"),
        (["-p", "irqsoff", "--rotate", "1M"], "a latency tracer cannot go with"),
    ],
)
def test_a_mistake_is_refused(words, said):
    assert said in ours("record", *words, status=2).stderr


def test_the_trigger_outlives_a_conversion():
    path = fixture("written/flight/trace.dat.2")
    assert "trigger:" in debian("report", path).stdout
    assert "Option SERIES" in ours("dump", "--options", path).stdout
    ours("convert", "-i", path, "-o", "v6.dat", "--file-version", "6")
    for name in path, "v6.dat":
        (notice,) = ask("summary", name)["notices"]
        assert notice["kind"] == "trigger" and notice["text"].startswith("'wakeup > 100ms' by ")
        assert notice["text"] in ours("report", name).stdout
        answer = ask("why", name)
        assert (answer["delay"]["chosen"], answer["delay"]["comm"]) == ("trigger", "sleeper")
        assert answer["causes"][0]["blocker"].startswith("hog-")


def test_a_selection_overrides_the_trigger():
    answer = ask("why", "--comm", "hog", fixture("written/flight/trace.dat.2"))
    assert (answer["delay"]["chosen"], answer["delay"]["comm"]) == ("longest wait", "hog")
