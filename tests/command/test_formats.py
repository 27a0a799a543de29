"""Print formats through `report` and `check-events`, with the C compiler as the judge."""

import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import traces
from harness import corpus, corpus_names, debian, ours

HAS_PLUGINS = any(Path("/usr/lib").glob("*/traceevent/plugins/plugin_jbd2.so"))
FIELDS = dict(a="int", b="unsigned int", c="s8", d="u16", e="s64", f="u64", g="short")
VALUES = dict(a=-22, b=4000000000, c=-3, d=65535, e=-(2**40), f=2**63 + 5, g=7)
CASTS = ["int", "unsigned", "u8", "s8", "short", "u16", "long long", "u64", "bool"]
NUMBERS = ["0", "1", "7", "3U", "010", "0x80000000", "2147483648", "5LL", "0xffULL", "'a'"]
OPERATORS = "+ - * & | ^ < <= > >= == != && ||".split()


def bodies(*args):
    return re.findall(r"\d: \w+: +(.*)", ours("report", *args).stdout)


def operand(rng, depth):
    choice = rng.randrange(10 if depth else 2)
    if choice < 2:
        return f"REC->{rng.choice(list(FIELDS))}" if choice else rng.choice(NUMBERS)
    inner, other = expression(rng, depth - 1), operand(rng, depth - 1)
    return [
        f"({inner})",
        f"{rng.choice('-~!+')} {other}",
        f"({rng.choice(CASTS)}){other}",
        f"({other} {rng.choice('/%')} (REC->g + {rng.randrange(9)}) * {rng.choice(NUMBERS)})",
        f"({other} {rng.choice(['<<', '>>'])} REC->g + {rng.randrange(20)})",
        f"({inner} ? {other} : {operand(rng, 0)} ? {operand(rng, 0)} : {operand(rng, 0)})",
        f"({other} ?: {inner})",
        f"({{ typeof({other}) x = {operand(rng, 0)}; if ({inner}) x += 3; else x = ~x; x; }})",
    ][choice - 2]


def expression(rng, depth):
    """Without parentheses around it, so that precedence decides."""
    text = operand(rng, depth)
    for _ in range(rng.randrange(3)):
        text += f" {rng.choice(OPERATORS)} {operand(rng, depth)}"
    return text


def compiled(expressions, work):
    """The size and the value of each, as this machine's compiler has them."""
    kinds = [
        f"typedef {u}int{n}_t {s}{n};" for u, s in (("", "s"), ("u", "u")) for n in (8, 16, 64)
    ]
    members = " ".join(f"{kind} {name};" for name, kind in FIELDS.items())
    values = ", ".join(f"{value}{'ULL' if value >= 2**63 else ''}" for value in VALUES.values())
    calls = (f'printf("%d %lld\\n", (int)sizeof(+({e})), (long long)({e}));' for e in expressions)
    (work / "oracle.c").write_text(
        "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n"
        f"{' '.join(kinds)} struct {{ {members} }} rec = {{ {values} }}, *REC = &rec;\n"
        f"int main(void) {{ {' '.join(calls)} }}\n"
    )
    subprocess.run(["cc", "-w", "-fwrapv", "-o", "oracle", "oracle.c"], check=True)
    return subprocess.check_output(["./oracle"], text=True).splitlines()


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler to compare with")
def test_expressions_mean_what_they_do_in_c(work):
    rng = random.Random(3)
    expressions = [expression(rng, 1 + i % 3) for i in range(600)]
    wanted = compiled(expressions, work)
    fields = "; ".join(f"{kind} {name}" for name, kind in FIELDS.items())
    for layout in {}, dict(big_endian=True):
        trace = traces.Trace(**layout)
        for i, text in enumerate(expressions):
            print_fmt = f'"%d %lld", (int)sizeof(+({text})), (long long)({text})'
            trace.define(f"test/e{i}", fields, print_fmt).add(i + 1, 0, 1, f"e{i}", **VALUES)
        assert list(zip(expressions, bodies(trace.write()))) == list(zip(expressions, wanted))


