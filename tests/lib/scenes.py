"""Generated traces for the analyses, told in what happens rather than in events. Times are ns."""

import json

import harness
import traces

IDLE = (0, "swapper")
RUNNABLE, SLEEPING, BLOCKED, DEAD, PREEMPTED = 0, 1, 2, 16, 256
IN_IRQ, IN_SOFTIRQ = 0x08, 0x10


class Scene(traces.Trace):
    """A task is (pid, name). Events may be given in any order between two statements."""

    def __init__(self, **layout):
        super().__init__(**layout)
        self.events = []

    def add(self, time, cpu, pid, event, /, **fields):
        self.events.append((time, cpu, pid, event, fields))
        return self

    def lose(self, time, cpu, count=None):
        """Events were lost before this CPU's first event from `time` on."""
        return self.add(time - 0.5, cpu, count, None)

    def script(self, text):
        events, self.events = self.events, []
        for time, cpu, pid, event, fields in sorted(events, key=lambda event: event[0]):
            if event:
                super().add(time, cpu, pid, event, **fields)
            else:
                self.lost(cpu, pid)
        return super().script(text)

    def write(self, path="trace.dat", **stored):
        self.script("")
        return super().write(path, **stored)

    def wake(self, time, cpu, waker, task, target, event="sched_wakeup", flags=0):
        fields = dict(pid=task[0], comm=task[1], prio=120, target_cpu=target, common_flags=flags)
        return self.add(time, cpu, waker[0], event, **fields)

    def irq(self, start, end, cpu, task, number=19, name="eth0"):
        self.add(start, cpu, task[0], "irq_handler_entry", irq=number, name=name)
        return self.add(end, cpu, task[0], "irq_handler_exit", irq=number, ret=1)

    def softirq(self, start, end, cpu, task, vector=3):
        self.add(start, cpu, task[0], "softirq_entry", vec=vector)
        return self.add(end, cpu, task[0], "softirq_exit", vec=vector)

    def enter(self, time, cpu, task, name, depth):
        return self.add(time, cpu, task[0], "funcgraph_entry", func=f"@{name}", depth=depth)

    def leave(self, time, cpu, task, name, depth, calltime, rettime=None):
        fields = dict(func=f"@{name}", depth=depth, calltime=calltime, rettime=rettime or time)
        return self.add(time, cpu, task[0], "funcgraph_exit", **fields)

    def call(self, start, end, cpu, task, name, depth=0, end_cpu=None):
        self.enter(start, cpu, task, name, depth)
        return self.leave(end, cpu if end_cpu is None else end_cpu, task, name, depth, start)

    def syscall(self, start, end, cpu, task, number, result=0):
        self.add(start, cpu, task[0], "sys_enter", id=number)
        return self.add(end, cpu, task[0], "sys_exit", id=number, ret=result)


def ask(*args, **options):
    """The answer of an analysis, from its JSON."""
    return json.loads(harness.ours(*args, "--format", "json", **options).stdout)


def columns(rows, names):
    """The rows of a table as tuples of some columns, which are named in one string."""
    return [tuple(row[name] for name in names.split()) for row in rows]
