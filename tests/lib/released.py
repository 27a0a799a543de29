"""Describes what programs and scripts can rely on, for the test that keeps the last release's.

To pin a release, run this file in a built checkout of it. That rewrites tests/fixtures/released.
A description's lines are "SUBJECT: WORDS", to which words may be added anywhere, or
"SUBJECT = WORDS", to which they may be added only at the end. NAME/TYPE keeps a bare NAME.
"""

import json
import os
import re
import shutil
from collections import defaultdict
from pathlib import Path

import harness
import library
import scenes
from harness import ours

PINNED = harness.FIXTURES / "released"
KINDS = ["wakeup", "preempt", "irq", "syscall", "function", "block", "marker"]
ANALYSES = ["summary", *(f"latency {kind} --histograms" for kind in KINDS)]
ANALYSES += ["latency wakeup --baseline trace.dat"]
ANALYSES += ["latency --between sched_wakeup.pid sched_switch.next_pid"]


def anywhere(subject, words):
    return " ".join([f"{subject}:", *sorted(set(words))])


def in_order(subject, words):
    return " ".join([f"{subject} =", *words])


def broken(pinned, present):
    """The lines of one description that another does not keep."""

    def parse(line):
        subject, mark, words = re.fullmatch(r"(.*?)(:| =)((?: \S+)*)", line).groups()
        return (subject, mark), words.split()

    def is_kept(key, words):
        if key not in now:
            return False
        if key[1] == ":":
            return set(words) <= {*now[key], *(word.split("/")[0] for word in now[key])}
        return words == now[key][: len(words)]

    now = dict(map(parse, present))
    return [line for line in pinned if not is_kept(*parse(line))]


def symbols():
    return [anywhere(name, []) for name in library.exported(library.SHARED)]


def flags():
    """A flag that takes a value ends in =, or in [=] if that is optional."""
    row = r"^  (-\w)?[, ]{0,4}(--[\w-]+)?( \S+|\[\S+)?(?:  |$)"
    for command in [*ours("complete", "--", "").stdout.split(), "version"]:
        words = []
        for letter, name, value in re.findall(row, ours(command, "-h").stdout, re.M):
            takes = {"": "", " ": "=", "[": "[=]"}[value[:1]]
            choices = value.strip(" [=]").split("|") if "|" in value else [""]
            for flag in filter(None, [letter, name]):
                words += [flag + takes, *(flag + takes + choice for choice in choices)]
            words += [f"{letter},{name}"] if letter and name else []
        yield anywhere(command, words)


def python():
    script = harness.reachable(harness.ROOT / "tests/python/names.py")
    return library.python(script).stdout.splitlines()


def write_trace():
    """Something for every table, with an instance and a loss."""
    one, two = (7, "one"), (9, "two")
    scene = scenes.Scene().task(*one).task(*two).switch(1000, 0, scenes.IDLE, one)
    scene.wake(2000, 0, one, two, 0).stack(2000, 0, 7, "schedule").irq(2100, 2200, 0, one)
    scene.switch(3000, 0, one, two, scenes.PREEMPTED).syscall(3100, 3900, 0, two, 0)
    scene.call(3200, 3800, 0, two, "vfs_read").call(3300, 3400, 0, two, "schedule", 1)
    scene.marker(4000, 0, 9, "B|9|draw").marker(4100, 0, 9, "E|9")
    request = dict(dev=8 << 20, sector=8, nr_sector=8, rwbs="R")
    scene.add(4200, 0, 9, "block_rq_issue", bytes=4096, **request)
    scene.add(4300, 0, 9, "block_rq_complete", **request).switch(5000, 0, two, one)
    scene.lose(6000, 0, 3).marker(6000, 0, 7, "late").instance("net").marker(7000, 0, 7, "apart")
    scene.write()


