"""What `view` answers over HTTP. test_view_page.py has the page that asks."""

import json
import os
import random
import re
import struct
import time
from pathlib import Path

import harness
import pytest
import samples
import scenes
import served
import traces
from scenes import BLOCKED, IDLE, RUNNABLE

A, B = (10, "alpha"), (20, "</script><b>")
TIME_SHIFT, TABLE = 12, 0x4008
T = 10**18  # past what JavaScript's numbers hold


def small():
    s = scenes.Scene()
    s.define("power/cpu_idle", "u32 state; u32 cpu_id")
    s.define("power/cpu_frequency", "u32 state; u32 cpu_id")
    s.define("test/gauge", "int level; char label[8]")
    for number, name in enumerate(("outer", "inner", "schedule")):
        s.symbol(0x1000 * (number + 1), name)
    s.cpus(2).task(*A).task(*B)
    s.add(T, 0, 0, "cpu_frequency", state=800, cpu_id=1)
    s.add(T + 10, 1, 0, "cpu_idle", state=2, cpu_id=1)
    s.switch(T + 100, 0, IDLE, A).syscall(T + 150, T + 400, 0, A, 0, result=7)
    s.call(T + 200, T + 300, 0, A, "outer").call(T + 220, T + 240, 0, A, "inner", 1)
    s.irq(T + 410, T + 450, 0, A).add(T + 460, 0, A[0], "gauge", level=-5, label="x")
    s.switch(T + 500, 0, A, B, BLOCKED).stack(T + 501, 0, A[0], "schedule", "outer")
    s.add(T + 600, 1, 0, "cpu_idle", state=2**32 - 1, cpu_id=1)
    s.wake(T + 700, 0, B, A, 0).switch(T + 900, 0, B, A, RUNNABLE)
    s.marker(T + 910, 0, A[0], "B|10|frame").marker(T + 950, 0, A[0], "E|10")
    s.switch(T + 1000, 0, A, IDLE).script("").lost(1, 1234)
    return s.add(T + 1100, 1, 0, "cpu_frequency", state=1600, cpu_id=1)


@pytest.fixture(scope="module")
def path():
    return small().write(harness.new_folder("view") / "small.dat")


@pytest.fixture(scope="module")
def server(path):
    with served.view(path) as running:
        running.indexed()
        yield running


def rows(table):
    return [dict(zip((column["name"] for column in table["columns"]), r)) for r in table["rows"]]


def test_the_trace_and_its_tracks(server):
    trace = server.ask("trace")
    assert (trace["start"], trace["duration"], trace["damage"]) == (str(T), 1100, [])
    assert trace["files"] == [{"name": "small.dat", "cpus": 2, "role": ""}]
    owners = {}
    for track in server.ask("tracks")["tracks"]:
        owners.setdefault(track["owner"], []).append(track["kind"])
    assert list(owners.items())[:4] == [
        ("CPU 0", ["run", "irq", "events"]),
        ("CPU 1", ["idle", "frequency", "events", "lost"]),
        ("alpha-10", ["state", "syscall", "function", "marker", "task-events"]),
        ("</script><b>-20", ["state"]),
    ]
    assert owners["test:gauge"] == ["event"]


def test_the_items_of_each_track(server):
    wanted = {
        "0.run.0": [(100, 500, 0, "alpha"), (500, 900, 0, B[1]), (900, 1000, 0, "alpha")],
        "0.irq.0": [(410, 450, 0, "eth0")],
        "0.idle.1": [(10, 600, 0, "state 2")],
        "0.lost.1": [(600, 1100, 0, "1,234 lost")],
        "0.frequency.1": [(0, 0, 800, 800), (1100, 1100, 1600, 1600)],
        "0.function.10": [(200, 300, 0, "outer"), (220, 240, 1, "inner")],
        "0.marker.10": [(910, 950, 0, "frame")],
        "0.state.10": [
            (100, 500, 0, "running"),
            (500, 700, 0, "blocked"),
            (700, 900, 0, "runnable"),
            (900, 1000, 0, "running"),
        ],
    }
    tiles = server.tiles(wanted, 0, 1100)
    assert {name: [item[:4] for item in items] for name, items in tiles.items()} == wanted
    assert server.tiles(["0.frequency.1"], 500, 600)["0.frequency.1"] == [(0, 0, 800, 800, 800)]


