"""Headless Chromium on local files, driven by its DevTools protocol over a pipe."""

import contextlib
import json
import os
import shutil
import subprocess

import harness
import pytest

FLAGS = """--headless --remote-debugging-pipe --window-size=1400,900 --no-first-run --disable-gpu
--disable-quic --disable-background-networking --disable-component-update --disable-sync""".split()


class Page:
    def __init__(self, process):
        self.process, self.calls, self.session, self.events = process, 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Runtime.enable")

    def receive(self):
        data = b"".join(iter(lambda: self.process.stdout.read(1) or b"\0", b"\0"))
        assert data, "Chromium has ended"
        message = json.loads(data)
        self.events.append(message.get("method"))
        return message

    def call(self, method, **params):
        self.calls += 1
        request = dict(id=self.calls, method=method, params=params, **self.session)
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.resolve().as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def value(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "Runtime.exceptionThrown" not in self.events and "exceptionDetails" not in result
        return result["result"].get("value")

    def box(self, element):
        """Where the element that a script gives is drawn."""
        return self.value(f"({element}).getBoundingClientRect().toJSON()")

    def click(self, element):
        box = self.box(element)
        place = dict(x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)


@contextlib.contextmanager
def start():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    home = harness.new_folder("chromium")
    # It reads from descriptor 3 and writes to 4. As root it cannot use its sandbox.
    argv = ["sh", "-c", 'exec timeout 120 "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
    argv += [*FLAGS, f"--user-data-dir={home}", *["--no-sandbox"] * (os.geteuid() == 0)]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with subprocess.Popen(argv, env={**os.environ, "HOME": str(home)}, **pipes) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()
