"""Each flag of record, by its effect on tracefs while it runs, or on the file."""

import re
import time

import ftrace
import pytest
from ftrace import succeeded
from harness import debian, ours

SWITCH = "events/sched/sched_switch/"
WAKING = "events/sched/sched_waking/"
# What a flag must do to the settings, as regular expressions. A missing setting is "".
SETTINGS = {
    "-e sched_switch -e irq:softirq_e* -e timer/hrtimer_init": {
        "set_event": r"(irq:softirq_e\w+\\n){2}sched:sched_switch\\ntimer:hrtimer_init",
        "tracing_on": "1",
        "set_event_notrace_pid": r"\d+(\\n\d+)+",
    },
    "-e sched -v -e '*_wa*' -e sched_switch": {"set_event": r"(?!.*(_wa|_switch)).*_fork.*"},
    "-e all -v -e syscalls -e '[a-r]*:*' -e 's[d-z]*:' -e '[t-z]*:*'": {
        "set_event": r"(?!.*irq:).*sched:.*"
    },
    "-i -e nonesuch -e ftrace:print -e sched_switch --no-filter": {
        "set_event": "sched:sched_switch",
        "set_event_notrace_pid": "",
    },
    "-e sched_switch -f 'prev_pid == 1' -f 'next_pid > 2' -R stacktrace:3000": {
        SWITCH + "filter": r"\(prev_pid == 1\)&&\(next_pid > 2\)",
        SWITCH + "trigger": r"stacktrace:count=\d+",
    },
    "-e sched -f 'next_pid == 1'": {SWITCH + "filter": "next_pid == 1", WAKING + "filter": ""},
    "-p nop -v -e sched_waking -R 'traceoff if pid == -1'": {
        WAKING + "enable": r"0\*",
        WAKING + "trigger": "traceoff:unlimited if pid == -1",
    },
    "-p function -l vfs_read -l '^vfs_writev?$' -n kfree --func-stack -l 'vfs_fsync:traceon'": {
        "current_tracer": "function",
        "buffer_size_kb": "61..",
        "set_ftrace_filter": r"((vfs_read|vfs_writev?)\\n){3}vfs_fsync:traceon:unlimited",
        "set_ftrace_notrace": "kfree",
        "options/func_stack_trace": "1",
        "set_ftrace_notrace_pid": r"\d+.*",
    },
    "-p function_graph -l 'vfs_*' -g vfs_read -n vfs_statx --max-graph-depth 3": {
        "current_tracer": "function_graph",
        "set_graph_function": "vfs_read",
        "set_graph_notrace": "vfs_statx",
        "max_graph_depth": "3",
    },
    "-p nop --module 9p": {"set_ftrace_filter": r"(\S+ \[9p\](\\n)?){50,}"},
    "-p nop --module 9p -l '*_getattr*' -n '*_dotl'": {
        "set_ftrace_filter": r"(\w+_getattr\S* \[9p\](\\n)?)+",
        "set_ftrace_notrace": r"(\w+_dotl \[9p\](\\n)?)+",
    },
    "-p nop --func-stack --force": {"options/func_stack_trace": "1"},
    "-p nop -T -d -O nooverwrite -O record-tgid": {
        "options/stacktrace": "1",
        "options/function-trace": "0",
        "options/overwrite": "0",
        "options/record-tgid": "1",
        "/proc/sys/kernel/ftrace_enabled": "1",
    },
    "-p nop -D": {"options/function-trace": "0", "/proc/sys/kernel/ftrace_enabled": "0"},
    "-p nop -P 1,2 -P 3 -c": {
        "set_event_pid": r"1\\n2\\n3",
        "set_ftrace_pid": r"1\\n2\\n3",
        "options/event-fork": "1",
        "options/function-fork": "1",
    },
    "-p nop -F": {"set_event_pid": r"\d+", "options/event-fork": "0"},
    "-p nop -b 2000 -C mono -M 2 --cmdlines-size 20000 -s 0": {
        "buffer_size_kb": "200.",
        "trace_clock": r".*\[mono\].*",
        "tracing_cpumask": "2",
        "saved_cmdlines_size": r"[2-9]\d{4}",
        "buffer_percent": "0",
    },
    "-C boot -e sched_switch -B one -e irq_handler_entry -M 1 -b 100 -B two -M -1 -T": {
        "set_event": "sched:sched_switch",
        "tracing_cpumask": "3",
        "options/stacktrace": "0",
        "instances/one/set_event": "irq:irq_handler_entry",
        "instances/one/tracing_cpumask": "1",
        "instances/one/buffer_size_kb": "10.",
        "instances/two/trace_clock": r".*\[boot\].*",
        "instances/two/options/stacktrace": "1",
    },
    "--profile -l 'vfs_*'": {
        "current_tracer": "function_graph",
        "max_graph_depth": "1",
        "set_event": ".*raw_syscalls:sys_enter.*",
        SWITCH + "trigger": "stacktrace:unlimited",
    },
    "--profile -S -H hrtimer_expire_entry,hrtimer/hrtimer_expire_exit,hrtimer,sp": {
        "current_tracer": "nop",
        "set_event": r"(timer:hrtimer_expire_\w+(\\n)?){2}",
        "events/timer/hrtimer_expire_entry/trigger": "stacktrace:unlimited",
    },
    "--preset sched": {"set_event": ".*irq:softirq_entry.*sched:sched_wakeup.*"},
    "--preset irq": {"set_event": ".*irq_vectors:local_timer_entry.*"},
    "--preset block": {"set_event": ".*block:block_rq_issue.*"},
    "--preset syscalls": {"set_event": r"(raw_syscalls:sys_\w+(\\n)?){2}"},
    "--preset memory": {"set_event": ".*kmem:kmalloc.*"},
    "--preset net": {"set_event": ".*net:net_dev_xmit.*"},
}
EACH = "few_symbols; echo 1410 >$T/buffer_size_kb; settings >before\n"
EACH += "".join(f"run {i} trace-cmd record -q {f} settings -q\n" for i, f in enumerate(SETTINGS))
EACH += "settings >after"


