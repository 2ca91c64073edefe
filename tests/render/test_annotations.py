import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import veduta as vd
from shapes import CAMERA_A, wall
from veduta.render.frames import silhouettes
from veduta.render.frames.annotations import mask_of

K = [[60, 0, 50], [0, 62, 33], [0, 0, 1]]
FORWARD = np.diag([1.0, -1, -1])
CAMERAS = {
    "pinhole": CAMERA_A,
    "orthographic": vd.Camera.orthographic(np.eye(4), 5, (97, 70)),
    "distorted": vd.Camera.from_opencv(K, FORWARD, (0, 0, 0), (97, 70), (-0.3, 0.05, 0.01, 0)),
    "fisheye": vd.Camera.from_opencv(K, FORWARD, (0, 0, 0), (97, 70), (0.05, 0, 0, 0), model="fisheye"),
    "panorama": vd.Camera.equirectangular(np.eye(4), (160, 80)),
}


def two_walls():
    """In camera A the far one takes columns 22-41 and rows 14-33, and the near one hides its left half."""
    scene = vd.Scene()
    group = scene.add()
    far = scene.add(wall(-2, x=(-0.4, 0.4), y=(-0.4, 0.4)), parent=group)
    near = scene.add(wall(-1, x=(-10, 0)))
    return scene, group, far, near


def test_the_hierarchy_that_was_handed_out_survives_edits():
    scene, group, far, near = two_walls()
    first, child = scene.hierarchy, scene.add(parent=near)
    assert scene.hierarchy == {group.id: (far.id,), near.id: (child.id,)}
    scene.remove(group)
    assert scene.hierarchy == {near.id: (child.id,)}
    assert first == {group.id: (far.id,)}


def clutter():
    """All round the eye: things cut by the picture's edge or behind it, and a floor that passes it."""
    scene, random = vd.Scene(), np.random.default_rng(3)
    shapes = vd.modeling.box(0.8), vd.modeling.torus(0.6, 0.15, segments=12, sides=6)
    places = [*random.uniform((-3, -2, -6), (3, 2, -2), (14, 3)), (0, 0, 3), (0.1, 2, 0), (9, 0, -1)]
    for number, place in enumerate(places):
        turn = vd.rotation(random.normal(size=3), random.uniform(0, 3))
        scene.add(shapes[number % 2], transform=vd.translation(place) @ turn @ vd.scaling((1, -1.3, 0.7)))
    scene.add(vd.modeling.plane(20), transform=vd.translation((0, -1.7, 0)))
    scene.add(vd.PointCloud([[0.3, 0.2, -1.5]], size=9))
    scene.add(vd.PointCloud([[-0.5, 0.2, -1.5]], size=0.3, units="world"))
    scene.add(vd.Lines([[-1, -0.3, -2], [1, -0.3, -2]], [[0, 1]], width=5))
    return scene


def test_a_half_hidden_square():
    scene, group, far, near = two_walls()
    frame = vd.render(scene, CAMERA_A, outputs="node_id")
    for node in (far, group, far.id):
        assert (frame.box(node), frame.whole_box(node)) == ((32, 14, 42, 34), (22, 14, 42, 34))
        assert frame.visible_fraction(node) == 0.5
        assert (frame.mask(node).sum(), frame.whole_mask(node).sum()) == (200, 400)
    found = frame.annotations()
    assert list(found) == [far.id, near.id]
    assert (found[far.id].area, found[far.id].whole_area, found[far.id].touches_edge) == (200, 400, False)
    assert (found[near.id].visible_fraction, found[near.id].touches_edge) == (1, True)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_whole_masks_are_what_each_node_gives_alone(camera):
    scene = clutter()
    frame = vd.render(scene, camera, outputs="node_id")
    found, wrong = frame.annotations(), 0
    for node in scene.nodes:
        for other in scene.nodes:
            other.visible = other is node
        alone = vd.render(scene, camera, outputs="node_id").node_id >= 0
        wrong += (found[node.id].whole_mask != alone).sum()
        np.testing.assert_array_equal(found[node.id].mask, frame.node_id == node.id)
    assert wrong <= 2  # a crop may round an edge the other way
    assert sum(0 < each.visible_fraction < 1 for each in found.values()) >= 3


