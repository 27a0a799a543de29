"""The page of `view`, doing a user's jobs in a real browser."""

import json
import shlex
from pathlib import Path
from urllib.parse import quote

import browser
import pytest
import served
from harness import corpus, fixture, ours
from scenes import IDLE, Scene, ask

RECORDED = "cases/priority-inversion.dat"
SCHED = "dat/v7zstd-6.10-sched.dat"
MS = 1_000_000
EVIL = (7, "<img src=x>")
WAKER = (8, "waker")


class Viewer:
    """What a user sees and does. Each action waits until the page has its answers."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.wait("!document.querySelector('[aria-busy=true]')")

    def open(self, address):
        self.page.open(address)
        self.settle()

    def texts(self, selector):
        return self.page.value(f"{self.all(selector)}.map((node) => node.textContent)")

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def all(self, selector):
        return f"[...document.querySelectorAll({json.dumps(selector)})]"

    def find(self, selector, start=""):
        return f"{self.all(selector)}.find((n) => n.textContent.startsWith({json.dumps(start)}))"

    def rows(self, within="#answer"):
        cells = "[...row.cells].map((cell) => cell.textContent)"
        return self.page.value(f"{self.all(f'{within} tbody tr')}.map((row) => {cells})")

    def click(self, selector, start=""):
        if selector != ".row":
            self.page.value(f"{self.find(selector, start)}.scrollIntoView({{block: 'nearest'}})")
        self.page.click(self.find(selector, start))
        self.settle()

    def press(self, *keys, modifiers=0):
        for key in keys:
            self.page.press(key, modifiers)
            self.settle()

    def enter(self, selector, text, modifiers=0):
        self.click(selector)
        self.page.value("document.activeElement.select()")
        self.page.type(text)
        self.press("Enter", modifiers=modifiers)

    def place(self, label, share):
        """A point on the row with this label, at a share of the screen's width."""
        row, canvas = self.page.box(self.find(".row", label)), self.page.box("canvas")
        return canvas["x"] + share * canvas["width"], row["y"] + row["height"] / 2

    def click_track(self, label, share):
        self.page.drag(*[self.place(label, share)] * 2)
        self.settle()

    def colour(self, label, share):
        (x, y), canvas = self.place(label, share), self.page.box("canvas")
        pixel = f"{int(x - canvas['x'])}, {int(y - canvas['y'])}, 1, 1"
        return self.page.value(f"[...canvas.getContext('2d').getImageData({pixel}).data]")[:3]

    def numbers(self, name, unlike=None):
        """A part of the address, once a gesture has put it there."""
        part = f"new URLSearchParams(location.hash.slice(1)).get('{name}')"
        before = json.dumps(unlike and "_".join(map(str, unlike)))
        return list(map(int, self.page.wait(f"{part} !== {before} && {part}").split("_")))

    def command_line(self, trace):
        """The answer of the command that the tab names."""
        return ask(*shlex.split(self.text(".command"))[1:], cwd=trace.parent)


@pytest.fixture(scope="module")
def chromium():
    with browser.start() as page:
        yield page


@pytest.fixture
def viewer(chromium):
    chromium.errors.clear()
    yield Viewer(chromium)
    assert chromium.errors == []


def scene():
    """100 ms, in which EVIL sleeps from 20 to 40, waits until 60, and runs until 80."""
    trace = Scene().task(*EVIL).task(*WAKER)
    trace.switch(1000 * MS, 0, IDLE, EVIL).switch(1020 * MS, 0, EVIL, IDLE)
    trace.stack(1020 * MS, 0, EVIL[0], "schedule", "pipe_read")
    trace.switch(1001 * MS, 1, IDLE, WAKER).wake(1040 * MS, 1, WAKER, EVIL, 0)
    trace.switch(1060 * MS, 0, IDLE, EVIL).switch(1080 * MS, 0, EVIL, IDLE)
    trace.switch(1085 * MS, 1, WAKER, IDLE).lose(1100 * MS, 1, 12)
    return trace.switch(1100 * MS, 1, IDLE, WAKER).write()


def shown_as(ns):
    value, unit = next(
        (ns / 1000**i, u) for i, u in enumerate("ns us ms s".split()) if ns / 1000**i < 999.5
    )
    return f"{value:.{0 if unit == 'ns' or value >= 99.95 else 1 if value >= 9.995 else 2}f} {unit}"


