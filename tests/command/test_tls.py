"""listen with keys and limits, on loopback."""

import contextlib
import re
import ssl
import struct
from pathlib import Path

import harness
import peers
import pytest
from harness import ours
from peers import Listener, message
from replays import finish, lacks, marked, report, step


@pytest.fixture(scope="module")
def source():
    return marked().write(harness.new_folder("source") / "sent.dat")


@pytest.fixture(scope="module")
def keys():
    folder = harness.new_folder("keys")

    def openssl(words):
        harness.run("openssl", *words.split(), cwd=folder)

    new = "-newkey ed25519 -nodes -keyout {0}.key -subj /CN={0}"
    for name in "shared", "other":
        ours("keygen", folder / name)
    for name in "ca", "stranger":
        openssl(f"req -x509 {new.format(name)} -out {name}.crt")
    for name, days, host in ("good", 1, 1), ("expired", -1, 1), ("elsewhere", 1, 2):
        openssl(f"req {new.format(name)} -addext subjectAltName=IP:127.0.0.{host} -out csr")
        openssl(
            f"x509 -req -in csr -CA ca.crt -CAkey ca.key -copy_extensions copy -days {days}"
            f" -out {name}.crt"
        )
    return folder


def flags(keys, name, words=("--key", "--cert", "--ca")):
    files = [name] if name in ("shared", "other") else [f"{name}.key", f"{name}.crt", "ca.crt"]
    return [x for word, file in zip(words, files) for x in (word, keys / file)] if name else []


def client(keys, name):
    return flags(keys, name, ("-k", "-c", "-a"))


def failure(replay):
    _, errors = replay.communicate("\n\n", timeout=60)
    assert replay.returncode == 1, errors
    return errors


def copy_of(original, name, data):
    ours("keygen", name)
    Path(name).write_bytes(data(original.read_bytes()))
    return Path(name).absolute()


def test_keygen_makes_a_private_new_key_and_replaces_none(keys):
    key = (keys / "shared").read_text()
    assert re.fullmatch(r"[0-9a-f]{64}\n", key) and key != (keys / "other").read_text()
    assert (keys / "shared").stat().st_mode & 0o777 == 0o600
    assert "File exists" in ours("keygen", keys / "shared", status=1).stderr
    assert (keys / "shared").read_text() == key


@pytest.mark.parametrize(
    "server, caller, logged, told",
    [
        ("shared", "other", "different keys", "different keys"),
        ("shared", None, "showed no key", "give --key"),
        ("shared", "good", "the peer has none", "does not accept this end"),
        ("good", "shared", "does not accept this end", "the peer has none"),
        ("good", None, "showed no key", "give --key"),
        ("good", "expired", "certificate has expired", "certificate expired"),
        ("expired", "good", "certificate expired", "certificate has expired"),
        ("good", "stranger", "self-signed", "unknown ca"),
        ("elsewhere", "good", "bad certificate", "address mismatch"),
        (None, "shared", "hung up", "has no key"),
    ],
)
def test_both_ends_say_why_one_is_refused(keys, source, server, caller, logged, told):
    with Listener(*flags(keys, server)) as listener:
        assert told in failure(listener.replay(source, *client(keys, caller)))
        listener.await_log(logged)
        assert not list(listener.folder.iterdir())
        assert not server or "Connected" not in listener.log


def test_64_clients_at_once_lose_nothing(keys, source):
    with Listener(*flags(keys, "shared")) as listener:
        replays = [listener.replay(source, "-w", *client(keys, "shared")) for _ in range(64)]
        for replay in replays:
            step(replay, "begun")
        for replay in replays:
            replay.stdin.write("\n\n")
            replay.stdin.flush()
        for replay in replays:
            assert replay.communicate(timeout=60)[1] == "" and replay.returncode == 0
        files = listener.saved(64)
    assert len({path.read_bytes() for path in files}) == 1
    assert report(files[0]) == report(source)


