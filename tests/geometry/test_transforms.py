import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import veduta as vd

vectors = st.tuples(*[st.floats(-100, 100)] * 3).map(np.array)
directions = vectors.filter(lambda v: np.linalg.norm(v) > 1e-3)


def assert_rigid(matrix):
    assert_allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=1e-6)
    assert np.linalg.det(matrix) == pytest.approx(1)


def test_products_apply_from_the_right():
    matrix = vd.translation((1, 2, 3)) @ vd.rotation((0, 0, 5), math.pi / 2) @ vd.scaling((2, 3, 4))
    assert_allclose(vd.transform_points(matrix, (1, 1, 1)), (-2, 4, 7))


def test_scaling_about_a_point():
    assert_allclose(
        vd.transform_points(vd.scaling(2, (1, 1, 1)), [(1, 1, 1), (2, 1, 0)]), [(1, 1, 1), (3, 1, -1)]
    )


@given(directions, st.floats(-7, 7), vectors)
def test_rotation_fixes_its_axis_and_turns_counter_clockwise(axis, angle, through):
    matrix = vd.rotation(axis, angle, through)
    assert_rigid(matrix)
    on_axis = [through, through + axis]
    assert_allclose(vd.transform_points(matrix, on_axis), on_axis, atol=1e-9)
    a = np.linalg.svd(axis[None])[2][1]
    b = np.cross(axis / np.linalg.norm(axis), a)
    assert_allclose(matrix[:3, :3] @ a, math.cos(angle) * a + math.sin(angle) * b, atol=1e-9)


@given(vectors, vectors, directions)
def test_look_at_faces_the_target_upright(eye, target, up):
    distance = np.linalg.norm(eye - target)
    assume(distance > 1e-3)
    pose = vd.look_at(eye, target, up)
    assert_rigid(pose)
    assert_allclose(vd.transform_points(pose, [(0, 0, 0), (0, 0, -distance)]), [eye, target], atol=1e-9)
    assert abs(pose[:3, 0] @ up) < 1e-5 and pose[:3, 1] @ up > -1e-5


@pytest.mark.parametrize("up", [*np.eye(3), (1, 1, 1)])
@pytest.mark.parametrize("sign", [1, -1])
def test_c6_looking_along_up(up, sign):
    assert_rigid(vd.look_at(sign * 5 * np.array(up), (0, 0, 0), up))


def test_looking_straight_down_continues_looking_almost_down():
    assert_allclose(vd.look_at((0, 5, 0), (0, 0, 0)), vd.look_at((0, 5, 1e-6), (0, 0, 0)), atol=1e-5)


def test_change_of_frame_keeps_the_world_point():
    source, target = vd.look_at((1, 2, 3), (0, 0, 0)), vd.rotation((1, 2, 0), 1, (4, 0, 1)) @ vd.scaling(3)
    assert_allclose(target @ vd.change_of_frame(source, target), source, atol=1e-12)


def test_projections_send_their_volume_to_the_unit_cube():
    corners = [(1, 1, -1), (-1, -1, 1)]
    assert_allclose(
        vd.transform_points(vd.perspective(math.pi / 2, 2, 1, 5), [(2, 1, -1), (-10, -5, -5)]), corners
    )
    assert_allclose(
        vd.transform_points(vd.perspective(math.pi / 2, 1, 1), [(1, 1, -1), [-1e12] * 3]), corners
    )
    assert_allclose(vd.transform_points(vd.orthographic(4, 2, 1, 5), [(4, 2, -1), (-4, -2, -5)]), corners)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vd.look_at((1, 2, 3), (1, 2, 3)), "eye and target must differ"),
        (lambda: vd.look_at((1, 2, 3), (0, 0, 0), (0, 0, 0)), "up must be a direction"),
        (lambda: vd.rotation((0, 1, 0), math.nan), "angle must be finite"),
        (lambda: vd.scaling((1, 2)), r"shape \(3,\)"),
        (lambda: vd.perspective(60, 1, 1), r"math.radians\(60\)"),
        (lambda: vd.orthographic(1, 1, 2, 2), "far must be greater than near"),
        (lambda: vd.change_of_frame(np.eye(4), vd.scaling(0)), "singular"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
