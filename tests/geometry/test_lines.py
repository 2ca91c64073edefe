import functools
import pickle

import numpy as np
import pytest

import veduta as vd

POINTS, SEGMENTS = [(0, 0, 0), (3, 0, 0), (3, 4, 0), (9, 9, 9)], [(0, 1), (1, 2), (2, 0)]


def test_measures_leave_out_unused_points():
    lines = vd.Lines(POINTS, SEGMENTS)
    assert lines.length == 12 and lines.bounds.tolist() == [[0, 0, 0], [3, 4, 0]]
    assert vd.Lines(POINTS, []).bounds.tolist() == [[0, 0, 0], [9, 9, 9]]
    assert vd.Lines([], []).length == 0


def test_transformed_keeps_segments_and_colors():
    lines = vd.Lines(POINTS, SEGMENTS, colors=np.eye(4, dtype=np.uint8))
    moved = lines.transformed(vd.translation((1, 0, 0)) @ vd.scaling(-2))
    assert moved.length == 24 and moved.bounds.tolist() == [[-5, -8, 0], [1, 0, 0]]
    assert (moved.colors == lines.colors).all() and moved.colors.dtype == np.uint8


def test_lines_never_change():
    points = np.array(POINTS, np.float32)
    lines = vd.Lines(points, SEGMENTS, colors=vd.linear(np.ones((4, 3))))
    points[:] = 0
    for each in lines, pickle.loads(pickle.dumps(lines)):
        assert each.length == 12 and each.points.dtype == np.float32
        assert not any(array.flags.writeable for array in (each.points, each.segments, each.colors.values))
    with pytest.raises(AttributeError, match="immutable"):
        lines.points = points


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": [(0, 0)]}, r"points must have shape \(P, 3\)"),
        ({"points": np.full((4, 3), np.nan)}, "points must be finite"),
        ({"segments": [(0, 1, 2)]}, r"segments must have shape \(S, 2\)"),
        ({"segments": [(0, 4)]}, r"segments\[0, 1\] is 4, but there are only 4 points"),
        ({"segments": [(0, -1)]}, "out of range"),
        ({"colors": np.ones((3, 3))}, r"colors must have shape \(4, 3\)"),
        ({"colors": np.full((4, 3), 255.0)}, "floats in 0-1"),
    ],
)
def test_bad_lines(changes, message):
    with pytest.raises(ValueError, match=message):
        vd.Lines(**{"points": POINTS, "segments": SEGMENTS} | changes)


@pytest.mark.parametrize("make", [vd.PointCloud, functools.partial(vd.Lines, segments=[(0, 1)])])
def test_points_carry_named_arrays(make):
    heat = np.array([3, 4], np.uint16)
    geometry = make(np.eye(3)[:2], vertex_data={"heat": heat})
    heat[0] = 0
    kept = pickle.loads(pickle.dumps(geometry.transformed(vd.scaling(2)))).vertex_data["heat"]
    assert (kept.tolist(), kept.dtype, kept.flags.writeable) == ([3, 4], np.uint16, False)
    with pytest.raises(ValueError, match="must have 3 rows, one for each point"):
        make(np.eye(3), vertex_data={"heat": heat})


@pytest.mark.parametrize("wrap", [np.asarray, vd.linear])
def test_edges_of_a_mesh_with_values_for_each_corner(wrap):
    box = vd.modeling.box()
    colors = box.vertices + 0.5
    mesh = vd.Mesh(box.vertices, box.faces, normals=box.normals, uv=box.uv, colors=wrap(colors))
    plain = vd.Lines.of_triangles(vd.Mesh(box.vertices, box.faces), cull=True)
    lines = vd.Lines.of_triangles(mesh, cull=True)
    assert len(lines.segments) == 18
    for name in "segments", "wings":
        assert np.array_equal(lines.points[getattr(lines, name)], plain.points[getattr(plain, name)])
    assert type(lines.colors) is type(mesh.colors)
    assert np.allclose(getattr(lines.colors, "values", lines.colors), lines.points + 0.5)
    assert np.allclose((lines.normals * lines.points).sum(axis=1), 0.5)  # each is that of a face it lies in