def test_hidden_and_absent_nodes():
    scene, _, _, near = two_walls()
    behind = scene.add(wall(-3, x=(-0.6, -0.3), y=(0, 0.3)))
    outside = scene.add(wall(-3, x=(50, 51)))
    frame = vd.render(scene, CAMERA_A, outputs="node_id")
    assert (frame.box(behind), frame.whole_box(behind)) == (None, (22, 19, 27, 24))
    for node in (outside, scene.add(near.geometry)):
        assert (frame.whole_box(node), frame.visible_fraction(node)) == (None, 0)
        assert frame.whole_mask(node).shape == (48, 64) and not frame.whole_mask(node).any()


def test_a_child_hides_its_parent_only_without_descendants():
    scene, _, far, near = two_walls()
    scene.add(near.geometry, parent=far)
    scene.remove(near)
    frame = vd.render(scene, CAMERA_A, outputs="node_id")
    assert frame.annotations([far])[far.id].visible_fraction == 1
    assert frame.annotations([far], descendants=False)[far.id].visible_fraction == 0.5


def test_the_work_follows_the_nodes_sizes_not_the_pictures(monkeypatch):
    scene, cube, drawn = vd.Scene(), vd.modeling.box(0.05), []
    for x, y in np.ndindex(10, 10):
        scene.add(cube, transform=vd.translation((x / 10 - 0.5, y / 10 - 0.5, -2)))
    frame = vd.render(scene, CAMERA_A, size=(640, 480), outputs="node_id")
    covered = silhouettes._covered
    monkeypatch.setattr(silhouettes, "_covered", lambda *args: drawn.append(args[1].size) or covered(*args))
    assert all(each.visible_fraction == 1 for each in frame.annotations().values())
    assert len(drawn) < 10 and np.prod(drawn, axis=1).sum() < 2 * 640 * 480


def test_a_deep_pile():
    scene = vd.Scene()
    for step in range(70):
        scene.add(wall(-2, x=(-0.4, 0.4), y=(-0.4, 0.4)), transform=vd.scaling(1 + step / 10))
    found = vd.render(scene, CAMERA_A, outputs="node_id").annotations().values()
    assert [(each.area, each.whole_area) for each in found] == [(400, 400)] + [(0, 400)] * 69


def test_a_volume_behind_a_wall():
    scene, _, far, _ = two_walls()
    scene.remove(far)
    cloud = scene.add(
        vd.Volume(np.arange(512.0).reshape(8, 8, 8) + 500, spacing=0.1, origin=(-0.35, -0.35, -3))
    )
    frame = vd.render(scene, CAMERA_A, outputs="node_id")
    scene.nodes[1].visible = False
    np.testing.assert_array_equal(
        frame.whole_mask(cloud), vd.render(scene, CAMERA_A, outputs="node_id").mask(cloud)
    )
    assert 0 < frame.visible_fraction(cloud) < 1


def test_stacks():
    scene, _, far, _ = two_walls()
    back = CAMERA_A.with_pose(vd.look_at((0, 0, -4), (0, 0, 0)))
    frames = vd.render(scene, [CAMERA_A, back], outputs="node_id")
    assert frames.visible_fraction(far).tolist() == [0.5, 1]
    assert frames.box(far) == [(32, 14, 42, 34), (22, 14, 42, 34)]
    assert frames.whole_mask(far).sum(axis=(1, 2)).tolist() == [400, 400]
    assert [each[far.id].area for each in frames.annotations()] == [200, 400]
    assert frames[1].visible_fraction(far) == 1 and frames[:0].whole_mask(far).shape == (0, 48, 64)