def test_without_switches_nothing_is_said_to_run():
    scene = scenes.Scene().syscall(100, 200, 0, A, 0).syscall(900, 1000, 1, B, 0)
    with served.view(scene.write()) as server:
        server.indexed()
        kinds = {track["kind"] for track in server.ask("tracks")["tracks"]}
        assert kinds == {"events", "event", "syscall"}


def test_requests_samples_and_stored_tables():
    table = b"counts\0" + struct.pack("<I", 1) + b"value\0\1" + struct.pack("<Bq", 1, -7)
    scene = scenes.Scene().option(TABLE, table).symbol(0x1000, "spin").symbol(0x2000, "main")
    scene.define(
        "trace_cmd/cpu_sample", "u64 period; u32 kernel_frames; u32 size; u64 caller[8]"
    ).task(*A)
    for sector, start, end in (8, 100, 300), (16, 200, 400), (24, 350, 500):
        request = dict(dev=8 << 20 | 16, sector=sector, nr_sector=8, rwbs="W")
        scene.add(start, 0, A[0], "block_rq_issue", **request)
        scene.add(end, 0, 0, "block_rq_complete", **request)
    scene.add(600, 0, A[0], "cpu_sample", kernel_frames=2, size=2, caller=["@spin", "@main"])
    with served.view(scene.write()) as server:
        assert server.indexed()["stored"] == ["counts"]
        stored = server.ask("sql", q='SELECT * FROM "counts"')["tables"]["result"]
        assert stored["rows"] == [[-7]]
        (disk,) = [track for track in server.ask("tracks")["tracks"] if track["kind"] == "block"]
        assert (disk["owner"], disk["depth"]) == ("8:16", 2)
        assert [item[:4] for item in server.tiles([disk["id"]], 0, 500)[disk["id"]]] == [
            (0, 200, 0, "write"),
            (100, 300, 1, "write"),
            (250, 400, 0, "write"),
        ]
        sample = server.ask("span", track="0.sample.10", time=500)["span"]
        assert (sample["name"], sample["stack"]) == ("spin", ["spin", "main"])


def test_a_field_is_a_counter(server):
    fields = [field for field in server.ask("fields")["fields"] if field["event"] == "gauge"]
    assert [field["field"] for field in fields] == ["level"]
    assert server.tiles([fields[0]["id"]], 0, 1100) == {fields[0]["id"]: [(460, 460, -5, -5, -5)]}


def test_the_details_of_a_span(server):
    def span(track, time, **more):
        return server.ask("span", track=track, time=time, **more)["span"]

    waker = {"time": 700, "comm": B[1], "pid": 20, "cpu": 0, "interrupt": None}
    sleep = span("0.state.10", 600)
    assert (sleep["stack"], sleep["waker"]) == (["schedule", "outer"], waker)
    assert span("0.run.0", 950)["waker"] == waker and span("0.run.0", 600)["waker"] is None
    assert ["result", "7"] in span("0.syscall.10", 200)["fields"]
    assert span("0.function.10", 230, depth=1)["stack"] == ["inner", "outer"]
    assert span("0.irq.0", 400) is None and span("0.irq.0", 400, slack=20)["start"] == 410
    switch = span("0.events.0", 500)
    assert (switch["name"], switch["stack"]) == ("sched_switch", ["schedule", "outer"])


def test_events_have_the_text_of_report(server, path):
    def lines(events):
        return "".join(event["text"] + "\n" for event in events["events"])

    def report(*args):
        return harness.ours("report", *args, path).stdout.partition("\n")[2]

    assert lines(server.ask("events")) == report()
    picked = "sched_switch: next_pid == 10"
    assert lines(server.ask("events", filter=picked, cpu=0)) == report("-F", picked, "--cpu", 0)
    page = server.ask("events", between=(100, 1100), skip=1, limit=2)
    assert ([event["time"] for event in page["events"]], page["more"]) == ([150, 200], True)
    assert "nonsense" in server.ask("events", status=400, filter="sched_switch: nonsense")["error"]


