"""The filters of -F."""

import re

import pytest
import traces
from harness import debian, ours

ROWS = [
    dict(a=5, b=-1, big=1, name="bash", text="one two", ip="@schedule+4"),
    dict(a=6, b=3, big=2**63, name="kworker/0:1", text="Three", ip="@vfs_read"),
    dict(a=7, b=7, big=2**64 - 1, name="same", text="same", ip=16),
    dict(a=0, b=-22, big=0, name="sixteen-letters", text='"', ip="@schedule"),
]


@pytest.fixture(autouse=True)
def trace(work):
    """Events that print their number: four of t/probe, then t/other and u/probe_two."""
    made = traces.Trace().task(10, "ten").task(11, "eleven")
    fields = "int n; unsigned int a; int b; u64 big; char name[16]; __data_loc char[] text; "
    fields += "unsigned long ip; int list[2]"
    for name, own in [("t/probe", fields), ("t/other", "int n; int c"), ("u/probe_two", "int n")]:
        made.define(name, own, '"#%d", REC->n')
    for n, row in enumerate(ROWS):
        made.add(1000 + n, n % 2, 10 + n // 2, "probe", n=n, **row)
    made.add(2000, 0, 10, "other", n=4, c=1).add(2001, 0, 10, "probe_two", n=5).write()


def shown(*flags, program=ours):
    return "".join(re.findall(r"#(\d)", program("report", *flags, "trace.dat").stdout))


SHARED = [
    ("probe", "0123"),
    ("t", "01234"),
    ("t/other", "4"),
    ("u/", "5"),
    ("PROBE", "0123"),
    ("probe.*", "01235"),
    ("other, probe_two", "45"),
    ("probe: a == 5", "0"),
    ("probe:a!=5&&a>=6", "12"),
    ("probe: a == 0x7 || a == 06", "12"),
    ("probe: (a == 5 || a == 6) && b == 3", "1"),
    ("probe: !(a > 5)", "03"),
    ("probe: a & 1", "02"),
    ("probe: name == 'bash'", "0"),
    ('probe: text != "one two"', "123"),
    ('probe: text =~ "^t"', "1"),
    ('probe: name !~ "a"', "13"),
    ('probe: ip == "schedule"', "03"),
    ("t: c == 1 || a == 7", "24"),
    (".*: CPU == 1", "13"),
    ('.*: COMM != "ten"', "23"),
    (".*: common_pid == 11", "23"),
]
OURS = [
    ("probe: a == 5 || a == 6 && b == 9", "0"),
    ("probe: b == -1", "0"),
    ("probe: b < 0", "03"),
    ("probe: -b == 22", "3"),
    ("probe: big > 5", "12"),
    ("probe: big == 0xffffffffffffffff", "2"),
    ("probe: a - 1 - 1 == 3", "0"),
    ("probe: a + 2 * 3 == 12", "1"),
    ("probe: a & 3 == 2", "1"),
    ("probe: a << 1 == 14 || a >> 1 == 2", "02"),
    ("probe: 10 / a == 0", "3"),
    ("probe: a == b", "2"),
    ("probe: name == text", "2"),
    ("probe: a", "012"),
    ("probe: !a == 5", "123"),
    ('probe: name ~ "kworker/*"', "1"),
    ('probe: text == "\\""', "3"),
    ('probe: ip == "0x10"', "2"),
    ("t: c != 7", "4"),
    ("t: !(c == 1)", "0123"),
    ("probe_t*", "5"),
    ("*_two", "5"),
    ("other|probe_two", "45"),
]


@pytest.mark.parametrize("text, wanted", SHARED + OURS)
def test_what_a_filter_picks(text, wanted):
    assert shown("-F", text) == wanted
    assert shown("-v", "-F", text) == "".join(n for n in "012345" if n not in wanted)


@pytest.mark.parametrize("text, wanted", SHARED)
def test_debian_agrees(text, wanted):
    assert shown("-F", text, program=debian) == wanted


def test_filters_add_up_and_negative_ones_take_away():
    assert shown("-F", "probe: a == 5", "-F", "probe: a == 6", "-F", "other") == "014"
    assert shown("-F", "t", "-v", "-F", "probe: a > 5") == "034"


def test_the_order_of_file_and_filter_makes_no_difference():
    before = ours("report", "-F", "other", "-i", "trace.dat").stdout
    assert ours("report", "-i", "trace.dat", "-F", "other").stdout == before
    assert re.findall(r"#\d", before) == ["#4"]


@pytest.mark.parametrize(
    "marked, cause",
    [
        ("probe: a ==§", "is missing here"),
        ("probe:§", "is missing here"),
        ("probe: a §= 5", "write '=='"),
        ("probe: (a == 5§", "')' is missing"),
        ("probe: a == 5§)", "has no '('"),
        ("probe: a == 5 §b == 3", "an operator is missing"),
        ("probe: name == §'bash", "not closed"),
        ("probe: a == §5x", "not a whole number"),
        ("probe: a == §99999999999999999999", "64 bits"),
        ("probe: name =~ §'['", "regular expression"),
        ("probe: name ~ §5", "quoted pattern"),
        ("probe: name §== 5", "cannot join"),
        ("probe: name §> 'a'", "cannot join"),
        ("probe: §list == 1", "an array"),
        ("probe: name == §bash", "no field 'bash'"),
        ("probe: a == 1 && §nmae == 'x'", "did you mean 'name'"),
        ("other, §porbe: n == 1", "did you mean 'probe'"),
        ("§u/other", "no event 'u/other'"),
        ("§a == 5", "EVENT: CONDITION"),
        ("probe,§", "name of an event"),
        ("probe: " + "(" * 100 + "§(a", "too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_pointed_at(marked, cause):
    text = marked.replace("§", "")
    result = ours("report", "-F", text, status=2)
    assert cause in result.stderr and not result.stdout
    lines = result.stderr.splitlines()
    at = next(i for i, line in enumerate(lines) if line.strip() == "^")
    assert lines[at].index("^") - lines[at - 1].index(text) == marked.index("§")


def test_a_missing_field_beside_a_sound_alternative_is_a_warning():
    """One filter may serve several kernels."""
    flags = ["-F", "probe: success == 1 || a == 6"]
    assert shown(*flags) == shown(*flags, program=debian) == "1"
    assert ours("report", *flags).stderr.count("no field 'success'") == 1
    ours("report", "-F", "probe: success == 1 || failure == 6", status=2)


def test_a_misspelt_field_lists_the_fields():
    message = ours("report", "-F", "other: d == 1", status=2).stderr
    assert re.search("the fields are: common_type, .*common_pid, n, c, CPU, COMM", message)


def test_the_test_flag_shows_each_events_condition():
    flags = ["report", "-T", "-F", "probe: !(a == 010) || (CPU == 1 && name =~ 'x')", "-F", "u"]
    assert ours(*flags).stdout == debian(*flags).stdout
    assert (
        " 'other: (c == 1) || (FALSE)'" in ours("report", "-T", "-F", "t: c == 1 || a == 2").stdout
    )


@pytest.mark.parametrize(
    "flags, wanted",
    [
        ([], "awake irq inner outer idle third"),
        (["-F", "sched_waking"], "awake outer"),
        (["-F", "irq_handler_entry"], "irq inner"),
        (["-v", "-F", "sched_waking"], "irq inner idle third"),
        (["-F", ".*", "-v", "-F", "sched_waking"], "irq inner idle third"),
        (["-F", "sched_waking: pid == 1"], ""),
        (["-F", "kernel_stack"], "inner outer third"),
        (["-v", "-F", "kernel_stack"], "awake irq idle"),
        (["-I"], "awake outer idle third"),
        (["--to", "0.000001"], "awake"),
        (["--from", "0.000002"], "idle third"),
        (["--from", "0.000002", "--to", "0.000002"], "idle third"),
        (["--from", "0.000002001"], ""),
    ],
)
def test_a_stack_goes_with_its_event(flags, wanted):
    """An interrupt comes between the first event and its stack."""
    traces.generate(
        """
        1000 0 7 sched_waking comm=is_awake pid=9
        1001 0 7 irq_handler_entry name=is_irq common_flags=8
        1002 0 7 kernel_stack size=1 caller=@is_inner common_flags=8
        1003 0 7 kernel_stack size=1 caller=@is_outer
        2000 0 7 print ip=@write buf=is_idle
        2001 0 7 kernel_stack size=1 caller=@is_third
        """
    )
    assert " ".join(re.findall(r"is_([a-z]+)", ours("report", *flags).stdout)) == wanted
