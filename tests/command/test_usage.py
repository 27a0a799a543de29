"""The help, the completion and the man pages, which all follow the option tables."""

import re

import pytest
from harness import ROOT, ours, program, reachable, run

PAGES = ROOT / "Documentation"
COMMANDS = sorted(
    path.name[len("trace-cmd-") : -len(".1.adoc")] for path in PAGES.glob("*-*-*.1.*")
)
# These pages refer to another for the options that they share with it.
SHARED_WITH = dict.fromkeys(["start", "set", "stream", "profile"], "record")


def complete(*words):
    return ours("complete", "--", *words).stdout.split()


def test_a_bare_command_prints_the_version_and_the_commands():
    result = ours(status=2)
    assert "trace-cmd version" in result.stdout
    listed = re.findall(r"^     (\S+) - ", result.stdout, re.M)
    assert sorted([*listed, "version"]) == COMMANDS and complete("") == sorted(listed)
    overview = (PAGES / "trace-cmd.1.adoc").read_text()
    assert [name for name in COMMANDS if f"*trace-cmd-{name}*(1)" not in overview] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_help_and_in_the_manual(command):
    flags = set(complete(command, "-")) - {"-h", "--help", "--verbose"}
    assert flags <= set(re.findall(r"--?[\w-]+", ours(command, "--help").stdout))
    names = [command, SHARED_WITH.get(command, command)]
    text = "".join((PAGES / f"trace-cmd-{name}.1.adoc").read_text() for name in names)
    assert flags - set(re.findall(r"\*(--?[\w-]+)", text)) == set()


def test_the_manual_refers_only_to_pages_that_exist():
    text = "".join(path.read_text() for path in PAGES.glob("*.adoc"))
    wanted = {
        f"{name}.{part}.adoc" for name, part in re.findall(r"\*(trace-cmd\S*?)\*\((\d)\)", text)
    }
    assert wanted - {path.name for path in PAGES.iterdir()} == set()


@pytest.mark.parametrize(
    "words, message",
    [
        (["reprot"], "did you mean 'report'"),
        (["report", "--thread=0"], "--threads"),
        (["report", "--forn"], "unknown or ambiguous option --forn"),
        (["convert", "-o"], "-o: needs a value"),
    ],
)
def test_wrong_usage(words, message):
    assert message in ours(*words, status=2).stderr


@pytest.mark.parametrize(
    "words, candidates",
    [
        (["rep"], ["report"]),
        (["record", "--fl"], ["--flight"]),
        (["record", "--preset", "s"], ["sched", "syscalls"]),
        (["convert", "--compression", "z"], ["zlib", "zstd"]),
        (["report", "-i", ""], [":files"]),
        (["record", "--temp", ""], [":folders"]),
        (["record", "-o", "x", "sle"], [":programs"]),
        (["record", "ls", "-"], [":files"]),
        (["latency", "w"], ["wakeup", "workqueue"]),
    ],
)
def test_completion(words, candidates):
    assert complete(*words) == candidates


@pytest.mark.parametrize(
    "line, word, candidates",
    [("report --thr", "--thr", "--threads"), ("convert --compression=n", "n", "none")]
    + [("report -i so", "so", "some.dat")],
)
def test_bash_completion(work, line, word, candidates):
    (work / "some.dat").touch()
    script = """. "$1"; COMP_LINE="trace-cmd $3" COMP_POINT=$((${#3} + 10))
        _trace_cmd "$2" "$4"; echo "${COMPREPLY[@]}" """
    completion = reachable(ROOT / "packaging/completion/trace-cmd")
    assert (
        run("bash", "-c", script, "", completion, program(), line, word).stdout == candidates + "\n"
    )
