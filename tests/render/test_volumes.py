import io
import pickle

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

import veduta as vd
from veduta.images import linear_to_srgb

RED, BLUE = [(1.0, 0, 0)] * 2, [(0, 0, 1.0)] * 2
ALL = ("color", "radiance", "depth", "node_id", "face_id")
FRONT = vd.Camera.orthographic(vd.translation((0, 0, 5)), 1.0, (9, 7))
METHODS = ["raster", vd.PathTracer(samples=4)]


def cube():
    """From -1 to 1."""
    return vd.Volume(np.ones((8, 8, 8)), spacing=0.25, origin=(-0.875,) * 3)


def fog(colors=RED, **options):
    """It halves light over each unit."""
    return vd.VolumeMaterial(colors, **{"opacity": 0.5, "thickness": 1, "shading": 0} | options)


def foggy(**options):
    scene = vd.Scene()
    scene.add(cube(), material=fog(**options))
    return scene


def add_wall(scene, z, color=(0, 1, 0), right=9):
    corners = [(-9, -9, z), (right, -9, z), (right, 9, z), (-9, 9, z)]
    return scene.add(vd.Mesh(corners, [(0, 1, 2, 3)]), material=vd.Material(color, unlit=True))


def assert_shows(frame, premultiplied, alpha=1.0):
    assert np.allclose(frame.radiance, premultiplied, atol=3e-3)
    pixel = np.append(linear_to_srgb(np.divide(premultiplied, alpha)), alpha) * 255
    assert np.abs(frame.color - pixel).max() <= 1


@pytest.mark.parametrize("step", [0.05, 0.5, 0.7, 3, 100])
def test_a_slab_obeys_beers_law_at_any_step(step):
    frame = vd.render(foggy(step=step), FRONT, outputs=ALL)
    assert_shows(frame, (0.75, 0, 0), 0.75)
    assert np.allclose(frame.depth, 5, atol=1e-3)
    assert (frame.node_id == 0).all() and (frame.face_id == -1).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("z", "crossed"), [(2, 0), (0.6, 0.4), (-0.3, 1.3), (-3, 2)])
def test_a_wall_before_inside_and_behind(method, z, crossed):
    scene = foggy()
    wall = add_wall(scene, z)
    frame = vd.render(scene, FRONT, outputs=ALL, method=method)
    assert_shows(frame, (1 - 0.5**crossed, 0.5**crossed, 0))
    assert np.allclose(frame.depth, min(5 - z, 5), atol=1e-3)
    assert (frame.node_id == (wall.id if crossed < 1 else 0)).all()
    assert ((frame.face_id >= 0) == (crossed < 1)).all()
    for name in ALL:
        alone = vd.render(scene, FRONT, outputs=name, method=method)
        assert np.array_equal(getattr(alone, name), getattr(frame, name))


@pytest.mark.parametrize("method", METHODS)
def test_the_background_lies_behind(method):
    for background in (0, 0, 1), np.full((7, 9, 3), (0, 0, 255), np.uint8):
        frame = vd.render(foggy(), FRONT, outputs=ALL, method=method, background=background)
        assert_shows(frame, (0.75, 0, 0.25))


@pytest.mark.parametrize("has_wall", [False, True])
def test_a_blended_pane_has_fog_on_both_sides(has_wall):
    scene = foggy()
    add_wall(scene, 0, (0, 0, 1, 0.4))
    if has_wall:
        add_wall(scene, -2)
    expected = 0.5 + 0.5 * 0.6 * 0.5, 0.15 * has_wall, 0.5 * 0.4
    assert_shows(vd.render(scene, FRONT, outputs=ALL), expected, 1 if has_wall else 0.85)


@pytest.mark.parametrize("depths", [(2, -2), (0.5, -0.5), (3, 0.7, 0.1, -0.2, -0.9, -4)])
def test_each_of_several_panes_lies_at_its_own_depth(depths):
    scene = foggy()
    for z in depths:
        add_wall(scene, z, (0, 0, 1, 0.2))
    blue = sum(0.2 * 0.8**i * 0.5 ** np.clip(1 - z, 0, 2) for i, z in enumerate(depths))
    alpha = 1 - 0.25 * 0.8 ** len(depths)
    assert_shows(vd.render(scene, FRONT, outputs=ALL), (alpha - blue, 0, blue), alpha)


@pytest.mark.parametrize("right", [-0.03, 0.03])
def test_a_smoothed_edge_lets_the_volume_through_and_not_the_background(right):
    scene = foggy(opacity=1)
    add_wall(scene, 2, right=right)
    red, green, blue = vd.render(scene, FRONT, outputs=ALL, background=(0, 0, 1)).radiance[3, 4]
    assert 0.1 < green < 0.9 and red + green == pytest.approx(1, abs=3e-3) and blue == 0