def test_the_arithmetic_that_libtraceevent_gets_wrong():
    arguments = "REC->a - 1 - 1, 100 / REC->a * 2, REC->n < 0 ? 1 : 0, (s64)REC->n"
    trace = traces.Trace().define("test/sums", "int a; int n", f'"%d %d %d %lld", {arguments}')
    assert bodies(trace.add(1, 0, 1, "sums", a=5, n=-22).write()) == ["3 40 1 -22"]


def test_the_conversions_and_helpers_that_libtraceevent_lacks():
    print_fmt = (
        '"%c|%+d|% d|%td|%pe|%pK|%px|%d|%d|%pI4|%llu.%09u|%s", REC->c, REC->a, REC->a, REC->n, '
        "(void *)REC->n, REC->p, REC->p, ({ int x = REC->a; x * x; }), REC->zero ?: 9, &REC->ip, "
        "__print_ns_to_secs(REC->ns), __print_ns_without_secs(REC->ns), "
        '__print_hex_dump("", DUMP_PREFIX_OFFSET, 16, 1, &REC->ip, 4, false)'
    )
    fields = "u8 c; int a; long n; void *p; int zero; u32 ip; u64 ns"
    trace = traces.Trace().define("test/all", fields, print_fmt)
    trace.add(1, 0, 1, "all", c=ord("x"), a=5, n=-22, p=0xABC, ip=0x0100007F, ns=3000000007).write()
    assert ours("report").stdout.endswith(
        " x|+5| 5|-22|-EINVAL|0000000000000abc|0000000000000abc|25|9|127.0.0.1|3.000000007|\n"
        "00000000: 7f 00 00 01\n"
    )
    assert " p=0xabc " in ours("report", "-R").stdout


def test_a_raw_address_is_bytes_even_if_they_read_as_text():
    trace = traces.Trace().define("test/route", "u8 gateway[4]", '"%pI4", REC->gateway')
    path = trace.add(1, 0, 1, "route", gateway=list(b"abcd")).write()
    assert "gateway=ARRAY[61, 62, 63, 64]" in ours("report", "-R", path).stdout


def test_what_cannot_be_known_is_raw():
    trace = traces.Trace().define("test/age", "int when", '"age=%lu", jiffies - REC->when')
    result = ours("report", trace.add(1, 0, 1, "age", when=4).add(2, 0, 1, "age", when=5).write())
    assert re.findall(r"age: +(.*)", result.stdout) == ["when=4", "when=5"]
    assert result.stderr.count("the kernel's value of jiffies") == 1


def test_trace_printk_is_unpacked():
    trace = traces.Trace()
    values = "pack:u8:65,u16:0xffff,u32:7,str:hi,u64:0x100000000"
    trace.add(1, 0, 1, "bprint", ip="@f", fmt="&%c %hd %-5d|%s %llx\n", buf=values)
    trace.add(2, 0, 1, "bputs", ip="@f", str="&100% literal\n").marker(3, 0, 1, "by hand")
    assert bodies(trace.write()) == [
        "f: A -1 7    |hi 100000000",
        "f: 100% literal",
        "tracing_mark_write: by hand",
    ]


@pytest.mark.parametrize("command", [["check-events"], ["report", "--check-events"]])
def test_bad_formats_are_named(command):
    trace = traces.Trace().define("test/good", "int a").marker(1, 0, 1, "x")
    assert ours(*command, trace.write()).stdout == ""

    trace.define("test/call", "int a", '"%s", decode(REC->a)')
    trace.define("test/helped", "int a", '"%u", jiffies_to_msecs(REC->a)')
    trace.define("test/syntax", "int a", '"%d", REC->a +')
    trace.format("test", "name: \x1b[1m\nID: 900\nformat:\n\tfield:int a;\toffset:x;\n")
    result = ours(*command, "-N", trace.write(), status=1)
    assert result.stdout.splitlines() == [
        r"test:\x1b[1m: field 1: expected an offset and a size",
        "test:call: the print format needs the kernel's function decode",
        "test:helped: the print format needs the kernel's function jiffies_to_msecs",
        "test:syntax: print format, column 15: expected a value",
    ]
    assert "4 of 6 event formats" in result.stderr
    assert ("helped" in ours(*command, "trace.dat", status=1).stdout) != HAS_PLUGINS