@pytest.mark.parametrize("flags", SETTINGS)
@pytest.mark.guest(EACH, timeout=120)
def test_settings_while_recording(guest, flags):
    found = ftrace.settings(succeeded(guest, str(list(SETTINGS).index(flags))))
    for path, wanted in SETTINGS[flags].items():
        assert re.fullmatch(wanted, found.get(path, "")), f"{path}={found.get(path)}"


@pytest.mark.guest(EACH, timeout=120)
def test_all_of_them_are_put_back(guest):
    assert guest.text("after") == guest.text("before")


FILES = r"""
    few_symbols
    record() { name=$1; shift; run $name trace-cmd record -o $name.dat "$@"; }
    record alone -e sched_process_exec -e sched_process_exit -F sh -c 'markers 0; true'
    record family -e sched_process_exec -F -c sh -c 'markers 0; true'
    record all -a -e sched_switch true
    record late -p nop sh -c 'echo 1 >$T/events/task/enable; ls; echo 0 >$T/events/task/enable'
    record user -p nop -q --user nobody sh -c 'id -u; echo $USER'
    record quiet -q -p nop sh -c 'echo hello | tee $T/trace_marker'
    record stderr --stderr -p nop echo hello
    record date -p nop --date sh -c 'date +%s >$T/trace_marker'
    record offset -p nop --ts-offset 5000000000000 sh -c 'cat /proc/uptime >$T/trace_marker'
    pause='echo a >$T/trace_marker; sleep 0.3; echo b >$T/trace_marker'
    record tsc -p nop -C tsc2nsec sh -c "$pause"
    record scaled -p nop -C x86-tsc --tsc2nsec --date sh -c "$pause"
    record maps -p nop --proc-map -F -c sh -c 'markers 1; true'
    sleep 100 & record pidmaps -p nop --proc-map -P $! true; kill $!
    record most -p nop -m 64 markers 10000
    mkdir elsewhere; record temp -p nop -q --temp elsewhere ls . elsewhere
    record priority -p nop -q -r 42 sh -c 'cat /proc/$PPID/task/*/stat'
    record poll -p nop --poll sh -c 'sleep 0.3; markers 5 -c 0; sleep 0.3; markers 5 -c 1'
    record slow -p nop -b 16 -s 60000000 markers 5000
    record pages -p nop --subbuf-size 8 -B big --subbuf-size 32 \
        sh -c 'markers 900; markers 900 -i big'
    record hook -H hrtimer_expire_entry,hrtimer/hrtimer_expire_exit,hrtimer,p -G sleep 0.1
    record probes --kprobe 'vfs_write n=$arg3:u32' -f 'n == 6' \
        --kretprobe 'r:mine/done vfs_write $retval' \
        --uprobe /usr/local/bin/markers:main --uprobe 'r /usr/local/bin/markers:main' -F -c \
        sh -c 'echo hello; markers 1'
    cat $T/dynamic_events >probes-left
    echo 2 >/proc/sys/kernel/kptr_restrict; umount /proc/kallsyms
    record hidden -p function -l vfs_read head /proc/version
    cat /proc/sys/kernel/kptr_restrict >restrict; echo 0 >/proc/sys/kernel/kptr_restrict
"""
files = pytest.mark.guest(FILES, timeout=120)


