"""Generated tangents, against closed forms and against those that Blender wrote."""

import numpy as np
from numpy.testing import assert_allclose

import veduta as vd
from shapes import draw, grid, scene_of, wall
from veduta.geometry.tangents import corner_tangents


def tube(**changes):
    """Half a cylinder about Y, with u running round it and v down it."""
    angle, height = np.meshgrid(np.linspace(-1.5, 1.5, 9), np.linspace(-1, 1, 4))
    points = np.stack([np.sin(angle), height, np.cos(angle)], -1)
    uv = np.stack([angle, -height], -1).reshape(-1, 2)
    return grid(points, **{"normals": (points * (1, 0, 1)).reshape(-1, 3), "uv": uv} | changes)


def test_tangents_run_smoothly_round_a_cylinder():
    mesh = tube()
    x, _, z = mesh.vertices[mesh.faces].transpose(2, 0, 1)
    assert_allclose(corner_tangents(mesh), np.stack([z, 0 * x, -x, 1 + 0 * x], -1), atol=1e-5)


def test_tangents_do_not_depend_on_how_vertices_are_shared():
    mesh = tube(uv=tube().uv + np.random.default_rng(0).normal(0, 0.05, (36, 2)))
    corners = mesh.faces.ravel()
    soup = vd.Mesh(
        mesh.vertices[corners],
        np.arange(len(corners)).reshape(-1, 3),
        normals=mesh.normals[corners],
        uv=mesh.uv[corners],
    )
    assert_allclose(corner_tangents(soup), corner_tangents(mesh), atol=1e-6)
    at_one_vertex = corner_tangents(mesh)[mesh.faces == 13]
    assert len(at_one_vertex) == 6
    assert np.ptp(at_one_vertex, axis=0).max() < 1e-6


def test_mirrored_halves_do_not_cancel_at_their_seam():
    plain, folded = tube(), tube(uv=np.column_stack([abs(tube().uv[:, 0]), tube().uv[:, 1]]))
    side = np.sign(plain.vertices[plain.faces][..., 0].mean(1))
    assert_allclose(corner_tangents(folded), corner_tangents(plain) * side[:, None, None], atol=1e-5)


def test_coordinates_without_area_give_no_direction():
    for uv in None, np.ones((36, 2)):
        assert not corner_tangents(tube(uv=uv))[..., :3].any()


def test_each_set_of_coordinates_has_its_own_tangents():
    uv, bump = (
        np.array([(0, 1), (1, 1), (1, 0), (0, 0)], float),
        np.full((1, 1, 3), (200, 128, 220), np.uint8),
    )

    def picture(mesh, uv_set):
        material = vd.Material(normal_texture=vd.Texture(bump, uv_set=uv_set))
        return draw(scene_of(mesh, vd.DirectionalLight((-1, 0, -1)), material=material)).radiance

    both = wall(-2, uv=uv, uv1=-uv)
    assert_allclose(picture(both, 1), picture(wall(-2, uv=-uv), 0))
    assert_allclose(picture(both, 0), picture(wall(-2, uv=uv), 0))
    assert picture(both, 0).mean() > 2 * picture(both, 1).mean()


def test_they_match_the_mikktspace_tangents_of_an_exported_model(corpus):
    scene = vd.load(corpus / "gltf/NormalTangentMirrorTest/NormalTangentMirrorTest.glb")
    (mesh,) = (node.geometry for node in scene.nodes if node.geometry)
    assert_allclose(corner_tangents(mesh), mesh.tangents[mesh.faces], atol=2e-3)
