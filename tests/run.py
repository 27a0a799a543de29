"""Runs suites of tests against the build that TRACE_CMD_BUILD names, and counts them.

Each leaves JUnit files in BUILD/results. With --count, it only adds up the results in some builds,
and there a skip is a failure unless skips.txt lists it.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

sys.path.append(str(Path(__file__).resolve().parent / "lib"))

import sanitizers  # noqa: E402
from guest import BUILD, TESTS  # noqa: E402

RESULTS = BUILD / "results"
DEFAULT = ["unit", "command", "kernel"]
# The command tests of the suite `threads`. Criterion cannot start under ThreadSanitizer.
THREADED = ["listen", "parts", "restore", "threads"]
# The kernel tests of the suite `arm64`, as far as they are for Linux 6.12, and those left out:
# for their time, or because they need an x86-64 guest or this machine's makedumpfile.
ARM64 = ["arm64", "probes", "processes", "record", "safety", "sample", "vmcore"]
NOT_ON_ARM64 = [
    "test_a_killed_recording_restores_to_an_unbroken_prefix",
    "damaged_core",
    "kdump_kernel",
    "filtered_out",
]


def run_units() -> bool:
    programs = [path for path in sorted(BUILD.glob("tests/unit-*")) if path.is_file()]
    sanitizers.watch(RESULTS)
    statuses = [subprocess.call([path, f"--xml={RESULTS / path.name}.xml"]) for path in programs]
    reports = sanitizers.take_reports(RESULTS)
    print(reports, end="", flush=True)
    return bool(statuses) and not any(statuses) and not reports


def run_pytest(suite: str, *selection: str | Path) -> bool:
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={RESULTS / suite}.xml"]
    # Guests run one at a time, with nothing heavy beside them.
    if suite not in ("kernel", "package", "fleet", "arm64"):
        command += ["--numprocesses", str(len(os.sched_getaffinity(0))), "--dist", "load"]
    return subprocess.call([*command, *selection]) == 0


def run_suite(suite: str) -> bool:
    if suite == "unit":
        return run_units()
    if suite == "plain":
        return run_pytest(suite, "-m", "plain", TESTS / "command")
    if suite == "threads":
        return run_pytest(suite, *(TESTS / f"command/test_{name}.py" for name in THREADED))
    if suite == "arm64":
        files = [TESTS / f"kernel/test_{name}.py" for name in ARM64]
        return run_pytest(suite, "--arm64", "-k", f"not ({' or '.join(NOT_ON_ARM64)})", *files)
    return run_pytest(suite, TESTS / suite)


def may_skip(name: str, reason: str) -> bool:
    lines = (TESTS / "skips.txt").read_text().splitlines()
    rules = (line.split(" | ") for line in lines if line and not line.startswith("#"))
    return any(
        fnmatchcase(name, names) and fnmatchcase(reason, why) and not any(map(shutil.which, unless))
        for names, why, *unless in rules
    )


def outcome(case: ElementTree.Element, strict: bool) -> str:
    if {child.tag for child in case} & {"failure", "error"}:
        return "failed"
    skip = case.find("skipped")
    if skip is None:
        return "passed"
    name, reason = f"{case.get('classname')}.{case.get('name')}", skip.get("message", "")
    if strict and not may_skip(name, reason):
        print(f"tests/skips.txt does not allow this skip: {name} | {reason}")
        return "failed"
    return "skipped"


def count(builds: Iterable[Path], strict: bool) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for build in builds:
        files = [ElementTree.parse(path) for path in build.glob("results/*.xml")]
        for suite in (suite for file in files for suite in file.iter("testsuite")):
            for case in suite.iter("testcase"):
                case.attrib.setdefault("classname", suite.get("name", ""))  # Criterion has none.
                outcomes[outcome(case, strict)] += 1
        if not files:
            print(f"No test has run in {build}")
            outcomes["failed"] += 1
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"{', '.join(DEFAULT)}, plain, threads, package, fleet, arm64",
    )
    parser.add_argument("--count", nargs="+", type=Path, metavar="BUILD")
    args = parser.parse_args()
    broken = []
    if not args.count:
        shutil.rmtree(RESULTS, ignore_errors=True)
        RESULTS.mkdir(parents=True)
        for suite in args.suites or DEFAULT:
            print(f"== {suite} tests", flush=True)
            if not run_suite(suite):
                broken.append(suite)
    outcomes = count(args.count or [BUILD], strict=bool(args.count))
    if broken:
        print(f"These suites did not pass: {', '.join(broken)}")
    print(", ".join(f"{outcomes[name]} {name}" for name in ("passed", "failed", "skipped")))
    return 1 if broken or outcomes["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
