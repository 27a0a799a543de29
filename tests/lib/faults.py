"""How often each of Debian's faults shows in `report` of each corpus file: faults.txt.

As a program it counts again, for the files whose names are given or else for all.
"""

import re
import shutil
import sys
from collections import Counter

import harness
import oracle

TABLE = harness.ROOT / "tests/faults.txt"
HEADING = """\
# A corpus file, a flag of `report`, and how many events differ from Debian's by each fault
# that tests/lib/oracle.py knows. `make faults` writes this: explain every change in it.
"""
NAMES = [name for name in harness.corpus_names("dat") if "truncated" not in name]
FLAGS = ["default", "-N", "-R", "-t", "-l"]
DEBIAN_CANNOT_OPEN = re.compile("zlib|option8")


def count(name: str, flag: str) -> Counter[str]:
    path, copy = harness.corpus(name), None
    if DEBIAN_CANNOT_OPEN.search(name):
        copy = harness.new_folder("plain") / "copy.dat"
        harness.ours("convert", "-i", path, "-o", copy, "--compression", "none")
    flags = [] if flag == "default" else [flag]
    return oracle.assert_same_report(path, *flags, debians_copy=copy)


def pinned() -> dict[tuple[str, str], Counter[str]]:
    table = {}
    for line in TABLE.read_text().removeprefix(HEADING).splitlines():
        name, flag, *faults = line.split()
        pairs = (fault.split("=") for fault in faults)
        table[name, flag] = Counter({fault: int(number) for fault, number in pairs})
    return table


def pin(name: str) -> None:
    counts = {(name, flag): count(name, flag) for flag in FLAGS}
    lines = [HEADING]
    for (file, flag), faults in sorted((pinned() | counts).items()):
        text = " ".join(f"{fault}={number}" for fault, number in sorted(faults.items()))
        lines.append(f"{file:48} {flag:8} {text}".rstrip() + "\n")
    TABLE.write_text("".join(lines))


if __name__ == "__main__":
    try:
        for each in sys.argv[1:] or NAMES:
            pin(each)
    finally:
        shutil.rmtree(harness.scratch())
