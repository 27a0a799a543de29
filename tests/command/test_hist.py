"""hist and mem."""

import re

import harness
import pytest
import traces
from harness import debian, ours


def chains(text):
    """The lines of a histogram, each with the branches above it, in an order without ties."""
    lines, path = [], []
    for line in text.splitlines():
        branch = re.match(r"([ |]*)--%|  %", line)
        if branch:
            depth = len(branch[1] or "")
            path = [step for step in path if step[0] < depth] + [(depth, line.lstrip(" |"))]
            lines.append(" / ".join(" ".join(step.split()) for _, step in path))
        elif line.strip(" |"):
            lines[-1] += " < " + line.strip(" |")
    return sorted(lines)


def functions(trace, pid, *paths):
    for path in paths:
        for caller, callee in zip(path, path[1:]):
            trace.add(1.0, 0, pid, "function", ip=f"@{callee}", parent_ip=f"@{caller}")
    return trace


@pytest.mark.parametrize("flags", [[], ["-P"]])
def test_the_text_is_debians(flags):
    trace = functions(traces.Trace().task(5, "five"), 5, *["abcz"] * 4, *["adcz"] * 2, "eyz", "kl")
    functions(trace, 6, *["mn"] * 3).write()
    assert ours("hist", *flags).stdout == debian("hist", *flags).stdout


def test_a_real_function_trace_agrees_with_debian():
    path = harness.corpus("dat/i686-4.13-function.dat")
    assert chains(ours("hist", path).stdout) == chains(debian("hist", path).stdout)


def test_graphs_give_callers_and_each_call_counts_once():
    traces.generate(
        """
        1.0 0 5 funcgraph_entry func=@a depth=3
        1.0 0 5 funcgraph_entry func=@b depth=4
        1.0 0 5 cpu_idle
        1.0 0 5 funcgraph_exit func=@b depth=4
        1.0 0 5 funcgraph_exit func=@a depth=3
        1.0 0 5 funcgraph_entry func=0x10 depth=3
        """
    )
    assert chains(ours("hist", "-P").stdout) == [
        "%25.00 <all pids> 0x10 #1 < --- 0x10",
        "%25.00 <all pids> a #1 < --- a",
        "%25.00 <all pids> b #1 < --- b < a",
        "%25.00 <all pids> cpu_idle #1 < --- *cpu_idle* < b < a",
    ]


def test_a_stack_belongs_to_its_own_event_only():
    trace = traces.Trace().add(1.0, 0, 5, "sys_enter").stack(1.0, 0, 5, "inner", "outer")
    trace.add(1.1, 0, 5, "sys_exit").add(1.2, 1, 6, "cpu_idle").write()
    assert chains(ours("hist", "--pid", 5).stdout) == [
        "%50.00 (5) <...> sys_enter #1 < --- *sys_enter* < inner < outer",
        "%50.00 (5) <...> sys_exit #1 < --- *sys_exit*",
    ]


def test_a_functions_stack_replaces_the_guess():
    trace = functions(traces.Trace(), 5, "ab").stack(1.0, 0, 5, "ftrace_call", "b", "a", "main")
    assert chains(ours("hist", "-P", trace.write()).stdout) == [
        "%100.00 <all pids> b #1 < --- b < a < main"
    ]


def allocate(trace, site, pointer, requested, allocated):
    fields = dict(call_site=site, ptr=pointer, bytes_req=requested, bytes_alloc=allocated)
    return trace.add(1.0, 0, 5, "kmalloc", **fields)


def table():
    return [line.split() for line in ours("mem").stdout.splitlines()[2:]]


def test_mem_is_debians():
    trace = allocate(allocate(traces.Trace(), "@f+4", 1, 10, 16), "@f+8", 2, 100, 128)
    allocate(
        trace.add(1.0, 0, 5, "kfree", ptr=2).add(1.0, 0, 5, "kfree", ptr=9), "@g", 3, 1, 8
    ).write()
    assert table() == ["g 7 8 1 8 1 8 1 7".split(), "f 6 16 10 144 110 144 110 34".split()]
    assert ours("mem").stdout == debian("mem").stdout


def test_mem_of_a_real_trace_agrees_with_debian():
    path = harness.corpus("dat/azure-5.0-all-events.dat")
    assert sorted(ours("mem", path).stdout.splitlines()) == sorted(
        debian("mem", path).stdout.splitlines()
    )


def test_failed_allocations_and_unseen_frees_leak_nothing():
    trace = allocate(allocate(traces.Trace(), 0x10, 0, 99, 99), 0x10, 1, 5, 8)
    allocate(trace, 0x10, 1, 5, 8).write()
    assert table() == ["0x10 3 8 5 16 10 8 5 3".split()]


def test_mem_reads_imported_text():
    line = "  sh-5  [000] ..... 1.00000{}: {}: call_site=f+0x5c/0x100 ptr={}"
    sizes = " bytes_req=5 bytes_alloc=8 gfp_flags=GFP_KERNEL\n"
    text = line.format(1, "kmalloc", "00000000a1b2c3d4") + sizes
    text += line.format(2, "kmalloc", "00000000a1b2c3e4") + sizes
    text += line.format(3, "kfree", "(nil)\n") + line.format(4, "kfree", "00000000a1b2c3d4\n")
    ours("import", "-o", "trace.dat", "-", input=text)
    assert table() == ["f 3 8 5 16 10 16 10 6".split()]


def test_mem_says_what_to_record():
    traces.generate("1.0 0 5 cpu_idle")
    assert "trace-cmd record -e" in ours("mem").stderr and not table()


@pytest.mark.parametrize("command", ["hist", "mem"])
def test_names_are_escaped(command):
    trace = traces.Trace().task(5, "\033[2J").symbol(0x1000, "\033c").symbol(0x2000, "end")
    allocate(trace, 0x1000, 1, 1, 1).add(1.0, 0, 5, "function", ip=0x1000).write()
    text = ours(command).stdout
    assert "\\x1bc" in text and "\033" not in text


@pytest.mark.parametrize("command", ["hist", "mem"])
def test_a_latency_file_has_no_events(command):
    traces.Trace().latency("text\n").write()
    assert "trace-cmd report" in ours(command, status=1).stderr