def recorded(guest, name, *flags):
    succeeded(guest, name)
    return ftrace.events(guest.path(f"{name}.dat"), *flags)


@files
def test_the_command_is_followed_alone_or_with_its_children(guest):
    assert [e.name for e in recorded(guest, "alone")] == [
        "sched_process_exec",
        "sched_process_exit",
    ]
    assert [e.task for e in recorded(guest, "family")] == ["sh", "markers"]


@files
def test_formats_are_saved_for_all_events_or_for_those_met(guest):
    assert "kmem:kfree" in ours("report", "-E", guest.path("all.dat")).stdout
    assert "kmem:kfree" not in ours("report", "-E", guest.path("late.dat")).stdout
    assert "task_rename" in {event.name for event in recorded(guest, "late")}


@files
def test_the_commands_user_and_output(guest):
    assert succeeded(guest, "user") == "65534\nnobody\n"
    assert (succeeded(guest, "quiet"), guest.text("quiet.err")) == ("hello\n", "")
    assert succeeded(guest, "stderr") == "hello\n" and "kept" in guest.text("stderr.err")


@files
def test_date_and_offset(guest):
    for text in [
        ours("report", guest.path("date.dat")).stdout,
        debian("report", guest.path("date.dat")).stdout,
    ]:
        (event,) = ftrace.parse(text)
        assert 0 <= event.time - int(event.body.split()[-1]) < 2
    (event,) = recorded(guest, "offset")
    assert event.time - float(event.body.split()[1]) == pytest.approx(5000, abs=2)


@files
@pytest.mark.parametrize("name", ["tsc", "scaled"])
def test_counter_ticks_become_nanoseconds(guest, name):
    if "finds unstable" in guest.text(f"{name}.err"):
        pytest.skip("the guest's kernel gives no rate for its emulated counter")
    first, second = recorded(guest, name)
    assert 0.3 <= second.time - first.time < 2
    assert name == "tsc" or abs(first.time - time.time()) < 3600


@files
def test_address_maps_are_those_at_exit(guest):
    options = debian("dump", "--options", "-i", guest.path("maps.dat")).stdout
    assert options.count("Option PROCMAPS") >= 2
    assert re.search(r"^[0-9a-f]+ [0-9a-f]+ /usr/local/bin/markers$", options, re.M)
    assert re.search(r"^[0-9a-f]{8,} [0-9a-f]{8,} /\S+/libc\.so", options, re.M)
    assert "[stack]" in debian("dump", "--options", "-i", guest.path("pidmaps.dat")).stdout


