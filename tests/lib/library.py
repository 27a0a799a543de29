"""What the tests of libtracecmd and the Python package share."""

import functools
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import harness
import pytest

HEADERS = harness.ROOT / "lib/trace-cmd/include"
BUILT = harness.BUILD / "lib/trace-cmd/api"
SHARED = BUILT / "libtracecmd.so.1"
PROGRAMS = harness.ROOT / "tests/api"
DEBIAN_HEADER = Path("/usr/include/trace-cmd/trace-cmd.h")


def output_of(*argv, **options):
    """Runs a build tool, as the user who runs the tests."""
    result = subprocess.run([str(word) for word in argv], capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{argv}:\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout


@functools.cache
def pkg_config(*args):
    return output_of("pkg-config", *args).split()


def exported(library):
    """The symbols of a shared library, each with its version."""
    lines = output_of("nm", "--dynamic", "--defined-only", library).splitlines()
    return sorted(line.split()[2] for line in lines if line.split()[1] != "A")


@functools.cache
def sanitizer():
    """What a program without the sanitizers needs, to load a library that has them."""
    found = re.findall(r"=> (\S*libasan\S*)", output_of("ldd", SHARED))
    return {"LD_PRELOAD": found[0]} if found else {}


@functools.cache
def environment():
    """Makes a program load our library in place of the system's."""
    folder = harness.new_folder("library")
    shutil.copy(SHARED, folder)
    return {"LD_LIBRARY_PATH": str(folder), **sanitizer()}


def compile_program(source, *flags):
    program = harness.new_folder("program") / source.stem
    compiler = os.environ.get("CC", "cc").split()
    output_of(*compiler, "-Wall", "-Wextra", "-Werror", "-o", program, source, *flags)
    return program


def built_for_ours(source, *flags):
    return compile_program(
        source, f"-I{HEADERS}", SHARED, *pkg_config("--cflags", "--libs", "libtracefs"), *flags
    )


def has_debian():
    return DEBIAN_HEADER.exists() and "TRACECMD_BEGIN_DECLS" not in DEBIAN_HEADER.read_text()


@functools.cache
def built_for_debian(name, *packages):
    """tests/api/NAME.c, built against Debian's header and library."""
    if not has_debian():
        pytest.skip("Debian's libtracecmd-dev is not installed")
    flags = pkg_config("--cflags", "--libs", "libtracecmd", *packages)
    flags = [re.sub("^-I", "-isystem", flag) for flag in flags]
    return compile_program(PROGRAMS / f"{name}.c", "-O2", "-D_GNU_SOURCE", *flags)


@functools.cache
def python_environment():
    """Makes Python import the package as built."""
    package = harness.BUILD / "python/tracecmd"
    if not (package / "_native.abi3.so").exists():
        pytest.skip("the Python module was not built")
    folder = harness.new_folder("python")
    shutil.copytree(package, folder / "tracecmd", ignore=shutil.ignore_patterns("*.p"))
    if not sanitizer():
        return {"PYTHONPATH": str(folder)}
    # The interpreter frees little at its exit, so leaks are looked for by counting instead.
    options = {"ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    return {"PYTHONPATH": str(folder), **sanitizer(), **options}


def python(*args, **options):
    return harness.run(sys.executable, *args, env=python_environment(), **options)


def examples(page, language):
    """The code blocks of a man page."""
    return re.findall(rf"^\[source,{language}\]\n----\n(.*?)^----$", page.read_text(), re.M | re.S)


def excuse(ours, theirs):
    """Their libtraceevent fails on some print formats, which ours is given in a simpler form."""
    known = re.search(r"\[FAILED TO PARSE\]|hrtimer_\w+: ", theirs)
    assert known and theirs.startswith("text "), (ours, theirs)
    assert ours.split(": ")[0] == theirs.split(": ")[0]
    return "hrtimer" if known[0].startswith("hrtimer") else "unparsed"


# The lines that differ for each excuse, by the first file's name. Other files have none.
EXCUSED = {
    "azure-5.0-all-events": {"hrtimer": 3},
    "trappy-arm32-thermal-dynarray": {"unparsed": 218},
}


def compare_libraries(*paths):
    """Runs drop-in.c with each library, checks that they agree, and returns the lines."""
    program = built_for_debian("drop-in")
    ours = harness.run(program, *paths, env=environment())
    assert ours.stderr == ""
    theirs = harness.run(program, *paths, status=None, env=harness.steady_oracle())
    if theirs.returncode and theirs.stdout == "no such file: 0\n":
        pytest.skip("Debian's library cannot open it")
    assert theirs.returncode == 0
    pairs = zip(ours.stdout.splitlines(), theirs.stdout.splitlines(), strict=True)
    excused = Counter(excuse(*pair) for pair in pairs if pair[0] != pair[1])
    assert excused == EXCUSED.get(Path(paths[0]).stem, {}), excused
    return theirs.stdout.splitlines()
