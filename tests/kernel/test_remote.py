"""listen, agent and their clients, ours and Debian's, with both ends in one guest."""

import itertools
import os
import re
import struct

import pytest
import timesync
from harness import debian, ours
from timesync import MARKS, PROGRAM, Run

EVENT = "-e sched_process_exit"
HOST = "-B host -e sched_process_exec"
WORK = f"/tmp/once-tracing markers {MARKS}"
PAIRS = list(itertools.product(PROGRAM, PROGRAM))
SLOW = "TRACE_CMD_SLOW" in os.environ


def case(*values, slow=False, **options):
    """Debian's record takes many seconds to start here, so some of its runs are left out."""
    skip = pytest.mark.skipif(slow and not SLOW, reason="slow; TRACE_CMD_SLOW=1 runs it")
    return pytest.param(*values, marks=skip, **options)


def chosen(cases):
    return [each.values for each in cases if not each.marks[0].args[0]]


def if_slow(line):
    return line if SLOW else ""


def guest_marker(script):
    return pytest.mark.guest(script, modules=timesync.MODULES, timeout=600 if SLOW else 150)


def in_guest(*parts):
    return guest_marker("\n".join([". /etc/remote.sh", *parts]))


def assert_every_mark(path, reader=ours):
    text = reader("report", path).stdout
    for cpu in 0, 1:
        assert [int(n) for n in re.findall(rf"mark {cpu} (\d+)", text)] == list(range(MARKS))
    return text


def assert_succeeded(guest, name):
    result = guest.result(f"{name}/client")
    assert result.returncode == 0, result.stderr + guest.text(f"{name}/server.log")
    return result


def options_of(path):
    return debian("dump", "--options", path).stdout


def trace_id(path):
    return re.search(r"TRACEID.*\n(0x\w+)", options_of(path))[1]


def assert_shifted(host, guest):
    assert f"\n{trace_id(host)} [peer's trace id]" in options_of(guest)


def assert_linked(host, guest):
    assert_shifted(host, guest)
    assert f"[Guest name]\n{trace_id(guest)} " in options_of(host)


# The flags of the server, and of its client.
LISTEN = {"tcp": ("", "-t -N 127.0.0.1"), "udp": ("", "-N 127.0.0.1"), "vsock": ("-V", "-V 1")}

LISTEN_CASES = [
    case(way, client, server, slow=client == "debian" and (server == "debian" or way == "udp"))
    for way in LISTEN
    for client, server in PAIRS
]


def listen_script():
    cases = list(enumerate(chosen(LISTEN_CASES), 7000))
    for port, (way, client, server) in cases:
        yield f"serve {way}-{client}-{server} {PROGRAM[server]} listen {LISTEN[way][0]} -p {port}"
    for port, (way, client, server) in cases:
        name = f"{way}-{client}-{server}"
        yield f"ready {name}"
        yield f"client {name} {PROGRAM[client]} record {LISTEN[way][1]}:{port} {EVENT} {WORK}"
        yield f"await \"grep -qE 'Saved|CPU1 data' {name}/server.log\" || true"


@in_guest(*listen_script())
@pytest.mark.parametrize("way, client, server", LISTEN_CASES)
def test_listen_delivers_every_mark(guest, way, client, server):
    assert_succeeded(guest, f"{way}-{client}-{server}")
    (path,) = guest.path(f"{way}-{client}-{server}").glob("trace.*.dat")
    assert re.match(r"trace\.V1:" if way == "vsock" else r"trace\.localhost:", path.name)
    assert_every_mark(path, debian)
    text = assert_every_mark(path)
    if client == server == "ours":
        assert re.search(r"markers-\d+ .* mark ", text)


RUNS = [
    Run(way, *pair, interval=300 if way == "tcp" and pair == ("ours", "ours") else 0)
    for way in ("vsock", "tcp")
    for pair in PAIRS
]
AGENT_CASES = [case(run, id=run.folder, slow=run.client == run.agent == "debian") for run in RUNS]
AGENTS = guest_marker(timesync.script(run for (run,) in chosen(AGENT_CASES)))