UNPRINTABLE = {
    "dat/azure-5.0-all-events.dat": 7,
    "dat/lisa-arm64-rtapp-bprint.dat": 9,
    "dat/trappy-arm32-thermal-dynarray.dat": 17,
    "dat/trappy-arm32-thermal.dat": 17,
    "dat/v7none-6.8-ppc64le-64k-128cpu-funcgraph.dat": 39,
    "dat/v7zlib-5.15-kvm-pair-guest.dat": 48,
    "dat/v7zlib-6.8rt-no-events.dat": 59,
}


@pytest.mark.parametrize("name", corpus_names("dat"))
def test_real_formats_fail_only_for_want_of_the_kernel(name):
    result = ours("check-events", "-N", corpus(name), status=None)
    assert result.returncode == int(name in UNPRINTABLE)
    assert len(result.stdout.splitlines()) == UNPRINTABLE.get(name, 0)
    assert all("the print format needs" in line for line in result.stdout.splitlines())


def test_raw_fields_are_debians():
    fields = "int a; long b; unsigned long c; short d; void *e; u8 f[3]; char g[8]; u32 h; u32 i"
    print_fmt = '"0x%04x %ps %d", REC->h, (void *)REC->c, REC->i + 1'
    values = dict(a=-1, b=-2, c="@f", d=3, e=0x10, f=[1, 2, 3], g="text", h=255, i=9)
    for layout in {}, dict(long_size=4):
        trace = traces.Trace(**layout).define("test/raw", fields, print_fmt)
        path = trace.add(1, 0, 1, "raw", **values).write()
        assert ours("report", "-R", path).stdout == debian("report", "-R", path).stdout


@pytest.mark.skipif(not HAS_PLUGINS, reason="libtraceevent's plugins are not installed")
def test_a_plugins_helper_gets_its_arguments():
    trace = traces.Trace().define("xen/go", "u32 op", '"%s", xen_hypercall_name(REC->op)')
    assert bodies(trace.add(1, 0, 1, "go", op=1).write()) == ["(mmu_update)"]


