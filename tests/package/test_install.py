"""Each way to install, used from outside the checkout. Nothing goes onto this machine itself."""

import re
import shutil
import sys
from pathlib import Path

import harness
import library
import pytest
import samples
from library import output_of

pytestmark = pytest.mark.skipif(harness.SANITIZED, reason="these make builds of their own")

IMPORT = "import tracecmd as t; print(t.__file__, next(iter(t.Trace())).text)"
FIRST = "bash:7 [120] S ==> swapper:0 [120]"


@pytest.fixture(scope="module")
def checkout():
    """A repository with the files of the working tree, and nothing that was built."""
    folder = harness.new_folder("checkout")
    listing = output_of("git", "-C", harness.ROOT, "ls-files", "-co", "--exclude-standard", "-z")
    for name in filter(lambda name: (harness.ROOT / name).is_file(), listing.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(harness.ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ["init", "-q"], ["add", "-A"], ["commit", "-qm", "Test"]:
        output_of(*git, *command)
    return folder


def check_c_program(libdir, sysroot, *flags):
    """Builds the manual's first example through pkg-config, and runs it."""
    (code,) = library.examples(harness.ROOT / "Documentation/libtracecmd.3.adoc", "c")
    Path("example.c").write_text(code)
    # The file as it would be under that prefix. --define-variable would move its dependencies too.
    text = (libdir / "pkgconfig/libtracecmd.pc").read_text()
    Path("libtracecmd.pc").write_text(re.sub("^prefix=.*", f"prefix={sysroot}", text, flags=re.M))
    env = {"PATH": "/usr/bin", "PKG_CONFIG_PATH": str(Path.cwd())}
    query = ["pkg-config", *flags, "libtracecmd"]
    assert output_of(*query, "--modversion", env=env) == "1.5.5\n"
    words = output_of(*query, "--cflags", "--libs", env=env).split()
    assert f"-I{sysroot}/include/trace-cmd" in words
    if "--static" in flags:
        words[words.index("-ltracecmd")] = "-l:libtracecmd.a"
    program = library.compile_program(Path("example.c").resolve(), *words)
    env = {"LD_LIBRARY_PATH": str(libdir)}
    assert (str(libdir) in harness.run("ldd", program, env=env).stdout) != ("--static" in flags)
    assert FIRST in harness.run(program, env=env).stdout


def test_the_debian_package(checkout):
    package = output_of(checkout / "packaging/make-deb", harness.new_folder("deb")).split()[-1]
    control = output_of("dpkg-deb", "--field", package)
    assert "libtracefs1" in control and "Provides: libtracecmd1 " in control
    root = harness.new_folder("root")
    output_of("dpkg-deb", "--extract", package, root)
    (libdir,) = {path.parent for path in root.glob("usr/lib/*/libtracecmd.*")}
    for path in [
        libdir / "trace-cmd/plugins/plugin_blk.so",
        "usr/share/bash-completion/completions/trace-cmd",
        "usr/share/man/man1/trace-cmd-report.1.gz",
        "usr/share/man/man3/tracecmd_read_at.3.gz",
        "usr/share/man/man3/tracecmd.3py.gz",
        "usr/share/man/man5/trace-cmd.dat.5.gz",
        "usr/share/trace-cmd/bpf/fail-open.bpf.c",
        "usr/lib/python3/dist-packages/tracecmd/py.typed",
    ]:
        assert (root / path).exists()
    assert list(root.glob("lib/systemd/system/*.service"))

    samples.varied().write()
    assert FIRST in harness.run(root / "usr/bin/trace-cmd", "report").stdout
    check_c_program(libdir, root / "usr")
    check_c_program(libdir, root / "usr", "--static")
    site = root / "usr/lib/python3/dist-packages"
    said = harness.run(sys.executable, "-c", IMPORT, env={"PYTHONPATH": str(site)}).stdout
    assert said == f"{site}/tracecmd/__init__.py {FIRST}\n"


def test_pip_from_a_git_url_without_an_index(checkout):
    venv = harness.new_folder("venv")
    output_of(sys.executable, "-m", "venv", venv)
    output_of(venv / "bin/pip", "install", "--no-index", "--no-cache-dir", f"git+file://{checkout}")
    samples.varied().write()
    said = harness.run(venv / "bin/python", "-c", IMPORT).stdout
    assert said.startswith(str(venv)) and said.endswith(f" {FIRST}\n")
    output_of(venv / "bin/pip", "uninstall", "--yes", "tracecmd")
    assert not list(venv.glob("lib/*/site-packages/tracecmd*"))


def test_the_static_binary_is_built_without_the_optional_parts(checkout):
    folder = harness.new_folder("static")
    program = Path(output_of(checkout / "packaging/make-static", folder).split()[-1])
    assert "INTERP" not in output_of("readelf", "--segments", program)
    assert program.stat().st_size < 4 << 20
    samples.varied().write()
    report = harness.run(program, "report")
    assert (report.stdout, report.stderr) == (harness.ours("report").stdout, "")
    assert "SQLite" in harness.run(program, "query", "select 1", status=1).stderr

    # The libraries must link too, with all of those left out.
    options = [f"-D{name}=disabled" for name in "audit bpf lzma sqlite python tests doc".split()]
    output_of(
        "meson",
        "setup",
        folder / "bare",
        checkout,
        "-Doptimization=0",
        "-Ddebug=false",
        "-Dwerror=true",
        f"--prefix={folder}/prefix",
        "--libdir=lib",
        *options,
    )
    output_of("meson", "install", "-C", folder / "bare")
    check_c_program(folder / "prefix/lib", folder / "prefix")
