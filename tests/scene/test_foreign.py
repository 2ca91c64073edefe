"""Other packages' objects give what the same data gives as veduta's own. Needs the extra `interop`."""

import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES
from shapes import CAMERA_A

# A square that fills the middle of camera A's view, with OpenGL's UVs: (0, 0) at the bottom left.
CORNERS = np.array([(-1, -0.8, -2), (1, -0.8, -2), (1, 0.8, -2), (-1, 0.8, -2)], float)
FACES = np.array([(0, 1, 2), (0, 2, 3)])
UV = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
COLORS = np.uint8([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)])
IMAGE = np.kron(COLORS.reshape(2, 2, 3), np.ones((16, 16, 1), np.uint8))


@pytest.fixture(scope="module")
def trimesh():
    return pytest.importorskip("trimesh")


@pytest.fixture(scope="module")
def o3d():
    return pytest.importorskip("open3d")


@pytest.fixture(scope="module")
def pv():
    return pytest.importorskip("pyvista")


@pytest.fixture
def textured_obj(tmp_path):
    PIL.Image.fromarray(IMAGE).save(tmp_path / "a.png")
    (tmp_path / "a.mtl").write_text("newmtl m\nKd 1 1 1\nmap_Kd a.png\n")
    lines = ["mtllib a.mtl", *("v {} {} {}".format(*each) for each in CORNERS)]
    lines += [*("vt {} {}".format(*each) for each in UV), "usemtl m", "f 1/1 2/2 3/3", "f 1/1 3/3 4/4", ""]
    (tmp_path / "a.obj").write_text("\n".join(lines))
    return str(tmp_path / "a.obj")


def brightest_channels(item):
    """Which channels are lit near the picture's top left, top right, bottom left and bottom right."""
    color = vd.render(item, CAMERA_A).rgb[[14, 14, 33, 33], [19, 44, 19, 44]].astype(int)
    return (color > color.max(axis=1, keepdims=True) - 40).tolist()


def assert_upright_texture(item):
    assert brightest_channels(item) == (COLORS > 0).tolist()


def assert_same_picture(item, own):
    np.testing.assert_allclose(vd.render(item, CAMERA_A).color, vd.render(own, CAMERA_A).color, atol=1)


def geometry_of(item):
    return vd.Scene().add(item).geometry


def test_none_of_the_packages_is_imported():
    program = (
        "import sys, veduta.scene.foreign.trimesh, veduta.scene.foreign.open3d, veduta.scene.foreign.pyvista;"
        "print(sorted({'trimesh', 'open3d', 'pyvista', 'vtkmodules'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.filterwarnings("ignore:.*cannot keep. polygons:veduta.FileWarning")
def test_a_cube_of_any_package_is_taken_wherever_geometry_is(trimesh, o3d, pv, tmp_path):
    legacy = o3d.geometry.TriangleMesh(
        o3d.utility.Vector3dVector(CUBE_VERTICES), o3d.utility.Vector3iVector(CUBE_FACES)
    )
    cubes = [
        trimesh.primitives.Box(extents=(2, 2, 2)),
        trimesh.Scene(trimesh.creation.box((2, 2, 2))),
        legacy,
        o3d.t.geometry.TriangleMesh.from_legacy(legacy),
        pv.Box(),
        pv.ImageData(dimensions=(3, 3, 3), origin=(-1, -1, -1)),
        pv.Box().triangulate().strip(),
    ]
    for cube in cubes:
        assert vd.raycast(cube, (0.1, 0.2, 5), (0, 0, -1)).distance == pytest.approx(4)
        assert vd.signed_distance(cube, (0.1, 0, 0)) == pytest.approx(-0.9)
        assert vd.render(cube, size=(16, 16)).depth[8, 8] > 0
        assert vd.spatial.BVH().stats(cube).references >= 12
        vd.save(cube, tmp_path / "cube.stl")
        assert vd.load(tmp_path / "cube.stl").to_mesh().volume == pytest.approx(8)


def test_trimesh_colors(trimesh):
    assert_same_picture(
        trimesh.Trimesh(CORNERS, FACES, vertex_colors=COLORS), vd.Mesh(CORNERS, FACES, colors=COLORS)
    )
    assert_same_picture(
        trimesh.Trimesh(CORNERS, FACES, face_colors=COLORS[:2]), vd.Mesh(CORNERS, FACES, colors=COLORS[:2])
    )
    assert_same_picture(trimesh.Trimesh(CORNERS, FACES), vd.Mesh(CORNERS, FACES))
    assert_same_picture(trimesh.PointCloud(CORNERS, COLORS), vd.PointCloud(CORNERS, colors=COLORS))
    assert geometry_of(trimesh.PointCloud(CORNERS)).colors is None


def test_trimesh_textures(trimesh, textured_obj):
    image = PIL.Image.fromarray(IMAGE)
    pbr = trimesh.visual.material.PBRMaterial(baseColorTexture=image, metallicFactor=0)
    for visual in trimesh.visual.TextureVisuals(UV, image=image), trimesh.visual.TextureVisuals(UV, pbr):
        assert_upright_texture(trimesh.Trimesh(CORNERS, FACES, visual=visual))
    assert_upright_texture(trimesh.load(textured_obj))


def test_a_trimesh_scene_keeps_its_instances_and_names(trimesh):
    theirs = trimesh.Scene()
    theirs.add_geometry(trimesh.creation.box((2, 2, 2)), node_name="a", geom_name="box")
    theirs.graph.update("b", "a", matrix=vd.translation((5, 0, 0)), geometry="box")
    scene = vd.Scene()
    scene.add(theirs, transform=vd.scaling(2))
    assert scene.node("a").geometry is scene.node("b").geometry
    np.testing.assert_allclose(scene.bounds, [(-2, -2, -2), (12, 2, 2)])
    with pytest.raises(ValueError, match="scene.add"):
        scene.add().geometry = theirs


def test_a_trimesh_path(trimesh):
    assert geometry_of(trimesh.path.creation.rectangle([(0, 0), (2, 3)])).length == pytest.approx(10)


def test_later_changes_to_the_original_are_not_seen(trimesh):
    box, node = trimesh.creation.box((2, 2, 2)), vd.Scene().add()
    node.geometry = box
    box.vertices *= 3
    assert node.geometry.volume == pytest.approx(8)


def test_open3d_colors(o3d):
    points, colors = o3d.utility.Vector3dVector(CORNERS), o3d.utility.Vector3dVector(COLORS / 255)
    mesh = o3d.geometry.TriangleMesh(points, o3d.utility.Vector3iVector(FACES))
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector([*CORNERS, (np.nan,) * 3]))
    mesh.vertex_colors, cloud.colors = colors, o3d.utility.Vector3dVector([*colors, (0, 0, 0)])
    for each in mesh, o3d.t.geometry.TriangleMesh.from_legacy(mesh):
        assert_same_picture(each, vd.Mesh(CORNERS, FACES, colors=COLORS))
    for each in cloud, o3d.t.geometry.PointCloud.from_legacy(cloud):
        assert_same_picture(each, vd.PointCloud(CORNERS, colors=COLORS))
    lines = o3d.geometry.LineSet(points, o3d.utility.Vector2iVector([(0, 1), (1, 2)]))
    lines.colors = o3d.utility.Vector3dVector([(1, 0, 0), (0, 1, 0)])
    assert geometry_of(lines).length == pytest.approx(3.6)
    assert geometry_of(lines).colors[:, 0].tolist() == [1, 1, 0, 0]


