"""Depth and ids against a float64 ray cast."""

import numpy as np
import pytest

import veduta as vd
from reference import assert_matches
from shapes import CAMERA_A, CUBE, crowd, draw, grid, icosphere, scene_of, wall

SIZE = (67, 45)
POSE = vd.look_at((3, 2, 5), (0.2, 0, 0), up=(0.2, 1, 0))
WITHIN = vd.look_at((0.3, -0.2, 0.1), (1, 0.5, -2))
ONE_SIDED = vd.Material(double_sided=False)
SCENE = crowd(12, meshes=(CUBE, icosphere(1)))
K = [[60, 9, 20.3], [0, 45, 30.8], [0, 0, 1]]
_, R, T = vd.Camera.perspective(POSE, 1, SIZE).to_opencv()

CAMERAS = {
    "perspective": vd.Camera.perspective(POSE, 0.9, SIZE),
    "near and far": vd.Camera.perspective(POSE, 0.9, SIZE, near=5, far=7),
    "far apart": vd.Camera.perspective(POSE, 0.9, SIZE, near=1e-6, far=1e9),
    "wide, among the models": vd.Camera.perspective(WITHIN, 2.8, SIZE),
    "telephoto": vd.Camera.perspective(vd.look_at((300, 200, 500), (0, 0, 0)), 0.008, SIZE),
    "orthographic": vd.Camera.orthographic(POSE, 5, SIZE),
    "orthographic slab": vd.Camera.orthographic(POSE, 5, SIZE, near=5, far=7),
    "orthographic, among the models": vd.Camera.orthographic(WITHIN, 5, SIZE),
    "skewed and off centre": vd.Camera.from_opencv(K, R, T, SIZE),
    "cropped": vd.Camera.perspective(POSE, 0.9, (400, 300)).cropped((210, 100, 277, 145)),
    "fitted": vd.Camera.fit(SCENE, SIZE),
}
MATRICES = {
    "frustum": [[2, 0, 0.3, 0], [0, 2.5, -0.2, 0], [0, 0, -6, -35], [0, 0, -1, 0]],
    "no far plane": [[2, 0, 0, 0], [0, 2.5, 0, 0], [0, 0, -1, -10], [0, 0, -1, 0]],
    "oblique near plane": [[2, 0, 0, 0], [0, 2.5, 0, 0], [0.8, 0.4, -1.2, -11], [0, 0, -1, 0]],
    "mirrored": [[-2, 0, 0, 0], [0, 2.5, 0, 0], [0, 0, -1.2, -2], [0, 0, -1, 0]],
    "tilted film": [[2, 0, 0, 0], [0, 2.5, 0, 0], [0, 0, -1.2, -2], [0.2, -0.1, -1, 0]],
    "eye off the origin": [[2, 0, 0, 0.5], [0, 2.5, 0, -1], [0, 0, -1.2, -2], [0, 0, -1, 2]],
    "cabinet": [[0.3, 0, 0.1, 0.6], [0, 0.4, 0.1, 0.6], [0, 0, -0.2, -1.1], [0, 0, 0, 1]],
    "affine": [[0.6, 0.2, 0, 0], [-0.1, 0.8, 0.1, 0.6], [0.3, 0.2, -1, -6], [0, 0, 0, 2]],
}


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("name", CAMERAS)
def test_every_kind_of_camera(name, samples):
    assert_matches(draw(SCENE, CAMERAS[name], samples), SCENE)


@pytest.mark.parametrize("material", [None, ONE_SIDED], ids=["both sides", "culled"])
@pytest.mark.parametrize("name", MATRICES)
def test_any_projection_matrix(name, material):
    scene = crowd(16, [material])
    assert_matches(draw(scene, vd.Camera.from_projection(POSE, MATRICES[name], SIZE)), scene, MATRICES[name])


@pytest.mark.parametrize("mesh", [CUBE, icosphere(2)], ids=["cube", "sphere"])
def test_from_inside(mesh):
    frame = draw(mesh, vd.Camera.perspective(WITHIN, 2, SIZE))
    assert_matches(frame, scene_of(mesh))
    assert frame.depth.min() > 0


@pytest.mark.parametrize("baked", [False, True], ids=["in nodes", "in vertices"])
@pytest.mark.parametrize("kind", ["perspective", "orthographic", "inside"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e6, 0), (1, 1e7), (1e-2, 1e7)])
def test_any_scale_and_place(scale, offset, kind, baked):
    moved = vd.translation(offset * np.array([1, -0.7, 0.4])) @ vd.scaling(scale)
    scene = vd.Scene()
    scene.add(crowd(10), transform=moved)
    if baked:
        scene = scene_of(scene.to_mesh())
    camera = {
        "perspective": vd.Camera.perspective(moved @ POSE, 0.9, SIZE),
        "orthographic": vd.Camera.orthographic(moved @ POSE, 5 * scale, SIZE),
        "inside": vd.Camera.perspective(moved @ WITHIN, 2, SIZE),
    }[kind]
    assert_matches(draw(scene, camera), scene)