@pytest.mark.parametrize("method", ["raster", vd.PathTracer(samples=1)])
def test_later_changes_to_the_scene_do_not_count(method):
    scene, group, far, near = two_walls()
    frame = vd.render(scene, CAMERA_A, outputs="node_id", method=method)
    group.transform = vd.translation((1, 0, 0))
    scene.remove(far)
    scene.remove(near)
    for node in (group, far):
        assert (frame.mask(node).sum(), frame.whole_box(node)) == (200, (22, 14, 42, 34))


def test_a_refinement_answers_for_the_scene_that_it_began_with():
    scene, group, far, _ = two_walls()
    refinement = vd.refine(scene, CAMERA_A, outputs=("color", "node_id"))
    scene.remove(far)
    assert next(refinement).visible_fraction(group) == 0.5


@pytest.mark.parametrize("settings", [{"ground": True}, {"wireframe": True}, {"wireframe": "only"}])
def test_the_ground_and_wires_hide_nothing(settings):
    scene = vd.Scene()
    ball = scene.add(vd.modeling.sphere(segments=12))
    frame = vd.render(scene, size=(80, 60), outputs=("color", "node_id"), **settings)
    assert list(frame.annotations()) == [ball.id] and frame.visible_fraction(ball) == 1


def test_pickles_leave_the_meshes_behind():
    scene, group, _, _ = two_walls()
    scene.add(vd.modeling.sphere(0.01, segments=256), transform=vd.translation((0, 0, 5)))
    frame = vd.render(scene, CAMERA_A, outputs="node_id")
    data = pickle.dumps(frame)
    assert len(data) < frame.node_id.nbytes + 4000
    received = pickle.loads(data)
    assert received.box(group) == (32, 14, 42, 34)
    with pytest.raises(ValueError, match="pickled.*with_scene"):
        received.whole_mask(group)
    assert received.with_scene(scene).visible_fraction(group) == 0.5
    assert copy.deepcopy(frame).visible_fraction(group) == 0.5


def test_a_frame_without_ids_keeps_no_mesh_alive():
    mesh = wall(-2)
    frame, alive = vd.render(mesh, CAMERA_A), weakref.ref(mesh)
    del mesh
    vd.render(wall(-3), CAMERA_A)
    gc.collect()
    assert alive() is None and frame.depth.all()


def test_errors():
    scene, _, far, _ = two_walls()
    with pytest.raises(AttributeError, match=r"outputs=\('color', 'depth', 'node_id'\)"):
        vd.render(scene, CAMERA_A).annotations()
    frame = vd.render(scene, CAMERA_A, outputs="node_id")
    with pytest.raises(TypeError, match="a Node or a node's id"):
        frame.whole_mask("far")
    with pytest.raises(TypeError, match="list of nodes"):
        frame.annotations(far)


def test_a_node_of_another_scene_is_refused_but_one_of_a_copy_is_not():
    scene = vd.Scene()
    node = scene.add(wall(-2))
    for same in scene.copy(), scene.at(0), copy.deepcopy(scene):
        assert vd.render(same, CAMERA_A, outputs="node_id").mask(node).all()
    frame = vd.render(scene, CAMERA_A, outputs="node_id")
    for question in frame.mask, frame.whole_box, lambda stranger: frame.annotations([stranger]):
        with pytest.raises(ValueError, match="node is not of the scene that this frame shows"):
            question(vd.Scene().add(wall(-4)))


@pytest.mark.parametrize("ids", [[], [0], [3, 1], [2, 40]], ids=str)
def test_the_mask_of_any_number_of_ids(ids):
    """A highlighted point cloud leaves none to outline."""
    node_id = np.arange(-1, 11, dtype=np.int32).reshape(3, 4)[:, :3]
    assert np.array_equal(mask_of(node_id, ids), np.isin(node_id, ids))
