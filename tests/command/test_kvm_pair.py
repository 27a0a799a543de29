"""A host and its guest, as tests/kernel/test_kvm.py recorded them under the name "sleeping".

While "markers" sleeps for 10 ms in the guest, "hog" keeps the host's only CPU for 500 ms."""

import kvm_pair
import pytest
from harness import FIXTURES, ours
from scenes import ask, columns

HOST, GUEST = FIXTURES / "kvm/trace.dat", FIXTURES / "kvm/trace-vm.dat"


def test_guest_events_lie_between_entry_and_exit():
    pair = kvm_pair.Pair(HOST, GUEST)
    assert len(pair.margins()) > 500 and min(pair.margins()) > 0
    assert pair.threads == kvm_pair.listed_threads(HOST) == {0: 191, 1: 192}


@pytest.mark.parametrize("files", [(HOST, GUEST), (GUEST, HOST)])
def test_why_blames_the_hog_of_the_host(files):
    causes = ask("why", "--comm", "markers", *files)["causes"]
    assert columns(causes, "comm state host_comm")[0] == ("markers", "blocked", "hog")
    assert 490e6 < causes[0]["duration_ns"] < 510e6
    assert ours("why", "--comm", "markers", *files).stderr == ""


def test_a_task_that_neither_has_is_an_error():
    assert "no wait of such a task" in ours("why", "--comm", "x", HOST, GUEST, status=1).stderr
    assert "no wait of such a task" in ours("why", "--comm", "markers", HOST, status=1).stderr


def test_steal_names_a_task_as_it_was_after_exec():
    steal = ask("latency", "sleep", "--comm", "markers", HOST, GUEST)["steal"]
    assert columns(steal, "vcpu comm pid")[0] == (1, "hog", 297)
