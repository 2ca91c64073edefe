"""Isosurfaces beside scikit-image; booleans and hulls beside the library that they call."""

import numpy as np

import veduta as vd
from benchmarks.suites.modeling.racing import against_peers, around_library, torus
from veduta import modeling


def run(options):
    """Isosurfaces beside scikit-image; booleans and hulls beside the library that they call"""
    return [_isosurface(options), *_differences(options), _hull(options)]


def _isosurface(options):
    from skimage.measure import marching_cubes

    x, y, z = np.meshgrid(*[np.linspace(0, 12, 192, dtype=np.float32)] * 3, indexing="ij", sparse=True)
    gyroid = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)
    # The peer is given a rim of outside values, so that it too makes a closed surface.
    volume, rimmed = vd.Volume(gyroid), np.pad(gyroid, 1, constant_values=1)

    def ours():
        return modeling.isosurface(volume, inside="below")

    def theirs():
        return marching_cubes(rimmed, 0)

    # The peer's caps lie a little way out into the rim.
    agree = abs(abs(vd.Mesh(*theirs()[:2]).volume) / ours().volume - 1) < 0.02
    valid = agree and ours().check().closed
    return against_peers("isosurface, 192³", ours, {"scikit-image": theirs}, options, valid=valid)


def _differences(options):
    from manifold3d import Manifold, Mesh64

    ball = modeling.sphere(segments=362)
    places = ball.vertices, ball.vertices + np.array([0.5, 0.3, 0.2])
    faces, normals = ball.faces.astype(np.uint64), ball.vertices.astype(np.float32)

    def ours(**attributes):
        return modeling.difference(*(vd.Mesh(points, ball.faces, **attributes) for points in places))

    def bare(*columns):
        a, b = (Manifold(Mesh64(np.hstack([points, *columns]), faces)) for points in places)
        return (a - b).to_mesh64()

    uv = normals[:, :2]
    return [
        around_library("difference, 2 × 131k", ours, bare, options),
        around_library(
            "difference with normals and UVs",
            lambda: ours(normals=normals, uv=uv),
            lambda: bare(normals, uv),
            options,
        ),
    ]


def _hull(options):
    from manifold3d import Manifold

    points = torus(200_000)[0].astype(np.float64)
    return around_library(
        "convex hull, 100k points",
        lambda: modeling.convex_hull(points),
        lambda: Manifold.hull_points(points).to_mesh64(),
        options,
    )
