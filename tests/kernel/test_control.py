"""The commands that control and show ftrace, and the command lines that other tools run."""

import re

import ftrace
import pytest
from ftrace import succeeded
from harness import debian, ours

ALIKE = [
    "stat",
    "stat -o -t -B one",
    "list -s",
    "list -t -C",
    "list -p",
    "list -o",
    "list -B",
    "list -e",
    "list -e ^SCHED_wak",
    "list -e sched_switch -F",
    "list -e sched_switch -F --full",
    "list -e sched_switch -l",
    "list -e sched_switch -R",
    "list -f ^vfs_re",
    "show",
    "show -f -c 1 -B one",
    "show -s",
    "show --tracing_on --current_tracer --buffer_size --buffer_total_size --cpumask",
    "show --ftrace_filter --ftrace_notrace --ftrace_pid --graph_function --graph_notrace",
    "snapshot",
    "snapshot -c 1",
    "stack",
]
SHOWING = r"""
    echo 'p:probe vfs_fsync' >$T/kprobe_events; echo 'pair u64 lat' >$T/synthetic_events
    echo 'p:user /busybox/busybox:0x1000' >$T/uprobe_events
    trace-cmd start -p function_graph -l 'vfs_fs*' -g vfs_fsync -n kfree -P 1 \
        -C mono -b 100 -M 2 \
        -e sched_switch -f 'prev_pid == 1' -R traceon -e irq -e hrtimer_start \
        -B one -e sched_waking -R hist:keys=pid -B two
    sleep 0.05; markers 3 -c 1; trace-cmd snapshot -s; markers 2 -c 1
    markers 2 -i one; trace-cmd stop -t -a
    run overview trace-cmd list
    run codecs trace-cmd list -c --presets
    run plugins trace-cmd list -P -O
    run proto trace-cmd list -f '^vfs_read$' --proto
    run newer trace-cmd show --buffer_percent --buffer_subbuf_size --max_latency
    run hist trace-cmd show -B one --trigger sched_waking --hist sched:sched_waking
    run nowhere trace-cmd show -B onw
    complete() { trace-cmd complete -- "$@" | xargs; }
    { complete record -e sched_sw; complete start -e irq:irq_h; complete record -p func
      complete record -C mo; complete stop -B ''; complete record -l vfs_fsy
      complete record -O noov; complete list -e sched_sw; } >completions
""" + "".join(
    f"run {i} trace-cmd {a}; run d{i} debian {a}\n" for i, a in enumerate(ALIKE)
)
showing = pytest.mark.guest(SHOWING, timeout=90)


@showing
@pytest.mark.parametrize("arguments", ALIKE)
def test_the_text_is_debians(guest, arguments):
    number = ALIKE.index(arguments)
    # It says so whenever the stack tracer is off.
    theirs = guest.text(f"d{number}.out").replace("Error reading stack tracer status\n\n", "")
    assert theirs and succeeded(guest, str(number)) == theirs


@showing
def test_other_listings(guest):
    headings = re.findall(r"^([\w ]+):$", succeeded(guest, "overview"), re.M)
    assert headings[:4] == ["event systems", "events", "tracers", "options"]
    assert re.search(
        r"\tzstd, .*\tzlib, .*^sched: .*^net: ", succeeded(guest, "codecs"), re.S | re.M
    )
    assert re.search(
        r"plugin_sched_switch\.so.*option:\ttailprint", succeeded(guest, "plugins"), re.S
    )
    assert succeeded(guest, "proto").startswith("vfs_read(struct file *file, char *buf, ")
    assert succeeded(guest, "newer") == "50\n4\n0\n"
    assert re.match(r"hist:keys=pid.*hitcount: +\d+", succeeded(guest, "hist"), re.S)
    assert guest.result("nowhere").returncode == 2 and "mean 'one'" in guest.text("nowhere.err")


@showing
def test_completion_asks_the_kernel(guest):
    assert guest.text("completions").splitlines() == [
        "sched_swap_numa sched_switch",
        "irq:irq_handler_entry irq:irq_handler_exit",
        "function function_graph",
        "mono mono_raw",
        "one two",
        "vfs_fsync vfs_fsync_range",
        "nooverwrite",
        "sched_swap_numa sched_switch",
    ]


