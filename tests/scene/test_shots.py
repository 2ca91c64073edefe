import numpy as np
import pytest

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES


def flying(up="y"):
    scene = vd.Scene(up=up)
    node = scene.add(vd.Mesh(CUBE_VERTICES * (1, 3, 0.5), CUBE_FACES))
    path = vd.Track(node, "translation", [0, 1, 2], [(100, 0, 0), (109, 4, -3), (100, 0, 0)])
    scene.clips = [vd.Clip([path])]
    return scene


@pytest.mark.parametrize("size", [(300, 100), (100, 300)])
@pytest.mark.parametrize("motion", [{}, {"clip": 0}, {"turntable": True}, {"clip": 0, "turntable": True}])
def test_the_whole_motion_just_fits(motion, size):
    reaches = [
        np.abs((shot.camera.project(shot.scene.to_mesh().vertices) + 0.5) / size * 2 - 1).max()
        for shot in vd.shots(flying(), size=size, **motion)
    ]
    assert max(reaches) == pytest.approx(0.9)


def test_a_clip_plays_in_real_time_before_one_camera():
    shots = list(vd.shots(flying(), clip=0, fps=2))
    assert [shot.label for shot in shots] == ["0.00 s", "0.50 s", "1.00 s", "1.50 s"]
    assert [shot.scene.node(0).transform[0, 3] for shot in shots] == [100, 104.5, 109, 104.5]
    assert len({shot.camera for shot in shots}) == 1


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_turntable_circles_the_up_axis_evenly(up):
    scene = flying(up)
    poses = [shot.camera.pose for shot in vd.shots(scene, turntable=True, frames=5)]
    step = vd.rotation(scene.up, -2 * np.pi / 5, through=scene.bounds.mean(axis=0))
    np.testing.assert_allclose(step @ poses, np.roll(poses, -1, axis=0), atol=1e-9)


def test_the_floor_lies_under_the_whole_motion():
    scene = flying("z")
    assert vd.shots(scene, clip=0).floor() == pytest.approx(scene.bounds[0, 2] - 3, abs=0.01)
    assert vd.shots(vd.Scene()).floor() == 0


def test_a_camera_of_the_scene_moves_with_its_node():
    scene = flying()
    scene.node(0).camera = vd.Camera.perspective(np.eye(4), 1, (40, 20))
    cameras = [shot.camera for shot in vd.shots(scene, clip=0, frames=2, camera=0, size=(20, 10))]
    assert [(camera.pose[0, 3], camera.size) for camera in cameras] == [(100, (20, 10)), (109, (20, 10))]


def test_a_sheet_holds_each_view_and_a_label():
    sheet = vd.render_sheet(flying(), size=(301, 200))
    assert sheet.shape == (200, 301, 4)
    cells = sheet[:, :300].reshape(2, 100, 3, 100, 4).swapaxes(1, 2).reshape(6, 100, 100, 4)
    for cell, shot in zip(cells, vd.shots(flying(), size=(100, 100)), strict=True):
        np.testing.assert_array_equal(cell[20:], vd.render(shot.scene, shot.camera).color[20:])
    assert len({cell[:16, :16].tobytes() for cell in cells}) == 6


def test_nothing_to_show_and_too_much():
    assert len(vd.shots(vd.Scene(), turntable=True)) == 72
    with pytest.raises(ValueError, match="the limit is 100,000"):
        vd.shots(flying(), clip=0, fps=1e9)
    with pytest.raises(ValueError, match="size must be at least"):
        vd.render_sheet(flying(), size=(2, 2))
