import math
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import ConvexHull, KDTree

import veduta as vd
from veduta.modeling.scans import estimate_normals, orient_normals, reconstruct, sample, thin
from veduta.modeling.scans.neighbourhoods import neighbourhoods
from veduta.modeling.scans.tree import point_tree

ROOT = Path(__file__).parents[2]
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
PLACES = [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e8)]


def even_sphere(count):
    z, angle = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * math.pi * (3 - math.sqrt(5))
    return np.c_[np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]


def random_sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def random_torus(count):
    u, v = np.random.default_rng(0).uniform(0, 2 * math.pi, (2, count))
    ring = np.c_[np.cos(u), np.sin(u), 0 * u]
    normals = ring * np.cos(v)[:, None] + np.c_[0 * u, 0 * u, np.sin(v)]
    return ring + 0.3 * normals, normals


def box(*sizes):
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * sizes
    return vd.Mesh(corners, ConvexHull(corners).simplices)


def assert_solid(mesh, volume, *, genus=0, components=1):
    report = mesh.check()
    assert (report.holes, report.components, report.genus) == (0, components, genus)
    assert mesh.volume == pytest.approx(volume, rel=0.03)


@pytest.mark.parametrize(("scale", "offset"), PLACES)
def test_samples_are_uniform_by_area(scale, offset):
    corners = np.array([[0, 0, 0], [0.1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    mesh = vd.Mesh(corners * scale + offset, [[0, 0, 1], [0, 1, 4], [1, 2, 3], [1, 3, 4], [0, 1, 2]])
    cloud = sample(mesh, 40_000)
    x, y, z = (cloud.points - offset).T / scale
    assert not z.any() and (cloud.normals == (0, 0, 1)).all()
    assert np.abs(np.histogram2d(x, y, 5, [[0, 1]] * 2)[0] - 1600).max() < 160
    assert np.array_equal(cloud.points, sample(mesh, 40_000).points)
    assert not np.array_equal(cloud.points, sample(mesh, 40_000, seed=1).points)


def test_samples_carry_attributes():
    mesh = vd.Mesh(
        SQUARE,
        [[0, 1, 2], [0, 2, 3]],
        colors=vd.linear(SQUARE),
        normals=[[0, 3, 4]] * 4,
        vertex_data={"x": SQUARE[:, 0], "corner": np.arange(4)},
        face_data={"side": ["low", "high"]},
    )
    cloud = sample(mesh, 500)
    assert np.allclose(cloud.colors.values[:, :3], cloud.points, atol=1e-6)
    assert np.allclose(cloud.normals, (0, 0.6, 0.8))
    assert np.allclose(cloud.vertex_data["x"], cloud.points[:, 0], atol=1e-6)
    assert np.linalg.norm(SQUARE[cloud.vertex_data["corner"]] - cloud.points, axis=1).max() < 0.75
    assert np.array_equal(cloud.vertex_data["side"] == "low", cloud.points[:, 0] > cloud.points[:, 1])


def test_samples_of_a_scene_take_its_materials_colours():
    mesh, scene = vd.Mesh(SQUARE, [[0, 1, 2, 3]], uv=SQUARE[:, :2]), vd.Scene()
    textured = vd.Material(base_color_texture=np.array([[[255, 0, 0], [0, 255, 0]]], np.uint8))
    scene.add(mesh, material=vd.Material("#0000ff"))
    scene.add(mesh, material=textured, transform=np.diag([-1, 1, 1, 1]))
    cloud = sample(scene, 80_000)
    channel = np.array([1, 0, 2])[np.digitize(cloud.points[:, 0], [-0.5, 0])]
    assert np.allclose(cloud.colors.values[:, :3], np.eye(3)[channel])
    assert len(sample(scene, 1).points) == 1


@pytest.mark.parametrize("count", [1, 3, 16, 17, 33, 100, 3000])
def test_neighbours_are_the_nearest(count):
    rng = np.random.default_rng(count)
    for points in rng.normal(size=(count, 3)) ** 3, rng.integers(0, 9, (count, 3)) + 1e9:
        tree = point_tree(points)
        assert np.array_equal(tree.points[tree.rows] * tree.unit, points)
        members = neighbourhoods(tree).members
        expected, _ = KDTree(tree.points).query(tree.points, range(1, len(members) + 1))
        assert np.allclose(np.linalg.norm(tree.points[members] - tree.points, axis=2), expected.T, 1e-3, 0)


@pytest.mark.parametrize(("scale", "offset"), PLACES)
def test_normals_are_those_of_least_squares(scale, offset):
    points = random_sphere(2000) + np.random.default_rng(1).normal(0, 0.005, (2000, 3))
    near = points[KDTree(points).query(points, 20)[1]]
    expected = np.linalg.svd(near - near.mean(axis=1, keepdims=True))[2][:, 2]
    normals = estimate_normals(np.tile(points, (3, 1)) * scale + offset, 20).normals
    assert np.allclose(abs((normals * np.tile(expected, (3, 1))).sum(axis=1)), 1, atol=1e-3)


def test_normals_of_a_line_cross_it():
    normals = estimate_normals(np.arange(50)[:, None] * [1.0, 2, 2]).normals
    assert np.allclose(np.linalg.norm(normals, axis=1), 1) and abs(normals @ [1, 2, 2]).max() < 0.01


def test_each_closed_shape_is_oriented_outward():
    torus, outward = random_torus(6000)
    ball, slab = random_sphere(1000), sample(box(1, 1, 0.1), 8000).points
    normals = orient_normals(np.r_[torus, ball + 5, slab - 5]).normals
    assert ((normals[:7000] * np.r_[outward, ball]).sum(axis=1) > 0.8).all()
    is_flat = (abs(slab[:, :2]) < 0.45).all(axis=1)
    assert (normals[7000:, 2] * slab[:, 2] > 0)[is_flat].all()


def test_orienting_changes_only_signs():
    points = random_sphere(500)
    cloud = vd.PointCloud(points, normals=2 * points * np.sign(points[:, :1]))
    assert np.allclose(orient_normals(cloud).normals, 2 * points)
    assert np.allclose(orient_normals(cloud, viewpoint=(0, 0, 0)).normals, -2 * points)


@pytest.mark.parametrize(("scale", "offset"), PLACES)
def test_thinning_spaces_and_covers(scale, offset):
    points = np.tile(random_sphere(4000), (2, 1))
    colors = abs(points)
    cloud = vd.PointCloud(points * scale + offset, colors=colors, vertex_data={"row": np.arange(8000)})
    thinned = thin(cloud, spacing=0.2 * scale)
    rows = thinned.vertex_data["row"]
    assert np.array_equal(thinned.points, cloud.points[rows]) and np.array_equal(thinned.colors, colors[rows])
    tree = KDTree(points[rows])
    assert not tree.query_pairs(0.19999) and tree.query(points)[0].max() < 0.20001


@pytest.mark.parametrize("count", [0, 1, 7, 300, 3999, 5000])
def test_thinning_to_a_count(count):
    points = thin(np.tile(random_sphere(4000), (2, 1)), count=count).points
    assert len(points) == min(count, 4000)
    assert not (0 < count <= 300 and KDTree(points).query_pairs(2 / math.sqrt(count)))


@pytest.mark.parametrize(("scale", "offset"), PLACES)
def test_c38_bare_points_give_one_closed_sphere(scale, offset):
    mesh = reconstruct(even_sphere(5000) * scale + offset)
    assert_solid(mesh, 4.189 * scale**3)
    assert mesh.check().euler_number == 2
    assert np.abs(np.linalg.norm(mesh.vertices - offset, axis=1) / scale - 1).max() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_uneven_density_noise_duplicates_and_outliers(seed):
    rng, dense = np.random.default_rng(seed), random_sphere(30_000, seed + 10)
    points = np.r_[random_sphere(1500, seed), dense[dense[:, 2] > 0.5]]
    points += rng.normal(0, 0.002, points.shape)
    mesh = reconstruct(np.r_[points, points[:999], rng.uniform(-2, 2, (100, 3)), [[1e6, 0, 0]]])
    assert_solid(mesh, 4.189)
    assert np.abs(np.linalg.norm(mesh.vertices, axis=1) - 1).max() < 0.08


def test_handles_edges_and_separate_objects():
    assert_solid(reconstruct(random_torus(8000)[0]), 2 * math.pi**2 * 0.09, genus=1)
    assert_solid(reconstruct(sample(box(1, 1, 1), 8000).points), 1)
    assert_solid(reconstruct(np.r_[even_sphere(3000), even_sphere(800) / 2 + 2]), 4.189 * 9 / 8, components=2)


def test_small_gaps_are_bridged_and_open_scans_stay_open():
    points = even_sphere(8000)
    assert_solid(reconstruct(points[points[:, 2] < 0.98]), 4.189)
    sheet = sample(vd.Mesh(SQUARE, [[0, 1, 2, 3]]), 5000).points
    for scan, area in (points[points[:, 2] > 0], 2 * math.pi), (sheet, 1):
        mesh = reconstruct(scan)
        assert (mesh.check().holes, mesh.check().components, mesh.check().genus) == (1, 1, 0)
        assert mesh.area == pytest.approx(area, rel=0.1)


def test_colours_data_and_given_normals_are_kept():
    points, scene = even_sphere(3000), vd.Scene()
    scene.add(vd.PointCloud(points, normals=-points, colors=abs(points), vertex_data={"z": points[:, 2]}))
    mesh = reconstruct(scene)
    assert mesh.volume == pytest.approx(-4.189, rel=0.03)
    assert np.abs(mesh.colors - abs(mesh.vertices)).max() < 0.06
    assert np.abs(mesh.vertex_data["z"] - mesh.vertices[:, 2]).max() < 0.06
    assert reconstruct(scene, viewpoint=(0, 0, 0), resolution=16).volume < 0


def test_normals_that_disagree_or_are_missing_are_mended():
    points = even_sphere(3000)
    for normals in (
        estimate_normals(points).normals,
        points * np.sign(points[:, 2:]),
        points * (points[:, 2:] > 0),
    ):
        assert_solid(reconstruct(vd.PointCloud(points, normals=normals)), 4.189)


def test_empty_and_impossible_requests():
    nothing = np.empty((0, 3))
    assert estimate_normals(nothing).is_empty and orient_normals(nothing).is_empty
    assert thin(nothing, count=3).is_empty and reconstruct(nothing).is_empty
    assert sample(box(1, 1, 1), 0).is_empty
    for message, call in [
        ("no area", lambda: sample(vd.Mesh(SQUARE, [[0, 0, 1]]), 5)),
        ("GB", lambda: sample(box(1, 1, 1), 10**13)),
        ("GB", lambda: reconstruct(even_sphere(100), resolution=10_000)),
        ("3 distinct", lambda: estimate_normals(np.ones((9, 3)))),
        ("16 distinct", lambda: reconstruct(SQUARE)),
        ("not lie on a surface", lambda: reconstruct(np.arange(99)[:, None] * [1.0, 2, 3])),
        ("either spacing or count", lambda: thin(SQUARE)),
        ("must hold points", lambda: reconstruct(box(1, 1, 1))),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def run_example(name, source, folder, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, str(source), str(folder / "made.png")])
    names = runpy.run_path(ROOT / "examples" / f"{name}.py")
    made, shown = (np.asarray(Image.open(p), int) for p in (sys.argv[2], ROOT / f"docs/images/{name}.png"))
    assert np.abs(made - shown).mean() < 3
    return names


def test_the_bunny_from_bare_points(corpus, tmp_path, monkeypatch, capsys):
    names = run_example("bunny_from_points", corpus / "bench/stanford-bunny.obj", tmp_path, monkeypatch)
    errors = [float(text) for text in re.findall(r"([\d.]+)%", capsys.readouterr().out)]
    assert len(errors) == 2 and max(errors) < 0.2
    assert names["rebuilt"].check().components == 1 and names["rebuilt"].check().closed


def test_the_room_follows_its_scan(corpus, tmp_path, monkeypatch):
    path = corpus / "points/room_scan.ply"
    room = run_example("room_scan", path, tmp_path, monkeypatch)["room"]
    points = thin(vd.load(path), spacing=0.05).points
    assert np.quantile(vd.closest_point(room, points).distance, 0.8) < 0.05
    assert np.quantile(KDTree(points).query(room.vertices)[0], 0.95) < 0.3


@pytest.mark.parametrize("part", [slice(2000), slice(-2000, None), slice(None, None, 20)])
def test_any_slice_of_a_sample_is_fair(part):
    points = sample(vd.Mesh(SQUARE, [[0, 1, 2], [0, 2, 3]]), 40_000).points[part]
    assert np.abs(np.histogram2d(*points.T[:2], 2, [[0, 1]] * 2)[0] - 500).max() < 80


def test_objects_far_apart_are_each_reconstructed():
    ball, wire = random_sphere(3000), np.linspace((0, 500, 500), (1, 500, 500), 40)
    points = np.concatenate([ball, ball + 1000, ball - 1e5, wire])
    mesh = reconstruct(vd.PointCloud(points, vertex_data={"ball": np.arange(9040) // 3000}))
    assert mesh.check().closed and mesh.check().components == 3 and mesh.smooth
    assert mesh.volume == pytest.approx(4 * np.pi, rel=0.03)
    assert set(mesh.vertex_data["ball"]) == {0, 1, 2}
    with pytest.raises(ValueError, match="no surface was found"):
        reconstruct(points[:9000], resolution=32)


@pytest.mark.parametrize(
    ("second", "size", "units"),
    [
        ({"size": 0.5, "units": "world"}, 1.0, "world"),
        ({"size": [1, 2], "units": "world"}, [1, 1, 2, 4], "world"),
        ({"size": 7}, 3.0, "pixels"),
    ],
)
def test_the_clouds_of_a_scene_keep_their_sizes_if_their_units_agree(second, size, units):
    scene = vd.Scene()
    scene.add(vd.PointCloud(np.eye(3)[:2], size=1, units="world"))
    scene.add(vd.PointCloud(np.eye(3)[:2], **second), transform=vd.scaling(2))
    joined = thin(scene, spacing=1e-3)
    assert (np.sort(joined.size, axis=None).squeeze().tolist(), joined.units) == (size, units)