@AGENTS
@pytest.mark.parametrize("run", AGENT_CASES)
def test_an_agent_delivers_every_mark(guest, run):
    assert_succeeded(guest, run.folder)
    host, path = timesync.files_in(guest.path(run.folder))
    assert_every_mark(path)
    assert_every_mark(path, debian)
    # Debian's record stores no trace id in a file without a top buffer.
    if run.client == "ours":
        assert_linked(host, path)


@AGENTS
@pytest.mark.parametrize("run", AGENT_CASES)
def test_ping_pong_is_in_causal_order_despite_offset_and_drift(guest, run):
    folder = guest.path(run.folder)
    raw = timesync.Timeline(folder, "--raw-ts")
    assert raw.error() > 10**18 and 85 < raw.drift_ppm() < 115
    if "ours" in run:
        assert timesync.Timeline(folder).out_of_order() == []
    samples = re.findall(r"(\d+) \[samples count", options_of(timesync.files_in(folder)[1]))
    assert samples and all(int(n) > 2 if run.interval else int(n) == 2 for n in samples)


SEVERAL = in_guest(
    f"""
    serve one trace-cmd agent -B first --bind 1
    serve two trace-cmd agent -B second -N ::1 --bind ::1 -p 824
    ready one && ready two
    client one trace-cmd record -o all.dat --date {EVENT} -A 1 --name one -C tai {EVENT} \\
        -A '[::1]:824' --name two {EVENT} -f 'pid < 0' \\
        sh -c 'markers {MARKS} -i first; markers {MARKS} -i second; markers {MARKS}'

    serve proxy trace-cmd agent -P 1 -p 825
    ready proxy
    client proxy trace-cmd record {HOST} --proxy 1:825 --name host -C tai {EVENT} {WORK}
    mkdir proxy-debian no-proxy no-sync
    {if_slow(f"client proxy-debian debian record {HOST} --proxy 1:825 --name host {EVENT} {WORK}")}
    client no-proxy trace-cmd record {HOST} --proxy 1 {EVENT} true
    client no-sync trace-cmd record --tsync-interval -1 --file-version 6 {HOST} -A 1 {EVENT} true

    serve instances trace-cmd listen -p 7000
    ready instances
    : >/tmp/hosts && mount --bind /tmp/hosts /etc/hosts
    client instances trace-cmd record -N '[::1]:7000' {EVENT} -B extra {EVENT} \\
        markers {MARKS} -i extra
    client instances trace-cmd record -t -N 127.0.0.1:7000 {EVENT} markers {MARKS}
    await '[ "$(grep -c Saved instances/server.log)" = 2 ]' || true
    umount /etc/hosts
    """
)


@SEVERAL
def test_several_agents_join_one_timeline(guest):
    assert_succeeded(guest, "one")
    files = [guest.path(f"one/all{name}.dat") for name in ("-one", "-two", "")]
    assert "sched_process_exit" in assert_every_mark(files[0])
    assert "sched_process_exit" not in assert_every_mark(files[1])
    merged = ours("report", *(word for path in files for word in ("-i", path))).stdout
    order = re.findall(r"^ *(\S+\.dat): .* mark ", merged.replace(str(guest.folder), ""), re.M)
    runs = [name.split("/")[-1] for name, _ in itertools.groupby(order)]
    assert runs == [path.name for path in files]


@SEVERAL
@pytest.mark.parametrize("name", ["proxy", case("proxy-debian", slow=True)])
def test_a_proxy_is_the_host_of_its_client(guest, name):
    assert guest.result(f"{name}/client").returncode == 0
    host, own = guest.path(f"{name}/trace-host.dat"), guest.path(f"{name}/trace.dat")
    assert_every_mark(host)
    (assert_linked if name == "proxy" else assert_shifted)(host, own)
    ends = [re.search(r" (\d+\.\d+): ", ours("report", path).stdout)[1] for path in (host, own)]
    assert abs(float(ends[0]) - float(ends[1])) < 10


