"""listen, on loopback, against clients that replay generated traces."""

import os
import random
import re
import resource
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import peers
import pytest
import traces
from harness import debian, ours
from peers import Client, Listener, Recording, message
from replays import MARKS, finish, lacks, marked, marks, report, step


@pytest.fixture(scope="module")
def source():
    return marked().write(harness.new_folder("source") / "v6.dat", **traces.FORMATS["v6"])


@pytest.fixture(scope="module")
def recording(source):
    return Recording(source)


@pytest.fixture(scope="module")
def expected(source):
    return report(source)


@pytest.fixture
def listener():
    with Listener() as running:
        yield running


@pytest.mark.parametrize("udp", [False, True])
def test_an_older_client_is_served(listener, source, recording, expected, udp):
    client = Client(listener, recording, udp).begin()
    client.send_pages().end()
    (path,) = listener.saved()
    assert re.fullmatch(rf"trace\.(localhost|127\.0\.0\.1):{client.port}\.dat", path.name)
    assert list(listener.folder.iterdir()) == [path]
    assert report(path) == expected
    assert debian("report", path).stdout == debian("report", source).stdout


@pytest.mark.parametrize("udp", [False, True])
def test_version_1_is_served(listener, recording, expected, udp):
    Client(listener, recording, udp).begin_old().send_pages().die()
    assert report(listener.saved()[0]) == expected
    assert "cut short" not in listener.log


def test_an_offer_of_version_2_draws_a_counter_offer(listener, recording, expected):
    client = Client(listener, recording)
    client.control.sendall(b"-1V2\0")
    assert peers.receive(client.control, 3) == b"V3\0"
    client.begin().send_pages().end()
    assert report(listener.saved()[0]) == expected


@pytest.mark.parametrize("flags", [[], ["-u"], ["-p"], ["-p", "-u"]], ids=" ".join)
@pytest.mark.parametrize("stored", ["v6", "v7-zstd"])
def test_our_client_is_served_in_the_format_that_it_chose(listener, flags, stored):
    sent = marked(big_endian=True, long_size=4).write(**traces.FORMATS[stored])
    assert finish(listener.replay(sent, *flags)) == ""
    (path,) = listener.saved()
    assert report(path) == report(sent)
    assert path.read_bytes()[:23] == sent.read_bytes()[:23]


@pytest.mark.parametrize("flags", [[], ["-u"]], ids=" ".join)
def test_instances_losses_and_large_pages_travel_between_two_of_ours(listener, flags):
    noise = random.Random(1)
    trace = marked().lost(1, 9).marker(2.0, 1, 7, "after").instance("big", 131072, "mono")
    for n in range(200):
        trace.marker(3 * 10**9 + n, 1, 7, noise.randbytes(1000).hex())
    sent = trace.write()
    finish(listener.replay(sent, *flags))
    assert report(listener.saved()[0]) == report(sent)


def test_a_latency_trace_travels_only_between_two_of_ours(listener):
    sent = traces.Trace().cpus(1).latency("# tracer: wakeup\n").write()
    finish(listener.replay(sent))
    assert "# tracer: wakeup" in report(listener.saved()[0])
    _, errors = listener.replay(sent, "-p").communicate()
    assert "cannot take a latency tracer's text" in errors


def test_without_the_extensions_each_instance_gets_a_file(listener):
    sent = marked(3).instance("other", 8192).marker(2.0, 0, 7, "elsewhere").write()
    finish(listener.replay(sent, "-p"))
    top, other = map(report, listener.saved(2))
    assert marks(top, 1) == [0, 1, 2] and "elsewhere" not in top
    assert "elsewhere" in other and not marks(other, 1)


def test_between_two_of_ours_the_data_travels_compressed(listener, source, recording):
    def pump(origin, target):
        total = 0
        while data := origin.recv(65536):
            total += len(data)
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
        return total

    with socket.create_server(("127.0.0.1", 0)) as relay, ThreadPoolExecutor() as pool:
        client = peers.spawn(harness.tool("replay"), *relay.getsockname(), source)
        with relay.accept()[0] as near, listener.connect() as far:
            pool.submit(pump, far, near)
            sent = pool.submit(pump, near, far).result()
        assert client.wait() == 0
    assert sent < sum(map(len, recording.pages)) * recording.page_size / 4


