"""Pictures of objects in a notebook, and the widget in a real JupyterLab."""

import base64
import io
import json
import os
import queue
import secrets
import subprocess
import sys
import threading
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import veduta as vd
from shapes import CAMERA_A, CUBE
from veduta.viewer import receipts, showing
from veduta.viewer.viewer import Viewer

CELLS = [
    """
import veduta as vd
from shapes import CAMERA_A, CUBE, quad
first = vd.show(CUBE)
""",
    "vd.show(CUBE)",
    """
sheets = vd.Scene()
for slope, color in [(1, (1, 0, 0, 0.5)), (-1, (0, 0, 1, 0.5))]:
    corners = [(x, y, -3 + slope * x) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    sheets.add(quad(corners), material=vd.Material(color, unlit=True))
third = vd.show(sheets, CAMERA_A, background="#ffffff")
""",
]


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGBA")).astype(int)


def test_a_frame_shows_its_colours_or_else_a_preview():
    frame = vd.render(CUBE, size=(40, 30))
    np.testing.assert_array_equal(pixels(frame._repr_png_()), frame.color)
    frame = vd.render(CUBE, size=(40, 30), outputs="depth")
    np.testing.assert_array_equal(pixels(frame._repr_png_()), frame.preview("depth"))


@pytest.mark.parametrize(("views", "rows", "columns"), [(1, 1, 1), (5, 2, 4), (40, 4, 4)])
def test_a_stack_shows_its_first_views(views, rows, columns):
    frame = vd.render(CUBE, [CAMERA_A] * views)
    sheet = pixels(frame._repr_png_())
    assert sheet.shape == (48 * rows, 64 * columns, 4)
    np.testing.assert_array_equal(sheet[-24:, :64], frame.color[0, 24:])


def test_scenes_and_geometry_show_themselves():
    scene, corners = vd.Scene(), CUBE.vertices
    assert not pixels(scene._repr_png_())[..., 3].any()
    scene.add(CUBE)
    volume = vd.Volume(np.random.default_rng(0).random((4, 4, 4)))
    for each in (scene, CUBE, vd.PointCloud(corners), vd.Lines(corners, [(0, 7)]), volume):
        assert 0 < (pixels(each._repr_png_())[..., 3] > 0).mean() < 1


def test_without_anywidget_the_message_names_the_extra(monkeypatch):
    monkeypatch.setattr(showing, "_is_notebook", lambda: True)
    monkeypatch.setitem(sys.modules, "anywidget", None)
    for name in ("cells", "widget"):
        monkeypatch.delitem(sys.modules, f"veduta.viewer.{name}", raising=False)
    with pytest.raises(ImportError, match=r"veduta\[notebook\]"):
        showing.show(CUBE)


def test_views_that_left_without_a_word_make_way_and_may_return(monkeypatch):
    pytest.importorskip("anywidget")
    from veduta.viewer import widget

    monkeypatch.setattr(widget, "MAX_VIEWS", 2)
    sent = []
    monkeypatch.setattr(widget.ViewerWidget, "send", lambda _, packet, buffers=None: sent.append(packet))
    with Viewer(CUBE) as viewer:
        shown = widget.ViewerWidget(viewer)
        for packet in (None, {"view": []}, *({"view": view, "message": 7} for view in "abacb")):
            shown._receive(shown, packet, [])
    for status, views in [("open", "abcb"), ("ended", "cb")]:
        assert [each["view"] for each in sent if each.get("status") == status] == list(views)


def test_pictures_keep_coming_while_a_cell_runs_but_not_without_end(monkeypatch):
    running = threading.Event()
    running.set()
    monkeypatch.setattr(receipts, "cell_is_running", running)
    monkeypatch.setattr(receipts, "_DELAY", 0)
    monkeypatch.setattr(receipts, "MAX_UNHEARD", 25)
    heard, page = queue.Queue(), receipts.Receipts()
    page.connection = SimpleNamespace(receive=heard.put)
    for serial in (1, 2, 3):
        page.note_sent({"type": "picture", "serial": serial}, bytes(10))
    assert {heard.get(timeout=10)["serial"] for _ in range(2)} == {1, 2}
    page.note_heard()
    page.note_sent({"type": "picture", "serial": 4}, bytes(10))
    assert heard.get(timeout=10) == {"type": "shown", "serial": 4}


