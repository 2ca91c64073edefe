import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd

TRIANGLE = [(1, 0, 0), (3, 0, 0), (1, 2, 0)]
Z = (0, 0, 1)


def quaternion(axis, angle):
    return (*np.divide(axis, np.linalg.norm(axis)) * math.sin(angle / 2), math.cos(angle / 2))


def moving(*track, **node):
    scene = vd.Scene()
    scene.clips = [vd.Clip([vd.Track(scene.add(vd.Mesh(TRIANGLE, [(0, 1, 2)]), **node), *track)], "move")]
    return scene


def pose(scene, seconds):
    return scene.at(seconds).node(0).transform


def arm():
    """Case C23 at one second: half of a morph, then equal shares of a joint at rest and one turned 90°."""
    scene = vd.Scene()
    node = scene.add(vd.Mesh(TRIANGLE, [(0, 1, 2)]), name="mesh")
    still, turned = scene.add(name="still"), scene.add(name="turned")
    node.skin = vd.Skin([still, turned], [(0, 1)] * 3, [(0.5, 0.5)] * 3)
    node.morph = vd.Morph([[(1, 0, 0)] * 3])
    turn = vd.Track(turned, "rotation", [0, 1], [quaternion(Z, 0), quaternion(Z, math.pi / 2)])
    scene.clips = [vd.Clip([turn, vd.Track(node, "weights", [0, 1], [[0], [0.5]])], "bend")]
    return scene


BENT = [(0.75, 0.75, 0), (1.75, 1.75, 0), (-0.25, 1.75, 0)]


@pytest.mark.parametrize(
    ("seconds", "step", "linear"),
    [(-5, 1, 1), (1, 1, 1), (1.5, 1, 2), (2, 3, 3), (3, 3, 5), (4, 7, 7), (9, 7, 7)],
)
def test_step_and_linear(seconds, step, linear):
    keys = [1, 2, 4], [(1, 0, 0), (3, 0, 0), (7, 0, 0)]
    assert pose(moving("translation", *keys, "step"), seconds)[0, 3] == step
    assert pose(moving("translation", *keys), seconds)[0, 3] == linear


def test_one_key_holds_and_equal_times_jump():
    assert pose(moving("scale", [1], [(2, 2, 2)]), 0)[0, 0] == 2
    scene = moving("scale", [0, 1, 1, 2], np.outer([1, 2, 5, 6], (1, 1, 1)))
    assert [pose(scene, t)[0, 0] for t in (0.5, 1, 1.5)] == [1.5, 5, 5.5]


def test_a_spline_reproduces_a_cubic():
    cubic, times = np.polynomial.Polynomial([1, -2, 0.5, 3]), np.array([0, 0.5, 2])
    keys = np.stack([cubic.deriv()(times), cubic(times), cubic.deriv()(times)], axis=1)
    keys[0, 0] = keys[-1, 2] = 99  # the tangents outside the clip count for nothing
    scene = moving("translation", times, keys[..., None] * (1, 0, 0), "cubic")
    for t in np.linspace(-0.5, 2.5, 31):
        assert pose(scene, t)[0, 3] == pytest.approx(cubic(np.clip(t, 0, 2)))


@pytest.mark.parametrize("sign", [1, -3])
@pytest.mark.parametrize("angle", [0, 1e-9, 1, 3.1])
def test_rotations_take_the_short_way_at_a_steady_pace(angle, sign):
    axis = (1, 2, 3)
    keys = [np.multiply(quaternion(axis, k * angle), s) for k, s in enumerate([1, sign, 1])]
    scene = moving("rotation", [0, 1, 2], keys)
    for t in (0.1, 0.5, 1, 1.8):
        assert_allclose(pose(scene, t), vd.rotation(axis, t * angle), atol=1e-12)


def test_parts_that_have_no_track_are_kept():
    rest = vd.translation((1, 2, 3)) @ vd.rotation((1, 1, 0), 2.5) @ vd.scaling((2, -3, 4))
    scene = moving("translation", [0], [(0, 0, 0)], transform=rest)
    assert_allclose(pose(scene, 0), vd.translation((-1, -2, -3)) @ rest, atol=1e-12)
    scene = moving("rotation", [0], [quaternion(Z, 1)])
    pose(scene, 0)
    scene.node(0).trs = (5, 0, 0), quaternion(Z, 2), (-1, -1, 0)
    expected = vd.translation((5, 0, 0)) @ vd.rotation(Z, 1) @ np.diag([-1, -1, 0, 1])
    assert_allclose(pose(scene, 0), expected, atol=1e-12)


