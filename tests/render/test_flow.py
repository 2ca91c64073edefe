import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from shapes import CAMERA_A, CUBE, crowd, grid, icosphere, scene_of, wall
from veduta import modeling

OUTPUTS = "flow", "flow_valid", "node_id", "face_id", "barycentric", "depth"
SIZE = 161, 120
POSE, LATER_POSE = vd.look_at((3, 2, 6), (0, 0, 0)), vd.look_at((4.5, 1, 5), (0.3, 0, 0))
K = [[140, 0, 82.5], [0, 135, 58], [0, 0, 1]]
LENSES = {
    "pinhole": vd.Camera.perspective(POSE, 0.9, SIZE),
    "orthographic": vd.Camera.orthographic(POSE, 6, (150, 131)),
    "distorted": vd.Camera.from_opencv(K, np.eye(3), (0, 0, 0), SIZE, (-0.3, 0.1, 0.01, -0.02)),
    "fisheye": vd.Camera.from_opencv(K, np.eye(3), (0, 0, 0), SIZE, (0.1, -0.02, 0, 0), model="fisheye"),
    "panorama": vd.Camera.equirectangular(POSE, (600, 300)),
}
both_methods = pytest.mark.parametrize("method", [vd.Raster(), vd.PathTracer(1)], ids=["raster", "path"])


def flow(scene, flow_to, camera=CAMERA_A, **options):
    return vd.render(scene, camera, outputs=OUTPUTS, flow_to=flow_to, **options)


def moved(scene, step, id=0):
    later = scene.copy()
    later.node(id).transform = vd.translation(step) @ scene.node(id).transform
    return later


def points_on(scene, hits):
    """Where the points that rays hit are, in a scene with the same nodes and faces."""
    points = np.full((*hits.node_id.shape, 3), np.nan)
    for node in scene.nodes:
        if (own := hits.node_id == node.id).any():
            mesh = node.geometry.transformed(np.eye(4))
            local = np.einsum(
                "nk,nkj->nj", hits.barycentric[own], mesh.vertices[mesh.faces[hits.face_id[own]]]
            )
            points[own] = local @ node.world_transform[:3, :3].T + node.world_transform[:3, 3]
    return points


def assert_agrees_with_rays(scene, camera, later, later_camera):
    frame, hits = flow(scene, (later, later_camera), camera), vd.raycast(scene, *camera.rays())
    same = (hits.node_id >= 0) & (hits.node_id == frame.node_id) & (hits.face_id == frame.face_id)
    assert same.sum() > 0.98 * (hits.node_id >= 0).sum() > 1000
    points = points_on(later, hits)[same]
    landed = later_camera.project(points)
    assert_allclose(frame.flow[same], landed - np.argwhere(same)[:, ::-1], atol=0.01, rtol=0)

    expected = ((landed >= -0.5) & (landed < np.subtract(later_camera.size, 0.5))).all(axis=1)
    origins, directions = later_camera.rays(landed[expected])
    distances = np.linalg.norm(points[expected] - origins, axis=1)
    expected[expected] = vd.raycast(later, origins, directions).distance > distances * (1 - 2e-5)
    assert 0.05 < expected.mean() < 0.99
    # What is left are corners that cover no pixel's centre.
    assert (frame.flow_valid[same] != expected).mean() < 0.002
    assert not frame.flow_valid[frame.node_id < 0].any()


@both_methods
def test_c16_sign_axis_and_unit(method):
    scene = scene_of(wall(-2))
    frame = flow(scene, moved(scene, (0.2, 0.08, 0)), method=method)
    assert_allclose(frame.flow, np.broadcast_to((5, -2), (48, 64, 2)), atol=1e-3)
    assert_array_equal(frame.flow_valid, np.outer(np.arange(48) >= 2, np.arange(64) < 59))
    frame = flow(scene, (moved(scene, (0, 0, 0.4)), CAMERA_A), method=method)
    assert_allclose(frame.flow[23, 41], (2.375, -0.125), atol=1e-3)


