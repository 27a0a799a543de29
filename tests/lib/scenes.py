"""Generated traces for the analyses, told in what happens rather than in events. Times are ns."""

import json

import harness
import traces

IDLE = (0, "swapper")
RUNNABLE, SLEEPING, BLOCKED, DEAD, PREEMPTED = 0, 1, 2, 16, 256
IN_IRQ, IN_SOFTIRQ = 0x08, 0x10
EXIT_FORMAT = (
    '"reason %s", (REC->isa == 1) ? __print_symbolic(REC->exit_reason & 0xffff, { 12, "HLT" },'
    ' { 48, "EPT_VIOLATION" }) : __print_symbolic(REC->exit_reason, { 0x78, "hlt" })'
)
RARE_EVENTS = {
    "lock/contention_begin": "void *lock_addr; unsigned int flags",
    "lock/contention_end": "void *lock_addr; int ret",
    "syscalls/sys_enter_futex": "int __syscall_nr; unsigned long uaddr; unsigned long op",
    "syscalls/sys_exit_futex": "int __syscall_nr; long ret",
    "ftrace/timerlat": "unsigned int seqnum; int context; u64 timer_latency",
    "osnoise/irq_noise": "u64 duration; char desc[16]; int vector",
    "osnoise/softirq_noise": "u64 duration; int vector",
    "osnoise/thread_noise": "char comm[16]; u64 duration; int pid",
    "osnoise/nmi_noise": "u64 duration",
    "osnoise/sample_threshold": "u64 duration; u64 interference",
    "kvm/kvm_entry": "unsigned int vcpu_id",
    "workqueue/workqueue_queue_work": "void *work; void *function",
    "workqueue/workqueue_execute_start": "void *work; void *function",
    "workqueue/workqueue_execute_end": "void *work",
    "vmscan/mm_vmscan_direct_reclaim_begin": "int order",
    "vmscan/mm_vmscan_direct_reclaim_end": "unsigned long nr_reclaimed",
    "compaction/mm_compaction_begin": "int sync",
    "compaction/mm_compaction_end": "int status",
    "gpu/run": "unsigned int context; unsigned int seqno; char ring[8]",
    "gpu/done": "unsigned int context; unsigned int seqno; int error",
} | {
    f"preemptirq/{what}_{how}": "int caller_offs; int parent_offs"
    for what in ("irq", "preempt")
    for how in ("disable", "enable")
}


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


def with_rare_events():
    scene = Scene()
    for name, fields in RARE_EVENTS.items():
        scene.define(name, fields)
    return scene.define("kvm/kvm_exit", "unsigned int exit_reason; unsigned int isa", EXIT_FORMAT)


def ask(*args, **options):
    """The answer of an analysis, from its JSON."""
    return json.loads(harness.ours(*args, "--format", "json", **options).stdout)


def columns(rows, names):
    """The rows of a table as tuples of some columns, which are named in one string."""
    return [tuple(row[name] for name in names.split()) for row in rows]
