"""The analyses forget tasks that have ended, and no figure shows it."""

import random
from typing import NamedTuple

import harness
import pytest
from harness import ours
from scenes import DEAD, IDLE, Scene, ask, columns

LIVES = 18000  # so many that their durations do not stay in memory
DAEMON = (5, "daemon")


class Life(NamedTuple):
    pid: int
    wait: int
    run: int


@pytest.fixture(scope="module")
def story():
    """Each task waits once and runs once, and most pids come back. The daemon outlives them all."""
    rng, scene, now = random.Random(1), Scene(), 1000
    waits, runs = (rng.sample(range(10, 10**6), LIVES) for _ in range(2))
    lives = [Life(rng.randrange(100, 6000), *times) for times in zip(waits, runs)]
    scene.switch(now, 0, IDLE, DAEMON)
    for life in lives:
        task = (life.pid, f"job{life.pid}")
        scene.wake(now + 1, 0, DAEMON, task, 0, "sched_wakeup_new")
        scene.switch(now := now + 1 + life.wait, 0, DAEMON, task)
        scene.switch(now := now + life.run, 0, task, DAEMON, DEAD)
    return scene.write(harness.new_folder("lives") / "trace.dat"), lives


def test_summary(story):
    path, lives = story
    busiest = sorted(lives, key=lambda life: -life.run)[:4]
    assert columns(ask("summary", "--top", 5, path)["tasks"], "pid cpu_time_ns runs") == [
        (DAEMON[0], sum(life.wait + 1 for life in lives), LIVES),
        *((life.pid, life.run, 1) for life in busiest),
    ]
    assert f"and {LIVES - 4:,} more" in ours("summary", "--top", 5, path).stdout


@pytest.mark.parametrize("env", [{}, {"TMPDIR": "/absent"}], ids=["once", "again"])
@pytest.mark.parametrize("sort", ["max", "total", "p50"])
def test_latency(story, sort, env):
    path, lives = story
    answer = ask("latency", "wakeup", "--top", 5, "--sort", sort, path, env=env)
    slowest = sorted(lives, key=lambda life: -life.wait)[:5]
    assert columns(answer["groups"], "pid count p50_ns max_ns") == [
        (life.pid, 1, life.wait, life.wait) for life in slowest
    ]
    waits = sorted(life.wait for life in lives)
    assert columns([answer["total"]], "count p50_ns max_ns total_ns") == [
        (LIVES, waits[LIVES // 2 - 1], waits[-1], sum(waits))
    ]


def test_latency_counts_the_rows_that_it_does_not_show(story):
    assert f"and {LIVES - 1:,} more" in ours("latency", "wakeup", "--top", 1, story[0]).stdout


def test_a_pid_that_comes_back_is_another_task(story):
    sql = "SELECT count(DISTINCT task) AS tasks FROM runs JOIN wakeups USING (task)"
    assert ours("query", "--format", "csv", sql, story[0]).stdout.split() == ["tasks", str(LIVES)]
