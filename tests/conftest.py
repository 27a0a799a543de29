import shutil

import harness
import pytest
import sanitizers


@pytest.fixture(autouse=True)
def work(monkeypatch):
    """Each test starts in an empty folder of its own, in which the programs can write."""
    folder = harness.new_folder("work")
    monkeypatch.chdir(folder)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def sanitizer_reports():
    folder = harness.new_folder("sanitizers")
    sanitizers.watch(folder)
    return folder


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    if reports := sanitizers.take_reports(sanitizer_reports):
        pytest.fail(reports, pytrace=False)


def pytest_collection_modifyitems(config, items):
    def is_plain_only(item):
        return any(mark.kwargs.get("only") for mark in item.iter_markers("plain"))

    if harness.SANITIZED:
        config.hook.pytest_deselected(items=list(filter(is_plain_only, items)))
        items[:] = [item for item in items if not is_plain_only(item)]


def pytest_sessionfinish():
    shutil.rmtree(harness.scratch(), ignore_errors=True)