@pytest.mark.parametrize(
    ("lens", "later_lens"),
    [*((name, name) for name in LENSES), ("pinhole", "fisheye"), ("distorted", "orthographic")],
)
def test_camera_rigid_and_deforming_motion_at_once(lens, later_lens):
    scene = crowd(16, meshes=(CUBE, icosphere(3)))
    later, rng = scene.copy(), np.random.default_rng(1)
    for node in later.nodes[2:]:
        node.transform = vd.rotation(rng.normal(size=3), 0.2) @ node.transform
    for node in later.nodes[::3]:
        vertices = node.geometry.vertices
        node.geometry = node.geometry.with_vertices(vertices + 0.15 * np.sin(3 * vertices[:, ::-1]))
    assert_agrees_with_rays(
        scene, LENSES[lens].with_pose(POSE), later, LENSES[later_lens].with_pose(LATER_POSE)
    )


def test_skins_and_morphs():
    scene, ball = vd.Scene(), icosphere(2)
    joints = [scene.add(), scene.add()]
    node, share = scene.add(ball), (ball.vertices[:, 1:2] + 1) / 2
    node.morph = vd.Morph([ball.vertices * (0.5, 0, 0)])
    node.skin = vd.Skin(
        [joint.id for joint in joints], np.tile((0, 1), (len(share), 1)), np.hstack([1 - share, share])
    )
    later = scene.copy()
    later.node(joints[1].id).transform, later.node(node.id).weights = vd.rotation((0, 1, 0), 1), [1]
    camera = vd.Camera.fit(scene, SIZE)
    assert_agrees_with_rays(scene, camera, later, camera)


def test_a_clip_on_levels_of_detail():
    scene = vd.Scene()
    node = scene.add(modeling.levels_of_detail(icosphere(3), pixels=20))
    scene.clips = [vd.Clip([vd.Track(node, "rotation", (0, 1), [(0, 0, 0, 1), (0, 1, 0, 0)])])]
    camera, now, later = vd.Camera.fit(scene, SIZE), scene.at(0.2), scene.at(0.5)
    assert_agrees_with_rays(now, camera, later, camera)
    assert_array_equal(vd.render(now, camera, flow_to=later).flow, flow(now, later, camera).flow)


def test_what_keeps_still_stays_visible_everywhere():
    scene = crowd(30, meshes=(CUBE, icosphere(3)))
    frame = flow(scene, scene, LENSES["pinhole"])
    assert_allclose(frame.flow, 0, atol=1e-3)
    assert_array_equal(frame.flow_valid, frame.node_id >= 0)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("cells", [1, 150])
def test_a_floor_at_a_grazing_angle_hides_none_of_itself(scale, cells):
    x, z = np.meshgrid(*[np.linspace(-30, 30, cells + 1)] * 2)
    floor = grid(scale * np.stack([x, 0 * x, z], axis=-1))
    poses = (vd.look_at(np.multiply(eye, scale), (0, 0, 0)) for eye in [(0, 0.5, 9), (0.3, 0.2, 9.5)])
    camera, later = (vd.Camera.perspective(pose, 0.8, SIZE) for pose in poses)
    frame = flow(floor, later, camera)
    landed = frame.flow + np.indices(SIZE[::-1]).transpose(1, 2, 0)[..., ::-1]
    stays = (frame.node_id >= 0) & ((landed >= -0.5) & (landed < np.subtract(SIZE, 0.5))).all(axis=2)
    assert stays.sum() > 5000
    assert_array_equal(frame.flow_valid, stays)