def test_open3d_textures(o3d, textured_obj):
    legacy = o3d.io.read_triangle_mesh(textured_obj)
    assert_upright_texture(legacy)
    assert_upright_texture(o3d.io.read_triangle_model(textured_obj))
    tensor = o3d.t.geometry.TriangleMesh.from_legacy(legacy)
    tensor.material.set_default_properties()
    tensor.material.texture_maps["albedo"] = o3d.t.geometry.Image(IMAGE)
    assert_upright_texture(tensor)


def test_pyvista_colors_and_arrays(pv):
    square = pv.PolyData.from_regular_faces(CORNERS, FACES)
    square.cell_data["rgb"] = COLORS[:2] / 255
    assert_same_picture(square, vd.Mesh(CORNERS, FACES, colors=COLORS[:2]))
    square.point_data["paint"], square.point_data["velocity"] = COLORS, np.abs(CORNERS) / 2
    assert_same_picture(square, vd.Mesh(CORNERS, FACES, colors=COLORS))
    np.testing.assert_array_equal(geometry_of(square).vertex_data["velocity"], np.abs(CORNERS) / 2)
    assert isinstance(geometry_of(pv.PolyData(CORNERS)), vd.PointCloud)
    assert isinstance(geometry_of(pv.PointSet(CORNERS)), vd.PointCloud)
    assert geometry_of(pv.lines_from_points(CORNERS)).length == pytest.approx(5.6)


def test_pyvista_textures(pv):
    square, scene = pv.PolyData.from_regular_faces(CORNERS, FACES), vd.Scene()
    square.active_texture_coordinates = UV
    scene.add(square, material=vd.Material(base_color_texture=pv.Texture(IMAGE)))
    assert_upright_texture(scene)
    actor = pv.Actor(pv.DataSetMapper(square.translate((0, 0, 1))))
    actor.texture, actor.position = pv.Texture(IMAGE), (0, 0, -1)
    assert_upright_texture(actor)


def test_pyvista_blocks(pv):
    scene = vd.Scene()
    scene.add(pv.MultiBlock({"box": pv.Box(), "none": None, "inner": pv.MultiBlock([pv.Box()])}))
    assert scene.node("box").geometry.volume == pytest.approx(8)
    assert scene.to_mesh().area == pytest.approx(48)


def test_other_objects_of_those_packages_are_refused(trimesh, o3d):
    for value in trimesh.visual.ColorVisuals(), o3d.geometry.Image():
        with pytest.raises(TypeError, match="must be a Scene or a Mesh"):
            vd.render(value)


def test_pyvista_cells_of_every_kind_keep_their_colours(pv):
    points = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (5, 5, 5)], float)
    data = pv.PolyData(points, faces=[3, 0, 1, 2], lines=[3, 0, 1, 2], verts=[1, 3])
    data.cell_data["rgb"] = np.uint8([(255, 0, 0), (0, 255, 0), (0, 0, 255)])
    scene = vd.Scene()
    scene.add(data)
    mesh, lines, cloud = (node.geometry for node in scene.nodes if node.geometry)
    assert cloud.points.tolist() == [[5, 5, 5]] and len(lines.segments) == 2
    for channel, geometry in enumerate([cloud, lines, mesh]):
        assert (geometry.colors[..., :3] == 255 * np.eye(3)[channel]).all()
