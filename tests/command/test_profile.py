"""report --profile."""

import re

import harness
import pytest
import traces
from harness import debian, ours

SCHEDULER = """
task 5 five
task 6 six
1.0 0 5 sched_switch prev_pid=5 prev_comm=five prev_state=1 next_pid=6 next_comm=six
1.0000106 0 5 kernel_stack size=2 caller=@a,@b
1.1 0 6 sched_wakeup pid=5 comm=five
1.10001 0 6 kernel_stack size=2 caller=@c,@b
1.15 0 6 sched_wakeup pid=5 comm=five
1.3 0 6 sched_switch prev_pid=6 prev_comm=six prev_state=0 next_pid=5 next_comm=five
1.35 0 5 sched_wakeup pid=6 comm=six
1.7 0 5 sched_switch prev_pid=5 prev_comm=five prev_state=2 next_pid=6 next_comm=six
2.5 0 6 sched_switch prev_pid=6 prev_comm=six prev_state=1 next_pid=5 next_comm=five
2.6 0 5 sched_wakeup pid=5 comm=five
"""
CALLS = """
1.0 0 5 funcgraph_entry func=@f depth=0
1.1 0 5 funcgraph_entry func=@f depth=1
1.15 0 5 cpu_idle state=1
1.15 0 5 kernel_stack size=2 caller=@a,@b
1.2 0 5 funcgraph_exit func=@f depth=1
1.5 0 5 funcgraph_exit func=@f depth=0
2.0 0 5 sys_enter id=1
2.0 0 5 kernel_stack size=3 caller=@a,@b,@c
2.1 0 5 sys_exit id=1
2.2 0 5 sys_enter id=1
2.2 0 5 kernel_stack size=4 caller=@a,@b,@d,@e
2.5 0 5 sys_exit id=1
2.6 0 5 sys_enter id=1
2.6 0 5 kernel_stack size=2 caller=0x10,@b
2.8 0 5 sys_exit id=1
2.9 0 5 sys_enter id=2
lost 0 5
2.95 0 5 sys_exit id=2
3.0 0 5 softirq_raise vec=4
3.3 0 5 softirq_entry vec=4
3.4 0 5 softirq_exit vec=4
3.5 1 5 softirq_entry vec=12
3.7 1 5 softirq_exit vec=12
4.0 0 5 irq_handler_entry irq=3 name=x
4.1 0 5 irq_handler_exit irq=3
4.2 0 6 function ip=@f parent_ip=@g
"""
ALLOCATIONS = """
1.0 0 5 kmalloc ptr=0x100 bytes_req=6
1.1 0 5 kmalloc ptr=0x200 bytes_req=6
1.2 0 5 kfree ptr=0x100
1.4 1 6 kfree ptr=0x200
1.5 0 5 kmalloc ptr=0x300 bytes_req=5
1.55 1 5 kfree ptr=0x300
"""


def profile(*flags):
    return ours("report", "--profile", *flags).stdout


def totals(text):
    """{(owner, event): (count, total)}"""
    found = {}
    for line in text.splitlines():
        if line.startswith(("task: ", "group: ", "Global")):
            owner = line.split(": ")[-1]
        elif match := re.match(r"  Event: (.*) \((\d+)\)(?: Total: (\d+))?", line):
            found[owner, match[1]] = (int(match[2]), int(match[3] or 0))
    return found


@pytest.mark.parametrize(
    "script, flags", [(SCHEDULER, []), (CALLS, []), (CALLS, ["-G"])], ids=["sched", "calls", "-G"]
)
def test_the_text_is_debians(script, flags):
    traces.generate(script)
    assert profile(*flags) == debian("report", "--profile", *flags).stdout


def test_sleeps_and_wakeups():
    traces.generate(SCHEDULER)
    assert totals(profile()) == {
        ("five-5", "sched_switch:S"): (1, 100_000_000),
        ("five-5", "sched_switch:D"): (1, 800_000_000),
        ("five-5", "sched_wakeup:0x5"): (1, 200_000_000),
        ("six-6", "sched_switch:R"): (1, 400_000_000),
    }