@files
def test_a_size_limit_keeps_the_newest(guest):
    cpus = ftrace.markers(ours("report", guest.path("most.dat")).stdout)
    assert len(cpus) == 2
    for numbers in cpus.values():
        assert 800 < len(numbers) <= 2100 and numbers == list(range(numbers[0], 10000))


@files
def test_temp_holds_the_spool(guest):
    here, there = succeeded(guest, "temp").split("elsewhere:")
    assert "temp.dat" not in here and "temp.dat.spool" in there
    assert not list(guest.path("elsewhere").iterdir())


@files
def test_how_the_readers_run(guest):
    threads = [line.split() for line in succeeded(guest, "priority").splitlines()]
    assert [t[39:41] for t in threads if t[1] == "(trace-cmd-read)"] == [["42", "1"]] * 2
    # Polling outlasts a CPU that is idle.
    assert [event.cpu for event in recorded(guest, "poll")] == [0] * 5 + [1] * 5
    kept, lost = ftrace.totals(succeeded(guest, "slow"))
    assert kept < 1600 and kept + lost == 10000


@files
def test_each_buffer_has_its_own_page_size(guest):
    options = debian("dump", "--options", "-i", guest.path("pages.dat")).stdout
    assert re.findall(r"(\d+) \[Page size", options) == ["8192", "32768"]
    for tool in ours, debian:
        events = ftrace.parse(tool("report", guest.path("pages.dat")).stdout)
        assert [event.buffer for event in events] == [""] * 1800 + ["big"] * 1800


@files
def test_a_hook_is_saved_for_the_profile(guest):
    assert "give them to 'trace-cmd report --profile'" in guest.text("hook.err")
    assert "hrtimer_expire_entry:" in ours("report", "--profile", guest.path("hook.dat")).stdout


@files
def test_probes_fire_and_are_removed(guest):
    events = recorded(guest, "probes")
    assert [e.body.split()[-1] for e in events if e.name == "vfs_write"] == ["n=6"]
    assert {"done", "main", "main_return"} <= {event.name for event in events}
    assert guest.text("probes-left") == ""


@files
def test_symbols_are_read_despite_kptr_restrict(guest):
    assert {event.body.split()[0] for event in recorded(guest, "hidden")} == {"vfs_read"}
    assert guest.text("restrict") == "2\n"


MODES = r"""
    few_symbols
    echo 1 >$T/events/irq/enable; echo earlier >$T/trace_marker
    run adding trace-cmd record -q -K -e sched_switch -o adding.dat settings -q
    echo 0 >$T/events/enable
    trace-cmd record -k -e sched_switch -B kept -e irq --kprobe vfs_read true; settings -q >kept
    trace-cmd reset -t -a -d

    output=$(trace-cmd record --daemonize -p nop -o daemon.dat)
    pid=$(cat /var/run/trace-cmd-record.pid)
    markers 5
    run second trace-cmd record --daemonize --private -p nop -o second.dat
    run third trace-cmd record --daemonize -p nop -o third.dat
    kill -INT $pid $(cat /var/run/trace-cmd-record.2.pid); await '[ -z "$(ls /var/run/*.pid)" ]'
    run daemon-mistake trace-cmd record --daemonize -e nonesuch

    echo precious >flight.dat.2
    trace-cmd record --flight -p nop -b 16 -o flight.dat >flight.out 2>flight.err &
    await 'grep -q Ctrl flight.out'
    markers 5000; ls >in-flight
    kill -USR1 $!; await '[ -e flight.dat.1 ]'
    markers 7; kill -USR1 $!; await '[ -e flight.dat.3 ]'
    markers 3; kill -INT $!; finish flight $!

    run stream trace-cmd stream -p nop -B x -e sched_process_exec markers 3000
    run leaves trace-cmd stream -p function_graph -l vfs_read -F dd if=/dev/zero of=zeros count=20
    trace-cmd stream -e sched_switch 2>head.err | head -n 3 >head.out
    cat $T/set_event >after-head
    trace-cmd stream -p nop >live.out 2>live.err &
    await 'grep -q Ctrl live.err'; echo prompt >$T/trace_marker; await 'grep -q prompt live.out'
    kill -INT $!; finish live $!
    run profile trace-cmd profile -p nop --by-comm -G sleep 0.2
    run profile-file trace-cmd profile -S -e sched_switch -e sched_process_exec \
        -o profile.txt sleep 0.2
"""
modes = pytest.mark.guest(MODES, timeout=90)


