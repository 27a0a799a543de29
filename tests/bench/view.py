"""How soon `view` draws and how fast it moves, at 128 MiB and at 40 times that; and KernelShark."""

import random
import time
from dataclasses import dataclass
from pathlib import Path

import library
import served
from framework import MIB, Bench

SCREEN_TRACKS, SCREEN_WIDTH = 40, 1600
MOVES = 100


@dataclass(frozen=True)
class Session:
    first_picture: float  # seconds
    indexing: float
    slowest_move: float
    peak_mib: float
    index_mib: float


def screen(server: served.Server) -> str:
    return ",".join(track["id"] for track in server.ask("tracks")["tracks"][:SCREEN_TRACKS])


def draw(server: served.Server, tracks: str, start: int, end: int) -> float:
    path = server.path("tiles", tracks=tracks, width=SCREEN_WIDTH, to=end, **{"from": start})
    began = time.perf_counter()
    response, body = server.request(path)
    assert response.status == 200, body
    return time.perf_counter() - began


def slowest_move(server: served.Server, duration: int) -> float:
    """From a microsecond to the whole, around places that have events. Each is tried thrice."""
    tracks, chance, slowest = screen(server), random.Random(16), 0.0
    places = [item[0] for item in server.tiles(["activity"], 0, duration)["activity"]]
    for move in range(MOVES):
        width = int(1000 * (duration / 1000) ** (move / (MOVES - 1)))
        start = max(0, min(chance.choice(places) - width // 2, duration - width))
        slowest = max(slowest, min(draw(server, tracks, start, start + width) for _ in range(3)))
    return slowest


def session(bench: Bench, path: Path) -> Session:
    cache = bench.scratch / f"cache-{path.stem}"
    began = time.perf_counter()
    with served.view(path, env={"XDG_CACHE_HOME": str(cache)}) as server:
        duration = server.ask("trace")["duration"]
        draw(server, screen(server), 0, duration)
        first_picture = time.perf_counter() - began
        server.indexed()
        indexing = time.perf_counter() - began
        size = sum(file.stat().st_size for file in cache.glob("trace-cmd/*"))
        # The page opens on this.
        server.ask("analysis", name="summary")
        slowest = slowest_move(server, duration)
        return Session(first_picture, indexing, slowest, server.peak_mib(), size / MIB)


def show(bench: Bench, label: str, found: Session, report: float) -> None:
    bench.figure(f"{label}: first picture", 1000 * found.first_picture, "ms")
    bench.figure(f"{label}: index", found.indexing, "s", detail=f"{found.index_mib:.1f} MiB")
    share = 100 * found.slowest_move / report
    detail = f"{1000 * found.slowest_move:.1f} ms against {report:.2f} s"
    bench.figure(f"{label}: slowest pan or zoom", share, "% report", at_most=1, detail=detail)
    bench.figure(f"{label}: memory", found.peak_mib, "MiB", at_most=200)


def run(bench: Bench) -> None:
    path = bench.input("sched")
    report = bench.debian("report", path).seconds
    small = session(bench, path)
    show(bench, "128 MiB", small, report)
    if bench.wants("x40"):
        large = session(bench, bench.input("sched-x40"))
        show(bench, "x40", large, report)
        growth = large.first_picture / small.first_picture
        bench.figure("first picture at x40", growth, "x", at_most=2)
        growth = large.slowest_move / small.slowest_move
        bench.figure("slowest pan or zoom at x40", growth, "x", at_most=2)
    if not bench.wants("kernelshark"):
        return
    if not Path("/usr/include/kernelshark").exists():
        bench.skipped("libkshark-dev is not installed")
        return
    loaded = bench.command(library.built_for_debian("kshark-entries", "libkshark"), "-q", path)
    bench.figure("128 MiB: KernelShark's load", loaded.seconds, "s")
    bench.figure("128 MiB: KernelShark's memory", loaded.peak_mib, "MiB")
