"""The fields that `import` gives the events of a text."""

import harness
import pytest
from imported import bodies, fields, load, rows

STRING = "__data_loc char[]"
PREV, NEXT = "prev_comm=a b prev_pid=7 prev_prio=120", "next_comm=c:1 next_pid=8 next_prio=-1"
READERS = [harness.ours, harness.debian]


def text(*events):
    return "".join(f"{'sh':>16}-7 [000] .... 1.{i:06}: {e}\n" for i, e in enumerate(events))


# Each body, and how `report -R` shows its fields.
KNOWN = {
    f"sched_switch: {PREV} prev_state=D ==> {NEXT}": f"{PREV} prev_state=2 {NEXT}",
    "sched_wakeup: comm=x pid=9 prio=97 target_cpu=003": "comm=x pid=9 prio=97 target_cpu=003",
    "sched_process_fork: comm=a pid=1 child_comm=b child_pid=2": (
        "parent_comm=a parent_pid=1 child_comm=b child_pid=2"
    ),
    "sched_stat_runtime: comm=a pid=1 runtime=5 [ns]": "comm=a pid=1 runtime=5",
    "irq_handler_entry: irq=30 name=ahci[0000:01:00.0] x": "irq=30 name=ahci[0000:01:00.0] x",
    "irq_handler_exit: irq=30 ret=handled": "irq=30 ret=1",
    "softirq_entry: vec=3 [action=NET_RX]": "vec=3",
    "softirq_exit: vec=5 [action=BLOCK_IOPOLL]": "vec=5 action=BLOCK_IOPOLL",
    "ipi_entry: (Function call interrupts)": "reason=Function call interrupts",
    "cpu_idle: state=4294967295 cpu_id=2": "state=4294967295 cpu_id=2",
    "cpu_frequency_limits: min=1 max=2 cpu_id=3": "min_freq=1 max_freq=2 cpu_id=3",
    "clock_set_rate: bus clk state=5 cpu_id=0": "name=bus clk state=5 cpu_id=0",
    "suspend_resume: machine_suspend[3] begin": "action=machine_suspend val=3 start=1",
    "sys_exit: NR 2 = -13": "id=2 ret=-13",
    "block_rq_complete: 8,16 WS () 2048 + 8 be,0,4 [-5]": (
        "dev=8388624 rwbs=WS cmd= sector=2048 nr_sector=8 error=-5 ioprio=16388"
    ),
}


@pytest.mark.parametrize("program", READERS)
def test_known_events_get_real_fields_and_print_as_they_were(program):
    more = [
        "sys_enter: NR 202 (fb1000, 80, 2, 0, ffffffffffffffff, 7ffe813c3080)",
        "block_rq_issue: 179,0 WA 0 () 15142528 + 16 [mmcqd/0]",
        "ma_read: find\tNode: 0000000000000010 (0 9) range: 1-2",
        "contention_begin: 0000000011b52de4 (flags=SPIN|WRITE)",
        "task_rename: pid=7 oldcomm=a newcomm=b c oom_score_adj=-1000",
    ]
    assert "warning" not in load(text(*KNOWN, *more))
    assert bodies("-N", program=program) == [*KNOWN, *more]
    raw = [row.body for row in rows("-R", program=program)]
    assert raw[: len(KNOWN)] == list(KNOWN.values())
    assert fields("sched_switch")["prev_pid"] == "pid_t"


@pytest.mark.parametrize("states", ["R R+ S D T t X Z P I", "R R+ x D|K D|W Z", "I x"])
def test_task_states_of_any_era(states):
    events = [f"sched_switch: {PREV} prev_state={state} ==> {NEXT}" for state in states.split()]
    load(text(*events))
    for program in READERS:
        assert bodies("-N", program=program) == events


@pytest.mark.parametrize(
    "old, new",
    [
        ("sched_switch: task a b:7 [120] (S) ==> c:1:8 [-1]", f"{PREV} prev_state=S ==> {NEXT}"),
        ("sched_switch: a b:7 [120] R+ ==> c:1:8 [-1]", f"{PREV} prev_state=R+ ==> {NEXT}"),
        ("sched_wakeup: a:9 [97] CPU:002", "comm=a pid=9 prio=97 target_cpu=002"),
        (
            "sched_wakeup: task a:9 [97] success=1 [002]",
            "comm=a pid=9 prio=97 success=1 target_cpu=002",
        ),
        ("irq_handler_entry: irq=4 handler=ttyS0", "irq=4 name=ttyS0"),
        ("kfree: (f+0x1) call_site=f+0x1 ptr=(nil)", "call_site=f+0x1 ptr=0000000000000000"),
        (
            "hrtimer_expire_entry: hrtimer=0x10 now=5 function=f/0x0",
            "hrtimer=0000000000000010 function=f now=5",
        ),
        ("block_unplug: nr_rq=2 comm=dd", "[dd] 2"),
        ("f <ffffffff81000000> <-g <ffffffff81000100>", "f <-- g"),
    ],
)
def test_other_layouts_become_the_kernels(old, new):
    load(text(old))
    assert rows("-N")[0].body == new


def test_a_name_that_imitates_a_field():
    load(text("sched_wakeup: comm=a pid=1 pid=9 prio=97 target_cpu=003"))
    assert len(rows("-F", 'sched_wakeup: pid == 9 && comm == "a pid=1"')) == 1