@pytest.mark.parametrize("name", ["shared", "good"])
def test_pasted_keys_work(keys, source, name):
    def pasted(text):
        return b"\xef\xbb\xbf\r\n  " + text.strip().replace(b"\n", b" \r\n\t") + b"\xc2\xa0"

    words = client(keys, name)
    words[1::2] = [copy_of(path, path.name, pasted) for path in words[1::2]]
    with Listener(*flags(keys, name)) as listener:
        finish(listener.replay(source, *words))
        assert report(listener.saved()[0]) == report(source)


@pytest.mark.parametrize(
    "change, mode, said",
    [
        (bytes, 0o644, "open to other users"),
        (bytes, 0o640, "open to other users"),
        (lambda key: b"", 0o600, "it has 0 digits"),
        (lambda key: key + key, 0o600, "it has 128 digits"),
        (lambda key: b'"' + key, 0o600, "not hexadecimal"),
        (lambda key: key.decode().encode("utf-16"), 0o600, "UTF-16"),
    ],
)
def test_a_bad_key_file_is_refused(keys, change, mode, said):
    key = copy_of(keys / "shared", "key", change)
    key.chmod(mode)
    result = ours("listen", "--bind", "127.0.0.1", "-p", 0, "--key", key, status=1)
    assert said in result.stderr and str(key) in result.stderr


@contextlib.contextmanager
def python_client(listener, keys, certified=True):
    context = ssl.create_default_context(cafile=keys / "ca.crt")
    context.verify_flags = ssl.VERIFY_DEFAULT
    if certified:
        context.load_cert_chain(keys / "good.crt", keys / "good.key")
    with listener.connect() as plain:
        assert peers.receive(plain, 8) == b"tracetls"
        with context.wrap_socket(plain, server_hostname="127.0.0.1") as peer:
            assert peer.version() == "TLSv1.3"
            yield peer


def test_a_client_without_a_certificate_is_refused(keys):
    with Listener(*flags(keys, "good")) as listener, python_client(listener, keys, False) as peer:
        with pytest.raises(ssl.SSLError, match="certificate required"):
            peer.recv(1)
        listener.await_log("refused: .*did not return a certificate")


@pytest.mark.parametrize("option", [b"tcp\0", b"extended-1\0"])
def test_no_data_port_is_opened_beside_tls(keys, option):
    with Listener(*flags(keys, "good")) as listener, python_client(listener, keys) as peer:
        assert peer.recv(1) == b"\0"
        peer.sendall(message(peers.TINIT, struct.pack(">III", 2, 4096, 1), option))
        assert b"cannot come by UDP or on ports" in peer.recv(4096)


def test_our_client_sends_no_udp_with_a_key(keys, source):
    with Listener(*flags(keys, "shared")) as listener:
        assert "add -t" in failure(listener.replay(source, "-u", *client(keys, "shared")))


def test_a_host_that_stalls_and_floods_keeps_no_other_out(keys, source):
    with Listener(*flags(keys, "shared"), "--max-clients", 8, "--timeout", "2s") as listener:
        flood = [listener.connect(source=("127.0.0.2", 0)) for _ in range(20)]
        listener.await_log("--max-per-host is 4")
        finish(listener.replay(source, *client(keys, "shared")))
        listener.await_log("refused: the peer has stalled for 2", 4)
        for peer in flood:
            peer.close()
        assert report(listener.saved()[0]) == report(source)


def test_a_recording_ends_at_the_size_limit_and_the_next_is_whole(source):
    with Listener("--max-size", "200K") as listener:
        assert "--max-size is 200" in failure(listener.replay(marked(8000).write()))
        assert "--max-size is 200" in lacks(listener.saved()[0])[0]
        finish(listener.replay(source))
        assert report(listener.saved(2)[1]) == report(source)
        assert "--key" not in listener.log


def test_an_agents_file_states_its_sync_error():
    path = harness.fixture("written/sync-error/trace-b.dat")
    ours("convert", "-i", path, "-o", "v6.dat", "--file-version", "6")
    for name in path, "v6.dat":
        assert "sync error at most 639 us (ptp, 2 rounds)" in ours("dump", "--options", name).stdout
        assert "mark 0 0" in harness.debian("report", name).stdout