def test_c23_morphs_come_before_skins_for_pictures_and_rays_alike():
    posed = arm().at(1)
    assert_allclose(posed.to_mesh().vertices, BENT, atol=1e-6)
    assert_allclose(vd.closest_point(posed, (0.75, -5, 0)).position, BENT[0], atol=1e-5)
    camera = vd.Camera.orthographic(vd.translation((0.75, 0.75, 2)), 4, (101, 101))
    frame = vd.render(posed, camera, outputs="node_id")
    x, y = (np.indices((101, 101))[::-1] - 50) * np.reshape([1, -1], (2, 1, 1))
    inside, clear = (y > abs(x)) & (y <= 25), y != abs(x)
    assert_array_equal((frame.node_id == 0)[clear], inside[clear])
    assert_array_equal((vd.raycast(posed, *camera.rays()).node_id == 0)[clear], inside[clear])


def test_a_posed_scene_is_independent_of_its_source():
    scene = arm()
    first, second = scene.at(1), scene.at(0)
    scene.node("still").transform = vd.translation((0, 0, 2))
    second.node("turned").transform = vd.translation((0, 0, 8))
    for each, vertices in (
        (first, BENT),
        (scene, np.add(TRIANGLE, Z)),
        (second, np.add(TRIANGLE, (0, 0, 4))),
    ):
        assert_allclose(each.to_mesh().vertices, vertices, atol=1e-6)
        assert_allclose(each.node("mesh").geometry.vertices, vertices, atol=1e-6)
        assert_array_equal(each.node("mesh").base_geometry.vertices, TRIANGLE)


def test_what_did_not_change_is_not_made_again():
    scene = moving("translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    assert scene.at(0.1).snapshot().layout is scene.at(0.2).snapshot().layout
    posed = arm().at(1)
    other = posed.add()
    layout = posed.snapshot().layout
    other.transform = vd.translation(Z)
    assert posed.snapshot().layout is layout
    assert posed.node("mesh").geometry.faces is posed.node("mesh").base_geometry.faces


@pytest.mark.parametrize("count", [3, 50, 9001])
@pytest.mark.parametrize("by_corner", [False, True])
def test_deforming_agrees_with_the_formulas(count, by_corner):
    random = np.random.default_rng(count)
    faces = random.integers(0, count, (7, 3))
    rows = faces if by_corner else np.arange(count)
    vertices, normals = random.normal(size=(count, 3)), random.normal(size=(*rows.shape, 3))
    tangents = np.concatenate([random.normal(size=normals.shape), np.ones((*rows.shape, 1))], axis=-1)
    offsets, weights = random.normal(size=(3, 4, count, 3)), np.array([0.3, 0, -0.5, 1.2])
    matrices = np.tile(np.eye(4), (11, 1, 1))
    matrices[:, :3] += random.normal(size=(11, 3, 4)) * 0.1
    matrices[:5, 0] *= -1
    indices, shares = (
        random.integers(0, 5, (count, 9)),
        random.random((count, 9)) * (random.random((count, 9)) < 0.7),
    )
    shares[0], shares[1:, 0] = 0, 0.1

    scene = vd.Scene()
    node = scene.add(vd.Mesh(vertices, faces, normals=normals, tangents=tangents), transform=matrices[10])
    node.skin = vd.Skin([scene.add(transform=each) for each in matrices[:5]], indices, shares, matrices[5:10])
    node.morph = vd.Morph(offsets[0], normals=offsets[1], tangents=offsets[2])
    node.weights = weights

    palette = np.linalg.inv(matrices[10]) @ matrices[:5] @ matrices[5:10]
    blend = np.einsum(
        "vk,vkij->vij", shares / np.maximum(shares.sum(1, keepdims=True), 1e-9), palette[indices]
    )
    blend[0] = np.eye(4)
    linear, morphs = blend[:, :3, :3], np.einsum("t,atvi->avi", weights, offsets)

    def carried(matrix, vectors, unit=True):
        result = np.einsum("...ij,...j->...i", matrix, vectors)
        return result / np.linalg.norm(result, axis=-1, keepdims=True) if unit else result

    mesh = node.geometry
    assert_allclose(mesh.vertices, carried(linear, vertices + morphs[0], False) + blend[:, :3, 3], atol=1e-5)
    assert_allclose(
        mesh.normals, carried(np.linalg.inv(linear).mT[rows], normals + morphs[1][rows]), atol=1e-4
    )
    assert_allclose(
        mesh.tangents[..., :3], carried(linear[rows], tangents[..., :3] + morphs[2][rows]), atol=1e-4
    )
    assert_array_equal(mesh.tangents[..., 3], np.sign(np.linalg.det(linear))[rows])


@pytest.mark.parametrize("transform", [vd.translation((9, 9, 9)) @ vd.rotation(Z, 1), np.diag([0, 1, 1, 1])])
def test_only_joints_place_a_skinned_mesh(transform):
    scene = arm()
    scene.node("mesh").transform = transform
    assert_allclose(scene.at(1).to_mesh().vertices, BENT, atol=1e-5)


@pytest.mark.parametrize("modelled_at", [0, 5e6])
def test_skins_stay_accurate_far_from_the_origin(modelled_at):
    scene, vertices = vd.Scene(), np.multiply(TRIANGLE, 0.0123) + modelled_at
    node = scene.add(vd.Mesh(vertices, [(0, 1, 2)]))
    node.skin = vd.Skin([scene.add(transform=vd.translation((7e6, 0, 0)))], [[0]] * 3, [[1]] * 3)
    assert_allclose(scene.to_mesh().vertices, np.add(vertices, (7e6, 0, 0)), rtol=0, atol=1e-7)


def test_hidden_joints_count_and_removed_ones_let_go():
    scene = arm()
    scene.node("turned").visible = False
    assert_allclose(scene.at(1).to_mesh().vertices, BENT, atol=1e-6)
    scene.node("mesh").visible = False
    assert_allclose(scene.at(1).node("mesh").geometry.vertices, BENT, atol=1e-6)
    scene.node("mesh").visible = True
    scene.remove(scene.node("turned"))
    assert_allclose(scene.at(1).to_mesh().vertices, np.add(TRIANGLE, (0.5, 0, 0)))
    scene.remove(scene.node("mesh"))
    assert [node.name for node in scene.at(1).nodes] == ["still"]


@pytest.mark.parametrize("duplicate", [vd.Scene.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))])
def test_copies_keep_clips_and_poses(duplicate):
    scene = arm()
    scene.at(0.5).to_mesh()
    for posed in (duplicate(scene).at(1, "bend"), duplicate(scene.at(1))):
        assert [node.id for node in posed.nodes] == [0, 1, 2]
        assert_allclose(posed.to_mesh().vertices, BENT, atol=1e-6)


