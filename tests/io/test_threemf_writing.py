"""Writing 3MF. Where it matters what a slicer would see, the XML is read with a plain parser."""

import io
import zipfile
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from shapes import CAMERA_A, CUBE, icosphere, scene_of

pytestmark = pytest.mark.filterwarnings("error::veduta.FileWarning")


def saved(scene, **options):
    file = io.BytesIO()
    vd.save(scene, file, format="3mf", **options)
    return file.getvalue()


def elements(data, tag):
    root = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read("3D/3dmodel.model"))
    return [each for each in root.iter() if each.tag.endswith("}" + tag)]


def is_manifold(mesh):
    """Whether every edge is used once in each direction, by index."""
    faces = [[each.get(f"v{key}") for key in "123"] for each in mesh.findall(".//{*}triangle")]
    edges = Counter((face[i - 1], face[i]) for face in faces for i in range(3))
    return all(count == 1 == edges.get((b, a)) for (a, b), count in edges.items())


def named(name):
    scene = vd.Scene()
    scene.add(CUBE, name=name, material=vd.Material(name=name))
    return scene


def loose(mesh, faces=slice(None)):
    corners = mesh.vertices[mesh.faces[faces]].reshape(-1, 3)
    return vd.Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


@given(seed=st.integers(0, 2**32), count=st.integers(3, 60))
def test_vertices_faces_and_colours_come_back_exactly(seed, count):
    rng = np.random.default_rng(seed)
    vertices = rng.normal(size=(count, 3)) * 10.0 ** rng.integers(-9, 9, (count, 1))
    faces = np.array([rng.permutation(count)[:3] for _ in range(count + 1)])
    colors = rng.integers(0, 256, (count + 1, 3, 3), np.uint8)
    mesh = vd.load(saved(vd.Mesh(vertices, faces, colors=colors))).nodes[0].geometry
    np.testing.assert_array_equal(mesh.vertices, vertices)
    np.testing.assert_array_equal(mesh.faces, faces)
    np.testing.assert_array_equal(mesh.colors if mesh.colors.ndim == 3 else mesh.colors[faces], colors)


@given(
    name=st.text(
        st.characters(exclude_categories=["Cc", "Cs", "Cn"]) | st.sampled_from("<&\"'{}\t\r\n"), min_size=1
    )
)
def test_names_stay_text(name):
    (node,) = vd.load(saved(named(name))).nodes
    assert node.name == node.material.name == name


def test_what_xml_cannot_hold_is_replaced():
    assert vd.load(saved(named("a\0\ud800\uffff"))).nodes[0].name == "a\ufffd\ufffd\ufffd"


def test_instances_share_an_object_and_keep_their_names_and_places():
    scene = vd.Scene()
    top = scene.add(name="top", transform=vd.translation((0, 0, 5)))
    for x, name in enumerate("abc"):
        scene.add(CUBE, name=name, parent=top, transform=vd.translation((3 * x, 0, 0)))
    data = saved(scene)
    assert len(elements(data, "mesh")) == 1
    for before, after in zip(scene.nodes, vd.load(data).nodes, strict=True):
        assert after.name == before.name and (after.transform == before.transform).all()


def test_converted_objects_stay_separate_things_to_print():
    scene = scene_of(CUBE, icosphere(1))
    scene.units = "m"
    data = saved(scene, units="mm", up="z")
    assert len(elements(data, "item")) == 2 and elements(data, "model")[0].get("unit") == "millimeter"


@pytest.mark.parametrize("units", ["um", "mm", "cm", "in", "ft", "m", 0.1])
def test_the_true_size_is_kept(units):
    scene = scene_of(CUBE)
    scene.units = units
    after = vd.load(saved(scene))
    np.testing.assert_allclose(after.bounds * after.units, scene.bounds * scene.units)


