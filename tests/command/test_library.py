"""libtracecmd as programs meet it: its symbols, its manual, and Debian's library beside it."""

import functools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import library
import pytest
import samples
import traces

PAGES = sorted((harness.ROOT / "Documentation").glob("*.3.adoc"))
SYMBOLS = sorted((library.PROGRAMS / "symbols.txt").read_text().split())
CALLS = {symbol.split("@")[0] for symbol in SYMBOLS}


def declarations(text):
    """From the name of each function in some C to its declaration."""
    found = re.findall(r"^(\w[^;(){}#/]*?\b(tracecmd_\w+)\([^;]*\));", text, re.M)
    return {name: " ".join(whole.split()) for whole, name in found}


@functools.cache
def declared():
    return declarations("".join(header.read_text() for header in library.HEADERS.glob("*.h")))


def test_exports_are_the_released_list():
    assert library.exported(library.SHARED) == SYMBOLS
    assert {name for name in declared() if not name.endswith("_fn")} == CALLS


def test_static_library_keeps_to_its_prefixes():
    lines = library.output_of("nm", "-g", "--defined-only", library.BUILT / "libtracecmd.a")
    names = set(re.findall(r"^\w+ \w (\w+)$", lines, re.M))
    assert CALLS <= names
    assert [name for name in names if not re.match("tc_|tracecmd_|__", name)] == []


def test_debians_calls_are_here_and_its_other_names_are_not():
    program = library.built_for_debian("drop-in")
    public = set(declarations(library.DEBIAN_HEADER.read_text()))
    assert len(public) == 32 and public <= set(SYMBOLS)
    assert public <= set(library.output_of("nm", "--undefined-only", program).split())
    theirs = re.findall(r"=> (\S*libtracecmd\S*)", library.output_of("ldd", program))[0]
    assert CALLS & set(library.exported(theirs)) == public


def test_each_call_has_a_page_that_shows_its_declaration():
    named, shown = [], {}
    for page in PAGES:
        text = page.read_text()
        names = re.findall(r"\btracecmd_\w+", text.split("== NAME")[1].split(" - ")[0])
        synopsis, description = text.split("== SYNOPSIS")[1].split("== DESCRIPTION")
        assert [name for name in names if f"*{name}*()" not in description] == []
        assert set(re.findall(r"\*(tracecmd_\w+)\*\(", description)) <= CALLS
        named += names
        shown.update(declarations(synopsis))
    assert sorted(named) == sorted(CALLS)
    assert shown == declared()


def test_each_constant_and_member_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for header in library.HEADERS.glob("trace-cmd-*.h"):
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        constants = set(re.findall(r"\bTRACECMD_(?!BEGIN|END)\w+", code))
        structs = "".join(re.findall(r"^struct \w+ \{(.*?)^\};", code, re.M | re.S))
        members = re.findall(r"(\w+)(?:;|,(?=[^()]*;)|\)\()", structs)
        wanted = [f"*{name}*" for name in constants] + [f"_{name}_" for name in members]
        assert [word for word in wanted if word not in manual] == []


