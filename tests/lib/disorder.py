"""Scripts for the generator that put the span engine into every state."""

import random

EVENTS = [
    "sched_switch prev_state={n} prev_pid={pid} next_pid={other} next_comm=t{n} next_prio={other}",
    "sched_switch prev_state=1 prev_pid={pid} next_pid={other}",
    "sched_switch prev_state=16 prev_pid={many} next_pid={other}",
    "sched_waking target_cpu={n} pid={other} comm=w{n}",
    "sched_wakeup target_cpu={n} pid={other}",
    "sched_process_fork child_pid={many} child_comm=child",
    "funcgraph_entry func=@f{n} depth={n}",
    "funcgraph_exit func=@f{n} depth={n} calltime={early} rettime={ts}",
    "irq_handler_entry irq={n} name=i{n}",
    "irq_handler_exit irq={n}",
    "softirq_entry vec={n}",
    "softirq_exit vec={n}",
    "sys_enter id={call}",
    "sys_exit id={call}",
    "block_rq_insert nr_sector=1 sector={other}",
    "block_rq_issue nr_sector=1 sector={other}",
    "block_rq_complete nr_sector=1 sector={other}",
    "print buf=B|1|m{n}",
    "print buf=E|",
    "kernel_stack caller=@f{n},@g size=2",
    "user_stack caller={many}",
]


def script(seed, count, instances=("",)):
    """Events in no order that a kernel would give, with one CPU that seldom has any."""
    rng, running, lines = random.Random(seed), [0] * 4, ["task 1 saved"]
    for ts in range(1000, 1000 + 10 * count, 10):
        cpu, other = rng.randrange(3) if rng.randrange(900) else 3, rng.randrange(12)
        lines.append(f'instance "{rng.choice(instances)}"')
        if not rng.randrange(700):
            lines.append(f"lost {cpu}")
        values = dict(pid=running[cpu], other=other, many=rng.randrange(1, 3000), ts=ts)
        values.update(n=rng.randrange(3), call=rng.choice([0, 59]), early=ts - rng.randrange(99))
        event = rng.choice(EVENTS).format(**values)
        lines.append(f"{ts} {cpu} {running[cpu]} {event}")
        running[cpu] = other if event.startswith("sched_switch") else running[cpu]
    return "\n".join(lines) + "\n"
