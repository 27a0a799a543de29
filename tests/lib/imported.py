"""What the tests of `import` share."""

import csv
import re
from collections import namedtuple
from pathlib import Path

import harness

Row = namedtuple("Row", "comm pid cpu time name body")
ROW = re.compile(r"^(?:\S+: )? *(.*?)-(-?\d+) +\[(\d+)\] (?:\S{4,7} )? *([\d.]+): (\w+): *(.*)$")


def load(data, *flags, status=0):
    """Imports text or bytes into trace.dat, and returns what the command said."""
    Path("input").write_bytes(data.encode() if isinstance(data, str) else data)
    result = harness.ours("import", "input", *flags, status=status)
    assert result.stdout == ""
    return result.stderr


def parse(text):
    """The event lines of a report, or of the kernel's text."""
    found = (ROW.match(line.rstrip()) for line in text.splitlines())
    return [Row(m[1], int(m[2]), int(m[3]), m[4], m[5], m[6]) for m in found if m]


def rows(*flags, path="trace.dat", program=harness.ours):
    return parse(program("report", *flags, path).stdout)


def bodies(*flags, **options):
    return [f"{row.name}: {row.body}".strip() for row in rows(*flags, **options)]


def counts(summary):
    """The numbers in the summary's line that accounts for the lines or samples."""
    line = re.search(r"^[\d,]+ (lines?|samples?): .*", summary, re.M)[0]
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", line)]


def formats(path):
    """For each event, the C type of each field, without the common ones."""
    text = harness.ours("dump", "--events", "--ftrace-events", "-i", path).stdout
    return {
        name: {
            field: kind
            for kind, field in re.findall(r"field:(.*?) ?\b(\w+)(?:\[[^;]*\])?;", declarations)
            if not field.startswith("common_")
        }
        for name, declarations in re.findall(r"^name: (\w+)\n(.*?)^print fmt", text, re.M | re.S)
    }


def fields(name, path="trace.dat"):
    return formats(path)[name]


def query(sql, path="trace.dat"):
    """The rows of the result, as text."""
    lines = harness.ours("query", "--format=csv", "-i", path, sql).stdout.splitlines()
    return list(csv.reader(lines))[1:]


def perf_script_rows(text):
    """The samples that `perf script --ns` printed."""
    pattern = r"^ *(.*?) +(-?\d+) \[(\d+)\] +([\d.]+): +\w+:(\w+): (.*?) *$"
    found = re.findall(pattern, text, re.M)
    return [Row(m[0], int(m[1]), int(m[2]), *m[3:]) for m in found]
