"""Isosurfaces are closed, manifold and outward, and have the volumes that formulas give."""

import numpy as np
import pytest

import veduta as vd
from veduta import modeling
from veduta.geometry.transforms import scaling, translation
from veduta.spatial import signed_distance


def ball(points):
    return np.linalg.norm(points - (0.3, 0, 0), axis=-1) - 1


def assert_sound(mesh):
    """Each edge is run once each way, no two vertices coincide, and every face has area."""
    edges = np.stack([mesh.faces, np.roll(mesh.faces, -1, axis=1)], axis=-1).reshape(-1, 2).astype(np.int64)
    forward, backward = np.sort(edges @ (1 << 32, 1)), np.sort(edges @ (1, 1 << 32))
    assert np.array_equal(forward, backward) and np.diff(forward).all()
    assert len(np.unique(mesh.vertices, axis=0)) == len(mesh.vertices)
    a, b, c = mesh.vertices[mesh.faces.T]
    assert np.cross(b - a, c - a).any(axis=1).all()
    assert mesh.volume > 0


def euler(mesh):
    return len(mesh.vertices) - len(mesh.faces) // 2


def sampled_ball(lowest_z):
    axis = np.linspace(-1.5, 1.5, 31)
    points = np.stack(np.meshgrid(axis, axis, np.arange(lowest_z, 1.51, 0.05), indexing="ij"), axis=-1)
    return vd.Volume(ball(points), spacing=(0.1, 0.1, 0.05), origin=(-1.5, -1.5, lowest_z))


def test_c36_unequal_spacing():
    mesh = modeling.isosurface(sampled_ball(-1.5))
    assert_sound(mesh)
    assert euler(mesh) == 2
    assert mesh.volume == pytest.approx(4.189, rel=0.02)
    corners = mesh.vertices[mesh.faces]
    centroid = np.average(corners.sum(axis=1) / 4, axis=0, weights=np.linalg.det(corners))
    assert centroid == pytest.approx((0.3, 0, 0), abs=0.005)


def test_c36_capped_at_the_boundary():
    for mesh in (
        modeling.isosurface(sampled_ball(0)),
        modeling.isosurface(sampled_ball(-1.5), bounds=((-9, -9, 0), (9, 9, 9))),
        modeling.isosurface(ball, bounds=((-1.5, -1.5, 0), (1.5, 1.5, 1.5)), resolution=30),
    ):
        assert_sound(mesh)
        assert mesh.volume == pytest.approx(2.094, rel=0.02)
        assert mesh.bounds[0, 2] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_noise_with_samples_on_the_level_is_sound(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 4, rng.integers(2, 24, 3))
    for inside in ("above", "below"):
        assert_sound(modeling.isosurface(vd.Volume(values), level=1 + seed % 2, inside=inside))


def test_densities_and_distances_both_face_outward():
    distances = sampled_ball(-1.5)
    densities = vd.Volume(-1000 * distances.values + 300, spacing=distances.spacing)
    assert modeling.isosurface(densities, level=300).volume == pytest.approx(4.189, rel=0.02)
    around = modeling.isosurface(distances, inside="above")
    assert around.volume == pytest.approx(27 - 4.189, rel=0.01)
    mask = vd.Volume(distances.values < 0, spacing=distances.spacing)
    assert modeling.isosurface(mask).volume == pytest.approx(4.189, rel=0.02)


@pytest.mark.parametrize("scale", [0.01, 1, 70])
def test_bounds_are_found(scale):
    mesh = modeling.isosurface(lambda points: ball(points / scale), resolution=40)
    assert mesh.volume == pytest.approx(4.189 * scale**3, rel=0.01)


def test_far_away_and_with_tiny_values():
    mesh = modeling.isosurface(lambda p: 1e-60 * ball(p - 1e8), bounds=(1e8 - 2, 1e8 + 2), resolution=50)
    assert_sound(mesh)
    assert np.abs(ball(mesh.vertices - 1e8)).max() < 2e-3