def test_states_are_the_files_own():
    trace = traces.Trace()
    for i, state in enumerate([0x100, 0x80, 0]):
        trace.switch(1.0 + i, 0, (5, "a"), (6, "b"), state).switch(1.5 + i, 0, (6, "b"), (5, "a"))
    found = totals(ours("report", "--profile", trace.write()).stdout)
    assert found["a-5", "sched_switch:R"] == (2, 10**9) and ("a-5", "sched_switch:I") in found


def test_each_cpu_has_its_own_idle_task():
    traces.generate(
        "1.0 0 0 softirq_entry vec=1\n1.1 1 0 softirq_entry vec=1\n"
        "1.2 0 0 softirq_exit vec=1\n1.3 1 0 softirq_exit vec=1"
    )
    assert re.search(r"TIMER \(2\).* Max: 200000000.* Min:200000000", profile())


@pytest.mark.parametrize("flags", ["", ",g", ",gp", ",P"])
@pytest.mark.parametrize("start", ["kmalloc,ptr", "kmem:kmalloc,ptr,bytes_req"])
def test_hooks(start, flags):
    traces.generate(ALLOCATIONS)
    hook = f"{start}/kfree,ptr{flags}"
    found = totals(profile("-H", hook))
    assert found and found == totals(debian("report", "--profile", "-H", hook).stdout)


def test_a_hook_in_the_file_counts_once():
    hook = "kmalloc,ptr/kfree,ptr,g"
    traces.generate(f"option 6 {hook}\noption 6 gone,a/kfree,ptr\n{ALLOCATIONS}")
    result = ours("report", "--profile")
    assert totals(result.stdout)["Global Events", "kmalloc:0x200"] == (1, 300_000_000)
    assert "no event 'gone'" in result.stderr and profile("-H", hook) == result.stdout


@pytest.mark.parametrize(
    "hook, cause",
    [
        ("kmalloc,ptr", "malformed"),
        ("kmalloc/kfree,ptr", "malformed"),
        ("kmalloc,ptr/kfree,ptr,x", "flag 'x'"),
        ("kmallo,ptr/kfree,ptr", "no event 'kmallo'"),
        ("kmalloc,prt/kfree,ptr", "no field 'prt'"),
    ],
)
def test_a_bad_hook_is_wrong_usage(hook, cause):
    traces.generate(ALLOCATIONS)
    assert cause in ours("report", "--profile", "-H", hook, status=2).stderr


def test_tasks_of_one_name_add_up():
    traces.generate(
        "task 5 sh\ntask 6 sh\n1.0 0 5 sys_enter id=1\n1.0 1 6 sys_enter id=1\n"
        "1.1 0 5 sys_exit id=1\n1.2 1 6 sys_exit id=1\n2.0 0 7 cpu_idle"
    )
    assert totals(profile("--by-comm")) == {
        ("sh", "sys_enter:1"): (2, 300_000_000),
        ("<...>-7", "cpu_idle:0x0"): (1, 0),
    }


def test_names_are_escaped():
    traces.Trace().task(5, "\033[2J").symbol(0x1000, "\033c").add(
        1.0, 0, 5, "function", ip=0x1000
    ).write()
    assert "\033" not in profile() + profile("--by-comm")


@pytest.mark.parametrize("name", ["azure-5.0-all-events", "i686-4.13-function"])
def test_real_traces_agree_with_debian(name):
    """But for what it has wrong: idle tasks, task states, and a string as the first field."""

    def figures(program):
        found = totals(program("report", "--profile", harness.corpus(f"dat/{name}.dat")).stdout)
        return {
            (owner.split("-")[-1], event): value
            for (owner, event), value in found.items()
            if not owner.endswith("-0")
            and not event.startswith(("sched_switch", "sched_wakeup", "do_sys_open", "open_exec"))
        }

    assert figures(ours) == figures(debian) != {}
