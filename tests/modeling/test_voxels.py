"""Volumes, voxelizing, cross-sections and block meshes."""

import pickle
import runpy
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import veduta as vd
from shapes import CUBE, icosphere
from veduta import modeling
from veduta.geometry.merging import merge
from veduta.images import read_image


def box(low, high, inward=False):
    corners = np.where(CUBE.vertices > CUBE.bounds.mean(axis=0), high, low).astype(float)
    return vd.Mesh(corners, CUBE.faces[:, ::-1] if inward else CUBE.faces)


def centres(volume):
    return volume.origin + volume.spacing * np.moveaxis(np.indices(volume.shape), 0, -1)


def lump(seed):
    random, ball = np.random.default_rng(seed), icosphere(2)
    bumpy = ball.with_vertices(ball.vertices * random.uniform(0.7, 1.3, (len(ball.vertices), 1)))
    return bumpy.transformed(vd.rotation(random.normal(size=3), 1) @ vd.scaling(random.uniform(0.5, 2, 3)))


def test_a_volume_is_an_immutable_copy():
    values = np.arange(24, dtype=">i2").reshape(2, 3, 4)
    volume = vd.Volume(values, spacing=(1, 2, 3), origin=(5, 0, 0)).with_data(rgb=np.zeros((2, 3, 4, 3)))
    values[:] = 0
    for each in volume, pickle.loads(pickle.dumps(volume)):
        assert each.values.dtype == np.int16 and each.value_range == (0, 23)
        assert each.bounds.tolist() == [[4.5, -1, -1.5], [6.5, 5, 10.5]]
        assert not each.values.flags.writeable and not each.voxel_data["rgb"].flags.writeable


@pytest.mark.parametrize(
    "wrong",
    [
        {"values": [[1]]},
        {"spacing": 0},
        {"spacing": (1, 1)},
        {"origin": (0, 0, np.nan)},
        {"voxel_data": {"a": [1]}},
    ],
)
def test_a_wrong_argument_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        vd.Volume(**{"values": np.ones((2, 2, 2))} | wrong)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (0.1, 5e6)])
def test_c40_a_cavity_stays_empty_and_no_layer_is_added(scale, shift):
    hollow = merge([box(0, 4), box(1, 3, inward=True)])
    hollow = hollow.with_vertices(hollow.vertices * scale + shift)
    volume = modeling.voxelize(hollow, 8)
    assert volume.shape == (8, 8, 8) and volume.values.sum() == 448
    np.testing.assert_allclose((volume.bounds - shift) / scale, [[0] * 3, [4] * 3], atol=1e-6)
    assert modeling.block_mesh(volume).volume == pytest.approx(56 * scale**3, rel=1e-6, abs=0)


def test_a_face_between_cells_takes_the_one_behind_it():
    surface = modeling.voxelize(merge([box(0, 8), box(3, 5, inward=True)]), 8, solid=False).values
    assert surface.sum() == 8**3 - 6**3 + 6 * 4 and not surface[3:5, 3:5, 3:5].any()


def test_overlapping_parts_are_united_and_centres_on_faces_are_counted_once():
    assert modeling.voxelize(merge([box(0, 2), box((1, 1, 0), (3, 3, 2))]), 6).values.sum() == 14 * 8
    assert modeling.voxelize(merge([box(0, 1), box(2.5, 5.5), box(7, 8)]), 8).values.sum() == 29


@pytest.mark.parametrize("seed", range(4))
def test_the_solid_is_the_cells_whose_centres_are_inside(seed):
    mesh = lump(seed)
    volume = modeling.voxelize(mesh, 37)
    assert max(volume.shape) == 37
    np.testing.assert_array_equal(volume.values, vd.contains(mesh, centres(volume)))
    flipped = np.where(
        np.random.default_rng(seed).random((len(mesh.faces), 1)) < 0.3, mesh.faces[:, ::-1], mesh.faces
    )
    for faces in mesh.faces[:, ::-1], flipped:
        np.testing.assert_array_equal(
            modeling.voxelize(vd.Mesh(mesh.vertices, faces), 37).values, volume.values
        )


