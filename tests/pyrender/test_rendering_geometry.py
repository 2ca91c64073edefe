"""OffscreenRenderer against closed forms: cameras, depth and primitives."""

import numpy as np
import pytest

import veduta as vd
import veduta.pyrender as pr
from pyrender_scenes import (
    BACKWARDS,
    CORNERS,
    EYE,
    FACES,
    MATT,
    MIDDLE,
    SIDE,
    UP,
    at,
    draw,
    plane_points,
    quad,
    scene_of,
)
from veduta.pyrender import GLTF
from veduta.pyrender import MetallicRoughnessMaterial as Material
from veduta.pyrender import RenderFlags as Flags
from veduta.pyrender.drawing.pictures import without_alpha


class Matrix(pr.Camera):
    def __init__(self, matrix):
        super().__init__(znear=0.05, zfar=100)
        self.matrix = np.array(matrix, float)

    def get_projection_matrix(self, width=None, height=None):
        assert (width, height) == (SIDE, SIDE)
        return self.matrix


class TestCameras:
    @pytest.mark.parametrize(
        ("flags", "sample"),
        [(Flags.FLAT, (-1 / 8, 3 / 8)), (Flags.DEPTH_ONLY, (-1 / 8, 3 / 8)), (Flags.SEG, (0, 0))],
    )
    @pytest.mark.parametrize("far", [None, 100, 1e12])
    def test_depth_is_along_the_axis_at_opengls_first_sample(self, flags, sample, far):
        tilt = vd.rotation((1, 2, 0), 0.5)
        scene = scene_of((quad(9), tilt), camera=pr.IntrinsicsCamera(SIDE, SIDE, 16, 16, zfar=far))
        result = draw(scene, flags, dict.fromkeys(scene.mesh_nodes, 1))
        expected = -(EYE @ tilt[:3, 2]) / ((plane_points(*sample) - EYE) / 2 @ tilt[:3, 2])
        np.testing.assert_allclose(result if flags == Flags.DEPTH_ONLY else result[1], expected, rtol=1e-5)

    def test_orthographic_depth_is_true_distance(self):
        depth = draw(scene_of(quad(0.5), camera=pr.OrthographicCamera(7, 1)), Flags.DEPTH_ONLY)
        np.testing.assert_allclose(depth, np.pad(np.full((16, 16), 2), 8), rtol=1e-6)

    @pytest.mark.parametrize("sign", [-1, 1])
    @pytest.mark.parametrize("z", [-1.1, -0.9, 0, 0.9, 1.1])
    def test_an_affine_matrix_sees_behind_the_camera_with_pyrenders_depth(self, z, sign):
        scene = scene_of((quad(), at(0, 0, z)), camera=Matrix(np.diag([1, 1, sign, 1])), pose=np.eye(4))
        expected = 2 * 0.05 * 100 / (100.05 - sign * z * 99.95) if abs(z) < 1 else 0
        np.testing.assert_allclose(draw(scene, Flags.FLAT)[1], expected, rtol=1e-4)

    def test_the_matrix_is_read_in_every_render(self):
        camera, renderer = Matrix(np.diag([1, 1, -0.1, 1])), pr.OffscreenRenderer(SIDE, SIDE)
        scene = scene_of(quad(0.25), camera=camera)
        assert np.count_nonzero(renderer.render(scene, Flags.DEPTH_ONLY)) == 64
        camera.matrix[0, 0] = 2
        assert np.count_nonzero(renderer.render(scene, Flags.DEPTH_ONLY)) == 128

    def test_a_mirrored_picture_culls_the_other_side(self):
        camera = Matrix(np.diag([1, -1, -0.1, 1]))
        assert not draw(scene_of(quad(), camera=camera), Flags.DEPTH_ONLY).any()
        depth = draw(scene_of((quad(1), at(0, 1, 0) @ BACKWARDS), camera=camera), Flags.DEPTH_ONLY)
        assert depth[16:].all() and not depth[:16].any()

    def test_a_scaled_camera_measures_in_its_own_units(self):
        depth = draw(scene_of(quad(0.25), pose=at(*EYE) @ vd.scaling((2, 4, 4))), Flags.DEPTH_ONLY)
        np.testing.assert_allclose(depth, np.pad(np.full((8, 16), 0.5), ((12, 12), (8, 8))), rtol=1e-6)

    def test_mistakes_are_named(self):
        with pytest.raises(ValueError, match="no camera"):
            draw(pr.Scene())
        with pytest.raises(ValueError, match="viewport"):
            pr.OffscreenRenderer(0.5, 4).render(scene_of())
        with pytest.raises(ValueError, match="4×4"):
            draw(scene_of(camera=Matrix(np.eye(3))))
        with pytest.raises(ValueError, match="singular"):
            draw(scene_of(pose=np.diag([1.0, 0, 1, 1])))


def covered(positions, mode, point_size=1, **options):
    """The area drawn, in pixels."""
    mesh = pr.Mesh([pr.Primitive(positions, mode=mode, **options)])
    return draw(scene_of(mesh), Flags.FLAT, point_size=point_size)[0][..., 0].sum() / 255


