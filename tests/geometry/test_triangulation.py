from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd

U_SHAPE = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
KEYHOLE = [(0, 0), (4, 0), (4, 4), (0, 4), (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1)]
DART = [(0, 0), (2, 1), (4, 0), (2, 3)]
L_WITH_STRAIGHT_CORNERS = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 1), (1, 1), (1, 2), (0, 2), (0, 1)]


def polygon(outline, pose=None):
    points = np.pad(np.array(outline, float), ((0, 0), (0, 1)))
    return vd.Mesh(points if pose is None else vd.transform_points(pose, points), [range(len(points))])


def assert_fills_outline(mesh):
    """n − 2 triangles whose inner edges cancel, leaving the polygon's own."""
    count = len(mesh.vertices)
    assert len(mesh.faces) == count - 2
    edges = Counter((face[i - 1], face[i]) for face in mesh.faces.tolist() for i in range(3))
    opposite = Counter({(b, a): n for (a, b), n in edges.items()})
    assert edges - opposite == Counter((i, (i + 1) % count) for i in range(count))


@pytest.mark.parametrize(
    ("outline", "area"), [(U_SHAPE, 7), (KEYHOLE, 12), (DART, 4), (L_WITH_STRAIGHT_CORNERS, 3)]
)
@pytest.mark.parametrize("pose", [None, vd.look_at((5e5, 4e6, 9), (0, 0, 0)), vd.rotation((1, 0, 0), 1.5)])
def test_c18_concave_polygons_from_any_corner_and_either_way_round(outline, area, pose):
    for start in range(len(outline)):
        for step in 1, -1:
            mesh = polygon(np.roll(outline, start, axis=0)[::step], pose)
            assert mesh.area == pytest.approx(area)
            assert_fills_outline(mesh)


@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=120), st.sampled_from([1e-9, 1, 1e9]))
def test_stars_have_the_shoelace_area(radii, scale):
    points = scale * np.array(radii) * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii))
    mesh = polygon(np.c_[points.real, points.imag])
    assert mesh.area == pytest.approx((points.conj() * np.roll(points, -1)).imag.sum() / 2, abs=0, rel=1e-9)
    assert_fills_outline(mesh)


def test_tangled_and_degenerate_outlines_keep_their_topology():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        assert_fills_outline(polygon(rng.integers(0, rng.integers(1, 6), (rng.integers(3, 14), 2))))


def test_mixed_polygons_stay_in_order_across_batches():
    shapes = [polygon(outline) for outline in (U_SHAPE, U_SHAPE[:3], DART, [(0, 0), (1, 0), (1, 1), (0, 1)])]
    chosen = [shapes[i] for i in np.random.default_rng(1).integers(0, 4, 20_000)]
    sizes = np.array([len(shape.vertices) for shape in chosen])
    vertices = np.concatenate([shape.vertices for shape in chosen])
    mesh = vd.Mesh(vertices, vd.Polygons(np.arange(len(vertices)), sizes))
    expected = [shape.faces + start for shape, start in zip(chosen, np.cumsum(sizes) - sizes, strict=True)]
    np.testing.assert_array_equal(mesh.faces, np.concatenate(expected))


def test_only_concave_polygons_are_limited_in_size():
    angles = np.linspace(0, 2 * np.pi, 100_001, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    assert polygon(circle).area == pytest.approx(np.pi)
    circle[7] /= 2
    with pytest.raises(ValueError, match="concave polygon of 100001 corners; the limit is 100000"):
        polygon(circle)
