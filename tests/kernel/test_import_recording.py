"""The kernel's own text, once imported, beside the recording of the same buffer."""

import json
import re

import harness
import pytest
from imported import bodies, formats, query, rows
from scripts import EVERYTHING

TAKE = """
    take() {
        echo 0 >$T/tracing_on
        cat $T/trace >$1.txt
        name=$1
        shift
        for option; do
            echo $option >$T/trace_options
            cat $T/trace >$name-$option.txt
            echo no$option >$T/trace_options
        done
        trace-cmd extract -o $name.dat
        echo nop >$T/current_tracer
        echo >$T/set_event
    }
    start() {
        echo 0 >$T/tracing_on
        echo $1 >$T/current_tracer
        shift
        echo "$@" >$T/set_event
        echo 1 >$T/tracing_on
    }
"""

TRACERS = (
    TAKE
    + """
    truncate -s 1M /tmp/disk
    losetup /dev/loop0 /tmp/disk
    write() { dd if=/dev/zero of=/dev/loop0 bs=4k count=2 conv=fsync 2>/dev/null; }

    start nop 'sched:*' 'irq:*' 'workqueue:*' 'block:*' 'raw_syscalls:*' 'syscalls:*' 'task:*'
    write
    echo 'a, fd: 10, "b"' >/tmp/file
    echo hello >$T/trace_marker
    take options fields

    echo 1 >/sys/block/loop0/trace/enable
    start blk
    write
    take blk
    echo 0 >/sys/block/loop0/trace/enable
    losetup -d /dev/loop0

    echo 8 >$T/buffer_size_kb
    start nop 'sched:*' 'raw_syscalls:*'
    taskset 2 usleep 1000
    taskset 1 dd if=/dev/zero of=/dev/null count=300 2>/dev/null
    take overwritten
    echo 1408 >$T/buffer_size_kb

    echo vfs_read ksys_read do_nanosleep hrtimer_start_range_ns schedule >$T/set_ftrace_filter
    start function
    usleep 20000; read -r line </proc/version
    take function sym-offset sym-addr
    start function_graph
    for option in funcgraph-abstime funcgraph-proc nosleep-time; do
        echo $option >$T/trace_options
    done
    echo >$T/trace
    usleep 20000; read -r line </proc/version
    take function_graph funcgraph-tail
    echo function_graph >$T/current_tracer
    for option in nofuncgraph-abstime nofuncgraph-proc sleep-time; do
        echo $option >$T/trace_options
    done
    rm /tmp/disk /tmp/file
"""
)

LATENCY_TRACERS = (
    TAKE
    + """
    echo 0 >$T/options/function-trace
    for tracer in wakeup wakeup_rt; do
        echo 0 >$T/tracing_max_latency
        start $tracer
        usleep 20000; taskset 1 taskset 2 true
        echo 0 >$T/tracing_on
        cat $T/trace >$tracer.txt
    done
    echo 1 >$T/options/function-trace

    echo 10000 >$T/hwlat_detector/width
    echo 50000 >$T/hwlat_detector/window
    echo 1 >$T/tracing_thresh
    start hwlat
    usleep 200000
    take hwlat
    echo 0 >$T/tracing_thresh

    echo 2000 >$T/osnoise/runtime_us
    echo 20000 >$T/osnoise/period_us
    start osnoise 'osnoise:*'
    usleep 100000
    take osnoise

    echo 10000 >$T/osnoise/timerlat_period_us
    start timerlat 'osnoise:*'
    usleep 100000
    take timerlat

    for file in osnoise/period_us osnoise/runtime_us hwlat_detector/window; do
        echo 1000000 >$T/$file
    done
    echo 500000 >$T/hwlat_detector/width
    echo 1000 >$T/osnoise/timerlat_period_us
"""
)