def test_no_crossing_is_empty():
    assert modeling.isosurface(ball, bounds=(5, 6), resolution=4).is_empty
    assert modeling.isosurface(sampled_ball(0), level=99).is_empty


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ball, {"bounds": (-2, 2), "resolution": 100_000}, "GB"),
        (ball, {"bounds": (2, -2)}, "bounds"),
        (lambda p: p, {"bounds": (-2, 2)}, "a number for each"),
        (lambda p: np.where(p[:, 0] > 1, np.nan, 1), {"bounds": (-2, 2), "resolution": 4}, r"NaN at \(2,"),
        (lambda p: p[:, 1], {}, "no end"),
        (lambda p: ball(p) + 5, {}, "no point inside"),
    ],
)
def test_bad_requests_are_named(function, options, message):
    with pytest.raises(ValueError, match=message):
        modeling.isosurface(function, **options)


@pytest.mark.parametrize("name", ["sphere", "box", "cylinder", "capsule", "torus"])
def test_shapes_are_the_distances_to_their_meshes(name):
    field, mesh = getattr(modeling, f"{name}_field")(), getattr(modeling, name)()
    surface = modeling.isosurface(field, resolution=64)
    assert_sound(surface)
    assert surface.volume == pytest.approx(mesh.volume, rel=0.015)
    points = np.random.default_rng(0).uniform(-1.5, 1.5, (200, 3))
    assert field(points) == pytest.approx(signed_distance(mesh, points), abs=0.005)


def test_a_moved_field_and_its_offset():
    field = modeling.sphere_field().transformed(translation((1e6, 0, 0)) @ scaling(2))
    assert field((1e6, 5, 0)) == pytest.approx(3)
    assert modeling.isosurface(field, level=1, resolution=64).volume == pytest.approx(4.189 * 27, rel=0.01)


def test_blends():
    a = modeling.sphere_field()
    b = a.transformed(translation((1, 0, 0)))
    lens = 5 * np.pi / 12
    for name, exact, growth in [
        ("union", 8.378 - lens, 1),
        ("difference", 4.189 - lens, -1),
        ("intersection", lens, -1),
    ]:
        sharp, smooth = (modeling.isosurface(getattr(a, name)(b, blend=k), resolution=48) for k in (0, 0.4))
        assert_sound(smooth)
        assert sharp.volume == pytest.approx(exact, rel=0.01)
        assert growth * (smooth.volume - sharp.volume) > 0.05
    assert modeling.isosurface(a.intersection(a.transformed(translation((9, 0, 0))))).is_empty


def test_blobs_are_spheres_that_merge():
    apart = modeling.isosurface(modeling.blobs([(0, 0, 0), (4, 0, 0)], [1, 0.5]), resolution=96)
    assert euler(apart) == 4 and apart.volume == pytest.approx(4.189 * 1.125, rel=0.01)
    assert euler(modeling.isosurface(modeling.blobs([(0, 0, 0), (2.2, 0, 0)], 1), resolution=48)) == 2
    assert modeling.isosurface(modeling.blobs(np.empty((0, 3)), 1)).is_empty


def test_blobs_miss_no_particle():
    rng = np.random.default_rng(0)
    centres, radii, points = (
        rng.random((300, 3)),
        rng.uniform(0.02, 0.08, 300),
        rng.uniform(-0.3, 1.3, (2000, 3)),
    )
    distances = np.linalg.norm(points[:, None] - centres, axis=2)
    totals = (np.maximum(1 - (distances / (2 * radii)) ** 2, 0) ** 3).sum(axis=1)
    assert np.array_equal(modeling.blobs(centres, radii)(points) < 0, totals > 0.75**3)


def test_voxels_without_a_value_are_outside():
    values = np.ones((5, 5, 5), np.float16)
    values[2, 2, 2], values[0, 0, 0] = np.nan, np.inf
    mesh = modeling.isosurface(vd.Volume(values), inside="above")
    assert_sound(mesh)
    assert mesh.volume == pytest.approx(64 - 1 / 6)