SWITCHING = r"""
    few_symbols
    each() { for folder in $T $T/instances/a $T/instances/b; do "$1" $folder; done | xargs; }
    is_on() { cat $1/tracing_on; }
    count() { grep -c mark $1/trace || true; }
    mark() { echo mark >$1/trace_marker; }
    trace-cmd start -p nop -B a -B b
    for command in stop 'stop -B a' 'restart -a' restart 'stop -a' 'stop -t -B a' 'restart -t -a'
    do trace-cmd $command; echo "$command: $(each is_on)"; done >switches
    for command in 'clear' 'clear -B b' 'clear -a'
    do each mark >/dev/null; trace-cmd $command; echo "$command: $(each count)"; done >>switches
    run unknown trace-cmd stop -B c; each is_on >>switches

    trace-cmd stop; trace-cmd set -e sched_switch; trace-cmd set -e sched_waking -B c -e irq
    trace-cmd set -v -e sched_switch -B c -B d; settings -q >set
    run set-waits trace-cmd set -q --user nobody id -u
    run forks trace-cmd start -e irq --fork sh -c 'sleep 1; touch late'; ls >at-once
    run waits trace-cmd start -e irq -F --date sh -c 'cat $T/set_event_pid; echo $$'
    trace-cmd reset -B d -d -t

    each mark; trace-cmd snapshot -s -B a; echo later >$T/instances/a/trace_marker
    trace-cmd set -e irq -B a -e irq -B b -e irq
    run snapshot trace-cmd extract -s -B a -o snapshot.dat
    run named trace-cmd extract -B a -o named.dat; each count >left; settings -q >extracted
    run every trace-cmd extract -a -t -k -q --date --file-version 6 --temp /tmp -o every.dat
    cat $T/set_event >kept; trace-cmd reset -t -a
    mark $T; trace-cmd snapshot -s; trace-cmd snapshot >taken
    trace-cmd snapshot -r; trace-cmd snapshot >emptied
    trace-cmd snapshot -f; trace-cmd snapshot >freed
    printf 'mark \033[2J\n' >$T/trace_marker; timeout 1 trace-cmd show -p >piped || true
    count $T >after-pipe

    echo vfs_read >$T/stack_trace_filter; trace-cmd stack --start; cat /proc/version >/dev/null
    run deepest trace-cmd stack; trace-cmd stat | tail -n 2 >stack-stat
    trace-cmd stack --stop --reset; trace-cmd stack | head -n 1 >stopped
    cat $T/stack_max_size >>stopped; : >$T/stack_trace_filter
"""
switching = pytest.mark.guest(SWITCHING, timeout=90)


@switching
def test_stop_restart_and_clear_touch_what_is_named(guest):
    assert guest.text("switches").splitlines() == [
        "stop: 0 1 1",
        "stop -B a: 0 0 1",
        "restart -a: 0 1 1",
        "restart: 1 1 1",
        "stop -a: 1 0 0",
        "stop -t -B a: 0 0 0",
        "restart -t -a: 1 1 1",
        "clear: 0 1 1",
        "clear -B b: 1 2 0",
        "clear -a: 0 0 0",
        "1 1 1",
    ]
    assert guest.result("unknown").returncode == 2


@switching
def test_set_changes_only_what_it_is_given(guest):
    found = ftrace.settings(guest.text("set"))
    assert (found["set_event"], found["tracing_on"]) == ("sched:sched_waking", "0")
    assert "instances/c/set_event" not in found and found["instances/d/set_event"] == ""
    assert succeeded(guest, "set-waits") == "65534\n"


@switching
def test_start_runs_a_command(guest):
    assert guest.result("forks").returncode == 0 and "late" not in guest.text("at-once").split()
    followed, own = succeeded(guest, "waits").split()
    assert followed == own and "--date has no effect" in guest.text("waits.err")


@switching
def test_extract_touches_only_what_is_named(guest):
    def marks(name):
        events = ftrace.events(guest.path(f"{name}.dat"))
        return [(e.buffer, e.body.split()[-1]) for e in events if e.name == "print"]

    assert (marks("snapshot"), marks("named")) == ([("a", "mark")], [("a", "later")])
    assert guest.text("left") == "1 0 1\n" and marks("every") == [("", "mark"), ("b", "mark")]
    found = ftrace.settings(guest.text("extracted"))
    assert found["instances/a/set_event"] == "" and found["instances/a/tracing_on"] == "1"
    assert "irq:" in found["set_event"] and "irq:" in found["instances/b/set_event"]
    assert "irq:" in guest.text("kept") and succeeded(guest, "every") == ""
    assert ftrace.parse(debian("report", guest.path("every.dat")).stdout)[0].time > 1e9


