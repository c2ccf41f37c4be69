"""Just enough of the DevTools protocol to click, type and look in headless Chromium."""

import base64
import json
import os
import select
import subprocess

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --mute-audio --remote-debugging-pipe""".split()  # noqa: SIM905


class Browser:
    def __init__(self, program, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.session, self.unread, self.events = {}, b"", []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        size = {"width": 1200, "height": 760, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def close(self):
        self.process.communicate(b'{"id": 1, "method": "Browser.close"}\0', timeout=60)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "Chromium is silent"
            data = self.process.stdout.read(1 << 20)
            assert data, "Chromium has stopped"
            self.unread += data
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, url):
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def run(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait(self, condition):
        pause = "await new Promise(go => setTimeout(go, 5))"
        self.run(f"(async () => {{ while (!({condition})) {pause} }})()")

    def settle(self):
        self.wait("typeof drawing === 'undefined' || !drawing")

    def mouse(self, kind, x, y):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def box(self, selector, text=""):
        found = f"[...document.querySelectorAll({selector!r})]"
        node = f"{found}.find(node => node.textContent.includes({text!r}))"
        return self.run(f"{node}.getBoundingClientRect().toJSON()")

    def click(self, selector, text=""):
        box = self.box(selector, text)
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.settle()

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)
        self.settle()

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map(n => n.textContent)")

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
