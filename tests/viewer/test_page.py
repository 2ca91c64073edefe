"""The page in real Chromium, through the real server."""

import base64
import io
import time

import numpy as np
import PIL.Image
import pytest

import veduta as vd
from veduta.viewer.bundling import bundle, page_file

expect = pytest.importorskip("playwright.sync_api").expect

PATIENCE = 120  # seconds; a first picture may have to compile kernels
MARKUP = "<img src=x onerror=alert(1)>"
BACKGROUND = "#406080"
SQUARE = vd.Mesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [[0, 1, 2], [0, 2, 3]])

expect.set_options(timeout=1000 * PATIENCE)


def two_squares():
    scene = vd.Scene()
    pair = scene.add(name="pair")
    for name, color, x in [("left", "#2040e0", -1.2), ("right", "#e02020", 1.2)]:
        material = vd.Material(base_color=color, double_sided=True)
        scene.add(SQUARE, material=material, transform=vd.translation((x, 0, 0)), name=name, parent=pair)
    return scene


class Tab:
    """A viewer and the page that shows it."""

    def __init__(self, page, viewer):
        self.page, self.viewer, self.canvas = page, viewer, page.locator("canvas")
        page.goto(viewer.url)
        self.until(lambda: page.locator("canvas[data-final=true]").count())

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            self.page.wait_for_timeout(10)

    def labelled(self, label):
        return self.page.get_by_label(label, exact=True)

    def spot(self, point):
        """Where a point of the world is in the window."""
        camera, box = self.viewer.camera, self.canvas.bounding_box()
        x, y = (camera.project(point)[:2] + 0.5) / camera.size
        return round(box["x"] + x * box["width"]), round(box["y"] + y * box["height"])

    def drag(self, dx, dy, **button):
        x, y = self.spot((0, 0, 0))
        self.page.mouse.move(x, y)
        self.page.mouse.down(**button)
        self.page.mouse.move(x + dx, y + dy, steps=3)
        self.page.mouse.up(**button)

    def touch(self, *steps):
        """Each step lists where the fingers are."""
        session = self.page.context.new_cdp_session(self.page)
        for index, fingers in enumerate([*steps, []]):
            kind = "touchStart" if index == 0 else "touchMove" if fingers else "touchEnd"
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def pixels(self):
        address = self.canvas.evaluate("canvas => canvas.toDataURL()")
        return read_png(base64.b64decode(address.partition(",")[2]))

    def rendered(self):
        return vd.render(self.viewer.scene, self.viewer.camera, background=BACKGROUND).color[..., :3]

    def wait_for_render(self):
        self.until(lambda: np.array_equal(self.pixels(), self.rendered()))

    @property
    def eye(self):
        return self.viewer.camera.pose[:3, 3]


def read_png(data):
    return np.asarray(PIL.Image.open(io.BytesIO(data)).convert("RGB"))


@pytest.fixture
def show(new_page):
    viewers = []

    def open_tab(scene=None, *, script=None, context=None, **options):
        camera = vd.Camera.perspective(vd.look_at((0, 0, 8), (0, 0, 0)), 0.8, (640, 480))
        if scene is None:
            options = {"camera": camera, "background": BACKGROUND, **options}
        viewer = vd.show(
            two_squares() if scene is None else scene, block=False, browser=False, port=0, **options
        )
        viewers.append(viewer)
        page = new_page(**{"viewport": {"width": 720, "height": 440}, **(context or {})})
        if script:
            page.add_init_script(script)
        return Tab(page, viewer)

    yield open_tab
    for viewer in viewers:
        viewer.close()


@pytest.mark.parametrize("ratio", [1, 1.5])
def test_the_screen_at_rest_shows_what_render_gives(show, ratio):
    tab = show(context={"device_scale_factor": ratio})
    stage = tab.page.locator(".stage").bounding_box()
    assert tab.viewer.camera.size == (int(stage["width"] * ratio), int(stage["height"] * ratio))
    assert tab.page.evaluate("document.createElement('canvas').getContext('webgl')") is None
    tab.wait_for_render()
    if ratio == 1:
        np.testing.assert_array_equal(read_png(tab.canvas.screenshot()), tab.rendered())
    expect(tab.page.locator(".frame-time")).to_contain_text("s")

    tab.labelled("Side panel").click()
    tab.until(lambda: tab.viewer.camera.size[0] == 720 * ratio)
    tab.wait_for_render()