@SEVERAL
def test_only_a_proxy_serves_as_one(guest):
    result = guest.result("no-proxy/client")
    assert result.returncode == 1 and "started without -P" in result.stderr


@SEVERAL
def test_time_sync_can_be_turned_off(guest):
    assert guest.result("no-sync/client").returncode == 0
    path = guest.path("no-sync/trace-1.dat")
    assert path.read_bytes()[10:12] == b"6\0" and "TIME_SHIFT" not in options_of(path)


@SEVERAL
def test_listen_needs_no_names_and_takes_both_families(guest):
    (ipv6,) = guest.path("instances").glob("trace.::1:*.dat")
    assert re.search(r"^ *extra: .* mark 0 0", assert_every_mark(ipv6), re.M)
    (ipv4,) = guest.path("instances").glob("trace.127.0.0.1:*.dat")
    assert_every_mark(ipv4)


GUEST = in_guest(
    f"""
    cat >/usr/local/bin/virsh <<'END'
#!/bin/sh
echo "$*" >>virsh.log
case $1 in
vcpucount) echo 2 ;;
dumpxml) cat domain.xml ;;
attach-device) cat "$4" >>domain.xml ;;
esac
END
    chmod +x /usr/local/bin/virsh
    : >domain.xml
    run setup trace-cmd setup-guest -g nogroup -p 0640 -a vm
    run again trace-cmd setup-guest -g nogroup -p 0640 -a -c 2 vm
    rm /usr/local/bin/virsh
    virt=/var/lib/trace-cmd/virt/vm
    stat -c '%A %G %n' $virt $virt/* >fifos.txt
    mkdir -p /dev/virtio-ports
    for cpu in 0 1; do ln -s $virt/trace-pipe-cpu$cpu.out /dev/virtio-ports/trace-pipe-cpu$cpu; done

    sh -c 'sleep 1000; :' qemu -name guest=vm,debug-threads=on -device vhost-vsock-pci,guest-cid=1 &
    # Or else Debian's agent would mount debugfs, over the generated tree.
    grep -q debugfs /proc/mounts || mount -t debugfs none /sys/kernel/debug
    mount -t tmpfs none /sys/kernel/debug
    for cpu in 0 1; do
        folder=/sys/kernel/debug/kvm/$!-11/vcpu$cpu
        mkdir -p $folder
        echo -100$cpu >$folder/tsc-offset
        echo 400$cpu >$folder/pid
    done
    serve ours trace-cmd agent --verbose
    serve debian debian agent -p 824
    ready ours && ready debian
    mkdir from-debian sockets
    client ours trace-cmd record --verbose {HOST} -C x86-tsc -A vm {EVENT} {WORK}
    client debian trace-cmd record --verbose {HOST} -C x86-tsc -A vm:824 {EVENT} {WORK}
    {if_slow(f"client from-debian debian record {HOST} -A 1 --name vm {EVENT} {WORK}")}
    client sockets trace-cmd record --verbose --no-fifos {HOST} -A vm {EVENT} {WORK}
    umount /sys/kernel/debug
    rm -r /dev/virtio-ports /var/lib/trace-cmd
    """
)


@GUEST
def test_setup_guest_makes_fifos_and_attaches_each_once(guest):
    assert guest.result("setup").returncode == guest.result("again").returncode == 0
    folder = "/var/lib/trace-cmd/virt/vm"
    names = [f"trace-pipe-cpu{cpu}" for cpu in (0, 1)]
    assert guest.text("fifos.txt").splitlines() == [
        f"drwxr-x--- nogroup {folder}",
        *(f"prw-r----- nogroup {folder}/{name}.{way}" for name in names for way in ("in", "out")),
    ]
    channels = re.findall(r"path='(.*)'.*\n.*name='(.*)'", guest.text("domain.xml"))
    assert channels == [(f"{folder}/{name}", name) for name in names]


