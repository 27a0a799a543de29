"""Runs the Python package's tests, and its manual's examples, in interpreters of their own."""

import shutil
import sys
from pathlib import Path

import harness
import library
import samples
import scenes
import traces


def make_traces():
    varied = samples.varied()
    varied.write("varied.dat")
    report = harness.ours("report", "-F", "sched_switch", "-F", "sched_waking", "varied.dat")
    Path("varied.txt").write_text(report.stdout)

    plain = varied.write("cut.dat", **traces.FORMATS["v6"]).read_bytes()
    middle = plain.index(b"step 200 ")
    Path("cut.dat").write_bytes(plain[:middle])
    page = middle // 4096 * 4096
    Path("flipped.dat").write_bytes(plain[: page + 8] + b"\xff\xff\xff\x07" + plain[page + 12 :])

    odd = traces.Trace(big_endian=True).task(7, b"caf\xe9")
    odd.define(
        "t/kinds", "s8 small; u64 big; int numbers[2]; u8 raw[4]; __data_loc char[] s; u32 ts"
    )
    values = dict(small=-3, big=2**64 - 1, numbers=[1, -2], raw=[1, 2, 3, 4], s="a\udcffb", ts=5)
    odd.add(1.0, 0, 7, "kinds", **values).raw(2.0, 0, b"\x77\x77\0\0\0\0\0\7").write("odd.dat")

    pointers = traces.Trace().define("t/pointers", "const char * s; const char * never")
    pointers.add(1, 0, 7, "pointers", s="&known").add(2, 0, 7, "pointers", s=5)
    pointers.write("pointers.dat")

    names = (
        traces.Trace().define("t/named", "char name[16]; int n").task(8, "a name of over 16 bytes")
    )
    for length in range(17):
        names.add(
            1 + length,
            0,
            7 + (length == 9),
            "named",
            name=("é" + "x" * 14).encode()[:length],
            n=length,
        )
    names.write("names.dat")

    busy, hog, server = scenes.Scene(), (20, "hog"), (10, "server")
    for turn in range(40):
        time, cpu = 10**6 * (turn + 1), turn % 2
        busy.switch(time, cpu, server, hog).wake(time + 100, cpu, hog, server, cpu)
        busy.switch(time + 1_500_000, cpu, hog, server)
    busy.write("busy.dat")


def test_the_package():
    make_traces()
    for name in "python/suite.py", "python/arrow.py", "api/streams.py":
        shutil.copy(harness.ROOT / "tests" / name, ".")
    result = library.python(
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--tb=short",
        "suite.py",
        "arrow.py",
        status=None,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout and "skipped" not in result.stdout


def test_the_examples_of_the_manual():
    samples.varied().write()
    examples = library.examples(harness.ROOT / "Documentation/tracecmd.3py.adoc", "python")
    said = library.python("-c", "\n".join(examples)).stdout
    assert "bash -> make" in said and "swapper" in said and "[(0, 134), " in said


def test_pandas_is_not_imported_until_it_is_needed():
    samples.varied().write()
    code = "import sys, tracecmd; tracecmd.Trace().columns('print'); print('numpy' in sys.modules)"
    assert library.python("-c", code).stdout == "False\n"


def test_parquet_says_what_to_install():
    Path("pyarrow.py").write_text("print('a module of the current folder was run')")
    Path("site").mkdir()
    Path("site/pyarrow.py").write_text("raise ImportError('No module named pyarrow')")
    env = dict(library.python_environment(), PATH=str(Path(sys.executable).parent))
    env["PYTHONPATH"] += ":site"
    for path, cause in (env["PATH"], "No module named pyarrow"), ("/nowhere", "cannot run python3"):
        result = harness.ours("export", "-o", "x.parquet", env={**env, "PATH": path}, status=1)
        assert cause in result.stderr and "pip install pyarrow" in result.stderr
        assert result.stdout == "" and not Path("x.parquet").exists()


def test_what_parquet_refuses():
    for words in "", "-o x -F sched_switch", "-o x -I", "-o x -", "-o x --ts2secs 5":
        result = harness.ours("export", "--format", "parquet", *words.split(), status=2)
        assert "parquet " in result.stderr
    assert "--table is for" in harness.ours("export", "--table=runs", "-ox.csv", status=2).stderr
