"""A running `trace-cmd view`, and questions to it as viewer/protocol.js has them."""

import contextlib
import http.client
import json
import os
import subprocess
import time
import urllib.parse

import harness


class Server:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address, process.communicate()[1]
        parts = urllib.parse.urlsplit(self.address)
        self.port, self.root = parts.port, parts.path
        self.connection = self.connect()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)

    def path(self, question, /, **parameters):
        return f"{self.root}api/{question}?{urllib.parse.urlencode(parameters, doseq=True)}"

    def request(self, path, method="GET", **headers):
        self.connection.request(method, path, headers=headers)
        response = self.connection.getresponse()
        return response, response.read()

    def ask(self, question, /, status=200, between=None, **parameters):
        if between:
            parameters.update(zip(("from", "to"), between))
        response, body = self.request(self.path(question, **parameters))
        assert response.status == status, body
        return json.loads(body)

    def indexed(self):
        while (trace := self.ask("trace"))["progress"] < 1:
            time.sleep(0.02)
        return trace

    def tiles(self, ids, start, end, width=1000):
        """By id: the steps, or the items with their names spelled out, once they are whole."""
        asked = dict(tracks=",".join(ids), between=(start, end), width=width)
        while (tiles := self.ask("tiles", **asked))["until"] < end:
            time.sleep(0.02)
        return {
            name: [tuple(step) for step in track.get("steps", [])]
            + sorted((*i[:3], tiles["names"][i[3]], *i[4:]) for i in track.get("items", []))
            for name, track in tiles["tracks"].items()
        }

    def peak_mib(self):
        with open(f"/proc/{self.process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024


@contextlib.contextmanager
def view(*args, status=0, env=None, browser=False):
    """Afterwards the server's `said` is its standard error."""
    process = subprocess.Popen(
        [harness.program(), "view", *([] if browser else ["--no-browser"]), *map(str, args)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "HOME": str(harness.scratch()), "LC_ALL": "C", **(env or {})},
        text=True,
        **harness.unprivileged(),
    )
    try:
        server = Server(process)
        with contextlib.closing(server.connection):
            yield server
    finally:
        process.terminate()
        said = process.communicate(timeout=120)[1]
    server.said = said
    assert status is None or process.returncode == status, said
