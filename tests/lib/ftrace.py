"""Reads what the scripts of the kernel tests leave: settings, report text and markers."""

import re
from collections import defaultdict, namedtuple

from harness import ours

Event = namedtuple("Event", "buffer task pid cpu time name body")
LINE = re.compile(r"(?:(\S+): )? *(.*?)-(\d+) +\[(\d+)\] +([\d.]+): (\w+): *(.*)")


def settings(text):
    """The output of the `settings` tool, as a dict."""
    pairs = (line.removeprefix("./").partition("=") for line in text.splitlines())
    return {path: value for path, equals, value in pairs if equals}


def parse(text):
    found = (LINE.fullmatch(line) for line in text.splitlines())
    return [
        Event(m[1] or "", m[2], int(m[3]), int(m[4]), float(m[5]), m[6], m[7]) for m in found if m
    ]


def events(path, *flags):
    return parse(ours("report", *flags, "-i", path).stdout)


def names(path):
    return {event.name for event in events(path)}


def markers(text):
    """The numbers that the `markers` tool wrote, for each CPU, in the order of the text."""
    numbers = defaultdict(list)
    for cpu, number in re.findall(r"mark (\d+) (\d+)$", text, re.M):
        numbers[int(cpu)].append(int(number))
    return dict(numbers)


def totals(output):
    """The events kept and lost, by a recording's last line."""
    kept, lost = re.search(r": (\d+) events? kept, (none|\d+) lost", output).groups()
    return int(kept), 0 if lost == "none" else int(lost)


def succeeded(guest, name):
    """The output of a command that must have succeeded."""
    result = guest.result(name)
    assert result.returncode == 0, result.stderr
    return result.stdout