@modes
def test_adding_to_what_is_traced_and_keeping_it(guest):
    during = ftrace.settings(succeeded(guest, "adding"))
    assert re.fullmatch(".*irq:softirq_entry.*sched:sched_switch", during["set_event"])
    assert "earlier" in ours("report", guest.path("adding.dat")).stdout
    after = ftrace.settings(guest.text("kept"))
    assert (after["set_event"], after["tracing_on"]) == ("sched:sched_switch", "0")
    assert "kprobes:vfs_read" in after["instances/kept/set_event"]
    assert (after["set_event_notrace_pid"], after["buffer_percent"]) == ("", "50")


@modes
def test_a_daemon_is_recording_when_it_returns(guest):
    assert len(ftrace.events(guest.path("daemon.dat"))) == 10
    succeeded(guest, "second")
    assert "is in /var/run/trace-cmd-record.2.pid" in guest.text("second.err")
    assert guest.path("second.dat").exists()
    assert guest.result("third").returncode == 1 and "being recorded" in guest.text("third.err")
    assert guest.result("daemon-mistake").returncode == 2


@modes
def test_flight_writes_a_file_for_each_signal(guest):
    succeeded(guest, "flight")
    first, second, last = (
        ftrace.markers(ours("report", guest.path(f"flight.dat.{n}")).stdout)[0] for n in (1, 3, 4)
    )
    assert 300 < len(first) < 1000 and first == list(range(first[0], 5000))
    assert (second, last) == (list(range(7)), list(range(3)))
    assert guest.text("flight.dat.2") == "precious\n" and "spool" not in guest.text("in-flight")


@modes
def test_stream_prints_in_order_and_at_once(guest):
    text = succeeded(guest, "stream")
    events = ftrace.parse(text)
    assert ftrace.markers(text) == {0: list(range(3000)), 1: list(range(3000))}
    assert [event.time for event in events] == sorted(event.time for event in events)
    assert (events[0].buffer, events[0].name) == ("x", "sched_process_exec")
    assert len(ftrace.parse(guest.text("head.out"))) == 3 and guest.text("after-head") == ""
    assert "prompt" in succeeded(guest, "live")


@modes
def test_stream_shows_a_call_without_children_on_one_line(guest):
    text = succeeded(guest, "leaves")
    assert re.search(r" us +\| +\w+\(\);$", text, re.M)
    assert text.count("() {") == text.count("funcgraph_exit")


@modes
def test_profile_sums_up_live(guest):
    for text in succeeded(guest, "profile"), guest.text("profile.txt"):
        task = re.search(r"^(task|group): sleep\b.*?(?=^task|^group|\Z)", text, re.M | re.S)[0]
        assert int(re.search(r"sched_switch:S \(\d+\) Total: (\d+)", task)[1]) > 150e6
    assert "Global CPU" in guest.text("profile.out") and succeeded(guest, "profile-file") == ""


