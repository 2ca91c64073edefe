"""The viewer as a page sees it through `connect`."""

import copy
import gc
import math
import pickle
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import veduta as vd
from veduta import modeling
from veduta.viewer import baking, drawing
from viewer.engine_page import BACKDROP, TIMEOUT, FakePage, decoded

SIZE = (96, 64)
CAMERA = vd.Camera.perspective(vd.look_at((0, 0, 6), (0, 0, 0)), 0.6, SIZE)
NO_KEYS = {"shift": False, "ctrl": False, "alt": False}


@pytest.fixture
def scene():
    scene = vd.Scene()
    scene.add(modeling.box(), material=vd.Material("#d04020"), name="box")
    scene.add(modeling.sphere(0.5), transform=vd.translation((1.5, 0, 0)), name="ball")
    return scene


@pytest.fixture
def opened():
    viewers = []

    def open_page(*arguments, **options):
        viewers.append(vd.Viewer(*arguments, **options))
        return viewers[-1], FakePage(viewers[-1])

    yield open_page
    for viewer in viewers:
        viewer.close()


def rendered(scene, camera=None, **options):
    return vd.render(scene, camera, size=SIZE, background=BACKDROP, **options).color


def place_of(point, camera=CAMERA):
    x, y = ((camera.project(point) + 0.5) / camera.size).tolist()
    return {"x": x, "y": y}


def test_at_rest_the_picture_is_renders(scene, opened):
    _, page = opened(scene, ground=True, tonemap="aces")
    assert np.array_equal(page.rest(), rendered(scene, ground=True, tonemap="aces"))


def test_a_drag_gives_a_jpeg_and_then_the_picture_of_the_copied_camera(scene, opened):
    _, page = opened(scene)
    before = page.rest()
    page.send("orbit", dx=0.1, dy=0.05, stamp=7)
    after, names = page.rest(), {"vd": vd}
    exec(page.sync(), names)
    assert [(each["format"], each["stamp"]) for each in page.all("picture")[1:]] == [("jpeg", 7), ("png", 7)]
    assert np.array_equal(after, rendered(scene, names["camera"]))
    assert not np.array_equal(before, after)


def test_a_slow_page_gets_two_pictures_and_then_only_the_latest(scene):
    with vd.Viewer(scene) as viewer:
        page = FakePage(viewer, acknowledges=False)
        page.rest()
        for stamp in range(20):
            page.send("orbit", dx=0.01, dy=0, stamp=stamp)
            page.sync()
        assert len(page.all("picture")) == 2
        page.send("shown", serial=2)
        page.rest()
        assert [each["stamp"] for each in page.all("picture")[2:]] == [19, 19]


def test_input_does_not_wait_for_a_slow_final_picture(scene, opened, monkeypatch):
    viewer, page = opened(scene)
    page.rest()
    began, may_end, rasterized = threading.Event(), threading.Event(), drawing.rasterized

    def slowly(plan):
        began.set()
        may_end.wait(TIMEOUT)
        return rasterized(plan)

    monkeypatch.setattr(drawing, "rasterized", slowly)
    page.send("orbit", dx=0.1, dy=0)
    assert began.wait(TIMEOUT)
    page.send("orbit", dx=0.1, dy=0, stamp=1)
    page.until(lambda: page.all("picture")[-1]["stamp"] == 1)
    may_end.set()
    assert np.array_equal(page.rest(), rendered(scene, viewer.camera))
    assert sum(each["is_final"] for each in page.all("picture")) == 2


