"""The four demos: in a browser, and through the viewer's messages alone."""

import importlib
import io
import math

import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner

import veduta as vd
from veduta.cli import main
from veduta.demos import DEMOS, cornell, picking, pipeline, rotation
from viewer.engine_page import FakePage

RED, GREEN = (0xF0, 0x2B, 0x2B), (0x22, 0xD6, 0x5F)


class Visitor(FakePage):
    def __init__(self, viewer, size=(96, 64)):
        super().__init__(viewer, size)
        self.sync()

    def press(self, key, ctrl=False):
        self.send("key", key=key, shift=False, ctrl=ctrl, alt=False)

    def choose(self, label, value):
        (control,) = (each for each in self.state["controls"] if each["label"] == label)
        self.send("control", id=control["id"], value=value)
        self.sync()


@pytest.fixture
def build():
    viewers = []

    def built(demo):
        viewers.append(demo.build())
        return viewers[-1]

    yield built
    for viewer in viewers:
        viewer.close()


def visit(page, viewer):
    page.goto(vd.show(viewer, block=False, browser=False, port=0).url)
    page.wait_for_selector("canvas[data-final=true]")


def after_redrawing(page, action):
    """The canvas as it is on the screen, once it has come to rest after `action`."""
    serial = page.locator("canvas").get_attribute("data-serial")
    action()
    page.wait_for_selector(f"canvas[data-final=true]:not([data-serial='{serial}'])")
    return np.asarray(PIL.Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB"))


def having(picture, color):
    """The (x, y) of the pixels that have this colour."""
    return np.argwhere(np.abs(picture[..., :3].astype(int) - color).max(axis=-1) < 40)[:, ::-1]


@pytest.mark.parametrize(("width", "height", "density"), [(1000, 600, 1), (420, 800, 2)])
def test_the_red_marker_sits_under_the_pointer(new_page, build, width, height, density):
    page = new_page(viewport={"width": width, "height": height}, device_scale_factor=density)
    visit(page, build(picking))
    box = page.locator("canvas").bounding_box()
    for across, down in (0.2, 0.15), (0.85, 0.3), (0.45, 0.6), (0.15, 0.88):
        x, y = round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])
        picture = after_redrawing(page, lambda x=x, y=y: page.mouse.move(x, y))
        pointer = (x - box["x"]) * density, (y - box["y"]) * density
        disc, ring = having(picture, RED) + 0.5, having(picture, GREEN) + 0.5
        assert math.dist(disc.mean(axis=0), pointer) < 1
        assert math.dist((ring.min(axis=0) + ring.max(axis=0)) / 2, pointer) < 1


@pytest.mark.parametrize("size", [(600, 400), (120, 400), (2400, 400)])
def test_the_markers_are_whole_wherever_the_pointer_is(build, size):
    viewer = build(picking)
    visitor = Visitor(viewer, size)
    ring, disc = viewer.scene.node("on the near plane"), viewer.scene.node("on the grey plane")
    assert (vd.render(viewer.scene, viewer.camera, outputs="node_id").node_id >= 0).all()
    for x, y in (0, 0), (1, 0), (0, 1), (1, 1), (0.31, 0.77):
        visitor.send("pointer", kind="move", x=x, y=y, buttons=0)
        visitor.sync()
        camera, pixel = viewer.camera, np.multiply((x, y), size) - 0.5
        for marker in ring, disc:
            assert camera.project(marker.transform[:3, 3]) == pytest.approx(pixel, abs=1e-6)
        assert camera.depth_of(ring.transform[:3, 3]) == pytest.approx(camera.near, rel=1e-3)

        left, top = np.round(pixel).astype(int) - 60
        around = camera.cropped((left, top, left + 120, top + 120))
        ids = vd.render(viewer.scene, around, outputs="node_id").node_id
        alone = vd.render(disc.geometry.transformed(disc.transform), around, outputs="node_id").node_id >= 0
        assert ids[60, 60] == disc.id
        assert np.isin(ids[alone], (disc.id, ring.id)).mean() > 0.98
        midline = ring.geometry.vertices.reshape(2, -1, 3).mean(axis=0)
        rim = around.project(vd.transform_points(ring.transform, midline)).round().astype(int)
        assert (ids[rim[:, 1], rim[:, 0]] == ring.id).all()


def about_z(angle):
    c, s = math.cos(angle), math.sin(angle)
    return np.array([(c, -s, 0), (s, c, 0), (0, 0, 1)])


def test_the_keys_turn_the_triangle(page, build):
    viewer = build(rotation)
    visit(page, viewer)
    triangle, box = viewer.scene.node("triangle"), page.locator("canvas").bounding_box()
    assert box["width"] == pytest.approx(box["height"], abs=1)

    for key, angle in ("a", 0.2), ("A", 0.4), ("d", 0.2), ("D", 0), ("d", -0.2):
        picture = after_redrawing(page, lambda key=key: page.keyboard.press(key))
        assert triangle.transform[:3, :3] == pytest.approx(about_z(angle))
        x, y = having(picture, rotation.COLORS[0]).mean(axis=0) + 0.5 - len(picture) / 2
        assert math.atan2(-x, -y) == pytest.approx(angle, abs=0.03)

    page.locator(".readout", has_text="0.980   0.199   0.000").wait_for()
    assert "-2.000  -9.000" in page.locator(".readout").inner_text()

    page.get_by_label("Axis for Q and E y").fill("0")
    after_redrawing(page, lambda: page.keyboard.press("Enter"))
    after_redrawing(page, lambda: page.keyboard.press("e"))
    assert triangle.transform[:3, :3] == pytest.approx(vd.rotation((1, 0, 0), 0.2)[:3, :3] @ about_z(-0.2))