class TestPrimitives:
    @pytest.mark.parametrize(
        ("mode", "order", "area"),
        [
            (GLTF.TRIANGLES, [0, 1, 2, 3], 128),
            (GLTF.TRIANGLE_STRIP, [0, 1, 3, 2], 256),
            (GLTF.TRIANGLE_FAN, [0, 1, 2, 3], 256),
            (GLTF.LINES, [0, 1, 2, 3, 0], 32),
            (GLTF.LINE_STRIP, [0, 1, 2, 3], 48),
            (GLTF.LINE_LOOP, [0, 1, 2, 3], 64),
        ],
    )
    def test_modes_with_and_without_indices(self, mode, order, area):
        assert covered(CORNERS[order] / 2, mode) == pytest.approx(area, abs=2.5)
        assert covered(CORNERS / 2, mode, indices=order) == pytest.approx(area, abs=2.5)

    @pytest.mark.parametrize("mode", range(7))
    def test_too_few_vertices_draw_nothing(self, mode):
        assert covered(np.empty((0, 3)), mode) == 0
        assert covered(np.zeros((1, 3)), mode) == pytest.approx(int(mode == GLTF.POINTS), abs=0.01)

    @pytest.mark.parametrize("size", [1, 3, 12])
    def test_points_are_squares(self, size):
        assert covered(CORNERS / 2, GLTF.POINTS, size) == pytest.approx(4 * size**2, rel=0.01)
        assert covered(CORNERS / 2, GLTF.POINTS, size, indices=[2]) == pytest.approx(size**2, rel=0.01)

    def test_a_point_that_faces_away_is_dark(self):
        cloud = pr.Mesh([pr.Primitive([(0, 0, 0)], [-UP], material=Material(**MATT), mode=GLTF.POINTS)])
        color, _ = draw(scene_of(cloud, pr.DirectionalLight(intensity=2)), point_size=4)
        assert 0 < color[MIDDLE].max() < 15

    def test_what_touches_an_unknown_position_is_left_out(self):
        positions = np.vstack([CORNERS[:3] / 2, (np.nan, 0, np.inf)])
        assert covered(positions, GLTF.POINTS, 2) == pytest.approx(12, abs=0.1)
        assert covered(positions, GLTF.TRIANGLES, indices=FACES) == pytest.approx(128, abs=1)
        assert covered(CORNERS / 2, GLTF.TRIANGLES, indices=FACES) == pytest.approx(256, abs=1)

    def test_an_index_past_the_end_is_refused(self):
        with pytest.raises(ValueError, match="4 positions"):
            covered(CORNERS, GLTF.TRIANGLES, indices=[0, 1, 4])

    def test_instances_lie_within_their_node(self):
        mesh = quad(0.25, poses=[at(-1, 0, 0), at(1, 1, 0)])
        depth = draw(scene_of((mesh, vd.scaling((0.5, 0.5, 1)))), Flags.DEPTH_ONLY)
        expected = np.zeros((SIDE, SIDE), bool)
        expected[14:18, 6:10] = expected[6:10, 22:26] = True
        assert np.array_equal(depth > 0, expected)

    def test_of_surfaces_that_coincide_the_first_added_shows(self):
        red, green = quad(baseColorFactor=(1.0, 0, 0)), quad(baseColorFactor=(0, 1.0, 0))
        assert (draw(scene_of(red, green), Flags.FLAT)[0] == (255, 0, 0)).all()

    def test_a_mirrored_node_shows_its_outside(self):
        mesh, sun = quad(normal=(0.6, 0, 0.8), **MATT), (pr.DirectionalLight(), vd.rotation((0, 1, 0), -0.6))
        mirrored = draw(scene_of((mesh, np.diag([-1.0, 1, 1, 1])), sun))[0]
        np.testing.assert_allclose(
            mirrored, draw(scene_of(quad(normal=(-0.6, 0, 0.8), **MATT), sun))[0], atol=1
        )


@pytest.mark.parametrize("lost", [np.nan, np.inf])
def test_what_a_diverged_fit_has_posed_is_not_drawn(lost):
    scene = pr.Scene(ambient_light=[0.5, 0.5, 0.5])
    corners = [(-1, -1, 0), (1, -1, 0), (0, 1, 0)]
    mesh, nowhere = pr.Mesh([pr.Primitive(corners)]), vd.translation((0, 0, 1))
    nowhere[0, 3] = lost
    scene.add(mesh)
    camera = scene.add(pr.PerspectiveCamera(1.0), pose=vd.translation((0, 0, 3)))
    renderer = pr.OffscreenRenderer(16, 16)
    color, depth = renderer.render(scene)
    assert depth.any()

    scene.add(mesh, pose=nowhere)
    scene.add(pr.PointLight(), pose=nowhere)
    np.testing.assert_array_equal(renderer.render(scene)[0], color)

    scene.set_pose(camera, nowhere)
    color, depth = renderer.render(scene)
    assert (color == 255).all()
    assert not depth.any()


@pytest.mark.parametrize("width", range(1, 6))
def test_dropping_alpha_keeps_every_colour(width):
    rgba = np.random.default_rng(width).integers(0, 256, (3, width, 4), np.uint8)
    np.testing.assert_array_equal(without_alpha(rgba), rgba[..., :3])