# The fields that an import lacks, or has with another type or value, by the reason.
UNLIKE = {
    "the kernel does not print it": """
        exit_mmap.mm inet_sock_set_state.skaddr sk_data_ready.skaddr tcp_cong_state_set.skaddr
        tcp_destroy_sock.skaddr tcp_rcv_space_adjust.skaddr tcp_receive_reset.skaddr
        function.args funcgraph_entry.args
    """,
    "it is printed only after an NMI": "hwlat.nmi_count hwlat.nmi_total_ts",
    "it prints as names whose numbers differ between kernels, so the names are kept": """
        kmalloc.gfp_flags kmem_cache_alloc.gfp_flags mm_page_alloc.gfp_flags
        percpu_alloc_percpu.gfp_flags kfree_skb.reason
        iomap_iter_dstmap.flags sb_clear_inode_writeback.state
        sb_mark_inode_writeback.state writeback_dirty_inode.flags writeback_dirty_inode.state
        writeback_dirty_inode_start.flags writeback_dirty_inode_start.state
        writeback_mark_inode_dirty.flags writeback_mark_inode_dirty.state
        writeback_dirty_inode_enqueue.state writeback_lazytime.state writeback_lazytime_iput.state
        writeback_single_inode.state writeback_single_inode_start.state
    """,
    "it prints in bytes as `ofs`, and text does not tell the size of a page": """
        mm_filemap_add_to_page_cache.index mm_filemap_delete_from_page_cache.index
        mm_filemap_fault.index mm_filemap_map_pages.index mm_filemap_map_pages.last_index
        mm_filemap_get_pages.index mm_filemap_get_pages.last_index
    """,
    "it prints only as part of other values, which are the fields": """
        timer_start.now timer_start.flags
        sock_recv_length.ret sock_send_length.ret itimer_state.value_sec
        itimer_state.value_nsec itimer_state.interval_sec itimer_state.interval_nsec
        tcp_probe.saddr tcp_probe.daddr tcp_probe.sport tcp_probe.dport
    """,
    "the event has no known layout, so the names that are printed are kept": """
        tick_stop.dependency mm_lru_insertion.flags
    """,
    "text does not tell that the number is a `const char *`": """
        sys_enter_execve.filename sys_enter_mkdir.pathname sys_enter_newfstatat.filename
        sys_enter_openat.filename sys_enter_readlink.path sys_enter_write.buf
    """,
    "only their difference is printed": "funcgraph_exit.calltime funcgraph_exit.rettime",
}
PINNED = {name for names in UNLIKE.values() for name in names.split()}
# The events that the scripts cause, and that have no known layout.
INFERRED = """
    formats_open free_vmap_area_noflush hrtimer_rearm itimer_state mm_lru_insertion netif_rx_exit
    rseq_update skb_copy_datagram_iovec tick_stop timer_base_idle tmigr_cpu_active
    tmigr_cpu_idle tmigr_handle_remote tmigr_handle_remote_cpu
""".split()
MICROSECOND = 1000


def columns(path, events):
    """For each field of `events`: its type and value, and its symbol, in each row of each CPU."""
    taken = {"ts", "cpu", "pid", "comm", "text", "stack", "instance", "lost_before"}
    found, names = {}, list(events)
    for start in range(0, len(names), 50):
        parts = []
        for name in names[start : start + 50]:
            cells = [
                f'"field_{field}"' if field in taken else f'"{field}"' for field in events[name]
            ]
            cells = [
                f"typeof({c}) || ':' || hex({c}) || ' ' || "
                f"iif(typeof({c}) = 'integer', ksym({c}), '')"
                for c in cells
            ]
            parts.append(f"select '{name}', cpu, {' || char(59) || '.join(cells)} from \"{name}\"")
        for name, _, cells in sorted(
            query(" union all ".join(parts), path), key=lambda row: row[1]
        ):
            for field, cell in zip(events[name], cells.split(";")):
                found.setdefault((name, field), []).append(cell.split(" ", 1))
    return found