def test_a_vendors_additions_are_kept():
    start = "sched_wakeup: comm=a pid=9 prio=97 success=1 target_cpu=001"
    load(text(start + " state=W|m", start))
    assert bodies("-N") == [start + " state=W|m", start]
    assert fields("sched_wakeup")["extra"] == STRING


def test_a_known_name_with_an_unknown_layout_is_inferred():
    assert "sched_switch is not in a known layout" in load(text("sched_switch: from=1 to=2"))
    for program in READERS:
        assert bodies(program=program) == ["sched_switch: from=1 to=2"]


def test_system_calls():
    load(text("sys_read(fd: 3, buf: 7ffd10, count: 0x40)", "sys_read -> 0xfffffffffffffff5"))
    assert bodies() == [
        "sys_enter_read: fd: 0x00000003, buf: 0x007ffd10, count: 0x00000040",
        "sys_exit_read: 0xfffffffffffffff5",
    ]
    assert len(rows("-F", "sys_enter_read: count == 64", "-F", "sys_exit_read: ret < 0")) == 2
    load(text("sys_sync()"))
    assert bodies() == ["sys_enter_sync:"]


def test_markers_and_printks():
    events = ["tracing_mark_write: B|7|draw: 100%", "0: E", "probe.isra.0+0x28/0x6c: hello"]
    load(text(*events, "bprint:   f: a=%d", "bputs: g: plain"))
    for program in READERS:
        assert bodies(program=program) == [
            "print: tracing_mark_write: B|7|draw: 100%",
            "print: 0x0: E",
            "print: probe.isra.0: hello",
            "bprint: f: a=%d",
            "bputs: g: plain",
        ]


@pytest.mark.parametrize(
    "events, expected",
    [
        (["a=1 b=x y", "a=-2 b=7"], dict(a="s64", b=STRING)),
        (["a=18446744073709551615", "a=1"], dict(a="u64")),
        (["a=18446744073709551615", "a=-1"], dict(a=STRING)),
        (["a=18446744073709551616"], dict(a=STRING)),
        (["a=0x0001f,b=0xAB", "a=0x12345,b=0x1"], dict(a="u64", b="u64")),
        (["a=0x01", "a=0x1"], dict(a=STRING)),
        (["p=00000204 n=007", "p=00000010 n=120"], dict(p="u64", n="s64")),
        (["a=10", "a=1f"], dict(a=STRING)),
        (["t=5 [ns] u=7% v=3ms w=1.5"], dict(t="s64", u="s64", v="s64", w=STRING)),
        (
            ['(f+0x0/0x9) s="a b=c" (n=1, m=x)'],
            dict(s=STRING, n="s64", m=STRING, __probe_ip="unsigned long"),
        ),
        (["sda: n=1", "sdb: n=2"], dict(prefix=STRING, n="s64")),
        (["n=1 n=2 common_pid=3"], dict(n="s64", n_2="s64", _common_pid="s64")),
        (["n=1 text=2", "n=3"], dict(text=STRING, n="s64", text_2=STRING)),
        (["no keys == here %s \\n", ""], dict(text=STRING)),
        (['100% "sure" \\ n=1'], dict(prefix=STRING, n="s64")),
        (['100% "sure" n=1'], dict(n="s64")),
        (["name=größe n="], dict(name=STRING, n=STRING)),
    ],
)
def test_inferred_fields(events, expected):
    events = [f"e: {body}".strip() for body in events]
    load(text(*events))
    assert fields("e") == expected
    for program in READERS:
        assert bodies(program=program) == events


def test_inferred_numbers_have_their_values():
    load(text("e: p=00000010 n=010 x=0x10", "e: p=000000ff n=200 x=0xff"))
    assert len(rows("-F", "e: p == 16 && n == 10 && x == 16")) == 1


def test_a_body_without_a_name():
    load(text("7,0    Q  WS 0 + 8 [dd]", "0:120:R   + [002]    5882: 94:R sleep"))
    assert bodies() == [
        "text: 7,0    Q  WS 0 + 8 [dd]",
        "wakeup: 0:120:R   + [002]    5882: 94:R sleep",
    ]


def test_long_bodies_get_larger_pages():
    events = ["e: a=" + "x" * 20000, "e: b=1", "tracing_mark_write: " + "y" * 5000]
    load(text(*events))
    for program in READERS:
        assert bodies(program=program) == [*events[:2], "print: " + events[2]]


def test_the_analyses_work():
    switch = "sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state=S ==> next_comm={}"
    load(
        f"a-1 [000] d... 5.000000: {switch.format('a', 1, 'hog')} next_pid=2 next_prio=9\n"
        "hog-2 [000] d.h. 5.001000: sched_wakeup: comm=a pid=1 prio=120 target_cpu=000\n"
        f"hog-2 [000] d... 5.003500: {switch.format('hog', 2, 'a')} next_pid=1 next_prio=120\n"
        "a-1 [000] .... 5.004000: sys_enter: NR 63 (0, 0, 0, 0, 0, 0)\n"
        "a-1 [000] .... 5.004750: sys_exit: NR 63 = 0\n",
        "--machine=aarch64",
    )
    wakeups = harness.ours("latency", "wakeup", "--format=json").stdout
    assert "2500000" in wakeups and "hog" in wakeups
    calls = harness.ours("latency", "syscall", "--format=json").stdout
    assert "750000" in calls and '"read"' in calls