@GUEST
@pytest.mark.parametrize("name", ["ours", "debian", case("from-debian", slow=True), "sockets"])
def test_fifos_carry_every_mark(guest, name):
    result = guest.result(f"{name}/client")
    assert result.returncode == 0, result.stderr
    assert_every_mark(guest.path(f"{name}/trace-vm.dat"))
    assert ("through FIFOs" in result.stderr) == (name in ("ours", "debian"))
    assert guest.text("ours/server.log").count("through FIFOs") == 1 + SLOW


@GUEST
@pytest.mark.parametrize("name", ["ours", "debian"])
def test_kvm_sync_takes_the_offsets_from_debugfs(guest, name):
    assert "time sync by kvm" in guest.result(f"{name}/client").stderr
    path = guest.path(f"{name}/trace-vm.dat")
    for cpu in 0, 1:
        shifted, raw = (
            int(re.search(rf"(\d+): .* mark {cpu} 0$", ours("report", *o, path).stdout, re.M)[1])
            for o in ([], ["--raw-ts"])
        )
        assert shifted - raw == 1000 + cpu
    threads = re.findall(r"^ +(\d+) (\d+) \[", options_of(guest.path(f"{name}/trace.dat")), re.M)
    assert threads == [("0", "4000"), ("1", "4001")]


def request(*words):
    """A shell command that prints a TRACE_REQ."""
    value = struct.pack(">I", len(words)) + b"".join(word.encode() + b"\0" for word in words)
    body = bytes(16) + struct.pack(">II", 0, len(value)) + value
    data = struct.pack(">III", 12 + len(body), 6, 16) + body
    return "printf '" + "".join(f"\\{byte:03o}" for byte in data) + "'"


FORBIDDEN = [
    ["-e", "sched_switch", "touch", "/tmp/forbidden"],
    ["-e", "sched_switch", "-F", "touch", "/tmp/forbidden"],
    ["-e", "sched_switch", "-o", "/tmp/forbidden"],
    ["-e", "sched_switch", "--temp", "/tmp/forbidden"],
    ["-e", "sched_switch", "-N", "127.0.0.1:7000"],
    ["-e", "sched_switch", "-B", "forbidden"],
    ["-e", "../../../../../tmp/forbidden"],
    ["-e", "sched_switch", "-O", "../../../../tmp/forbidden"],
    ["-p", "function", "--module", "../../tmp/forbidden"],
    ["--uprobe", "/bin/sh:main"],
]

FAULTS = in_guest(
    f"""
    settings >before
    serve agent trace-cmd agent -N 127.0.0.1 --bind 127.0.0.1 --timeout 2500ms
    serve other trace-cmd agent -N 127.0.0.2 -p 824
    ready agent && ready other
    client other trace-cmd record {HOST} -A 127.0.0.1:824 {EVENT} true

    # start NAME: a recording in the background, once its marks are written.
    start() {{
        mkdir $1
        trace-cmd record -o $1/trace.dat {HOST} -A 127.0.0.1 --name a -C tai -s 1000 {EVENT} \\
            2>$1/client.err >$1/client.out &
        recorder=$!
        # A new instance is on until it is set up.
        host=$T/instances/host
        await '[ "$(cat $host/events/sched/*_process_exec/enable)$(cat $host/tracing_on)" = 11 ]'
        markers {MARKS}
    }}
    restored() {{
        await "settings | grep -vE 'host|sync-$recorder' | cmp -s - before" || true
        settings >$1/settings
    }}

    start killed-client
    mkdir busy && client busy trace-cmd record -B second {EVENT} -A 127.0.0.1 {EVENT} true
    kill -KILL $recorder
    restored killed-client
    await "[ ! -e $T/instances/host ]"

    start stalled-client
    kill -STOP $recorder
    restored stalled-client
    kill -CONT $recorder && kill -INT $recorder
    finish stalled-client/client $recorder

    start killed-agent
    await '! grep -q "^entries: [1-9]" $T/per_cpu/cpu*/stats' || true
    server=$(cat agent/server.pid)
    kill -KILL $(grep -l "^PPid:.$server$" /proc/[0-9]*/status | cut -d/ -f3)
    restored killed-agent
    kill -INT $recorder
    finish killed-agent/client $recorder

    mkdir misspelt
    client misspelt trace-cmd record {HOST} -A 127.0.0.1 -e sched_swich true
    echo 'GET / HTTP/1.0' | nc 127.0.0.1 823 || true
    """,
    *(
        f"{request(*words)} | timeout 10 nc 127.0.0.1 823 >answer-{n} || true"
        for n, words in enumerate(FORBIDDEN)
    ),
    f"""
    ls /tmp >tmp.txt
    client agent trace-cmd record {HOST} -A 127.0.0.1 --name a {EVENT} {WORK}
    settings >after
    """,
)


