"""Makes a sanitizer's report fail a test, whatever the test expects of the program.

Left alone, a sanitizer exits with 1, as trace-cmd does for bad input. And nobody reads the exit
status of a server's child, nor that of a Criterion test that has passed and then finds a leak.
"""

import os
from pathlib import Path

EXIT_STATUS = 86
OPTIONS = {
    "ASAN_OPTIONS": "",
    "TSAN_OPTIONS": "atexit_sleep_ms=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


def watch(folder: Path) -> None:
    """Programs that start from now on leave their reports in `folder`."""
    for name, options in OPTIONS.items():
        settings = [options, os.environ.get(name), f"exitcode={EXIT_STATUS}"]
        os.environ[name] = ":".join(filter(None, [*settings, f"log_path={folder}/report"]))


def take_reports(folder: Path) -> str:
    """The reports since the last call. A mere warning is none."""
    reports = ""
    for path in sorted(folder.glob("report.*")):
        text = path.read_text(errors="replace")
        path.unlink()
        if any(sign in text for sign in ("SUMMARY: ", "ERROR: ", "FATAL: ", "runtime error: ")):
            reports += text
    return reports