def sql():
    write_trace()
    for table in ["events", "runs", "wakeups", "spans", "sched_switch", "sched:sched_wakeup"]:
        columns = scenes.ask("query", f"SELECT * FROM pragma_table_xinfo('{table}')")
        yield anywhere(table, (f"{column['name']}/{column['type']}" for column in columns))
        shown = ours("query", "--format=csv", f'SELECT * FROM "{table}"').stdout
        yield in_order(f"SELECT * FROM {table}", shown.split()[0].split(","))
    ours_only = "NOT builtin AND flags & 0x200800 = 0x200800"  # deterministic and innocuous
    found = scenes.ask("query", f"SELECT * FROM pragma_function_list WHERE {ours_only}")
    yield anywhere("functions", (f"{f['name']}/{f['narg']}/{f['type']}" for f in found))


def keys(subject, value):
    """The keys of each object in some JSON, with the type of their values."""
    found = defaultdict(set)

    def walk(path, item):
        if isinstance(item, list):
            for element in item:
                walk(f"{path}[]", element)
        elif isinstance(item, dict):
            for key, member in item.items():
                kind = "number" if type(member) in (int, float) else type(member).__name__
                found[path].update([key] if member is None else [f"{key}/{kind}"])
                walk(f"{path}.{key}", member)

    walk("", value)
    return [anywhere(f"{subject} {path or '.'}", words) for path, words in found.items()]


def header(subject, text):
    return in_order(subject, text.partition("\n")[0].strip().split(","))


def outputs():
    write_trace()
    for line in ANALYSES:
        answer = scenes.ask(*line.split())
        yield from keys(line, answer)
        yield header(f"{line} csv", ours(*line.split(), "--format=csv").stdout)
        for table in answer:
            text = ours(*line.split(), "--format=csv", "--table", table).stdout
            yield header(f"{line} csv {table}", text)
    yield from keys("query --schema", scenes.ask("query", "--schema"))
    for name, inputs in [("export", ["trace.dat"]), ("export of two", ["trace.dat"] * 2)]:
        lines = ours("export", "--format=json", *inputs).stdout.splitlines()
        yield from keys(name, [json.loads(line) for line in lines])
        ours("export", "--format=csv", "-o", name, *inputs)
        for table in ["sched_switch", "kernel_stack", "print", "lost-events"]:
            yield header(f"{name} csv {table}", Path(name, f"{table}.csv").read_text())


def types(headers=library.HEADERS):
    """What abidw says of the types of the exported calls and of all public structs and enums.

    The library may have no debug information, so this is read from a stand-in: one small file
    with a pointer to each. The compiler holds the library itself to the same headers.
    """
    text = "".join(path.read_text() for path in sorted(headers.glob("*.h")))
    calls = [name.split("@")[0] for name in library.exported(library.SHARED)]
    lines = ['#include "trace-cmd.h"', *(f"__typeof__({call}) *call_{call};" for call in calls)]
    for kind, name in re.findall(r"^(struct|enum) (\w+) \{", text, re.M):
        lines.append(f"{kind} {name} *{kind}_{name};")
    lines.append("enum macros { LOST_UNKNOWN = TRACECMD_LOST_UNKNOWN } macros;")
    Path("types.c").write_text("\n".join(lines) + "\n")
    includes = [f"-I{headers}", *library.pkg_config("--cflags", "libtracefs")]
    library.output_of(
        "gcc", "-g", "-D_GNU_SOURCE", "-shared", "-fPIC", *includes, "-o", "types.so", "types.c"
    )
    bare = "--no-corpus-path --no-comp-dir-path --no-show-locs --no-architecture --no-elf-needed"
    Path("foreign").write_text("[suppress_type]\nname_regexp = ^(tep_|trace_seq)\ndrop = yes\n")
    return library.output_of("abidw", *bare.split(), "--suppressions", "foreign", "types.so")


DESCRIPTIONS = [symbols, flags, python, sql, outputs]

if __name__ == "__main__":
    PINNED.mkdir(exist_ok=True)
    os.chdir(harness.new_folder("work"))
    for describe in DESCRIPTIONS:
        (PINNED / f"{describe.__name__}.txt").write_text("\n".join(describe()) + "\n")
    (PINNED / "types.abi").write_text(types())
    shutil.rmtree(harness.scratch())
