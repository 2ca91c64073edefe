import math

import numpy as np
import pytest

import veduta as vd
from solid_checks import assert_solid, face_normals, per_corner
from veduta import modeling


@pytest.mark.parametrize("seed", range(4))
def test_solids_have_their_volumes_and_areas(seed):
    rng = np.random.default_rng(seed)
    r, h = rng.uniform(0.5, 2, 2) * 10.0 ** rng.integers(-9, 9)
    pi = math.pi
    for mesh, volume, area, euler in [
        (modeling.box((r, h, r)), r * r * h, 2 * r * r + 4 * r * h, 2),
        (modeling.sphere(r), 4 / 3 * pi * r**3, 4 * pi * r**2, 2),
        (modeling.icosphere(r, levels=4), 4 / 3 * pi * r**3, 4 * pi * r**2, 2),
        (modeling.cylinder(r, h), pi * r * r * h, 2 * pi * r * (r + h), 2),
        (modeling.cone(r, h), pi * r * r * h / 3, pi * r * (r + math.hypot(r, h)), 2),
        (modeling.capsule(r, h), pi * r * r * (h + 4 / 3 * r), 2 * pi * r * (h + 2 * r), 2),
        (modeling.torus(r, r / 4), pi**2 * r**3 / 8, pi**2 * r**2, 0),
    ]:
        assert_solid(mesh, euler, agreement=0.99)
        assert (mesh.volume / volume, mesh.area / area) == pytest.approx((1, 1), rel=0.01)
        np.testing.assert_allclose(mesh.bounds.sum(axis=0) / r, 0, atol=1e-12)


@pytest.mark.parametrize("segments", [3, 4, 7])
def test_coarse_solids_are_closed(segments):
    for make in (modeling.sphere, modeling.cylinder, modeling.cone, modeling.capsule, modeling.arrow):
        assert_solid(make(segments=segments), agreement=0.3)
    assert_solid(modeling.torus(segments=segments, sides=segments), 0, agreement=0.2)
    assert_solid(modeling.icosphere(levels=segments % 3))


def test_cut_cones_and_arrows_have_their_volumes():
    polygon = 16 * math.sin(math.tau / 32)
    assert modeling.cone(2, 3, top_radius=1, segments=32).volume == pytest.approx(7 * polygon)
    arrow = modeling.arrow(10, 1, head_radius=2, head_length=3)
    assert arrow.volume == pytest.approx(11 * polygon)
    assert arrow.vertices[arrow.vertices[:, 1].argmax()].tolist() == [0, 5, 0]


@pytest.mark.parametrize("make", [modeling.sphere, modeling.icosphere])
def test_spheres_have_exact_normals_and_map_longitude_and_latitude(make):
    mesh = make(1)
    corners, (u, v) = mesh.vertices[mesh.faces], mesh.uv.transpose(2, 0, 1).astype(float)
    np.testing.assert_allclose(per_corner(mesh, mesh.normals), corners, atol=1e-6)
    ring = np.sin(math.pi * v)
    mapped = np.stack([ring * np.cos(math.tau * u), np.cos(math.pi * v), -ring * np.sin(math.tau * u)], -1)
    np.testing.assert_allclose(mapped, corners, atol=1e-6)
    assert np.ptp(u, axis=1).max() < 0.25


def test_a_plane_faces_up_and_its_grid_outlines_its_cells():
    plane, grid = modeling.plane((4, 2), cells=(2, 3)), modeling.grid((4, 2), cells=(2, 3))
    assert (plane.area, len(plane.polygons)) == (pytest.approx(8), 6)
    np.testing.assert_allclose(face_normals(plane), [(0, 1, 0)] * 12)
    assert grid.length == pytest.approx(3 * 2 + 4 * 4)
    np.testing.assert_array_equal(grid.bounds, plane.bounds)


def test_axes_are_red_green_and_blue():
    axes = modeling.axes(2)
    assert_solid(axes, 6)
    tips = axes.vertices.argmax(axis=0)
    np.testing.assert_allclose(axes.vertices[tips], 2 * np.eye(3))
    assert axes.colors[tips].argmax(axis=1).tolist() == [0, 1, 2]


def test_a_frustum_reaches_the_corners_of_the_picture():
    pose = vd.look_at((1, 2, 3), (0, 0, 0))
    for camera in (
        vd.Camera.perspective(pose, 1, (40, 30), 0.5, 4),
        vd.Camera.orthographic(pose, 2, (40, 30), 0.5, 4),
    ):
        points = modeling.frustum(camera).points[:8]
        corners = [(-0.5, -0.5), (39.5, -0.5), (39.5, 29.5), (-0.5, 29.5)]
        np.testing.assert_allclose(camera.project(points), corners * 2)
        np.testing.assert_allclose(camera.depth_of(points), [0.5] * 4 + [4] * 4)
    pyramid = modeling.frustum(vd.Camera.perspective(pose, 1, (40, 30)), 2)
    assert len(pyramid.segments) == 10
    np.testing.assert_allclose(pyramid.points[0], (1, 2, 3))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: modeling.box((1, 2)), "one length or 3"),
        (lambda: modeling.box((1, 0, 1)), "greater than 0"),
        (lambda: modeling.sphere(-1), "radius"),
        (lambda: modeling.cylinder(segments=2), "segments"),
        (lambda: modeling.torus(1, 1), "tube_radius"),
        (lambda: modeling.arrow(1, head_length=1), "head_length"),
        (lambda: modeling.plane(cells=0), "cells"),
        (lambda: modeling.plane(cells=10**6), "GB"),
        (lambda: modeling.sphere(segments=10**6), "GB"),
        (lambda: modeling.cone(segments=10**12), "GB"),
        (lambda: modeling.icosphere(levels=20), "GB"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
