"""The layouts, wrappings and encodings of text that `import` reads."""

import gzip
import lzma
import re
import resource
import textwrap
import zlib
from pathlib import Path

import harness
import pytest
import traces
from imported import bodies, counts, load, parse, rows

SWITCH = (
    "sched_switch: prev_comm=rcu_preempt prev_pid=19 prev_prio=120 prev_state=I ==> "
    "next_comm=swapper/1 next_pid=0 next_prio=120"
)
DRIVER = "nic_rx: dev=eth0 queue 3 of the card in the second slot from the left len=60 note=é😀"
DUMP = f"""\
Dumping ftrace buffer:
---------------------------------
CPU:1 [LOST 12 EVENTS]
rcu_pree-19        1d..2. 71918us : {SWITCH}
  <idle>-0         1d.h1. 71950us+: {DRIVER}
  <idle>-0         1d.h1. 71990us : handle_a_rather_long_name_of_a_function <-its_caller
  <idle>-0         1d.h1. 71991us : <stack trace>
 => its_caller
 => do_idle
my task-25       12..... 72000us!: tracing_mark_write: done
---------------------------------
"""
DUMP_REPORT = f"""\
cpus=13
CPU:1 [12 EVENTS DROPPED]
     rcu_preempt-19    [001]     0.071918: sched_switch:         rcu_preempt:19 [120] I ==> \
swapper/1:0 [120]
          <idle>-0     [001]     0.071950: nic_rx:               {DRIVER[8:]}
          <idle>-0     [001]     0.071990: function:             \
handle_a_rather_long_name_of_a_function
          <idle>-0     [001]     0.071991: kernel_stack:         <stack trace >
=> its_caller
=> do_idle
         my task-25    [012]     0.072000: print:                tracing_mark_write: done
"""


def report(*flags, program=harness.ours):
    """Without the addresses that were made up."""
    return re.sub(r" \(fffe\w+\)", "", program("report", *flags).stdout)


def prefixed(prefix, text=DUMP):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def wrapped(text, width):
    options = dict(break_long_words=False, break_on_hyphens=False)
    return "".join(textwrap.fill(line, width, **options) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "head, comm, cpu, time, flags",
    [
        ("            bash-42    [01]  5.000001:", "bash", 1, "5.000001000", "....."),
        ("            bash-42    [001] d.h1     5.000001:", "bash", 1, "5.000001000", "d.h1."),
        ("            bash-42      [511] DNs21 5.000001:", "bash", 511, "5.000001000", "DNs21"),
        ("            bash-42    [001] d..h2.3  5.000001:", "bash", 1, "5.000001000", "d.h23"),
        ("   kworker/u8:2--42    [001] .... 5.000000007:", "kworker/u8:2-", 1, "5.000000007", None),
        ("  a-1 [002] b: c-42    [001] .... 5.000001:", "a-1 [002] b: c", 1, "5.000001000", None),
        (
            "com.android.systemui-42 (  40) [001] 5.1:",
            "com.android.systemui",
            1,
            "5.100000000",
            None,
        ),
        ("    bash-42      3d.H1  120us#:", "bash", 3, "0.000120000", "d.H1."),
        ("    bash-42    103d....  5.000001:", "bash", 103, "5.000001000", "d...."),
        ("            bash-42    [001]     5.000001: (+17)   ", "bash", 1, "5.000001000", None),
        ("            bash-42    [001] ....        12345:", "bash", 1, "12345", None),
        ("17:            bash-42    [001] .... 5.000001:", "bash", 1, "5.000001000", None),
    ],
)
def test_columns(head, comm, cpu, time, flags):
    assert counts(load(f"{head} e: a=1\n")) == [1, 1, 0, 0]
    line = report("-t").splitlines()[1]
    assert re.fullmatch(rf" *{re.escape(comm)}-42 +\[{cpu:03}\] +{time}: e: +a=1", line)
    assert not flags or f"{cpu}{flags} " in report("-l")


def test_the_tgid_is_a_field():
    load("a-5 (    4) [000] .... 1.0: e: n=1\n<idle>-0 (-----) [000] .... 2.0: e: n=2\n")
    for program in harness.ours, harness.debian:
        assert bodies(program=program) == ["e: n=1", "e: n=2"]
    assert bodies("-F", "e: common_tgid == 4") == ["e: n=1"]
    assert bodies("-F", "e: common_tgid < 0") == ["e: n=2"]


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "[   78.160832] ",
        "<0>[373929.683722][ T1234] ",
        "[   78.160832] [    C1] ",
        "[Tue Mar  5 10:00:01 2024] ",
        "kern  :emerg : [   78.160832] ",
        "0,1234,78160832,-;",
        "Mar  5 10:00:01 box kernel: [   78.160832] ",
        "2024-03-05T10:00:01.123456+01:00 box kernel: ",
        "[   78.160832] box kernel: ",
        "[2024-03-05 10:00:01.123] [   78.160832] ",
        "10:00:01.123 [   78.160832] ",
        "> > [   78.160832] ",
    ],
)
def test_prefixes(prefix):
    assert counts(load(prefixed(prefix))) == [11, 7, 4, 0]
    assert report() == DUMP_REPORT


