"""The BPF examples, and programs that try the rest of the loader, as objects."""

import functools
import os
import subprocess
import sysconfig
from pathlib import Path

from harness import BUILD, ROOT

EXAMPLES = ROOT / "examples/bpf"
HEAD = """
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
char LICENSE[] SEC("license") = "GPL";
#define RING(name, ...) struct { __uint(type, BPF_MAP_TYPE_RINGBUF); \\
    __uint(max_entries, 4096); __VA_ARGS__ } name SEC(".maps")
#define ON_SYNC SEC("tp/syscalls/sys_enter_sync") int on_sync(void *context)
"""
SOURCES = {
    "types": """
        #include "records.bpf.h"
        enum mood { SAD = -1, GLAD = 7 };
        struct all {
            TRACE_HEAD; signed char small; unsigned long long large; enum mood mood; void *where;
            int low : 3; unsigned high : 9; struct { short x, y; } point;
            __u8 bytes[3]; __u16 list[2]; char full[4]; char rest[];
        };
        RING(typed, __type(value, struct all););
        RING(bare);
        struct slots { enum mood mood; int slots[3]; };
        struct {
            __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY); __uint(max_entries, 1); __uint(pinning, 1);
            __type(key, __u32); __type(value, struct slots);
        } each SEC(".maps");
        const volatile signed char small;
        const volatile unsigned long long large;
        const volatile enum mood mood;
        int syncs;
        ON_SYNC {
            struct all *a = trace_reserve(&typed, sizeof(*a) + 8);
            struct slots *s = bpf_map_lookup_elem(&each, &(int){ 0 });
            char word[] = "ab";
            if (s) *s = (struct slots){ GLAD, { 1, -2, 3 } };
            if (!a) return 0;
            a->small = small; a->large = large; a->mood = mood; a->where = (void *)0xabc;
            a->low = -3; a->high = 300; a->point.x = -1; a->point.y = 2;
            __builtin_memcpy(a->bytes, "\\1\\2\\377", 3); a->list[0] = 5; a->list[1] = 6;
            __builtin_memcpy(a->full, "full", 4); __builtin_memcpy(a->rest, "tail", 5);
            bpf_ringbuf_submit(a, 0);
            bpf_ringbuf_output(&bare, word, 2, 0);
            bpf_printk("sync %d", ++syncs);
            return 0;
        }
    """,
    "flood": """
        #include "records.bpf.h"
        struct event { TRACE_HEAD; int number; };
        RING(flood, __type(value, struct event););
        ON_SYNC {
            for (int i = 0; i < 300; i++) {
                struct event *e = trace_reserve(&flood, sizeof(*e));
                if (e) { e->number = i; bpf_ringbuf_submit(e, 0); }
            }
            return 0;
        }
    """,
    "places": """
        struct event { __u64 timestamp; __u32 pid, place; } *unused;
        RING(hits);
        #define AT(n, section) SEC(section) int at_##n(void *context) { \\
            struct event e = { bpf_ktime_get_ns(), bpf_get_current_pid_tgid(), n }; \\
            bpf_ringbuf_output(&hits, &e, sizeof(e), 0); return 0; }
        AT(1, "ksyscall/sync") AT(2, "fentry/ksys_sync") AT(3, "kretprobe/ksys_sync")
    """,
    "unsafe": """
        struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 1);
            __type(key, int); __type(value, int); } map SEC(".maps");
        ON_SYNC { int key = 0; return *(int *)bpf_map_lookup_elem(&map, &key); }
    """,
    "nowhere": 'SEC("tp/no/such") int lost(void *context) { return 0; }',
    "hidden-write": """
        static __attribute__((noinline)) int poke(void *to)
        { return bpf_probe_write_user(to, &to, 1); }
        ON_SYNC { return poke(context); }
    """,
    "override": 'SEC("kprobe/f") int f(void *regs) { return bpf_override_return(regs, -1); }',
    "modify": 'SEC("fmod_ret/f") int f(void *context) { return -1; }',
    "kfunc": "extern void crash_kexec(void *) __ksym; ON_SYNC { crash_kexec(0); return 0; }",
    "future": "ON_SYNC { return ((long (*)(void))9999)(); }",
    "xdp": 'SEC("xdp") int drop(void *context) { return XDP_DROP; }',
}


@functools.cache
def folder() -> Path:
    """Has NAME.o for each example and each of SOURCES."""
    out = BUILD / "tests/bpf"
    out.mkdir(parents=True, exist_ok=True)
    sources = {name: HEAD + text for name, text in SOURCES.items()}
    sources |= {path.name.split(".")[0]: path.read_text() for path in EXAMPLES.glob("*.c")}
    newest = max(path.stat().st_mtime for path in [Path(__file__), *EXAMPLES.iterdir()])
    system = f"-I/usr/include/{sysconfig.get_config_var('MULTIARCH')}"
    for name, text in sources.items():
        target, draft = out / f"{name}.o", out.parent / f"bpf-{os.getpid()}.o"
        if not target.exists() or target.stat().st_mtime < newest:
            flags = "-O2 -g -target bpf -Wall -Werror -xc -c -".split()
            command = ["clang", *flags, system, f"-I{EXAMPLES}", "-o", str(draft)]
            subprocess.run(command, input=text, text=True, check=True)
            draft.replace(target)
    return out