@FAULTS
@pytest.mark.parametrize("name", ["killed-client", "stalled-client", "killed-agent"])
def test_the_agent_restores_its_kernel(guest, name):
    own = re.compile(r"^(host|trace-cmd-sync-.*)\n", re.M)
    assert own.sub("", guest.text(f"{name}/settings")) == guest.text("before")
    assert guest.text("after") == guest.text("before")


@FAULTS
@pytest.mark.parametrize("name", ["stalled-client", "killed-agent"])
def test_what_had_arrived_from_a_lost_agent_is_readable(guest, name):
    result = guest.result(f"{name}/client")
    assert result.returncode == 1 and "what had arrived is in its file" in result.stderr
    report = ours("report", guest.path(f"{name}/trace-a.dat"), status=3)
    assert "the file is incomplete:\n    the recording was cut short: " in report.stderr
    marks = re.findall(r"mark 0 (\d+)", report.stdout)
    assert marks and [int(n) for n in marks] == list(range(len(marks)))
    assert_linked(guest.path(f"{name}/trace.dat"), guest.path(f"{name}/trace-a.dat"))


@FAULTS
def test_a_client_hears_why_an_agent_refuses(guest):
    assert "did you mean" in guest.result("misspelt/client").stderr.lower()
    assert "the peer says" in guest.result("busy/client").stderr
    assert not list(guest.path("misspelt").glob("trace*"))


@FAULTS
def test_an_agent_on_tcp_serves_only_the_client_that_was_named(guest):
    assert guest.result("other/client").returncode == 1
    assert "refused: it is not the client that was named" in guest.text("other/server.log")


@FAULTS
def test_an_agent_runs_nothing_and_opens_nothing_that_a_client_names(guest):
    assert [guest.text(f"answer-{n}") for n in range(len(FORBIDDEN))] == [""] * len(FORBIDDEN)
    assert "forbidden" not in guest.text("tmp.txt")
    assert "unknown message" in guest.text("agent/server.log")
    assert_succeeded(guest, "agent")
    assert_every_mark(guest.path("agent/trace-a.dat"))


KEY = "--key /tmp/key"

FLEET = pytest.mark.guest(
    rf"""
    . /etc/remote.sh
    trace-cmd keygen /tmp/key && trace-cmd keygen /tmp/wrong
    serve a trace-cmd agent {KEY} --tcp -B a -p 801
    serve b trace-cmd agent {KEY} -B b -p 802
    serve c trace-cmd agent {KEY} --tcp -B c -p 803
    serve open trace-cmd agent -N 127.0.0.1 -B open -p 804
    mkdir /tmp/small && mount -t tmpfs -o size=3m none /tmp/small
    serve listen trace-cmd listen {KEY} -p 805 -d /tmp/small
    for name in a b c open listen; do ready $name; done
    mkdir fleet wrong plain

    client wrong trace-cmd record --key /tmp/wrong -A 127.0.0.1:801 {EVENT} touch ran
    client plain trace-cmd record -A 127.0.0.1:801 {EVENT} touch ran
    cp a/server.log refusals.log
    ls $T/instances >instances

    printf '\357\273\277a@127.0.0.1:801\r\n\r\n# more\r\n b@1:802 # vsock\r\n' >/tmp/hosts.txt
    printf 'c@127.0.0.1:803\r\nopen@127.0.0.1:804\r\ndown@127.0.0.1:809' >>/tmp/hosts.txt
    limit=60 client fleet trace-cmd record {KEY} {EVENT} --hosts /tmp/hosts.txt -C tai {EVENT} \
        sh -c "markers {MARKS} -i a; markers {MARKS} -i b; kill $(cat c/server.pid)
            while [ -d $T/instances/c ]; do sleep 0.1; done; markers {MARKS}"

    client listen trace-cmd record {KEY} -t -N 127.0.0.1:805 {EVENT} markers {MARKS}
    cp /tmp/small/*.dat listen/whole.dat || true
    client open trace-cmd record {KEY} -t -N 127.0.0.1:805 {EVENT} \
        dd if=/dev/zero of=$T/trace_marker bs=1000 count=6000
    umount -l /tmp/small
    """,
    modules=timesync.MODULES,
    programs=["/usr/lib/x86_64-linux-gnu/libssl.so.3"],
    timeout=150,
)