LOG = prefixed("[   78.160832] ")
FORMS = {
    "crlf": LOG.replace("\n", "\r\n"),
    "adb": LOG.replace("\n", "\r\r\n"),
    "cr": LOG.replace("\n", "\r"),
    "serial": LOG.replace("\n", "\n\r\0"),
    "bom": "\ufeff" + LOG,
    "utf-16": LOG.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": LOG.encode("utf-16-be"),
    "utf-32": LOG.encode("utf-32"),
    "colour": "\033]0;title\a" + re.sub(r"(?m)^(\[.*?\] )(.*)", "\033[32m\\1\033(B\033[m\\2", LOG),
    "no-break": LOG.replace("  ", " \xa0"),
    "blank": LOG.replace("\n", " \t\n\n"),
    "prose": "Hi,\n\n1) it hangs | see CPU:1 at 10:00 - thanks\n\n" + LOG + "\nBye\n",
    "messages": LOG.replace("\n", "\n[   78.2] usb 1-1: new device\n"),
    "unended": LOG.rstrip(),
    "wrapped-72": wrapped(LOG, 72),
    "wrapped-78": wrapped(LOG, 78),
    "wrapped-spaced": wrapped(LOG, 72).replace("\n", "\n\n"),
    "wrapped-quoted": prefixed("> ", wrapped(LOG, 72)),
    "wrapped-in-columns": wrapped(prefixed("Mar  5 10:00:01 box kernel: [   78.160832] "), 70),
    "gzip": gzip.compress(LOG.encode()),
    "xz": lzma.compress(LOG.encode()),
    "atrace-z": b"TRACE:\n" + zlib.compress(DUMP.encode()),
    "html": "<!DOCTYPE html>\n<script>\n x-1 [000] 1.0: sample: of the viewer\n</script>\n"
    f'<script class="trace-data" type="application/text">\n{DUMP.rstrip()}  </script>\n</html>\n',
    "old-html": '<html>\nvar linuxPerfData = "\\\n' + DUMP.replace("\n", "\\n\\\n") + '\\n";\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_change_nothing(form):
    total, *parts = counts(load(FORMS[form]))
    assert total == sum(parts)
    assert report() == DUMP_REPORT


def test_unused_lines_are_counted_and_shown():
    summary = load("".join(f"note {n} \x07\n" for n in range(1, 9)) + LOG)
    assert counts(summary) == [19, 7, 4, 8]
    assert re.findall(r"line (\d+): (.*)", summary) == [
        (f"{n}", f"note {n} \\x07") for n in "12345"
    ]
    assert "line 8: note 8" in harness.ours("import", "input", "--show-unused", 9).stderr
    assert harness.ours("import", "-q", "input").stderr == ""


def test_damaged_lines():
    good = f"sh-7 [000] .... 1.000000: {SWITCH}\n"
    cut = good.replace("next_pid=0", "next_pid=[   12.5] usb 1-1: reset")
    others = "sh-7 [0x0] .... 1.000001: e:\nsh-7 [000] .... 77: e:\nsh-7 [000] 1.0: " + "e" * 30000
    summary = load(f"prose\n{good}{cut}{good}{others}\n", "--show-unused=4", status=3)
    assert counts(summary) == [7, 2, 0, 5]
    assert re.findall(r"  line (\d+) \((.*?)\)", summary) == [
        ("3", "unlike the other events of its name"),
        ("5", "its columns cannot be read"),
        ("6", "its time is not in the unit of the others"),
        ("7", "it is too long"),
    ]
    assert len(rows()) == 2 and "CPU:0 [1 EVENTS DROPPED]" in report()


def test_warnings():
    summary = load(
        "# entries-in-buffer/entries-written: 2/9   #P:4\n"
        "sh-7 [000] .... 2.0: e: n=1\nsh-7 [000] .... 1.0: e: n=2"
    )
    assert "7 earlier events were overwritten" in summary
    assert "line 3: time goes back" in summary
    assert "line 3: the text ends within this line" in summary
    assert bodies() == ["e: n=2", "e: n=1"] and report().startswith("cpus=4")


def test_bodies_of_several_lines():
    summary = load(
        "# tracer: nop\nsh-7 [000] .... 1.0: e: one\ntwo\n"
        "sh-7 [000] .... 2.0: e: three\n\tfour\nroot@box:~# exit\nlogout\n"
    )
    assert re.findall(r"  line (\d+): (.*)", summary) == [
        ("6", "root@box:~# exit"),
        ("7", "logout"),
    ]
    assert re.findall(r"(?s)e: +(.*?)\n(?= +sh|$)", report()) == ["one\ntwo", "three\n\tfour"]


def test_functions_and_stacks():
    load(
        "sh-7 [000] .... 1.0: e1000_clean+0x14/0x6c [e1000] <-poll.isra.0+0x2dc/0x3e0\n"
        "sh-7 [000] .... 1.1: lone\n"
        "sh-7 [000] .... 1.2: 0xffffffffc0001000 <-add\n"
        "sh-7 [000] .... 1.3: kernel_stack: <stack trace >\n"
        "=> real (ffffffff81000010)\n=> ffffffff81000020\n => [FTRACE TRAMPOLINE]\n"
        "sh-7 [000] .... 1.4: <user stack trace>\n =>  <00007f0000001234>\n => /bin/sh[+0x10]\n"
    )
    for program in harness.ours, harness.debian:
        text = report("-O", "parent", "-O", "offset", program=program)
        assert re.search(r"e1000_clean\+0x14 +<-- poll.isra.0\+0x2dc", text)
        assert re.search(r"0xffffffffc0001000\S* +<-- add", text) and " lone" in text
        text = report(program=program)
        assert "=> real (ffffffff81000010)\n=> 0xffffffff81000020 (" in text
        assert "[FTRACE_TRAMPOLINE]" in text
        assert re.search(r"=> 0x7f0000001234\s+=> /bin/sh\[\+0x10\]", text)


def test_kallsyms_names_bare_addresses():
    Path("symbols").write_text("ffffffff81000000 T first\nffffffff81000100 T second\n")
    load("sh-7 [000] .... 1.0: 0xffffffff81000010 <-named\n", "--kallsyms", "symbols")
    assert bodies("-O", "parent") == ["function: first <-- named"]


GRAPH = """\
  384.000000 |   1)   ping-15    |  d..2 |               |  outer [mod]() {
  384.000001 |   1)   ping-15    |  d..2 |   1.913 us    |    leaf(); /* = -22 */
  384.000002 |   1)   ping-15    |  d..2 |   ==========> |
  384.000002 |   1)   ping-15    |  d.h2 |               |    /* irq_handler_exit: irq=4 ret=handled */
  384.000003 |   0)  <idle>-0    |  d..2 | ! 150.000 us  |  } /* unseen */
  384.000004 |   1)   ping-15    |  d..2 |               |    /* B|15|work */
  384.000016 |   1)   ping-15    |  d..2 | + 15.986 us   |  }
"""  # noqa: E501


def calls():
    """The name and duration in nanoseconds of each call."""
    found = [re.match(r"<-- (\S+) .*start: (\w+) +end: (\w+)", row.body) for row in rows("-N")]
    return [(m[1], int(m[3], 16) - int(m[2], 16)) for m in found if m]


def test_function_graph():
    assert counts(load(GRAPH)) == [7, 6, 1, 0]
    assert calls() == [("leaf", 1913), ("unseen", 150000), ("outer", 15986)]
    found = rows("-t", "-N")
    assert [(row.time[4:], row.name) for row in found if row.cpu == 1] == [
        ("000000000", "funcgraph_entry"),
        ("000001000", "funcgraph_entry"),
        ("000002000", "funcgraph_exit"),
        ("000002000", "irq_handler_exit"),
        ("000004000", "print"),
        ("000016000", "funcgraph_exit"),
    ]
    assert found[1].body == "--> leaf (1)" and found[2].body.endswith("ret: ffffffffffffffea")
    assert "1.913 us   |    leaf();" in report(program=harness.debian)


def test_function_graph_without_times_or_tasks():
    summary = load(
        " 0)               |  outer() {\n 0)   2.000 us    |    a();\n"
        " 1)   7.000 us    |  other();\n 0)   3.000 us    |    b();\n"
        " ------------------------------------------\n 0)  sh-5    =>   cat-6   \n"
        " 0)   1.000 us    |  c();\n 0)  cat-6    =>   sh-5   \n 0) + 20.000 us   |  }\n"
    )
    assert "times were made up" in summary and "no task" in summary
    assert dict(calls()) == dict(a=2000, b=3000, c=1000, other=7000, outer=20000)
    on_first = [(row.comm, row.time[-2:]) for row in rows("-N") if row.cpu == 0]
    assert [comm for comm, _ in on_first] == ["sh"] * 5 + ["cat"] * 2 + ["sh"]
    assert [time for _, time in on_first] == "00 00 02 02 05 05 06 20".split()


@pytest.mark.parametrize("flags", [[], ["-l"], ["-O", "parent"], ["-O", "fgraph:tailprint"]])
@pytest.mark.parametrize("program", [harness.ours, harness.debian])
def test_a_report_comes_back(program, flags):
    trace = traces.Trace().task(7, "bash").task(8, "cat")
    trace.add(1.0, 0, 7, "sched_wakeup", comm="cat", pid=8, prio=120, target_cpu=1)
    trace.stack(1.0, 0, 7, "schedule", "do_idle").lost(1, 12)
    trace.add(1.1, 1, 7, "sched_switch", prev_comm="bash", prev_pid=7, prev_state=128, next_pid=8)
    for time, depth in (1200000000, 0), (1200001000, 1):
        trace.add(time / 1e9, 0, 8, "funcgraph_entry", func="@schedule", depth=depth)
    for start, end, depth in (1200001000, 1200002500, 1), (1200000000, 1200050000, 0):
        times = dict(calltime=start, rettime=end)
        trace.add(end / 1e9, 0, 8, "funcgraph_exit", func="@schedule", depth=depth, **times)
    trace.instance("net").lost(0, 3)
    trace.add(2.0, 0, 8, "function", ip="@schedule", parent_ip="@do_idle")
    trace.add(2.1, 0, 8, "function", ip="@tcp_sendmsg", parent_ip="@schedule")
    text = program("report", "-t", *flags, trace.write("original.dat")).stdout
    assert counts(load(text))[3] == 0
    assert program("report", "-t", *flags).stdout == text
    assert "tcp_sendmsg <-- schedule" in report("-O", "parent")


def test_pipes_and_formats():
    done = harness.ours("import", "-", "-o", "-", input=FORMS["gzip"], encoding=None)
    Path("piped.dat").write_bytes(done.stdout)
    assert report("piped.dat") == DUMP_REPORT
    for name in traces.FORMATS:
        load(LOG, *traces.flags(name))
        assert report() == DUMP_REPORT


@pytest.mark.parametrize("pack", [gzip.compress, lambda text: b"TRACE:\n" + zlib.compress(text)])
def test_a_cut_wrapper(pack):
    text = "".join(f"sh-7 [000] .... {n}.0: e: n={n}\n" for n in range(5000))
    assert "cut short" in load(pack(text.encode())[:-5000], status=3)
    assert bodies()[:1000] == [f"e: n={n}" for n in range(1000)]


@pytest.mark.parametrize(
    "data, message",
    [
        ("", "the file is empty"),
        ("Dear all,\nit crashed.\n", "no line is a trace event"),
        (bytes(range(256)) * 9, "no line is a trace event"),
        ("# tracer: nop\n# entries-in-buffer/entries-written: 0/0   #P:4\n", "holds no events"),
        (b"\x17\x08Dtracing7\0", "a trace.dat file already"),
    ],
)
def test_what_is_no_trace_leaves_the_old_file(data, message):
    Path("trace.dat").write_text("old")
    assert re.search(f"input: .*{message}", load(data, status=1))
    assert Path("trace.dat").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["input", "trace.dat"]


def test_wrong_usage_and_failed_output():
    assert "would replace it" in load(LOG, "-o", "input", status=2)
    assert "unknown machine" in load(LOG, "--machine", "vax", status=2)
    assert "No such file" in load(LOG, "-o", "no/where", status=1)
    assert "No space left" in load(LOG, "-o", "/dev/full", status=1)
    assert "name the file" in harness.ours("import", status=2).stderr
    assert "absent: cannot open" in harness.ours("import", "absent", status=1).stderr

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    assert "too large" in harness.ours("import", "input", preexec_fn=limit, status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["input"]


@pytest.mark.parametrize("form", ["crlf", "utf-16", "colour", "serial", "gzip", "html", "atrace-z"])
def test_report_says_to_import(form):
    load(FORMS[form])
    assert "trace-cmd import" in harness.ours("report", "input", status=1).stderr


@pytest.mark.parametrize("name", harness.corpus_names("text"))
def test_corpus(name):
    path = harness.corpus(name)
    assert "trace-cmd import" in harness.ours("report", path, status=1).stderr
    total, *parts = counts(harness.ours("import", path).stderr)
    text = path.read_bytes().decode().replace("\r", "")
    assert total == sum(parts) == len(text.splitlines())

    timed = re.findall(r"(?m)^[^#].*(?:\d\.\d{6}:|\dus :|\d\.\d{6} \|).*", text)
    leaves = sum(line.endswith("();") for line in timed)
    found = rows("-N")
    assert len(found) == len(timed) + leaves
    assert found == rows("-N", program=harness.debian)
    named = {row.name for row in found} - {"print", "function", "kernel_stack"}
    wanted = [row[1:] for row in parse(text) if row.name in named]
    assert set(wanted) <= {row[1:] for row in found}