def test_ipv6(source, recording, expected):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Listener(host="::1") as listener:
        Client(listener, recording).begin().send_pages().end()
        finish(listener.replay(source, "-u"))
        assert [report(path) for path in listener.saved(2)] == [expected] * 2


def test_what_udp_loses_is_counted_exactly(listener):
    noise, count = random.Random(2), 6000
    lines = (
        f'{10**9 + n} {cpu} 7 print buf="mark {cpu} {n} {noise.randbytes(900).hex()}\\n"'
        for n in range(count)
        for cpu in (0, 1)
    )
    sent = traces.generate("\n".join(lines), compression="none")
    client = listener.replay(sent, "-u", "-w")
    step(client, "begun")
    (server,) = listener.children()
    os.kill(server, signal.SIGSTOP)
    step(client, "sent")
    os.kill(server, signal.SIGCONT)
    warning = finish(client)
    text = report(listener.saved()[0], 3)
    lost = 0
    for cpu in 0, 1:
        position = 0
        for gap, n in re.findall(rf"CPU:{cpu} \[(\d+) EVENTS DROPPED|mark {cpu} (\d+)", text):
            assert gap or int(n) == position
            position += int(gap or 1)
            lost += int(gap or 0)
        assert position == count
    assert lost > 0
    assert f"UDP lost {lost:,} events" in warning
    assert f"{lost:,} events lost over UDP" in listener.log and ", incomplete" in listener.log
    assert lacks(listener.saved()[0]) == [f"{lost:,} events lost over UDP"]


def test_a_mangled_datagram_of_an_older_client_is_marked_as_a_loss(listener, recording):
    client = Client(listener, recording, udp=True).begin().send_pages(0, 1)
    client.lanes[0].send(recording.pages[0][1][:100])
    client.send_pages(2).end()
    assert "CPU:0 [EVENTS DROPPED]" in report(listener.saved()[0], 3)
    assert "1 pages of events lost over UDP" in listener.log
    assert lacks(listener.saved()[0]) == ["1 pages of events lost over UDP"]


@pytest.mark.parametrize("udp", [False, True])
def test_a_file_says_when_losses_cannot_be_known(listener, recording, udp):
    Client(listener, recording, udp).begin().send_pages().end()
    said = ours("report", listener.saved()[0]).stderr
    assert "what the network lost is not known" in said if udp else said == ""
    assert "incomplete" not in listener.log


def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def test_each_cpu_that_is_lost_is_named_in_the_log_and_the_file(listener):
    recording = Recording(marked(cpus=4).write(**traces.FORMATS["v6"]))
    client = Client(listener, recording).greet().negotiate().send_head()
    client.lanes = [listener.connect(port) for port in client.ports[:3]]
    client.send_pages(0, 1)
    for page in recording.pages[0][1:]:
        client.lanes[0].sendall(page)
    client.lanes[2].sendall(recording.pages[2][1][:1000])
    reset(client.lanes[1])
    client.end()
    (path,) = listener.saved()
    assert lacks(path) == [
        "CPU 1: its last events are missing: Connection reset by peer",
        "CPU 2: the data ends 1000 bytes into a page",
        "CPU 3: all events are missing: its connection was never made",
    ]
    assert marks(report(path, 3), 0) == marks(debian("report", path).stdout, 0)
    assert marks(report(path, 3), 0) == list(range(MARKS))
    listener.await_log(r"Saved .*, incomplete, cut short\n.*" + r"\n +".join(lacks(path)))


def test_a_version_1_client_that_is_reset_did_not_end_its_recording(listener, recording):
    client = Client(listener, recording).begin_old().send_pages()
    peers.until(lambda: list(listener.folder.iterdir()))
    reset(client.control)
    client.die()
    assert lacks(listener.saved()[0]) == [
        "the recording was cut short: cannot read: Connection reset by peer"
    ]


@pytest.mark.parametrize("flags", [[], ["-u"], ["-p"]], ids=" ".join)
def test_a_late_notice_reaches_the_file_or_else_the_user(listener, source, flags):
    warning = finish(listener.replay(source, "-n", "tracing stopped", *flags))
    said = ours("report", listener.saved()[0]).stderr
    told, silent = (warning, said) if flags == ["-p"] else (said, warning)
    assert told.endswith(": tracing stopped\n") and silent == ""