@pytest.mark.parametrize("standard", ["c99", "c++11"])
def test_the_header_needs_no_dialect(standard):
    source = Path("main.c")
    source.write_text("#include <trace-cmd.h>\nint main(void) { tracecmd_close(0); return 0; }\n")
    flags = [f"-I{library.HEADERS}", *library.pkg_config("--cflags", "libtracefs")]
    language = "c++" if "++" in standard else "c"
    if language == "c++" and not Path("/usr/bin/c++").exists():
        pytest.skip("there is no C++ compiler")
    compile = ["cc", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", f"-std={standard}"]
    library.output_of(
        *compile,
        *flags,
        "-x",
        language,
        source,
        "-x",
        "none",
        library.SHARED,
        "-Wl,--allow-shlib-undefined",
    )


@pytest.fixture(scope="module")
def examples():
    def build(page):
        (code,) = library.examples(page, "c")
        source = harness.new_folder("example") / "example.c"
        source.write_text(code)
        return page.name.split(".")[0], library.built_for_ours(source)

    with ThreadPoolExecutor(2) as pool:
        return dict(pool.map(build, PAGES))


def run_example(examples, name, *args):
    return harness.run(examples[name], *args, env=library.environment()).stdout


@pytest.mark.parametrize(
    "name, expected",
    [
        ("libtracecmd", r"bash-7 +\[000\] +1\.000000: sched_switch: +bash:7 "),
        ("tracecmd_open", r"^4 CPUs$"),
        ("tracecmd_buffer_instances", r"^net starts at 1000000500$"),
        ("tracecmd_read_data", r"\A1000000000: pid 7$"),
        ("tracecmd_iterate_events", r"\Abash:7 \[120\] S ==> make:9 \[120\] on CPU 1$"),
        ("tracecmd_get_first_ts", r"\A\Z"),
        ("tracecmd_error_message", r"\A\Z"),
        ("tracecmd_input_open", r"^4 CPUs, 3\.000 s, 924 events, 12 lost$"),
        ("tracecmd_reader_new", r"^CPUs went idle 200 times$"),
        ("tracecmd_event_field", r"^pid_t next_pid$"),
        ("tracecmd_columns_new", r"^next_comm=swapper\nprev_state_name=S$"),
        ("tracecmd_formatter_new", r"^1 tracing_mark_write: step 399 $"),
        ("tracecmd_query_new", r"^CPU 3: \d+$"),
    ],
)
def test_example_reads_a_trace(examples, name, expected):
    samples.varied().write()
    assert re.search(expected, run_example(examples, name), re.M)


def test_example_maps_a_guest(examples):
    said = run_example(examples, "tracecmd_map_vcpus", *samples.host_and_guest())
    assert said == "CPU 0 is thread 501\nCPU 1 is thread 502\n"


def test_example_copies_a_part(examples):
    samples.varied().write()
    run_example(examples, "tracecmd_input_copy")
    lines = harness.debian("report", "first-50ms.dat").stdout.splitlines()[1:]
    assert len(lines) == 50 and all("==> make:9" in line for line in lines)


def test_example_imports_and_exports(examples):
    Path("trace.txt").write_text("bash-7 [001] ..... 1.000001: tracing_mark_write: hello\n")
    assert run_example(examples, "tracecmd_import") == "1 events\n"
    assert Path("trace.json").read_text() == harness.ours("export", "--format=json").stdout


def test_example_writes_what_debian_reads(examples):
    run_example(examples, "tracecmd_writer_new")
    lines = harness.debian("report", "-t", "game.dat").stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [
        ["render-42", "[000]", f"{i * 16666667 / 1e9:.9f}:", "frame:", f"number={i}"]
        for i in range(1, 61)
    ]


@pytest.mark.parametrize("order, long_size", [("little", 8), ("big", 4)])
@pytest.mark.parametrize("stored", ["v6", "v7-none", "v7-zstd"])
def test_debian_reads_all_that_the_writer_takes(stored, order, long_size):
    version, compression = traces.FORMATS[stored].values()
    harness.run(harness.tool("write-sample"), "made.dat", version, compression, order, long_size)
    report = harness.debian("report", "-t", "made.dat").stdout
    assert [" ".join(line.split()) for line in report.splitlines()] == [
        "cpus=3",
        "two words-42 [000] 1.000000001: note: do_work: hello value=-5",
        "side: <...>-43 [001] 2.000000000: note: mod_init: hello value=2",
        "CPU:2 [17 EVENTS DROPPED]",
        "two words-42 [002] 3.000000000: note: do_work: hello value=3",
        "two words-42 [000] 5000.000000000: note: do_work: hello value=4",
    ]
    assert harness.ours("report", "-t", "made.dat").stdout.split() == report.split()


@pytest.mark.parametrize(
    "stored, layout",
    [("v6", dict(long_size=4, big_endian=True)), ("v7-none", {}), ("v7-zstd", {})],
)
def test_drop_in(stored, layout):
    lines = library.compare_libraries(samples.varied(**layout).write(**traces.FORMATS[stored]))
    assert any("schedule();" in line for line in lines)
    assert any("missed 12" in line for line in lines)
    assert "instance net shares the tep: 1" in lines


def test_drop_in_with_a_guest():
    lines = library.compare_libraries(*samples.host_and_guest())
    assert "cpu 1 is pid 502, 502 of the guest: 1" in lines


@pytest.mark.parametrize("name", ["i686-4.13-function", "trappy-arm32-thermal"])
def test_drop_in_on_real_traces(name):
    """tests/package has the whole corpus."""
    assert len(library.compare_libraries(harness.corpus(f"dat/{name}.dat"))) > 1000
