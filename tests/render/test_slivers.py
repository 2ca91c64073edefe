"""Long thin triangles, whose boxes cover far more tiles than they do."""

import numpy as np
import pytest

import veduta as vd
from shapes import OUTPUTS, draw, scene_of
from veduta.raster import pipeline

CAMERA = vd.Camera.orthographic(np.eye(4), 2, (700, 500))


def straws(count):
    """Each crosses the picture, at a depth of its own."""
    rng = np.random.default_rng(count)
    angle = rng.uniform(0, 2 * np.pi, count)
    along = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])
    middle = rng.uniform(-0.5, 0.5, (count, 3)) - (0, 0, 3)
    corners = [middle - along, middle + along, middle + along + 0.02 * np.cross((0, 0, 1), along)]
    return vd.Mesh(np.stack(corners, axis=1).reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


def test_slivers_cover_the_pixels_within_them():
    mesh = straws(12)
    x, y = np.meshgrid(*map(np.arange, CAMERA.size))
    inmost = np.full(x.shape, -np.inf)  # how far inside any triangle, in pixels
    for corners in CAMERA.project(mesh.vertices)[mesh.faces]:
        edges = zip(corners, np.roll(corners, -1, axis=0) - corners, strict=True)
        sides = np.array([((y - p[1]) * e[0] - (x - p[0]) * e[1]) / np.hypot(*e) for p, e in edges])
        inmost = np.maximum(inmost, np.maximum(sides.min(axis=0), -sides.max(axis=0)))
    is_covered = draw(scene_of(mesh), CAMERA, outputs="depth").depth > 0
    assert is_covered[inmost > 0.01].all()
    assert not is_covered[inmost < -0.01].any()
    assert is_covered.sum() > 5000


@pytest.mark.parametrize("alpha", [1, 0.5])
def test_bands_of_tiles_bound_the_lists_and_change_nothing(monkeypatch, alpha):
    scene = scene_of(straws(600), material=vd.Material((1, 0.5, 0.2, alpha), double_sided=True))
    whole = draw(scene, CAMERA, lighting="studio")
    monkeypatch.setattr(pipeline, "_BAND_ENTRIES", 1)
    monkeypatch.setattr(pipeline, "_workspace", pipeline._Workspace())
    banded = draw(scene, CAMERA, lighting="studio")
    for name in OUTPUTS:
        np.testing.assert_array_equal(getattr(banded, name), getattr(whole, name))
    assert banded.stats.visits == whole.stats.visits > 50 * whole.stats.clusters
    assert len(pipeline._workspace.drawing.entries) < 15 * whole.stats.clusters