def test_50_clients_at_once_while_one_stalls_and_one_is_killed(source, recording, expected):
    with Listener() as listener:
        stalled = Client(listener, recording).begin().send_pages(0, 2)
        stalled.control.sendall(message(peers.CLOSE)[:5])
        killed = listener.replay(source, "-w")
        modern = [listener.replay(source, "-w") for _ in range(25)]
        older = [Client(listener, recording).begin() for _ in range(25)]
        for word in "begun", "sent":
            for client in [killed, *modern]:
                step(client, word)
        assert len(listener.children()) == 52
        killed.kill()
        killed.communicate()
        (cut,) = listener.saved()
        with ThreadPoolExecutor(50) as pool:
            jobs = [pool.submit(lambda c: c.send_pages().end(), client) for client in older]
            jobs += [pool.submit(finish, client) for client in modern]
            for job in jobs:
                job.result()
        whole = listener.saved(51)[1:]
    assert len({path.read_bytes() for path in whole}) <= 2
    for path in {path.read_bytes(): path for path in whole}.values():
        assert report(path) == expected
    assert marks(report(cut, 3), 1) == marks(debian("report", cut).stdout, 1) == list(range(MARKS))
    partial = marks(report(listener.saved(52)[51], 3), 0)
    assert partial and partial == list(range(len(partial)))


def test_a_client_that_dies_inside_a_page_leaves_its_whole_pages(listener, recording):
    client = Client(listener, recording).begin().send_pages(0, 2)
    client.lanes[0].sendall(recording.pages[0][2][:1000])
    client.die()
    assert lacks(listener.saved()[0]) == ["the recording was cut short: the peer hung up"]
    text = report(listener.saved()[0], 3)
    assert marks(text, 0) == marks(text, 1) == list(range(len(marks(text, 0)))) != []
    listener.await_log("cut short\n.*the peer hung up")


def test_every_wait_has_a_timeout(source, recording):
    with Listener("--timeout", "2s", "--idle-timeout", "2500ms") as listener:
        frozen, patient = listener.replay(source, "-w"), listener.replay(source, "-w")
        step(frozen, "begun")
        step(patient, "begun")
        frozen.send_signal(signal.SIGSTOP)
        clients = [Client(listener, recording), Client(listener, recording).greet()]
        clients.append(Client(listener, recording).greet().negotiate())
        clients.append(Client(listener, recording).begin().send_pages(0, 1))
        clients.append(Client(listener, recording).begin())
        clients[-1].control.sendall(message(peers.CLOSE))
        for client in clients:
            peers.await_hangup(client.control)
        listener.await_log("the peer has stalled for 2", 6)
        frozen.send_signal(signal.SIGCONT)
        assert "the peer says: the peer has stalled" in frozen.communicate("\n\n")[1]
        finish(patient)
        assert listener.log.count(", cut short") == 3 and len(listener.saved(4)) == 4


def tinit(cpus, options=0, body=b""):
    return message(peers.TINIT, struct.pack(">III", cpus, 4096, options), body)


