"""Holds the text of `report -N` against the kernel's own `trace` file."""

import re
from collections import defaultdict

LINE = re.compile(r" *.*?-\d+ +\[(\d+)\] (?:\S{5} )? *\d+\.\d{6}: (.*)")


def events_by_cpu(text):
    """What follows the timestamp of each event, for each CPU in turn."""
    cpus, last = defaultdict(list), None
    for line in text.splitlines():
        if match := LINE.fullmatch(line):
            last = cpus[int(match[1])]
            last.append(match[2])
        elif last and not line.startswith("##### CPU"):
            last[-1] += "\n" + line
    return [event for cpu in sorted(cpus) for event in cpus[cpu]]


def numbers(text):
    """The names and values of a system call, whose format file differs from the kernel's line."""
    values = re.findall(r"(\w+): (?:0x)?([0-9a-f]+)|(?:-> |^)0x([0-9a-f]+)$", text)
    return [(name, int(value or result, 16)) for name, value, result in values]


def same_text(name, text, kernel):
    """Equal, but for the forms of %p, %ps and %pS that trace-cmd-formats(7) describes."""
    if name == "sys_enter_openat" and '"' in kernel:
        # Where the kernel shows the path, it has decimal numbers, and a mode only if that counts.
        kernel = re.sub(r"(dfd|filename): (\d+)\b", lambda m: f"{m[1]}: {int(m[2]):#x}", kernel)
        text = text if "mode: " in kernel else text.rpartition(", mode: ")[0]
    if name.startswith(("sys_enter_", "sys_exit_")):
        quoted = [re.findall(r'"(?:[^"\\]|\\.)*"', either) for either in (text, kernel)]
        return numbers(text) == numbers(kernel) and quoted[0] == quoted[1]
    if name != "print":
        kernel = kernel.removeprefix(f"{name}:")
    kernel = re.sub(r"(\+0x[0-9a-f]+)/0x[0-9a-f]+(?: \[\w+\])?", r"\1", kernel.strip())
    kernel = re.sub(r"((?:function|func|call_site)[= ]\w+) \[\w+\]", r"\1", kernel)
    # A pointer, of which the kernel shows a hash.
    pattern = re.sub(r"\\\(nil\\\)", "0{16}", re.escape(text.strip()))
    pattern = re.sub(r"0x[0-9a-f]{4,16}\b", r"(?:\g<0>|0{8}[0-9a-f]{8})", pattern)
    return bool(re.fullmatch(pattern, kernel))


def compare(kernel_text, report_text):
    """The event types that fired, and an example for each that we print otherwise."""
    wanted, shown = events_by_cpu(kernel_text), events_by_cpu(report_text)
    assert len(shown) == len(wanted)
    fired, different = set(), {}
    for kernel, line in zip(wanted, shown):
        name, text = re.fullmatch(r"(\w+): *(.*)", line, re.DOTALL).groups()
        fired.add(name)
        # A probe's address is a symbol for the kernel, and a number in its format file.
        if name == "formats_open":
            kernel, text = (re.sub(r"\(\S+\)", "()", either, 1) for either in (kernel, text))
        if name not in different and not same_text(name, text, kernel):
            different[name] = (text, kernel)
    return fired, different
