import math
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import veduta as vd
from veduta import modeling


def sheet(cells=20, height=lambda x, y: 0 * x, **attributes):
    """The unit square. Attributes are functions of its (V, 3) vertices."""
    x, y = np.mgrid[: cells + 1, : cells + 1].reshape(2, -1) / cells
    points = np.column_stack([x, y, height(x, y)])
    first = np.arange(len(points)).reshape(cells + 1, -1)[:-1, :-1].reshape(-1, 1)
    quads = first + np.array([0, cells + 1, cells + 2, 1])
    return vd.Mesh(points, quads, **{name: make(points) for name, make in attributes.items()})


def normals(mesh):
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    return np.cross(b - a, c - a)


def at_corners(mesh, values):
    return values if values.ndim == 3 else values[mesh.faces]


def topology(mesh):
    """The Euler number, whether there is a border, and how many edges are not manifold or oriented."""
    faces = np.unique(mesh.vertices + 0.0, axis=0, return_inverse=True)[1].ravel()[mesh.faces]
    halves = np.stack([faces, np.roll(faces, 1, axis=1)], axis=2).reshape(-1, 2)
    edges, uses = np.unique(np.sort(halves), axis=0, return_counts=True)
    euler = len(np.unique(faces)) - len(edges) + len(faces)
    return euler, (uses == 1).any(), len(halves) - len(np.unique(halves, axis=0))


def distance(a, b):
    weights = np.vstack([np.eye(3), (1 - np.eye(3)) / 2, np.full(3, 1 / 3)])
    return max(vd.closest_point(q, weights @ p.vertices[p.faces]).distance.max() for p, q in ((a, b), (b, a)))


@pytest.mark.parametrize("faces", [100, 2])
def test_a_flat_square_keeps_its_border_and_uvs(faces):  # C34
    coarse = modeling.simplify(sheet(uv=lambda p: p[:, :2]), faces)
    assert len(coarse.faces) <= faces and (normals(coarse)[:, 2] > 0).all()
    assert coarse.area == pytest.approx(1) and topology(coarse) == (1, True, 0)
    assert {(0, 0), (0, 1), (1, 0), (1, 1)} <= set(map(tuple, coarse.vertices[:, :2]))
    assert np.allclose(coarse.uv, coarse.vertices[:, :2])


@pytest.mark.filterwarnings("ignore:simplify stopped")
@pytest.mark.parametrize("seed", range(12))
def test_the_topology_is_kept_however_far_it_goes(seed):
    random = np.random.default_rng(seed)
    mesh = [modeling.torus(), modeling.sphere(), modeling.cylinder(), sheet(30)][seed % 4]
    kept = random.random(len(mesh.faces)) > (0.03 if seed > 5 else 0)
    points = mesh.vertices + 0.05 * np.sin(mesh.vertices @ random.normal(0, 6, (3, 3)))
    mesh = vd.Mesh(
        points,
        mesh.faces[kept],
        uv=at_corners(mesh, mesh.uv)[kept] if seed % 3 and mesh.uv is not None else None,
    )
    for faces in len(mesh.faces) // 4, 1:
        coarse = modeling.simplify(mesh, faces)
        assert len(coarse.faces) < len(mesh.faces) / 2 and topology(coarse) == topology(mesh)
        before, after = mesh.check(), coarse.check()
        assert (after.closed, after.manifold) == (before.closed, before.manifold)


@pytest.mark.parametrize("faces", [2000, 300, 60])
def test_no_face_is_flipped(faces):
    ball = modeling.simplify(modeling.icosphere(levels=4), faces)
    assert len(ball.faces) == faces and ((normals(ball) * ball.vertices[ball.faces[:, 0]]).sum(1) > 0).all()
    hills = modeling.simplify(sheet(60, lambda x, y: 0.1 * np.sin(9 * x) * np.cos(7 * y)), faces)
    assert len(hills.faces) <= faces and (normals(hills)[:, 2] > 0).all()