EDITS = {
    "move": lambda scene: setattr(scene.node("box"), "transform", vd.translation((0, 1, 0))),
    "material": lambda scene: setattr(scene.node("box"), "material", vd.Material("#00ff00")),
    "add": lambda scene: scene.add(vd.DirectionalLight()),
    "remove": lambda scene: scene.remove(scene.node("ball")),
    "exposure": lambda scene: setattr(scene, "exposure", 0.2),
    "environment": lambda scene: setattr(scene, "environment", vd.Environment("#8080ff")),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_alone_brings_a_new_picture(scene, opened, edit):
    _, page = opened(scene, CAMERA)
    page.rest()
    EDITS[edit](scene)
    wanted = rendered(scene, CAMERA)
    page.until(lambda: np.array_equal(decoded(page.all("picture")[-1]), wanted))


def test_edits_need_no_lock(scene, opened):
    _, page = opened(scene, CAMERA)
    page.rest()
    mesh = modeling.box()
    for step in range(1500):
        node = scene.add(mesh, parent=scene.node("ball"), transform=vd.translation((0, step % 3, 0)))
        if step % 100:
            scene.remove(node)
    assert np.array_equal(page.rest(), rendered(scene, CAMERA))
    assert not page.all("notice")


def test_watchers_are_weak_and_stay_out_of_copies(scene):
    plain, viewer = pickle.dumps(scene), vd.Viewer(scene)
    assert pickle.dumps(scene) == plain
    assert not any(each._graph._watchers for each in (scene.copy(), copy.deepcopy(scene), scene.at(0)))
    reference = weakref.ref(viewer)
    del viewer
    gc.collect()
    scene.exposure = 2
    assert reference() is None


def test_at_rest_the_thread_sleeps_with_no_deadline_and_without_pages_there_is_none(scene):
    before = set(threading.enumerate())
    viewer = vd.Viewer(scene)
    scene.exposure = 2
    assert viewer.frame is None and set(threading.enumerate()) <= before
    page = FakePage(viewer)
    page.rest()
    assert viewer._loop._patience((page.connection,)) is None
    page.connection.close()
    viewer._loop._worker.join(TIMEOUT)
    assert np.array_equal(FakePage(viewer).rest(), rendered(scene))
    viewer.close()
    assert not [each for each in set(threading.enumerate()) - before if "viewer" in each.name]


def test_pages_share_the_camera_and_keep_their_sizes(scene, opened):
    viewer, first = opened(scene, aspect=1)
    second = FakePage(viewer, (40, 80))
    second.send("orbit", dx=0.2, dy=0)
    assert second.rest().shape == (40, 40, 4)
    wanted = vd.render(scene, viewer.camera, size=(64, 64), background=BACKDROP).color
    assert np.array_equal(first.rest(), wanted)


def test_a_click_is_picks_answer_and_highlights_only_the_picture(scene, opened):
    viewer, page = opened(scene, CAMERA)
    events, plain = [], page.rest()
    viewer.on_pick(events.append)
    page.send("click", x=0.51, y=0.47)
    page.send("save")
    marked, (event,) = page.rest(), events
    hits = vd.pick(scene, CAMERA, (0.51 * 96 - 0.5, 0.47 * 64 - 0.5))
    assert (event.node, event.face_id, event.distance) == (scene.node("box"), hits.face_id, hits.distance)
    assert page.state["picked"] == {
        "node": 0,
        "name": "box",
        "face": hits.face_id,
        "face_word": "Face",
        "position": hits.position.tolist(),
    }
    changed, ids = (marked != plain).any(axis=2), vd.render(scene, CAMERA, outputs="node_id").node_id
    assert changed[ids == 0].all() and not changed[ids == 1].any()
    assert np.array_equal(decoded(page.until(lambda: page.all("saved"))[0]), plain)
    page.send("click", x=0.01, y=0.01)
    assert np.array_equal(page.rest(), plain) and events[1].node is None


def test_hovering_tells_what_the_pixel_shows_without_casting_a_ray(scene, opened, monkeypatch):
    wanted = vd.pick(scene, CAMERA, (48, 30))
    monkeypatch.delattr(vd.spatial, "pick")
    _, page = opened(scene, CAMERA)
    page.send("pointer", kind="move", x=48.7 / 96, y=30.3 / 64, buttons=0)
    page.sync()
    assert (page.state["hover"]["node"], page.state["hover"]["face"]) == (wanted.node_id, wanted.face_id)
    assert page.state["hover"]["position"] == pytest.approx(wanted.position, abs=1e-4)
    # Unlike a point, a mesh must not be missed.
    beside = int(np.flatnonzero(vd.render(scene, CAMERA, outputs="node_id").node_id[30] >= 0)[0]) - 1
    page.send("pointer", kind="move", x=(beside + 0.5) / 96, y=30.5 / 64, buttons=0)
    page.sync()
    assert page.state["hover"] is None


def test_hovering_finds_points_lines_and_volumes(opened):
    scene = vd.Scene()
    scene.add(vd.PointCloud([(-2, 1, 0), (-2, -1, 0)]))
    scene.add(vd.Lines([(2, -1, 0), (2, 1, 0)], [(0, 1)]))
    scene.add(
        vd.Volume(np.ones((3, 3, 3)), spacing=0.3, origin=(-0.3,) * 3), material=vd.VolumeMaterial(opacity=1)
    )
    _, page = opened(scene, CAMERA)
    for node, face, point in [(0, 1, (-2, -1, 0)), (1, 0, (2, 0, 0)), (2, None, (0, 0, 0.45))]:
        page.send("pointer", kind="move", buttons=0, **place_of(np.add(point, (0.1 * (node < 2), 0, 0))))
        page.sync()
        assert (page.state["hover"]["node"], page.state["hover"]["face"]) == (node, face)
        assert page.state["hover"]["face_word"] == ("Point", "Segment", "Face")[node]
        assert page.state["hover"]["position"] == pytest.approx(point, abs=0.12)


def test_two_clicks_measure(scene, opened):
    viewer, page = opened(scene, CAMERA)
    ends = [(-0.3, 0, 0.5), (0, 0.4, 0.5)]
    page.set("measuring", True)
    for end in ends:
        page.send("click", **place_of(end))
    page.send("orbit", dx=0.05, dy=0)
    page.rest()
    assert page.state["marks"]["distance"] == pytest.approx(0.5, abs=1e-4)
    wanted = [list(place_of(end, viewer.camera).values()) for end in ends]
    assert np.allclose(page.state["marks"]["points"], wanted, atol=1e-4)


@pytest.mark.parametrize(("output", "name"), [("depth", "depth"), ("normal", "normal"), ("ids", "node_id")])
def test_outputs_are_previews_on_the_backdrop(scene, opened, output, name):
    _, page = opened(scene, CAMERA)
    page.set("output", output)
    preview = vd.render(scene, CAMERA, outputs=(name, "depth")).preview(name)
    assert np.array_equal(page.rest(), np.where(preview[..., 3:], preview, (0x20, 0x30, 0x40, 255)))


def test_wires_are_light_on_a_dark_page(scene, opened):
    pixels = opened(scene, CAMERA, output="wireframe")[1].rest()
    assert pixels[..., 0].max() > 150 and np.median(pixels[..., 0]) == 0x20


@pytest.mark.parametrize("shading", ["flat", "gouraud", "phong"])
def test_shading_keeps_colours_and_textures_and_leaves_the_scene(opened, shading):
    texture = np.random.default_rng(0).integers(0, 255, (4, 4, 3), np.uint8)
    scene, wanted = vd.Scene(), vd.Scene()
    node = scene.add(modeling.sphere(), material=(own := vd.Material("#ff8040", base_color_texture=texture)))
    wanted.add(node.geometry, material=vd.Phong("#ff8040", shading=shading, diffuse_texture=texture))
    assert np.array_equal(opened(scene, CAMERA, shading=shading)[1].rest(), rendered(wanted, CAMERA))
    assert node.material is own


def test_path_tracing_starts_rasterized_and_ends_with_renders_picture(scene, opened):
    method = vd.PathTracer(samples=8)
    _, page = opened(scene, CAMERA, method=method)
    assert np.array_equal(page.rest(), rendered(scene, CAMERA, method=method))
    samples = [each["samples"] for each in page.all("picture")]
    assert samples == sorted(samples) and (samples[0], samples[-1]) == (0, 8)


def test_tracing_is_abandoned_for_another_view(scene, opened):
    _, page = opened(scene, CAMERA, method=vd.PathTracer(samples=2**24))
    page.until(lambda: any(each["samples"] for each in page.all("picture")))
    page.set("method", "raster")
    assert np.array_equal(page.rest(), rendered(scene, CAMERA))


def test_radiosity_is_baked_once_while_input_goes_on(scene, opened, monkeypatch):
    bakes, may_end = [], threading.Event()

    def bake(scene, **options):
        may_end.wait(TIMEOUT)
        bakes.append(vd.bake_radiosity(scene, 200, rays=128, **options))
        return bakes[-1]

    monkeypatch.setattr(baking, "bake_radiosity", bake)
    viewer, page = opened(scene, method="radiosity")
    page.until(lambda: page.state.get("busy"))
    page.send("orbit", dx=0.1, dy=0, stamp=1)
    page.until(lambda: any(each["stamp"] for each in page.all("picture")))
    may_end.set()
    page.rest()
    page.send("orbit", dx=0.1, dy=0)
    assert np.array_equal(page.rest(), rendered(bakes[0], viewer.camera))
    assert len(bakes) == 1 and page.state["busy"] is None


@pytest.mark.parametrize("cause", ["edit", "method", "page", "viewer"])
def test_a_bake_that_is_no_longer_wanted_stops(scene, opened, monkeypatch, cause):
    has_begun, has_stopped = threading.Event(), threading.Event()

    def bake_for_ever(scene, **options):
        try:
            while True:
                vd.bake_radiosity(scene, 200, rays=128, **options)
                has_begun.set()
        finally:
            has_stopped.set()

    monkeypatch.setattr(baking, "bake_radiosity", bake_for_ever)
    viewer, page = opened(scene, method="radiosity")
    assert has_begun.wait(TIMEOUT)
    page.send("orbit", dx=0.1, dy=0)
    page.sync()
    assert not has_stopped.is_set()
    {
        "edit": lambda: setattr(scene.node("ball"), "visible", False),
        "method": lambda: page.set("method", "raster"),
        "page": page.connection.close,
        "viewer": viewer.close,
    }[cause]()
    assert has_stopped.wait(TIMEOUT) and not page.all("notice")


def test_the_timeline_poses_a_copy_and_plays(scene, opened):
    scene.clips = [
        vd.Clip([vd.Track(scene.node("box"), "translation", [0, 2], [(0, 0, 0), (0, 2, 0)])], "up")
    ]
    viewer, page = opened(scene, CAMERA)
    page.set("time", 0.5)
    assert np.array_equal(page.rest(), rendered(scene.at(0.5), CAMERA))
    assert page.state["clips"] == [{"name": "up", "duration": 2}]
    page.set("playing", True)
    page.until(lambda: page.state["time"] != 0.5)
    page.set("playing", False)
    assert np.array_equal(page.rest(), rendered(scene.at(viewer.time), CAMERA))
    assert np.array_equal(scene.node("box").transform, np.eye(4))


def test_a_slice_shows_one_layer_of_voxels(opened):
    volume = vd.Volume(np.broadcast_to([0.0, 0.2, 1], (3, 3, 3)), origin=(-1, -1, -1))
    viewer, page = opened(volume, CAMERA)
    page.set("slice_axis", 2)
    for share, grey in ((0, 0), (0.5, 51), (1, 255)):
        page.set("slice", share)
        assert page.rest()[32, 48, :3] == pytest.approx([grey] * 3, abs=1)
    assert page.state["has_volumes"] and viewer.scene.nodes[0].geometry is volume


def test_a_large_tree_is_listed_in_parts():
    scene = vd.Scene()
    group = deepest = scene.add(name="group")
    for _ in range(25_000):
        scene.add(parent=group)
        deepest = scene.add(parent=deepest)
    with vd.Viewer(scene) as viewer:
        page = FakePage(viewer, size=None)
        page.sync()
        assert len(page.state["tree"]) == 2000 and page.state["counts"]["nodes"] == 50_001
        page.send("expand", node=group.id)
        page.send("visible", node=group.id, value=False)
        page.send("visible", node=10**6, value=False)
        page.sync()
        top = page.state["tree"][0]
        assert (top["children"], top["listed"], top["visible"], group.visible) == (25_001, 2999, False, False)


def test_controls_call_back_with_checked_values(scene, opened):
    viewer, page = opened(scene)
    got = []
    slider = viewer.add_slider("n", got.append, 0, 10, 5, 1)
    viewer.add_choice("c", got.append, [None, 4])
    viewer.add_toggle("t", got.append)
    viewer.add_vector("v", got.append, (0, 0, 1))
    for id, value in [(0, 99), (1, "4"), (2, True), (3, [1, 2, 3]), (0, "x"), (1, "5"), (3, 1), (9, 1)]:
        page.send("control", id=id, value=value)
        page.sync()
    slider.value = 3
    page.until(lambda: page.state["controls"][0]["value"] == 3)
    assert got == [10, 4, True, (1, 2, 3)] and not page.all("notice")


def test_without_navigation_drags_reach_only_callbacks(scene, opened):
    viewer, page = opened(scene, CAMERA, navigation=False)
    events = []
    viewer.on_pointer(events.append)
    page.send("pointer", kind="down", x=0.5, y=0.25, buttons=1)
    page.send("orbit", dx=0.3, dy=0)
    page.sync()
    assert viewer.camera is CAMERA and (events[0].kind, events[0].pixel) == ("down", (47.5, 15.5))


def test_frame_and_view_callbacks_cause_no_further_drawing(scene, opened):
    viewer, page = opened(scene, CAMERA)
    page.rest()
    lamp, cameras = scene.add(vd.DirectionalLight()), []

    @viewer.on_view
    def follow(camera):
        cameras.append(camera)
        lamp.transform = camera.pose

    viewer.on_frame(lambda frame: setattr(viewer, "readout", str(frame.stats.triangles)))
    page.rest()
    cameras.clear()
    page.send("orbit", dx=0.2, dy=0)
    assert np.array_equal(page.rest(), rendered(scene, viewer.camera))
    assert cameras == [viewer.camera] and page.state["readout"] == str(page.state["counts"]["triangles"])


def test_errors_become_notices_and_the_viewer_lives_on(scene, opened):
    viewer, page = opened(scene, CAMERA)
    viewer.on_key(lambda event: math.sqrt(-1))
    page.send("key", key="a", **NO_KEYS)
    assert "ValueError" in page.until(lambda: page.all("notice"))[0]["text"]
    scene.node("box").material = vd.VolumeMaterial()
    assert "VolumeMaterial" in page.until(lambda: page.all("notice")[1:])[0]["text"]
    scene.node("box").material = None
    assert np.array_equal(page.rest(), rendered(scene, CAMERA))
    assert [each["is_error"] for each in page.all("notice")] == [True, True]


def test_an_empty_scene_is_framed_once_it_shows_something(opened):
    viewer, page = opened(vd.Scene())
    page.rest()
    viewer.scene.add(modeling.box(), transform=vd.translation((100, 0, 0)))
    assert np.array_equal(page.rest(), rendered(viewer.scene))


def test_a_callback_may_close_the_viewer(scene, opened):
    viewer, page = opened(scene)
    closings = []
    viewer.on_close(lambda: closings.append(viewer.is_open))
    viewer.on_key(lambda event: sys.exit())
    page.send("key", key="q", **NO_KEYS)
    assert viewer.wait(TIMEOUT) and closings == [False]
    assert not viewer.connect(print).is_open


def test_raw_blending_lets_no_backdrop_through(scene, opened):
    scene.node("box").material = vd.Material((1, 0, 0, 0.5))
    options = {"tonemap": "raw", "background": "#ffffff"}
    pixels = opened(scene, CAMERA, **options)[1].rest()
    assert np.array_equal(pixels[..., :3], vd.render(scene, CAMERA, **options).color[..., :3])
    assert pixels[..., 3].min() == 255


def test_a_still_needs_no_page(scene):
    still = decoded({"payload": vd.Viewer(scene).still(SIZE)})
    assert np.array_equal(still, vd.render(scene, size=SIZE).color)


@pytest.mark.parametrize("options", [{"method": "x"}, {"size": SIZE}, {"tonemap": "x"}, {"aspect": 0}])
def test_bad_options_are_refused_at_once(scene, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        vd.Viewer(scene, **options)


def test_the_viewer_is_imported_late_and_lets_the_interpreter_exit():
    program = """
import sys, threading, veduta as vd
assert "veduta.viewer" not in sys.modules
viewer, drawn = vd.Viewer(vd.modeling.sphere(), method=vd.PathTracer(2**24)), threading.Event()
page = viewer.connect(lambda message, payload: message.get("samples") and drawn.set())
page.receive({"type": "size", "width": 64, "height": 64, "backdrop": "#000000"})
drawn.wait()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stderr) == (0, "")