def test_automatic_planes_keep_the_very_near_and_the_very_far():
    scene = scene_of(wall(-1e-5, x=(-1, -1e-6)), wall(-1e7, (-1e8, 1e8), (-1e8, 1e8)), wall(1e-5))
    scene.add(wall(-0.999e7, x=(1e6, 1e8), y=(-1e8, 2e8)))
    assert_matches(draw(scene), scene)


def test_standing_on_a_vast_floor():
    x, z = np.meshgrid(*[np.linspace(-1e5, 1e5, 8)] * 2)
    scene = scene_of(grid(np.stack([x, 0 * x, z], -1)))
    camera = vd.Camera.perspective(vd.look_at((7e4, 1.7, 3e4), (7e4 + 3, 0, 3e4 - 9)), 1, SIZE)
    assert_matches(draw(scene, camera), scene)


@pytest.mark.parametrize("pose", [POSE, WITHIN], ids=["outside", "within"])
@pytest.mark.parametrize("samples", [1, 4])
def test_culling_and_hierarchical_depth_drop_only_what_is_hidden(pose, samples):
    scene = crowd(150, [None, ONE_SIDED], seed=1)
    frame = draw(scene, vd.Camera.perspective(pose, 0.5, (80, 40)), samples)
    assert_matches(frame, scene)
    assert frame.stats.nodes_in_view < frame.stats.nodes


def test_a_crowd_is_the_nearest_of_its_members():
    scene = crowd(60, [None, ONE_SIDED, None], (CUBE, icosphere(4)), seed=2)
    camera = vd.Camera.perspective(POSE, 0.5, (301, 203))
    frame, nearest = draw(scene, camera, outputs="depth"), np.inf
    for node in scene.nodes:
        alone = scene_of(node.geometry, material=node.material, transform=node.transform)
        depth = draw(alone, camera, outputs="depth").depth
        nearest = np.minimum(nearest, np.where(depth > 0, depth, np.inf))
    np.testing.assert_allclose(frame.depth, np.where(nearest < np.inf, nearest, 0), rtol=1e-6)
    assert frame.stats.visits_drawn < frame.stats.visits


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, 1), (-1, -1, 1), (-1, -1, -1)])
def test_a_mirror_leaves_the_outside_out(signs):
    scene = vd.Scene()
    parent = scene.add(transform=vd.translation((0, 0, -4)) @ vd.scaling((signs[0], 1, 1)))
    scene.add(CUBE, material=ONE_SIDED, transform=vd.scaling((1, *signs[1:])), parent=parent)
    assert draw(scene).depth[23, 31] == pytest.approx(3)
    assert not draw(scene, CAMERA_A.with_pose(vd.translation((0, 0, -4)))).depth.any()


def test_degenerate_triangles_draw_nothing_and_keep_their_ids():
    vertices = [(-1, -1, -2), (0, 0, -2), (1, 1, -2), (0, 0, 2), (-9, -9, -3), (9, -9, -3), (0, 9, -3)]
    mesh = vd.Mesh(vertices, [(0, 1, 2), (1, 1, 1), (0, 2, 2), (0, 3, 3), (4, 5, 6)])
    for samples in 1, 4:
        frame = draw(mesh, samples=samples, lighting="studio")
        assert (frame.face_id == 4).all()
        alone = draw(vd.Mesh(vertices, [(4, 5, 6)]), samples=samples, lighting="studio")
        np.testing.assert_allclose(frame.radiance, alone.radiance, rtol=1e-5)


@pytest.mark.parametrize("scale", [(0, 0, 0), (1, 0, 0), (0, 1, 1)])
def test_a_node_squashed_to_no_area_draws_nothing(scale):
    scene = scene_of(CUBE, transform=vd.translation((0, 0, -4)) @ vd.scaling(scale))
    assert not draw(scene, samples=4).color.any()


def test_a_node_squashed_flat_is_still_drawn_and_lit():
    squash = vd.translation((0, 0, -4)) @ vd.scaling((1, 1, 0))
    frame = draw(
        scene_of(CUBE, vd.DirectionalLight(), material=vd.Material(0.5, specular=0), transform=squash)
    )
    np.testing.assert_allclose(frame.depth, draw(wall(-4, (-1, 1), (-1, 1))).depth, rtol=1e-5)
    np.testing.assert_allclose(frame.radiance[13:35, 21:43], 0.5, rtol=1e-4)
