"""Runs suites of tests against the build that TRACE_CMD_BUILD names, and counts them.

Each leaves JUnit files in BUILD/results. With --count, it only adds up the results in some builds.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from guest import BUILD, TESTS

RESULTS = BUILD / "results"
DEFAULT = ["unit", "command", "kernel"]


def run_units() -> bool:
    programs = [path for path in sorted(BUILD.glob("tests/unit-*")) if path.is_file()]
    statuses = [subprocess.call([path, f"--xml={RESULTS / path.name}.xml"]) for path in programs]
    return bool(statuses) and not any(statuses)


def run_pytest(suite: str) -> bool:
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={RESULTS / suite}.xml"]
    # Guests run one at a time, with nothing heavy beside them.
    if suite == "plain":
        suite, command = "command", [*command, "-m", "plain"]
    if suite == "command":
        command += ["--numprocesses", str(len(os.sched_getaffinity(0))), "--dist", "load"]
    return subprocess.call([*command, TESTS / suite]) == 0


def count(folders: Iterable[Path]) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for path in (path for folder in folders for path in folder.glob("*.xml")):
        for case in ElementTree.parse(path).iter("testcase"):
            tags = {child.tag for child in case}
            failed = bool(tags & {"failure", "error"})
            outcomes["failed" if failed else "skipped" if "skipped" in tags else "passed"] += 1
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(DEFAULT)}, plain or package"
    )
    parser.add_argument("--count", nargs="+", type=Path, metavar="BUILD")
    args = parser.parse_args()
    broken = []
    if not args.count:
        shutil.rmtree(RESULTS, ignore_errors=True)
        RESULTS.mkdir(parents=True)
        for suite in args.suites or DEFAULT:
            print(f"== {suite} tests", flush=True)
            if not (run_units() if suite == "unit" else run_pytest(suite)):
                broken.append(suite)
    outcomes = count(build / "results" for build in args.count or [BUILD])
    if broken:
        print(f"These suites did not pass: {', '.join(broken)}")
    print(", ".join(f"{outcomes[name]} {name}" for name in ("passed", "failed", "skipped")))
    return 1 if broken or outcomes["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
