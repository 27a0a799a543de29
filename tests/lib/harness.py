"""What the command and kernel tests share: paths, and a safe way to run either trace-cmd."""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import sanitizers

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("TRACE_CMD_BUILD", "build")).resolve()
OURS = BUILD / "trace-cmd/trace-cmd"
DEBIAN = Path("/usr/bin/trace-cmd")
FIXTURES = ROOT / "tests/fixtures"
SHARED = ROOT.parent / "shared"
SANITIZED = "TRACE_CMD_SANITIZED" in os.environ
SLOW = "TRACE_CMD_SLOW" in os.environ
slow = pytest.mark.skipif(not SLOW, reason="slow; TRACE_CMD_SLOW=1 runs it")
NOBODY = 65534
FAULTS = signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV
CRASHES = {sanitizers.EXIT_STATUS, *(-fault for fault in FAULTS)}


@functools.cache
def scratch():
    """A folder for this test run that every user can enter."""
    folder = Path(tempfile.mkdtemp(prefix="trace-cmd-tests-"))
    folder.chmod(0o755)
    return folder


def new_folder(name):
    """An empty folder in which the programs under test can write."""
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=scratch()))
    folder.chmod(0o777)
    return folder


@functools.cache
def reachable(path):
    """`path`, or a copy of it if it lies in a folder that other users cannot enter."""
    path = Path(path).resolve()
    if all(parent.stat().st_mode & 0o001 for parent in path.parents):
        return path
    copy = new_folder("copy") / path.name
    (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
    return copy


@functools.cache
def program():
    """Our trace-cmd, where any user can run it, with the plugins beside it as in the build."""
    if all(parent.stat().st_mode & 0o001 for parent in OURS.parents):
        return OURS
    stage = new_folder("build")
    for built in [OURS, *BUILD.glob("lib/plugins/*.so")]:
        copy = stage / built.relative_to(BUILD)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built, copy)
    return stage / OURS.relative_to(BUILD)


def unprivileged():
    """Arguments for subprocess that leave root: as root, libtracefs mounts tracefs unasked."""
    return dict(user=NOBODY, group=NOBODY, extra_groups=[]) if os.geteuid() == 0 else {}


def run(*argv, status=0, env=None, **options):
    """Runs a program without root, and checks its exit status; None is any but a crash.

    Output is text unless `encoding=None` is given.
    """
    options.setdefault("encoding", "utf-8")
    if options["encoding"]:
        options.setdefault("errors", "surrogateescape")
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    options.setdefault("timeout", 120)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    env = {**os.environ, "HOME": str(scratch()), "LC_ALL": "C", "TZ": "UTC", **(env or {})}
    result = subprocess.run([str(word) for word in argv], env=env, **unprivileged(), **options)
    failure = f"{argv}: exit {result.returncode}\n{result.stderr}"
    assert status in (None, result.returncode), failure
    assert status is not None or result.returncode not in CRASHES, failure
    return result


def ours(*args, **options):
    return run(program(), *args, **options)


def steady_oracle():
    """The environment in which Debian's code prints the same on every run."""
    return {"LD_PRELOAD": str(tool("zeroed-heap.so"))}


def debian(*args, **options):
    """The oracle. Only its file-reading commands may run outside a guest."""
    if not DEBIAN.exists():
        pytest.skip("Debian's trace-cmd is not installed")
    return run(DEBIAN, *args, env=steady_oracle(), **options)


def tool(name):
    """A program built from tests/tools/NAME.c."""
    return reachable(BUILD / "tests" / name)


def fixture(name):
    return reachable(FIXTURES / name)


def corpus(name):
    """A file of the shared corpus, such as "dat/x.dat". Skips the test if there is none."""
    path = SHARED / "corpus" / name
    if not (SHARED / "corpus").exists():
        pytest.skip("the shared corpus is not beside this checkout")
    assert path.exists(), f"the corpus has no {name}"
    return reachable(path)


def corpus_names(folder):
    """The names for corpus() in one folder, to parametrize a test; one that skips if none."""
    names = sorted(f"{folder}/{path.name}" for path in (SHARED / "corpus" / folder).glob("*"))
    return names or [f"{folder}/absent"]