@pytest.mark.parametrize("order", [1, -1])
def test_volumes_in_a_row_and_in_one_place(order):
    scene = vd.Scene()
    nodes = [scene.add(cube(), material=fog(each, step=0.02)) for each in (RED, BLUE)[::order]][::order]
    assert np.allclose(vd.render(scene, FRONT, outputs=ALL).radiance, (15 / 32, 0, 15 / 32), atol=3e-3)
    nodes[1].transform = vd.translation((0, 0, -3))
    assert_shows(vd.render(scene, FRONT, outputs=ALL), (0.75, 0, 0.1875), 0.9375)


def test_clip_planes_and_an_eye_inside():
    clipped = vd.Camera.from_projection(np.eye(4), np.diag([2.0, 2, -2, 1]), (9, 7))  # from z = 0.5 to -0.5
    assert_shows(vd.render(foggy(), clipped, outputs=ALL), (0.5, 0, 0), 0.5)
    inside = vd.Camera.perspective(np.eye(4), 1.0, (9, 7))
    lengths = -1 / inside.rays()[1][..., 2]
    assert np.allclose(vd.render(foggy(), inside, outputs=ALL).radiance[..., 0], 1 - 0.5**lengths, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float64])
def test_sparse_voxels_under_any_transform_match_a_plain_integral(dtype):
    rng = np.random.default_rng(3)
    values = np.zeros((41, 56, 33), dtype)
    for x, y, z in rng.integers(0, values.shape, (14, 3)):
        values[x : x + 5, y : y + 5, z : z + 5] = rng.integers(100, 200)
    volume = vd.Volume(values, spacing=(1, 0.7, 1.3), origin=(3, -4, 5))
    matrix = vd.rotation((1, 2, 3), 1) @ np.array([(-2, 0.5, 0, 1), (0, 1, 0, 2), (0, 0, 3, 3), (0, 0, 0, 1)])
    scene = vd.Scene()
    scene.add(volume, material=fog(opacity={0: 0, 200: 0.3}, step=0.1), transform=matrix)
    frame = vd.render(scene, size=(37, 29), outputs=ALL)

    inverse, (origins, directions) = np.linalg.inv(matrix), frame.camera.rays()
    origins, directions = origins @ inverse[:3, :3].T + inverse[:3, 3], directions @ inverse[:3, :3].T
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    middle = np.linalg.norm(origins[0, 0] - volume.bounds.mean(axis=0))
    points = origins + (middle + np.arange(-40, 40, 0.1))[:, None, None, None] * directions
    grid = (points - volume.origin) / volume.spacing
    found = map_coordinates(values.astype(float), np.moveaxis(grid, -1, 0), order=1, mode="nearest")
    found *= ((grid > -0.5) & (grid < np.array(values.shape) - 0.5)).all(axis=-1)
    expected = 1 - np.prod((1 - 0.3 * found / 200) ** 0.1, axis=0)
    assert expected.max() > 0.5
    assert np.abs(frame.radiance[..., 0] - expected).max() < 0.015


def ball():
    x, y, z = np.ogrid[-1:1:40j, -1:1:40j, -1:1:40j]
    return 1 - np.sqrt(x * x + y * y + z * z)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_scale_and_place_change_nothing(scale, offset):
    plain = vd.render(vd.Volume(ball()), size=(32, 24)).rgb.astype(int)
    scene = vd.Scene()
    scene.add(vd.Volume(ball()), transform=vd.translation((offset,) * 3) @ vd.scaling(scale))
    for same in scene, vd.Volume(ball() * scale + offset, spacing=scale, origin=(offset,) * 3):
        assert np.abs(vd.render(same, size=(32, 24)).rgb - plain).max() <= 2


def test_shading_follows_the_normal_in_the_world():
    scene = vd.Scene()
    material = vd.VolumeMaterial(RED, opacity={0.2: 0, 0.201: 1}, shading=1, step=0.1)
    volume = vd.Volume(ball(), spacing=2 / 39, origin=(-1, -1, -1))
    scene.add(volume, material=material, transform=vd.scaling((1, 1, 2)))
    frame = vd.render(scene, FRONT, outputs=ALL)
    x, y, _ = np.moveaxis(FRONT.rays()[0], -1, 0)
    z = np.sqrt(0.64 - x * x - y * y)
    assert np.allclose(frame.radiance[..., 0], z / 2 / np.sqrt(x * x + y * y + z * z / 4), atol=0.02)
    assert np.allclose(frame.depth, 5 - 2 * z, atol=0.03)