@pytest.mark.parametrize(
    "find, name", [(fixture, RECORDED), (corpus, SCHED)], ids=["ours", "corpus"]
)
def test_the_worst_wakeup_leads_to_its_cause_and_its_link_reloads(viewer, find, name):
    trace = find(name)
    worst, why = ask("latency", "wakeup", trace)["worst"][0], ask("why", "--worst", "wakeup", trace)
    with served.view(trace) as server:
        viewer.open(server.address)
        viewer.click("#answer button", "Show the slowest wakeups")
        viewer.click(".bars button:last-child")
        first = viewer.rows()[0]
        assert first[0] == shown_as(worst["duration_ns"])
        assert f"{worst['comm']}-{worst['pid']}" in first
        viewer.click("#answer td button", "Why?")
        causes = viewer.rows("#answer .columns > :first-child")
        assert [row[0] for row in causes] == [shown_as(c["duration_ns"]) for c in why["causes"]]
        assert why["causes"][0]["blocker"] in causes[0][2] or "idle" in causes[0][2]
        assert viewer.command_line(trace)["causes"] == why["causes"]
        top = viewer.texts(".row.fixed > span")
        assert top[0] == "Critical path" and top[1].endswith(f"-{worst['pid']}")
        before = viewer.text("#answer, #shown, .row")
        viewer.page.load("Page.reload")
        viewer.settle()
        assert viewer.text("#answer, #shown, .row") == before
        viewer.click("#tab-details")
        waker = worst["waker"] if worst["waker_context"] == "task" else "interrupt"
        link = viewer.text("#answer dd button")
        assert (worst["waker_interrupt"] or waker) in link and f"CPU {worst['waker_cpu']}" in link


@pytest.mark.parametrize(
    "find, name", [(fixture, RECORDED), (corpus, SCHED)], ids=["ours", "corpus"]
)
def test_a_selection_has_the_figures_of_the_command_line(viewer, find, name):
    trace = find(name)
    with served.view(trace) as server:
        viewer.open(server.address)
        viewer.page.drag(viewer.place("CPU 0", 0.1), viewer.place("CPU 1", 0.6))
        start, end = viewer.numbers("range")
        viewer.settle()
        assert end - start == pytest.approx(ask("summary", trace)["trace"]["duration_ns"] / 2, 0.01)
        window = "--from", f"+{start}ns", "--to", f"+{end}ns"
        tasks = ask("summary", *window, trace)["tasks"]
        assert tasks == viewer.command_line(trace)["tasks"]
        assert [row[:3] for row in viewer.rows()] == [
            [task["comm"], str(task["pid"]), shown_as(task["cpu_time_ns"])] for task in tasks
        ]
        viewer.click("#tab-latency")
        buckets = ask("latency", "wakeup", *window, trace)["histogram"]
        assert viewer.texts(".bars span:nth-child(2)") == [f"{b['count']:,}" for b in buckets]
        viewer.click("#tab-events")
        viewer.enter("#controls input", "sched_switch")
        report = ours("report", "-F", "sched_switch", *window, trace).stdout.partition("\n")[2]
        while viewer.texts("#answer p button"):
            shown = len(viewer.texts("#answer tr"))
            viewer.click("#answer button", "Show more")
            viewer.page.wait(f"document.querySelectorAll('#answer tr').length > {shown}")
        assert viewer.text("#answer td").split() == report.split()


def test_an_exported_page_needs_no_server(viewer):
    trace = fixture(RECORDED)
    worst = ask("latency", "wakeup", trace)["worst"][0]
    middle = (worst["start_ns"] + worst["end_ns"]) / 2e9
    ours("view", "-o", "page.html", "--around", f"{middle:.6f}", trace)
    viewer.open(Path("page.html"))
    assert f"from {middle - 0.05:.6f}" in viewer.text("header")
    viewer.click("#tab-latency")
    viewer.click("#answer td button", "Why?")
    cause = ask("why", "--worst", "wakeup", trace)["causes"][0]
    assert f"behind {cause['blocker']}" in viewer.rows()[0][2]
    viewer.click_track(f"CPU {cause['cpu']}", 0.5)
    assert cause["blocker"] in viewer.text("#answer dl")
    viewer.click("#tab-events")
    assert "sched_switch" in viewer.text("#answer")
    assert viewer.page.value("performance.getEntriesByType('resource').length") == 0