def test_added_scenes_bring_their_clips_and_skins():
    world, model = vd.Scene(), arm()
    for height in (0, 5):
        world.add(model, transform=vd.translation((0, 0, height)))
    lift = np.repeat([(0, 0, 0), (0, 0, 5)], 3, axis=0)
    assert_allclose(world.at(1, 1).to_mesh().vertices, TRIANGLE + BENT + lift, atol=1e-6)
    for both in ("bend", [0, 1], world.clips):
        assert_allclose(world.at(1, both).to_mesh().vertices, BENT + BENT + lift, atol=1e-6)


def test_new_geometry_takes_the_rig_off():
    posed = arm().at(1)
    node = posed.node("mesh")
    node.geometry = node.geometry
    assert node.skin is node.morph is node.weights is None
    assert_allclose(posed.at(0).to_mesh().vertices, BENT, atol=1e-6)


def test_an_unknown_clip_lists_those_there_are():
    for unknown in ("wave", 1, -1):
        with pytest.raises(ValueError, match=f"no clip {unknown!r}; the scene has 0 'bend'"):
            arm().at(0, unknown)
    with pytest.raises(ValueError, match="the scene has none"):
        vd.Scene().at(0, "bend")
    assert vd.Scene().at(3).nodes == []


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: s.at(math.nan), "seconds must be finite"),
        (lambda s: s.at(0, 0.5), "clip must be a number"),
        (lambda s: vd.Track(0, "colour", [0], [Z]), "property must be one of"),
        (lambda s: vd.Track("a", "scale", [0], [Z]), "node must be a Node"),
        (lambda s: vd.Track(0, "scale", [], []), "at least one keyframe"),
        (lambda s: vd.Track(0, "scale", [1, 0], [Z, Z]), r"times\[1\] is 0"),
        (lambda s: vd.Track(0, "scale", [0], [Z], "cubic"), r"shape \(1, 3, 3\)"),
        (lambda s: vd.Track(0, "rotation", [0], [(0, 0, 0, 0)]), "is zero"),
        (lambda s: setattr(s, "clips", [vd.Clip([vd.Track(9, "scale", [0], [Z])])]), "node 9, which is not"),
        (lambda s: s.at(0, vd.Clip([vd.Track(0, "weights", [0], [(1, 1)])])), "2 weights for node 0"),
        (
            lambda s: s.at(1, vd.Clip([vd.Track(1, "scale", [0, 1e29], np.full((2, 3, 3), 1e30), "cubic")])),
            "clip's",
        ),
        (lambda s: vd.Skin([0], [[1]], [[1]]), "only 1 joints"),
        (lambda s: vd.Skin([0], [[0]], [[-1]]), "must not be negative"),
        (lambda s: vd.Skin([0], [[0]], [[1]], [vd.translation(Z).T]), "looks transposed"),
        (lambda s: setattr(s.node(0), "skin", vd.Skin([0], [[0]], [[1]])), "for 1 vertices, but .* has 3"),
        (lambda s: setattr(s.node(1), "morph", s.node(0).morph), "shows a Mesh"),
        (lambda s: setattr(s.node(0), "weights", [1, 2]), r"shape \(1,\)"),
        (lambda s: setattr(s.node(1), "weights", [1]), "has no morph"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(arm())


def test_a_pose_that_overflows_is_refused():
    scene = arm()
    scene.node(0).morph = vd.Morph(np.full((1, 3, 3), 1e29))
    scene.node(0).weights = [1e29]
    with pytest.raises(ValueError, match="deformed vertices must be finite"):
        vd.render(scene)
