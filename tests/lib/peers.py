"""A `trace-cmd listen` on loopback, and clients for it that share no code with the product."""

import contextlib
import os
import re
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import harness

CLOSE, TINIT, RINIT, SEND_DATA, FIN_DATA = range(5)


def until(condition, seconds=60):
    """Waits for `condition()` to be true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def spawn(*argv, **options):
    words = [str(word) for word in argv]
    return subprocess.Popen(words, text=True, **harness.unprivileged(), **options)


class Listener:
    """Saves into `folder`, with its messages in `log`, until the `with` block ends."""

    def __init__(self, *args, host="127.0.0.1", wrapper=(), **options):
        self.host = host
        self.folder = harness.new_folder("listen")
        self.log_path = self.folder.with_suffix(".log")
        command = [harness.program(), "listen", "--bind", host, "-p", 0, "-d", self.folder, *args]
        with open(self.log_path, "w") as log:
            self.process = spawn(*wrapper, *command, stdout=log, stderr=log, **options)
        self.port = int(self.await_log(r"listening on .*:(\d+)\n")[0])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pid in self.children():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        self.process.terminate()
        assert self.process.wait(60) == 0
        assert not re.search("Sanitizer|runtime error|died", self.log), self.log

    @property
    def log(self):
        return self.log_path.read_text()

    def await_log(self, pattern, count=1):
        def found():
            matches = re.findall(pattern, self.log)
            return matches if len(matches) >= count else None

        try:
            return until(found)
        except AssertionError:
            raise AssertionError(f"no {count} of {pattern!r} in:\n{self.log}") from None

    def saved(self, count=1):
        """The files, in the order in which they were finished."""
        return [Path(path) for path in self.await_log(r"Saved (.*\.dat): ", count)]

    def children(self):
        """The processes that serve its clients."""
        listed = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        return [int(pid) for pid in listed.stdout.split()]

    def connect(self, port=None, kind=socket.SOCK_STREAM, source=None):
        peer = socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET, kind)
        peer.settimeout(60)
        if source:
            peer.bind(source)
        peer.connect((self.host, port or self.port))
        return peer

    def replay(self, path, *flags):
        """Starts the product's own client, from tests/tools/replay.c."""
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        return spawn(harness.tool("replay"), *flags, self.host, self.port, path, **pipes)


class Recording:
    """A little-endian version 6 file without instances, cut up as a client sends it."""

    def __init__(self, path):
        data = Path(path).read_bytes()
        options, table = data.index(b"options  \0"), data.index(b"flyrecord\0")
        (self.page_size,) = struct.unpack_from("<I", data, 14)
        (cpus,) = struct.unpack_from("<I", data, options - 4)
        self.head, self.old_head = data[:table], data[: options - 4]
        self.pages = []
        for offset, size in struct.iter_unpack("<QQ", data[table + 10 :][: 16 * cpus]):
            starts = range(offset, offset + size, self.page_size)
            self.pages.append([data[at : at + self.page_size] for at in starts])


def message(command, fixed=b"", body=b""):
    return struct.pack(">III", 12 + len(fixed) + len(body), command, len(fixed)) + fixed + body


def receive(peer, size):
    data = b""
    while len(data) < size and (more := peer.recv(size - len(data))):
        data += more
    return data


def await_hangup(peer):
    try:
        while peer.recv(4096):
            pass
    except ConnectionResetError:
        pass


class Client:
    """Speaks as trace-cmd 3.1.6 does, a step at a time."""

    def __init__(self, listener, recording, udp=False, source=None):
        self.listener, self.recording, self.udp = listener, recording, udp
        self.control = listener.connect(source=source)
        self.port = self.control.getsockname()[1]
        self.ports, self.lanes = [], []
        assert receive(self.control, 8) == b"tracecmd"

    def greet(self):
        self.control.sendall(b"-1V3\0")
        assert receive(self.control, 3) == b"V3\0"
        self.control.sendall(b"766679\0\0")
        assert receive(self.control, 2) == b"OK"
        return self

    def negotiate(self):
        fixed = struct.pack(">III", len(self.recording.pages), self.recording.page_size, 1)
        self.control.sendall(message(TINIT, fixed, b"future\0" if self.udp else b"tcp\0"))
        size, command, fixed_size = struct.unpack(">III", receive(self.control, 12))
        assert (command, fixed_size) == (RINIT, 4)
        self.ports = [int(port) for port in receive(self.control, size - 12)[4:-1].split(b"\0")]
        return self

    def send_head(self, head=None):
        head = head or self.recording.head
        for at in range(0, len(head), 8180):
            self.control.sendall(message(SEND_DATA, body=head[at : at + 8180]))
        self.control.sendall(message(FIN_DATA))
        return self

    def open_lanes(self):
        kind = socket.SOCK_DGRAM if self.udp else socket.SOCK_STREAM
        self.lanes = [self.listener.connect(port, kind) for port in self.ports]
        return self

    def begin(self):
        return self.greet().negotiate().send_head().open_lanes()

    def begin_old(self):
        """Version 1 of the protocol."""
        sizes = f"{len(self.recording.pages)}\0{self.recording.page_size}\0"
        self.control.sendall(sizes.encode() + (b"0\0" if self.udp else b"1\0004\0TCP\0"))
        self.ports = [int(port) for port in self.control.recv(4096)[:-1].split(b",")]
        self.control.sendall(self.recording.old_head)
        return self.open_lanes()

    def send_pages(self, start=0, stop=None):
        for lane, pages in zip(self.lanes, self.recording.pages):
            for page in pages[start:stop]:
                lane.sendall(page)
        return self

    def end(self):
        for lane in self.lanes:
            lane.close()
        self.control.sendall(message(CLOSE))
        await_hangup(self.control)
        self.control.close()

    def die(self):
        for peer in [*self.lanes, self.control]:
            peer.close()
