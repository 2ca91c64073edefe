"""How long the viewer takes to answer each gesture, without a browser in the way."""

import itertools
import queue
from statistics import median
from time import perf_counter

REPEATS = 7


class Page:
    """Talks to a viewer as its page does."""

    def __init__(self, viewer):
        self._heard, self._stamps = queue.SimpleQueue(), itertools.count(1)
        self._connection = viewer.connect(lambda message, payload: self._heard.put(message))

    def seconds_to(self, is_answer, **message):
        """Send a message, and time the first answer that passes `is_answer(answer, stamp)`."""
        started, stamp = perf_counter(), next(self._stamps)
        self._connection.receive(message | {"stamp": stamp})
        self.wait_for(lambda answer: is_answer(answer, stamp))
        return perf_counter() - started

    def to_picture(self, **message):
        return self.seconds_to(lambda answer, stamp: answer.get("stamp") == stamp, **message)

    def to_rest(self):
        self.wait_for(lambda answer: answer.get("is_final"))

    def to_state(self, **message):
        """Until all that it causes has been sent: the reply to `copy` comes last."""
        started = perf_counter()
        self._connection.receive(message)
        self.seconds_to(lambda answer, _: answer["type"] == "copied", type="copy")
        return perf_counter() - started

    def wait_for(self, is_answer):
        while True:
            answer = self._heard.get(timeout=300)  # Kernels may have to be compiled.
            if answer["type"] == "picture":
                self._connection.receive({"type": "shown", "serial": answer["serial"]})
            if answer.get("is_error"):
                raise RuntimeError(answer["text"])
            if is_answer(answer):
                return


def answer_times(path, size):
    """Return the seconds that each gesture takes, by name."""
    import veduta as vd

    def places():
        return ({"x": 0.36 + 0.04 * step, "y": 0.45} for step in range(REPEATS))

    def orbit():
        seconds = median(page.to_picture(type="orbit", dx=0.01, dy=0) for _ in range(2 * REPEATS))
        page.to_rest()
        return seconds

    scene = vd.load(path)
    top = scene.nodes[0]
    with vd.Viewer(scene) as viewer:
        page = Page(viewer)
        times = {
            "first picture": page.to_picture(type="size", width=size[0], height=size[1], backdrop="#ffffff")
        }
        times["orbit"] = orbit()
        hovers = [page.to_state(type="pointer", kind="move", buttons=0, **place) for place in places()]
        times["first hover"], times["hover"] = hovers[0], median(hovers[1:])
        clicks = [page.to_state(type="click", **place) for place in places()]
        times["first click"], times["click"] = clicks[0], median(clicks[1:])
        page.to_state(type="set", name="selected", value=None)
        times["select all"] = page.to_state(type="set", name="selected", value=top.id)
        times["orbit, outlined"] = orbit()
        times["more of the tree"] = page.to_state(type="expand", node=top.id)
        times["hide a node"] = page.to_picture(type="visible", node=scene.nodes[-1].id, value=False)
    return times