def test_dragging_turns_the_model(show):
    tab = show()
    picks, before = [], tab.pixels()
    tab.viewer.on_pick(picks.append)
    tab.drag(40, 0)
    tab.until(lambda: tab.eye[0] < -1)
    assert np.linalg.norm(tab.eye) == pytest.approx(8)
    tab.page.mouse.move(0, 0)
    tab.wait_for_render()
    assert not np.array_equal(tab.pixels(), before)
    assert not picks


@pytest.mark.parametrize("button", ["right", "middle", "shift"])
def test_panning_keeps_the_model_under_the_pointer(show, button):
    tab = show()
    x, y = tab.spot((0, 0, 0))
    if button == "shift":
        tab.page.keyboard.down("Shift")
    tab.drag(30, -20, button="left" if button == "shift" else button)
    tab.until(lambda: np.allclose(tab.spot((0, 0, 0)), (x + 30, y - 20), atol=1))
    np.testing.assert_allclose(tab.viewer.camera.pose[:3, :3], np.eye(3), atol=1e-6)


def test_wheel_double_click_fit_and_orthographic(show):
    tab = show()
    centre = tab.spot((0, 0, 0))
    tab.page.mouse.move(*centre)
    tab.page.mouse.wheel(0, -200)
    tab.until(lambda: tab.eye[2] < 7)

    tab.page.mouse.dblclick(*tab.spot((1.2, 0.5, 0)))
    tab.until(lambda: np.allclose(tab.spot((1.2, 0.5, 0)), centre, atol=2))
    tab.labelled("Fit to view").click()
    tab.until(lambda: np.allclose(tab.spot((0, 0, 0)), centre, atol=2))

    tab.labelled("Orthographic").click()
    expect(tab.labelled("Orthographic")).to_have_attribute("aria-pressed", "true")
    _, directions = tab.viewer.camera.rays([(0, 0), (200, 100)])
    np.testing.assert_allclose(directions[0], directions[1], atol=1e-6)


def test_touch(show):
    tab = show(context={"has_touch": True, "is_mobile": True, "viewport": {"width": 380, "height": 600}})
    picks = []
    tab.viewer.on_pick(picks.append)
    tab.page.touchscreen.tap(*tab.spot((1.2, 0, 0)))
    tab.until(lambda: picks)
    assert picks[0].node.name == "right"

    x, y = tab.spot((0, 0, 0))
    tab.touch(*([(x - gap, y), (x + gap, y)] for gap in (40, 60, 80)))
    tab.until(lambda: tab.eye[2] == pytest.approx(4, rel=0.02))
    tab.touch(*([(x - 80, y + down), (x + 80, y + down)] for down in (0, 25, 50)))
    tab.until(lambda: np.allclose(tab.spot((0, 0, 0)), (x, y + 50), atol=4))
    np.testing.assert_allclose(tab.viewer.camera.pose[:3, :3], np.eye(3), atol=1e-6)
    tab.touch(*([(x + across, y)] for across in (0, 25, 50)))
    tab.until(lambda: tab.eye[0] < -0.5)
    assert len(picks) == 1


@pytest.mark.parametrize("options", [{}, {"aspect": 2, "context": {"device_scale_factor": 2}}])
def test_a_click_reports_what_pick_reports(show, options):
    tab = show(**options)
    picks = []
    tab.viewer.on_pick(picks.append)
    x, y = tab.spot((0.7, 0.5, 0))
    tab.page.mouse.move(x, y)
    expect(tab.page.locator(".hint")).to_contain_text("right · face 1")
    tab.page.mouse.click(x, y)
    tab.until(lambda: picks)

    camera, box = tab.viewer.camera, tab.canvas.bounding_box()
    pixel = np.array([(x - box["x"]) / box["width"], (y - box["y"]) / box["height"]]) * camera.size - 0.5
    np.testing.assert_allclose(picks[0].pixel, pixel, atol=0.51)
    hit = vd.pick(tab.viewer.scene, camera, picks[0].pixel)
    assert (picks[0].node.id, picks[0].face_id) == (hit.node_id, hit.face_id)
    np.testing.assert_array_equal(picks[0].position, hit.position)

    expect(tab.page.locator(".pick")).to_contain_text("right")
    _, face, position = tab.page.locator(".pick dd").all_inner_texts()
    assert int(face) == hit.face_id
    np.testing.assert_allclose([float(part) for part in position.split(",")], hit.position, atol=1e-3)