@switching
def test_snapshot_and_pipe(guest):
    assert "write: mark" in guest.text("taken") and "is allocated" in guest.text("emptied")
    assert "is freed" in guest.text("freed")
    assert r"mark \x1b[2J" in guest.text("piped") and guest.text("after-pipe") == "0\n"


@switching
def test_stack(guest):
    assert re.match(r"\(stack tracer running\)\n.*Depth.* 0\) ", succeeded(guest, "deepest"), re.S)
    assert "Stack tracing is enabled" in guest.text("stack-stat")
    assert guest.text("stopped") == "(stack tracer not running)\n0\n"


JOIN = """SELECT start.pid, (end.TIMESTAMP_USECS - start.TIMESTAMP_USECS) AS lat
    FROM sched_waking AS start JOIN sched_switch AS end ON start.pid = end.next_pid"""
RESETTING = rf"""
    few_symbols; echo 1410 >$T/buffer_size_kb; settings >pristine
    echo '{JOIN}' >join.sql
    run printed trace-cmd sqlhist -n wake -f join.sql; cat $T/dynamic_events >after-printing
    run actions trace-cmd sqlhist -n wake -m lat -s -T -S next_comm,prev_pid -f join.sql
    run change trace-cmd sqlhist -c lat -f join.sql
    run no-variable trace-cmd sqlhist -m nope -f join.sql
    run made trace-cmd sqlhist -e -n wake -m lat -s -T -f join.sql
    run counted trace-cmd sqlhist -e SELECT vec FROM softirq_entry
    trace-cmd record -e wake -o wake.dat sh -c 'sleep 0.05; sleep 0.05'
    trace-cmd show --hist softirq_entry >histogram

    printf '%s\n' 'p:k vfs_fsync' 'r:kr vfs_fsync' 'p:u /busybox/busybox:0x1000' \
        'r:ur /busybox/busybox:0x1000' 'e:e/e sched.sched_waking' 'f:f vfs_fsync' |
        while read -r probe; do echo "$probe" >>$T/dynamic_events; done
    trace-cmd start -p function -l vfs_fsync -l vfs_read:traceon:5 -n kfree --func-stack -T -P 1 \
        -c -M 1 -C mono -e sched_switch -f 'prev_pid == 1' -R 'enable_event:irq:softirq_raise' \
        -B a -e irq -B b -e irq -B c -e irq
    run invalid trace-cmd reset -a -t -d
    trace-cmd reset -B a -b 255 -B b -d; settings -q >some
    kinds() {{
        trace-cmd reset "$@"; sed 's,.*[a-z]/\([a-z]*\)[[:space:]].*,\1,' $T/dynamic_events | xargs
    }}
    {{ kinds -k all; kinds -k kprobe -k uretprobe -k synth -k eprobe -k fprobe -k uprobe
       kinds -k kprobe -k uretprobe; kinds -b 1410 -a -d; }} >kinds
    settings >reset
"""
resetting = pytest.mark.guest(RESETTING, timeout=90)


@resetting
def test_sqlhist(guest):
    assert re.match(
        r"echo 's:wake pid_t pid; u64 lat;' >> \S+/dynamic", succeeded(guest, "printed")
    )
    assert guest.text("after-printing") == ""
    for action in r"trace\(wake,", r"snapshot\(\)", r"save\(next_comm,prev_pid\)":
        assert re.search(r"onmax\(\$\w*lat\w*\)\." + action, succeeded(guest, "actions"))
    assert re.search(r"onchange\(\S+\.trace\(Anonymous,", succeeded(guest, "change"))
    assert guest.result("no-variable").returncode == 2
    succeeded(guest, "made"), succeeded(guest, "counted")
    assert re.search(r"{ vec: +\d+ } hitcount", guest.text("histogram"))