CDB = "scsi_trace_parse_cdb(p, __get_dynamic_array(data), 0)"
ADMIN, IO, FABRICS = (
    f"nvme_trace_parse_{kind}_cmd(p, REC->n, __get_dynamic_array(data))"
    for kind in ("admin", "nvm", "fabrics")
)
DECODED = [
    (CDB, 0, "08 e0 01 02 00 00", "lba=258 txlen=256"),
    (CDB, 0, "28 20 00 00 01 02 00 00 08 00", "lba=258 txlen=8 protect=1"),
    (CDB, 0, "93 08 0000000100000000 00000010 0000", "lba=4294967296 txlen=16 protect=0 unmap=1"),
    (CDB, 0, "42 00 00 00 00 00 00 00 28 00", "regions=2"),
    (CDB, 0, "94 04 0000000000002000 00000000 01 00", "RESET_WRITE_POINTER zone=8192 all=1"),
    (CDB, 0, "9e 1f", "UNKNOWN"),
    (CDB, 0, "12 00 00 00 24 00", "-"),
    (CDB, 0, "28 00 01", "n=0 data=ARRAY[28, 00, 01]"),
    (ADMIN, 6, "01 00 02 01", "cns=1, ctrlid=258"),
    (
        IO,
        2,
        "0001000000000000 0700 0080" + "00" * 8,
        "slba=256, len=7, ctrl=0x8000, dsmgmt=0, reftag=0",
    ),
    (IO, 0x79, "00" * 12 + "04 01", "slba=0, zsa=4:reset zone, all=1"),
    (IO, 0, "ab" * 24, "cdw10=" + " ".join(["ab"] * 24)),
    (FABRICS, 4, "01000000 1c000000", "attrib=1, ofst=0x1c"),
    ("nullb_trace_disk_name(p, __get_str(data))", 0, "73 64 00", "disk=sd, "),
    ("libata_trace_parse_status(p, REC->n)", 0x41, "", "{ DRDY ERR }"),
    ("libata_trace_parse_qc_flags(p, REC->n)", 0x1000B, "", "1000b{ ACTIVE DMAMAP IO FAILED }"),
    ("libata_trace_parse_eh_action(p, REC->n)", 0, "", "0"),
    ("libata_trace_parse_subcmd(p, 0x9f, REC->n, 0)", 2, "", "FINISH_ZONE"),
    ("mc_event_error_type(REC->n)", 3, "", "Fatal"),
    ("usb_speed_string(REC->n)", 99, "", "UNKNOWN"),
    ("usb_speed_string(REC->n)", 3, "", "high-speed"),
    ("usb_state_string(REC->n)", 7, "", "configured"),
    ("blk_op_str(REC->n)", 1, "", "WRITE"),
]


@pytest.mark.parametrize("layout", [{}, dict(big_endian=True, long_size=4)])
def test_the_helpers_of_drivers_need_no_plugin(layout):
    trace = traces.Trace(**layout)
    for i, (call, n, data, _) in enumerate(DECODED):
        trace.define(f"test/e{i}", "u32 n; __data_loc u8[] data", f'"%s", {call}')
        trace.add(i + 1, 0, 1, f"e{i}", n=n, data=list(bytes.fromhex(data)))
    assert bodies("-N", trace.write()) == [text for *_, text in DECODED]


def test_a_format_reaches_the_common_fields_through_ent():
    trace = traces.Trace().define("test/own", "int a", '"pid=%d %d", REC->ent.pid, REC->a')
    assert bodies(trace.add(1, 0, 77, "own", a=5).write()) == ["pid=77 5"]


def test_the_data_of_a_write_is_bytes_and_text():
    fields = "u64 buf; u64 count; __data_loc u8[] __buf_val"
    print_fmt = '"(%s), count: %lu", __print_dynamic_array(__buf_val, 1), REC->count'
    trace = traces.Trace().define("syscalls/sys_enter_write", fields, print_fmt)
    for count, data in (3, b"hi\x1b"), (9, b"hi"), (2, b"\1\xff"):
        trace.add(1, 0, 1, "sys_enter_write", count=count, **{"__buf_val": list(data)})
    assert bodies(trace.write()) == [
        '(68:69:1b) "hi.", count: 3',
        '(68:69, ...) "hi"..., count: 9',
        "(01:ff), count: 2",
    ]


@pytest.mark.parametrize("flag", ["-r", "-n"])
def test_a_pattern_that_matches_no_event_type_is_a_warning(flag):
    path = traces.Trace().marker(1, 0, 1, "x").write()
    assert "no event type of the trace matches 'zz'" in ours("report", flag, "zz", path).stderr
    assert ours("report", flag, "print", path).stderr == ""


def test_a_string_that_a_probe_could_not_read_is_a_fault():
    fields, print_fmt = "u64 __probe_ip; __data_loc char[] s", r'"s=\"%s\" end", __get_str(s)'
    trace = traces.Trace().define("kprobes/probe", fields, print_fmt)
    trace.add(1, 0, 1, "probe", s="text").add(2, 0, 1, "probe", s="pack:")
    assert bodies(trace.write()) == ['s="text" end', "s=(fault) end"]