def test_two_clicks_measure_a_distance(show):
    tab = show()
    tab.labelled("Measure").click()
    expect(tab.labelled("Measure")).to_have_attribute("aria-pressed", "true")
    ends = [tab.spot(point) for point in [(-1.5, -0.5, 0), (1.5, 0.75, 0)]]
    for end in ends:
        tab.page.mouse.click(*end)
    assert float(tab.page.locator(".distance:visible").inner_text()) == pytest.approx(3.25, abs=0.03)
    boxes = [circle.bounding_box() for circle in tab.page.locator(".marks circle").all()]
    centres = [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]
    np.testing.assert_allclose(centres, ends, atol=1)


def test_menus_and_python_follow_each_other(show):
    tab = show()
    tab.labelled("Shading").select_option(label="Gouraud")
    tab.until(lambda: tab.viewer.shading == "gouraud")
    tab.labelled("Shading").select_option(label="Materials")
    tab.until(lambda: tab.viewer.shading is None)
    tab.labelled("Output").select_option(label="Normals")
    tab.until(lambda: tab.viewer.output == "normal")
    tab.until(lambda: not np.array_equal(tab.pixels(), tab.rendered()))
    tab.viewer.output = "color"
    expect(tab.labelled("Output")).to_have_value("Colour")
    tab.labelled("Method").select_option(label="Path traced")
    expect(tab.page.locator(".frame-time")).to_contain_text("sample")
    assert tab.viewer.method == "path"


def test_the_tree_by_pointer_and_keyboard(show):
    tab = show()
    left, keyboard = tab.viewer.scene.node("left"), tab.page.keyboard
    tab.labelled("Hide left").click()
    expect(tab.labelled("Show left")).to_be_visible()
    assert not left.visible
    tab.wait_for_render()

    tab.labelled("right").click()
    expect(tab.labelled("right")).to_have_attribute("aria-selected", "true")
    tab.until(lambda: not np.array_equal(tab.pixels(), tab.rendered()))
    keyboard.press("ArrowUp")
    keyboard.press("Space")
    expect(tab.labelled("Hide left")).to_be_visible()
    assert left.visible
    keyboard.press("ArrowUp")
    keyboard.press("ArrowLeft")
    expect(tab.page.get_by_role("treeitem")).to_have_count(1)
    keyboard.press("ArrowRight")
    expect(tab.page.get_by_role("treeitem")).to_have_count(3)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_large_tree_is_listed_on_request(show, is_nested):
    scene = two_squares()
    for _ in range(2500):
        scene.add(parent=scene.node("left") if is_nested else None)
    tab = show(scene)
    rows = tab.page.locator("[role=treeitem]")
    listed = rows.count()
    assert listed < 2500
    tab.page.locator(".name:text('more…')").click()
    tab.until(lambda: rows.count() > listed)


def test_the_timeline(show):
    scene = two_squares()
    scene.clips += tuple(
        vd.Clip([vd.Track(scene.node("left"), "translation", [0, end], [(0, 0, 0), (0, 2, 0)])], name=name)
        for name, end in [("slow", 400), ("quick", 200)]
    )
    tab = show(scene)
    tab.labelled("Animation").select_option(label="quick")
    expect(tab.labelled("Time")).to_have_attribute("max", "200")
    before = tab.pixels()
    tab.labelled("Time").fill("50")
    tab.until(lambda: tab.viewer.time == 50 and not np.array_equal(tab.pixels(), before))
    tab.labelled("Play").click()
    tab.until(lambda: float(tab.labelled("Time").input_value()) > 50)
    tab.labelled("Pause").click()
    expect(tab.labelled("Play")).to_be_visible()
    expect(tab.labelled("Slice axis")).to_be_hidden()


def test_the_slice_control(show):
    tab = show(vd.Volume(np.mgrid[:8, :8, :8].sum(axis=0).astype(np.float32)))
    expect(tab.labelled("Slice position")).to_be_disabled()
    for change in [
        lambda: tab.labelled("Slice axis").select_option(label="Slice z"),
        lambda: tab.labelled("Slice position").fill("0.2"),
    ]:
        before = tab.pixels()
        change()
        tab.until(lambda before=before: not np.array_equal(tab.pixels(), before))
        tab.page.wait_for_selector("canvas[data-final=true]")
    expect(tab.page.locator(".bar:visible")).to_contain_text("20%")