def test_no_face_spans_a_seam():
    mesh = modeling.torus()
    coarse = modeling.simplify(mesh, 300)
    uv = at_corners(coarse, coarse.uv)
    assert np.abs(np.linalg.det(uv[:, 1:] - uv[:, :1])).sum() / 2 == pytest.approx(1, abs=1e-5)
    rows = [
        set(map(tuple, np.dstack([m.vertices[m.faces], at_corners(m, m.uv)]).reshape(-1, 5)))
        for m in (coarse, mesh)
    ]
    assert rows[0] < rows[1]


def test_a_pattern_on_a_flat_sheet_is_kept():
    def spot(p):
        return np.repeat(np.hypot(p[:, :1] - 0.5, p[:, 1:2] - 0.5) < 0.25, 3, axis=1).astype(np.uint8) * 255

    mesh = sheet(60, colors=spot)
    coarse = modeling.simplify(mesh, 400)
    camera = vd.Camera.fit(mesh, (96, 96))
    a, b = (vd.render(each, camera).color.astype(int) for each in (mesh, coarse))
    assert coarse.colors.dtype == np.uint8 and np.abs(a - b).mean() < 0.5


def test_loose_triangles_with_values_for_each_face():
    ball = modeling.icosphere()
    count, corners = len(ball.faces), ball.vertices[ball.faces].reshape(-1, 3)
    colors = np.random.default_rng(0).random((count, 3))
    mesh = vd.Mesh(
        corners,
        np.arange(3 * count).reshape(-1, 3),
        normals=vd.PerFace(normals(ball)),
        colors=vd.PerFace(vd.linear(colors)),
        vertex_data={"x": corners[:, 0], "side": np.where(corners[:, 0] > 0, "right", "left")},
        face_data={"row": np.arange(count)},
    )
    coarse = modeling.simplify(mesh, 100)
    assert len(coarse.faces) == 100 and topology(coarse) == (2, False, 0) and coarse.smooth is False
    assert np.array_equal(coarse.colors.values[:, 0], colors[coarse.face_data["row"]])
    assert np.array_equal(coarse.vertex_data["x"], coarse.vertices[:, 0])


@pytest.mark.parametrize("error", [0.003, 0.03])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e8)])
def test_the_error_holds_both_ways(error, scale, offset):
    for mesh in modeling.torus(segments=128, sides=64), sheet(50, lambda x, y: 0.2 * np.sin(5 * x * y)):
        mesh = vd.Mesh(mesh.vertices.astype(float) * scale + offset, mesh.faces)
        coarse = modeling.simplify(mesh, error=error * scale)
        assert len(coarse.faces) < len(mesh.faces) / 3
        assert error / 3 < distance(mesh, coarse) / scale <= error


def test_no_error_thins_only_what_is_flat():
    assert len(modeling.simplify(sheet(), error=0).faces) == 2
    assert len(modeling.simplify(sheet(), 50, error=0).faces) in (49, 50)
    assert len(modeling.simplify(modeling.icosphere(levels=2), 10, error=0).faces) == 320


def test_too_few_faces_for_the_topology():
    with pytest.warns(UserWarning, match=r"stopped at \d+ faces, not 4"):
        assert topology(modeling.simplify(modeling.torus(), 4)) == (0, False, 0)


def test_edge_cases():
    empty = vd.Mesh(np.empty((0, 3)), np.empty((0, 3), int))
    point = vd.Mesh(np.zeros((3, 3)), [(0, 1, 2)] * 300)
    for mesh in empty, point:
        assert modeling.simplify(mesh, 1).is_empty and modeling.simplify(mesh, error=1).is_empty
        assert modeling.levels_of_detail(mesh).levels == ()
    with pytest.raises(TypeError, match="needs faces"):
        modeling.simplify(point)
    for arguments in {"faces": 0}, {"faces": 0.5}, {"error": -1}, {"error": math.nan}:
        with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
            modeling.simplify(point, **arguments)


def test_the_armadillo(corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", str(corpus / "bench/armadillo.obj"), str(tmp_path / "made.png")])
    coarse = runpy.run_path(Path(__file__).parents[2] / "examples/armadillo.py")["coarse"]
    there, back = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert max(there, back) < 0.5 and len(coarse.faces) == 4324 and topology(coarse) == (2, False, 0)


def test_the_rounding_of_uvs_does_not_keep_a_flat_sheet_from_thinning():
    assert len(modeling.simplify(modeling.plane(cells=30), error=0).faces) == 2
