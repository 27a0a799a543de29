import shutil

import harness
import pytest


@pytest.fixture(autouse=True)
def work(monkeypatch):
    """Each test starts in an empty folder of its own, in which the programs can write."""
    folder = harness.new_folder("work")
    monkeypatch.chdir(folder)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def pytest_sessionfinish():
    shutil.rmtree(harness.scratch(), ignore_errors=True)
