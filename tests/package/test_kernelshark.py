"""Debian's KernelShark and libkshark, unchanged, on our library. And all the corpus on both."""

import os
import shutil
import struct
from pathlib import Path

import harness
import library
import pytest
import samples
import traces

pytestmark = pytest.mark.skipif(harness.SANITIZED, reason="KernelShark is not clean under them")


@pytest.mark.parametrize("name", harness.corpus_names("dat"))
def test_drop_in_on_the_corpus(name):
    library.compare_libraries(harness.corpus(name))


def test_drop_in_on_a_real_host_and_guest():
    for side, name in ("host", "6.5-kvm-pair-host"), ("guest", "5.15-kvm-pair-guest"):
        harness.ours("convert", "-i", harness.corpus(f"dat/v7zlib-{name}.dat"), "-o", side)
    assert "map gave 1" in library.compare_libraries("host", "guest")


def entries(path, env=None):
    if not Path("/usr/include/kernelshark").exists():
        pytest.skip("libkshark-dev is not installed")
    program = library.built_for_debian("kshark-entries", "libkshark")
    return harness.run(program, path, env=env or harness.steady_oracle()).stdout.splitlines()


@pytest.mark.parametrize("stored", ["v6", "v7-zstd"])
def test_libkshark_loads_the_same_entries(stored):
    path = samples.varied().write(**traces.FORMATS[stored])
    theirs = entries(path)
    assert len(theirs) >= 924 and entries(path, library.environment()) == theirs


@pytest.mark.parametrize("name", ["rpi-arm32-3x-sched", "v7zstd-6.6-arm64-idle-ipi"])
def test_libkshark_loads_the_same_real_entries(name):
    path = harness.corpus(f"dat/{name}.dat")
    assert entries(path, library.environment()) == entries(path)


def test_libkshark_gains_zlib():
    theirs = entries(samples.varied().write("zstd.dat"))
    path = samples.varied().write("zlib.dat", compression="zlib")
    assert entries(path, library.environment()) == theirs


# It takes pictures until the window has stopped changing. Xvfb listens on no TCP port.
PHOTOGRAPHER = """
kernelshark "$1" >kernelshark.log 2>&1 &
pid=$!
for _ in $(seq 60); do
    sleep 1
    cmp -s Xvfb_screen0 screen.xwd && grep -q 'Data Stream\\|Loading' kernelshark.log && break
    cp Xvfb_screen0 screen.xwd
done
grep libtracecmd /proc/$pid/maps
kill $pid
"""


def photograph(path, env=None):
    """KernelShark's screen as an X window dump, and the library that it had loaded."""
    folder = harness.new_folder("screen")
    server = f"-screen 0 1280x800x24 -nolisten tcp -fbdir {folder}"
    env = {**(env or {}), "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    command = ["xvfb-run", "-a", "-s", server, "sh", "-c", PHOTOGRAPHER, "sh", path]
    loaded = harness.run(*command, env=env, cwd=folder).stdout
    return (folder / "screen.xwd").read_bytes(), loaded


def pixels(dump):
    return struct.unpack(f"<{1280 * 800}I", dump[-1280 * 800 * 4 :])


@pytest.mark.skipif(not shutil.which("kernelshark"), reason="KernelShark is not installed")
def test_kernelshark_shows_every_format_as_with_debians_library():
    path = samples.varied().write(**traces.FORMATS["v6"])
    theirs = pixels(photograph(path)[0])
    assert len(set(theirs)) > 100
    for stored in "v6", "v7-zstd", "v7-zlib":
        samples.varied().write(**traces.FORMATS[stored])
        dump, loaded = photograph(path, library.environment())
        if keep := os.environ.get("TRACE_CMD_KEEP_SCREENS"):
            (Path(keep) / f"kernelshark-{stored}.xwd").write_bytes(dump)
        assert library.environment()["LD_LIBRARY_PATH"] in loaded
        assert sum(a != b for a, b in zip(pixels(dump), theirs)) < 500, stored
