"""Bézier curves and patches, and BPT files."""

import math
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.interpolate import BPoly

import veduta as vd
from veduta import modeling

T = np.linspace(0, 1, 101)
SEEDS, DEGREES = st.integers(0, 2**32), st.integers(1, 9)
# z = x y over the unit square.
SADDLE = np.array([[(0, 0, 0), (0, 1, 0)], [(1, 0, 0), (1, 1, 1)]], float)


def raised(control, axis):
    """The same patch with one more degree."""
    control = np.moveaxis(control, axis, 0)
    share = (np.arange(1, len(control)) / len(control))[:, None, None]
    inner = share * control[:-1] + (1 - share) * control[1:]
    return np.moveaxis(np.concatenate([control[:1], inner, control[-1:]]), 0, axis)


def blob(rng):
    """Six outward cubic patches that close: the sides of a randomly bent lattice."""
    lattice = np.stack(np.indices((4, 4, 4)), axis=-1) + rng.uniform(-0.3, 0.3, (4, 4, 4, 3))
    turned = [lattice, lattice.transpose(1, 2, 0, 3), lattice.transpose(2, 0, 1, 3)]
    return [side for each in turned for side in (each[-1], each[0, ::-1])]


@given(SEEDS, DEGREES, st.integers(1, 3), st.sampled_from([2, 3]))
def test_curves_match_scipy(seed, degree, spans, dimensions):
    control = np.random.default_rng(seed).normal(size=(spans * degree + 1, dimensions))
    pieces = np.stack([control[i * degree : (i + 1) * degree + 1] for i in range(spans)], axis=1)
    curve, reference = modeling.BezierCurve(control, degree), BPoly(pieces, np.linspace(0, 1, spans + 1))
    assert_allclose(curve.points(T), reference(T), atol=1e-12)
    velocity = reference.derivative()(T)
    assert_allclose(curve.tangents(T), velocity / np.linalg.norm(velocity, axis=1)[:, None], atol=1e-8)
    assert_array_equal(curve.points(1), control[-1])


@given(SEEDS, DEGREES, st.sampled_from([0.1, 0.003]))
def test_a_polyline_stays_within_its_tolerance(seed, degree, tolerance):
    curve = modeling.BezierCurve(np.random.default_rng(seed).normal(size=(2 * degree + 1, 3)), degree)
    line = curve.tessellated(tolerance)
    steps, offsets = np.diff(line, axis=0), curve.points(T)[:, None] - line[:-1]
    along = np.clip((offsets * steps).sum(axis=2) / (steps * steps).sum(axis=1), 0, 1)
    assert np.linalg.norm(offsets - along[..., None] * steps, axis=2).min(axis=1).max() <= tolerance
    assert_array_equal(line[[0, -1]], curve.control[[0, -1]])


def test_a_repeated_control_point_still_has_a_tangent():
    curve = modeling.BezierCurve([(0, 0), (0, 0), (0, 1), (1, 1), (1, 1)])
    assert_allclose(curve.tangents([0, 1]), [(0, 1), (1, 0)], atol=1e-6)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_saddle_has_its_closed_form(scale):
    patch, (u, v) = modeling.BezierPatch(raised(raised(SADDLE, 0), 0) * scale), np.meshgrid(T, T)
    assert_allclose(patch.points(u, v) / scale, np.dstack([u, v, u * v]), atol=1e-12)
    normals = np.dstack([-v, -u, np.ones_like(u)])
    assert_allclose(patch.normals(u, v), normals / np.linalg.norm(normals, axis=2)[..., None], atol=1e-12)


def test_a_pole_has_a_normal_and_no_flat_triangles():
    rim = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0)], float)
    dome = modeling.BezierPatch([[(0, 0, 1)] * 3, rim + np.array([0, 0, 1]), rim])
    assert_allclose(dome.normals(0, T), [(0, 0, 1)] * len(T), atol=1e-6)
    assert_allclose(dome.normals(0, 0), (0, 0, 1), atol=1e-6)
    mesh = modeling.tessellate(dome)
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).min() > 1e-7


@given(SEEDS, st.sampled_from([1.0, 0.02]))
def test_patches_of_any_degrees_and_directions_close_within_the_tolerance(seed, tolerance):
    rng = np.random.default_rng(seed)
    patches = [
        np.rot90(raised(each, 0) if rng.random() < 0.5 else each, rng.integers(4)) for each in blob(rng)
    ]
    mesh = modeling.tessellate(patches, tolerance)
    report = mesh.check()
    assert report.closed and report.manifold and report.oriented and mesh.volume > 0
    on_patches = [modeling.BezierPatch(each).points(*rng.random((2, 50))) for each in patches]
    assert vd.closest_point(mesh, on_patches).distance.max() <= tolerance


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="need 4, 7, ... control points, got 5"):
        modeling.BezierCurve(np.zeros((5, 3)), 3)
    with pytest.raises(ValueError, match="u must be from 0 to 1"):
        modeling.BezierPatch(SADDLE).points(1.5, 0)
    with pytest.raises(ValueError, match="triangles would need about"):
        modeling.tessellate(SADDLE, 1e-14)
    with pytest.raises(ValueError, match="segments would need about"):
        modeling.BezierCurve([(0, 0), (1, 1), (2, 0)]).tessellated(1e-28)