@FLEET
@pytest.mark.parametrize(
    "name, told, logged",
    [("wrong", "different keys", "different keys"), ("plain", "give --key", "showed no key")],
)
def test_an_agent_does_nothing_for_a_client_without_its_key(guest, name, told, logged):
    result = guest.result(f"{name}/client")
    assert result.returncode == 1 and told in result.stderr
    assert logged in guest.text("a/server.log")
    assert "Connected" not in guest.text("refusals.log") and guest.text("instances") == ""
    assert not guest.path(f"{name}/ran").exists() and not list(guest.path(name).glob("*.dat*"))


@FLEET
def test_only_a_server_without_a_key_warns(guest):
    assert "without --key nothing is authenticated" in guest.text("open/server.log")
    assert "without --key" not in guest.text("a/server.log")


@FLEET
def test_a_machine_that_fails_costs_only_its_own_file(guest):
    result = guest.result("fleet/client")
    assert result.returncode == 1
    assert re.search(r"going on without down: .*refused", result.stderr)
    assert re.search(r"going on without open: .*\n.*may have no key", result.stderr)
    assert "agent c: its recording ends here" in result.stderr
    names = sorted(path.name for path in guest.path("fleet").glob("trace*"))
    assert names == ["trace-a.dat", "trace-b.dat", "trace-c.dat", "trace.dat"]
    for name in "-a", "-b", "":
        assert_every_mark(guest.path(f"fleet/trace{name}.dat"))
    assert "cut short" in ours("report", guest.path("fleet/trace-c.dat"), status=3).stderr


def exits(path):
    text = ours("report", "-t", path).stdout
    found = re.findall(r" (\d+)\.(\d{9}): sched_process_exit: .* pid=(\d+)", text)
    return {pid: int(seconds + ns) for seconds, ns, pid in found}


@FLEET
@pytest.mark.parametrize("name", "ab")
def test_the_files_are_on_one_clock_within_the_stated_error(guest, name):
    own, path = guest.path("fleet/trace.dat"), guest.path(f"fleet/trace-{name}.dat")
    assert_linked(own, path)
    pattern = rf"agent {name}: (sync error at most ([\d.]+) (.s) .*)"
    line, number, unit = re.search(pattern, guest.result("fleet/client").stderr).groups()
    assert line in ours("dump", "--options", path).stdout
    here, there = exits(own), exits(path)
    # Each buffer stamps an event for itself, so only the closest pair shows the error.
    apart = min(abs(here[pid] - there[pid]) for pid in here.keys() & there.keys())
    assert apart <= float(number) * {"ns": 1, "us": 1e3, "ms": 1e6}[unit] + 100e3


@FLEET
def test_record_sends_to_a_listener_with_a_key(guest):
    assert_succeeded(guest, "listen")
    assert_every_mark(guest.path("listen/whole.dat"))


@FLEET
def test_a_recording_ends_before_the_listeners_disk_is_full(guest):
    result = guest.result("open/client")
    assert result.returncode == 1 and "larger than the room left" in result.stderr
    assert re.search(r"Saved .*cut short", guest.text("listen/server.log"))