def test_analyses_give_the_figures_of_the_command_line(server, path):
    theirs = scenes.ask("summary", "--from", "+300ns", "--to", "+950ns", path)["tasks"]
    answer = server.ask("analysis", name="summary", between=(300, 950), table="tasks")["tables"]
    assert list(answer) == ["tasks"] and len(theirs) == 2
    assert rows(answer["tasks"]) == [
        pytest.approx({key.removesuffix("_ns"): value for key, value in row.items()}, abs=0.01)
        for row in theirs
    ]
    worst = rows(server.ask("analysis", name="latency", arg="wakeup")["tables"]["worst"])
    assert (worst[0]["start"], worst[0]["duration"]) == (700, 200)
    cases = server.ask("cases", kind="function", least=16, below=32)["tables"]["cases"]
    assert cases["rows"] == [[220, 20, "inner", "alpha", 10, 0]]
    assert "record" in server.ask("analysis", status=400, name="latency", arg="block")["hint"]


def test_sql_has_times_from_the_start(server):
    sql = "SELECT ts, ts AS exact, next_pid FROM sched_switch"
    result = server.ask("sql", q=sql, between=(200, 1100), limit=1)["tables"]["result"]
    assert (result["rows"], result["more"]) == ([[500, str(T + 500), 20]], True)
    assert server.ask("sql", q="SELECT name FROM pragma_table_info('runs')")["tables"]


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH '{}' AS other",
        "VACUUM INTO '{}'",
        "ATTACH '{}' AS other; CREATE TABLE other.t(a); SELECT 1",
        "CREATE TABLE t(a)",
        "PRAGMA temp_store_directory = '.'",
        "SELECT load_extension('{}')",
        "SELECT * FROM latency_worst('wakeup', 'host={}')",
    ],
)
def test_sql_only_reads(server, path, sql):
    other = Path(path).with_name("other")
    error = server.ask("sql", status=400, q=sql.format(other))["error"]
    assert "from here" in error and not other.exists()


def test_only_its_own_page_is_answered(server):
    def status(path=server.root, **more):
        return server.request(path, **more)[0].status

    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", server.address)
    assert status() == status(Host="localhost:9", Origin="http://localhost:9") == 200
    assert status("/") == status("/api/trace") == status(f"/{'0' * 32}/api/trace") == 403
    assert status(Host="example.org") == status(Host="localhost.example.org") == 403
    assert status(Origin="http://localhost:9") == status(Origin="null") == 403
    assert status(method="POST") == 405 and status(server.root[:-1]) == 302
    assert status(server.root + "../small.dat") == status(server.root + "api/none") == 404
    assert "from here" in server.ask("analysis", 400, name="latency", arg="host=x")["error"]


@pytest.mark.parametrize(
    "wrong",
    [{"tracks": "1.run.0"}, {"tracks": "0.field.99999.0"}, {"width": 0}, {"from": "x"}, {"to": -1}],
)
def test_a_bad_question_is_refused(server, wrong):
    assert server.ask("tiles", status=400, **wrong)["error"]