def test_q_and_e_turn_about_the_axis_that_is_set(build):
    viewer = build(rotation)
    visitor, triangle = Visitor(viewer), viewer.scene.node("triangle")
    visitor.choose("Axis for Q and E", [0, 0, 5])
    for key, angle in ("e", 0.2), ("E", 0.4), ("q", 0.2), ("Q", 0), ("q", -0.2), ("x", -0.2):
        visitor.press(key)
        visitor.press(key, ctrl=True)
        visitor.sync()
        assert triangle.transform[:3, :3] == pytest.approx(about_z(angle))

    visitor.choose("Axis for Q and E", [0, 0, 0])
    (notice,) = visitor.until(lambda: visitor.all("notice"))
    assert notice["is_error"]
    assert "(0, 0, 0)" in notice["text"]
    visitor.until(lambda: visitor.state["controls"][0]["value"] == [0, 0, 5])
    visitor.press("e")
    visitor.sync()
    assert triangle.transform == pytest.approx(np.eye(4))
    assert viewer.camera.projection_matrix == pytest.approx(
        np.array([(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, -2, -9), (0, 0, -1, 0)])
    )


def test_each_stage_discards_its_own_triangles():
    front = np.array([(-1, -1, 0), (1, -1, 0), (0, 1, 0)])
    hidden, turned, aside, behind = (
        front / 2 - (0, 0, 1),
        front[::-1] / 9 + (1.5, 0, 0),
        front + 50,
        np.add(front, (0, 0, 9)),
    )
    mesh = vd.Mesh(np.vstack([front, hidden, turned, aside, behind]), np.arange(15).reshape(5, 3))
    camera = vd.Camera.perspective(vd.translation((0, 0, 5)), 1.0, (64, 64))
    assert list(pipeline.survivors(mesh, camera).values()) == [5, 3, 2, 1]


def test_the_pipeline_shows_counts_and_cells(build):
    viewer = build(pipeline)
    visitor = Visitor(viewer)
    visitor.until(lambda: "facing the camera" in visitor.state["readout"])
    assert f"{len(viewer.scene.to_mesh().faces):,}" in visitor.state["readout"]
    torus = viewer.scene.node("torus")
    (cells,) = torus.children
    visitor.choose("Depth of the tree", 3)
    for name, index in ("BVH", vd.spatial.BVH()), ("Octree", vd.spatial.Octree()), ("BSP", vd.spatial.BSP()):
        visitor.choose("Index", name)
        assert np.array_equal(cells.geometry.points, index.cells(torus.geometry, depth=3).points)
    visitor.choose("Index", "None")
    assert cells.geometry is None


def direct_light(method, scene, camera):
    if method == "radiosity":
        scene = vd.bake_radiosity(scene, patches=8000, rays=256, bounces=1)
    tracer = vd.PathTracer(samples=64, bounces=1)
    return vd.render(
        scene, camera, method=tracer if method == "path" else "raster", outputs="radiance"
    ).radiance[..., 0]


@pytest.mark.parametrize("method", ["raster", "path", "radiosity"])
def test_a_larger_lamp_has_a_wider_penumbra_and_the_same_power(build, method):
    viewer = build(cornell)
    viewer.method = "raster"
    visitor = Visitor(viewer)
    floor = vd.Camera.orthographic(vd.look_at((0, -0.99, 0), (0, -1, 0)), 1.9, (48, 48))
    penumbras = []
    for side in 0.1, 0.8:
        visitor.choose("Size of the lamp", side)
        bare = viewer.scene.copy()
        for name in "tall block", "short block":
            bare.remove(bare.node(name))
        unshadowed = direct_light(method, bare, floor)
        share = direct_light(method, viewer.scene, floor) / unshadowed
        penumbras.append(np.mean((share > 0.15) & (share < 0.85)))
        # Under the middle of a square lamp, the form factor has a closed form.
        x = side / 2 / math.hypot(side / 2, 1.99)
        irradiance = cornell.POWER / side**2 * 4 / math.pi * x * math.atan(x)
        assert unshadowed[22:26, 22:26].mean() == pytest.approx(
            cornell.WHITE[0] * irradiance / math.pi, rel=0.03
        )
    assert penumbras[1] > 2.5 * penumbras[0] > 0


def test_the_command_lists_the_demos():
    listing = CliRunner().invoke(main, ["demo"])
    assert listing.exit_code == 0
    assert [line.split()[0] for line in listing.output.splitlines()] == list(DEMOS)
    refusal = CliRunner().invoke(main, ["demo", "teapot"])
    assert refusal.exit_code == 2
    assert "cornell" in refusal.output


@pytest.mark.parametrize("name", DEMOS)
def test_the_command_shows_each_demo(name, monkeypatch):
    shown = []

    def close_at_once(viewer, timeout=None):
        shown.append((viewer.caption, viewer.url))
        viewer.close()
        return True

    monkeypatch.setattr(vd.Viewer, "wait", close_at_once)
    result = CliRunner().invoke(main, ["demo", name, "--no-browser", "--port", "0"])
    assert result.exit_code == 0, result.output
    caption, url = shown[0]
    assert caption == importlib.import_module(f"veduta.demos.{name}").CAPTION
    assert url in result.output
