"""Orbiting a model in the viewer, with a real browser on the same cores; and each gesture without one."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.gestures import answer_times
from benchmarks.model_files import four_sizes
from benchmarks.process import isolated
from benchmarks.report import Verdict, at_most
from benchmarks.scenes import HELMET

SIZE = (1280, 720)
UNTUNED = "bench/armadillo.obj"
LEAST_RATE, MOST_DELAY_MS, MOST_IDLE_PERCENT = 30, 60, 0.5
IDLE_SECONDS = 3
MOST_HOVER_MS = 100
AT_REST = "canvas[data-final=true]"

# A picture counts when the browser starts the display frame that shows it.
RECORD = """canvas => {
    const log = (window.log = {drags: [], pictures: []});
    addEventListener("pointerdown", () => log.drags.push([]), true);
    addEventListener("pointermove", event => log.drags.at(-1).push(event.timeStamp), true);
    let frame = 0;
    const note = () => {
        frame = 0;
        log.pictures.push([performance.now(), Number(canvas.dataset.stamp), canvas.width, canvas.height]);
    };
    new MutationObserver(() => (frame ||= requestAnimationFrame(note))).observe(canvas, {attributes: true});
}"""


def run(options):
    """Orbiting in a 1280×720 canvas in Chromium: frame rate, delay, and the cost of doing nothing"""
    program = (
        os.environ.get("VEDUTA_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if not program:
        return [Verdict("the viewer", "no Chromium on PATH", "set VEDUTA_CHROMIUM", False)]
    rate, delay, idle = isolated(measure, HELMET, program, options)
    isolated(measure, UNTUNED, program, options)
    return [
        Verdict(
            "orbiting the helmet in the viewer", f"{rate:.0f} fps", f">= {LEAST_RATE} fps", rate >= LEAST_RATE
        ),
        at_most("from input to picture in the viewer, median", delay, MOST_DELAY_MS, "ms"),
        at_most("an idle viewer", idle, MOST_IDLE_PERCENT, "% of a core"),
        *gestures(options),
    ]


def gestures(options):
    """Print the milliseconds that each takes, on models of four sizes."""
    with tempfile.TemporaryDirectory() as scratch:
        files = four_sizes(options, Path(scratch))
        isolated(answer_times, files["helmet"], SIZE)  # compiles the kernels
        columns = [isolated(answer_times, path, SIZE) for path in files.values()]
    print(f"{'ms':<20}" + "".join(f"{name:>16}" for name in files))
    for gesture in columns[0]:
        print(f"{gesture:<20}" + "".join(f"{1e3 * times[gesture]:16.0f}" for times in columns))
    slowest = max(times["first hover"] for times in columns)
    return [at_most("the viewer's first hover, at worst", 1e3 * slowest, MOST_HOVER_MS, "ms")]


def measure(path, program, options):
    from playwright.sync_api import sync_playwright

    import veduta as vd

    scene = vd.load(options.corpus / path)
    with vd.show(scene, block=False, browser=False, port=0) as viewer, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-3d-apis", "--disable-gpu"])
        page = browser.new_page(has_touch=True)
        page.set_default_timeout(300_000)  # Kernels may have to be compiled.
        page.goto(viewer.url)
        size_canvas(page)
        orbit(page, sweeps=1)
        page.locator("canvas").evaluate(RECORD)
        orbit(page, sweeps=3 if options.quick else 10)
        rate, delays, size = summarize(page.evaluate("log"))
        python_share, browser_share = idle_shares(page)
    median, worst = np.percentile(delays, [50, 95])
    print(
        f"{path:<25}{rate:.0f} fps at {size[0]:.0f}×{size[1]:.0f}; input to picture {median:.0f} ms, "
        f"95% within {worst:.0f} ms; idle {python_share:.2f}% of a core, and the page {browser_share:.2f}%"
    )
    return rate, median, python_share


def size_canvas(page):
    """Grow the window by what the toolbar and the panel take."""
    page.wait_for_selector(AT_REST)
    stage, window = page.locator(".stage").bounding_box(), page.viewport_size
    sides = zip(("width", "height"), SIZE, strict=True)
    page.set_viewport_size({side: window[side] + wanted - round(stage[side]) for side, wanted in sides})
    page.wait_for_selector(f'{AT_REST}[width="{SIZE[0]}"][height="{SIZE[1]}"]')


def orbit(page, sweeps):
    """Drag a finger to and fro, a second each way.

    The browser makes these events by its own clock, as a device would. Playwright's mouse waits for each move
    to be handled, so it would slow down with the page and hide the delay.
    """
    session = page.context.new_cdp_session(page)
    for sweep in range(sweeps):
        way = -1 if sweep % 2 else 1
        drag = {"x": 640 - 300 * way, "y": 400, "xDistance": 600 * way, "yDistance": 40 * way, "speed": 600}
        session.send("Input.synthesizeScrollGesture", {**drag, "gestureSourceType": "touch"})
    page.wait_for_timeout(300)
    page.wait_for_selector(AT_REST)


def summarize(log):
    """Pictures a second, each move's wait for the first picture that reflects it, and their usual size."""
    inputs, pictures = np.concatenate(log["drags"]), np.array(log["pictures"], float)
    shown, stamps = pictures[:, 0], np.maximum.accumulate(np.nan_to_num(pictures[:, 1]))
    starts, ends = np.array([(drag[0], drag[-1]) for drag in log["drags"]]).T
    is_moving = ((starts <= shown[:, None]) & (shown[:, None] <= ends)).any(axis=1)
    # A message is stamped after its event began, so a stamp covers every event that began before it.
    answers = np.append(shown, np.inf)[np.searchsorted(stamps, inputs)]
    rate = 1000 * np.count_nonzero(is_moving) / np.sum(ends - starts)
    return rate, answers - inputs, np.median(pictures[is_moving, 2:], axis=0)


def idle_shares(page):
    """The percentages of a core that this process and the page's main thread use while nothing happens."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def page_seconds():
        return next(
            m["value"]
            for m in session.send("Performance.getMetrics")["metrics"]
            if m["name"] == "TaskDuration"
        )

    time.sleep(0.5)
    page_start, python_start = page_seconds(), time.process_time()
    time.sleep(IDLE_SECONDS)
    used = time.process_time() - python_start, page_seconds() - page_start
    return [100 * seconds / IDLE_SECONDS for seconds in used]