@pytest.mark.parametrize(
    "data, complaint",
    [
        (struct.pack(">III", 9000, 1, 12), "claims 9000 bytes"),
        (struct.pack(">III", 4, 1, 0), "claims 4 bytes"),
        (struct.pack(">III", 12, 1, 99), "claims 99 fixed"),
        (message(12), "unknown message 12"),
        (message(0x103), "unknown message 259"),
        (message(peers.FIN_DATA), "out of turn"),
        (message(peers.TINIT, b"ab"), "CPU count"),
        (tinit(0), "0 CPUs is outside the limits"),
        (tinit(1537), "1537 CPUs is outside the limits"),
        (tinit(1, 2, b"tcp\0oops"), "option"),
        (tinit(1) + message(3, body=b"\x1b[2Jjunk") + message(4), "the metadata"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nonsense_costs_only_its_own_connection(listener, recording, expected, data, complaint):
    good = Client(listener, recording).begin()
    bad = Client(listener, recording).greet()
    bad.control.sendall(data)
    peers.await_hangup(bad.control)
    listener.await_log(f"127.0.0.1:{bad.port}: .*{complaint}")
    good.send_pages().end()
    assert [report(path) for path in listener.folder.iterdir()] == [expected]


def test_another_protocol_is_turned_away(listener, recording):
    client = Client(listener, recording)
    client.control.sendall(b"GET / HTTP/1.0\r\n\r\n")
    listener.await_log("this is not 'trace-cmd record'")


@pytest.mark.parametrize("udp", [False, True])
def test_a_data_port_takes_only_its_own_client(listener, recording, expected, udp):
    client = Client(listener, recording, udp).greet().negotiate().send_head()
    kind = socket.SOCK_DGRAM if udp else socket.SOCK_STREAM
    with listener.connect(client.ports[0], kind, source=("127.0.0.2", 0)) as stranger:
        stranger.send(recording.pages[1][0])
        if not udp:
            peers.await_hangup(stranger)
    client.open_lanes().send_pages().end()
    assert report(listener.saved()[0]) == expected


def test_an_instance_name_chooses_no_path(listener):
    sent = marked(1).instance("../../escaped").marker(2.0, 0, 7, "inside").write()
    finish(listener.replay(sent))
    assert list(listener.folder.iterdir()) == listener.saved()
    assert "inside" in report(listener.saved()[0])
    assert not list(harness.scratch().rglob("*escaped*"))


def test_clients_over_the_limit_are_refused(recording):
    with Listener("--max-clients", 1) as listener:
        first = Client(listener, recording).begin()
        with listener.connect() as second:
            assert second.recv(8) == b""
        first.end()
        peers.until(lambda: not listener.children())
        Client(listener, recording).begin().end()
        assert "refused: --max-clients is 1" in listener.log and listener.saved(2)


def test_an_earlier_file_is_never_replaced(recording, expected):
    with Listener("-o", "board") as listener:
        client = Client(listener, recording)
        (name,) = listener.await_log(r"Connected with (.*)\n")
        earlier = listener.folder / f"board.{name}.dat"
        earlier.write_text("earlier")
        client.begin().send_pages().end()
        assert listener.saved() == [listener.folder / f"board.{name}.1.dat"]
        assert earlier.read_text() == "earlier"


def test_a_signal_saves_what_has_arrived(recording, expected):
    with Listener() as listener:
        client = Client(listener, recording).begin().send_pages()
        peers.until(lambda: list(listener.folder.iterdir()))
        listener.process.send_signal(signal.SIGINT)
        assert listener.process.wait(60) == 0
        (path,) = listener.folder.iterdir()
        assert report(path, 3) == expected
        assert lacks(path) == ["the recording was cut short: stopped by a signal"]
        client.die()


def test_the_client_hears_of_a_full_disk():
    noise = random.Random(3)
    sent = marked(300, text=lambda: noise.randbytes(500).hex()).write()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with Listener(preexec_fn=limit) as listener:
        client = listener.replay(sent)
        assert re.search("the peer says: .*File too large", client.communicate()[1])
        assert client.returncode == 1


def test_daemon_with_a_log_file(source, expected):
    Path("listen.log").write_text("earlier\n")
    os.chmod("listen.log", 0o666)
    assert ours("listen", "--bind", "127.0.0.1", "-p", 0, "-D", "-l", "listen.log").stdout == ""
    log = Path("listen.log").read_text
    port, pid = peers.until(lambda: re.search(r"on .*:(\d+)\nrunning as (\d+)", log())).groups()
    try:
        harness.run(harness.tool("replay"), "127.0.0.1", port, source)
    finally:
        os.kill(int(pid), signal.SIGTERM)
    assert [report(path) for path in Path().glob("trace.*.dat")] == [expected]
    assert log().startswith("earlier\n") and "Connected with" in log()


@pytest.mark.parametrize(
    "args, status, complaint",
    [
        ([], 2, "-p PORT is required"),
        (["-p", 70000], 2, "above 65535"),
        (["-p", 0, "--timeout", "1s"], 2, "at least 2s"),
        (["-p", 0, "-d", "missing"], 1, "missing/trace.*: No such file"),
        (["-p", 0, "-l", "missing/log"], 1, "missing/log: No such file"),
    ],
)
def test_wrong_options(args, status, complaint):
    assert complaint in ours("listen", "--bind", "127.0.0.1", *args, status=status).stderr


def test_a_port_in_use_fails_before_going_into_the_background(listener):
    result = ours("listen", "--bind", "127.0.0.1", "-D", "-p", listener.port, status=1)
    assert f"cannot listen on 127.0.0.1:{listener.port}: Address already in use" in result.stderr
