"""Runs the Python package's tests, and its manual's examples, in interpreters of their own."""

import shutil
from pathlib import Path

import harness
import library
import samples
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


def test_the_package():
    make_traces()
    shutil.copy(harness.ROOT / "tests/python/suite.py", ".")
    result = library.python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", "suite.py", status=None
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