def test_save_and_copy(show):
    tab = show(context={"permissions": ["clipboard-read", "clipboard-write"]})
    with tab.page.expect_download() as download:
        tab.labelled("Save picture").click()
    assert download.value.suggested_filename.endswith(".png")
    np.testing.assert_array_equal(read_png(download.value.path().read_bytes()), tab.rendered())

    tab.labelled("Copy camera as Python").click()
    expect(tab.page.locator(".notice")).to_contain_text("copied")
    code = tab.page.evaluate("navigator.clipboard.readText()")
    names = {"vd": vd}
    exec(code, names)
    np.testing.assert_allclose(names["camera"].pose, tab.viewer.camera.pose, atol=1e-5)

    tab.page.evaluate("delete Navigator.prototype.clipboard")
    tab.labelled("Copy camera as Python").click()
    expect(tab.labelled("Code to copy")).to_be_focused()
    assert tab.labelled("Code to copy").evaluate("box => box.value.slice(0, box.selectionEnd)") == code


def test_the_programs_controls_and_keys(show):
    tab = show()
    viewer, seen, keys = tab.viewer, [], []
    size = viewer.add_slider("Size", seen.append, 0, 10, 2, step=0.5)
    viewer.add_choice("Index", seen.append, ["bvh", "octree"])
    viewer.add_toggle("Cells", seen.append)
    viewer.add_vector("Axis", seen.append, (0, 0, 1))
    viewer.on_key(lambda event: keys.append((event.key, event.shift)))
    expect(tab.labelled("Axis z")).to_have_value("1")
    tab.page.keyboard.press("a")
    tab.labelled("Size").press("ArrowRight")
    tab.labelled("Index").select_option(label="octree")
    tab.labelled("Cells").click()
    tab.page.keyboard.press("Shift+D")
    tab.labelled("Axis x").press("Control+a")
    tab.labelled("Axis x").press_sequentially("1e1\n")
    tab.until(lambda: len(seen) == 4)
    assert seen[:3] == [2.5, "octree", True]
    assert tuple(seen[3]) == (10, 0, 1)
    assert keys == [("a", False), ("D", True)]
    size.value = 7
    expect(tab.labelled("Size")).to_have_value("7")

    stubborn = viewer.add_toggle("Stubborn", lambda _: setattr(stubborn, "value", False))
    tab.labelled("Stubborn").click()
    expect(tab.labelled("Stubborn")).not_to_be_checked()


def test_arrows_steer_unless_the_program_listens_for_keys(show):
    tab = show()
    tab.page.keyboard.press("+")
    tab.until(lambda: tab.eye[2] == pytest.approx(6.4))
    tab.page.keyboard.press("ArrowRight")
    tab.until(lambda: tab.eye[0] < 0)
    eye, keys = tab.eye, []
    tab.viewer.on_key(keys.append)
    tab.viewer.caption = "listening"
    expect(tab.page.locator(".caption")).to_have_text("listening")
    tab.page.keyboard.press("ArrowRight")
    tab.until(lambda: keys)
    np.testing.assert_array_equal(tab.eye, eye)


def test_text_stays_text(show):
    tab = show(title=MARKUP, caption=MARKUP)
    viewer = tab.viewer
    viewer.scene.node("right").name = viewer.readout = MARKUP
    viewer.add_choice(MARKUP, print, [MARKUP])
    viewer.notify(MARKUP, error=True)
    tab.page.mouse.click(*tab.spot((1.2, 0, 0)))
    for part in [".notice", ".title", ".caption", ".readout", ".field option", ".tree", ".hint", ".pick"]:
        expect(tab.page.locator(part)).to_contain_text(MARKUP)
    assert tab.page.title() == MARKUP
    assert tab.page.locator("img").count() == 0


@pytest.mark.parametrize("width", [380, 720])
def test_long_text_neither_covers_nor_resizes_the_picture(show, width):
    tab = show(caption="short", context={"viewport": {"width": width, "height": 600}})
    box = tab.page.locator(".stage").bounding_box()
    tab.viewer.title = tab.viewer.caption = "long " * 200
    tab.viewer.readout = ("wide " * 50 + "\n") * 50
    expect(tab.page.locator(".readout")).to_contain_text("wide")
    assert tab.page.locator(".stage").bounding_box() == box
    panel = tab.page.locator(".panel").bounding_box()
    assert panel["x"] >= box["x"] + box["width"] or panel["y"] >= box["y"] + box["height"]
    for control in tab.page.locator(".toolbar :is(button, select)").all():
        expect(control).to_be_in_viewport(ratio=1)