def test_a_sheet_a_hair_above_hides_to_a_fraction_of_a_pixel():
    scene = scene_of(wall(-2), wall(-1.9999, (-9, 0)))
    camera = CAMERA_A.with_pose(vd.translation((0.012, 0, 0)))
    for step, hidden in (0.415, 10), (0.425, 11):  # in pixels, 10.375 and 10.625
        frame = flow(scene, (moved(scene, (step, 0, 0), 1), camera))
        assert np.flatnonzero(~frame.flow_valid[20]).tolist() == list(range(32, 32 + hidden))


def test_a_cut_out_hides_nothing_behind_its_holes():
    texture = vd.Texture(np.array([[(0, 0, 0, 0), (0, 0, 0, 255)]], np.uint8), filter="nearest")
    scene = scene_of(icosphere(4), transform=vd.translation((0, 0, -4)))
    later, uv = moved(scene, (0.03, 0.02, 0)), [(0, 1), (1, 1), (1, 0), (0, 0)]
    free = flow(scene, later).flow_valid
    later.add(wall(-2, uv=uv), material=vd.Material(base_color_texture=texture, alpha_mode="mask"))
    valid = flow(scene, later).flow_valid
    assert valid.sum() > 200 and not valid[:, 33:].any()
    assert_array_equal(valid[:, :31], free[:, :31])


def test_points_that_are_culled_or_clipped_or_behind_the_camera_are_not_visible():
    scene = scene_of(wall(0), material=vd.Material(double_sided=False), transform=vd.translation((0, 0, -2)))
    behind = CAMERA_A.with_pose(vd.look_at((0, 0, -5), (0, 0, 0)))
    for later in behind, vd.Camera.perspective(np.eye(4), 1, (64, 48), far=1.9):
        frame = flow(scene, later)
        assert np.isfinite(frame.flow).all() and not frame.flow_valid.any()
    frame = flow(scene, moved(scene, (0, 0, 3)))
    assert np.isnan(frame.flow).all() and not frame.flow_valid.any()


@pytest.mark.parametrize("change", ["removed", "hidden", "other faces", "more vertices", "points"])
def test_what_has_no_counterpart_has_no_flow(change):
    left = wall(-2, (-9, 0))
    scene = scene_of(left, wall(-2, (0, 9)))
    later = scene.copy()
    if change == "removed":
        later.remove(later.node(0))
    elif change == "hidden":
        later.node(0).visible = False
    else:
        later.node(0).geometry = {
            "other faces": vd.Mesh(left.vertices, left.faces[::-1]),
            "more vertices": vd.Mesh([*left.vertices, (0, 0, 0)], left.faces),
            "points": vd.PointCloud(left.vertices),
        }[change]
    frame = flow(scene, later)
    assert_array_equal(frame.flow_valid, frame.node_id == 1)
    assert_array_equal(np.isnan(frame.flow).all(axis=2), frame.node_id == 0)


def test_map_coordinates():
    place = np.array([500_000.0, 4_000_000.0, 100.0])
    sheet, camera = wall(-2), CAMERA_A.with_pose(vd.translation(place))
    far = vd.Mesh(sheet.vertices + place + (0.2, 0.08, 0), sheet.faces)
    for frame in flow(sheet, (far, camera)), flow(sheet.with_vertices(sheet.vertices + place), far, camera):
        assert_allclose(frame.flow - (5, -2), 0, atol=1e-3)
        assert frame.flow_valid[2:, :59].all()


def test_points_lines_wires_volumes_and_flattened_nodes():
    step = np.array([0.2, 0.08, 0])
    ends, block = (
        np.array([(-1, 0.5, -2), (0, 0.6, -2)]),
        vd.Volume(np.pad(np.ones((4, 4, 4)), 1), spacing=0.1),
    )
    scenes = [vd.Scene(), vd.Scene()]
    for scene, shift in zip(scenes, (0 * step, step), strict=True):
        scene.add(vd.Lines(ends + shift, [(0, 1)], width=3))
        scene.add(vd.PointCloud(ends * (1, -1, 1) + shift, size=5))
        scene.add(block, transform=vd.translation(shift + np.array([0.4, -0.3, -3])))
        scene.add(CUBE, transform=vd.translation(shift + np.array([-0.4, 0, -2])) @ vd.scaling((0.2, 0.2, 0)))
    frame = flow(*scenes, wireframe=True)
    for id in range(4):
        own = frame.node_id == id
        expected = np.outer(2 / frame.depth[own], (5, -2))
        assert_allclose(frame.flow[own], expected, atol=0.01 if id < 3 else 0.8)
        assert frame.flow_valid[own].mean() > 0.75


