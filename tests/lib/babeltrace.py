"""What babeltrace2 prints for a CTF trace, as the oracle of `import`."""

import ast
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness
import pytest

LINE = re.compile(r"\[(\d+)\] (?:\S+ )?(\S+): (.*)")
ENUMERATION = re.compile(r"\( [^()]*? : container = (-?\w+) \)")
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\[\d+\] =|\w+ =|-?\w+|[][{}]')


def value_of(token: str, rest: Iterator[str]) -> Any:
    if token in "[{":
        end = "]" if token == "[" else "}"
        pairs = {key[:-2]: value_of(next(rest), rest) for key in iter(rest.__next__, end)}
        return pairs if token == "{" else list(pairs.values())
    return ast.literal_eval(token)


def printed(folder: Path) -> tuple[list[tuple[int, str, dict[str, Any]]], int]:
    """The time, name and fields of each event, and the count of discarded ones."""
    if not shutil.which("babeltrace2"):
        pytest.skip("babeltrace2 is not installed")
    result = harness.run("babeltrace2", "--clock-cycles", "--no-delta", folder)
    events = []
    for time, name, text in LINE.findall(result.stdout):
        tokens = iter(TOKEN.findall(ENUMERATION.sub(r"\1", text)))
        scopes = [value_of(token, tokens) for token in tokens]
        fields = {key: value for scope in scopes for key, value in scope.items() if value != {}}
        events.append((int(time), name, fields))
    return events, sum(map(int, re.findall(r"discarded (\d+) event", result.stderr)))


def imported(path: str | Path = "trace.dat", status: int = 0) -> list[dict[str, Any]]:
    text = harness.ours("export", "--format", "json", "-i", path, "-o", "-", status=status).stdout
    return [json.loads(line) for line in text.splitlines()]


def in_ftrace_terms(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    if not name.startswith("sched_"):
        return {key: value for key, value in fields.items() if key != "procname" or key in name}
    if fields.get("prev_state") == 0x402:
        fields["prev_state"] = 0x80
    return {
        re.sub("tid$", "pid", re.sub("pid$", "tgid", key)): value + 100 if "prio" in key else value
        for key, value in fields.items()
    }


def check_import(folder: Path) -> int:
    """Imports it into trace.dat, and compares. Returns the count of discarded events."""
    events, discarded = printed(folder)
    said = harness.ours("import", folder).stderr
    assert (f"had lost {discarded:,}" in said) == (discarded > 0)
    theirs = [
        (time, fields.pop("cpu_id"), name.split(":")[-1], in_ftrace_terms(name, fields))
        for time, name, fields in events
    ]
    ours = [(row["ts"], row["cpu"], row["event"], row["fields"]) for row in imported()]
    assert ours and len(ours) == len(theirs)
    for mine, expected in zip(*(sorted(side, key=lambda e: e[:3]) for side in (ours, theirs))):
        assert mine == expected, f"{mine} is not {expected}"
    return discarded