@pytest.fixture
def lab(browser, tmp_path, pytestconfig):
    """A JupyterLab on loopback that holds the notebook, and sees none of the user's own settings."""
    pytest.importorskip("jupyterlab")
    pytest.importorskip("anywidget")
    from nbformat import v4, write

    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = v4.new_notebook(cells=[v4.new_code_cell(cell.strip()) for cell in CELLS])
    notebook.metadata.kernelspec = kernel
    path, token = tmp_path / "cubes.ipynb", secrets.token_hex()
    write(notebook, path)
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = {
        **os.environ,
        **{name: str(tmp_path / f".{name}") for name in folders},
        "JUPYTER_TOKEN": token,
        "PYTHONPATH": os.pathsep.join([str(pytestconfig.rootpath / "tests"), *sys.path]),
    }
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
        "--ServerApp.tornado_settings={'page_config_data': {'buildCheck': False, 'buildAvailable': False}}",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    log = tmp_path / ".log"
    with (
        log.open("w") as said,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=said, stderr=said) as process,
    ):
        try:
            [info] = eventually(lambda: list(tmp_path.glob(".JUPYTER_RUNTIME_DIR/jpserver-*.json")))
            eventually(lambda: "is running at" in log.read_text())
            port = json.loads(info.read_text())["port"]
            yield SimpleNamespace(
                url=f"http://127.0.0.1:{port}/lab/tree/{path.name}?token={token}", path=path
            )
        finally:
            process.terminate()


def eventually(answer):
    deadline = time.monotonic() + 90
    while not (found := answer()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def assert_red_right_and_blue_left(png):
    picture = pixels(png)
    height, width, _ = picture.shape
    left, right = picture[height // 2, [width // 2 - height // 6, width // 2 + height // 6]]
    np.testing.assert_allclose([left, right], [(188, 137, 225, 255), (225, 137, 188, 255)], atol=2)


def test_c46_c47_cells_orbit_apart_in_jupyterlab_and_stay_as_pictures(lab, new_page, console_errors):
    page, sockets = new_page(viewport={"width": 1200, "height": 2200}), []
    page.on("websocket", lambda socket: sockets.append(socket.url))

    def command(name):
        page.evaluate("name => jupyterapp.commands.execute(name).then(() => {})", name)

    def pictures(count):
        canvases = page.locator("canvas[data-final=true]")
        read = "all => all.map(canvas => canvas.toDataURL())"
        return eventually(lambda: len(found := canvases.evaluate_all(read)) == count and found)

    def drag(index):
        box = page.locator(".viewer canvas").nth(index).bounding_box()
        page.mouse.move(box["x"] + 20, box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 70, box["y"] + 30, steps=3)
        page.mouse.up()

    page.goto(lab.url)
    page.get_by_text("| Idle").wait_for()
    command("notebook:run-all-cells")
    before = pictures(3)
    assert before[0] == before[1]
    assert page.locator(".veduta-still:visible").count() == 0
    drag(0)
    eventually(lambda: pictures(3)[0] != before[0])
    assert pictures(3)[1:] == before[1:]
    page.screenshot(path=lab.path.with_name("live.png"))
    command("docmanager:save")

    # After a reload, a second view of the second cell follows the first.
    page.reload()
    pictures(3)
    page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
    command("notebook:create-output-view")
    before = pictures(4)
    drag(1)
    eventually(lambda: pictures(4)[3] != before[3])
    assert {urlsplit(url).netloc for url in sockets} == {urlsplit(lab.url).netloc}
    assert all("404" in error for error in console_errors)  # JupyterLab asks for language servers

    # With the kernel gone, the pictures stand in.
    page.evaluate("jupyterapp.shell.currentWidget.context.sessionContext.shutdown()")
    page = new_page(viewport={"width": 1200, "height": 2200})
    page.goto(lab.url + "&reset")
    page.get_by_text("model not found").first.wait_for(state="attached")
    page.screenshot(path=lab.path.with_name("saved.png"))
    assert page.locator(".veduta-still:visible").count() == 3
    assert not page.get_by_text("model not found").first.is_visible()
    assert_red_right_and_blue_left(page.locator(".veduta-still").last.screenshot())
    console_errors.clear()  # JupyterLab logs the widgets that it cannot find

    outputs = [cell["outputs"] for cell in json.loads(lab.path.read_text())["cells"]]
    assert [len(each) for each in outputs] == [2, 2, 2]
    assert_red_right_and_blue_left(base64.b64decode(outputs[2][0]["data"]["image/png"]))
