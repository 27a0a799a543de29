r"""Traces with known contents, for tests. tests/support/generator.h describes the script language.

    path = traces.generate("task 7 bash\n1.5 0 7 sched_waking comm=sh pid=9", version=6)

    trace = traces.Trace(big_endian=True, long_size=4)
    trace.task(7, "bash").define("test/pair", "int a; __data_loc char[] s")
    trace.add(1.5, 0, 7, "pair", a=-1, s="two words").stack(1.5, 0, 7, "schedule", "do_idle")
    trace.lost(0, 12).instance("net").add(2.0, 1, 7, "function", ip="@tcp_sendmsg")
    path = trace.write("trace.dat", compression="none")
"""

from pathlib import Path

import harness

# Every way to store a trace, as arguments for write(), generate() or, by flags(), a command.
FORMATS = {
    "v6": dict(version=6, compression="none"),
    "v7-none": dict(version=7, compression="none"),
    "v7-zstd": dict(version=7, compression="zstd"),
    "v7-zlib": dict(version=7, compression="zlib"),
}


def flags(name):
    """The options that make a command write FORMATS[name]."""
    stored = FORMATS[name]
    return ["--file-version", stored["version"], "--compression", stored["compression"]]


def generate(
    script,
    path="trace.dat",
    version=7,
    compression="zstd",
    big_endian=False,
    long_size=8,
    page_size=4096,
    old_records=False,
):
    """Runs a script, and returns the absolute path of the file."""
    options = ["-v", version, "-c", compression, "-l", long_size, "-p", page_size]
    options += ["-b"] * big_endian + ["-o"] * old_records
    harness.run(harness.tool("generate"), *options, path, input=script)
    return Path(path).resolve()


def quote(value):
    """One word of a script, from text, bytes, a number, or a list of numbers and @symbols."""
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, (list, tuple)):
        value = ",".join(map(str, value))
    if isinstance(value, str):
        value = value.encode("utf-8", "surrogateescape")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\x{b:02x}" for b in value)
    return f'"{"".join(plain)}"'


def _time(value):
    return f"{value:.9f}" if isinstance(value, float) else str(value)


def _bytes(value):
    return f"hex:{value.hex()}" if isinstance(value, bytes) else value


class Trace:
    """Builds a script. A time is seconds if it is a float or has a point, else nanoseconds."""

    def __init__(self, **layout):
        self.layout = layout
        self.lines = []

    def script(self, text):
        self.lines.append(text)
        return self

    def _statement(self, name, *words):
        return self.script(" ".join([name, *(quote(word) for word in words if word is not None)]))

    def add(self, time, cpu, pid, event, /, **fields):
        """A record. A value in bytes is stored as it is, without a NUL."""
        values = (
            f"{name}={quote('pack:' + _bytes(value) if isinstance(value, bytes) else value)}"
            for name, value in fields.items()
        )
        return self.script(" ".join([_time(time), str(cpu), str(pid), event, *values]))

    def raw(self, time, cpu, payload):
        return self._statement("raw", _time(time), cpu, payload.hex())

    def marker(self, time, cpu, pid, text):
        """What a write to trace_marker leaves."""
        return self.add(time, cpu, pid, "print", ip="@tracing_mark_write", buf=f"{text}\n")

    def stack(self, time, cpu, pid, *functions):
        callers = [f"@{function}" for function in functions]
        return self.add(time, cpu, pid, "kernel_stack", size=len(callers), caller=callers)

    def switch(self, time, cpu, previous, following, state=1):
        """A sched_switch between two tasks, each (pid, name)."""
        fields = dict(prev_pid=previous[0], prev_comm=previous[1], prev_prio=120, prev_state=state)
        fields.update(next_pid=following[0], next_comm=following[1], next_prio=120)
        return self.add(time, cpu, previous[0], "sched_switch", **fields)

    def lost(self, cpu, count=None):
        return self._statement("lost", cpu, count)

    def instance(self, name, page_size=None, clock=None):
        """Where the next records go; "" is the top buffer."""
        if clock and not page_size:
            page_size = self.layout.get("page_size", 4096)
        return self._statement("instance", name, page_size, clock)

    def cpus(self, count):
        return self._statement("cpus", count)

    def clock(self, name):
        return self._statement("clock", name)

    def task(self, pid, name):
        return self._statement("task", pid, name)

    def symbol(self, address, name, module=None):
        return self._statement("symbol", address, name, module)

    def printk(self, address, text):
        return self._statement("printk", address, text)

    def option(self, number, payload):
        """Text is stored with a NUL, and bytes as they are."""
        kind = "option-bytes" if isinstance(payload, bytes) else "option"
        return self._statement(kind, number, _bytes(payload))

    def part(self, name, contents):
        """Appends bytes or text to btf, modules, kallsyms, printk or cmdlines."""
        contents = contents if isinstance(contents, bytes) else contents.encode()
        return self._statement("part", name, _bytes(contents))

    def latency(self, text):
        return self._statement("latency", text)

    def define(self, name, fields, print_fmt=None):
        """The event SYSTEM/NAME, from C declarations. By default it prints as name=value pairs."""
        return self._statement("event", name, fields, print_fmt)

    def format(self, system, text):
        """A format file as it is, even a broken one."""
        return self._statement("format", system, text)

    def write(self, path="trace.dat", **stored):
        return generate("\n".join(self.lines), path, **self.layout, **stored)
