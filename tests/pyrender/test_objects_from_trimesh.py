"""Primitives, and meshes and scenes made from trimesh's."""

import numpy as np
import pytest
from PIL import Image

import veduta as vd
from veduta.pyrender import Mesh, MetallicRoughnessMaterial, Primitive, Scene


@pytest.fixture(scope="module")
def trimesh():
    return pytest.importorskip("trimesh")


@pytest.fixture
def lump(trimesh):
    """A mesh of uneven triangles, whose normals trimesh has not worked out."""
    ball = trimesh.creation.icosphere(subdivisions=2)
    noise = np.random.default_rng(0).normal(0, 0.05, ball.vertices.shape)
    return trimesh.Trimesh(ball.vertices + noise, ball.faces, process=False)


def primitive_of(mesh, **options):
    (primitive,) = Mesh.from_trimesh(mesh, **options).primitives
    return primitive


def factors(material):
    return [*material.baseColorFactor, material.metallicFactor, material.roughnessFactor]


def test_indices_stay_exact_past_float32s_reach_and_can_be_edited():
    primitive = Primitive(np.eye(3), indices=[[0, 1, 2**24 + 1]])
    primitive.indices[0, 0] = 2
    assert primitive.indices.tolist() == [[2, 1, 2**24 + 1]]


@pytest.mark.parametrize("offset", [0, 1e6])
def test_normals_equal_trimeshs_without_asking_it(lump, offset):
    lump.vertices += offset
    smooth, flat = primitive_of(lump), primitive_of(lump, smooth=False)
    assert "face_normals" not in lump._cache
    np.testing.assert_allclose(smooth.normals, lump.vertex_normals, atol=1e-4)
    np.testing.assert_allclose(flat.normals, np.repeat(lump.face_normals, 3, axis=0), atol=1e-4)
    assert np.array_equal(smooth.positions[smooth.indices].reshape(-1, 3), flat.positions)
    assert flat.indices is None


def test_given_normals_are_kept_until_the_vertices_change(lump):
    lump.vertex_normals = given = np.tile([0.0, 1.0, 0.0], (len(lump.vertices), 1))
    assert np.array_equal(primitive_of(lump).normals, given)
    lump.vertices = lump.vertices * 2
    assert (primitive_of(lump).normals * lump.vertices).sum(axis=1).min() > 1


def test_vertex_normals_come_from_given_face_normals(lump):
    normals = lump.face_normals.copy()
    normals[20:] = 0, 1, 0  # trimesh checks the first twenty
    lump.face_normals = normals
    np.testing.assert_allclose(primitive_of(lump).normals, lump.vertex_normals, atol=1e-6)


@pytest.mark.parametrize("smooth", [True, False])
def test_an_empty_mesh_and_one_with_nans_are_taken(trimesh, lump, smooth):
    assert primitive_of(trimesh.Trimesh(), smooth=smooth).positions.shape == (0, 3)
    lump.vertices[0] = np.nan
    assert np.isnan(primitive_of(lump, smooth=smooth).positions).any()


def test_editing_the_primitive_leaves_the_trimesh_alone(lump):
    lump.visual.vertex_colors = 255, 0, 0, 255
    before, primitive = lump.copy(), primitive_of(lump)
    for values in primitive.positions, primitive.normals, primitive.indices, primitive.color_0:
        values[:] = 0
    assert np.array_equal(lump.triangles, before.triangles)
    assert np.array_equal(lump.visual.vertex_colors, before.visual.vertex_colors)


def test_a_plain_mesh_is_grey_and_a_coloured_one_white(lump):
    assert factors(primitive_of(lump).material) == pytest.approx([0.3, 0.3, 0.3, 1, 0.2, 0.8])
    lump.visual.vertex_colors = colors = np.random.default_rng(0).integers(0, 255, (len(lump.vertices), 4))
    primitive = primitive_of(lump, smooth=False)
    assert factors(primitive.material) == pytest.approx([1, 1, 1, 1, 0.2, 0.8])
    assert (primitive.material.alphaMode, primitive.is_transparent) == ("BLEND", True)
    np.testing.assert_allclose(primitive.color_0 * 255, colors[lump.faces.ravel()], atol=1e-4)


def test_face_colours_need_flat_faces(lump):
    lump.visual.face_colors = colors = np.random.default_rng(0).integers(0, 255, (len(lump.faces), 4))
    np.testing.assert_allclose(primitive_of(lump, smooth=False).color_0[2::3] * 255, colors, atol=1e-4)
    with pytest.raises(ValueError, match="smooth=False"):
        Mesh.from_trimesh(lump)


def test_a_given_material_is_copied_and_replaces_colours_but_not_uvs(trimesh, lump):
    material = MetallicRoughnessMaterial(metallicFactor=0.5, wireframe=True)
    lump.visual.face_colors = 255, 0, 0, 255
    primitive = primitive_of(lump, material=material)
    assert (primitive.color_0, primitive.material.metallicFactor) == (None, 0.5)
    assert (material.wireframe, primitive.material.wireframe) == (True, False)
    lump.visual = trimesh.visual.TextureVisuals(uv=lump.vertices[:, :2])
    assert np.array_equal(primitive_of(lump, material=material).texcoord_0, primitive.positions[:, :2])


def test_trimeshs_materials_are_translated(trimesh, lump):
    image, kinds = Image.new("RGB", (1, 1), (1, 2, 3)), trimesh.visual.material
    simple = kinds.SimpleMaterial(image, diffuse=(255, 51, 0, 255), Ns=["30"])
    lump.visual = trimesh.visual.TextureVisuals(lump.vertices[:, :2], simple)
    material = primitive_of(lump).material
    assert factors(material) == pytest.approx([1, 0.2, 0, 1, 1, 0.5])
    assert material.baseColorTexture.source.tolist() == [[[1, 2, 3, 255]]]

    lump.visual.material = kinds.PBRMaterial(
        roughnessFactor=0.25, metallicRoughnessTexture=image, doubleSided=True
    )
    material = primitive_of(lump).material
    assert factors(material) == [1, 1, 1, 1, 1, 0.25]
    assert material.metallicRoughnessTexture.source.tolist() == [[[2, 3]]]
    assert (material.alphaMode, material.doubleSided) == ("BLEND", True)


def test_a_scene_shares_the_meshes_that_trimesh_shares(trimesh):
    source = trimesh.Scene({"box": trimesh.creation.box()})
    source.graph.update("other", matrix=vd.translation((3, 0, 0)), geometry="box")
    scene = Scene.from_trimesh_scene(source)
    assert (len(scene.mesh_nodes), len(scene.meshes)) == (2, 1)
    np.testing.assert_allclose(scene.bounds, source.bounds)
    with pytest.raises(TypeError, match="must be a trimesh.Trimesh"):
        Mesh.from_trimesh(source)