def test_polygons_are_followed_however_the_later_mesh_cuts_them():
    square = np.array([(-0.5, -0.5, -2), (0.5, -0.5, -2), (0.5, 0.5, -2), (-0.5, 0.5, -2)])
    mesh, has_other_cut = vd.Mesh(square, [(0, 1, 2, 3)]), []
    for corner in (0, 1):  # a dent leaves a quad only one diagonal
        dented = square.copy()
        dented[corner, :2] *= -0.2
        later = vd.Mesh(dented, [(0, 1, 2, 3)])
        has_other_cut.append(not np.array_equal(later.faces, mesh.faces))
        frame = flow(mesh, later)
        assert np.isfinite(frame.flow).all()
        assert_array_equal(frame.flow, flow(mesh, mesh.with_vertices(dented)).flow)
    assert any(has_other_cut)


@pytest.mark.parametrize("wireframe", [True, "only"])
def test_wires_stay_visible_with_their_faces(wireframe):
    camera, scene = LENSES["pinhole"], scene_of(modeling.sphere(2))
    later = moved(scene, (0.02, 0.01, 0))
    frame = flow(scene, later, camera, wireframe=wireframe)
    assert frame.flow_valid[frame.depth > 0].mean() > 0.98
    later.add(modeling.box(3), transform=POSE @ vd.translation((0, 0, -3)))
    assert not flow(scene, later, camera, wireframe=wireframe).flow_valid.any()


def test_the_ways_to_say_where_flow_leads():
    scene, right = scene_of(wall(-2)), CAMERA_A.with_pose(vd.translation((0.04, 0, 0)))
    later, cameras = moved(scene, (0.2, 0, 0)), [CAMERA_A, right]
    for flow_to, expected in [
        (right, (-1, 0)),
        (later, (5, 5)),
        ((later, CAMERA_A), (5, 6)),
        ((right, CAMERA_A), (-1, 1)),
        ([later, scene], (5, 0)),
        ((later, cameras[::-1]), (4, 6)),
        (([later, scene], CAMERA_A), (5, 1)),
        ([(later, right), (scene, CAMERA_A)], (4, 1)),
    ]:
        frame = vd.render(scene, cameras, outputs="depth", flow_to=flow_to)
        assert frame.outputs == ("depth", "flow", "flow_valid")
        assert_allclose(frame.flow[:, 9, 9, 0], expected, atol=1e-3)
    assert_allclose(flow(scene, right, size=(128, 96)).flow[9, 9], (-2, 0), atol=1e-3)
    assert_allclose(next(vd.refine(scene, CAMERA_A, flow_to=later)).flow[9, 9], (5, 0), atol=1e-3)


@pytest.mark.parametrize(
    ("flow_to", "message"),
    [
        (None, "pass flow_to"),
        ([], "empty list"),
        ([CAMERA_A] * 2, "lists 2 views, but 1"),
        ((CAMERA_A, CUBE), "lists 2 views|in that order"),
        ("next.glb", "flow_to must be"),
    ],
)
def test_a_bad_destination_is_refused(flow_to, message):
    with pytest.raises((TypeError, ValueError), match=message):
        flow(CUBE, flow_to)


def test_a_scene_does_not_keep_the_next_alive():
    scene, later = scene_of(wall(-2)), wall(-3)
    flow(scene, later)
    reference = weakref.ref(later)
    del later
    gc.collect()
    assert reference() is None
