import copy
import gc
import queue
import threading
import time
import weakref

import numpy as np
import PIL.Image
import pytest
import trimesh

import veduta as vd
import veduta.pyrender as pyrender
from viewer.engine_page import FakePage

SIZE = 96, 72


class Window(FakePage):
    def __init__(self, viewer):
        super().__init__(viewer._viewer, SIZE)

    def press(self, key):
        self.send("key", key=key, shift=False, ctrl=False, alt=False)

    def picture(self):
        return self.rest()[..., :3]


@pytest.fixture(autouse=True)
def tabs(monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr("veduta.viewer.launching.open_tab", opened.put)
    return opened


@pytest.fixture
def show():
    viewers = []

    def shown(scene, **options):
        viewers.append(pyrender.Viewer(scene, run_in_thread=True, **options))
        return viewers[-1]

    yield shown
    for viewer in viewers:
        viewer.close_external()


def ball(camera=None):
    scene = pyrender.Scene(bg_color=(0.2, 0.4, 0.6, 0.0), ambient_light=(0.1, 0.1, 0.1))
    node = scene.add(pyrender.Mesh.from_trimesh(trimesh.creation.icosphere(2)), name="ball")
    if camera is not None:
        scene.add(camera, pose=vd.look_at((1, 2, 4), (0.2, 0, 0)))
    return scene, node


def offscreen(scene, flags=0):
    return pyrender.OffscreenRenderer(*SIZE).render(scene, flags)[0]


def assert_alike(picture, expected):
    assert np.abs(picture.astype(int) - expected).mean() < 0.1


@pytest.mark.parametrize(
    "camera", [pyrender.PerspectiveCamera(0.8), pyrender.IntrinsicsCamera(90, 100, 40, 30)], ids=["fov", "K"]
)
def test_it_starts_with_the_offscreen_picture(show, camera):
    scene, _ = ball(camera)
    scene.add(pyrender.PointLight(intensity=20.0), pose=vd.translation((3, 1, 3)))
    window = Window(show(scene, viewport_size=SIZE))
    assert_alike(window.picture(), offscreen(scene))
    assert "ball" in [row["name"] for row in window.state["tree"]]


@pytest.mark.parametrize("flag", ["use_raymond_lighting", "use_direct_lighting"])
def test_its_lights_follow_the_camera_and_stay_out_of_the_scene(show, flag):
    scene, _ = ball(pyrender.PerspectiveCamera(0.8))
    nodes, eye = list(scene.nodes), scene.main_camera_node
    viewer = show(scene, **{flag: True})
    window = Window(viewer)
    window.picture()
    window.send("orbit", dx=0.4, dy=0.1)
    picture = window.picture()
    assert list(scene.nodes) == nodes
    assert scene.main_camera_node is eye

    viewer.close_external()
    assert not np.allclose(viewer._viewer.camera.pose, eye.matrix)
    eye.matrix = viewer._viewer.camera.pose
    direct = [pyrender.Node(light=pyrender.DirectionalLight(intensity=3.0))]
    for light in viewer._create_raymond_lights() if flag == "use_raymond_lighting" else direct:
        scene.add_node(light, eye)
    assert_alike(picture, offscreen(scene))


def test_raymond_lights_need_no_viewer():
    nodes = pyrender.Viewer._create_raymond_lights(None)
    backs = np.array([node.matrix[:3, 2] for node in nodes])
    root = np.sqrt(3)
    assert backs == pytest.approx(
        np.array([(2, 0, 2 * root), (-1, root, 2 * root), (-1, -root, 2 * root)]) / 4
    )
    assert [node.light.intensity for node in nodes] == [1, 1, 1]


def test_edits_under_the_lock_show_and_nothing_is_drawn_between_them(show):
    scene, node = ball(pyrender.PerspectiveCamera(0.8))
    viewer = show(scene)
    window = Window(viewer)
    window.picture()
    with viewer.render_lock:
        scene.set_pose(node, vd.translation((0.5, 0, 0)))
    assert_alike(window.picture(), offscreen(scene))

    viewer.render_lock.acquire()
    scene.add(pyrender.Mesh.from_trimesh(trimesh.creation.box()), pose=vd.translation((-1, 0, 0)))
    scene.bg_color = (1.0, 0.0, 0.0)
    viewer.render_lock.release()
    assert_alike(window.picture(), offscreen(scene))
    count = len(window.messages)
    time.sleep(0.3)
    assert len(window.messages) == count


def test_flags_come_from_dictionaries_keywords_assignment_and_keys(show):
    scene, _ = ball(pyrender.PerspectiveCamera(0.8))
    viewer = show(
        scene,
        render_flags={"all_wireframe": True, "cull_faces": True},
        viewer_flags={"window_title": "<b>", "caption": [{"text": "step 1"}]},
        cull_faces=False,
        auto_start=True,
    )
    assert "auto_start" not in viewer.render_flags | viewer.viewer_flags
    assert type(copy.deepcopy(viewer.render_flags)) is dict
    window, flags = Window(viewer), pyrender.RenderFlags
    assert_alike(window.picture(), offscreen(scene, flags.ALL_WIREFRAME | flags.SKIP_CULL_FACES))
    assert (window.state["title"], window.state["readout"]) == ("<b>", "step 1")
    viewer.render_flags["cull_faces"] = True
    assert_alike(window.picture(), offscreen(scene, flags.ALL_WIREFRAME))
    window.press("W")
    assert_alike(window.picture(), offscreen(scene))
    assert viewer.render_flags["all_solid"]


def test_registered_keys_take_the_place_of_its_own(show):
    calls = queue.Queue()

    def note(*arguments, **keywords):
        calls.put((arguments, keywords))

    viewer = show(ball()[0], registered_keys={"Q": note, "b": (note, [1]), "c": (note, [2], {"x": 3})})
    window = Window(viewer)
    for key, expected in ("q", ((viewer,), {})), ("B", ((viewer, 1), {})), ("c", ((viewer, 2), {"x": 3})):
        window.press(key)
        assert calls.get(timeout=120) == expected
    assert viewer.is_active


def test_without_a_camera_it_looks_down_on_the_scene_with_z_up(show):
    viewer = show(ball()[0], show_world_axis=True, show_mesh_axes=True)
    assert viewer._viewer.camera.pose[:3, 3] == pytest.approx((3, 0, 3))
    assert tuple(viewer._viewer.scene.up) == (0, 0, 1)
    assert [node.name for node in viewer._viewer.scene.nodes] == ["ball", "axes", "axes"]
    assert Window(show(pyrender.Scene())).picture().min() == 255


def test_it_blocks_until_q_is_pressed(tabs):
    viewer = pyrender.Viewer.__new__(pyrender.Viewer)
    program = threading.Thread(target=viewer.__init__, args=(ball()[0],), daemon=True)
    program.start()
    assert tabs.get(timeout=120) == viewer._viewer.url
    window = Window(viewer)
    window.picture()
    assert program.is_alive()
    window.press("q")
    program.join(120)
    assert not program.is_alive()
    assert not viewer.is_active


def test_ctrl_c_closes_it_and_reaches_the_program(monkeypatch):
    def interrupt(viewer, timeout=None):
        if timeout is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(vd.Viewer, "wait", interrupt)
    viewer = pyrender.Viewer.__new__(pyrender.Viewer)
    with pytest.raises(KeyboardInterrupt):
        viewer.__init__(ball()[0])
    assert not viewer.is_active


def test_it_records_a_rotation_with_no_browser(show, tmp_path):
    scene, _ = ball()
    scene.add(pyrender.Mesh.from_trimesh(trimesh.creation.box()), pose=vd.translation((0, 2, 0)))
    viewer = show(
        scene, viewport_size=SIZE, record=True, rotate=True, rotate_rate=9, use_direct_lighting=True
    )
    deadline = time.monotonic() + 120
    while len(viewer._saved_frames) < 4 and time.monotonic() < deadline:
        time.sleep(0.02)
    viewer.close_external()
    viewer.save_gif(tmp_path / "turn.gif")
    with PIL.Image.open(tmp_path / "turn.gif") as gif:
        assert gif.size == SIZE
        assert gif.n_frames >= 4
    with pytest.raises(ValueError, match="no frames"):
        viewer.save_gif(tmp_path / "again.gif")


@pytest.mark.parametrize(
    ("eye", "up"),
    [((0, 3, 2), (0, 1, 0)), ((0, -3, 1), (0, 0, 1)), ((0, -0.5, -3), (0, -1, 0)), ((1, 2, 3), (0, 0, 1))],
)
def test_it_orbits_about_the_axis_that_the_camera_holds_upright(show, eye, up):
    scene, _ = ball()
    scene.add(pyrender.PerspectiveCamera(1.0), pose=vd.look_at(eye, (0, 0, 0), up))
    assert tuple(show(scene)._viewer.scene.up) == up


def test_the_page_does_not_show_through_blended_surfaces(show):
    scene, node = ball(pyrender.PerspectiveCamera(0.8))
    node.mesh.primitives[0].material.baseColorFactor = (1.0, 0.1, 0.1, 0.5)
    assert_alike(Window(show(scene)).picture(), offscreen(scene))


@pytest.mark.parametrize("rotate", [False, True])
def test_one_that_a_notebook_has_dropped_is_freed_with_its_thread(monkeypatch, rotate):
    monkeypatch.setattr(vd, "show", lambda viewer, block: viewer)  # as in a notebook, it opens no server
    before = set(threading.enumerate())
    viewer = pyrender.Viewer(ball()[0], rotate=rotate)
    (thread,) = (each for each in set(threading.enumerate()) - before if each.name == "pyrender viewer")
    alive = weakref.ref(viewer)
    del viewer
    for _ in range(100):
        gc.collect()
        thread.join(0.05)
        if not thread.is_alive():
            break
    assert alive() is None and not thread.is_alive()