def is_same_column(got, wanted, is_pointer):
    """Functions have made-up addresses, and the kernel prints a hash in place of a pointer."""
    pairs = list(zip(got, wanted, strict=True))
    if all(a[0] == b[0] or (a[1] and a[1] == b[1]) for a, b in pairs):
        return True
    values = {(a[0], b[0]) for a, b in pairs}
    return (
        is_pointer
        and all(a[1] and b[1] for a, b in pairs)
        and len(values) == len({a for a, _ in values}) == len({b for _, b in values})
    )


def differences(path, recording):
    """Each event and "event.field" of the recording that the import lacks or has otherwise."""
    ours, theirs = formats(path), formats(recording)
    fired = [name for (name,) in query("select distinct name from events", recording)]
    found = {name: "absent" for name in fired if name not in ours}
    fired = [name for name in fired if name in ours]
    found |= {f"{name}.{f}": "absent" for name in fired for f in theirs[name].keys() - ours[name]}
    shared = {name: [field for field in theirs[name] if field in ours[name]] for name in fired}
    shared = {name: names for name, names in shared.items() if names}
    got, wanted = columns(path, shared), columns(recording, shared)
    # For a probe's string that it could not read, the kernel records none and prints this.
    for row in got.get(("formats_open", "name"), ()):
        row[0] = row[0].replace("text:" + b"(fault)".hex().upper(), "text:")
    for (name, field), column in wanted.items():
        if not is_same_column(
            got[name, field], column, "*" in ours[name][field] + theirs[name][field]
        ):
            found[f"{name}.{field}"] = next(
                p for p in zip(got[name, field], column) if p[0] != p[1]
            )
    return found


def on(script, *kernels, **options):
    marks = (pytest.mark.guest(script, kernel=kernel, **options) for kernel in kernels)
    return [pytest.param(kernel, marks=mark) for kernel, mark in zip(kernels, marks)]


def unexplained(guest, text, recording):
    said = harness.ours("import", guest.path(text)).stderr
    assert "not in a known layout" not in said and ", 0 unused" in said
    found = differences("trace.dat", guest.path(recording))
    # A call's name stands in place of its number.
    return {k: v for k, v in found.items() if k not in PINNED and not k.endswith(".__syscall_nr")}


def assert_same_spans(recording, *kinds):
    sql = "select kind, cpu, pid, name, duration from spans where kind = '{}' order by cpu, end_ts"
    for kind in kinds:
        got, wanted = (query(sql.format(kind), path) for path in ("trace.dat", recording))
        assert wanted, kind
        got, wanted = (sorted((*r[:4], int(r[4])) for r in found) for found in (got, wanted))
        assert [row[:4] for row in got] == [row[:4] for row in wanted]
        assert all(abs(a[4] - b[4]) <= MICROSECOND for a, b in zip(got, wanted)), kind


everything = on(EVERYTHING, "6.12", "newest", modules=["loop"], timeout=120)
tracers = on(TRACERS, "6.12", "newest", modules=["loop"])
latency_tracers = pytest.mark.guest(LATENCY_TRACERS, kernel="6.12-rt")


@pytest.mark.parametrize("kernel", everything)
def test_every_event_has_the_fields_of_its_recording(guest, kernel):
    found = unexplained(guest, "kernel.txt", "all.dat")
    sql = "select name, count(*) from events group by name"
    assert query(sql) == query(sql, guest.path("all.dat")) and len(query(sql)) >= 200
    # A timer or a kernel thread may fire an event that the script does not cause.
    inferred = query("select distinct name from events where system = 'imported'")
    by_chance = {name for (name,) in inferred} - set(INFERRED)
    assert len(by_chance) <= 10, by_chance
    assert {k: v for k, v in found.items() if k.split(".")[0] not in by_chance} == {}
    sql = "select distinct name, system from events"
    assert {*map(tuple, query(sql))} - {*map(tuple, query(sql, guest.path("all.dat")))} == {
        (name, "imported") for (name,) in inferred
    }


