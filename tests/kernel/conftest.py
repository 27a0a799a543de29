"""Runs the scripts of the selected kernel tests in as few guests as can be."""

import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import arm64
import guest as runner
import harness
import pytest

# The most that the scripts of one boot may take, by their timeouts.
BATCH_SECONDS = 1200


class Guest:
    """What a test's script left behind."""

    def __init__(self, outcome):
        self.folder = outcome.folder
        self.output = outcome.output

    def path(self, name):
        return self.folder / name

    def text(self, name):
        return self.path(name).read_text(errors="surrogateescape")

    def result(self, name):
        """The command that the script ran as `run NAME ...`."""
        status, out, err = (self.text(f"{name}.{part}") for part in ("status", "out", "err"))
        return subprocess.CompletedProcess(name, int(status), out, err)


def pytest_addoption(parser):
    parser.addoption("--arm64", action="store_true", help="run the tests of Linux 6.12 on arm64")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        marker = item.get_closest_marker("guest")
        kernel = marker and marker.kwargs.get("kernel", runner.Job.kernel)
        if config.getoption("arm64", False):
            return kernel in (runner.Job.kernel, arm64.KERNEL)
        return kernel != arm64.KERNEL

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def job_of(item):
    marker = item.get_closest_marker("guest")
    if not marker:
        return None
    options = dict(marker.kwargs)
    if item.config.getoption("arm64", False):
        options["kernel"] = arm64.KERNEL
        options["timeout"] = 2 * options.get("timeout", runner.Job.timeout)
    # A program can be a function that builds it for the guest's platform, and returns its path.
    platform = runner.platform_of(options.get("kernel", runner.Job.kernel))
    for key in "modules", "programs":
        names = options.get(key, ())
        options[key] = tuple(str(name(platform) if callable(name) else name) for name in names)
    return runner.Job(textwrap.dedent(marker.args[0]), **options)


@pytest.fixture(scope="session")
def outcomes():
    return {}


def will_run(item):
    return not any(mark.args[0] for mark in item.iter_markers("skipif"))


def run_batch(first, session, outcomes):
    """Boots a guest for `first`, and for the jobs of other tests that can share it."""
    batch = {}
    items = sorted(filter(will_run, session.items), key=lambda item: job_of(item) != first)
    for item, job in ((item, job_of(item)) for item in items):
        if job and job.machine == first.machine and job not in outcomes:
            if not batch or sum(other.timeout for other in [*batch, job]) <= BATCH_SECONDS:
                batch.setdefault(job, item.name)
    # One job that ends the guest comes last, and any others wait.
    ends = [job for job in batch if job.ends_guest]
    batch = {job: batch[job] for job in [job for job in batch if not job.ends_guest] + ends[:1]}
    folders = [harness.new_folder("guest") for _ in batch]
    for job, outcome in zip(batch, runner.boot(list(batch), folders)):
        outcomes[job] = outcome
        if keep := os.environ.get("TRACE_CMD_KEEP_GUEST"):
            copy = Path(keep) / batch[job]
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(outcome.folder, copy)
            (copy / "OUTPUT").write_text(outcome.output)
            (copy / "SECONDS").write_text(f"{outcome.seconds:.1f}\n")
        if outcome.status is None:
            break  # The jobs after the one that brought the guest down get another boot.


@pytest.fixture
def guest(request, outcomes):
    job = job_of(request.node)
    if job not in outcomes:
        run_batch(job, request.session, outcomes)
    outcome = outcomes[job]
    if outcome.status != 0:
        pytest.fail(f"the script ended with {outcome.status}:\n{outcome.output}", pytrace=False)
    return Guest(outcome)
