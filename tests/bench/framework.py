"""What a benchmark area uses: inputs, measured runs, and figures held against their targets."""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import harness
import inputs

MIB = 1 << 20
# A command is not repeated once it has run this long: by then noise matters little.
ENOUGH_SECONDS = 3.0
# With nowhere to keep an index, every run does the whole work.
UNCACHED = {"XDG_CACHE_HOME": "/dev/null"}

Word = str | int | Path


class Skip(Exception):
    """Ends an area that cannot run here, and says why."""


@dataclass(frozen=True)
class Measure:
    seconds: float  # by the wall clock
    cpu_seconds: float
    peak_mib: float  # resident


class Bench:
    def __init__(self, root: Path, input_folder: Path, repeat: int, only: str) -> None:
        self.scratch = root  # an empty folder for each area, where its commands run
        self.met = self.missed = self.skips = 0
        self._root, self._inputs, self._repeat, self._only = root, input_folder, repeat, only

    @contextlib.contextmanager
    def area(self, name: str) -> Iterator[None]:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory(dir=self._root) as folder:
            self.scratch = Path(folder)
            self.scratch.chmod(0o777)
            yield

    def wants(self, case: str) -> bool:
        """Whether --only selects this case."""
        return re.search(self._only, case) is not None

    def input(self, name: str) -> Path:
        """One of inputs.NAMES, made on first use."""
        return inputs.provide(name, self._inputs)

    def command(
        self,
        *argv: Word,
        output: Path | None = None,
        status: int = 0,
        env: Mapping[str, str] | None = None,
        repeat: int | None = None,
    ) -> Measure:
        """The fastest of a few runs, without root. Standard output is dropped, or in `output`."""
        runs: list[Measure] = []
        while len(runs) < (repeat or self._repeat):
            runs.append(self._measure([str(word) for word in argv], output, status, env or {}))
            if sum(run.seconds for run in runs) > ENOUGH_SECONDS:
                break
        return min(runs, key=lambda run: run.seconds)

    def ours(self, *args: Word, output: Path | None = None, repeat: int | None = None) -> Measure:
        return self.command(harness.program(), *args, output=output, repeat=repeat)

    def again(self, *args: Word, status: int = 0, repeat: int | None = None) -> Measure:
        """Ours, with what an earlier run of the same has left in the cache."""
        cache = {"XDG_CACHE_HOME": str(self.scratch)}
        self.command(harness.program(), *args, status=status, env=cache, repeat=1)
        return self.command(harness.program(), *args, status=status, env=cache, repeat=repeat)

    def debian(self, *args: Word, output: Path | None = None, repeat: int | None = None) -> Measure:
        """Only its file-reading commands may run outside a guest."""
        if not harness.DEBIAN.exists():
            raise Skip("Debian's trace-cmd is not installed")
        return self.command(harness.DEBIAN, *args, output=output, repeat=repeat)

    def compare(
        self, label: str, ours: Measure, theirs: Measure, at_least: float | None = None
    ) -> None:
        """Shows how many times as fast ours is, and its share of their memory."""
        speedup = theirs.seconds / ours.seconds
        detail = (
            f"{ours.seconds:.3f} s against {theirs.seconds:.3f} s; "
            f"memory {ours.peak_mib / theirs.peak_mib:.2f}x, "
            f"{ours.peak_mib:.0f} MiB against {theirs.peak_mib:.0f} MiB"
        )
        self.figure(label, speedup, "x as fast", at_least=at_least, detail=detail)

    def figure(
        self,
        label: str,
        value: float,
        unit: str,
        at_least: float | None = None,
        at_most: float | None = None,
        detail: str = "",
    ) -> None:
        verdict = ""
        if at_least is not None:
            verdict = self._judge(value >= at_least, f">= {at_least:g}")
        elif at_most is not None:
            verdict = self._judge(value <= at_most, f"<= {at_most:g}")
        line = f"  {label:<36} {value:8.2f} {unit:<10} {verdict:<15} {detail}"
        print(line.rstrip(), flush=True)

    def skipped(self, reason: str) -> None:
        self.skips += 1
        print(f"  skipped: {reason}", flush=True)

    def summary(self) -> str:
        cpus = len(os.sched_getaffinity(0))
        return f"{self.met} targets met, {self.missed} missed, {self.skips} skipped; {cpus} CPUs"

    def _judge(self, met: bool, target: str) -> str:
        self.met += met
        self.missed += not met
        return f"{'met' if met else 'MISSED'} {target}"

    def _measure(
        self, argv: list[str], output: Path | None, status: int, env: Mapping[str, str]
    ) -> Measure:
        with open(output or os.devnull, "wb") as stdout:
            result = subprocess.run(
                [harness.tool("measure"), *argv],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.PIPE,
                cwd=self.scratch,
                env={**os.environ, "HOME": str(self.scratch), "LC_ALL": "C", **UNCACHED, **env},
                **harness.unprivileged(),
            )
        said = result.stderr.decode(errors="replace")
        if result.returncode != status:
            raise RuntimeError(f"{' '.join(argv)}: exit {result.returncode}\n{said}")
        seconds, cpu_seconds, peak_kib = map(float, said.split()[-3:])
        return Measure(seconds, cpu_seconds, peak_kib / 1024)
