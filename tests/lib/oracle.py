"""Compares our `report` with Debian's, allowing only for the faults that the manual lists.

    faults = oracle.assert_same_report("trace.dat", "-l")

The result counts the events that differ, by the name of the fault that explains each. A fault
excuses a whole class of differences, so a test must check these counts, as faults.py does.
"""

import functools
import re
from collections import Counter

from harness import debian, ours

NAME = re.compile(r"(?<=\d):(?: \(\+\d+\))? +(\w+): +")
LOSS = re.compile(r"^(.*)(CPU:\d+ \[(?:\d+ )?EVENTS DROPPED\])\n(.*)", re.M)
LATENCY_FLAGS = re.compile(r"(?<=\d)[.dDbX][.NlLbB][.hHsZz](?=[.\da-f]{2}\S* +[\d.]+:$)")
# Debian's text for these is wrong, or made up, in the fields that each pattern matches.
WRONG_FIELDS = {
    "hrtimer_(init|start)": r"mode=\S+",
    "timer_start": r"flags=\S*",
    "nfsd_cb_work": r"addr=\S*",
    "writeback_single_inode(_start)?": r".+",
}


class Event:
    def __init__(self, text):
        found = NAME.search(text)
        self.text = text
        self.start = text[: found.start(1)].rstrip() if found else ""  # up to the time
        self.name, self.body = (found[1], text[found.end() :]) if found else ("", "")


def split(text, has_column=True):
    """The text of each event, with the lines that continue it; and the notices of lost events."""
    losses, events = Counter(), []
    if "DROPPED]" in text:
        losses.update(match[2] for match in LOSS.finditer(text))
        # After a notice, Debian leaves out the column of instance names.
        text = LOSS.sub(lambda m: m[3] if has_column else m[1] + m[3], text)
    for line in text.removesuffix("\n").split("\n"):
        if events and not NAME.search(line):
            events[-1] += "\n" + line
        else:
            events.append(line)
    return events, losses


def without(pattern, mine, theirs):
    return (re.sub(pattern, "", event.body, flags=re.S) for event in (mine, theirs))


def task_state(mine, theirs):
    a, b = without(r"(?<=\] )\S+(?= ==> )", mine, theirs)
    return mine.name == "sched_switch" and a == b


def negative_priority(mine, theirs):
    return mine.body.replace("[-1]", "[4294967295]") == theirs.body


def zero_in_hex(mine, theirs):
    a, b = without(r"\b0x(?=0+\b)", mine, theirs)
    return a == b


def pointer_extension(mine, theirs):
    """Debian prints %px and %pK as a pointer, and then the letter."""
    fixed = re.sub(r"\b0x([0-9a-f]{8,16})[xK]\b", r"\1", theirs.body)
    return mine.body in (re.sub(r"\(nil\)[xK]", "0" * width, fixed) for width in (8, 16))


def stack_depth(mine, theirs):
    """Without a plugin, Debian shows eight callers, however many there are."""
    shorter, longer = sorted((event.body.rstrip("]\n") for event in (mine, theirs)), key=len)
    return mine.name == "kernel_stack" and longer.startswith(shorter)


def far_symbol(mine, theirs):
    """Debian names an address after a symbol that is megabytes away."""
    parts = re.split(r"(?:0x)?\b[0-9a-f]{16}\b|0x[0-9a-f]{16}", mine.body)
    pattern = r"[\w.]+".join(map(re.escape, parts))
    return mine.name.startswith("func") and re.fullmatch(pattern, theirs.body)


def bytes_as_text(mine, theirs):
    """With -R, Debian shows an array as text if it has a NUL among its first bytes."""
    pattern = r"(?:ARRAY\[[^]]*\]|\S*\s?)".join(
        map(re.escape, re.split(r"ARRAY\[[^]]*\]", re.sub(r"\b0x(?=0\b)", "", mine.body)))
    )
    return re.fullmatch(pattern, re.sub(r"\b0x(?=0\b)", "", theirs.body))


def wrong_field(mine, theirs):
    for name, field in WRONG_FIELDS.items():
        if re.fullmatch(name, mine.name):
            a, b = without(field, mine, theirs)
            return a == b
    return False


BODY_FAULTS = [stack_depth, task_state, negative_priority, zero_in_hex, far_symbol]
BODY_FAULTS += [pointer_extension, bytes_as_text, wrong_field]


def newer_flags(mine, theirs):
    """Whether the starts differ only in letters that Debian does not know."""
    a, b = (LATENCY_FLAGS.search(event.start) for event in (mine, theirs))
    known = dict(D="d", b=".XN", l=".", L=".", B="N", Z="hH", z=".s")
    if not a or not b or LATENCY_FLAGS.sub("", mine.start) != LATENCY_FLAGS.sub("", theirs.start):
        return False
    lazy = a[0][1] in "lLbB"
    return all(x == y or y in known.get(x, "") or (lazy and y == "X") for x, y in zip(a[0], b[0]))


def explain(mine, theirs, unparsed):
    """The fault that makes two events differ, or None."""
    if mine.name != theirs.name or not mine.name:
        return None
    if mine.start != theirs.start and not newer_flags(mine, theirs):
        return None
    if mine.body == theirs.body:
        return "newer_flags" if mine.start != theirs.start else None
    if theirs.body.startswith("[FAILED TO PARSE]") or "ARG TYPE NOT FIELD" in theirs.body:
        return "failed_to_parse"
    for fault in BODY_FAULTS:
        if fault(mine, theirs):
            return fault.__name__
    return "failed_to_parse" if mine.name in unparsed() else None


def moved_cpu(entry, exit, theirs):
    """Whether Debian has folded into `theirs` a call that ended on another CPU."""
    cpus = {re.search(r"-\d+ +\[?(\d+)", event.start + " ")[1] for event in (entry, exit)}
    call = entry.body.partition("|")[2].removesuffix(" {") + ";"
    return exit.name == "funcgraph_exit" and len(cpus) == 2 and theirs.body.endswith(call)


def assert_same_report(path, *flags, debians_copy=None):
    """`debians_copy` is the same trace, for a file that Debian's trace-cmd cannot open."""

    @functools.cache
    def unparsed():
        """Even with -R, Debian has less to say of the fields of these."""
        text = debian("report", "-N", debians_copy or path).stdout
        return set(re.findall(r": (\w+): +\[FAILED TO PARSE\]", text))

    my_text = ours("report", *flags, path).stdout
    their_text = debian("report", *flags, debians_copy or path).stdout
    assert their_text, "Debian's report is empty"
    if my_text == their_text:
        return Counter()
    (mine, my_losses), (theirs, their_losses) = split(my_text), split(their_text, False)
    assert not their_losses - my_losses, "a notice of lost events is missing"
    faults, at = Counter(hidden_loss=(my_losses - their_losses).total()), 0
    for text in theirs:
        assert at < len(mine), f"ours ends before:\n{text}"
        at += 1
        if mine[at - 1] == text:
            continue
        event, other = Event(mine[at - 1]), Event(text)
        fault = explain(event, other, unparsed)
        if not fault and event.name == "funcgraph_entry" and at < len(mine):
            if event.start == other.start and moved_cpu(event, Event(mine[at]), other):
                fault, at = "moved_cpu", at + 1
        assert fault, f"{path} {flags}:\nours:     {event.text!r}\nDebian's: {other.text!r}"
        faults[fault] += 1
    assert at == len(mine), f"Debian's ends before:\n{mine[at]}"
    return +faults