@pytest.mark.parametrize("kernel", everything)
def test_analyses_agree(guest, kernel):
    harness.ours("import", guest.path("kernel.txt"), "--machine=x86_64")
    recording = guest.path("all.dat")
    assert_same_spans(recording, "run", "wakeup", "sleep", "irq", "softirq", "syscall", "block")
    got, wanted = (harness.ours("mem", "-i", path).stdout for path in ("trace.dat", recording))
    assert sorted(got.splitlines()) == sorted(wanted.splitlines())
    between = "--between", "workqueue_queue_work.work", "workqueue_execute_start.work"
    got, wanted = (
        json.loads(harness.ours("latency", *between, "--format=json", "-i", path).stdout)["groups"]
        for path in ("trace.dat", recording)
    )
    assert wanted and sum(row["count"] for row in got) == sum(row["count"] for row in wanted)


@pytest.mark.parametrize("kernel", tracers)
@pytest.mark.parametrize(
    "text",
    "options overwritten function function-sym-offset function-sym-addr function_graph "
    "function_graph-funcgraph-tail".split(),
)
def test_tracers_and_options(guest, kernel, text):
    recording = text.split("-")[0] + ".dat"
    assert unexplained(guest, f"{text}.txt", recording) == {}
    if text.startswith("function_graph"):
        assert_same_spans(guest.path(recording), "function")


@pytest.mark.parametrize("kernel", tracers)
def test_the_option_fields(guest, kernel):
    found = unexplained(guest, "options-fields.txt", "options.dat")
    # The kernel prints these as "UNKNOWN TYPE 5" and "<INVALID-SIZE>".
    assert found.pop("print") == found.pop("sys_enter.args") == "absent"
    # It prints these bytes twice, as text and in hexadecimal, and the field keeps both.
    assert list(found) == (["sys_enter_write.__buf_val"] if kernel == "newest" else [])
    assert_same_spans(guest.path("options.dat"), "run", "wakeup", "softirq", "block")


@pytest.mark.parametrize("kernel", tracers)
def test_an_overwritten_buffer_lost_as_many(guest, kernel):
    harness.ours("import", guest.path("overwritten.txt"))
    got, wanted = (
        re.search(r'"kernel_lost": *(\d+)', harness.ours("summary", "--format=json", path).stdout)[
            1
        ]
        for path in ("trace.dat", guest.path("overwritten.dat"))
    )
    assert got == wanted != "0"


@pytest.mark.parametrize("kernel", tracers)
def test_the_blk_tracer_is_kept_as_text(guest, kernel):
    harness.ours("import", guest.path("blk.txt"))
    wanted = re.findall(r"\d: +(7,0 .*)", guest.text("blk.txt"))
    assert wanted and bodies() == [f"text: {body}" for body in wanted]
    sql = "select count(*) from events"
    assert query(sql) == query(sql, guest.path("blk.dat"))


@latency_tracers
@pytest.mark.parametrize("tracer", ["hwlat", "osnoise", "timerlat"])
def test_latency_tracers(guest, tracer):
    assert unexplained(guest, f"{tracer}.txt", f"{tracer}.dat") == {}
    lines = guest.text(f"{tracer}.txt")
    shown = [row.body for row in rows("-N") if row.name == tracer]
    assert shown and all(body in lines for body in shown)


@latency_tracers
@pytest.mark.parametrize("tracer", ["wakeup", "wakeup_rt"])
def test_wakeup_tracers(guest, tracer):
    """Their text is of the worst case, which is in a buffer that no recording holds."""
    harness.ours("import", guest.path(f"{tracer}.txt"))
    pid = re.search(r"task: .*-(\d+) \(uid", guest.text(f"{tracer}.txt"))[1]
    ours, theirs = formats("trace.dat"), formats(guest.path("hwlat.dat"))
    for event in "wakeup", "context_switch":
        assert query(f"select next_pid from {event}") == [[pid]]
        assert theirs[event].keys() <= ours[event].keys()
