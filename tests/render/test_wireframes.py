"""Wireframes, against the edges that a cube and a sphere must show."""

import numpy as np
import pytest

import veduta as vd
from shapes import icosphere
from veduta.geometry.edges import Edges

CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
BOX = vd.Mesh(CORNERS, QUADS)
CAMERA = vd.Camera.perspective(vd.look_at((4, 3, 5), (0, 0, 0)), 0.7, (200, 160))
OUTPUTS = ("color", "depth", "node_id", "face_id")


def test_each_edge_of_a_polygon_is_listed_once_with_a_face_that_has_it():
    split = vd.Mesh(CORNERS[QUADS.ravel()], np.arange(24).reshape(6, 4))
    for mesh, count in (BOX, 12), (split, 12), (vd.Mesh(CORNERS, BOX.faces), 18):
        edges = Edges(mesh, 1.0)
        assert len(edges.segments) == count
        assert (edges.segments[:, :, None] == mesh.faces[edges.faces, None]).any(axis=2).all()


@pytest.mark.parametrize("only", [False, True])
def test_a_box_shows_its_nine_near_edges(only):
    scene = vd.Scene()
    scene.add(None)
    node = scene.add(BOX, material=vd.Material((0, 0, 1), unlit=True))
    frame = vd.render(scene, CAMERA, outputs=OUTPUTS, wireframe=vd.Wireframe("#ff0000", 3, only))
    near = [edge for edge in Edges(BOX, 1.0).segments if 0 not in edge]
    lines = vd.render(vd.Lines(CORNERS, near, width=3), CAMERA, outputs=OUTPUTS)
    plain = vd.render(scene, CAMERA, outputs=OUTPUTS)

    is_red, is_line = frame.color[..., 0] > 0, lines.color[..., 3] > 0
    assert (frame.color[lines.color[..., 3] == 255] == (255, 0, 0, 255)).all()
    assert (is_red & ~is_line).sum() < 10  # where a hidden edge comes out at a corner
    is_seen = (lines.node_id == 0) | ((plain.node_id == node.id) & (not only))
    assert (frame.node_id != np.where(is_seen, node.id, -1)).sum() < 5
    assert frame.face_id.max() < 12
    if not only:
        assert (frame.color == plain.color)[~is_red].all()
        assert (frame.depth == plain.depth)[~is_red].all()


@pytest.mark.parametrize("levels", [2, 4])
def test_wires_on_a_curved_surface_are_whole(levels):
    sphere = icosphere(levels)
    camera = vd.Camera.orthographic(vd.translation((0, 0, 3)), 2.2, (300, 300))
    segments = Edges(sphere, 1.0).segments
    front = vd.Lines(sphere.vertices, segments[sphere.vertices[segments, 2].min(axis=1) > 0], width=2)
    expected = vd.render(front, camera).color[..., 3]
    found = vd.render(sphere, camera, wireframe=vd.Wireframe(width=2, only=True)).color[..., 3]
    is_inner = np.hypot(*(np.mgrid[:300, :300] - 149.5)) < 0.92 * 150 / 1.1
    assert (found == expected)[is_inner].all()


def test_wires_follow_their_node_and_leave_the_scene_alone():
    scene = vd.Scene()
    node = scene.add(BOX)
    vd.render(scene, CAMERA, wireframe=True)
    node.transform = vd.scaling(0.5)
    moved = vd.render(scene, CAMERA, wireframe="only").color
    assert (moved == vd.render(BOX.transformed(node.transform), CAMERA, wireframe="only").color).all()
    assert len(scene.nodes) == 1
    assert (vd.render(scene, CAMERA, wireframe=False).color == vd.render(scene, CAMERA).color).all()


@pytest.mark.parametrize("color", ["#ff0000", "#ff000080"])
def test_wires_alone_hide_the_ground_as_their_surfaces_would(color):
    scene, wires = vd.Scene(), vd.Wireframe(color, only=True)
    scene.add(BOX)
    scene.add(vd.DirectionalLight((0.3, -1, -0.5)))
    options = {"camera": CAMERA.resized((600, 480)), "method": vd.Raster(samples=1)}
    solid, bare = vd.render(scene, ground=True, **options), vd.render(scene, wireframe=wires, **options).color
    found, is_box = vd.render(scene, ground=True, wireframe=wires, **options).color, solid.depth > 0
    np.testing.assert_array_equal(found[is_box], bare[is_box])
    is_ground = ~is_box & (bare[..., 3] == 0)
    assert solid.color[is_ground, 3].max() == 255
    np.testing.assert_allclose(found[is_ground, 3], solid.color[is_ground, 3], atol=1)


def test_glass_is_unchanged_between_its_wires():
    scene, method = vd.Scene(), vd.Raster(samples=1)
    scene.add(BOX, material=vd.Material.glass())
    plain, wired = (vd.render(scene, CAMERA, method=method, wireframe=each).color for each in (None, True))
    is_wire = vd.render(scene, CAMERA, method=method, wireframe="only").color[..., 3] > 0
    np.testing.assert_array_equal(wired[~is_wire], plain[~is_wire])


def test_an_empty_scene_has_no_wires():
    assert not vd.render(vd.Scene(), CAMERA, wireframe="only").color.any()


@pytest.mark.parametrize("wireframe", ["alone", (255, 0, 0), {}])
def test_other_values_are_refused(wireframe):
    with pytest.raises((TypeError, ValueError), match='wireframe must be True, False, "only"'):
        vd.render(BOX, wireframe=wireframe)


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("camera", [CAMERA, vd.Camera.equirectangular(CAMERA.pose, (400, 200))])
def test_culled_edges_are_those_of_the_triangles_that_face_the_camera(camera, mirror):
    ball, rng = icosphere(1), np.random.default_rng(0)
    faces = ball.faces[rng.random(len(ball.faces)) < 0.8]  # with holes, and some wound the wrong way
    mesh = vd.Mesh(2 * ball.vertices, np.where(rng.random((len(faces), 1)) < 0.2, faces[:, ::-1], faces))
    pose = np.diag([mirror, 1.2, 0.8, 1])
    a, b, c = mesh.vertices[mesh.faces.T]
    eye = np.linalg.solve(pose, camera.pose[:, 3])[:3]
    front = mesh.faces[(np.cross(b - a, c - a) * (eye - a)).sum(axis=1) > 0]
    chosen = vd.Lines(mesh.vertices, front[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))

    def depth_of(lines):
        scene = vd.Scene()
        scene.add(lines, transform=pose)
        return vd.render(scene, camera, outputs="depth").depth

    edges = vd.Lines.of_triangles(mesh, cull=True)
    culled, whole = depth_of(edges), depth_of(vd.Lines.of_triangles(mesh))
    moved = vd.render(edges.transformed(pose), camera, outputs="depth").depth
    assert np.mean((moved > 0) != (culled > 0)) < 1e-3
    np.testing.assert_allclose(culled, depth_of(chosen), rtol=1e-4)
    assert np.count_nonzero(whole) > 1.2 * np.count_nonzero(culled) > 0