def test_an_abandoned_question_is_cancelled(path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    with served.view("--verbose", path) as server:
        connection = server.connect()
        connection.request("GET", server.path("sql", q=endless))
        threads = Path(f"/proc/{server.process.pid}/stat")
        while int(threads.read_text().split()[13]) < 20:  # ticks of CPU time
            time.sleep(0.01)
        connection.close()
        assert any("sql was abandoned" in line for line in server.process.stderr)


def test_it_opens_a_browser_and_takes_a_port(path):
    Path("browser").write_text('#!/bin/sh\necho "$1" >opening && mv opening opened\n')
    os.chmod("browser", 0o755)
    with served.view(path, browser=True, env={"BROWSER": "./browser"}) as server:
        while not Path("opened").exists():
            time.sleep(0.01)
        assert Path("opened").read_text() == server.address + "\n"
        taken = harness.ours("view", "--no-browser", "--port", server.port, path, status=1)
        assert f"cannot listen on port {server.port}" in taken.stderr


@pytest.fixture(scope="module")
def busy():
    """Bursts far apart, over enough rows for two levels. One task sleeps through all of them."""
    scene, chance, runs = traces.Trace().cpus(2), random.Random(16), []
    scene.define("test/rare", "int value")
    tasks, now = [(100 + i, f"task{i}") for i in range(5)], 10**6
    scene.switch(now, 1, IDLE, A).switch(now + 5, 1, A, IDLE).switch(now + 10, 0, IDLE, tasks[0])
    now += 10
    for i in range(140_000):
        start, now = now, now + (10**9 if i % 45_000 == 44_999 else chance.randrange(20, 200))
        runs.append((start - 10**6, now - 10**6, 0, *tasks[i % 5][::-1], 1, now - start))
        scene.switch(now, 0, tasks[i % 5], tasks[(i + 1) % 5] if i < 139_999 else IDLE)
        if i == 70_000:
            scene.add(now, 1, 0, "rare", value=42)
    scene.switch(now, 1, IDLE, A)
    return scene.write(harness.new_folder("view") / "busy.dat"), runs


def check_any_range(server, runs):
    chance, end = random.Random(1), runs[-1][1]
    for _ in range(25):
        first = chance.randrange(len(runs))
        last = min(first + int(10 ** chance.uniform(0, 5.3)), len(runs) - 1)
        start, stop = runs[first][0] + 1, runs[last][1] - 1
        tiles = server.tiles(["0.run.0", "0.state.10"], start, stop, width=200)
        items, pixel = [i for i in tiles["0.run.0"] if i[0] < end], (stop - start) // 200
        assert [item[:4] for item in tiles["0.state.10"]] == [(5, end, 0, "sleeping")]
        # Every run is in one item, and those at the edges may bring their neighbours.
        held = [run for run in runs if items[0][0] <= run[0] < items[-1][1]]
        assert items[0][0] <= start and items[-1][1] >= stop and len(items) <= 2 * 200 + 2
        assert sum(item[5] for item in items) == len(held)
        assert sum(item[6] for item in items) == sum(run[6] for run in held)
        assert all(item[1] - item[0] < 2 * pixel for item in items if item[5] > 1)
        assert {run for run in runs[first : last + 1] if run[6] >= 2 * pixel} <= set(items)


def test_any_range_at_any_zoom_and_again_from_the_cache(busy):
    path, runs = busy
    cache = harness.new_folder("cache")
    for turn in "built", "cached", "spoilt":
        with served.view(path, env={"XDG_CACHE_HOME": str(cache)}) as server:
            assert turn != "cached" or server.ask("trace")["progress"] == 1
            end = server.indexed()["duration"]
            if turn == "built":
                index = max(cache.glob("*/*.checkpoints"), key=lambda file: file.stat().st_size)
                inode = index.stat().st_ino
            rare = next(t for t in server.ask("tracks")["tracks"] if t["owner"] == "test:rare")
            assert [i[0] for i in server.tiles([rare["id"]], 0, end)[rare["id"]]] == [
                runs[70_000][1]
            ]
            span = server.ask("span", track="0.run.0", time=runs[99_999][0], slack=10**7)["span"]
            assert (span["start"], span["end"]) == runs[99_999][:2]
            if turn == "cached":
                check_any_range(server, runs)
                field = next(
                    f["id"] for f in server.ask("fields")["fields"] if f["event"] == "rare"
                )
                assert server.tiles([field], end - 9, end)[field] == [
                    (*2 * runs[70_000][1:2], 42, 42, 42)
                ]
                assert index.stat().st_ino == inode
                os.truncate(index, index.stat().st_size - 5)


def test_ten_thousand_tasks_on_128_cpus():
    """Their state is so large that several leaves share a checkpoint."""
    scene, tasks = traces.Trace().cpus(128), [(1000 + i, f"t{i}") for i in range(10_000)]
    for i in range(60_000):
        before = tasks[(i - 128) % 10_000] if i >= 128 else IDLE
        scene.switch(1000 + 10 * i, i % 128, before, tasks[i % 10_000])
        if i % 128 == 5:
            scene.marker(1001 + 10 * i, 5, 1, "x").marker(1002 + 10 * i, 5, 1, "y")
    with served.view(scene.write()) as server:
        end = server.indexed()["duration"]
        kinds = [track["kind"] for track in server.ask("tracks")["tracks"]]
        assert (kinds.count("state"), kinds.count("run")) == (10_000, 128)
        states = server.tiles(["0.state.1000"], 0, end)["0.state.1000"]
        assert [item[0] for item in states if item[3] == "running"] == [*range(0, end, 100_000)]
        marks = server.tiles(["0.events.5"], 550_400, 550_500)["0.events.5"]
        assert [item[0] for item in marks] == [550_450, 550_451, 550_452]
        assert harness.SANITIZED or server.peak_mib() < 100


def test_a_host_and_its_guest_share_an_axis():
    host = samples.host_and_guest()[0]
    # Its clock is a second behind: for one CPU, one sample of a time, an offset and a scale.
    shift = struct.pack("<QIIIQqQ", samples.HOST_ID, 0, 1, 1, 0, 10**9, 1)
    guest = traces.Trace().option(samples.TRACE_ID, struct.pack("<Q", samples.GUEST_ID))
    guest = guest.option(TIME_SHIFT, shift).marker(20_000, 0, 1, "boot").write("guest.dat")
    with served.view(host, guest) as server:
        assert [file["role"] for file in server.indexed()["files"]] == ["host", "guest"]
        events = server.ask("events", limit=5000)["events"]
        report = harness.ours("report", "-i", host, "-i", guest).stdout
        assert report.endswith("".join(event["text"] + "\n" for event in events))
        assert [event["time"] for event in events if event["file"] == 1] == [20_000]
        assert server.tiles(["1.events.0"], 0, 10**6)["1.events.0"][0][:2] == (20_000, 20_000)


def test_a_damaged_file_shows_what_is_intact():
    path = samples.varied().write(**traces.FORMATS["v6"])
    os.truncate(path, os.path.getsize(path) - 5000)
    with served.view(path, status=3) as server:
        trace = server.indexed()
        items = server.tiles(["activity"], 0, trace["duration"])["activity"]
        assert trace["damage"] and sum(item[5] for item in items) > 500


def test_a_window_is_written_as_one_page(path):
    harness.ours("view", "-o", "page.html", "--around", "+700ns,500ns", path)
    page = Path("page.html").read_text()
    snapshot = json.loads(re.search(r'type="application/json"[^>]*>([^<]*)</script>', page)[1])
    assert (snapshot["from"], snapshot["to"]) == (450, 950) and B[1] not in page
    assert {t["id"] for t in snapshot["tracks"]} | {"activity"} == set(snapshot["tiles"]["tracks"])
    assert "0.function.10" not in snapshot["tiles"]["tracks"]
    assert snapshot["spans"]["0.run.0"][-1]["waker"]["comm"] == B[1]
    assert {"summary", "why", "latency wakeup"} <= set(snapshot["results"])
    assert [event["time"] for event in snapshot["events"]["events"]][:2] == [450, 460]
    assert "outside" in harness.ours("view", "-o", "x", "--from", "+9s", path, status=1).stderr
    assert "-o" in harness.ours("view", "--around", "+1ns", path, status=2).stderr
    assert "being read" in harness.ours("view", "-o", path, path, status=2).stderr


@pytest.mark.parametrize("name", harness.corpus_names("dat"))
def test_every_corpus_file_opens(name):
    with served.view(harness.corpus(name), status=None) as server:
        end = server.indexed()["duration"]
        tracks = server.ask("tracks")["tracks"]
        ids = [track["id"] for track in tracks[:: len(tracks) // 50 + 1]]
        assert all(server.tiles(ids, -end, 2 * end, width=100).values())
        assert bool(tracks) == bool(server.ask("events", limit=1)["events"])
        for track in [track for track in tracks if track["shape"] != "counter"][:1]:
            item = server.tiles([track["id"]], 0, end)[track["id"]][0]
            assert server.ask("span", track=track["id"], time=item[0], depth=item[2])["span"]
    assert server.process.returncode in (0, 3), server.said