def test_no_transform_mirrors():
    scene, parent = vd.Scene(), None
    for scale in (-1, 2, 1), (1, 1, 1), (1, -3, 1):
        transform = vd.translation((1, 2, 3)) @ vd.scaling(scale)
        parent = scene.add(CUBE, transform=transform, parent=parent)
    after = vd.load(saved(scene))
    assert all(np.linalg.det(node.transform) > 0 for node in after.nodes)
    assert all(node.geometry.volume > 0 for node in after.nodes if node.geometry)
    np.testing.assert_allclose(after.bounds, scene.bounds)


def test_seams_are_sewn_but_touching_shells_are_not():
    assert is_manifold(*elements(saved(loose(icosphere(1))), "mesh"))
    touching = scene_of(CUBE, CUBE.transformed(vd.translation((2, 2, 0)))).to_mesh()
    assert is_manifold(*elements(saved(touching), "mesh"))


def test_a_solid_split_by_material_is_one_object():
    scene = vd.Scene()
    top = scene.add(name="die")
    scene.add(loose(CUBE, slice(4)), parent=top, material=vd.Material("#336699", name="blue"))
    scene.add(loose(CUBE, slice(4, 12)), parent=top, material=vd.Material("#FF000080", name="red"))
    data = saved(scene)
    assert is_manifold(*elements(data, "mesh"))
    assert [each.get("displaycolor") for each in elements(data, "base")] == ["#336699FF", "#FF000080"]
    after = vd.load(data)
    assert [(node.name, len(node.geometry.faces)) for node in after.nodes[1:]] == [("blue", 4), ("red", 8)]
    assert is_manifold(*elements(saved(after), "mesh"))


@pytest.mark.parametrize("tint", [None, "#80C0FF"])
@pytest.mark.parametrize("has_colors", [False, True])
def test_a_textured_mesh_looks_the_same(tint, has_colors):
    rng = np.random.default_rng(0)
    colors = rng.integers(99, 256, CUBE.vertices.shape, np.uint8) if has_colors else None
    mesh = vd.Mesh(CUBE.vertices, CUBE.faces, uv1=CUBE.vertices[:, :2], colors=colors)
    moved = [(0.8, 0.3, 0.1), (-0.3, 0.8, 0.2), (0, 0, 1)]
    pixels = rng.integers(0, 256, (3, 4, 3))
    texture = vd.Texture(pixels, wrap=("mirror", "clamp"), uv_set=1, transform=moved, anisotropy=8)
    material = vd.Material(tint, base_color_texture=texture)
    scene = scene_of(mesh, material=material, transform=vd.translation((0, 0, -3)) @ vd.scaling((-1, 1, 1)))
    after = vd.load(saved(scene))
    after.up = scene.up
    first, second = (vd.render(each, CAMERA_A).color for each in (scene, after))
    assert first[..., :3].std() > 10
    np.testing.assert_allclose(second, first, atol=2)


def test_one_warning_names_each_loss():
    scene = scene_of(CUBE, vd.PointCloud([(0, 0, 0)]), vd.Mesh(np.eye(3), [(0, 1, 2), (0, 1, 1)]))
    scene.add(CUBE, material=vd.Material.metal())
    scene.add(CUBE, parent=(hidden := scene.add(CUBE)))
    hidden.visible = False
    with pytest.warns(
        vd.FileWarning, match="points and lines, hidden nodes, .*collapsed.*material properties"
    ):
        assert len(vd.load(saved(scene)).to_mesh().faces) == 25
    with pytest.raises(vd.FileError, match="only triangles"):
        saved(vd.PointCloud([(0, 0, 0)]))


def test_the_file_need_not_be_seekable_and_is_always_the_same():
    class Pipe(io.RawIOBase):
        def __init__(self):
            self.data = b""

        def write(self, data):
            self.data += data
            return len(data)

    vd.save(CUBE, pipe := Pipe(), format="3mf")
    assert vd.load(pipe.data).to_mesh().volume == pytest.approx(8)
    assert {part.date_time[0] for part in zipfile.ZipFile(io.BytesIO(saved(CUBE))).infolist()} == {1980}