def as_bpt(patches):
    lines = [str(len(patches))]
    for patch in patches:
        lines += [f"{patch.shape[0] - 1} {patch.shape[1] - 1}"]
        lines += [" ".join(map(str, point)) for point in patch.reshape(-1, 3)]
    return "\n".join(lines) + "\n"


def test_a_file_faces_outwards_whichever_way_it_is_wound_or_saved():
    patches = [raised(each, 1) for each in blob(np.random.default_rng(0))]
    clean = vd.load(as_bpt(patches).encode(), format="bpt").to_mesh()
    assert clean.volume == pytest.approx(modeling.tessellate(patches, 1e-4).volume, rel=1e-3)
    text = as_bpt([each[::-1] for each in patches]).replace("\n", "\r\n\r\n").replace(" ", "\t")
    assert vd.load(text.encode("utf-8-sig"), format="bpt").to_mesh().volume == pytest.approx(
        clean.volume, rel=1e-4
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1\n1 1\n", "2000000000\n1 1\n", "cut off: it ends before the two degrees of patch 2"),
        ("1\n1 1\n", "0\n1 1\n", "line 2 .* more than the 0 patches"),
        ("1\n1 1\n", "1\n1 2\n", "cut off: it ends within patch 1"),
        ("1\n1 1\n", "1\n1.5 1\n", "line 2 .* two degrees"),
        ("1.0 1.0 1.0", "1.0 1.0", "line 6 .* three numbers"),
        ("1.0 1.0 1.0", "1.0 1.0 nan", "line 6 .* not finite"),
    ],
)
def test_a_damaged_file_is_refused(old, new, cause):
    with pytest.raises(vd.FileError, match=cause):
        vd.load(as_bpt([SADDLE]).replace(old, new).encode(), format="bpt")


def test_the_teapot(corpus, tmp_path, monkeypatch):
    path, root = corpus / "bezier/teapot.bpt", Path(__file__).parents[2]
    mesh = vd.load(path).to_mesh()
    assert mesh.check().oriented and mesh.volume > 0
    assert math.isclose(np.linalg.norm(mesh.normals, axis=1).min(), 1, rel_tol=1e-6)
    monkeypatch.setattr(sys, "argv", ["teapot", str(path), str(tmp_path / "made.png")])
    runpy.run_path(root / "examples" / "teapot.py")
    made, shown = (np.asarray(Image.open(p), int) for p in (sys.argv[2], root / "docs/images/teapot.png"))
    assert np.abs(made - shown).mean() < 1


@pytest.mark.parametrize("degree", [32, 33, 2000])
def test_curves_of_high_degree_match_a_closed_form(degree):
    # These are the coefficients of (t, t²).
    index = np.arange(degree + 1)
    curve = modeling.BezierCurve(np.column_stack([index, index * (index - 1) / (degree - 1)]) / degree)
    assert_allclose(curve.points(T), np.column_stack([T, T**2]), atol=1e-12)
    assert_array_equal(curve.points([0, 1]), [(0, 0), (1, 1)])
    x, y = curve.tessellated(1e-5).T
    assert_allclose(y, x**2, atol=1e-12)
    assert_allclose(np.diff(x), 1 / (len(x) - 1))


def test_tangents_have_unit_length_at_any_scale():
    assert_allclose(modeling.BezierCurve([(0, 0), (3e-200, 4e-200)]).tangents(0.5), (0.6, 0.8))


def test_patches_that_are_worked_on_together_come_out_as_each_does_alone():
    controls = np.random.default_rng(0).random((2, 4, 3, 3))
    controls[1, 0] = controls[1, 0, 0]  # a pole
    line = np.linspace(0, 1, 2)
    sheet = np.dstack([*np.meshgrid(line, line), np.zeros((2, 2))])
    nets = [controls[1], sheet + 2, controls[0] + 4, controls[1] + 6, sheet + 8, controls[0] + 10]
    whole, parts = modeling.tessellate(nets, 0.01), [modeling.tessellate(each, 0.01) for each in nets]
    for name in ("vertices", "normals", "uv"):
        alone = np.concatenate([getattr(part, name) for part in parts])
        assert np.allclose(getattr(whole, name), alone, atol=1e-5)
    assert len(whole.faces) == sum(len(part.faces) for part in parts)