@pytest.mark.guest(
    """
    few_symbols
    # Setting the size makes the kernel forget its names.
    loop='for i in $(seq 200); do /busybox/true; done; sleep 2; echo 4096 >$T/saved_cmdlines_size'
    trace-cmd record -e sched_process_exit sh -c "$loop"
    trace-cmd record --private -e sched_process_exit -o private.dat sh -c "$loop"
    # Here it saves none at all, as for a task that ends while its list is being read.
    loop='for i in $(seq 200); do /busybox/true; done'
    trace-cmd record -O norecord-cmd -e sched_process_exit -o unsaved.dat -F -c sh -c "$loop"
    """,
)
@pytest.mark.parametrize("name", ["trace.dat", "private.dat", "unsaved.dat"])
def test_short_lived_tasks_have_names(guest, name):
    saved = debian("dump", "--cmd-lines", "-i", guest.path(name)).stdout
    assert len(re.findall(r"^\d+ true$", saved, re.M)) >= 200
    tasks = [event.task for event in ftrace.events(guest.path(name)) if "comm=true " in event.body]
    assert tasks == ["true"] * 200
    assert "<...>" not in {event.task for event in ftrace.events(guest.path(name))}


CONTAINED = r"""
    few_symbols
    contained() { name=$1; shift; run $name unshare -pf --mount-proc "$@"; }
    contained hiding trace-cmd record -q -e sched_switch cat $T/set_event_notrace_pid
    contained following trace-cmd record -e sched_switch -F true
    contained given trace-cmd record -q -e sched_switch -P $$ cat $T/set_event_pid; echo $$ >pid

    # Inside, `sleep` gets the number that a task outside has, whose name the kernel never saves.
    (while :; do echo outside >$T/trace_marker || true; usleep 20000; done) &
    contained naming sh -c "echo $(($! - 1)) >/proc/sys/kernel/ns_last_pid; sleep 9 &
        trace-cmd stream -p nop sleep 0.5"
"""


@pytest.mark.guest(CONTAINED)
def test_a_containers_pids_are_not_taken_for_the_hosts(guest):
    assert succeeded(guest, "hiding") == ""
    assert guest.result("following").returncode == 1
    assert "host's pid namespace" in guest.text("following.err")
    assert succeeded(guest, "given") == guest.text("pid")
    assert "taken as the host's" in guest.text("given.err")
    tasks = {event.task for event in ftrace.parse(succeeded(guest, "naming"))}
    assert tasks and "sleep" not in tasks


REAL_TIME = r"""
    few_symbols; echo 1410 >$T/buffer_size_kb; echo 77 >$T/tracing_max_latency; settings -q >before
    run wakeup trace-cmd record -p wakeup -d -o wakeup.dat sleep 0.2
    run six trace-cmd record -p wakeup -d --file-version 6 -o six.dat sleep 0.2
    run timerlat trace-cmd record -p timerlat -o timerlat.dat sleep 0.2
    echo 10000 >$T/osnoise/runtime_us; echo 50000 >$T/osnoise/period_us
    run osnoise trace-cmd record -p osnoise -e osnoise -o osnoise.dat sleep 0.4
    settings -q >after; head -n 5 $T/snapshot >snapshot
    trace-cmd start -p wakeup -d; sleep 0.2; trace-cmd stop
    run latency trace-cmd show --max_latency
    run extract trace-cmd extract -p wakeup -O nocontext-info -o extract.dat
    cat $T/options/context-info >context
"""
real_time = pytest.mark.guest(REAL_TIME, kernel="6.12-rt")


@real_time
@pytest.mark.parametrize("name", ["wakeup", "six", "extract"])
def test_a_latency_tracer_leaves_its_worst_case(guest, name):
    assert "the worst latency" in succeeded(guest, name)
    for tool in ours, debian:
        text = tool("report", guest.path(f"{name}.dat")).stdout
        assert "# tracer: wakeup" in text and "==>" in text
        assert bool(re.search(r"\d+us.?: ", text)) == (name != "extract")
    assert int(succeeded(guest, "latency")) > 0 and guest.text("context") == "1\n"


@real_time
def test_timerlat_and_osnoise(guest):
    assert any("timer_latency" in event.body for event in recorded(guest, "timerlat"))
    assert "osnoise" in {event.name for event in recorded(guest, "osnoise")}
    assert guest.text("after") == guest.text("before") and "is freed" in guest.text("snapshot")