@pytest.mark.parametrize("values", [np.ones((1, 1, 1), bool), ball() > 0.2, (ball() > 0.2) * np.uint8(255)])
def test_a_mask_is_solid(values):
    frame = vd.render(vd.Volume(values), size=(33, 25))
    assert set(np.unique(frame.color[..., 3])) == {0, 255} and frame.depth[12, 16] > 0


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_nothing_shows_of_no_values(value):
    assert not vd.render(vd.Volume(np.full((3, 3, 3), value)), size=(8, 8)).color.any()


def test_a_scan_shows_its_bone(corpus):
    volume = vd.Volume(np.load(corpus / "volume" / "head_ct.npy").T, spacing=(3.2, 3.2, 1.5))
    frame = vd.render(volume, size=(80, 60))
    grid = (frame.camera.unproject(None, frame.depth)[frame.depth > 0] - volume.origin) / volume.spacing
    found = map_coordinates(volume.values, grid.T, order=1, mode="nearest")
    assert (
        0.1 < (frame.depth > 0).mean() < 0.5 and (found > 500).mean() > 0.95 and (found > 1150).mean() > 0.4
    )


def test_padding_around_a_scan_is_not_taken_for_its_air(corpus):
    hounsfield = np.load(corpus / "volume" / "head_ct.npy").T - 1024
    widths = (20, 20), (20, 20), (0, 0)
    plain, padded = (
        vd.render(vd.Volume(np.pad(hounsfield, widths, constant_values=value)), size=(80, 60)).color[..., 3]
        for value in (-1024, -3024)
    )
    assert plain.any() and np.abs(plain.astype(int) - padded).mean() < 2


def test_scenes_measure_and_keep_volumes_but_queries_ignore_them():
    scene = foggy()
    scene.nodes[0].transform = vd.translation((0, 0, 1))
    for same in scene, scene.copy(), pickle.loads(pickle.dumps(scene)):
        assert same.bounds.tolist() == [[-1, -1, 0], [1, 1, 2]]
        assert same.bounding_sphere[1] == pytest.approx(3**0.5)
        assert_shows(vd.render(same, FRONT, outputs=ALL, wireframe=True, ground=True), (0.75, 0, 0), 0.75)
    assert scene.to_mesh().is_empty and vd.raycast(scene, (0, 0, 5), (0, 0, -1)).distance == np.inf
    scene.nodes[0].transform = vd.scaling((1, 1, 0))
    assert not vd.render(scene, FRONT).color.any()


@pytest.mark.parametrize("format", ["glb", "obj", "ply", "stl", "3mf"])
def test_saving_reports_volumes_as_lost(format):
    scene = foggy()
    add_wall(scene, 0)
    with pytest.warns(vd.FileWarning, match="cannot keep: volumes"):
        vd.save(scene, io.BytesIO(), format=format)
    assert isinstance(scene.nodes[0].geometry, vd.Volume)


def test_materials_of_the_other_kind():
    scene = vd.Scene()
    node = scene.add(cube(), material=vd.Material((0, 0, 1)))
    assert vd.render(scene, FRONT).color[3, 4].tolist() == [0, 0, 255, 255]
    node.material = vd.ColorMapped([1, 2])
    with pytest.raises(ValueError, match="give its node a VolumeMaterial"):
        vd.render(scene)
    node.geometry, node.material = vd.Mesh(np.eye(3), [(0, 1, 2)]), fog()
    with pytest.raises(ValueError, match="is for volumes"):
        vd.render(scene)


@pytest.mark.parametrize(
    "wrong", [{"opacity": 2}, {"opacity": []}, {"opacity": {1: -1}}, {"step": 0}, {"thickness": 0}]
)
def test_bad_arguments_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        vd.VolumeMaterial(**wrong)


@pytest.mark.parametrize("limit", [np.inf, 0.2], ids=["whole", "truncated"])
def test_a_signed_distance_is_drawn_as_its_shape(limit):
    distance = np.linalg.norm(np.mgrid[-1:1:41j, -1:1:41j, -1:1:41j], axis=0) - 0.5
    volume = vd.Volume(distance.clip(-limit, limit), spacing=0.05, origin=(-1, -1, -1))
    depth = vd.render(volume, vd.Camera.orthographic(vd.translation((0, 0, 5)), 2, (41, 41))).depth
    assert depth[20, 20] == pytest.approx(4.5, abs=0.03)
    assert (depth > 0).mean() == pytest.approx(np.pi / 16, rel=0.1)
