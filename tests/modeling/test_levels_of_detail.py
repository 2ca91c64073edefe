import pickle

import numpy as np
import pytest

import veduta as vd
from veduta import modeling
from veduta.render.detail import as_seen

SIZE = (96, 96)
FULL = modeling.icosphere(levels=4)


@pytest.fixture(scope="module")
def ball():
    return modeling.levels_of_detail(FULL)


def looking_from(z):
    return vd.Camera.perspective(vd.translation((0, 0, z)), 0.6, SIZE)


def drawn(scene, camera, **options):
    return vd.render(scene, camera, **options).stats.triangles


def test_levels_get_coarser_and_know_their_errors(ball):
    assert [len(level.mesh.faces) for level in ball.levels] == [1280, 320, 80]
    for level in ball.levels:
        depth = 1 - vd.closest_point(level.mesh, (0, 0, 0)).distance
        assert level.mesh.check().closed and 0.8 * depth < level.error < 1.5 * depth


@pytest.mark.parametrize("number", range(3))
@pytest.mark.parametrize("scale", [1, 50])
def test_a_level_is_drawn_once_its_error_is_half_a_pixel(ball, number, scale):
    scene, level = vd.Scene(), ball.levels[number]
    scene.add(ball, transform=vd.rotation((1, 2, 3), 1) @ vd.scaling((scale, 1, -1)))
    height, pose = scale * level.error * SIZE[1] / 0.5, vd.translation((0, 0, 100))
    assert drawn(scene, vd.Camera.orthographic(pose, 1.01 * height, SIZE)) == len(level.mesh.faces)
    assert drawn(scene, vd.Camera.orthographic(pose, 0.99 * height, SIZE)) == 4 * len(level.mesh.faces)


def test_each_instance_and_each_view_chooses(ball):
    scene = vd.Scene()
    scene.add(ball)
    far = scene.add(ball, transform=vd.translation((0, 0, -500)))
    frames = vd.render(scene, [looking_from(0.5), looking_from(500)])
    assert [frames[i].stats.triangles for i in (0, 1)] == [5120 + 80, 80 + 80]
    far.transform = np.eye(4)
    assert drawn(scene, looking_from(0.5)) == 2 * 5120


def test_still_frames_share_their_work(ball):
    scene = vd.Scene()
    scene.add(FULL)
    assert as_seen(scene.snapshot(), looking_from(500)) is scene.snapshot()
    scene.add(ball)
    assert as_seen(scene.snapshot(), looking_from(500)) is as_seen(scene.snapshot(), looking_from(501))


@pytest.mark.parametrize("shadows", ["map", "ray", "volume"])
def test_the_picture_hardly_changes(ball, shadows):
    frames = []
    for mesh in FULL, ball:
        scene = vd.Scene()
        scene.add(mesh)
        scene.add(vd.DirectionalLight((1, -2, -1), intensity=3))
        camera = vd.Camera.perspective(vd.look_at((0, 5, 9), (0, 0, 0)), 0.6, SIZE)
        frames.append(vd.render(scene, camera, method=vd.Raster(shadows=shadows), ground=True))
    assert frames[1].stats.triangles < frames[0].stats.triangles / 3
    assert np.abs(frames[0].color.astype(int) - frames[1].color).mean() < 0.5


def test_the_full_mesh_is_drawn_where_its_faces_or_vertices_matter(ball):
    camera = looking_from(30)
    assert drawn(ball, camera) < 5120
    assert np.array_equal(*(vd.render(each, camera, outputs="face_id").face_id for each in (ball, FULL)))
    assert np.array_equal(*(vd.render(each, camera, wireframe=True).color for each in (ball, FULL)))
    scene = vd.Scene()
    scene.add(ball, material=vd.ColorMapped(FULL.vertices[:, 0]))
    assert drawn(scene, camera) == 5120


def test_it_is_the_full_mesh_to_everything_else(ball, tmp_path):
    assert ball.volume == FULL.volume
    assert (
        vd.raycast(ball, (0.1, 0, 5), (0, 0, -1)).face_id == vd.raycast(FULL, (0.1, 0, 5), (0, 0, -1)).face_id
    )
    vd.save(ball, tmp_path / "ball.glb")
    assert len(vd.load(tmp_path / "ball.glb").to_mesh().faces) == 5120
    assert drawn(pickle.loads(pickle.dumps(ball)), looking_from(500)) == 80
    assert drawn(ball.transformed(vd.scaling(-2)), looking_from(500)) == 5120


def test_volumes_are_drawn_beside_a_coarser_level(ball):
    scene = vd.Scene()
    scene.add(ball, transform=vd.translation((0, 0, -500)))
    scene.add(vd.Volume(np.random.default_rng(0).random((8, 8, 8))))
    frame = vd.render(scene, looking_from(30))
    assert frame.stats.triangles == 80 and (frame.color[..., 3] > 0).sum() > 500
