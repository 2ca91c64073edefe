"""All that lines and points carry is saved, or reported as lost."""

import pickle

import numpy as np
import pytest

import veduta as vd
from veduta.modeling.scans import clouds

POINTS, NORMALS, UV = np.eye(3), np.eye(3)[::-1], [(0, 0.25), (0.5, 1), (0.75, 0)]
LINES = vd.Lines(POINTS, [(0, 1), (1, 2)], normals=NORMALS, uv=UV)
SQUARES = vd.PointCloud(POINTS, shape="square")


def through_glb(geometry, folder):
    vd.save(geometry, folder / "marks.glb")
    (loaded,) = (node.geometry for node in vd.load(folder / "marks.glb").nodes if node.geometry)
    return loaded


@pytest.mark.parametrize(
    "copied",
    [
        through_glb,
        lambda geometry, _: pickle.loads(pickle.dumps(geometry)),
        lambda geometry, _: geometry.transformed(vd.translation((1, 2, 3))),
    ],
)
def test_copies_keep_normals_uv_and_shape(copied, tmp_path):
    lines = copied(LINES, tmp_path)
    np.testing.assert_array_equal(lines.normals, NORMALS)
    np.testing.assert_array_equal(lines.uv, UV)
    assert copied(SQUARES, tmp_path).shape == "square"


def test_clouds_made_from_squares_are_squares():
    scene = vd.Scene()
    scene.add(SQUARES)
    scene.add(SQUARES)
    made = clouds.with_normals(SQUARES, NORMALS), clouds.subset(SQUARES, np.arange(2)), clouds.as_cloud(scene)
    assert [cloud.shape for cloud in made] == ["square"] * 3


@pytest.mark.parametrize("suffix", ["obj", "ply"])
@pytest.mark.parametrize(
    ("geometry", "lost"), [(LINES, "normals of lines.*UVs of lines"), (SQUARES, "shape of points")]
)
def test_other_formats_say_what_they_lose(geometry, lost, suffix, tmp_path):
    with pytest.warns(vd.FileWarning, match=lost):
        vd.save(geometry, tmp_path / f"marks.{suffix}")