def test_spans_are_drawn_and_tell_their_waker_and_stack_as_text(viewer):
    with served.view(scene()) as server:
        viewer.open(server.address)
        assert "12" in viewer.text(".finding")
        white, running = viewer.colour("CPU 0", 0.33), viewer.colour("CPU 0", 0.15)
        assert white == [255] * 3 != running == viewer.colour("CPU 0", 0.75)
        red, _, blue = viewer.colour("CPU 1", 0.93)
        assert red > blue, "lost events are hatched"
        viewer.click_track(EVIL[1], 0.3)
        details = viewer.text("#answer")
        assert all(part in details for part in (f"{EVIL[1]}-7", "waker-8 on CPU 1", "pipe_read"))
        viewer.press("y")
        assert "waker-8 running on CPU 1" in viewer.rows()[0][2]
        viewer.click("#tab-flame")
        assert viewer.texts(".flame button") == ["all", EVIL[1], "pipe_read", "schedule"]
        viewer.click("#tab-sql")
        viewer.enter("textarea", "SELECT ts, duration, comm FROM wakeups", browser.CONTROL)
        assert viewer.rows() == [["1.040000", "20000000", EVIL[1], ""]]
        viewer.click("#answer tbody tr")
        assert viewer.numbers("show") == [35 * MS, 65 * MS]
        assert viewer.page.value("document.images.length") == 0


def test_a_question_that_is_left_is_cancelled(viewer):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with served.view(fixture(RECORDED)) as server:
        viewer.page.call("Network.enable")
        viewer.page.open(f"{server.address}#tab=sql&sql={quote(endless)}")
        viewer.page.wait("tracks.ariaBusy === 'false'")
        viewer.page.events.clear()
        viewer.click("#tab-cpu")
        viewer.page.call("Network.disable")
        assert "Network.loadingFailed" in viewer.page.events and viewer.rows()[0][0] == "hog"


def test_moving_by_keyboard_and_mouse_and_going_back(viewer):
    with served.view(scene()) as server:
        viewer.open(f"{server.address}#show={40 * MS}_{60 * MS}&at=nonsense&tab=gone")
        viewer.press("w")
        closer = viewer.numbers("show", [40 * MS, 60 * MS])
        assert 40 * MS < closer[0] < closer[1] < 60 * MS
        viewer.press("d")
        right = viewer.numbers("show", closer)
        assert right[0] > closer[0] and right[1] - right[0] == pytest.approx(closer[1] - closer[0])
        viewer.page.mouse(
            "Wheel", *viewer.place("CPU 0", 0.5), deltaX=0, deltaY=200, modifiers=browser.CONTROL
        )
        wider = viewer.numbers("show", right)
        assert wider[0] < right[0] and wider[1] > right[1]
        viewer.page.value("history.back()")
        assert viewer.numbers("show", wider) == right
        viewer.press("0", "ArrowDown", "ArrowDown", "p", "ArrowRight", "ArrowRight", "m")
        assert viewer.texts(".row.fixed > span") == ["CPU 0"]
        assert viewer.numbers("range") == [60 * MS, 80 * MS]
        viewer.press("c")
        viewer.page.type("switch next_pid")
        viewer.press("Enter")
        assert "next_pid" in viewer.text(".row")
        viewer.press("?")
        assert "Zoom in" in viewer.text("dialog[open]")


def test_ten_thousand_tasks_scroll_and_can_be_searched(viewer):
    trace, tasks = Scene(), [(pid, f"task{pid}") for pid in range(1, 10002)]
    for turn, (task, following) in enumerate(zip(tasks, tasks[1:])):
        trace.switch(1000 * MS + turn * 1000, 0, task, following)
    with served.view(trace.write()) as server:
        viewer.open(server.address)
        viewer.page.value("tracks.scrollTop = 1e9")
        viewer.page.wait(viewer.find(".row", "task10000") + " !== undefined")
        assert len(viewer.texts(".row")) < 50
        viewer.press("/")
        viewer.page.type("task4321")
        viewer.settle()
        assert viewer.texts(".row.owner > span") == ["task4321-4321"]


def test_damage_gets_a_banner(viewer):
    whole = fixture("written/v6.dat").read_bytes()
    Path("cut.dat").write_bytes(whole[:-4096])
    with served.view("cut.dat", status=3) as server:
        viewer.open(server.address)
        assert "damaged" in viewer.text("#banner:not([hidden])") and viewer.texts(".row")


def test_stored_histograms_are_drawn(viewer):
    trace = fixture("written/bpf/v7-zstd.dat")
    with served.view(trace) as server:
        viewer.open(f"{server.address}#tab=stored&stored=bpf_globals")
        stored = ask("query", "SELECT * FROM bpf_globals", trace)
        assert [row[:-1] for row in viewer.rows()] == [list(map(str, r.values())) for r in stored]
        assert viewer.texts("#answer .meter")