def test_a_scene_gives_its_volume_in_world_space():
    scene = vd.Scene()
    scene.add(sampled_ball(-1.5), transform=translation((10, 0, 0)) @ scaling((-2, 1, 1)))
    mesh = modeling.isosurface(scene)
    assert_sound(mesh)
    assert mesh.bounds[:, 0] == pytest.approx((7.4, 11.4), abs=0.02)
    half = modeling.isosurface(scene, bounds=((9.4, -9, -9), (20, 9, 9)))
    assert half.volume == pytest.approx(4.189, rel=0.02)


@pytest.mark.parametrize("mark", [np.uint8(1), np.uint8(255), np.int16(1), np.float32(0.1)])
def test_a_mask_has_one_surface_however_it_is_stored(mark):
    mask = sampled_ball(-1.5).values < 0
    stored, plain = (modeling.isosurface(vd.Volume(each)) for each in (mask * mark, mask))
    assert np.allclose(stored.vertices, plain.vertices)


def test_a_full_mask_is_a_box():
    mesh = modeling.isosurface(vd.Volume(np.ones((3, 4, 5), bool)))
    assert_sound(mesh)
    assert mesh.volume == pytest.approx(2 * 3 * 4)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_inside_is_found_past_a_border_that_says_nothing(sign):
    whole = sampled_ball(-1.5)
    for values, tolerance in (
        (np.where(whole.values > 0.3, np.nan, whole.values), 0.02),
        (whole.values.clip(max=0), 0.15),
    ):
        mesh = modeling.isosurface(vd.Volume(sign * values, spacing=whole.spacing))
        assert mesh.volume == pytest.approx(4.189, rel=tolerance)


def test_fields_may_be_combined_in_a_long_loop():
    field, hole = modeling.sphere_field(), modeling.sphere_field(0.5)
    for _ in range(600):
        field = field.union(hole).difference(hole)
    assert field([(0, 0, 0), (0.75, 0, 0), (2, 0, 0)]) == pytest.approx((0.5, -0.25, 1))


def test_an_empty_field_adds_nothing_to_a_union():
    far = modeling.sphere_field().transformed(translation((1e4, 0, 0)))
    mesh = modeling.isosurface(modeling.blobs([], 1).union(far), resolution=32)
    assert mesh.volume == pytest.approx(4.189, rel=0.02)


@pytest.mark.parametrize("shape", [(2, 2, 2), (2, 9, 56), (3, 2, 57), (17, 20, 123)])
def test_noise_gives_a_manifold_with_a_vertex_on_each_crossed_edge(shape):
    is_inside = np.random.default_rng(3).random(shape) < 0.5
    mesh = modeling.isosurface(vd.Volume(is_inside))
    check = mesh.check()
    assert check.closed and check.manifold and check.oriented and not check.inward
    assert not len(check.degenerate_faces)
    middles = [np.argwhere(np.diff(is_inside, axis=axis)) + np.eye(3)[axis] / 2 for axis in range(3)]
    samples = np.argwhere(is_inside)
    on_sides = samples[((samples == 0) | (samples + 1 == shape)).any(axis=1)]
    assert sorted(mesh.vertices.tolist()) == sorted(np.concatenate([*middles, on_sides]).tolist())


def test_every_case_is_a_solid_when_it_fills_the_grid():
    for case in np.unpackbits(np.arange(1, 256, dtype=np.uint8)).reshape(-1, 2, 2, 2):
        check = modeling.isosurface(vd.Volume(case.astype(bool))).check()
        assert check.closed and check.manifold and check.oriented and not check.inward
        assert check.genus == 0 and not len(check.degenerate_faces)


def test_a_surface_that_grazes_samples_has_no_tilted_faces():
    # (2, 3, 6), (0, 0, 7) and their like lie exactly on this sphere.
    distances = np.linalg.norm(np.indices((19, 19, 19)) - 9, axis=0) - 7
    mesh = modeling.isosurface(vd.Volume(distances, origin=(-9, -9, -9)))
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    normals, outward = np.cross(b - a, c - a), a + b + c
    cosines = (normals * outward).sum(axis=1) / np.linalg.norm([normals, outward], axis=2).prod(axis=0)
    assert cosines.min() > np.cos(np.radians(15))