def test_the_backdrop_follows_the_theme(show):
    tab = show(two_squares())
    for change, is_dark in [
        (lambda: tab.page.emulate_media(color_scheme="dark"), True),
        (lambda: tab.page.evaluate("document.body.dataset.vscodeThemeKind = 'vscode-light'"), False),
        (lambda: tab.page.evaluate("document.body.dataset.jpThemeLight = 'false'"), True),
    ]:
        change()
        tab.until(lambda is_dark=is_dark: (tab.pixels()[0, 0].max() < 50) == is_dark)
        color = tab.page.locator(".stage").evaluate("stage => getComputedStyle(stage).backgroundColor")
        tab.until(lambda color=color: color == "rgb({}, {}, {})".format(*tab.pixels()[0, 0]))


def test_a_dropped_connection_comes_back(show):
    tab = show(
        script="WebSocket = class extends WebSocket { constructor(url) { window.socket = super(url); } }"
    )
    tab.drag(40, 0)
    tab.page.mouse.move(0, 0)
    tab.until(lambda: tab.eye[0] < -1)
    tab.page.evaluate("window.dropped = socket; socket.close()")
    tab.until(lambda: tab.page.evaluate("socket !== dropped"))
    tab.viewer.scene.node("left").visible = False
    tab.wait_for_render()
    assert tab.eye[0] < -1
    expect(tab.page.get_by_role("status")).to_have_text("Live")
    tab.viewer.close()
    expect(tab.page.get_by_role("status")).to_have_text("Closed")


@pytest.fixture
def embedded(page):
    """The page inside a long document, as in a notebook, on a link that the test works."""
    page.set_content('<main style="height: 3000px"><div style="height: 400px" id="cell"></div></main>')
    page.add_script_tag(content=bundle("main.js"))
    page.evaluate(
        """async css => {
            window.sent = [];
            const link = {
                send: message => sent.push(message),
                onmessage: handler => (window.deliver = handler),
                onstatus: handler => handler("open"),
            };
            window.unmount = mount(cell, link, css);
            window.picture = async (serial, side) => {
                const canvas = new OffscreenCanvas(side, side);
                canvas.getContext("2d").fillRect(0, 0, side, side);
                const png = new Uint8Array(await (await canvas.convertToBlob()).arrayBuffer());
                return [{type: "picture", serial, format: "png", full: [300, 300], seconds: 0}, png];
            };
            await deliver(...(await picture(1, 10)));
        }""",
        page_file("style.css"),
    )
    return page


def test_a_notebook_keeps_its_wheel_and_keys_until_the_viewer_is_clicked(embedded):
    page = embedded
    page.evaluate("window.heard = []; document.addEventListener('keydown', event => heard.push(event.key))")
    page.mouse.move(300, 200)
    page.mouse.wheel(0, 40)
    page.wait_for_function("scrollY === 40")
    page.keyboard.press("a")
    assert not page.evaluate("sent.some(({type}) => type === 'zoom' || type === 'key')")

    page.mouse.click(300, 200)
    page.mouse.wheel(0, 40)
    page.wait_for_function("sent.some(({type}) => type === 'zoom')")
    page.keyboard.press("b")
    page.keyboard.press("ArrowDown")
    assert page.evaluate("sent.filter(({type}) => type === 'key').map(({key}) => key)") == ["b", "ArrowDown"]
    assert page.evaluate("[scrollY, heard]") == [40, ["a"]]
    page.evaluate("unmount()")
    assert page.locator(".viewer").count() == 0


def test_a_burst_of_input_becomes_one_message(embedded):
    embedded.locator(".stage").focus()
    embedded.locator(".stage").evaluate(
        """stage => {
            for (let i = 0; i < 100; i++) stage.dispatchEvent(new WheelEvent("wheel", {deltaY: -1}));
        }"""
    )
    embedded.wait_for_function("sent.some(({type}) => type === 'zoom')")
    [zoom] = embedded.evaluate("sent.filter(({type}) => type === 'zoom')")
    assert zoom["factor"] == pytest.approx(np.exp(0.15))


def test_a_picture_that_is_overtaken_is_acknowledged_but_not_drawn(embedded):
    embedded.evaluate(
        """async () => {
            const [slow, quick, decode] = [await picture(2, 20), await picture(3, 30), createImageBitmap];
            let release;
            createImageBitmap = blob => new Promise(resolve => (release = resolve)).then(() => decode(blob));
            const late = deliver(...slow);
            createImageBitmap = decode;
            await deliver(...quick);
            release();
            await late;
        }"""
    )
    expect(embedded.locator("canvas")).to_have_attribute("width", "30")
    assert embedded.evaluate("sent.filter(({type}) => type === 'shown').map(({serial}) => serial)") == [
        1,
        3,
        2,
    ]
