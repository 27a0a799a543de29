"""`flamegraph`: its weights on known traces, and its picture in a real browser."""

import os
from pathlib import Path
from xml.etree import ElementTree

import browser
import pytest
from harness import corpus, ours
from scenes import IDLE, PREEMPTED, Scene

A, B = (10, "alpha"), (20, "beta")
EVIL = (66, "</svg><script>")
SVG = "{http://www.w3.org/2000/svg}"


def folded(scene, *flags):
    return ours("flamegraph", "--folded", scene.write(), *flags).stdout.splitlines()


def graph(task=A):
    scene = Scene().task(*task).task(*B).call(100, 1100, 0, task, "read", end_cpu=1)
    scene.call(200, 500, 0, task, "lock", 1).call(300, 400, 0, task, "spin", 2)
    return scene.call(900, 950, 1, task, "lock", 1).call(600, 850, 0, B, "lock")


def sleeps():
    scene = Scene().switch(100, 0, A, B).stack(101, 0, 10, "schedule", "futex", "syscall")
    scene.switch(600, 0, B, A, PREEMPTED).stack(601, 0, 20, "schedule", "preempt")
    scene.wake(700, 0, A, B, 0).stack(701, 0, 10, "wake", "futex", "syscall")
    scene.switch(800, 0, A, B).stack(801, 0, 10, "schedule", "futex", "syscall")
    return scene.switch(1000, 0, B, A).switch(1500, 0, A, B).stack(1501, 0, 10, "schedule")


def test_calls_by_self_time():
    assert folded(graph()) == [
        "alpha;read 650",
        "alpha;read;lock 250",
        "alpha;read;lock;spin 100",
        "beta;lock 250",
    ]
    assert folded(graph(), "--comm", "beta") == ["beta;lock 250"]


def test_a_call_without_an_end_still_holds_its_callees_and_no_others():
    scene = Scene().task(*A).enter(100, 0, A, "exit", 0).call(200, 230, 0, A, "free", 1)
    assert folded(scene.call(300, 305, 0, A, "later")) == ["alpha;exit;free 30", "alpha;later 5"]
    assert ours("flamegraph", "--folded").stderr.endswith("by missing events: 1\n")


def test_stacks_by_count():
    assert folded(sleeps()) == [
        "alpha;schedule 1",
        "alpha;syscall;futex;schedule 2",
        "alpha;syscall;futex;wake 1",
        "beta;preempt;schedule 1",
    ]
    assert folded(sleeps(), "-e", "sched_wak*") == ["alpha;syscall;futex;wake 1"]
    both = graph().add(2000, 0, 10, "kfree").stack(2000, 0, 10, "kfree")
    assert len(folded(both)) == 4 and folded(both, "--stacks") == ["alpha;kfree 1"]


def test_a_user_stack_goes_under_the_kernels():
    scene = Scene().task(*A).add(100, 0, 10, "kfree").stack(100, 0, 10, "kfree", "syscall")
    scene.add(100, 0, 10, "user_stack", caller=[0x4010, 0x4020])
    assert folded(scene) == ["alpha;0x4020;0x4010;syscall;kfree 1"]


def test_off_cpu_by_time_blocked():
    assert folded(sleeps(), "--off-cpu") == [
        "alpha;syscall;futex;schedule 700",
        "beta;[no stack] 500",
    ]
    assert folded(sleeps(), "--off-cpu", "--to", "+300ns") == ["alpha;syscall;futex;schedule 300"]
    scene = graph().switch(350, 0, A, IDLE).switch(390, 0, IDLE, A)
    assert folded(scene, "--off-cpu") == ["alpha;read;lock;spin 40"]


def test_names_stay_text():
    assert folded(graph((10, "a;b\x1b c")), "--pid", 10)[0] == r"a:b\x1b c;read 650"
    ours("flamegraph", graph(EVIL).write(), "--title", "]]><b>&\udcff")
    root = ElementTree.parse("flamegraph.svg").getroot()
    texts = [text.text for text in root.iter(f"{SVG}text")]
    assert EVIL[1] in texts and r"]]><b>&\xff" in texts
    assert len(list(root.iter(f"{SVG}script"))) == 1
    assert "read (1.00 us, 80.00%; self 650 ns)" in [t.text for t in root.iter(f"{SVG}title")]


def test_failures_leave_the_files_alone():
    path = Scene().switch(100, 0, A, B).switch(200, 0, B, A).write()
    assert "-p function_graph" in ours("flamegraph", status=1).stderr
    assert "record -T -e sched_switch" in ours("flamegraph", "--off-cpu", status=1).stderr
    size = graph().write().stat().st_size
    assert "nothing" in ours("flamegraph", "--pid", 99, status=1).stderr
    assert "the trace itself" in ours("flamegraph", "-o", path, status=2).stderr
    assert "No space left" in ours("flamegraph", "-o", "/dev/full", status=1).stderr
    ours("flamegraph", "--off-cpu", "--stacks", status=2)
    assert os.listdir() == ["trace.dat"] and path.stat().st_size == size


@pytest.fixture(scope="module")
def page():
    with browser.start() as started:
        yield started


def show(page, trace):
    ours("flamegraph", trace)
    page.open(Path("flamegraph.svg"))


def frame(name):
    texts = "[...document.querySelectorAll('#frames text')]"
    return f"{texts}.find((text) => text.textContent === {name!r}).previousSibling"


def text_of(page, name):
    return page.value(f"document.getElementById('{name}').textContent")


def test_zoom_and_search_in_a_browser(page):
    show(page, graph(EVIL).write())
    whole = page.box(frame("all"))["width"]

    def shares(*names):
        return pytest.approx([page.box(frame(name))["width"] / whole for name in names], abs=0.01)

    assert [0.8, 0.2, 0.08] == shares(EVIL[1], "beta", "spin")
    page.click(frame(EVIL[1]))
    assert [1, 0, 0.1] == shares(EVIL[1], "beta", "spin")
    assert text_of(page, "details") == f"{EVIL[1]} (1.00 us, 80.00%)"
    assert page.value("document.querySelectorAll('script').length") == 1
    page.click("document.getElementById('reset')")
    assert [0.2] == shares("beta")
    page.press("/")
    page.call("Input.insertText", text="lock|spin")
    assert text_of(page, "found") == "Found: 48.0%"
    page.call("Input.insertText", text="(")
    assert text_of(page, "found") == "Found: 0.0%"
    page.press("Escape")
    assert text_of(page, "found") == ""


def test_a_real_graph_in_a_browser(page):
    show(page, corpus("dat/v7none-6.8-ppc64le-64k-128cpu-funcgraph.dat"))
    whole = page.box(frame("all"))["width"]
    assert page.box(frame("module_sig_check"))["width"] < whole / 40
    page.click(frame("module_sig_check"))
    assert page.box(frame("module_sig_check"))["width"] == pytest.approx(whole, abs=2)
    assert page.box(frame("mpi_powm"))["width"] > whole / 2


def test_a_frames_own_weight_lies_right_of_its_callees():
    picture = ElementTree.fromstring(ours("flamegraph", graph().write(), "-o", "-").stdout)
    frames = [node for node in picture.iter(f"{SVG}svg") if node.get("data-left")]
    assert [int(node.get("data-left")) for node in frames] == [0, 0, 0, 0, 0, 1000, 1000]
