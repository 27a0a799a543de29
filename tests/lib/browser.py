"""Headless Chromium on local files and loopback, driven by its DevTools protocol over a pipe."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import harness
import pytest

FLAGS = """--headless --remote-debugging-pipe --window-size=1400,900 --no-first-run --disable-gpu
--disable-quic --disable-background-networking --disable-component-update --disable-sync""".split()
CONTROL, SHIFT = 2, 8
KEY_CODES = {"Enter": 13, "Escape": 27}


class Page:
    def __init__(self, process):
        self.process, self.calls, self.session, self.events = process, 0, {}, []
        self.errors = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Log.enable")

    def receive(self):
        data = b"".join(iter(lambda: self.process.stdout.read(1) or b"\0", b"\0"))
        assert data, "Chromium has ended"
        message = json.loads(data)
        method, params = message.get("method"), message.get("params")
        self.events.append(method)
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled") or (
            method == "Log.entryAdded" and params["entry"]["level"] == "error"
        ):
            self.errors.append(json.dumps(params))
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

    def load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def open(self, address):
        url = address.resolve().as_uri() if isinstance(address, Path) else address
        self.load("Page.navigate", url=url)

    def value(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "Runtime.exceptionThrown" not in self.events, self.errors
        assert "exceptionDetails" not in result, script
        return result["result"].get("value")

    def wait(self, script):
        """The script's value, once it is true."""
        deadline = time.monotonic() + 45
        while not (value := self.value(script)):
            assert time.monotonic() < deadline, (script, self.errors)
            time.sleep(0.02)
        return value

    def box(self, element):
        """Where the element that a script gives is drawn."""
        return self.value(f"({element}).getBoundingClientRect().toJSON()")

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def drag(self, start, end, modifiers=0):
        held = dict(button="left", clickCount=1, modifiers=modifiers)
        self.mouse("Moved", *start)
        self.mouse("Pressed", *start, **held)
        if end != start:
            self.mouse("Moved", *end, **held)
        self.mouse("Released", *end, **held)

    def click(self, element):
        box = self.box(element)
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag(middle, middle)

    def press(self, key, modifiers=0):
        code = f"Key{key.upper()}" if len(key) == 1 and key.isalpha() else key
        which = dict(key=key, code=code, modifiers=modifiers)
        which.update(windowsVirtualKeyCode=KEY_CODES.get(key, 0))
        typed = {"text": "\r"} if key == "Enter" else {}
        self.call("Input.dispatchKeyEvent", type="keyDown", **which, **typed)
        self.call("Input.dispatchKeyEvent", type="keyUp", **which)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def start():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    home = harness.new_folder("chromium")
    # It reads from descriptor 3 and writes to 4. As root it cannot use its sandbox.
    argv = ["sh", "-c", 'exec timeout 600 "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
    argv += [*FLAGS, f"--user-data-dir={home}", *["--no-sandbox"] * (os.geteuid() == 0)]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with subprocess.Popen(argv, env={**os.environ, "HOME": str(home)}, **pipes) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()