@resetting
def test_reset(guest):
    assert guest.result("invalid").returncode == 2
    some = ftrace.settings(guest.text("some"))
    assert (some["instances/a/set_event"], some["instances/a/buffer_size_kb"]) == ("", "255")
    assert "instances/b/set_event" not in some and "irq:" in some["instances/c/set_event"]
    assert some["current_tracer"] == "function"
    assert guest.text("kinds").splitlines() == ["wake k kr u ur e f", "wake k u ur e f", "k ur", ""]
    assert guest.text("reset") == guest.text("pristine")


FIELD = r"""
    few_symbols
    t=trace-cmd
    $t reset; $t start -b 4096 --cmdlines-size 4096 -C local -e sched_switch -p function -l vfs_read
    sleep 0.1; $t stop; $t extract -o devlib.dat; $t report devlib.dat >devlib.txt
    $t reset; $t start -b 4096 -e sched_switch -p function_graph -l 'vfs_*' -g vfs_read; $t reset
    $t record -e sched_switch -o devlib-record.dat >record.out &
    await 'grep -q Ctrl record.out'; kill -INT $!; wait $!
    $t record -p nop -e sched:sched_switch -e irq -o kernelshark.dat sleep 0.1

    $t start -C mono -b 8000 -D -i -e '*fence:*fence_signaled' -e 'amdgpu:*' -e sched:sched_switch
    $t stat >gpuvis.stat; $t extract -k -o gpuvis.dat; $t restart; $t snapshot -f
    $t report -l gpuvis.dat >gpuvis.txt; $t stat >gpuvis.after; $t reset

    $t set -B chrome; $t stat >chrome.stat
    $t record -B chrome -e sched_switch -b 8 -s 1000000 -o chrome.dat >chrome.out 2>chrome.err &
    await 'grep -q Ctrl chrome.out'; markers 2000 -i chrome; kill -INT $!; finish chrome $!
    ls $T/instances >chrome.kept; $t reset -B chrome; ls $T/instances >chrome.gone
    run crash $t

    debian record -e sched_switch -b 200 -B side -o trace.dat \
        sh -c 'markers 20000; sleep 0.5; killall -KILL debian' >/dev/null 2>&1 || true
    await '! pidof debian >/dev/null'; $t reset -t -a -d; ls >leftovers
    debian restore -c -o debian.partial; $t restore -c
    $t restore -o here.dat trace.dat.cpu1 trace.dat.cpu0
    debian restore -i trace-partial.dat -o by-debian.dat trace.dat.cpu0 trace.dat.cpu1
    run bare $t restore
"""
field = pytest.mark.guest(FIELD, timeout=90)


@field
def test_devlib_and_kernelshark(guest):
    assert {"sched_switch", "function"} == {e.name for e in ftrace.parse(guest.text("devlib.txt"))}
    assert "sched_switch" in ftrace.names(guest.path("devlib-record.dat"))
    assert {"sched_switch", "softirq_entry"} <= ftrace.names(guest.path("kernelshark.dat"))


@field
def test_gpuvis(guest):
    for name in "gpuvis.stat", "gpuvis.after":
        assert re.search("fence_signaled.*Clock: mono.*Tracing is enabled", guest.text(name), re.S)
    assert "sched_switch" in guest.text("gpuvis.txt")


@field
def test_chromeos_and_crash(guest):
    assert "\nInstances:\n chrome\n" in guest.text("chrome.stat")
    assert "events lost" in succeeded(guest, "chrome")
    assert (guest.text("chrome.kept"), guest.text("chrome.gone")) == ("chrome\n", "")
    assert "trace-cmd version" in guest.text("crash.out")


@field
def test_restore_takes_debians_leftovers(guest):
    assert "trace.dat.side.cpu0" in guest.text("leftovers")
    cpu_files = [guest.path(f"trace.dat.cpu{cpu}") for cpu in (0, 1)]
    ours("restore", "-i", guest.path("debian.partial"), "-o", "elsewhere.dat", *cpu_files)
    wanted = ftrace.markers(debian("report", guest.path("by-debian.dat")).stdout)
    assert len(wanted[0]) > 10000 and guest.result("bare").returncode == 0
    for path in "elsewhere.dat", guest.path("here.dat"), guest.path("trace.dat"):
        assert ftrace.markers(debian("report", path).stdout) == wanted
