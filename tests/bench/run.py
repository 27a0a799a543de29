"""Runs the benchmarks: ours beside Debian's trace-cmd, as ratios taken in one run.

An area is a file in this folder with a function `run(bench: Bench) -> None`. TRACE_CMD_BENCH_INPUTS
names a folder in which inputs are kept between runs; those that it lacks are made there.
"""

import argparse
import importlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "lib"))

import harness  # noqa: E402
from framework import Bench, Skip  # noqa: E402

NOT_AREAS = {"run", "framework", "inputs"}


def main() -> int:
    areas = sorted({path.stem for path in HERE.glob("*.py")} - NOT_AREAS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of: {' '.join(areas)}")
    parser.add_argument("-r", "--repeat", type=int, default=3, help="runs of a quick command")
    parser.add_argument("-k", "--only", default="", help="only the cases that match this regex")
    args = parser.parse_args()
    for unknown in set(args.areas) - set(areas):
        parser.error(f"there is no area '{unknown}'; there are: {' '.join(areas)}")

    with tempfile.TemporaryDirectory(prefix="trace-cmd-bench-") as temporary:
        Path(temporary).chmod(0o777)
        inputs = Path(os.environ.get("TRACE_CMD_BENCH_INPUTS", temporary)).resolve()
        bench = Bench(Path(temporary), inputs, args.repeat, args.only)
        for area in args.areas or areas:
            with bench.area(area):
                try:
                    importlib.import_module(area).run(bench)
                except Skip as reason:
                    bench.skipped(str(reason))
        print(f"\n{bench.summary()}")
    shutil.rmtree(harness.scratch())
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
