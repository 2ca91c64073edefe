"""A stand-in for the page, which talks to a viewer through `connect`."""

import io
import itertools
import json
import threading

import numpy as np
import PIL.Image

BACKDROP = "#203040"
# Generous, since kernels may have to be compiled. Nothing waits this long unless a test fails.
TIMEOUT = 300


class FakePage:
    def __init__(self, viewer, size=(96, 64), acknowledges=True):
        self.state, self.messages, self.acknowledges = {}, [], acknowledges
        self._changed, self._stamps = threading.Condition(), itertools.count(1)
        with self._changed:
            self.connection = viewer.connect(self._hear)
        if size:
            self.send("size", width=size[0], height=size[1], backdrop=BACKDROP)

    def send(self, type, **fields):
        self.connection.receive({"type": type, **fields})

    def set(self, name, value):
        self.send("set", name=name, value=value)

    def all(self, type):
        return [each for each in self.messages if each["type"] == type]

    def until(self, test):
        with self._changed:
            assert self._changed.wait_for(test, TIMEOUT), self.all("notice")
            return test()

    def sync(self):
        """Wait until all that was sent or changed so far has taken effect. Gives the camera's Python."""
        count = len(self.all("copied"))
        self.send("copy")
        return self.until(lambda: self.all("copied")[count:])[0]["text"]

    def rest(self):
        """The pixels of the final picture of the present state."""
        self.sync()
        screen = self.connection.screen

        def is_done():
            latest, drawn = self.all("picture")[-1:], screen.picture
            is_current = drawn and drawn.plan is screen.plan and drawn.is_final and screen._sent[0] is drawn
            return is_current and latest and latest[0]["serial"] == screen._serial and latest[0]["is_final"]

        self.until(is_done)
        return decoded(self.all("picture")[-1])

    def _hear(self, message, payload):
        message = json.loads(json.dumps(message, allow_nan=False))
        with self._changed:
            if message["type"] == "state":
                self.state.update(message)
            self.messages.append(message | {"payload": payload})
            if message["type"] == "picture" and self.acknowledges:
                self.send("shown", serial=message["serial"])
            self._changed.notify_all()


def decoded(message):
    return np.asarray(PIL.Image.open(io.BytesIO(message["payload"])).convert("RGBA"))