@pytest.mark.parametrize("seed", range(4))
def test_holes_are_spanned(seed):
    whole = lump(seed)
    mesh = vd.Mesh(whole.vertices, whole.faces[5 + 20 * seed :])
    volume = modeling.voxelize(mesh, 61)
    assert (volume.values != vd.contains(mesh, centres(volume))).sum() <= 1e-3 * volume.values.sum()
    assert volume.values.sum() * volume.spacing.prod() == pytest.approx(whole.volume, rel=0.05 + 0.06 * seed)


@pytest.mark.parametrize("seed", range(4))
def test_the_surface_is_complete_thin_and_tight(seed):
    mesh = lump(seed)
    volume = modeling.voxelize(mesh, 29, solid=False)
    weights = np.random.default_rng(seed).dirichlet((1, 1, 1), 200)
    points = (weights @ mesh.vertices[mesh.faces]).reshape(-1, 3)
    assert volume.values[tuple(((points - volume.bounds[0]) // volume.spacing).astype(int).T)].all()
    distances = vd.closest_point(mesh, centres(volume)).distance / volume.spacing[0]
    assert distances[volume.values].max() <= 3**0.5 / 2 + 1e-4 and volume.values[distances < 0.499].all()
    filled = ndimage.binary_fill_holes(volume.values)
    assert filled[modeling.voxelize(mesh, 29).values].all()


def test_flat_empty_and_oversized_requests():
    sheet = vd.Mesh([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2, 3)])
    assert modeling.voxelize(sheet, 4, solid=False).values.tolist() == np.ones((4, 4, 1)).tolist()
    assert not modeling.voxelize(sheet, 4).values.any()
    empty = modeling.voxelize(vd.Scene(), 4)
    assert empty.is_empty and modeling.block_mesh(empty, colormap="gray").is_empty
    with pytest.raises(ValueError, match="no size"):
        modeling.voxelize(vd.Mesh(np.ones((3, 3)), [(0, 1, 2)]), 4)
    with pytest.raises(ValueError, match=r"10,000 × 10,000 × 10,000 voxels would need about [\d,.]+ GB"):
        modeling.voxelize(CUBE, 10_000)


@pytest.mark.parametrize("seed", range(3))
def test_blocks_are_closed_and_have_only_outer_faces(seed):
    random = np.random.default_rng(seed)
    values, rgb = random.random((5, 6, 7)), random.integers(0, 256, (5, 6, 7, 3), np.uint8)
    volume = vd.Volume(values, spacing=2, origin=(1, 2, 3), voxel_data={"rgb": rgb})
    mesh, filled = modeling.block_mesh(volume, level=0.5, attribute="rgb"), values >= 0.5
    assert mesh.volume == pytest.approx(8 * filled.sum())
    assert len(mesh.faces) == 2 * sum(np.diff(np.pad(filled, 1), axis=axis).sum() for axis in range(3))
    edges = mesh.faces[:, (0, 1, 1, 2, 2, 0)].reshape(-1, 2).tolist()
    assert Counter((a, b) for a, b in edges) == Counter((b, a) for a, b in edges)
    a, b, c = mesh.vertices[mesh.faces.T]
    behind = tuple(np.rint(((a + b + c) / 3 - np.cross(b - a, c - a) / 4 - volume.origin) / 2).astype(int).T)
    np.testing.assert_array_equal(mesh.face_data["value"], values[behind])
    np.testing.assert_array_equal(mesh.colors[:, 0], rgb[behind])


def test_a_section_along_the_grid_is_the_voxels_themselves():
    values = np.random.default_rng(0).random((4, 5, 6))
    values[1, 1, 2] = np.nan
    volume = vd.Volume(values, spacing=0.1, origin=(100, 0, 0), voxel_data={"twice": 2 * values})
    expected = values[:, ::-1, 2].T
    np.testing.assert_array_equal(modeling.slice_values(volume, through=(0, 0, 0.2)), expected)
    np.testing.assert_array_equal(
        modeling.slice_values(volume, through=(0, 0, 0.2), attribute="twice"), 2 * expected
    )
    image = modeling.slice_image(volume, through=(0, 0, 0.2), vmin=0, vmax=1)
    np.testing.assert_array_equal(image[..., 3] == 0, np.isnan(expected))
    np.testing.assert_allclose(image[..., 0], 255 * np.nan_to_num(expected), atol=1)
    with pytest.raises(ValueError, match="misses the volume"):
        modeling.slice_values(volume, through=(0, 0, 9))
    with pytest.raises(ValueError, match="would need"):
        modeling.slice_values(volume, pixel=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_textured_plane_shows_each_value_in_its_place(seed):
    random, scene = np.random.default_rng(seed), vd.Scene()
    grid = vd.Volume(np.zeros((40, 30, 20)), spacing=(1, 1.5, 2))
    volume, pose = (
        vd.Volume(centres(grid) @ (1, 2, -1), spacing=grid.spacing),
        vd.rotation(random.normal(size=3), 1),
    )
    scene.add(volume, transform=pose)
    normal = random.normal(size=3)
    plane = modeling.slice_plane(scene, normal, vmin=-50, vmax=150)
    middle = vd.transform_points(pose, volume.bounds.mean(axis=0))
    camera = vd.Camera.orthographic(vd.look_at(middle + 99 * normal, middle), 20, (16, 16))
    frame = vd.render(plane, camera)
    position = camera.unproject(np.indices((16, 16)).T, frame.depth)
    np.testing.assert_allclose((position - middle) @ normal, 0, atol=1e-3)
    expected = (position @ pose[:3, :3] @ (1, 2, -1) + 50) / 200 * 255
    np.testing.assert_allclose(frame.color[..., 0], expected, atol=2)


def test_the_diagonal_section_of_a_cube_is_a_hexagon():
    volume = vd.Volume(
        np.ones((8, 8, 8), bool), voxel_data={"rgb": np.full((8, 8, 8, 3), (9, 99, 199), np.uint8)}
    )
    assert modeling.slice_plane(volume, (1, 1, 1)).to_mesh().area == pytest.approx(64 * 3 * 3**0.5 / 4)
    image = modeling.slice_image(volume, (1, 1, 1), pixel=0.1, attribute="rgb")
    assert (image[..., 3] > 0).mean() == pytest.approx(0.75, abs=0.01)
    assert (image[image[..., 3] > 0] == (9, 99, 199, 255)).all()


def test_the_example_shows_the_head(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(corpus / "volume/head_ct.npy"), str(tmp_path / "head.png")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/head_ct.py"))
    assert 0.15 < (read_image(tmp_path / "head.png").pixels[..., :3] < 250).any(axis=2).mean() < 0.8


def test_a_sections_pixels_ignore_the_spacing_across_it():
    volume = vd.Volume(np.ones((4, 4, 4)), spacing=(1, 1, 0.01))
    assert modeling.slice_values(volume).shape == (4, 4)
    assert modeling.slice_values(volume, (1, 0, 0)).shape == (400, 4)


def test_infinite_values_stay_infinite_in_a_section():
    values = np.array([[[np.inf, np.inf], [-np.inf, 1]], [[1, np.inf], [np.inf, -np.inf]]])
    np.testing.assert_array_equal(
        modeling.slice_values(vd.Volume(values)), [(-np.inf, np.nan), (np.inf, np.inf)]
    )


@pytest.mark.parametrize("is_full", [False, True])
def test_a_full_section_is_white_and_an_empty_one_black(is_full):
    picture = modeling.slice_image(vd.Volume(np.full((2, 2, 2), is_full)))
    assert (picture[..., :3] == 255 * is_full).all()


def test_missing_colours_are_transparent_in_a_section():
    colors = np.ones((2, 1, 1, 3))
    colors[0] = np.nan
    volume = vd.Volume(np.ones((2, 1, 1)), voxel_data={"paint": colors})
    assert modeling.slice_image(volume, attribute="paint").tolist() == [[[0] * 4, [255] * 4]]


def test_an_attribute_may_have_one_channel():
    values = np.arange(8).reshape(2, 2, 2)
    volume = vd.Volume(values, voxel_data={"same": values[..., None]})
    np.testing.assert_array_equal(
        modeling.slice_image(volume, attribute="same"), modeling.slice_image(volume)
    )


def test_a_flattened_volume_has_no_section():
    scene = vd.Scene()
    scene.add(vd.Volume(np.ones((2, 2, 2))), transform=np.diag([0, 1, 1, 1]))
    with pytest.raises(ValueError, match="flattens"):
        modeling.slice_values(scene)
