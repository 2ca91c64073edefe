"""Scalar fields: interpolated, and then coloured."""

import pickle

import numpy as np
import pytest

import veduta as vd
from veduta.images.colormaps import ticks

# One unit is one pixel, and x is the column.
CAMERA = vd.Camera.orthographic(vd.translation((127.5, 0, 1)), 9, (256, 9))
STRIP = vd.Mesh([[-1, -9, 0], [256, -9, 0], [256, 9, 0], [-1, 9, 0]], [[0, 1, 2, 3]])
ROW = np.arange(256)
FIELDS = {
    "mesh": (STRIP, STRIP.vertices[:, 0]),
    "lines": (vd.Lines([[-1, 0, 0], [256, 0, 0]], [[0, 1]], width=3), [-1, 256]),
    "points": (vd.PointCloud(np.outer(ROW, (1, 0, 0)), size=1), ROW),
}


def draw(geometry, material, **options):
    scene = vd.Scene()
    scene.add(geometry, material=material)
    return vd.render(scene, CAMERA, **options)


@pytest.mark.parametrize("kind", FIELDS)
def test_grey_gives_back_the_value_whatever_the_exposure(kind):
    geometry, values = FIELDS[kind]
    material = pickle.loads(pickle.dumps(vd.ColorMapped(values, "grey", vmin=0, vmax=255)))
    assert (draw(geometry, material, exposure=4).rgb[4] == ROW[:, None]).all()


@pytest.mark.parametrize("kind", FIELDS)
@pytest.mark.parametrize("colors", [["#ff0000", "#00ff00", "#0000ff"], np.eye(3)])
def test_a_colour_between_the_corners_appears_and_the_ends_hold(kind, colors):
    geometry, values = FIELDS[kind]
    row = draw(geometry, vd.ColorMapped(values, colors, vmin=50, vmax=150)).rgb[4]
    expected = np.stack([np.interp(ROW, [50, 100, 150], channel) for channel in 255 * np.eye(3)], axis=1)
    np.testing.assert_allclose(row, expected, atol=1)


def test_values_far_from_zero_keep_their_differences():
    near, far = (draw(STRIP, vd.ColorMapped(STRIP.vertices[:, 0] + offset)).color for offset in (0, 1e12))
    assert (near == far).all()


def test_nan_has_its_own_colour_and_infinity_takes_an_end():
    cloud = vd.PointCloud(np.outer(range(5), (1, 0, 0)), size=1)
    material = vd.ColorMapped([np.nan, -np.inf, 2, 3, np.inf], "grey", nan_color="#ff00ff")
    assert (material.vmin, material.vmax) == (2, 3)
    assert draw(cloud, material).rgb[4, :5].tolist() == [[255, 0, 255], *[[0] * 3] * 2, *[[255] * 3] * 2]
    assert (draw(STRIP, vd.ColorMapped([np.nan] * 4, nan_color="#ff00ff")).rgb == (255, 0, 255)).all()


def test_values_may_belong_to_polygons_triangles_or_segments():
    def greys(geometry, values):
        material = vd.ColorMapped(vd.PerFace(values), "grey", vmin=0, vmax=255)
        return set(draw(geometry, material, method=vd.Raster(samples=1)).rgb[4, :, 0].tolist())

    assert greys(STRIP, [70]) == {70}
    assert greys(STRIP, [70, 90]) == {70, 90}
    assert greys(FIELDS["lines"][0], [33]) == {33}


@pytest.mark.parametrize("name", ["viridis", "magma", "grey"])
def test_sequential_maps_only_brighten(name):
    table = vd.ColorMapped([0], name).table
    assert (np.diff(table @ (0.2126, 0.7152, 0.0722)) > 0).all()
    assert (vd.ColorMapped([0], f"{name}_r").table == table[::-1]).all()


def test_a_constant_field_takes_the_middle_which_is_grey_in_the_diverging_map():
    assert np.ptp(draw(STRIP, vd.ColorMapped([7] * 4, "coolwarm")).rgb) <= 1


def test_ticks_are_round_and_distinct():
    assert [text for _, text in ticks(-0.13, 0.31, 5)] == ["-0.1", "0", "0.1", "0.2", "0.3"]
    assert [text for _, text in ticks(1e9, 1e9 + 2, 3)] == ["1000000000", "1000000001", "1000000002"]


def test_the_colour_bar_runs_from_vmax_down_and_stands_beside_a_frame():
    material = vd.ColorMapped(STRIP.vertices[:, 0], ["#0000ff", "#ff0000"])
    bar = material.colorbar(200, label="height", color="#00ff00")
    column = bar[:, 10][bar[:, 10, 1] == 0]
    assert (column[0].tolist(), column[-1].tolist()) == ([255, 0, 0, 255], [0, 0, 255, 255])
    assert bar[40:, 28:, 3].any()

    frame = vd.render(STRIP, size=(120, 200), background="#102030")
    joined = frame.with_colorbar(material, "height").color
    assert joined.shape == (200, 120 + bar.shape[1], 4)
    assert (joined[:, :120] == frame.color).all()
    assert joined[-1, -1].tolist() == [16, 32, 48, 255]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vd.ColorMapped([0], "jet"), "colormap must be one of 'viridis'"),
        (lambda: vd.ColorMapped([0], ["#fff"]), "at least 2 colours, got 1"),
        (lambda: vd.ColorMapped([[0, 1]]), r"values must have shape \(N,\)"),
        (lambda: vd.ColorMapped([0], vmin=np.nan), "vmin must be finite"),
        (lambda: draw(STRIP, vd.ColorMapped([0, 1])), "has 2 values, but its node's geometry has 4 vertices"),
    ],
)
def test_bad_fields_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_label_is_never_written_as_boxes():
    material = vd.ColorMapped([0, 1])
    with pytest.raises(ValueError, match="cannot write .* of the label"):
        material.colorbar(label="a \U0010ffff")
    try:
        micro, theta = (material.colorbar(label=label) for label in "µθ")
    except ValueError:
        pytest.skip("no font is installed")
    assert not np.array_equal(micro, theta)
